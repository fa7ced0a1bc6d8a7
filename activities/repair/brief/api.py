"""Reads the two installed versions of a package, for the part of their difference that the repository touches."""

import os
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from activities.project.installed import Installed
from activities.sandbox.files import read_inside
from activities.sandbox.job import Job
from regreen.brief.evidence import ApiChange, Reference
from regreen.brief.failure import names_in, places_in
from regreen.brief.npm_api import Surface, npm_changes, npm_references
from regreen.brief.python_api import ApiComparison
from regreen.brief.python_package import PythonPackage
from regreen.brief.python_usage import python_usage
from regreen.packages.updates import Update

PYTHON_SECONDS = 20
LOADING_SECONDS = 20
MAX_SOURCE_BYTES = 2_000_000
MAX_DECLARATION_FILES = 400

Version = tuple[Job, Installed]


def compare_versions(
    update: Update, old: Version | None, new: Version, files: Mapping[str, str], failure: str
) -> tuple[list[Reference], list[ApiChange]]:
    """Where the repository uses the package, and what changed there."""
    failing = places_in(failure, files)
    if new[1].ecosystem == "node":
        references = npm_references(files, update.name.removeprefix("@types/"))
        before = _surface(*old) if old else Surface()
        return references, npm_changes(before, _surface(*new), references, names_in(failure), failing)
    deadline = time.monotonic() + PYTHON_SECONDS
    was, now = _python_package(old, deadline), _python_package(new, deadline)
    usage = python_usage(files, was.roots | now.roots, [place.path for place in failing])
    return usage.references, ApiComparison(update, was, now, failure).changes(usage, failing)


def files_under(path: Path) -> Iterator[Path]:
    """Without following links, and without the packages that npm nests inside a package."""
    if not path.is_dir():
        yield path
    for folder, children, names in os.walk(path):
        children[:] = sorted(set(children) - {"node_modules", "__pycache__"})
        yield from (Path(folder, name) for name in sorted(names))


def text_in(job: Job, path: Path) -> str | None:
    try:
        return read_inside(job.work, path, MAX_SOURCE_BYTES).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    except OSError:
        return None


def _python_package(version: Version | None, deadline: float) -> PythonPackage:
    if not version:
        return PythonPackage((), lambda _: None)
    job, installed = version
    paths = {file.relative_to(top.parent).as_posix(): file for top in installed.code for file in files_under(top)}
    return PythonPackage(paths, lambda path: text_in(job, paths[path]) if time.monotonic() < deadline else None)


def _surface(job: Job, installed: Installed) -> Surface:
    """JavaScript's exports are only known once it has run, so the package is loaded, in the sandbox."""
    folder, report = installed.code[0], job.tmp / "surface.json"
    script = Path(__file__).with_name("exports.cjs").read_text()
    job.run(shlex.join(["node", "-", str(folder), str(report)]), stdin=script, timeout=LOADING_SECONDS)
    surface = Surface()
    with suppress(OSError, ValidationError):
        surface = Surface.model_validate_json(read_inside(job.work, report, MAX_SOURCE_BYTES))
        report.unlink()
    typings = [file for file in files_under(folder) if file.name.endswith((".d.ts", ".d.mts", ".d.cts"))]
    typings.sort(key=lambda file: len(file.parts))
    declarations = "\n".join(text_in(job, file) or "" for file in typings[:MAX_DECLARATION_FILES])
    readmes = (text_in(job, folder / name) for name in ("README.md", "readme.md", "Readme.md"))
    return surface.but(declarations=declarations, readme=next(filter(None, readmes), ""))
