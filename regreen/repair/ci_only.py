"""When CI is the test of a fix, because the sandbox cannot run the job that fails, and what is said of that."""

from collections.abc import Iterable

from regreen.recipe.candidates import RecipeCandidate
from regreen.records.messages import CiFailure, FailureKind, Obstacle, Outcome, Problem, Reproduction, Verdict
from regreen.text.wording import listing, shorten
from regreen.verification.baseline import baseline_from, blame
from regreen.verification.proof import UNLISTED, is_no_worse
from regreen.verification.reports import CheckRun

IN_THE_BRIEF = """\
The failure above is from CI's log, because the sandbox cannot run that job. The checks that run here do not show that
a patch mends it: only CI will, after a push, and a red run costs an attempt. So reason from the log, the code and the
installed package. Where the log points to the machine, the network or chance, no patch is the right answer."""
ONLY_CI_CAN_TELL = "What runs here has no objection. That does not show that the job which fails in CI is mended."

WHY_NOT = {
    FailureKind.CHANCE: "CI's log shows a time-out, a race or an outage, which no change of code is tried for.",
    FailureKind.SECRET: "CI's log shows a missing secret or permission, which no change of code can mend.",
    FailureKind.UNKNOWN: "CI's log shows no failure in code to work from.",
}
NOT_THE_CODE = (FailureKind.CHANCE, FailureKind.SECRET)
# After these, no further attempt is on its way.
HANDS_OVER = (Outcome.GAVE_UP, Outcome.CANNOT_RUN, Outcome.NEEDS_MODEL)


def is_beyond_the_sandbox(found: Reproduction) -> bool:
    return found.outcome == Outcome.CANNOT_RUN and found.obstacle not in (Obstacle.SECRET, Obstacle.OUTAGE)


def main_kind(failures: Iterable[CiFailure]) -> FailureKind:
    """One job that fails in code is enough, since a gate job or a cancelled sibling shows nothing."""
    kinds = {failure.kind for failure in failures}
    return next((kind for kind in FailureKind if kind in kinds), FailureKind.UNKNOWN)


def what_a_patch_must_keep(plan: RecipeCandidate, base: CheckRun, update: CheckRun) -> Reproduction:
    """Checks that no patch could pass here are dropped, which leaves the install."""
    baseline = baseline_from(update, None) if update.ok else baseline_from(base, update)
    is_partly_green = bool(update.tally and update.tally.passed) and is_no_worse(baseline, update)
    if update.ok or is_partly_green or (update.failed_steps and not blame(plan, base, update)):
        return Reproduction(recipe=plan.recipe, baseline=baseline, on_base=base.tally, on_update=update.tally)
    return Reproduction(recipe=plan.recipe.but(check=(), origin=f"only the install of {plan.recipe.origin}"))


def as_judged_without_the_job(verdict: Verdict, problem: Problem) -> Verdict:
    """The concern comes first, so that no list that is cut short loses it."""
    names = listing((failure.name for failure in problem.case.failures), 2, lambda name: shorten(name, 50))
    concern = f"This fix is proved by CI only, once that is green: the sandbox cannot run {names}."
    others = (each for each in verdict.concerns if each != UNLISTED or problem.recipe.check)
    return verdict.but(concerns=(concern, *others))
