"""What operators, people and the bot do while a repair runs."""

import asyncio
import uuid
from datetime import timedelta

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import WorkflowFailureError

from regreen.fleet.fleet import OwnerWatch, Watch
from regreen.names import triage_id
from regreen.records.messages import Outcome
from rehearsal.replies import give_up, run
from tests.support.broken_update import REPO, add_broken_update, attempts_recorded, ledger_of, right
from tests.support.schedules import watch_owner, watch_repository
from workflows.repair.pull_request import RepairPullRequest

YEAR = timedelta(days=365)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.05)


async def reset(regreen, to_event):
    """To the workflow task before the first event of this description."""
    history = await regreen.running.fetch_history()
    upto = next(event.event_id for event in history.events if to_event(event))
    tasks = [
        event.event_id for event in history.events[:upto] if event.HasField("workflow_task_completed_event_attributes")
    ]
    request = ResetWorkflowExecutionRequest(
        namespace=regreen.client.namespace,
        workflow_execution=WorkflowExecution(workflow_id=history.workflow_id),
        workflow_task_finish_event_id=tasks[-1],
        request_id=str(uuid.uuid4()),
    )
    await regreen.client.workflow_service.reset_workflow_execution(request)
    return await regreen.running.result()


def schedules(activity):
    return lambda event: event.activity_task_scheduled_event_attributes.activity_type.name == activity


@pytest.mark.parametrize("in_review", [False, pytest.param(True, marks=pytest.mark.slow)])
async def test_a_paused_repair_neither_writes_nor_spends_and_resumes_where_it_was(regreen, stand_ins, in_review):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[right()])
    asking = stand_ins.gemini.hold(lambda call: call.is_review == in_review)
    await watch_repository(regreen.client, REPO, Watch(every=YEAR))
    schedule = regreen.client.get_schedule_handle(triage_id(REPO))
    repair = await regreen.start()
    await until(asking.reached.is_set)

    await schedule.pause(note="By the UI's button, which sends no signal")
    writes = list(github.writes)
    asking.release()
    async for event in repair.fetch_history_events(wait_new_event=True):
        if b"Paused" in event.user_metadata.summary.data:
            break
    assert (github.writes, len(stand_ins.gemini.calls)) == (writes, 1 + in_review)

    await schedule.unpause()
    result = await repair.result()
    assert (result.outcome, result.attempts, len(stand_ins.gemini.calls)) == (Outcome.FIXED, 1, 2)
    assert pull.head == result.commit


async def test_the_signals_hold_and_release_a_repair_that_has_no_schedule(regreen, stand_ins):
    add_broken_update(stand_ins)
    reading = stand_ins.github.faults.hold("/graphql")
    repair = await regreen.start(flags={"poll_interval": "1h"})
    await repair.signal(RepairPullRequest.pause, "Freeze")
    reading.released.set()
    async for event in repair.fetch_history_events(wait_new_event=True):
        assert not schedules("clone")(event)
        if b"Paused" in event.user_metadata.summary.data:
            break

    await repair.signal(RepairPullRequest.resume)
    await regreen.reaches("Reproducing")
    await repair.terminate()


@pytest.mark.parametrize(
    "event",
    [
        "push",
        pytest.param("close", marks=pytest.mark.crash),
        pytest.param("force_push", marks=pytest.mark.crash),
        pytest.param("supersede", marks=pytest.mark.crash),
    ],
)
async def test_a_pull_request_that_changes_under_a_repair_gets_no_push(regreen, stand_ins, event):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[right()])
    happen = {
        "push": lambda: github.push(pull, {"README.md": "Mine.\n"}),
        "close": lambda: github.close(pull),
        "force_push": lambda: github.force_push(pull, {"README.md": "Rebased.\n"}),
        "supersede": lambda: github.force_push(pull, {"requirements.txt": "itsdangerous==2.2.0\n"}),
    }
    github.faults.before("POST .*git-receive-pack", happen[event])  # past the gate, so only the lease can stop it

    result = await regreen.repair()

    assert (result.outcome, ledger_of(pull).outcome) == (Outcome.SUPERSEDED, Outcome.SUPERSEDED)
    assert (github.written("push"), attempts_recorded(pull)) == ([], 1)


async def test_cancelling_stops_the_sandbox_and_keeps_the_count(regreen, stand_ins):
    pull, jobs = add_broken_update(stand_ins), stand_ins.settings.cache_dir / "jobs"
    stand_ins.gemini.script(attempts=[[run("touch started; sleep 600")]])
    repair = await regreen.start()
    await until(lambda: list(jobs.glob("*/work/*/started")))

    await repair.cancel()

    with pytest.raises(WorkflowFailureError, match="Workflow execution failed"):
        await repair.result()
    await until(lambda: not list(jobs.iterdir()))
    assert (await repair.describe()).status.name == "CANCELED"
    assert (ledger_of(pull).outcome, attempts_recorded(pull)) == (Outcome.CANCELLED, 1)
    assert (await regreen.scan()).action == "hold"


async def test_a_reset_retries_without_a_second_push_or_comment(regreen, stand_ins):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[[give_up()]])
    assert (await regreen.repair(flags={"max_attempts": 1})).outcome == Outcome.GAVE_UP
    stand_ins.gemini.script(attempts=[right()])

    assert (await reset(regreen, schedules("was_reset"))).outcome == Outcome.FIXED
    await reset(regreen, schedules("make_commits"))
    assert (await reset(regreen, schedules("was_reset"))).outcome == Outcome.FIXED

    assert [len(github.written(kind)) for kind in ("push", "comment")] == [1, 1]
    assert pull.head in ledger_of(pull).commits
    assert "Use the standard library." in pull.comments[0].body
    assert "waits for your review" in (await regreen.scan()).reason


@pytest.mark.parametrize(
    "source", ["watch", *(pytest.param(each, marks=pytest.mark.slow) for each in ("owner", "settings"))]
)
async def test_a_dry_run_that_begins_during_an_attempt_stops_the_push_and_the_merge(regreen, stand_ins, source):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[right()])
    asking = stand_ins.gemini.hold(lambda _: True)
    repair = await regreen.start(flags={"auto_merge": True})
    await until(asking.reached.is_set)

    if source == "watch":
        await watch_repository(regreen.client, REPO, Watch(every=YEAR, flags={"dry_run": True}))
    elif source == "owner":
        await watch_owner(regreen.client, OwnerWatch(owner="acme", every=YEAR, flags={"dry_run": True}))
    else:
        stand_ins.set_policy(dry_run=True)
    writes = list(github.writes)
    asking.release()
    result = await repair.result()
    assert (result.outcome, result.dry_run, result.commit, pull.merged) == (Outcome.FIXED, True, "", False)
    assert result.patch
    assert github.writes == writes
