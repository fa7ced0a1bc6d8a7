"""Draws lessons from a proven fix, and tries the lessons of other repositories on this one."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from pydantic import TypeAdapter, ValidationError
from temporalio import activity

from activities.project.installed import Installed, source_files
from activities.project.results import PROBES
from activities.project.workbench import Workbench, open_workbench
from activities.repair.migration import LOADING_SECONDS, code_mentioning
from activities.repair.remedies.edits import DependencyEdits
from activities.sandbox.files import UnsafePath, read_inside, text_inside, write_inside
from regreen.imports.languages import ReExports, package_of, re_exports_of, taken_from
from regreen.lessons.deriving import is_only_renames, renames_in
from regreen.lessons.rewriting import rewrite, telltale_of, widened
from regreen.lessons.sharing import (
    forced_by_the_update,
    own_modules,
    replaced_words,
    summary_of,
    words_of,
    worth_sharing,
)
from regreen.packages.interface import package_key
from regreen.packages.python import likely_modules
from regreen.packages.updates import Update
from regreen.records.lessons import MAX_RULES, MAX_SIBLINGS, Lesson, Name, ProvenFix, RenameRule, Reuse
from regreen.records.messages import MAX_PATCH_BYTES, Case, Remedy
from regreen.remedy.formatters import fix_steps
from regreen.text.source import SourceFile

MAX_LESSONS = 5  # of one fix
_NODE_MODULES = ("assert", "buffer", "crypto", "events", "fs", "os", "path", "stream", "timers", "url", "util")


@activity.defn
def apply_lessons(reuse: Reuse) -> Remedy | None:
    """None if the rules change nothing."""
    case, rules = reuse.problem.case, widened(reuse.rules, reuse.problem.baseline.removed)
    with open_workbench(case, reuse.problem.recipe, patch=reuse.patch) as bench:
        edits = DependencyEdits(bench, case)
        packages, telltales = {package_of(rule.old) for rule in rules}, set(map(telltale_of, rules))
        re_exports = _re_exports(case, bench, packages)
        taken = taken_from(code_mentioning(case, bench.checkout, packages | telltales))
        used: list[RenameRule] = []
        for found in code_mentioning(case, bench.checkout, telltales):
            if found.text and not (bench.job.repo / found.path).is_symlink():
                module = PurePosixPath(found.path.removesuffix("/__init__.py")).stem
                source = SourceFile(found.path, edits.read(found.path))
                text, applied = rewrite(source, rules, re_exports, taken.get(module, ()))
                edits.write({found.path: text})
                used += applied
        if not used:
            return None
        edits.keep(edits.diffs())  # the earlier work too
        _run_formatters(edits)
        patch = edits.patch()
    return Remedy(patch=patch, summary=summary_of(used)) if len(patch.encode()) <= MAX_PATCH_BYTES else None


@activity.defn
def draw_lessons(fix: ProvenFix) -> tuple[Lesson, ...]:
    problem = fix.problem
    with open_workbench(problem.case, problem.recipe, patch=fix.patch) as bench:
        likely = {
            root for each in problem.case.suspects for root in (each.name, *likely_modules(package_key(each.name)))
        }
        changes, re_exports = bench.checkout.changes(), _re_exports(problem.case, bench, likely)
        renames = renames_in(changes, re_exports)
        if not renames or not bench.install().ok:
            return ()
        is_whole_fix = is_only_renames(changes, renames, re_exports)
        lessons = (
            _lesson_about(update, renames, fix, bench, is_whole_fix=is_whole_fix) for update in problem.case.suspects
        )
        return tuple(lesson for lesson in lessons if lesson and lesson.rules)[:MAX_LESSONS]


def _run_formatters(edits: DependencyEdits) -> None:
    """Those that CI checks with, since a rename can make a line too long or put an import out of order."""
    bench = edits.bench
    if (steps := fix_steps(bench.recipe.check, edits.tree)) and bench.install().ok:
        for step in steps:
            bench.run(step.command, directory=step.directory)


def _re_exports(case: Case, bench: Workbench, packages: set[str]) -> ReExports:
    return re_exports_of(code_mentioning(case, bench.checkout, packages), packages)


def _lesson_about(
    update: Update, renames: list[RenameRule], fix: ProvenFix, bench: Workbench, *, is_whole_fix: bool
) -> Lesson | None:
    if not (package := bench.installed(update.name)):
        return None
    roots = [update.name] if package.ecosystem == "node" else [top.stem for top in package.code]
    its_own = [rule for rule in renames if rule.ecosystem == package.ecosystem and package_of(rule.old) in roots]
    portable = [rule for rule in its_own if package_of(rule.new) in roots or _is_third_party(rule.new, package, bench)]
    vanished = _missing_from({word for rule in portable for word in replaced_words(rule)}, [package], bench)
    forced = {
        rule: forced_by_the_update(rule, fix.problem.baseline.removed, fix.failure, vanished)
        for rule in _with_siblings(portable, package, bench)
    }
    rules = worth_sharing(forced, are_whole_fix=is_whole_fix and portable == renames)[:MAX_RULES]
    private = _unpublished({word for rule in rules for word in words_of(rule)}, package, fix, bench)
    exact = Update(name=update.name, old=update.old, new=package.version)
    return Lesson(origin=fix.origin, update=exact, rules=tuple(rule for rule in rules if not words_of(rule) & private))


def _is_third_party(name: Name, beside: Installed, bench: Workbench) -> bool:
    """As against a module of the repository's own, which no other repository has."""
    root = package_of(name)
    if beside.ecosystem == "node":
        copy = bench.installed(root)
        return root.startswith("node:") or root in _NODE_MODULES or bool(copy and "node_modules" in copy.metadata.parts)
    is_installed = root.isidentifier() and any(any(beside.metadata.parent.glob(each)) for each in (root, f"{root}.*"))
    return root not in own_modules(bench.checkout.files()) and (root in sys.stdlib_module_names or is_installed)


