"""Finds what upstream wrote about an update: in the pull request, the installed package and its source archive."""

import shlex
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from activities.project.installed import Installed
from activities.repair.brief.api import files_under, text_in
from activities.sandbox.job import Job
from regreen.brief.changelog import NOTES_PATH, holds_notes, notes_in_description
from regreen.brief.evidence import Document
from regreen.packages.updates import Update
from regreen.records.messages import Case

DOWNLOAD_SECONDS = 8
MAX_DOCUMENTS = 60


def find_notes(case: Case, job: Job, update: Update, installed: Installed | None) -> list[Document]:
    documents = [notes_in_description(case.description)]
    if installed:
        documents += _in_package(job, update, installed)
    if installed and installed.ecosystem == "python":
        documents += _in_source_archive(job, update)
    return documents[:MAX_DOCUMENTS]


def _in_package(job: Job, update: Update, installed: Installed) -> list[Document]:
    files = {file.relative_to(top).as_posix(): file for top in installed.code for file in files_under(top)}
    notes = [Document(path, text_in(job, file) or "") for path, file in files.items() if holds_notes(path, update)]
    readme = installed.metadata / ("METADATA" if installed.ecosystem == "python" else "README.md")
    return [*notes, Document(readme.name, text_in(job, readme) or "")]


def _in_source_archive(job: Job, update: Update) -> list[Document]:
    """Kept for every later repair of this release, unless the registry could not be asked."""
    kept = job.settings.cache_dir.resolve() / "notes" / quote(f"{update.name.lower()}=={update.new}", safe="=")
    if not kept.is_dir():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder, suppress(OSError):  # another worker may be first
            if _download(job, update, Path(folder)):
                Path(folder).rename(kept)
    files = {unquote(file.name): file for file in sorted(kept.glob("*"))}
    return [
        Document(path, file.read_text(encoding="utf-8-sig", errors="replace"))
        for path, file in files.items()
        if holds_notes(path, update)
    ]


def _download(job: Job, update: Update, folder: Path) -> bool:
    """Python is isolated from all that the repository has written, since other repositories get to read the result."""
    script = Path(__file__).with_name("sdist.py").read_text()
    command = shlex.join(["python", "-I", "-S", "-", update.name, update.new, NOTES_PATH.pattern, str(folder)])
    ran = job.run(command, stdin=script, timeout=DOWNLOAD_SECONDS, writable=[folder])
    return ran.ok or any(folder.iterdir())  # part of a large archive will do
