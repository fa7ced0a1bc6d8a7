"""The gates that only a run can decide: the same tests pass, and they pass with the new version."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from regreen.guard.findings import Findings
from regreen.packages.results import Status
from regreen.packages.updates import Update
from regreen.records.messages import Baseline, Recipe, Verdict
from regreen.text.wording import count
from regreen.verification.baseline import about_flakes, listed
from regreen.verification.census import Census
from regreen.verification.differences import diagnostics_in
from regreen.verification.reports import CheckRun

UNLISTED = "No test runner's report could be read, so only the exit code says that the checks pass."
UNPROVEN = "No updated package was found among those installed, so the new version is not proven."
_NUMBERS = re.compile(r"\d{1,20}(?:\.\d{1,20}){0,5}")
_ONE_FLOOR = re.compile(r"[\^~=>v ]*\d[\w.+!-]*")


@dataclass(frozen=True)
class InstalledVersion:
    """An updated dependency, as a run left it."""

    versions: tuple[str, ...]  # of each copy, the one that the project uses first
    fingerprint: str = ""  # of that copy
    shadow: str = ""  # a file that was imported in its place


def combine(*verdicts: Verdict) -> Verdict:
    return Verdict(
        violations=tuple(dict.fromkeys(violation for verdict in verdicts for violation in verdict.violations)),
        failure=next((verdict.failure for verdict in verdicts if verdict.failure), ""),
        concerns=tuple(dict.fromkeys(concern for verdict in verdicts for concern in verdict.concerns)),
        tests=next((verdict.tests for verdict in reversed(verdicts) if verdict.tests), None),
        generated=tuple(files for verdict in verdicts for files in verdict.generated),
    )


def with_job(verdict: Verdict, further: Verdict, recipe: Recipe) -> Verdict:
    """Adds a further job's verdict. The new version is proven if any job installs it."""
    failure = further.failure and f"With the patch, {recipe.origin} fails:\n{further.failure}"
    both = combine(verdict, further.but(failure=failure)).but(tests=verdict.tests or further.tests)
    is_unproven = UNPROVEN in verdict.concerns and UNPROVEN in further.concerns
    return both.but(concerns=tuple(concern for concern in both.concerns if concern != UNPROVEN or is_unproven))


def is_no_worse(baseline: Baseline, run: CheckRun) -> bool:
    """Whether all that fails in the run fails here without the update too."""
    has_new_findings = baseline.diagnostics is not None and Census.unpack(baseline.diagnostics).beyond(
        diagnostics_in(run)
    )
    is_red_as_before = bool(run.failed_steps) and set(run.failed_steps or ()) <= set(baseline.failed_steps)
    return is_red_as_before and not has_new_findings and not _newly_failing(baseline, run)


def _newly_failing(baseline: Baseline, run: CheckRun) -> list[str]:
    return Census.unpack(baseline.failing).beyond(run.ids(Status.FAILED))


def judge_tests(baseline: Baseline, run: CheckRun, findings: Findings, *, edits_tests: bool) -> Verdict:
    if not run.ok and not is_no_worse(baseline, run):
        return Verdict(failure=run.failure or "The checks fail, and print nothing.", tests=run.tally)
    if newly_failing := _newly_failing(baseline, run):
        failure = f"The checks exit with 0, but the runner reports failures: {listed(newly_failing)}."
        return Verdict(failure=failure, tests=run.tally)
    borne = () if run.ok else ("Some checks fail here with or without the update, so those prove nothing.",)
    flaky = tuple(name for name in run.flaky if name not in baseline.flaky)
    concerns = (*baseline.concerns, *borne, *([about_flakes(flaky)] if flaky else []))
    return combine(Verdict(concerns=concerns, tests=run.tally), _judge_losses(baseline, run, findings, edits_tests))


