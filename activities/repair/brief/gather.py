"""Gathers what the brief is made of, from a checkout with the update installed and one without."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from activities.project.workbench import Workbench
from activities.repair.brief.api import compare_versions
from activities.repair.brief.notes import find_notes
from activities.sandbox.files import read_inside
from regreen.brief.causes import condense
from regreen.brief.evidence import Evidence
from regreen.brief.failure import packages_in
from regreen.brief.layout import Material, compose, compose_follow_up
from regreen.brief.reading import by_suspicion, reading_order
from regreen.packages.interface import package_key
from regreen.packages.updates import Update
from regreen.records.messages import Case
from regreen.text.redaction import redact
from regreen.verification.reports import CheckRun

MAX_UPDATES = 6  # of a group, examined in depth
MAX_BYSTANDERS = 4
MAX_FILE_BYTES = 500_000
MAX_READ_BYTES = 20_000_000


def write_brief(case: Case, run: CheckRun, remarks: Sequence[str], update: Workbench, base: Workbench | None) -> str:
    material = _gather(case, run, update, base)
    material = replace(material, failure="\n\n".join([material.failure, *remarks]))
    return redact(compose(material), update.job.settings.secrets())


def write_follow_up(case: Case, run: CheckRun, update: Workbench, base: Workbench | None, said: str) -> str:
    return redact(compose_follow_up(_gather(case, run, update, base), said), update.job.settings.secrets())


def _gather(case: Case, run: CheckRun, update: Workbench, base: Workbench | None) -> Material:
    """Evidence that cannot be had is left out, as when the update does not even install."""
    paths, failure = update.checkout.files(), condense(run.log or run.failure)
    files = _read(update.job.repo, reading_order(paths, failure, case.conflicts))
    suspects = [] if case.source.head == case.source.base else by_suspicion(case.suspects, run.failure)[:MAX_UPDATES]
    evidence = [_examine(suspect, case, failure, files, (base, update)) for suspect in suspects]
    bystanders = _bystanders(case, failure, update)
    return Material(case, update.recipe, failure, paths, files, evidence, bystanders, run.log)


def _read(repo: Path, paths: Sequence[str]) -> dict[str, str]:
    files, room = {}, MAX_READ_BYTES
    for path in paths:
        with suppress(OSError):
            content = read_inside(repo, path, min(MAX_FILE_BYTES, room))
            if b"\0" not in content:
                files[path] = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                room -= len(content)
    return files


def _examine(
    suspect: Update, case: Case, failure: str, files: Mapping[str, str], benches: tuple[Workbench | None, Workbench]
) -> Evidence:
    base, bench = benches
    old, new = base.installed(suspect.name) if base else None, bench.installed(suspect.name)
    exact = suspect.but(old=old.version if old else suspect.old, new=new.version if new else suspect.new)
    evidence = Evidence(exact, documents=find_notes(case, bench.job, exact, new))
    if new and new.code:
        before = (base.job, old) if base and old and old.code else None
        evidence.references, evidence.changes = compare_versions(exact, before, (bench.job, new), files, failure)
    return evidence


def _bystanders(case: Case, failure: str, bench: Workbench) -> dict[str, str]:
    """The fault may lie in another package, which is too old for the update."""
    updated = {package_key(update.name) for update in case.updates}
    others = [name for name in packages_in(failure) if package_key(name) not in updated][:MAX_BYSTANDERS]
    return {name: installed.version for name in others if (installed := bench.installed(name))}
