"""Running workflows that are getting nowhere. No worker has to answer: the server knows what each one waits for."""

from datetime import UTC, datetime, timedelta

from temporalio.api.enums.v1 import EventType
from temporalio.client import Client, WorkflowExecution

from activities.faults import Wait
from activities.temporal.pause import if_found
from activities.temporal.runs import DISCOVERY, REPAIR, TRIAGE, a_few_at_once, message_of, running
from regreen.fleet.overview import Need
from regreen.fleet.targets import Target
from regreen.text.wording import shorten
from regreen.values import Frozen

MAX_DESCRIBED = 200  # of each type, oldest first
_NOTEWORTHY_WAIT = timedelta(seconds=30)


class Stall(Frozen):
    workflow_id: str
    run_id: str
    started: datetime
    kind: Need
    reason: str


async def find_stalls(client: Client, within: Target | None) -> list[Stall]:
    types = (DISCOVERY, TRIAGE, REPAIR, "OwnerState")
    runs = await running(client, within, *types)
    oldest = (run for name in types for run in [each for each in runs if each.workflow_type == name][-MAX_DESCRIBED:])
    return [stall for stall in await a_few_at_once(_stall_of(client, run) for run in oldest) if stall]


async def _stall_of(client: Client, run: WorkflowExecution) -> Stall | None:
    described = await if_found(client.get_workflow_handle(run.id, run_id=run.run_id).describe())
    if described is None or described.close_time:
        return None
    found = Stall(workflow_id=run.id, run_id=run.run_id, started=run.start_time, kind=Need.STUCK, reason="")
    if described.raw_description.pending_workflow_task.attempt > 1 and (cause := await _task_failure(client, run)):
        advice = "Start workers of the version that began it, or terminate it in the Temporal UI."
        return found.but(reason=f"Its workflow cannot go on: {shorten(cause, 300).rstrip('.')}. {advice}")
    for step in described.raw_description.pending_activities:
        is_waiting = step.last_failure.application_failure_info.type == Wait.__name__
        if is_waiting and step.next_attempt_schedule_time.ToDatetime(UTC) > datetime.now(UTC) + _NOTEWORTHY_WAIT:
            return found.but(kind=Need.RATE_LIMITED, reason=await message_of(client, step.last_failure))
    return None


async def _task_failure(client: Client, run: WorkflowExecution) -> str:
    """Only the first of a row of failures enters the history. A task that merely timed out has none."""
    cause = ""
    async for event in client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history_events():
        if event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED:
            failure = event.workflow_task_failed_event_attributes.failure
            cause = await message_of(client, failure) or "a workflow task failed"
        elif event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
            cause = ""
    return cause
