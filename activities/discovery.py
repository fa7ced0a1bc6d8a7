"""Keeps an owner's Schedules in step with its repositories."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from temporalio import activity
from temporalio.client import Client, WorkflowExecutionStatus

from activities.context import current_settings
from activities.github.owners import list_repositories
from activities.github.renames import check_tables, follow_renames
from activities.temporal.attributes import are_registered
from activities.temporal.runs import TRIAGE, a_few_at_once, find_runs, summary_of
from activities.temporal.schedules import change_repository, fires, interval_of, list_schedules, read_owner
from activities.temporal.triggers import trigger, wake
from regreen.fleet.fleet import Listed, OwnerWatch, Reconciled, Reconciliation, RepositoryEntry, Selection
from regreen.fleet.targets import Target, parse_target, target_of
from regreen.settings.worker import Settings
from regreen.triage.report import TriageReport
from regreen.values import UserError

_LISTS_MAY_LAG_BY = timedelta(minutes=1)


@activity.defn
def select_repositories(watch: OwnerWatch) -> Selection:
    listed = list_repositories(watch.owner, with_pulls=True)
    selection = select(watch, listed, current_settings())
    follow_renames(watch.owner, listed, wanted=selection.repos)
    return selection.but(warnings=check_tables(watch.owner, listed).mistakes)


def select(watch: OwnerWatch, listed: Sequence[Listed], settings: Settings) -> Selection:
    def is_busy(repo: Listed) -> bool:
        has_authors = repo.pulls and repo.pulls.authors
        try:
            return repo.may_be_busy(settings.policy_for(repo.name, watch.flags).bots if has_authors else ())
        except UserError:  # its pass will report the mistake
            return True

    selection, busy = watch.select(listed), {each.name for each in listed if is_busy(each)}
    return selection.but(busy=tuple(repo for repo in selection.repos if repo in busy))


@activity.defn
async def reconcile_schedules(order: Reconciliation) -> Reconciled:
    return await reconcile(activity.client(), order)


async def reconcile(client: Client, order: Reconciliation) -> Reconciled:
    watch, selection, began = order.watch, order.selection, datetime.now(UTC)
    listed = await list_schedules(client, Target(owner=watch.owner))
    specs = {target_of(each.id): each.schedule.spec for each in listed if each.schedule}
    watched = {target.path: interval_of(spec) for target, spec in specs.items() if target.name and fires(spec)}
    wanted = set(selection.repos)
    # A token that has lost its access lists nothing, without an error.
    gone = watched.keys() - wanted if selection.listed else set()
    due = wanted if order.refresh else wanted - watched.keys()
    ids, labelled = dict(zip(selection.repos, selection.ids, strict=False)), await are_registered(client)
    if_new = selection.needing_a_pass(seen_until=None)
    keeping = (_keep(client, repo, ids.get(repo, 0), watch, labelled, is_busy=repo in if_new) for repo in due)
    changes = Counter(await a_few_at_once(keeping))
    removed = sum(await a_few_at_once(_drop(client, repo, watch, labelled) for repo in gone))
    if slowed := {repo for repo, interval in watched.items() if interval > watch.every}:
        busy = selection.needing_a_pass(seen_until=order.seen_until)
        failed = await _failed_passes(client, order, slowed)
        await a_few_at_once(_wake(client, repo) for repo in slowed & (busy | failed))
    counts = {"added": changes["added"], "updated": changes["updated"], "removed": removed}
    sizes = {"watched": len(wanted), "listed": selection.listed, "busy": len(selection.busy or ())}
    return Reconciled(watch=watch, has_ids=bool(ids), at=began, **sizes, **counts)


async def _wake(client: Client, repo: str) -> None:
    if await wake(client, repo):
        await trigger(client, parse_target(repo))


async def _failed_passes(client: Client, order: Reconciliation, repos: set[str]) -> set[str]:
    """Their repositories get another, or `status` would show for hours an outage that is long over."""
    since = order.previous_at or datetime.now(UTC) - order.watch.every
    condition = f"WorkflowType = '{TRIAGE}' AND CloseTime >= '{(since - _LISTS_MAY_LAG_BY).isoformat()}'"
    runs = await find_runs(client, Target(owner=order.watch.owner), condition)
    latest, failed = {target_of(run.id).path: run for run in reversed(runs)}, set()
    for repo in repos & latest.keys():
        run = latest[repo]
        report = await summary_of(run, TriageReport)
        if run.status != WorkflowExecutionStatus.COMPLETED or (report and report.problem and not report.paused):
            failed.add(repo)
    return failed


async def _keep(client: Client, repo: str, repo_id: int, owner: OwnerWatch, labelled: bool, *, is_busy: bool) -> str:
    """A repository that someone watches by name keeps its own interval and flags."""

    def kept(entry: RepositoryEntry) -> RepositoryEntry:
        # One that is awake may be following a merge, so only its own pass slows it down.
        watch = owner.for_repository.but(is_idle=entry.watch.is_idle if entry.watch else not is_busy)
        return entry if entry.is_watched_by_name else entry.but(watch=watch, repo_id=entry.repo_id or repo_id)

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
