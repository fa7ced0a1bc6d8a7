"""Sets up a repair from CI's log: finds what does run here, and writes the brief."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

from temporalio import activity

from activities.faults import CannotRun
from activities.project.workbench import Workbench, open_workbench
from activities.repair.brief.gather import write_brief
from activities.repair.migration import find_removed
from activities.repair.planning import open_planner
from activities.repair.reproduce import with_versions
from activities.repair.reruns import settled
from regreen.brief.failure import with_forward_slashes
from regreen.recipe.candidates import MAX_RECIPE_CHARS, RecipeCandidate
from regreen.records.messages import Case, FailureKind, Recipe, Reproduction
from regreen.repair.ci_only import IN_THE_BRIEF, what_a_patch_must_keep
from regreen.text.wording import listing
from regreen.verification.reports import CheckRun

_NOTHING = Recipe(install=(), check=(), origin="the guard alone")


class _Ground(NamedTuple):
    """What a patch can be tried on here."""

    found: Reproduction
    update: Workbench
    base: Workbench | None = None


@activity.defn
def prepare_ci_test(case: Case) -> Reproduction:
    telling = [each for each in case.failures if each.kind in (FailureKind.CODE, FailureKind.TEST)]
    log = with_forward_slashes("\n".join(each.digest for each in telling))
    jobs = f"Failed in CI: {listing(each.name for each in case.failures)}."
    with ExitStack() as kept_open:
        found, update, base = _find_ground(case, kept_open)
        brief = write_brief(case.but(failures=()), CheckRun(ok=False, failure=log, log=log), [jobs], update, base)
        baseline = found.baseline.but(removed=find_removed(case, update, base))
    return found.but(baseline=baseline, failure=telling[0].digest, brief=f"{brief}\n\n{IN_THE_BRIEF}")


def _find_ground(case: Case, kept_open: ExitStack) -> _Ground:
    for plan in _candidates(case):
        with suppress(CannotRun), ExitStack() as benches:
            if ground := _try(case, plan, benches):
                kept_open.enter_context(benches.pop_all())
                return ground
    return _Ground(Reproduction(recipe=_NOTHING), kept_open.enter_context(open_workbench(case, _NOTHING)))


def _candidates(case: Case) -> list[RecipeCandidate]:
    """A job that tests on Linux, then the failed job's own commands, which often work here too, then the usual ones."""
    with open_planner(case) as planner:
        plans = [planner.test_plan(), *map(_without_services, planner.plans()[:1]), *planner.conventions()[:1]]
    by_recipe = {plan.recipe.model_dump_json(): plan for plan in plans if plan and plan.recipe.check}
    return [plan for text, plan in by_recipe.items() if len(text) <= MAX_RECIPE_CHARS]


def _without_services(plan: RecipeCandidate) -> RecipeCandidate:
    """One of them may be what blocks it."""
    return replace(plan, recipe=plan.recipe.but(services=())) if plan.blocker else plan


def _try(case: Case, plan: RecipeCandidate, benches: ExitStack) -> _Ground | None:
    """An install alone gives the API changes, even where the checks are of no use here."""
    update = benches.enter_context(open_workbench(case, plan.recipe, is_trusted=True))
    run = settled(update, update.install_and_check())
    if not run.is_installed:
        return None
    base = benches.enter_context(open_workbench(case, plan.recipe, side="base", is_trusted=True))
    found = what_a_patch_must_keep(plan, settled(base, base.install_and_check(), run.flaky), run)
    found = found.but(baseline=with_versions(found.baseline, update, run))
    if not found.recipe or not (found.recipe.check or found.baseline.versions):
        return None
    update.recipe = found.recipe
    return _Ground(found, update, base)
