"""Which failures of an activity are tried again, on a real worker."""

import json
import time
from datetime import timedelta

import pytest
from temporalio import activity, workflow
from temporalio.client import WorkflowFailureError
from temporalio.worker import UnsandboxedWorkflowRunner
from temporalio.worker._activity import _ActivityOutboundImpl

import worker
from activities.context import save_checkpoint
from activities.queues import ACTIVITIES
from regreen.names import Kind
from workflows.calls import quick

FAULTS = {
    "bug": lambda: {}["missing"],
    "broken reply": lambda: json.loads("{"),
}


@activity.defn
def fail_once(fault: str) -> int:
    if activity.info().attempt == 1:
        FAULTS[fault]()
    return activity.info().attempt


@workflow.defn
class Failing:
    @workflow.run
    async def run(self, fault: str) -> int:
        return await quick(fail_once, fault) if fault else len(None)


async def test_a_bug_fails_at_once_and_a_passing_fault_is_retried(temporal, settings, queues, monkeypatch):
    monkeypatch.setattr(worker, "WORKFLOWS", [Failing])
    monkeypatch.setattr(worker, "WORKFLOW_RUNNER", UnsandboxedWorkflowRunner())
    monkeypatch.setitem(ACTIVITIES, Kind.TRIAGE, [fail_once])

    def run(fault):
        return temporal.execute_workflow(
            Failing.run, fault, id=f"failing {fault}", task_queue=queues.triage, run_timeout=timedelta(seconds=60)
        )

    async with worker.running_workers(temporal, lambda: settings, queues, [Kind.TRIAGE]):
        assert await run("broken reply") == 2
        with pytest.raises(WorkflowFailureError) as in_activity:
            await run("bug")
        with pytest.raises(WorkflowFailureError) as in_workflow:
            await run("")

    assert in_activity.value.cause.cause.type == "Bug"
    assert "a bug in Regreen. Please report it: KeyError at test_context.py" in in_activity.value.cause.cause.message
    assert in_workflow.value.cause.type == "TypeError"


@activity.defn
def think(seconds: float) -> None:
    if seconds:
        save_checkpoint("first")
        save_checkpoint("first")
        save_checkpoint("second")
        time.sleep(seconds)


@workflow.defn
class Thinking:
    @workflow.run
    async def run(self, seconds: float) -> None:
        await quick(think, seconds)


async def test_a_checkpoint_leaves_when_it_changes_and_quick_work_sends_no_heartbeat(
    temporal, settings, queues, monkeypatch
):
    sent, send = [], _ActivityOutboundImpl.heartbeat
    monkeypatch.setattr(_ActivityOutboundImpl, "heartbeat", lambda own, *state: (sent.append(state), send(own, *state)))
    monkeypatch.setattr(worker, "WORKFLOWS", [Thinking])
    monkeypatch.setattr(worker, "WORKFLOW_RUNNER", UnsandboxedWorkflowRunner())
    monkeypatch.setitem(ACTIVITIES, Kind.TRIAGE, [think])
    async with worker.running_workers(temporal, lambda: settings, queues, [Kind.TRIAGE]):
        await temporal.execute_workflow(Thinking.run, 0, id="idle", task_queue=queues.triage)
        assert sent == []
        await temporal.execute_workflow(Thinking.run, 1.3, id="busy", task_queue=queues.triage)
    assert sent == [("first",), ("second",)]
