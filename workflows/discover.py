"""Adds and removes an owner's Schedules as repositories come and go, and wakes those that have work."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.discovery import reconcile_schedules, select_repositories
from regreen.fleet.fleet import OwnerWatch, Reconciled, Reconciliation
from workflows.alerts import alerts_after, raise_alerts
from workflows.calls import quick
from workflows.visibility import publish_discovery


@workflow.defn
class DiscoverRepositories:
    @workflow.run
    async def run(self, watch: OwnerWatch) -> Reconciled:
        # A listing is complete or it fails, and then this run ends before it has removed anything.
        try:
            selection = await quick(select_repositories, watch, f"List the repositories of `{watch.owner}`")
        except ActivityError as error:
            if workflow.patched("alert-on-failure"):
                await raise_alerts(watch.owner, alerts_after(watch.owner, error))
            raise
        publish_discovery(watch.owner, selection.warnings)
        previous = workflow.get_last_completion_result(Reconciled)
        refresh = previous is None or previous.watch != watch or not previous.has_ids
        previous_at = previous.at if previous else None
        order = Reconciliation(watch=watch, selection=selection, refresh=refresh, previous_at=previous_at)
        return await quick(reconcile_schedules, order, "Add, remove and wake Schedules")
