"""`unwatch`: removes Schedules and cancels their work. A pause stays, since only `resume` releases one."""

from temporalio.client import Client

from activities.temporal.runs import DISCOVERY, REPAIR, TRIAGE, a_few_at_once, running, unless_ended
from activities.temporal.schedules import change_owner, change_repository, list_schedules
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.terminal.output import print_json, say, working
from regreen.fleet.fleet import OwnerEntry, RepositoryEntry
from regreen.fleet.targets import Target, target_of
from regreen.text.wording import count, listing


async def unwatch(session: Session, target: Target, *, as_json: bool) -> None:
    async with open_temporal(session) as temporal:
        client = temporal.client
        with working(f"Removing the Schedules of {target}"):
            await session.catch_up_with_renames(target, client)
            is_excluded = bool(target.name) and await _exclude_from_owner(client, target)
            # Before as well as after: a running repair would lose the brakes of its Schedule.
            cancelled = await _cancel_runs(client, target)
            entries = dict([await _retire(client, target)])
            rest = [] if target.name else [target_of(each.id) for each in await list_schedules(client, target)]
            entries |= await a_few_at_once(_retire(client, each) for each in rest if each.name)
            cancelled |= await _cancel_runs(client, target)
    removed = sum(entry.watch is not None for entry in entries.values())
    paused = sorted(name for name, entry in entries.items() if entry.pause is not None)
    if as_json:
        facts = {"removed": removed, "cancelled_repairs": len(cancelled), "still_paused": paused}
        print_json({"target": target.path, **facts})
        return
    if removed or cancelled:
        changes = f"removed {count(removed, 'Schedule')}, cancelled {count(len(cancelled), 'repair')}"
        say(f"No longer watching {target}: {changes}.")
    else:
        say(f"{target} is not watched.")
    if is_excluded:
        say(f"It stays excluded until `regreen watch {target.owner} --no-exclude {target.name}`.")
    if paused:
        say(f"Still paused, until `regreen resume`: {listing(paused)}.", "yellow")


async def _exclude_from_owner(client: Client, repo: Target) -> bool:
    """Or else the owner's next discovery would bring it back."""

    def excluding(entry: OwnerEntry) -> OwnerEntry:
        if entry.watch is None or entry.watch.excludes(repo.path):
            return entry
        return entry.but(watch=entry.watch.but(exclude=(*entry.watch.exclude, repo.path)))

    return (await change_owner(client, repo.owner, excluding)).watch is not None


async def _retire(client: Client, target: Target) -> tuple[str, OwnerEntry | RepositoryEntry]:
    if target.name:
        return target.path, await change_repository(client, target.path, RepositoryEntry.unwatched, labelled=False)
    return target.path, await change_owner(client, target.owner, lambda entry: entry.but(watch=None))


async def _cancel_runs(client: Client, target: Target) -> set[str]:
    """Returns the ids of the repairs among them."""
    runs = await running(client, target, DISCOVERY, TRIAGE, REPAIR)
    await a_few_at_once(unless_ended(client.get_workflow_handle(run.id).cancel()) for run in runs)
    return {run.id for run in runs if run.workflow_type == REPAIR}
