"""Alerts: how a workflow raises them, and the workflow that sends an owner's in batches."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from activities.alerts import post_alerts, send_alerts
from activities.faults import Bug, DryRunBegan, Final, Paused, Refused
from regreen.fleet.alerts import about_failure, about_repair
from regreen.names import owner_of
from regreen.records.alerts import Alert, Posting, Sending
from regreen.records.messages import RepairResult
from regreen.repair.plan import Plan
from regreen.values import UserError
from workflows.calls import explain, failed_with, quick

_LONGEST_GAP = timedelta(hours=1)


async def raise_alerts(target: str, alerts: Sequence[Alert]) -> None:
    """A failure here changes nothing for the caller."""
    try:
        if alerts:
            await quick(post_alerts, Posting(owner=owner_of(target), alerts=tuple(alerts)), "Tell people")
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise


async def alert_about(plan: Plan, result: RepairResult) -> None:
    if plan.raises_alerts:
        await raise_alerts(result.repo, about_repair(result, plan.budget_key))


def alerts_after(target: str, error: ActivityError) -> list[Alert]:
    """For a scheduled run that could not do its work. A brake is a person's own doing."""
    if is_cancelled_exception(error) or failed_with(error, Paused) or failed_with(error, DryRunBegan):
        return []
    is_lasting = any(failed_with(error, kind) for kind in (Final, Refused, Bug, UserError))
    return [about_failure(target, explain(error), may_pass=not is_lasting)]


@workflow.defn
class SendAlerts:
    """It runs only while the outbox has something to send."""

    def __init__(self) -> None:
        self.has_news = True

    @workflow.signal
    def posted(self) -> None:
        self.has_news = True

    @workflow.run
    async def run(self, sending: Sending) -> None:
        gap = sending.gathers_for
        while True:
            await workflow.sleep(sending.gathers_for, summary="Gather alerts")
            self.has_news = False
            is_sent = await quick(send_alerts, sending.owner, "Send the alerts")
            if is_sent and not self.has_news:
                return
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(sending)
            gap = min(gap * 2, _LONGEST_GAP)
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self.has_news, timeout=gap, timeout_summary="Try again later")
