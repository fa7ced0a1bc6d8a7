"""How a repair waits for a person to approve a push. It holds no worker meanwhile, and spends no token."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow

from activities.github.clearance import clear_push
from regreen.records.messages import Approval, Outcome
from regreen.repair.approval import Clearance, PushRequest, tidied
from regreen.repair.endings import Stop
from workflows.calls import quick

# A pass wakes the repair when there is news, so its own looks are only a net. Each adds to the history, so they end;
# the ledger keeps the patch, and the next scan starts a repair that proves it again and waits on.
_BETWEEN_LOOKS = timedelta(hours=6)
_MAX_LOOKS = 56


class Approvals:
    """By the patch's hash, so a signal that a reset replays approves nothing else."""

    def __init__(self) -> None:
        self.given: dict[str, Approval] = {}
        self._pending = ""
        self._has_news = False

    @property
    def awaited(self) -> str:
        """The hash of the patch that only a person can get any further."""
        return "" if self._has_news else self._pending

    def add(self, approval: Approval) -> None:
        approval = tidied(approval)
        self.given.setdefault(approval.patch, approval)
        self._has_news |= approval.patch == self._pending

    def wake(self) -> None:
        self._has_news = True

    async def clear(self, request: PushRequest, ask: Callable[[tuple[str, ...]], Awaitable[None]]) -> Clearance:
        """Returns once the push may go ahead. `ask` tells people why it may not."""
        told: tuple[str, ...] = ()
        for _ in range(_MAX_LOOKS):
            self._has_news = False
            request = request.but(is_approved=request.patch_id in self.given)
            clearance = await quick(clear_push, request, "What would the push start?")
            if clearance.obstacle:
                raise Stop(Outcome.SUPERSEDED, clearance.obstacle)
            if clearance.approval:
                self.add(clearance.approval)
            if request.is_approved or clearance.approval or not clearance.reasons:
                return clearance
            if clearance.reasons != told:
                await ask(told := clearance.reasons)
            await self._wait(request.patch_id)
            request = request.but(has_waited=True)
        raise Stop(Outcome.SUPERSEDED, "Nobody has approved the fix yet. The next scan tests it again.")

    async def _wait(self, patch_id: str) -> None:
        self._pending = patch_id
        try:
            with suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._has_news or patch_id in self.given,
                    timeout=_BETWEEN_LOOKS,
                    timeout_summary="Wait for approval",
                )
        finally:
            self._pending = ""
