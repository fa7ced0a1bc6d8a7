"""One long-lived workflow per owner keeps its tokens and dry runs. Idle scans never contact it."""

from temporalio import workflow

from regreen.records.messages import RepairResult
from regreen.records.owner import Claim, DryRun, DryRunKey, OwnerUsage, Reservation

MAX_HISTORY_EVENTS = 500


@workflow.defn
class OwnerState:
    @workflow.init
    def __init__(self, usage: OwnerUsage) -> None:
        self.usage = usage

    @workflow.run
    async def run(self, usage: OwnerUsage) -> None:
        await workflow.wait_condition(_history_is_long)
        await workflow.wait_condition(workflow.all_handlers_finished)
        workflow.continue_as_new(self.usage)

    @workflow.update
    def reserve(self, claim: Claim) -> int:
        self.usage = self.usage.on(workflow.now().date()).reserving(claim)
        return self.usage.held.get(claim.reservation.id, 0)

    @workflow.update
    def settle(self, spent: Reservation) -> None:
        self.usage = self.usage.on(workflow.now().date()).settling(spent)

    @workflow.update
    def remember(self, dry_run: DryRun) -> None:
        self.usage = self.usage.remembering(dry_run)

    @workflow.query
    def recall(self, wanted: DryRunKey) -> RepairResult | None:
        return self.usage.recall(wanted)


def _history_is_long() -> bool:
    info = workflow.info()
    return info.is_continue_as_new_suggested() or info.get_current_history_length() > MAX_HISTORY_EVENTS
