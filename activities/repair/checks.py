"""Runs the checks on the patch under way, and gives each new failure a small brief of its own."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from activities.context import current_settings
from activities.project.workbench import Workbench, open_workbench
from activities.repair.brief.gather import write_follow_up
from activities.repair.draft import Draft
from activities.repair.generated import check_regenerated, with_generated
from activities.repair.migration import judge_migration
from activities.repair.reruns import settled
from regreen.brief.causes import causes_in, condense
from regreen.guard.findings import Findings
from regreen.guard.patch import inspect_patch
from regreen.packages.files import is_test
from regreen.records.messages import Baseline, Problem, Verdict
from regreen.verification.proof import combine, judge_tests, with_job
from regreen.verification.reports import CheckRun


class Checked(NamedTuple):
    verdict: Verdict  # its failure is in words for the model
    brief: str = ""  # for a new failure; the verdict has it too


class Checks:
    """They foretell the gates, which have the last word, in a checkout that the model never touched."""

    def __init__(self, problem: Problem, bench: Workbench, draft: Draft, open_base: Callable[[], Workbench]) -> None:
        self.problem = problem
        self.bench = bench
        self.draft = draft
        self._base = cache(open_base)

    def run(self, said: str) -> Checked:
        """`said` is all that the model has been told of failures so far."""
        case, checkout = self.problem.case, self.bench.checkout
        changes = [change for change in checkout.changes() if change.path in self.draft.paths]
        findings = inspect_patch(changes, case.updates, len(self.draft.patch.encode()), checkout.files())
        self.bench.commit(self.draft.paths)
        verdict, brief = self._run_job(self.bench, self.problem.baseline, findings, said)
        verdict = combine(Verdict(violations=findings.violations, concerns=findings.concerns), verdict)
        if not verdict.failure:
            verdict = combine(verdict, judge_migration(self.problem, checkout))
        for job in self.problem.baseline.other_jobs:
            if verdict.passed:
                patch = with_generated(current_settings(), self.draft.patch, verdict.generated)
                with open_workbench(case, job.recipe, patch=patch) as bench:
                    further, brief = self._run_job(bench, job.baseline, findings, said)
                verdict = with_job(verdict, further, job.recipe)
        return Checked(verdict, brief)

    def _run_job(self, bench: Workbench, baseline: Baseline, findings: Findings, said: str) -> Checked:
        installing = bench.install()
        if not installing.ok:
            return Checked(Verdict(failure=f"The install fails.\n{condense(installing.output)}"))
        run, regenerated = check_regenerated(self.problem.case, baseline, bench, bench.check())
        if baseline.flaky or _is_new(run, said):
            run = settled(bench, run, baseline.flaky, is_edited=True)
        edits_tests = any(map(is_test, self.draft.paths))
        verdict = combine(regenerated, judge_tests(baseline, run, findings, edits_tests=edits_tests))
        if run.ok or not verdict.failure:
            return Checked(verdict)
        brief = self._brief_if_new(run, bench, said)
        return Checked(verdict.but(failure=brief or f"The checks fail.\n{condense(run.log)}"), brief)

    def _brief_if_new(self, run: CheckRun, bench: Workbench, said: str) -> str:
        if not _is_new(run, said):
            return ""
        case = self.problem.case
        base = self._base() if case.updates and case.source.head != case.source.base else None
        return write_follow_up(case, run, bench, base, said)


def _is_new(run: CheckRun, said: str) -> bool:
    return not run.ok and not causes_in(condense(run.log)) <= causes_in(said)
