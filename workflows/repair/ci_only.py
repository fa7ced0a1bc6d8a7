"""When the sandbox cannot run the job that fails, the repair works from CI's log, and CI tests each patch."""

from temporalio.exceptions import ActivityError

from activities.faults import Refused, Superseded
from activities.repair.ci_only import prepare_ci_test
from regreen.records.messages import FailureKind, Outcome, Problem
from regreen.repair.ci_only import WHY_NOT, main_kind
from regreen.repair.endings import Stop
from workflows.calls import explain, failed_with
from workflows.repair.github_writes import GitHubWrites
from workflows.repair.steps import Repair

_MAY_BE_FLAKY = "It may be flaky, so it gets one re-run. If that fails too, a later scan looks again."


async def problem_from_the_log(repair: Repair, github: GitHubWrites) -> Problem:
    """Stops unless the log shows a failure in code."""
    case, obstacle = repair.case, repair.reproduction.reason
    kind = main_kind(case.failures)
    # A patch for a flaky test would be "proved" by the next lucky run.
    if kind in (FailureKind.TEST, FailureKind.CHANCE) and github.plan.can_rerun and not case.policy.dry_run:
        await github.rerun_once()
        if github.record.rerun and github.record.rerun.head == case.source.head:
            raise Stop(Outcome.DEFERRED, f"{obstacle} {_MAY_BE_FLAKY}")
    if kind in WHY_NOT:
        raise Stop(Outcome.CANNOT_RUN, f"{obstacle} {WHY_NOT[kind]}")
    await repair.step("Working from CI's log, since the sandbox cannot run the job.")
    found = await repair.work(prepare_ci_test, case, "Find what runs here")
    return repair.take_up(found).but(ci_only=True)


async def take_back(repair: Repair, github: GitHubWrites) -> str:
    """A bot stops rebasing a branch that holds another's commit. Says what became of it."""
    try:
        await github.restore()
    except ActivityError as error:
        if not (failed_with(error, Refused) or failed_with(error, Superseded)):
            raise
        return f"Its unproved commits could not be taken off the branch. {explain(error)}"
    repair.result = repair.result.but(commit="", patch="", generated=(), concerns=github.record.concerns)
    return f"Its unproved commits are taken off, and the branch is back at {github.tip[:7]}."
