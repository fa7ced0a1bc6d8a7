"""`watch` and `unwatch`: create, update and remove Schedules."""

from datetime import timedelta

from temporalio.client import Client, ScheduleOverlapPolicy

from activities.discovery import reconcile, select_repositories
from activities.temporal import schedules
from activities.temporal.attributes import are_registered
from activities.temporal.pause import pause_note
from activities.temporal.runs import DISCOVERY, REPAIR, TRIAGE, a_few_at_once, count_workers, running, unless_ended
from commands.runtime.connection import Temporal, open_temporal
from commands.runtime.session import Session, duration_option
from commands.terminal.output import confirm, print_json, say, warn, working
from commands.terminal.reports import repositories
from regreen.fleet.fleet import OwnerWatch, Reconciled, Reconciliation, Watch, quota_warning
from regreen.fleet.targets import Target
from regreen.names import Kind, Queues, discovery_id
from regreen.settings.policy import Flags
from regreen.text.wording import count, spell_duration
from regreen.values import UserError


def read_watch_options(target: Target, every: str, flags: Flags, **filters: list[str] | None) -> OwnerWatch:
    interval = duration_option(every, "--every")
    if interval < timedelta(seconds=1) or interval.microseconds:
        raise UserError("--every must be a whole number of seconds, and at least 1s.")
    lists = {name: _items(values or []) for name, values in filters.items()}
    if any("" in items for items in lists.values()):
        raise UserError("--include, --exclude and --topic cannot be empty.")
    if target.name and any(lists.values()):
        raise UserError(f"--include, --exclude and --topic choose among an owner's repositories. Watch {target.owner}.")
    return OwnerWatch.model_validate({"owner": target.owner, "every": interval, "flags": flags, **lists})


def _items(values: list[str]) -> list[str]:
    return [item.strip() for value in values for item in value.lower().split(",")]


async def watch(session: Session, target: Target, wanted: OwnerWatch, *, yes: bool, as_json: bool) -> None:
    async with open_temporal(session) as temporal:
        if target.name:
            done = await _watch_repository(temporal.client, target, wanted)
        else:
            done = await _watch_owner(session, temporal.client, wanted, yes=yes)
        note = await pause_note(temporal.client, target.path)
        warnings = await _warnings(session, temporal, target, done)
    for warning in warnings:
        warn(warning)
    if as_json:
        changes = done.model_dump(exclude={"watch"})
        facts = {"every_seconds": int(wanted.every.total_seconds()), "flags": wanted.flags, "paused": note is not None}
        print_json({"target": target.path, **changes, **facts, "warnings": warnings})
    else:
        _print_watched(target, done, note)


async def _watch_repository(client: Client, target: Target, wanted: OwnerWatch) -> Reconciled:
    by_name = Watch(every=wanted.every, flags=wanted.flags)
    schedule = schedules.repository_schedule(target.path, by_name, labelled=await are_registered(client))
    is_new = await schedules.put_schedule(client, target.schedule_id, schedule)
    # A trigger runs even while paused.
    if is_new and await pause_note(client, target.path) is None:
        await client.get_schedule_handle(target.schedule_id).trigger(overlap=ScheduleOverlapPolicy.SKIP)
    return Reconciled(watch=wanted, watched=1, added=int(is_new), updated=int(not is_new))


async def _watch_owner(session: Session, client: Client, wanted: OwnerWatch, *, yes: bool) -> Reconciled:
    with working(f"Listing the repositories of {wanted.owner}"):
        selection = await session.ask_github(select_repositories, wanted)
    chosen = repositories(len(selection.repos))
    if not yes and not wanted.flags.get("dry_run"):
        confirm(f"Regreen will merge and push in {chosen} of {wanted.owner}, and in those that come later.")
    await schedules.put_schedule(client, discovery_id(wanted.owner), schedules.owner_schedule(wanted))
    with working(f"Scheduling {chosen}"):
        return await reconcile(client, Reconciliation(watch=wanted, selection=selection, refresh=True))


async def _warnings(session: Session, temporal: Temporal, target: Target, done: Reconciled) -> list[str]:
    warnings, flags = [], done.watch.flags
    if not done.watched:
        warnings.append("No repository matches. Check the filters, and what the credentials may see.")
    if too_often := quota_warning(done.watched, done.watch.every):
        warnings.append(too_often)
    needed = list(Kind) if flags.get("sandbox", True) else [Kind.TRIAGE]
    if missing := [kind for kind in needed if not await count_workers(temporal.client, Queues().of(kind))]:
        warnings.append(temporal.no_worker(missing))
    if session.with_dry_run(target.path, flags) != flags:
        warnings.append("Your settings ask for a dry run, but workers read their own. --dry-run binds every worker.")
    return warnings


def _print_watched(target: Target, done: Reconciled, note: str | None) -> None:
    subject = target.path if target.name else f"{repositories(done.watched)} of {target.owner}"
    manner = ", as a dry run" if done.watch.flags.get("dry_run") else ""
    say(f"Watching {subject} every {spell_duration(done.watch.every)}{manner}.")
    if not target.name:
        say(f"Schedules: {done.added:,} added, {done.updated:,} updated, {done.removed:,} removed.")
    if note is not None:
        say(f"It stays paused: {note}", "yellow")


async def unwatch(session: Session, target: Target, *, as_json: bool) -> None:
    async with open_temporal(session) as temporal:
        client = temporal.client
        with working(f"Removing the Schedules of {target}"):
            is_excluded = bool(target.name) and await _exclude_from_owner(client, target)
            # Before as well as after: deleting a paused Schedule would let a held repair carry on.
            cancelled = await _cancel_runs(client, target)
            removed = int(await _delete(client, target.schedule_id))
            rest = [] if target.name else await schedules.list_schedules(client, target)
            removed += sum(await a_few_at_once(_delete(client, each.id) for each in rest))
            cancelled |= await _cancel_runs(client, target)
    if as_json:
        print_json({"target": target.path, "removed": removed, "cancelled_repairs": len(cancelled)})
        return
    if removed or cancelled:
        changes = f"removed {count(removed, 'Schedule')}, cancelled {count(len(cancelled), 'repair')}"
        say(f"No longer watching {target}: {changes}.")
    else:
        say(f"{target} is not watched.")
    if is_excluded:
        say(f"To keep it out when you next watch {target.owner}, add --exclude {target.name}.")


async def _exclude_from_owner(client: Client, repo: Target) -> bool:
    """Or else the owner's next discovery would bring it back."""
    if watch := await schedules.read_owner_watch(client, repo.owner):
        excluding = watch.but(exclude=tuple(dict.fromkeys((*watch.exclude, repo.path))))
        await schedules.put_schedule(client, discovery_id(repo.owner), schedules.owner_schedule(excluding))
    return watch is not None


async def _delete(client: Client, schedule_id: str) -> bool:
    return await unless_ended(client.get_schedule_handle(schedule_id).delete())


async def _cancel_runs(client: Client, target: Target) -> set[str]:
    """Returns the ids of the repairs among them."""
    runs = await running(client, target, DISCOVERY, TRIAGE, REPAIR)
    await a_few_at_once(unless_ended(client.get_workflow_handle(run.id).cancel()) for run in runs)
    return {run.id for run in runs if run.workflow_type == REPAIR}
