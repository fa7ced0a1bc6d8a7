"""`retry`: a repair of one pull request now, with a fresh budget."""

from typing import Any

from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import CancelledError, TerminatedError, WorkflowAlreadyStartedError

from activities.temporal.attributes import are_registered, first_labels
from activities.temporal.pause import pause_note
from activities.temporal.runs import REPAIR, cause_of
from activities.temporal.schedules import read_watch
from commands.connection import open_temporal
from commands.crew import Crew, crew_for
from commands.output import Exit, print_json
from commands.reports import print_repair
from commands.session import Session
from regreen.names import Kind, repair_id
from regreen.repair.types import Outcome, RepairRequest, RepairResult
from regreen.settings.policy import Flags
from regreen.targets import Target, target_of
from regreen.values import UserError

_RepairHandle = WorkflowHandle[Any, RepairResult]


async def retry(session: Session, pull: Target, flags: Flags, *, as_json: bool) -> int:
    async with open_temporal(session) as temporal:
        request = await _request(session, temporal.client, pull, flags)
        async with crew_for(session, temporal, pull, request.flags) as crew:
            handle = await _start(crew, pull, request)
            result = await follow_repair(crew, handle, is_ours=True)
    if as_json:
        print_json(result)
    else:
        print_repair(result)
    return 0 if result.outcome == Outcome.FIXED else Exit.FAILED


async def _request(session: Session, client: Client, pull: Target, flags: Flags) -> RepairRequest:
    watch = await read_watch(client, pull.path)
    flags = session.with_dry_run(pull.path, (watch.flags if watch else {}) | flags)
    if not session.settings.policy_for(pull.path, flags).sandbox:
        raise UserError(f"The sandbox is off for {pull.path} (--no-sandbox), so nothing in it is repaired.")
    if not flags.get("dry_run") and (note := await pause_note(client, pull.path)) is not None:
        raise UserError(f"{pull.path} is paused ({note}). Resume it first.")
    return RepairRequest(repo=pull.path, number=pull.number, flags=flags, fresh_budget=True)


async def _start(crew: Crew, pull: Target, request: RepairRequest) -> _RepairHandle:
    workflow_id = repair_id(pull.path, pull.number)
    try:
        return await crew.client.start_workflow(
            REPAIR,
            request,
            id=workflow_id,
            task_queue=crew.queues.triage,
            result_type=RepairResult,
            search_attributes=first_labels(pull.path, registered=await are_registered(crew.client)),
            static_summary=f"Retry `{pull}`",
        )
    except WorkflowAlreadyStartedError:
        handle = crew.client.get_workflow_handle(workflow_id, result_type=RepairResult)
        if not crew.is_fleet and (await handle.describe()).task_queue == crew.queues.triage:
            return handle  # this same command was interrupted
        raise UserError(f"A repair of {pull} is running. Wait for it, or cancel it in the Temporal UI.") from None


async def follow_repair(crew: Crew, handle: _RepairHandle, *, is_ours: bool = False) -> RepairResult:
    try:
        return await crew.follow(handle, *Kind, is_ours=is_ours)
    except WorkflowFailureError as error:
        pull, was_stopped = target_of(handle.id), isinstance(error.cause, CancelledError | TerminatedError)
        outcome = Outcome.CANCELLED if was_stopped else Outcome.CANNOT_RUN
        return RepairResult(repo=pull.path, number=pull.number, outcome=outcome, reason=cause_of(error))
