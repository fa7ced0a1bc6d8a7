"""`watch`: creates and updates Schedules."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from temporalio.client import Client, ScheduleOverlapPolicy

from activities.discovery import reconcile, select
from activities.github.owners import list_repositories
from activities.github.renames import TableCheck, check_tables, current_name, follow_renames
from activities.temporal import schedules
from activities.temporal.mode import read_controls
from activities.temporal.pause import pause_note
from activities.temporal.runs import count_workers
from commands.runtime.connection import Temporal, open_temporal
from commands.runtime.session import Session, duration_option
from commands.terminal.output import confirm, print_json, say, warn, working
from commands.terminal.reports import repositories
from regreen.fleet.fleet import OwnerWatch, Reconciled, Reconciliation, RepositoryEntry, Watch
from regreen.fleet.mode import mode_of
from regreen.fleet.quota import owners_points, quota_warning, schedules_points
from regreen.fleet.rewatch import RELEASED_BY, WatchOrder, changes
from regreen.fleet.targets import Target, target_of
from regreen.names import Kind, Queues
from regreen.settings.layers import brakes_in
from regreen.settings.policy import Flags
from regreen.text.wording import spell_duration
from regreen.values import UserError


def read_watch_options(
    target: Target, every: str, flags: Flags, released: Iterable[str], **filters: list[str] | None
) -> WatchOrder:
    interval = duration_option(every, "--every")
    if interval < timedelta(seconds=1) or interval.microseconds:
        raise UserError("--every must be a whole number of seconds, and at least 1s.")
    lists = {name: _items(values or []) for name, values in filters.items()}
    if any("" in items for items in lists.values()):
        raise UserError("--include, --exclude and --topic cannot be empty.")
    if target.name and any(lists.values()):
        raise UserError(f"--include, --exclude and --topic choose among an owner's repositories. Watch {target.owner}.")
    asked = OwnerWatch.model_validate({"owner": target.owner, "every": interval, "flags": flags, **lists})
    order = WatchOrder.model_validate({"asked": asked, "released": tuple(released), **lists})
    both = [RELEASED_BY[name] for name in order.released if name in flags]
    both += [
        f"--no-exclude {each}" for each in order.no_exclude if asked.in_full(each) in map(asked.in_full, asked.exclude)
    ]
    if both:
        raise UserError(f"{both[0]} and its opposite were both given. Drop one.")
    return order


def _items(values: list[str]) -> list[str]:
    return [item.strip() for value in values for item in value.lower().split(",")]


async def watch(session: Session, target: Target, order: WatchOrder, *, yes: bool, as_json: bool) -> None:
    async with open_temporal(session) as temporal:
        client = temporal.client
        before = await _brake_at_once(client, target, order)
        if target.name:
            done = await _watch_repository(session, client, target, order)
        else:
            done = await _watch_owner(session, client, order, yes=yes)
        note = await pause_note(client, target.path)
        warnings = [*order.idle_releases(before), *await _warnings(session, temporal, target, done)]
    for warning in warnings:
        warn(warning)
    changed = changes(before, order.asked, done.watch) if before else []
    if as_json:
        counts = done.model_dump(include={"watched", "added", "updated", "removed"})
        facts = {"every_seconds": int(done.watch.every.total_seconds()), "flags": done.watch.flags, "changes": changed}
        print_json({"target": target.path, **counts, **facts, "paused": note is not None, "warnings": warnings})
    else:
        _print_watched(target, done, changed, note)


async def _brake_at_once(client: Client, target: Target, order: WatchOrder) -> OwnerWatch | None:
    """New brakes hold before GitHub is asked anything, and even if the rest fails. Returns the watch as it was."""
    brakes = brakes_in(order.asked.flags)
    if not target.name:
        owner = await schedules.change_owner(
            client, target.owner, lambda entry: entry.but(watch=entry.watch and order.braked(entry.watch))
        )
        return owner.watch

    def braked(entry: RepositoryEntry) -> RepositoryEntry:
        if entry.watch is None or not brakes:
            return entry
        return entry.but(watch=Watch(every=entry.watch.every, flags=_own_flags(entry) | brakes))

    was = await schedules.change_repository(client, target.path, braked)
    return OwnerWatch(owner=target.owner, every=was.watch.every, flags=was.watch.flags) if was.watch else None


def _own_flags(entry: RepositoryEntry) -> Flags:
    """The owner's brakes are not copied: they hold for as long as the owner's watch has them."""
    return entry.watch.flags if entry.watch and entry.is_watched_by_name else {}


async def _watch_repository(session: Session, client: Client, target: Target, order: WatchOrder) -> Reconciled:
    if session.has_github:
        await _check_repository(session, target)
        await session.catch_up_with_renames(target, client)
    else:
        warn(f"There are no GitHub credentials here to check that {target} exists. `regreen status` will tell.")

    def watched(entry: RepositoryEntry) -> RepositoryEntry:
        return entry.but(watch=Watch(every=order.asked.every, flags=order.flags_after(_own_flags(entry))))

    before = await schedules.change_repository(client, target.path, watched)
    is_new = before.watch is None
    # A trigger runs even while paused.
    if is_new and await pause_note(client, target.path) is None:
        await client.get_schedule_handle(target.schedule_id).trigger(overlap=ScheduleOverlapPolicy.SKIP)
    after = order.asked.but(flags=order.flags_after(_own_flags(before)))
    return Reconciled(watch=after, watched=1, added=int(is_new), updated=int(not is_new))


async def _check_repository(session: Session, target: Target) -> None:
    name = await session.ask_github(current_name, target.path)
    if not name:
        raise UserError(f"{target} does not exist, or these credentials cannot see it. Check the spelling.")
    if name != target.path:
        raise UserError(f"{target} is now called {name}. Watch it under that name.")
    _heed(await session.ask_github(check_tables, target.owner))


def _heed(tables: TableCheck) -> None:
    if tables.mistakes:
        raise UserError(" ".join(tables.mistakes))
    for renamed in tables.renamed:
        warn(renamed)


async def _watch_owner(session: Session, client: Client, order: WatchOrder, *, yes: bool) -> Reconciled:
    owner = order.asked.owner
    with working(f"Listing the repositories of {owner}"):
        listed = await session.ask_github(partial(list_repositories, with_pulls=True), owner)
        _heed(await session.ask_github(partial(check_tables, listed=listed), owner))
    wanted = order.watch_after((await schedules.read_owner(client, owner)).watch)
    chosen = repositories(len(wanted.select(listed).repos))
    if not yes and not wanted.flags.get("dry_run"):
        confirm(f"Regreen will merge and push in {chosen} of {owner}, and in those that come later.")
    with working(f"Scheduling {chosen}"):
        await schedules.change_owner(client, owner, lambda entry: entry.but(watch=order.watch_after(entry.watch)))
        await session.ask_github(partial(follow_renames, listed=listed), owner, client)
        stored = (await schedules.read_owner(client, owner)).watch or wanted
        selection = select(stored, listed, session.settings)
        return await reconcile(client, Reconciliation(watch=stored, selection=selection, refresh=True))


async def _warnings(session: Session, temporal: Temporal, target: Target, done: Reconciled) -> list[str]:
    warnings, flags = [], done.watch.flags
    if not done.watched:
        warnings.append("No repository matches. Check the filters, and what the credentials may see.")
    if too_often := quota_warning(await _hourly_points(temporal.client, target, done), done.watch.every):
        warnings.append(too_often)
    needed = list(Kind) if flags.get("sandbox", True) else [Kind.TRIAGE]
    if missing := [kind for kind in needed if not await count_workers(temporal.client, Queues().of(kind))]:
        warnings.append(temporal.no_worker(missing))
    if session.with_dry_run(target.path, flags) != flags:
        warnings.append("Your settings ask for a dry run, but workers read their own. --dry-run binds every worker.")
    elif target.name and not flags.get("dry_run"):
        mode = mode_of(target.path, session.settings, await read_controls(temporal.client, target.path), {})
        if mode.policy.dry_run:
            warnings.append(f"{target} stays a dry run, because of {mode.source_of('dry_run')}.")
    return warnings + ([] if target.name else await _excluded_in_vain(temporal.client, done.watch))


async def _hourly_points(client: Client, target: Target, done: Reconciled) -> float:
    if not target.name:
        return owners_points(listed=done.listed, busy=done.busy, idle=done.watched - done.busy, every=done.watch.every)
    listed = await schedules.list_schedules(client, Target(owner=target.owner))
    others = (
        each.schedule.spec for each in listed if each.schedule and target_of(each.id).name not in ("", target.name)
    )
    return schedules_points([done.watch.every, *filter(None, map(schedules.interval_of, others))])


async def _excluded_in_vain(client: Client, watch: OwnerWatch) -> list[str]:
    return [
        f"{repo} is watched by name, so --exclude does not stop it. `regreen unwatch {repo}` does."
        for repo in watch.excluded.values()
        if (await schedules.read_repository(client, repo)).is_watched_by_name
    ]


def _print_watched(target: Target, done: Reconciled, changed: list[str], note: str | None) -> None:
    subject = target.path if target.name else f"{repositories(done.watched)} of {target.owner}"
    manner = ", as a dry run" if done.watch.flags.get("dry_run") else ""
    say(f"Watching {subject} every {spell_duration(done.watch.every)}{manner}.")
    for change in changed:
        say(change)
    if not target.name:
        say(f"Schedules: {done.added:,} added, {done.updated:,} updated, {done.removed:,} removed.")
    if note is not None:
        say(f"It stays paused: {note}", "yellow")
