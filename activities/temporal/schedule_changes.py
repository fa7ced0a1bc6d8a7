"""Changes a Schedule without undoing what someone else has just done to it."""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from temporalio.api.workflowservice.v1 import UpdateScheduleRequest
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleDescription,
)
from temporalio.converter import WorkflowSerializationContext, encode_search_attributes

from activities.temporal.pause import describe_schedule, if_found
from activities.temporal.runs import PASS_TIME_LIMIT
from activities.temporal.schedule_input import needs_sealing
from regreen.values import Frozen

_MAX_TRIES = 20
_Entry = TypeVar("_Entry", bound=Frozen)


async def change_schedule(
    client: Client,
    schedule_id: str,
    change: Callable[[_Entry], _Entry],
    read: Callable[[Client, ScheduleDescription | None], Awaitable[_Entry]],
    lay_out: Callable[[_Entry], Schedule],
) -> _Entry:
    """Temporal silently drops an update that lost a race, so this reads again until there is nothing left to change."""
    seen: list[_Entry] = []
    while len(seen) < _MAX_TRIES:
        found = await describe_schedule(client, schedule_id)
        seen.append(present := await read(client, found))
        if (wanted := change(present)) == present and not (found and needs_sealing(client, found)):
            return seen[0]
        if found is None:
            with suppress(ScheduleAlreadyRunningError):
                await client.create_schedule(schedule_id, lay_out(wanted))
                return seen[0]
        elif wanted == type(wanted)():
            await if_found(client.get_schedule_handle(schedule_id).delete())
            return seen[0]
        else:
            is_retimed = lay_out(wanted).spec != lay_out(present).spec
            await _replace_unless_changed(client, found, lay_out(wanted), is_retimed=is_retimed)
    raise TimeoutError(f"Something else keeps changing the Schedule {schedule_id}. Try again.")


async def _replace_unless_changed(
    client: Client, found: ScheduleDescription, schedule: Schedule, *, is_retimed: bool
) -> None:
    """The SDK's own update sends no conflict token, so it would undo a pause that came after its read."""
    raw, action = found.raw_description.schedule, schedule.action
    assert isinstance(action, ScheduleActionStartWorkflow)
    if is_retimed:
        raw.ClearField("spec")
        raw.spec.jitter.FromTimedelta(schedule.spec.jitter or timedelta(0))
        for each in schedule.spec.intervals:
            raw.spec.interval.add(interval=each.every, phase=each.offset)
    if schedule.state.paused:
        raw.state.paused, raw.state.notes = True, schedule.state.note or ""
    context = WorkflowSerializationContext(namespace=client.namespace, workflow_id=found.id)
    start, encode = raw.action.start_workflow, client.data_converter.with_context(context).encode
    for field in ("input", "memo", "search_attributes"):
        start.ClearField(field)
    start.workflow_execution_timeout.FromTimedelta(PASS_TIME_LIMIT)
    start.input.payloads.extend(await encode(action.args))
    for name, value in (action.memo or {}).items():
        start.memo.fields[name].CopyFrom(*await encode([value]))
    encode_search_attributes(action.typed_search_attributes, start.search_attributes)
    request = UpdateScheduleRequest(
        namespace=client.namespace,
        schedule_id=found.id,
        schedule=raw,
        conflict_token=found.raw_description.conflict_token,
        identity=client.identity,
        request_id=str(uuid.uuid4()),
    )
    await client.workflow_service.update_schedule(request, retry=True)
