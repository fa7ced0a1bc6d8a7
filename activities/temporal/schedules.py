"""One Schedule per repository and owner, read and changed as an entry. Nothing else knows how one is laid out.

A Schedule with no interval never fires: it only holds a pause, former names, or what is kept about an owner.
"""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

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
from temporalio.converter import WorkflowSerializationContext, encode_search_attributes

from activities.temporal.attributes import are_registered, first_labels
from activities.temporal.pause import describe_schedule, if_found
from activities.temporal.runs import DISCOVERY, PASS_TIME_LIMIT, TRIAGE
from activities.temporal.schedule_input import has_seal, is_older_than_key, needs_sealing, trusted_input
from regreen.fleet.fleet import OwnerEntry, OwnerWatch, RepositoryEntry, ScheduledPass, Watch, offset_within
from regreen.fleet.targets import Target, target_of
from regreen.names import Queues, breakages_id, discovery_id, lessons_id, outbox_id, triage_id
from regreen.records.alerts import Outbox
from regreen.records.breakages import Breakages
from regreen.records.lessons import Lessons
from regreen.settings.layers import brakes_in

_FOUND_BY_OWNER = "regreen_found_by_owner"
# After an outage one pass catches up on everything, so missed ones are dropped.
_POLICY = SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP, catchup_window=timedelta(minutes=1))
_MAX_JITTER = timedelta(seconds=10)
_MAX_TRIES = 20
# A Schedule must have an action. Should someone trigger by hand one that never fires, it does no harm.
_HARMLESS = {"dry_run": True}
_UNTRUSTED = ScheduledPass(repo="", flags=_HARMLESS, is_watched_by_name=True)
_Entry = TypeVar("_Entry", OwnerEntry, RepositoryEntry, Breakages, Lessons, Outbox)
_Kept = TypeVar("_Kept", Breakages, Lessons, Outbox)


async def read_repository(client: Client, repo: str) -> RepositoryEntry:
    return await _repository_entry(client, await describe_schedule(client, triage_id(repo)))


async def read_owner(client: Client, owner: str) -> OwnerEntry:
    return await _owner_entry(client, await describe_schedule(client, discovery_id(owner)))


async def change_repository(
    client: Client, repo: str, change: Callable[[RepositoryEntry], RepositoryEntry], *, labelled: bool | None = None
) -> RepositoryEntry:
    """Returns the entry as it was. Applying `change` twice must give the same as once."""
    has_labels = await are_registered(client) if labelled is None else labelled
    return await _change(
        client, triage_id(repo), change, _repository_entry, lambda entry: _repository_schedule(repo, entry, has_labels)
    )


async def change_owner(client: Client, owner: str, change: Callable[[OwnerEntry], OwnerEntry]) -> OwnerEntry:
    """Like `change_repository`."""
    return await _change(client, discovery_id(owner), change, _owner_entry, lambda entry: _owner_schedule(owner, entry))


async def read_breakages(client: Client, owner: str) -> Breakages:
    return await _kept(Breakages, client, await describe_schedule(client, breakages_id(owner)))


async def change_breakages(client: Client, owner: str, change: Callable[[Breakages], Breakages]) -> Breakages:
    """Like `change_repository`."""
    name = breakages_id(owner)
    return await _change(client, name, change, partial(_kept, Breakages), partial(_keeping_schedule, name))


async def read_outbox(client: Client, owner: str) -> Outbox:
    return await _kept(Outbox, client, await describe_schedule(client, outbox_id(owner)))


async def change_outbox(client: Client, owner: str, change: Callable[[Outbox], Outbox]) -> Outbox:
    """Like `change_repository`."""
    name = outbox_id(owner)
    return await _change(client, name, change, partial(_kept, Outbox), partial(_keeping_schedule, name))


async def read_lessons(client: Client, owner: str) -> Lessons:
    return await _kept(Lessons, client, await describe_schedule(client, lessons_id(owner)))


async def change_lessons(client: Client, owner: str, change: Callable[[Lessons], Lessons]) -> Lessons:
    """Like `change_repository`."""
    name = lessons_id(owner)
    return await _change(client, name, change, partial(_kept, Lessons), partial(_keeping_schedule, name))


async def seal_schedule(client: Client, schedule_id: str) -> bool:
    """Seals it as it is, if it is older than the history key. Tells whether it was."""
    found, target = await describe_schedule(client, schedule_id), target_of(schedule_id)
    if found is None or has_seal(found) or not is_older_than_key(client, found):
        return False
    if target.name:
        await change_repository(client, target.path, lambda entry: entry)
    else:
        await change_owner(client, target.owner, lambda entry: entry)
    return True


async def list_schedules(client: Client, within: Target | None) -> list[ScheduleListDescription]:
    """Ours only. The list can lag a moment behind a change."""
    return [
        listed
        async for listed in await client.list_schedules()
        if listed.id.startswith(("triage/", "discover/")) and (within is None or within.covers(target_of(listed.id)))
    ]


def fires(spec: ScheduleSpec) -> bool:
    return bool(spec.intervals or spec.calendars)


def interval_of(spec: ScheduleSpec) -> timedelta:
    return next((interval.every for interval in spec.intervals), timedelta(0))


