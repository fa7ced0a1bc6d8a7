"""The workflow that shares an owner's daily token budget and dry runs among repairs."""

import asyncio
import uuid

from temporalio import workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.context import ActivityContextInterceptor
from activities.temporal.owner import recall_dry_run, remember_dry_run, reserve_tokens, settle_tokens
from regreen.names import owner_state_id
from regreen.records.messages import Outcome, RepairResult
from regreen.records.owner import DryRun, DryRunKey, Reservation
from workflows import owner
from workflows.calls import quick

BOOKKEEPING = [reserve_tokens, settle_tokens, remember_dry_run, recall_dry_run]


@workflow.defn
class Spender:
    @workflow.run
    async def run(self) -> list:
        wishes = [Reservation(repo=f"acme/r{n}", id=f"r{n}", tokens=60) for n in range(3)]
        granted = await asyncio.gather(*(quick(reserve_tokens, wish) for wish in wishes))
        unknown = await quick(recall_dry_run, DryRunKey(repo="other/api", number=1, key="head"))
        fixed = RepairResult(repo="acme/api", number=1, outcome=Outcome.FIXED, patch="patch")
        await quick(remember_dry_run, DryRun(repo="acme/api", number=1, key="head", result=fixed))
        for wish, tokens in zip(wishes, granted, strict=True):
            await quick(settle_tokens, wish.but(tokens=min(tokens, 10)))
        rest = await quick(reserve_tokens, Reservation(repo="acme/r9", id="r9", tokens=999))
        known = await quick(recall_dry_run, DryRunKey(repo="ACME/api", number=1, key="head"))
        return [sorted(granted), rest, unknown, known.patch]


async def test_repairs_share_one_budget_across_runs_of_the_workflow(temporal, settings, queues, monkeypatch):
    monkeypatch.setattr(owner, "MAX_HISTORY_EVENTS", 20)
    async with Worker(
        temporal,
        task_queue=queues.triage,
        workflows=[Spender, owner.OwnerState],
        activities=BOOKKEEPING,
        interceptors=[ActivityContextInterceptor(lambda: settings.but(daily_token_budget=100), temporal)],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ):
        seen = await temporal.execute_workflow(Spender.run, id=str(uuid.uuid4()), task_queue=queues.triage)
    assert seen == [[0, 40, 60], 80, None, "patch"]
    history = await temporal.get_workflow_handle(owner_state_id("acme")).fetch_history()
    assert history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id
