"""How a repair holds while its repository is paused."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.faults import Paused
from activities.temporal.pause import check_pause
from regreen.records.messages import Outcome
from regreen.repair.endings import Stop
from workflows.calls import failed_with, growing_delays, quick

# Each look at the Schedule adds to the history, so a repair does not hold for ever. A later scan starts another.
LONGEST_HOLD = timedelta(days=3)
_LONGEST_GAP = timedelta(minutes=30)
_Out = TypeVar("_Out")


class Pause:
    """The Schedule is the truth. A signal counts by itself only where it came with no paused Schedule."""

    def __init__(self, repo: str) -> None:
        self.repo = repo
        self.poll_interval = timedelta(minutes=1)
        self.was_signalled = False
        self._signalled: str | None = None
        self._look_now = False

    async def signalled(self, reason: str) -> None:
        self.was_signalled, self._signalled = True, reason or "No reason was given."
        with suppress(ActivityError):
            if await quick(check_pause, self.repo, "Look at the Schedule") is not None:
                self._signalled = None  # so that the UI's button, which sends no signal, can lift it

    def resumed(self) -> None:
        self._signalled, self._look_now = None, True

    async def wait_out(self) -> None:
        shown = workflow.get_current_details()
        for delay in growing_delays(self.poll_interval, LONGEST_HOLD):
            self._look_now = False
            note = await quick(check_pause, self.repo, "Look at the Schedule") or self._signalled
            if note is None:
                workflow.set_current_details(shown)
                return
            workflow.set_current_details("Paused.")
            with suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._look_now, timeout=min(delay, _LONGEST_GAP), timeout_summary="Paused"
                )
        raise Stop(Outcome.SUPERSEDED, f"The repository stayed paused for {LONGEST_HOLD.days} days.")

    async def around(self, call: Callable[[], Awaitable[_Out]]) -> _Out:
        """Writes or spends tokens, again after any pause that the activity stops for."""
        while True:
            if self._signalled:
                await self.wait_out()
            try:
                return await call()
            except ActivityError as error:
                if not failed_with(error, Paused):
                    raise
            await self.wait_out()
