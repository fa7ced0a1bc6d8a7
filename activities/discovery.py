"""Keeps an owner's Schedules in step with its repositories."""

from collections import Counter

from temporalio import activity
from temporalio.client import Client

from activities.github.owners import list_repositories
from activities.temporal.attributes import are_registered
from activities.temporal.runs import a_few_at_once
from activities.temporal.schedules import (
    fires,
    list_schedules,
    put_schedule,
    read_owner_watch,
    read_watch,
    repository_schedule,
    retire_schedule,
)
from regreen.fleet.fleet import OwnerWatch, Reconciled, Reconciliation, Selection
from regreen.fleet.targets import Target, target_of
from regreen.names import triage_id


@activity.defn
def select_repositories(watch: OwnerWatch) -> Selection:
    listed = list_repositories(watch.owner)
    wanted = (each for each in listed if not each.fork and not each.archived and watch.wants(each.name, each.topics))
    return Selection(repos=tuple(sorted(each.name.lower() for each in wanted)), listed=len(listed))


@activity.defn
async def reconcile_schedules(order: Reconciliation) -> Reconciled:
    return await reconcile(activity.client(), order)


async def reconcile(client: Client, order: Reconciliation) -> Reconciled:
    listed = await list_schedules(client, Target(owner=order.watch.owner))
    firing = (target_of(each.id) for each in listed if each.schedule and fires(each.schedule.spec))
    watched, wanted = {target.path for target in firing if target.name}, set(order.selection.repos)
    # A token that has lost its access lists nothing, without an error.
    gone = watched - wanted if order.selection.listed else set()
    due = wanted if order.refresh else wanted - watched
    labelled = await are_registered(client)
    changes = Counter(await a_few_at_once(_keep(client, repo, order.watch, labelled) for repo in due))
    removed = await a_few_at_once(_drop(client, repo, order.watch) for repo in gone)
    return Reconciled(
        watch=order.watch, watched=len(wanted), added=changes["added"], updated=changes["updated"], removed=sum(removed)
    )


async def _keep(client: Client, repo: str, owner: OwnerWatch, labelled: bool) -> str:
    """A repository that someone watches by name keeps its own interval and flags."""
    present, wanted = await read_watch(client, repo), owner.for_repository
    if (present and (present == wanted or not present.found_by_owner)) or await _is_outdated(client, owner):
        return "unchanged"
    await put_schedule(client, triage_id(repo), repository_schedule(repo, wanted, labelled=labelled))
    return "updated" if present else "added"


async def _drop(client: Client, repo: str, owner: OwnerWatch) -> bool:
    present = await read_watch(client, repo)
    if not (present and present.found_by_owner) or await _is_outdated(client, owner):
        return False
    await retire_schedule(client, triage_id(repo))
    return True


async def _is_outdated(client: Client, owner: OwnerWatch) -> bool:
    """An `unwatch` or a new `watch` may have come since this run started."""
    return await read_owner_watch(client, owner.owner) != owner
