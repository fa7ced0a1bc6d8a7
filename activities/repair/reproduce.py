"""Runs what CI ran, with the update and without it, before anything is changed."""

import os
from functools import cache

import structlog
from temporalio import activity

from activities.context import current_settings
from activities.faults import CannotRun
from activities.git.checkout import scratch_repository
from activities.git.commands import Git, GitError
from activities.project.toolchains import available
from activities.project.workbench import Workbench, open_workbench
from activities.repair.brief.gather import write_brief
from regreen.packages.tree import Tree
from regreen.recipe.candidates import RecipeCandidate
from regreen.recipe.choice import Planner
from regreen.records.messages import Baseline, Case, Outcome, Reproduction, TestJob
from regreen.repair.endings import most_telling
from regreen.verification.baseline import baseline_for_red_base, baseline_from, blame, cannot_run, obstacle_in, remarks
from regreen.verification.reports import CheckRun

log = structlog.get_logger()


@activity.defn
def reproduce(case: Case) -> Reproduction:
    settings = current_settings()
    with scratch_repository(settings, case.source) as git:
        planner = Planner(_tree_at(git, case.source.base), case, available(settings))
        plans, test_plan = planner.plans(), planner.test_plan()
    tried = []
    for plan in plans:
        reproduction = _follow(case, plan, test_plan).but(recipe=plan.recipe)
        log.info("recipe run", origin=plan.recipe.origin, outcome=reproduction.outcome or "reproduced")
        if reproduction.outcome is None:
            return reproduction
        if not plan.is_guess:
            tried.append(reproduction)
    return most_telling(case, tried)


def _tree_at(git: Git, commit: str) -> Tree:
    @cache
    def read(path: str) -> str | None:
        try:
            return git("cat-file", "blob", f"{commit}:{path}").decode(errors="replace")
        except GitError:
            return None

    paths = git.names("ls-tree", "-r", "--name-only", commit)
    return Tree(frozenset(os.fsencode(path).decode(errors="replace") for path in paths), read)


def _follow(case: Case, plan: RecipeCandidate, test_plan: RecipeCandidate | None) -> Reproduction:
    if plan.blocker:
        return cannot_run(plan, plan.blocker)
    try:
        with open_workbench(case, plan.recipe, is_trusted=True) as bench:
            run = _conflict(case) if case.conflicts else bench.install_and_check()
            if run.ok:
                reason = f"It passes here, by {plan.recipe.origin}" + (f": {run.tally}." if run.tally else ".")
                return Reproduction(outcome=Outcome.NOT_REPRODUCED, reason=reason, on_update=run.tally)
            if case.source.head == case.source.base:
                return _on_red_base(case, plan, bench, run)
            return _against_base(case, plan, test_plan, bench, run)
    except CannotRun as error:
        return Reproduction(outcome=Outcome.CANNOT_RUN, reason=error.message)


def _conflict(case: Case) -> CheckRun:
    failure = (
        f"Merging the base branch conflicts in: {', '.join(case.conflicts[:50])}.\n"
        "Source files hold conflict markers. A lock file has the base branch's content, and must be regenerated."
    )
    return CheckRun(ok=False, failure=failure, is_installed=False)


def _on_red_base(case: Case, plan: RecipeCandidate, bench: Workbench, run: CheckRun) -> Reproduction:
    if obstacle := obstacle_in(run):
        return cannot_run(plan, obstacle)
    failure = "\n\n".join([run.failure, *remarks(plan, None)])
    brief = write_brief(case, run, remarks(plan, None), bench, None)
    baseline = baseline_for_red_base(run)
    return Reproduction(baseline=baseline, failure=failure, brief=brief, on_base=run.tally, on_update=run.tally)


def _against_base(
    case: Case, plan: RecipeCandidate, test_plan: RecipeCandidate | None, bench: Workbench, run: CheckRun
) -> Reproduction:
    with open_workbench(case, plan.recipe, side="base", is_trusted=True) as base_bench:
        base = base_bench.install_and_check()
        if refusal := blame(plan, base, run, is_green_in_ci=bool(case.failures)):
            return refusal.but(on_update=run.tally)
        failure = "\n\n".join([run.failure, *remarks(plan, base)])
        baseline = _with_versions(baseline_from(base, run), bench, run)
        brief = write_brief(case, run, remarks(plan, base), bench, base_bench)
    found = Reproduction(baseline=baseline, failure=failure, brief=brief, on_base=base.tally, on_update=run.tally)
    needs_test_job = not base.tests and not plan.runs_tests
    return _with_test_job(case, found, test_plan) if needs_test_job and test_plan else found


def _with_versions(baseline: Baseline, bench: Workbench, run: CheckRun) -> Baseline:
    """What a failed install left behind is not what the update asks for."""
    installed = bench.installed_versions(run) if run.is_installed else {}
    return baseline.but(
        versions={name: seen.versions[0] for name, seen in installed.items()},
        fingerprints={name: seen.fingerprint for name, seen in installed.items()},
    )


def _with_test_job(case: Case, found: Reproduction, test_plan: RecipeCandidate) -> Reproduction:
    """A fix for a linter or a build must not break the tests, which are another job's."""
    with open_workbench(case, test_plan.recipe, side="base", is_trusted=True) as bench:
        run = bench.install_and_check()
    if not run.ok:
        return found
    job = TestJob(recipe=test_plan.recipe, baseline=baseline_from(run, None))
    return found.but(baseline=found.baseline.but(witness=job), on_base=run.tally)
