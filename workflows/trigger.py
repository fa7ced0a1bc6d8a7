"""Turns requests to run a Schedule early, from deliveries and from passes, into few runs."""

from contextlib import suppress
from datetime import datetime, timedelta

from temporalio import workflow

from activities.temporal.triggers import trigger_schedule
from regreen.fleet.targets import Target
from workflows.calls import quick

FIRST_GAP = timedelta(seconds=2)
LONGEST_GAP = timedelta(seconds=30)
GAP_BETWEEN_LISTINGS = timedelta(minutes=2)  # an owner's can take a hundred requests


@workflow.defn
class TriggerSchedule:
    def __init__(self) -> None:
        # Only the earliest request counts: its pass asks again for whatever it still has to wait for.
        self.due: datetime | None = None

    @workflow.signal
    def request(self, after_seconds: float = 0) -> None:
        wanted = workflow.now() + timedelta(seconds=after_seconds)
        self.due = min(self.due or wanted, wanted)

    @workflow.run
    async def run(self, target: Target) -> None:
        if workflow.info().continued_run_id:
            self.request()
        gap = FIRST_GAP
        while self.due:
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(target)
            if not self._is_due():
                gap = FIRST_GAP
                await self._wait(self.due)
                continue
            self.due = None
            await quick(trigger_schedule, target, "Trigger the Schedule")
            # The longer requests keep coming, the more of them share a run.
            await workflow.sleep(gap if target.name else GAP_BETWEEN_LISTINGS)
            gap = min(gap * 2, LONGEST_GAP)

    def _is_due(self) -> bool:
        return self.due is not None and self.due <= workflow.now()

    async def _wait(self, due: datetime) -> None:
        """Until then, or until an earlier time is asked for."""
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: self.due != due, timeout=due - workflow.now())
