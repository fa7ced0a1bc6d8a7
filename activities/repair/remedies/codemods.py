"""Runs upstream's codemods in the sandbox, on copies of the project's files, and takes over what is called for."""

import re
import shlex
import tempfile
from pathlib import Path

import structlog
from packaging.version import Version

from activities.repair.remedies.edits import DependencyEdits, Files
from activities.sandbox.files import delete_inside, text_inside, write_inside
from regreen.brief.failure import names_in, places_in
from regreen.guard.migration import is_served_by_the_update
from regreen.packages.ecosystems import declared_in
from regreen.packages.tree import folder_of, join, upwards
from regreen.records.messages import Baseline
from regreen.remedy.codemods import Codemod, needed_by, script_for
from regreen.remedy.pruning import called_for, without_dead_imports
from regreen.text.wording import clip

log = structlog.get_logger()

MAX_LAYERS = 3  # of failures, each of which may call for more of a codemod's edits
MAX_FILE_CHARS = 500_000
RUNNING_SECONDS = 10 * 60


def apply_codemod(
    edits: DependencyEdits, codemod: Codemod, version: Version, baseline: Baseline, failure: str
) -> str | None:
    """Returns what still fails; None if it left the checkout as it was."""
    before = _inputs(edits, codemod)
    after = _run(edits, codemod, version, before) if before else {}
    changed = {path: text for path, text in after.items() if text != before.get(path)}
    if codemod.ecosystem == "python":
        changed = {path: without_dead_imports(text, baseline.removed) for path, text in changed.items()}
    if not changed:
        return None
    if codemod.modernises:
        return _apply_chosen(edits, {path: before.get(path, "") for path in changed}, changed, baseline, failure)
    edits.write(changed)
    for path in before.keys() - after.keys():
        delete_inside(edits.bench.job.repo, path)
        edits.keep([path])
    return _declare_needs(edits, codemod, version, changed) or edits.failure()


def _inputs(edits: DependencyEdits, codemod: Codemod) -> Files:
    case = edits.case
    texts = edits.files(
        path
        for path in sorted(edits.tree.paths)
        if re.search(codemod.files, path)
        and not (edits.bench.job.repo / path).is_symlink()
        and is_served_by_the_update(path, codemod.packages, case.changed_files, edits.tree)
    )
    return {path: text for path, text in texts.items() if len(text) <= MAX_FILE_CHARS}


def _run(edits: DependencyEdits, codemod: Codemod, version: Version, files: Files) -> Files:
    """Its exit code tells little: one file that it cannot parse fails a run that has mended all the others."""
    tmp = edits.bench.job.tmp
    folder = Path(tempfile.mkdtemp(dir=tmp))
    copies = folder / "copies"
    for path, text in files.items():
        write_inside(tmp, copies / path, text.encode(errors="surrogateescape"))
    script = script_for(codemod, version, str(folder / "tools"), str(copies))
    ran = edits.bench.run(script, directory=".", timeout=RUNNING_SECONDS)
    log.info("codemod run", codemod=codemod.name, said="" if ran.ok else clip(ran.output, 1_000))
    listed = edits.ask(f"cd {shlex.quote(str(copies))} && find . -type f -print0", ".").split("\0")
    paths = [path.removeprefix("./") for path in listed if re.search(codemod.files, path)]
    return {path: text_inside(tmp, copies / path, "utf-8", "surrogateescape") for path in paths}


def _apply_chosen(edits: DependencyEdits, before: Files, after: Files, baseline: Baseline, failure: str) -> str | None:
    """The edits that the failures and the removed names point at. All of them, only if nothing less passes."""
    names = {each.keyword or each.name.rpartition(".")[2] for each in baseline.removed}
    chosen = before
    for _ in range(MAX_LAYERS):
        names.update(names_in(failure))
        places = places_in(failure, edits.tree.paths)
        more = {
            path: called_for(chosen[path], text, names, [place.line for place in places if place.path == path])
            for path, text in after.items()
        }
        if more == chosen:
            break
        edits.write(chosen := more)
        if not (failure := edits.failure()):
            return ""
    if chosen != after:
        edits.write(after)
        if not edits.failure():
            return ""
        edits.write(chosen)
    return None if chosen == before else failure


def _declare_needs(edits: DependencyEdits, codemod: Codemod, version: Version, changed: Files) -> str:
    """Returns a package manager's complaint, if it has any."""
    for path, text in changed.items() if codemod.needs else ():
        folder = next((place for place in upwards(folder_of(path)) if edits.tree.has(place, "package.json")), ".")
        manifest = join(folder, "package.json")
        declared = (found.name for found in declared_in(manifest, edits.read(manifest)))
        if needed := needed_by(codemod, version, text, declared):
            entries = (f"devDependencies.{name}={wanted}" for name, wanted in needed.items())
            edits.bench.run(shlex.join(["npm", "pkg", "set", *entries]), directory=folder)
            edits.keep([manifest])
            complaints = (edits.relock(scope, {}) for scope in edits.scopes if manifest in scope.paths)
            if complaint := next(filter(None, complaints), ""):
                return complaint
    return ""
