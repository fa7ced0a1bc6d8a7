"""Runs a Schedule ahead of its time, and slows it down while its repository is idle."""

from collections.abc import Iterable
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client, ScheduleOverlapPolicy

from activities.context import ask_temporal, has_temporal
from activities.temporal.mode import read_controls
from activities.temporal.pause import if_found
from activities.temporal.schedules import change_repository, read_owner, read_repository
from regreen.fleet.fleet import RepositoryEntry, Watch
from regreen.fleet.mode import Controls
from regreen.fleet.targets import Target, parse_target
from regreen.names import Queues, trigger_id
from regreen.triage.report import TriageRequest

_CLOCKS_MAY_DIFFER_BY = timedelta(milliseconds=200)


async def controls_of(client: Client, target: Target) -> Controls:
    if target.name:
        return await read_controls(client, target.path)
    return Controls(owner=await read_owner(client, target.owner))


async def request_run(client: Client, target: Target, after: timedelta = timedelta(0)) -> None:
    """The Schedule will run once `after` has passed, or earlier for another request, whichever workers come and go."""
    await client.start_workflow(
        "TriggerSchedule",
        target,
        id=trigger_id(target.path),
        task_queue=Queues().triage,
        start_signal="request",
        start_signal_args=[after.total_seconds()],
        static_summary=f"Run the Schedule of `{target}` early",
    )


@activity.defn
async def trigger_schedule(target: Target) -> None:
    await trigger(activity.client(), target)


async def trigger(client: Client, target: Target) -> None:
    """A run that is under way may have read too early, so one more follows it."""
    controls = await controls_of(client, target)
    entry = controls.repository if target.name else controls.owner
    # A trigger runs even while paused.
    if entry.watch and entry.pause is None and controls.owner.pause is None:
        await if_found(client.get_schedule_handle(target.schedule_id).trigger(overlap=ScheduleOverlapPolicy.BUFFER_ONE))


async def wake(client: Client, repo: str) -> bool:
    """Whether it was idle."""
    entry = await read_repository(client, repo)
    if entry != entry.awake():
        await change_repository(client, repo, RepositoryEntry.awake)
    return entry != entry.awake()


def set_pace(request: TriageRequest, *, is_idle: bool) -> None:
    """A pass knows best what its repository needs. If it slows down just as a PR arrives, the next listing wakes it."""
    if has_temporal() and not is_idle:
        ask_temporal(lambda client: wake(client, request.repo))
    elif has_temporal() and request.repo_id and not request.is_watched_by_name:
        ask_temporal(lambda client: _slow_down(client, request.repo))


async def _slow_down(client: Client, repo: str) -> None:
    """Only while its owner's listing is there to wake it."""
    controls = await read_controls(client, repo)
    change = RepositoryEntry.idle if controls.owner.watch else RepositoryEntry.awake
    if change(controls.repository) != controls.repository:
        await change_repository(client, repo, change)


def pass_again(repo: str, watch: Watch | None, waits: Iterable[timedelta]) -> None:
    """For waits whose end no event tells of. Those that outlast the interval are left to the Schedule."""
    soonest = min(filter(None, waits), default=None)
    is_on_fleet = activity.in_activity() and activity.info().task_queue == Queues().triage
    if is_on_fleet and watch and soonest and soonest < watch.every:
        ask_temporal(lambda client: request_run(client, parse_target(repo), soonest + _CLOCKS_MAY_DIFFER_BY))
