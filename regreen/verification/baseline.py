"""What the base branch's run says about a failure: whose it is, and what a fix will have to keep."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from regreen.digest.log import digest_text
from regreen.digest.shapes import without_incidentals
from regreen.packages.results import Status
from regreen.recipe.candidates import RecipeCandidate
from regreen.recipe.purposes import NO_CONTAINERS, failed_action, runs_containers, what_is_unread
from regreen.records.messages import Baseline, CiFailure, Obstacle, Outcome, Reproduction
from regreen.text.wording import clip, listing
from regreen.verification import differences
from regreen.verification.census import Census
from regreen.verification.flakes import remembered
from regreen.verification.reports import CheckRun

_MAX_NAMED = 10
_OF_THE_NETWORK = (
    "Connect|Retry|URL|Proxy|HTTP|OS|IO|Fetch|Request|Axios|Resol|Timeout|Network|Aggregate|Protocol|Client"
)
# An exception as it is reported, and not as a traceback quotes it from a library's source.
_CODE_ERROR = re.compile(
    rf"^(?:E|#)? *(?:error: ')?(?:[a-z_.]+\.)?(?!\w*(?:{_OF_THE_NETWORK}))[A-Z]\w+Error(?!: fetch failed)(?::| \[|$)"
    r"|^E +assert |^ *expect\(received\)",
    re.MULTILINE,
)


def cannot_run(plan: RecipeCandidate, obstacle: Obstacle, cause: str) -> Reproduction:
    reason = f"Cannot run {plan.recipe.origin}: {cause}."
    return Reproduction(outcome=Outcome.CANNOT_RUN, obstacle=obstacle, reason=reason, recipe=plan.recipe)


def blocked(plan: RecipeCandidate) -> Reproduction:
    is_elsewhere = plan.job and re.search("windows|macos", plan.job.runs_on, re.IGNORECASE)
    return cannot_run(plan, Obstacle.SYSTEM if is_elsewhere else Obstacle.MACHINE, plan.blocker)


def passing(plan: RecipeCandidate, run: CheckRun, failures: Iterable[CiFailure] = ()) -> Reproduction:
    """That says nothing of a job whose failure may lie in the part that was left out."""
    if plan.is_red_in_ci and plan.job and not run.flaky:
        if action := failed_action(plan.job, failures):
            return cannot_run(
                plan, Obstacle.MACHINE, f"it fails in the action {action}, and no action's code runs here"
            )
        if runs_containers(plan.job):
            return cannot_run(plan, Obstacle.MACHINE, NO_CONTAINERS)
        if unread := what_is_unread(plan.job):
            reason = f"Cannot run job {plan.job.name} of {plan.job.file}: it needs {unread}. The usual checks pass."
            return cannot_run(plan, Obstacle.MACHINE, "").but(reason=reason)
    reason = f"It passes here, by {plan.recipe.origin}" + (f": {run.tally}." if run.tally else ".")
    found = Reproduction(outcome=Outcome.NOT_REPRODUCED, reason=reason, recipe=plan.recipe, on_update=run.tally)
    return found.but(baseline=baseline_from(run, None))


def blame(plan: RecipeCandidate, base: CheckRun, update: CheckRun) -> Reproduction | None:
    """Why the update's failure is not one to repair; None if it is.

    Only CI can say that the base is red. What fails here on both sides is borne with if the update breaks more.
    """
    if base.ok or (base.failed_steps and _breaks_more(base, update)):
        network = _network_failure(base, update)
        return network and cannot_run(plan, *network).but(failure=update.failure)
    obstacle, difference = differences.likely_difference(plan, base)
    line, failing = differences.failing_line(base), base.ids(Status.FAILED)
    where = f", in {listing(failing, 3, lambda name: clip(name, 200))}" if failing else ""
    fact = f"it fails in the sandbox even without the update{where}" + (f": `{line}`" if line else "")
    return cannot_run(plan, obstacle, f"{fact}. {difference}").but(failure=base.failure, on_base=base.tally)


def _breaks_more(base: CheckRun, update: CheckRun) -> bool:
    if not update.failed_steps or set(update.failed_steps) - set(base.failed_steps or ()):
        return True
    unbroken = update.ids(Status.PASSED) + update.ids(Status.SKIPPED)
    has_new_failure = set(update.ids(Status.FAILED)) - set(base.ids(Status.FAILED))
    if has_new_failure and Census.of(base.ids(Status.PASSED)).missing_from(unbroken):
        return True
    if base.ids(Status.PASSED) and not update.tests:
        return True
    return bool(Census.of(differences.diagnostics_in(base)).beyond(differences.diagnostics_in(update)))


def _network_failure(base: CheckRun, update: CheckRun) -> tuple[Obstacle, str] | None:
    """No change of code mends that, unless the code is at fault as well."""
    if not update.is_installed:
        return differences.failed_download(update.log)
    new = differences.only_in(update, base)
    if _CODE_ERROR.search(new) or differences.diagnostics_in(update):
        return None
    outage = None if update.tests else differences.failed_download(new)
    return differences.unreachable_host(new) or (outage if outage and outage[0] is Obstacle.OUTAGE else None)


def own_failure(base: CheckRun, update: CheckRun) -> CheckRun:
    """The update's run as the model should see it: without what fails on the base too."""
    if base.ok or not update.is_installed:
        return update
    log = differences.only_in(update, base, without_incidentals)
    return replace(update, log=log, failure=digest_text(log))


def remarks(plan: RecipeCandidate, base: CheckRun | None) -> list[str]:
    """What whoever reads the failure should know about this run."""
    lacking = plan.stand_ins + plan.gaps
    notes = [f"This ran without {listing(lacking, spell=str)}."] if lacking else []
    if base and not base.ok:
        commands = [plan.recipe.check[step].command.splitlines()[-1] for step in base.failed_steps or ()]
        names = listed(base.ids(Status.FAILED) or commands)
        notes.append(f"What fails here without the update too is left out, and needs no fix: {names}.")
    return notes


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
        diagnostics=None if base.ok else Census.of(differences.diagnostics_in(base)).pack(),
        flaky=remembered(base.flaky + (update.flaky if update else ())),
    )


def baseline_for_red_base(run: CheckRun) -> Baseline:
    """Its failing tests must come to pass. A file that did not load and a hook that failed are not tests."""
    failing = [test for test in run.ids(Status.FAILED) if "::" in test and '" hook' not in test]
    passing = Census.of(run.ids(Status.PASSED) + failing).pack()
    return Baseline(passing=passing, altered=Census.of(run.altered).pack(), flaky=run.flaky)


def about_flakes(names: tuple[str, ...]) -> str:
    return f"Flaky here, failing once and passing once with the same code: {listed(list(names))}."


def listed(names: list[str]) -> str:
    return listing(names, _MAX_NAMED, lambda name: clip(name, 200))