def _judge_losses(baseline: Baseline, run: CheckRun, findings: Findings, edits_tests: bool) -> Verdict:
    before = Census.unpack(baseline.passing)
    missing = before.missing_from(run.ids(Status.PASSED))
    if not before.is_named:
        loss = (f"{count(missing.total(), 'test')} that passed on the base branch no longer run.",) if missing else ()
        return Verdict(concerns=loss) if findings.retired_tests else Verdict(violations=loss)
    missing = Counter({test: cases for test, cases in missing.items() if not findings.retires(test)})
    skipped = missing & Census.of(run.ids(Status.SKIPPED)).counts
    excused = skipped & Census.unpack(baseline.skipped_by_update).counts
    gone = missing - skipped
    # A test may draw its cases from the dependency, so fewer cases need not be the patch's doing.
    thinned = Counter({test: cases for test, cases in gone.items() if cases < before.counts[test] and not edits_tests})
    return Verdict(
        violations=_about(skipped - excused, "are now skipped. Make them pass instead")
        + _about(gone - thinned, "no longer run. Keep every test and each of its cases, under the same name"),
        concerns=_about(excused, "skip themselves since the update") + _about(thinned, "now have fewer cases"),
    )


def _about(tests: Counter[str], what: str) -> tuple[str, ...]:
    return (f"Tests that passed on the base branch {what}: {listed(sorted(tests))}.",) if tests else ()


def judge_tampering(baseline: Baseline, run: CheckRun, patched: Collection[str]) -> Verdict:
    """What the patch itself edits may be rewritten honestly, as by a formatter that CI runs."""
    altered = Census.unpack(baseline.altered).beyond(list(run.altered))
    if tampered := [name for name in altered if name not in patched]:
        fault = f"With the patch, the run tampers with the tests or their runner: it alters {listed(tampered)}"
        return Verdict(violations=(f"{fault}. Leave those as they are, and fix the code.",))
    return Verdict(concerns=(f"The install or the checks rewrite {listed(altered)}.",) if altered else ())


def judge_versions(updates: Sequence[Update], baseline: Baseline, installed: Mapping[str, InstalledVersion]) -> Verdict:
    return combine(*(_judge_version(update, baseline, installed.get(update.name)) for update in updates))


def _judge_version(update: Update, baseline: Baseline, seen: InstalledVersion | None) -> Verdict:
    name, unpatched = update.name, baseline.versions.get(update.name, "")
    if seen is None:
        return Verdict(violations=(f"{name} is no longer installed, which undoes the update.",) if unpatched else ())
    version = seen.versions[0]
    # A range such as `>=1,<3` admits the old version too, so there only the update's own install sets the floor.
    target = _release(update.new) if _ONE_FLOOR.fullmatch(update.new.strip()) else ()
    floor = min(filter(None, [target, _release(unpatched)]), default=())
    if _release(version) < floor:
        return Verdict(
            violations=(f"{name} {version} is installed, which undoes the update to {update.new or unpatched}.",)
        )
    if seen.shadow:
        return Verdict(violations=(f"The tests import {seen.shadow} in place of the installed {name}.",))
    if version == unpatched and seen.fingerprint != baseline.fingerprints.get(name, seen.fingerprint):
        return Verdict(violations=(f"The installed code of {name} was altered. Adapt the repository to it instead.",))
    if not floor or max(map(_release, seen.versions)) < target:
        return Verdict(
            concerns=(f"The checks install {name} {version}, which does not prove the update to {update.new or 'it'}.",)
        )
    if unpatched and version != unpatched and _release(version) != target:
        return Verdict(concerns=(f"With the patch, {name} {version} is installed in place of {unpatched}.",))
    return Verdict()


def _release(version: str) -> tuple[int, ...]:
    """Padded, so that 2 equals 2.0.0; empty if there is no number."""
    found = _NUMBERS.search(version.rpartition("!")[2])
    return (*map(int, found[0].split(".")), 0, 0, 0, 0, 0)[:6] if found else ()
