"""The daily token budget and the memory of dry runs."""

import asyncio
import uuid
from datetime import date

from hypothesis import given
from hypothesis import strategies as st
from temporalio import workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.context import ActivityContextInterceptor
from activities.temporal.owner import recall_dry_run, remember_dry_run, reserve_tokens, settle_tokens
from regreen.names import owner_state_id
from regreen.records.messages import Outcome, RepairResult
from regreen.records.owner import MAX_REMEMBERED_BYTES, Claim, DryRun, DryRunKey, OwnerUsage, Reservation
from workflows import owner
from workflows.calls import quick

BOOKKEEPING = [reserve_tokens, settle_tokens, remember_dry_run, recall_dry_run]


def claim(name, tokens, budget=100):
    return Claim(reservation=Reservation(repo="acme/api", id=name, tokens=tokens), daily_budget=budget)


def dry_run(number, key="head", patch="patch"):
    result = RepairResult(repo="acme/api", number=number, outcome=Outcome.FIXED, patch=patch)
    return DryRun(repo="acme/api", number=number, key=key, result=result)


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 150))))
def test_grants_never_exceed_the_budget(wishes):
    usage = OwnerUsage()
    for name, tokens in wishes:
        usage = usage.reserving(claim(name, tokens))
        assert usage.reserving(claim(name, tokens)) == usage
    assert sum(usage.held.values()) <= 100


def test_a_new_day_renews_the_budget_and_keeps_dry_runs():
    today = OwnerUsage().on(date(2026, 1, 1)).reserving(claim("a", 100)).remembering(dry_run(1))
    assert today.on(date(2026, 1, 1)).reserving(claim("b", 10)).held == {"a": 100}
    assert today.on(date(2026, 1, 2)).reserving(claim("b", 10)).held == {"b": 10}
    assert today.on(date(2026, 1, 2)).recall(dry_run(1))


def test_a_dry_run_is_recalled_only_under_its_key():
    assert OwnerUsage().remembering(dry_run(1)).recall(dry_run(1, key="new head")) is None


def test_a_full_state_drops_patches_before_outcomes():
    usage = OwnerUsage()
    for number in range(8):
        usage = usage.remembering(dry_run(number, patch="x" * 250_000))
    assert len(usage.model_dump_json()) < MAX_REMEMBERED_BYTES * 1.1
    assert all(usage.recall(dry_run(number)).outcome == Outcome.FIXED for number in range(8))


@workflow.defn
class Spender:
    @workflow.run
    async def run(self) -> list:
        wishes = [Reservation(repo=f"acme/r{n}", id=f"r{n}", tokens=60) for n in range(3)]
        granted = await asyncio.gather(*(quick(reserve_tokens, wish) for wish in wishes))
        unknown = await quick(recall_dry_run, DryRunKey(repo="other/api", number=1, key="head"))
        await quick(remember_dry_run, dry_run(1))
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
