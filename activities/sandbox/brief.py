"""Gathers what the brief is made of, from a checkout with the update installed and one without."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from activities.sandbox.brief_api import compare_versions
from activities.sandbox.brief_notes import find_notes
from activities.sandbox.files import read_inside
from activities.sandbox.workbench import Workbench
from regreen.brief.evidence import Evidence
from regreen.brief.layout import Material, compose
from regreen.brief.reading import by_suspicion, reading_order
from regreen.redaction import redact
from regreen.repair.types import Case
from regreen.updates import Update

MAX_UPDATES = 6  # of a group, examined in depth
MAX_FILE_BYTES = 500_000
MAX_READ_BYTES = 20_000_000


def write_brief(case: Case, failure: str, update: Workbench, base: Workbench | None) -> str:
    """Evidence that cannot be had is left out, as when the update does not even install."""
    paths = update.checkout.files()
    files = _read(update.job.repo, reading_order(paths, failure, case.conflicts))
    suspects = [] if case.source.head == case.source.base else by_suspicion(case.updates, failure)[:MAX_UPDATES]
    evidence = []
    for suspect in suspects:
        old, new = base and base.installed(suspect.name), update.installed(suspect.name)
        exact = Update(
            name=suspect.name, old=old.version if old else suspect.old, new=new.version if new else suspect.new
        )
        found = Evidence(exact, documents=find_notes(case, update.job, exact, new))
        if new:
            before = (base.job, old) if base and old else None
            found.references, found.changes = compare_versions(exact, before, (update.job, new), files, failure)
        evidence.append(found)
    return redact(
        compose(Material(case, update.recipe, failure, paths, files, evidence)), update.job.settings.secrets()
    )


def _read(repo: Path, paths: Sequence[str]) -> dict[str, str]:
    files, room = {}, MAX_READ_BYTES
    for path in paths:
        with suppress(OSError):
            content = read_inside(repo, path, min(MAX_FILE_BYTES, room))
            if b"\0" not in content:
                files[path] = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                room -= len(content)
    return files
