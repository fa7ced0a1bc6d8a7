"""How a repair reaches its owner's OwnerState workflow."""

from datetime import UTC, datetime
from typing import Any

from temporalio import activity
from temporalio.client import WithStartWorkflowOperation
from temporalio.common import WorkflowIDConflictPolicy

from activities.context import current_settings
from activities.faults import Paused
from activities.temporal.pause import if_found, pause_note
from regreen.names import Queues, owner_of, owner_state_id
from regreen.records.ledger import key_fingerprint
from regreen.records.messages import RepairResult
from regreen.records.owner import Claim, DryRun, DryRunKey, OwnerUsage, Reservation
from regreen.values import Frozen


@activity.defn
async def reserve_tokens(wanted: Reservation) -> int:
    """How many of the wanted tokens today's budget grants."""
    if wanted.pause_of and (note := await pause_note(activity.client(), wanted.pause_of)) is not None:
        raise Paused(note)
    budget = current_settings().daily_token_budget
    if budget is None:
        return wanted.tokens
    return int(await _update(wanted.repo, "reserve", Claim(reservation=wanted, daily_budget=budget)))


@activity.defn
async def settle_tokens(spent: Reservation) -> None:
    if current_settings().daily_token_budget is not None:
        await _update(spent.repo, "settle", spent)


@activity.defn
async def remember_dry_run(dry_run: DryRun) -> None:
    await _update(dry_run.repo, "remember", _as_of_now(dry_run.abridged()))


@activity.defn
async def recall_dry_run(wanted: DryRunKey) -> RepairResult | None:
    state = activity.client().get_workflow_handle(_state_id(wanted.repo))
    found = await if_found(state.query("recall", _as_of_now(wanted)))
    return RepairResult.model_validate(found) if found else None


def _as_of_now(run: DryRunKey) -> DryRunKey:
    return run.but(at=datetime.now(UTC), model_key=key_fingerprint(current_settings()))


async def _update(repo: str, name: str, argument: Frozen) -> Any:
    start: WithStartWorkflowOperation[Any, None] = WithStartWorkflowOperation(
        "OwnerState",
        OwnerUsage(),
        id=_state_id(repo),
        task_queue=_queues().triage,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        static_summary="Today's tokens and the results of dry runs",
    )
    return await activity.client().execute_update_with_start_workflow(name, argument, start_workflow_operation=start)


def _state_id(repo: str) -> str:
    """Private queues have their own: the fleet could not reach a workflow that only they serve."""
    shared = owner_state_id(owner_of(repo))
    return shared if _queues() == Queues() else f"{shared}/{_queues().prefix}"


def _queues() -> Queues:
    return Queues.beside(activity.info().task_queue)
