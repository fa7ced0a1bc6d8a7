"""Runs what CI ran, with the update and without it, before anything is changed."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import structlog
from temporalio import activity

from activities.faults import CannotRun
from activities.project.workbench import Workbench, open_workbench
from activities.repair.brief.gather import write_brief
from activities.repair.culprits import search_group
from activities.repair.generated import rewritten_by_run
from activities.repair.migration import find_removed
from activities.repair.planning import open_planner
from activities.repair.reruns import has_rewritten_files, settled
from regreen.recipe.candidates import RecipeCandidate
from regreen.records.messages import Baseline, Case, Obstacle, Outcome, Problem, Reproduction
from regreen.remedy.locking import left_behind
from regreen.verification.baseline import (
    baseline_for_red_base,
    baseline_from,
    blame,
    blocked,
    cannot_run,
    own_failure,
    passing,
    remarks,
)
from regreen.verification.differences import lacking_in
from regreen.verification.reports import CheckRun
from regreen.verification.survey import Survey, also_broken, installs_alike

log = structlog.get_logger()


@activity.defn
def reproduce(case: Case) -> Reproduction:
    survey = Survey(case)
    with open_planner(case) as planner, ExitStack() as kept_open:
        runner = _JobRunner(survey, kept_open, spare_benches=kept_open.enter_context(ExitStack()))
        plans = planner.plans()
        runner.run(plans)
        if not survey.broken and not case.failures and not case.job and plans:
            runner.run(planner.other_versions(plans[0]))
        if not survey.broken and survey.needs_conventions:
            runner.run(planner.conventions())
        if survey.broken and not survey.has_run_tests and (tests := planner.test_plan()):
            runner.run_tests(tests)
        if survey.broken and not case.job:
            runner.run(planner.comparing_plans())
        found = survey.conclusion()
        if not runner.broken:
            return found
        first, *others = runner.broken
        run = replace(first.run, failure=found.failure, log="\n".join(each.run.log for each in runner.broken).strip())
        notes = [*first.remarks, *(also_broken(each.update.recipe) for each in others)]
        problem = Problem(case=case, recipe=first.update.recipe, baseline=found.baseline)
        culprits, rest = search_group(problem, found.failure)
        case = case.but(culprits=culprits)
        baseline = found.baseline.but(removed=find_removed(case, first.update, first.base))
        brief = write_brief(case, run, notes, first.update, first.base)
        return found.but(baseline=baseline, brief=brief, culprits=culprits, rest=rest)


@dataclass(frozen=True)
class _Breakage:
    """What the brief is written from."""

    run: CheckRun
    remarks: list[str]
    update: Workbench
    base: Workbench | None = None


@dataclass
class _JobRunner:
    survey: Survey
    kept_open: ExitStack
    broken: list[_Breakage] = field(default_factory=list)  # only the first one's workbenches stay open
    spare: Workbench | None = None  # of the last job that passed
    spare_benches: ExitStack = field(default_factory=ExitStack)
    started: float = field(default_factory=time.monotonic)

    def run(self, plans: Iterable[RecipeCandidate]) -> None:
        """The time budget stops jobs from starting, but none that has started."""
        budget = self.survey.case.policy.jobs_time_budget.total_seconds()
        for plan in filter(self.survey.wants, plans):
            if self.survey.results and not plan.blocker and time.monotonic() - self.started > budget:
                self.survey.out_of_time += [] if plan.is_guess else [plan]
            else:
                self._record(*self._run_job(plan))

    def run_tests(self, plan: RecipeCandidate) -> None:
        """Whatever the time. With `--job` they count only if they pass, since no other job was asked for."""
        if self.survey.wants(plan):
            self.survey.out_of_time = [other for other in self.survey.out_of_time if other.recipe != plan.recipe]
            plan, found = self._run_job(plan)
            if found.outcome or not self.survey.case.job:
                self._record(plan, found)
            else:
                self.broken.pop()

    def _record(self, plan: RecipeCandidate, found: Reproduction) -> None:
        log.info("recipe run", origin=plan.recipe.origin, outcome=found.outcome or "reproduced")
        self.survey.results.append((plan, found.but(recipe=plan.recipe)))

    def _run_job(self, plan: RecipeCandidate) -> tuple[RecipeCandidate, Reproduction]:
        """Tests that fail even without the update get another chance, with no proxy in sight."""
        found = self._follow(plan)
        if found.outcome is Outcome.CANNOT_RUN and found.on_base and found.on_base.failed:
            again = self._follow(direct := plan.without_proxy())
            if again.outcome is not Outcome.CANNOT_RUN:
                return direct, again
        return plan, found

    def _follow(self, plan: RecipeCandidate) -> Reproduction:
        if plan.blocker:
            return blocked(plan)
        try:
            if found := self._passes_in_spare(plan):
                return found
            with ExitStack() as benches:
                bench = benches.enter_context(open_workbench(self.survey.case, plan.recipe, is_trusted=True))
                found, breakage = _compare(self.survey.case, plan, bench, benches)
                if breakage and not self.broken:
                    self.kept_open.enter_context(benches.pop_all())
                elif found.outcome is Outcome.NOT_REPRODUCED:
                    self.spare_benches.close()
                    self.spare = bench
                    self.spare_benches.enter_context(benches.pop_all())
                self.broken += [breakage] if breakage else []
                return found
        except CannotRun as error:
            obstacle = Obstacle.OUTAGE if "could not be reached" in error.message else Obstacle.MACHINE
            return Reproduction(outcome=Outcome.CANNOT_RUN, obstacle=obstacle, reason=error.message)

    def _passes_in_spare(self, plan: RecipeCandidate) -> Reproduction | None:
        """Many repositories give each linter a job, with the same install. Only a failure needs a fresh one."""
        if not self.spare or plan.runs_tests or plan.is_red_in_ci or not installs_alike(plan.recipe, self.spare.recipe):
            return None
        run = None if has_rewritten_files(self.spare) else self.spare.check(plan.recipe.check)
        return passing(plan, run) if run and run.ok and not run.tests else None


def _compare(
    case: Case, plan: RecipeCandidate, bench: Workbench, benches: ExitStack
) -> tuple[Reproduction, _Breakage | None]:
    run = _conflict(case) if case.conflicts else settled(bench, bench.install_and_check())
    plan = replace(plan, stand_ins=bench.stand_ins)
    if run.ok and case.stale_locks:
        run = CheckRun(ok=False, failure=left_behind(case.stale_locks), is_installed=False)
    if run.ok:
        return passing(plan, run, case.failures), None
    if case.source.head == case.source.base:
        if lacking := lacking_in(run):
            return cannot_run(plan, *lacking), None
        baseline, base, breakage = baseline_for_red_base(run), run, _Breakage(run, remarks(plan, None), bench)
    else:
        base_bench = benches.enter_context(open_workbench(case, plan.recipe, side="base", is_trusted=True))
        base = settled(base_bench, base_bench.install_and_check(), run.flaky)
        if refusal := blame(plan, base, run):
            return refusal.but(on_update=run.tally), None
        baseline = with_versions(baseline_from(base, run), bench, run)
        breakage = _Breakage(own_failure(base, run), remarks(plan, base), bench, base_bench)
    baseline = baseline.but(has_stale_files=bool(run.failed_steps and rewritten_by_run(bench)))
    failure = "\n\n".join([breakage.run.failure, *breakage.remarks])
    return Reproduction(baseline=baseline, failure=failure, on_base=base.tally, on_update=run.tally), breakage


def _conflict(case: Case) -> CheckRun:
    failure = (
        f"Merging the base branch conflicts in: {', '.join(case.conflicts[:50])}.\n"
        "Source files hold conflict markers. A lock file has the base branch's content, and must be regenerated."
    )
    return CheckRun(ok=False, failure=failure, is_installed=False)


def with_versions(baseline: Baseline, bench: Workbench, run: CheckRun) -> Baseline:
    """What a failed install left behind is not what the update asks for."""
    sightings = bench.installed_versions(run) if run.is_installed else {}
    return baseline.but(
        versions={name: seen.versions[0] for name, seen in sightings.items()},
        fingerprints={name: seen.fingerprint for name, seen in sightings.items()},
    )
