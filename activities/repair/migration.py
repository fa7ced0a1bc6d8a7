"""Finds the names that an update removed by asking both installed versions, and the uses that a patch leaves."""

import json
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache

from pydantic import ValidationError

from activities.git.checkout import Checkout
from activities.git.commands import GitError
from activities.project.installed import Installed
from activities.project.results import PROBES
from activities.project.workbench import Workbench
from activities.sandbox.files import read_inside, write_inside
from regreen.guard.migration import is_served_by_the_update, names_used, unfinished_migration
from regreen.packages.tree import Tree
from regreen.records.messages import ApiName, Case, Problem, Verdict
from regreen.text.source import Language, SourceFile
from regreen.values import Frozen

MAX_PACKAGES = 20
MAX_FILES = 500
MAX_FILE_CHARS = 500_000
MAX_REMOVED = 100
LOADING_SECONDS = 60


class _Answer(Frozen):
    present: tuple[ApiName, ...] = ()
    absent: tuple[ApiName, ...] = ()


def find_removed(case: Case, update: Workbench, base: Workbench | None) -> tuple[ApiName, ...]:
    """Of the names that the repository uses, those that the base's version has and the update's lacks."""
    removed: list[ApiName] = []
    for name in list(dict.fromkeys(each.name for each in (*case.suspects, *case.updates)))[:MAX_PACKAGES]:
        old, new = base and base.installed(name), update.installed(name)
        if base and old and new and old.code and new.code and old.version != new.version:
            roots = [name] if new.ecosystem == "node" else [top.stem for top in old.code]
            used = [each for each in names_used(code_mentioning(case, update.checkout, roots)) if _root(each) in roots]
            absent = _ask(update, new, used).absent
            removed += _ask(base, old, absent).present
    return tuple(dict.fromkeys(removed))[:MAX_REMOVED]


def judge_migration(problem: Problem, checkout: Checkout) -> Verdict:
    """A failure and no violation, so that the next attempt builds on the patch."""
    removed = problem.baseline.removed
    sources = list(code_mentioning(problem.case, checkout, {_root(name) for name in removed}))
    return Verdict(failure=unfinished_migration(removed, sources))


def _root(name: ApiName) -> str:
    if name.module:
        return "/".join(name.module.split("/")[: 2 if name.module.startswith("@") else 1])
    return name.name.partition(".")[0]


def code_mentioning(case: Case, checkout: Checkout, words: Collection[str]) -> Iterator[SourceFile]:
    """The code that mentions any of the words, as it was committed."""
    git, paths = checkout.git, []
    if not words:
        return
    with suppress(GitError):  # which is how git says that nothing matches
        paths = git.names("grep", "--cached", "-l", "-F", *(f"-e{word}" for word in words))
    tree = Tree(frozenset(checkout.files()), cache(lambda path: git.read("HEAD", path)))
    packages = [update.name for update in case.updates]
    code = [path for path in paths if SourceFile(path, "").language in Language.PYTHON | Language.SCRIPT]
    for path in code[:MAX_FILES]:
        if is_served_by_the_update(path, packages, case.changed_files, tree):
            text = git.read("HEAD", path) or ""
            yield SourceFile(path, text.replace("\r\n", "\n") if len(text) <= MAX_FILE_CHARS else "")


def _ask(bench: Workbench, package: Installed, names: Sequence[ApiName]) -> _Answer:
    if not names:
        return _Answer()
    job = bench.job
    write_inside(job.tmp, "names.json", json.dumps([name.model_dump() for name in names]).encode())
    write_inside(job.tmp, "absent.json", b"")
    files = [str(job.tmp / "names.json"), str(job.tmp / "absent.json")]
    if package.ecosystem == "node":
        node = shlex.join(["node", "--input-type=module", "-", *files])
        command = f"cd {shlex.quote(str(package.code[0]))} && {node} <{shlex.quote(str(PROBES / 'absent_names.mjs'))}"
    else:
        python = package.metadata.parents[3] / "bin" / "python"
        command = shlex.join([str(python), "-I", str(PROBES / "absent_names.py"), *files])
    bench.run(command, timeout=LOADING_SECONDS)
    with suppress(OSError, ValidationError):
        return _Answer.model_validate_json(read_inside(job.tmp, "absent.json", 2_000_000))
    return _Answer()
