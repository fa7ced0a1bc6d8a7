"""One Schedule per repository and owner, read and changed as an entry. Nothing else knows how one is laid out.

A Schedule with no interval never fires: it only holds a pause, or former names.
"""

from collections.abc import Callable
from datetime import timedelta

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

from activities.temporal.attributes import are_registered, first_labels
from activities.temporal.pause import describe_schedule
from activities.temporal.runs import DISCOVERY, PASS_TIME_LIMIT, TRIAGE
from activities.temporal.schedule_changes import change_schedule
from activities.temporal.schedule_input import has_seal, is_older_than_key, trusted_input
from regreen.fleet.fleet import OwnerEntry, OwnerWatch, RepositoryEntry, ScheduledPass, Watch, offset_within
from regreen.fleet.targets import Target, target_of
from regreen.names import Queues, discovery_id, triage_id
from regreen.settings.layers import brakes_in

_FOUND_BY_OWNER = "regreen_found_by_owner"
# After an outage one pass catches up on everything, so missed ones are dropped.
_POLICY = SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP, catchup_window=timedelta(minutes=1))
_MAX_JITTER = timedelta(seconds=10)
# A Schedule must have an action. Should someone trigger by hand one that never fires, it does no harm.
_HARMLESS = {"dry_run": True}
_UNTRUSTED = ScheduledPass(repo="", flags=_HARMLESS, is_watched_by_name=True)


async def read_repository(client: Client, repo: str) -> RepositoryEntry:
    return await _repository_entry(client, await describe_schedule(client, triage_id(repo)))


async def read_owner(client: Client, owner: str) -> OwnerEntry:
    return await _owner_entry(client, await describe_schedule(client, discovery_id(owner)))


async def change_repository(
    client: Client, repo: str, change: Callable[[RepositoryEntry], RepositoryEntry], *, labelled: bool | None = None
) -> RepositoryEntry:
    """Returns the entry as it was. Applying `change` twice must give the same as once."""
    has_labels = await are_registered(client) if labelled is None else labelled
    return await change_schedule(
        client, triage_id(repo), change, _repository_entry, lambda entry: _repository_schedule(repo, entry, has_labels)
    )


async def change_owner(client: Client, owner: str, change: Callable[[OwnerEntry], OwnerEntry]) -> OwnerEntry:
    """Like `change_repository`."""
    return await change_schedule(
        client, discovery_id(owner), change, _owner_entry, lambda entry: _owner_schedule(owner, entry)
    )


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


def _pause_of(found: ScheduleDescription) -> str | None:
    return (found.schedule.state.note or "") if found.schedule.state.paused else None