def _with_siblings(rules: Sequence[RenameRule], package: Installed, bench: Workbench) -> Iterator[RenameRule]:
    """A keyword is mostly renamed for a whole family of classes or functions, which only the package can list."""
    asked = [rule for rule in rules if rule.old_keyword and rule.ecosystem == "python"]
    answers: list[tuple[Name, ...]] = []
    if asked:
        job, python = bench.job, package.metadata.parents[3] / "bin" / "python"
        write_inside(job.tmp, "rules.json", json.dumps([rule.model_dump() for rule in asked]).encode())
        files = [PROBES / "keyword_siblings.py", job.tmp / "rules.json", job.tmp / "siblings.json"]
        bench.run(shlex.join([str(python), "-I", *map(str, files)]), timeout=LOADING_SECONDS)
        with suppress(OSError, ValidationError):
            answers = TypeAdapter(list[tuple[Name, ...]]).validate_json(read_inside(job.tmp, "siblings.json", 500_000))
    siblings = dict(zip(asked, answers, strict=False))
    return (rule.but(siblings=siblings.get(rule, ())[:MAX_SIBLINGS]) for rule in rules)


def _unpublished(words: set[str], package: Installed, fix: ProvenFix, bench: Workbench) -> set[str]:
    """The words that neither version of the dependency has in its own files."""
    if not (left := _missing_from(words, [package], bench)):
        return left
    with open_workbench(fix.problem.case, fix.problem.recipe, side="base") as base:
        base.install()
        return _missing_from(left, base.copies(package.name)[:1], base)


def _missing_from(words: set[str], packages: Iterable[Installed], bench: Workbench) -> set[str]:
    for package in packages:
        for path in source_files(bench.job, package):
            if not words:
                break
            with suppress(OSError, UnsafePath):
                text = f"{package.name} {path.relative_to(package.metadata.parent)} {text_inside(bench.job.work, path)}"
                words = {word for word in words if not (word in text and _has_word(text, word))}
    return words


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", text))
