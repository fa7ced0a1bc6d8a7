"""`retry`: a repair of one pull request now, with a fresh budget."""

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError

from activities.faults import Wait
from activities.temporal.attributes import are_registered, first_labels
from activities.temporal.mode import read_controls
from activities.temporal.runs import REPAIR, unless_ended
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.runtime.workers import RepairHandle, Workers, workers_for
from commands.terminal.output import Exit, Failure, print_json
from commands.terminal.reports import print_repair
from regreen.fleet.mode import mode_of
from regreen.fleet.targets import Target
from regreen.names import repair_id
from regreen.records.messages import Outcome, RepairRequest, RepairResult
from regreen.settings.policy import Flags
from regreen.values import UserError

FIRST_STEP_TRIES = 5  # about 15 seconds


async def retry(session: Session, pull: Target, flags: Flags, *, as_json: bool) -> int:
    async with open_temporal(session) as temporal:
        request = await _request(session, temporal.client, pull, flags)
        async with workers_for(session, temporal, pull, request.flags, needs_repairs=True) as workers:
            handle = await _start(workers, pull, request)
            result = await workers.follow_repair(handle, lambda: _give_up_if_github_is_down(handle))
    if as_json:
        print_json(result)
    else:
        print_repair(result)
    return 0 if result.outcome == Outcome.FIXED else Exit.FAILED


async def _request(session: Session, client: Client, pull: Target, flags: Flags) -> RepairRequest:
    flags = session.with_dry_run(pull.path, flags)
    mode = mode_of(pull.path, session.settings, await read_controls(client, pull.path), flags)
    if not mode.policy.sandbox:
        raise UserError(f"The sandbox is off for {pull.path} (--no-sandbox), so nothing in it is repaired.")
    if mode.pause and not mode.policy.dry_run:
        raise UserError(f"{pull.path} is paused ({mode.pause.reason}). Resume it first.")
    return RepairRequest(repo=pull.path, number=pull.number, flags=flags, fresh_budget=True)


async def _start(workers: Workers, pull: Target, request: RepairRequest) -> RepairHandle:
    workflow_id = repair_id(pull.path, pull.number)
    try:
        return await workers.client.start_workflow(
            REPAIR,
            request,
            id=workflow_id,
            task_queue=workers.queues.triage,
            result_type=RepairResult,
            search_attributes=first_labels(pull.path, registered=await are_registered(workers.client)),
            static_summary=f"Retry `{pull}`",
        )
    except WorkflowAlreadyStartedError:
        handle = workers.client.get_workflow_handle(workflow_id, result_type=RepairResult)
        if not workers.is_fleet and (await handle.describe()).task_queue == workers.queues.triage:
            return handle  # this same command was interrupted
        raise UserError(f"A repair of {pull} is running. Wait for it, or cancel it in the Temporal UI.") from None


async def _give_up_if_github_is_down(handle: RepairHandle) -> None:
    """A repair waits out an outage for hours, which suits no one at a prompt. It reads before it writes."""
    for step in (await handle.describe()).raw_description.pending_activities:
        is_rate_limit = step.last_failure.application_failure_info.type == Wait.__name__
        if step.activity_type.name == "read_pull" and step.attempt >= FIRST_STEP_TRIES and not is_rate_limit:
            await unless_ended(handle.terminate(reason=step.last_failure.message))
            raise Failure(f"{step.last_failure.message.removeprefix('Unavailable: ')} Nothing was done.")
