"""What the base branch's run says about a failure: whose it is, and what a fix will have to keep."""

from collections import Counter

from regreen.packages.results import Status
from regreen.recipe.candidates import RecipeCandidate
from regreen.recipe.obstacles import access_denied, cannot_download, missing_from_worker
from regreen.records.messages import Baseline, Outcome, Reproduction
from regreen.text.wording import clip, listing
from regreen.verification.census import Census
from regreen.verification.reports import CheckRun

_MAX_NAMED = 10


def cannot_run(plan: RecipeCandidate, cause: str) -> Reproduction:
    return Reproduction(outcome=Outcome.CANNOT_RUN, reason=f"Cannot run {plan.recipe.origin}: {cause}.")


def obstacle_in(run: CheckRun, gaps: tuple[str, ...] = ()) -> str:
    """What this worker lacks, judging by a run that failed; empty if the code seems to be at fault."""
    if run.failed_steps is None:
        return f"it was cut short. {run.log.strip().splitlines()[-1].removeprefix('Error: ').rstrip('.')}"
    # Tests print all kinds of HTTP errors on purpose.
    return ("" if run.tests else cannot_download(run.log)) or missing_from_worker(run.log, gaps)


def blame(plan: RecipeCandidate, base: CheckRun, update: CheckRun, *, is_green_in_ci: bool) -> Reproduction | None:
    """Why the update's failure is not one to repair; None if it is.

    A base that is red only here, as when some tests need the network, is borne with if the update breaks more.
    """
    if base.ok:
        denial = "" if update.is_installed else access_denied(update.log)
        return cannot_run(plan, denial) if denial else None
    if is_green_in_ci and base.failed_steps and _breaks_more(base, update):
        return None
    # A toolchain of the wrong version tends to stop everything, before any assertion is reached.
    has_got_going = base.ids(Status.PASSED) or "AssertionError" in base.log
    if obstacle := obstacle_in(base, plan.gaps + (() if has_got_going else plan.stand_ins)):
        return cannot_run(plan, obstacle).but(failure=base.failure)
    fact = f"The base branch fails {plan.recipe.origin} too{_naming(base.ids(Status.FAILED))}. Repair that first."
    reason = " ".join([fact, *remarks(plan, None)])
    return Reproduction(outcome=Outcome.BASE_RED, reason=reason, failure=base.failure, on_base=base.tally)


def _breaks_more(base: CheckRun, update: CheckRun) -> bool:
    if not update.failed_steps or set(update.failed_steps) - set(base.failed_steps or ()):
        return True
    unbroken = update.ids(Status.PASSED) + update.ids(Status.SKIPPED)
    return bool(Census.of(base.ids(Status.PASSED)).missing_from(unbroken))


def baseline_from(base: CheckRun, update: CheckRun | None) -> Baseline:
    newly_skipped: Counter[str] = Counter()
    if update:
        newly_skipped = Census.of(update.ids(Status.SKIPPED)).missing_from(base.ids(Status.SKIPPED))
    return Baseline(
        passing=Census.of(base.ids(Status.PASSED)).pack(),
        failing=Census.of(base.ids(Status.FAILED)).pack(),
        skipped_by_update=Census(newly_skipped).pack(),
        failed_steps=base.failed_steps or (),
        altered=Census.of(base.altered + (update.altered if update else ())).pack(),
    )


def baseline_for_red_base(run: CheckRun) -> Baseline:
    """Its failing tests must come to pass. A file that did not load and a hook that failed are not tests."""
    failing = [test for test in run.ids(Status.FAILED) if "::" in test and '" hook' not in test]
    return Baseline(passing=Census.of(run.ids(Status.PASSED) + failing).pack(), altered=Census.of(run.altered).pack())


def remarks(plan: RecipeCandidate, base: CheckRun | None) -> list[str]:
    """What whoever reads the failure should know about this run."""
    lacking = plan.stand_ins + plan.gaps
    notes = [f"This ran without {listing(lacking, spell=str)}."] if lacking else []
    if base and not base.ok:
        commands = [plan.recipe.check[step].command.splitlines()[-1] for step in base.failed_steps or ()]
        names = _naming(base.ids(Status.FAILED) or commands)
        notes.append(f"Some of it fails here without the update too, and needs no fix{names}.")
    return notes


def _naming(names: list[str]) -> str:
    return f": {listed(names)}" if names else ""


def listed(names: list[str]) -> str:
    return listing(names, _MAX_NAMED, lambda name: clip(name, 200))
