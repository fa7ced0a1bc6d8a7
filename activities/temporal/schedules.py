"""One Schedule per watched repository and owner. One with no interval never fires: it only holds a pause."""

import uuid
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from temporalio.api.workflowservice.v1 import UpdateScheduleRequest
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleDescription,
    ScheduleIntervalSpec,
    ScheduleListDescription,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleState,
)
from temporalio.common import Priority
from temporalio.converter import encode_search_attributes

from activities.temporal.attributes import first_labels
from activities.temporal.pause import describe_schedule
from regreen.fleet.fleet import OwnerWatch, Watch, offset_within
from regreen.fleet.targets import Target, target_of
from regreen.names import Queues, discovery_id, triage_id
from regreen.triage.report import TriageRequest

_FOUND_BY_OWNER = "regreen_found_by_owner"
# After an outage one pass catches up on everything, so missed ones are dropped.
_POLICY = SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP, catchup_window=timedelta(minutes=1))
_MAX_JITTER = timedelta(seconds=10)


def repository_schedule(repo: str, watch: Watch, *, labelled: bool) -> Schedule:
    action = ScheduleActionStartWorkflow(
        "TriageRepository",
        TriageRequest(repo=repo, flags=watch.flags),
        id=triage_id(repo),
        task_queue=Queues().triage,
        memo={_FOUND_BY_OWNER: True} if watch.found_by_owner else None,
        typed_search_attributes=first_labels(repo, registered=labelled),
        static_summary=f"Triage `{repo}`",
        priority=Priority(fairness_key=repo[-64:]),
    )
    return Schedule(action=action, spec=_spread(watch.every, repo), policy=_POLICY)


def owner_schedule(watch: OwnerWatch) -> Schedule:
    action = ScheduleActionStartWorkflow(
        "DiscoverRepositories",
        watch,
        id=discovery_id(watch.owner),
        task_queue=Queues().triage,
        static_summary=f"Find the repositories of `{watch.owner}`",
    )
    return Schedule(action=action, spec=_spread(watch.every, watch.owner), policy=_POLICY)


def _spread(every: timedelta, name: str) -> ScheduleSpec:
    interval = ScheduleIntervalSpec(every, offset_within(every, name))
    return ScheduleSpec(intervals=[interval], jitter=min(every / 10, _MAX_JITTER))


def fires(spec: ScheduleSpec) -> bool:
    return bool(spec.intervals or spec.calendars)


async def read_watch(client: Client, repo: str) -> Watch | None:
    found = await describe_schedule(client, triage_id(repo))
    if found is None or not fires(found.schedule.spec):
        return None
    action = found.raw_description.schedule.action.start_workflow
    [request] = await client.data_converter.decode(action.input.payloads, [TriageRequest])
    every = next((interval.every for interval in found.schedule.spec.intervals), timedelta(0))
    return Watch(every=every, flags=request.flags, found_by_owner=_FOUND_BY_OWNER in action.memo.fields)


async def read_owner_watch(client: Client, owner: str) -> OwnerWatch | None:
    found = await describe_schedule(client, discovery_id(owner))
    if found is None or not fires(found.schedule.spec):
        return None
    payloads = found.raw_description.schedule.action.start_workflow.input.payloads
    watch: OwnerWatch = (await client.data_converter.decode(payloads, [OwnerWatch]))[0]
    return watch


async def list_schedules(client: Client, within: Target | None) -> list[ScheduleListDescription]:
    """Ours only. The list can lag a moment behind a change."""
    return [
        listed
        async for listed in await client.list_schedules()
        if listed.id.startswith(("triage/", "discover/")) and (within is None or within.covers(target_of(listed.id)))
    ]


async def put_schedule(client: Client, schedule_id: str, schedule: Schedule) -> bool:
    """Creates or replaces the Schedule, and keeps its pause. True when it is new."""
    with suppress(ScheduleAlreadyRunningError):
        await client.create_schedule(schedule_id, schedule)
        return True
    found = await describe_schedule(client, schedule_id)
    while found:
        await _replace_unless_changed(client, found, schedule)
        before, found = found, await describe_schedule(client, schedule_id)
        if found and found.schedule.state == before.schedule.state:
            break
    return False


async def _replace_unless_changed(client: Client, found: ScheduleDescription, schedule: Schedule) -> None:
    """The SDK's own update sends no conflict token, so it would undo a pause that came after its read."""
    raw = found.raw_description.schedule
    raw.ClearField("spec")
    for each in schedule.spec.intervals:
        raw.spec.interval.add(interval=each.every, phase=each.offset)
    if fires(schedule.spec) and isinstance(action := schedule.action, ScheduleActionStartWorkflow):
        start, encode = raw.action.start_workflow, client.data_converter.encode
        raw.spec.jitter.FromTimedelta(schedule.spec.jitter or timedelta(0))
        for field in ("input", "memo", "search_attributes"):
            start.ClearField(field)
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


async def retire_schedule(client: Client, schedule_id: str) -> None:
    """A pause outlasts the watch, in case the repository comes back."""
    found = await describe_schedule(client, schedule_id)
    if found and found.schedule.state.paused:
        await put_schedule(client, schedule_id, replace(found.schedule, spec=ScheduleSpec()))
    elif found:
        await client.get_schedule_handle(schedule_id).delete()


async def pause_schedule(client: Client, target: Target, note: str) -> None:
    # A Schedule must have an action. Should someone trigger this one by hand, it does no harm.
    idle = OwnerWatch(owner=target.owner, flags={"dry_run": True}, exclude=("*",))
    acting = (
        repository_schedule(target.path, idle.for_repository, labelled=False) if target.name else owner_schedule(idle)
    )
    holder = replace(acting, spec=ScheduleSpec(), state=ScheduleState(paused=True, note=note))
    try:
        await client.create_schedule(target.schedule_id, holder)
    except ScheduleAlreadyRunningError:
        await client.get_schedule_handle(target.schedule_id).pause(note=note)


async def resume_schedule(client: Client, target: Target) -> bool:
    """False when it was not paused."""
    found = await describe_schedule(client, target.schedule_id)
    if found is None:
        return False
    handle = client.get_schedule_handle(found.id)
    await (handle.unpause(note="Resumed") if fires(found.schedule.spec) else handle.delete())
    return found.schedule.state.paused
