"""Keeps an owner's Schedules in step with its repositories."""

from collections import Counter

from temporalio import activity
from temporalio.client import Client

from activities.github.owners import list_repositories
from activities.github.renames import check_tables, follow_renames
from activities.temporal.attributes import are_registered
from activities.temporal.runs import a_few_at_once
from activities.temporal.schedules import change_repository, fires, list_schedules, read_owner
from regreen.fleet.fleet import OwnerWatch, Reconciled, Reconciliation, RepositoryEntry, Selection
from regreen.fleet.targets import Target, target_of


@activity.defn
def select_repositories(watch: OwnerWatch) -> Selection:
    listed = list_repositories(watch.owner)
    selection = watch.select(listed)
    follow_renames(watch.owner, listed, wanted=selection.repos)
    return selection.but(warnings=check_tables(watch.owner, listed).mistakes)


@activity.defn
async def reconcile_schedules(order: Reconciliation) -> Reconciled:
    return await reconcile(activity.client(), order)


async def reconcile(client: Client, order: Reconciliation) -> Reconciled:
    watch, selection = order.watch, order.selection
    listed = await list_schedules(client, Target(owner=watch.owner))
    firing = (target_of(each.id) for each in listed if each.schedule and fires(each.schedule.spec))
    watched, wanted = {target.path for target in firing if target.name}, set(selection.repos)
    # A token that has lost its access lists nothing, without an error.
    gone = watched - wanted if selection.listed else set()
    due = wanted if order.refresh else wanted - watched
    ids, labelled = dict(zip(selection.repos, selection.ids, strict=False)), await are_registered(client)
    changes = Counter(await a_few_at_once(_keep(client, repo, ids.get(repo, 0), watch, labelled) for repo in due))
    removed = sum(await a_few_at_once(_drop(client, repo, watch, labelled) for repo in gone))
    counts = {"added": changes["added"], "updated": changes["updated"], "removed": removed}
    return Reconciled(watch=watch, watched=len(wanted), has_ids=bool(ids), **counts)


async def _keep(client: Client, repo: str, repo_id: int, owner: OwnerWatch, labelled: bool) -> str:
    """A repository that someone watches by name keeps its own interval and flags."""

    def kept(entry: RepositoryEntry) -> RepositoryEntry:
        found = entry.but(watch=owner.for_repository, repo_id=entry.repo_id or repo_id)
        return entry if entry.is_watched_by_name else found

    if await _is_outdated(client, owner):
        return "unchanged"
    before = await change_repository(client, repo, kept, labelled=labelled)
    return "unchanged" if kept(before).watch == before.watch else "updated" if before.watch else "added"


async def _drop(client: Client, repo: str, owner: OwnerWatch, labelled: bool) -> bool:
    def dropped(entry: RepositoryEntry) -> RepositoryEntry:
        return entry.unwatched() if entry.watch and entry.watch.found_by_owner else entry

    if await _is_outdated(client, owner):
        return False
    before = await change_repository(client, repo, dropped, labelled=labelled)
    return dropped(before) != before


async def _is_outdated(client: Client, owner: OwnerWatch) -> bool:
    """An `unwatch`, a new `watch` or the rename of an excluded repository may have come since this run started."""
    stored = (await read_owner(client, owner.owner)).watch
    return stored is None or stored.but(excluded=owner.excluded) != owner
