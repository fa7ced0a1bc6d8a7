"""Puts a patch through the gates, in a fresh checkout and an environment that the model never touched."""

import re
from collections.abc import Sequence

from temporalio import activity

from activities.context import current_settings
from activities.git.checkout import BadPatch
from activities.project.workbench import Workbench, open_workbench
from activities.repair.generated import check_regenerated, with_generated
from activities.repair.migration import judge_migration
from activities.repair.releases import check_releases
from activities.repair.reruns import settled
from regreen.guard.changes import FileChange
from regreen.guard.findings import Findings
from regreen.guard.patch import inspect_patch
from regreen.packages.files import is_test
from regreen.records.messages import Baseline, Candidate, Case, Verdict
from regreen.remedy.locking import left_behind
from regreen.repair.ci_only import as_judged_without_the_job
from regreen.verification.baseline import listed
from regreen.verification.proof import (
    UNLISTED,
    UNPROVEN,
    combine,
    is_no_worse,
    judge_tampering,
    judge_tests,
    judge_versions,
    with_job,
)

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)


@activity.defn
def verify(candidate: Candidate) -> Verdict:
    try:
        verdict = _verify(candidate)
    except BadPatch as error:
        return Verdict(violations=(str(error),))
    return as_judged_without_the_job(verdict, candidate.problem) if candidate.problem.ci_only else verdict


def _verify(candidate: Candidate) -> Verdict:
    case, baseline = candidate.problem.case, candidate.problem.baseline
    with open_workbench(case, candidate.problem.recipe, patch=candidate.patch) as bench:
        changes = bench.checkout.changes()
        size = len(candidate.patch.encode(errors="replace"))
        findings = inspect_patch(changes, case.updates, size, bench.checkout.files())
        verdict = Verdict(
            violations=findings.violations,
            concerns=findings.concerns,
            failure=_conflicts(case, bench, changes) or _stale_locks(case, changes),
        )
        if verdict.passed:
            verdict = combine(verdict, check_releases(case, changes))
        if verdict.passed:
            verdict = combine(verdict, judge_run(case, baseline, bench, changes, findings))
        if verdict.passed:
            verdict = combine(verdict, judge_migration(candidate.problem, bench.checkout))
    for job in baseline.other_jobs:
        if verdict.passed:
            patch = with_generated(current_settings(), candidate.patch, verdict.generated)
            with open_workbench(case, job.recipe, patch=patch) as bench:
                verdict = with_job(verdict, judge_run(case, job.baseline, bench, changes, findings), job.recipe)
    is_unlisted = verdict.passed and not (verdict.tests and verdict.tests.passed)
    return combine(verdict, Verdict(concerns=(UNLISTED,))) if is_unlisted else verdict


def _conflicts(case: Case, bench: Workbench, changes: Sequence[FileChange]) -> str:
    patched = {change.path: change.after for change in changes}
    texts = {path: patched[path] if path in patched else bench.checkout.read(path, "update") for path in case.conflicts}
    unresolved = [path for path, text in texts.items() if _CONFLICT_MARKER.search(text or "")]
    return f"Conflict markers remain in {listed(unresolved)}." if unresolved else ""


def _stale_locks(case: Case, changes: Sequence[FileChange]) -> str:
    return left_behind(sorted(set(case.stale_locks) - {change.path for change in changes}))


def judge_run(
    case: Case, baseline: Baseline, bench: Workbench, changes: Sequence[FileChange], findings: Findings
) -> Verdict:
    run = bench.install_and_check()
    if not run.is_installed:
        return Verdict(failure=run.failure)
    run, regenerated = check_regenerated(case, baseline, bench, run)
    run = run if is_no_worse(baseline, run) else settled(bench, run, baseline.flaky)
    installed = bench.installed_versions(run, created={change.path for change in changes if change.before is None})
    edits_tests = any(is_test(change.path) for change in changes)
    is_unproven = case.updates and not installed
    return combine(
        regenerated,
        judge_tests(baseline, run, findings, edits_tests=edits_tests),
        judge_tampering(baseline, run, {change.path for change in changes}),
        judge_versions(case.updates, baseline, installed),
        Verdict(concerns=(UNPROVEN,) if is_unproven else ()),
    )