async def pause_schedule(client: Client, target: Target, note: str) -> None:
    """Reads nothing first, so nothing in the Schedule can keep it from being paused."""
    if target.name:
        holder = _repository_schedule(target.path, RepositoryEntry(pause=note), labelled=False)
    else:
        holder = _owner_schedule(target.owner, OwnerEntry(pause=note))
    try:
        await client.create_schedule(target.schedule_id, holder)
    except ScheduleAlreadyRunningError:
        await client.get_schedule_handle(target.schedule_id).pause(note=note)


async def resume_schedule(client: Client, target: Target, note: str) -> bool:
    """False when it was not paused."""
    found = await describe_schedule(client, target.schedule_id)
    if found is None or not found.schedule.state.paused:
        return False
    handle = client.get_schedule_handle(found.id)
    is_needed = fires(found.schedule.spec) or (target.name and (await _repository_entry(client, found)).former_names)
    await (handle.unpause(note=note) if is_needed else handle.delete())
    return True


def _repository_schedule(repo: str, entry: RepositoryEntry, labelled: bool) -> Schedule:
    watch = entry.watch
    request = ScheduledPass(
        repo=repo,
        flags=brakes_in(watch.flags) if watch else _HARMLESS,
        is_watched_by_name=entry.is_watched_by_name,
        watch_flags=watch.flags if watch else {},
        repo_id=entry.repo_id,
        former_names=entry.former_names,
        every_when_awake=watch.every if watch and watch.is_idle else None,
    )
    action = ScheduleActionStartWorkflow(
        TRIAGE,
        request,
        id=triage_id(repo),
        task_queue=Queues().triage,
        execution_timeout=PASS_TIME_LIMIT,
        memo={_FOUND_BY_OWNER: True} if watch and watch.found_by_owner else None,
        typed_search_attributes=first_labels(repo, registered=labelled),
        static_summary=f"Triage `{repo}`",
        priority=Priority(fairness_key=repo[-64:]),
    )
    return _schedule(action, repo, entry)


def _owner_schedule(owner: str, entry: OwnerEntry) -> Schedule:
    action = ScheduleActionStartWorkflow(
        DISCOVERY,
        entry.watch or _harmless_watch(owner),
        id=discovery_id(owner),
        task_queue=Queues().triage,
        execution_timeout=PASS_TIME_LIMIT,
        static_summary=f"Find the repositories of `{owner}`",
    )
    return _schedule(action, owner, entry)


def _keeping_schedule(name: str, kept: Breakages | Lessons | Outbox) -> Schedule:
    """Unlike a workflow's state, it is read and changed with no worker. Nothing polls its queue."""
    action = ScheduleActionStartWorkflow(name, kept, id=name, task_queue=name, execution_timeout=PASS_TIME_LIMIT)
    return Schedule(action=action, spec=ScheduleSpec())


def _harmless_watch(owner: str) -> OwnerWatch:
    return OwnerWatch(owner=owner, flags=_HARMLESS, exclude=("*",))


def _schedule(action: ScheduleActionStartWorkflow, name: str, entry: OwnerEntry | RepositoryEntry) -> Schedule:
    spec = ScheduleSpec()
    if entry.watch and (every := entry.watch.interval if isinstance(entry.watch, Watch) else entry.watch.every):
        interval = ScheduleIntervalSpec(every, offset_within(every, name))
        spec = ScheduleSpec(intervals=[interval], jitter=min(every / 10, _MAX_JITTER))
    state = ScheduleState(paused=entry.pause is not None, note=entry.pause)
    return Schedule(action=action, spec=spec, policy=_POLICY, state=state)


async def _repository_entry(client: Client, found: ScheduleDescription | None) -> RepositoryEntry:
    if found is None:
        return RepositoryEntry()
    request = trusted_input(client, found, ScheduledPass) or _UNTRUSTED
    has_memo = _FOUND_BY_OWNER in found.raw_description.schedule.action.start_workflow.memo.fields
    watch = Watch(
        every=request.every_when_awake or interval_of(found.schedule.spec),
        is_idle=request.every_when_awake is not None,
        flags=request.watch_flags | request.flags,
        # 0.1.0 had only the memo, which anyone can add or remove.
        found_by_owner=not request.is_watched_by_name if has_seal(found) or request is _UNTRUSTED else has_memo,
    )
    return RepositoryEntry(
        watch=watch if fires(found.schedule.spec) else None,
        pause=_pause_of(found),
        repo_id=request.repo_id,
        former_names=request.former_names,
    )


async def _owner_entry(client: Client, found: ScheduleDescription | None) -> OwnerEntry:
    if found is None:
        return OwnerEntry()
    watch = trusted_input(client, found, OwnerWatch) or _harmless_watch(target_of(found.id).owner)
    return OwnerEntry(watch=watch if fires(found.schedule.spec) else None, pause=_pause_of(found))


async def _kept(kind: type[_Kept], client: Client, found: ScheduleDescription | None) -> _Kept:
    return (trusted_input(client, found, kind) if found else None) or kind()


def _pause_of(found: ScheduleDescription) -> str | None:
    return (found.schedule.state.note or "") if found.schedule.state.paused else None


async def _change(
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
