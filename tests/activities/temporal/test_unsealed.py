"""What a client without the history key can and cannot make a worker do."""

import asyncio
import inspect
from datetime import timedelta

import pytest
from temporalio import activity, workflow
from temporalio.api.workflowservice.v1 import UpdateScheduleRequest
from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleOverlapPolicy,
    ScheduleSpec,
    WorkflowFailureError,
    WorkflowUpdateFailedError,
)
from temporalio.common import RawValue
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.temporal.codec import WrongKey
from activities.temporal.key import new_key
from activities.temporal.pause import describe_schedule
from activities.temporal.runs import TRIAGE, summary_of
from activities.temporal.schedule_input import has_seal
from activities.temporal.schedules import change_repository, list_schedules, read_repository
from activities.temporal.sealing import KEY_SCHEDULE, key_in_use, seal_namespace
from activities.temporal.unsealed import ScreeningInterceptor, screening, wary_client
from regreen.fleet.fleet import Watch
from regreen.fleet.overview import MEMO_KEY
from regreen.names import triage_id
from regreen.triage.report import TriageReport, TriageRequest
from tests.support.histories import with_key
from worker import WORKFLOWS, running_workers

REPO = "acme/api"
YEARLY = timedelta(days=365)


@pytest.fixture
def stranger(temporal):
    return with_key(temporal, None)


@activity.defn
async def echo(words: str) -> str:
    return words


@workflow.defn
class Listener:
    def __init__(self) -> None:
        self.heard: list[str] = []
        self.is_done = False

    @workflow.run
    async def run(self, words: str) -> list[str]:
        await self.ask(words)
        await workflow.wait_condition(lambda: self.is_done)
        return self.heard

    @workflow.signal
    def approve(self, words: str) -> None:
        self.heard.append(f"approve {words}")

    @workflow.signal
    def pause(self, reason: str = "") -> None:
        self.heard.append(f"pause {reason}")

    @workflow.signal
    def finish(self) -> None:
        self.is_done = True

    @workflow.update
    async def ask(self, words: str) -> str:
        return await workflow.execute_activity(echo, words, start_to_close_timeout=timedelta(seconds=30))


@workflow.defn
class Counter:
    @workflow.run
    async def run(self) -> int:
        return (workflow.get_last_completion_result(int) or 0) + 1


def listening(client):
    client = wary_client(client)
    runner, interceptors = screening(UnsandboxedWorkflowRunner(), client.data_converter), [ScreeningInterceptor()]
    options = {"workflow_runner": runner, "interceptors": interceptors, "max_cached_workflows": 0}
    return Worker(client, task_queue="listen", workflows=[Listener, Counter], activities=[echo], **options)


async def sealed_by_the_worker(handle):
    events = (await handle.fetch_history()).events
    inputs = [each for event in events for each in event.activity_task_scheduled_event_attributes.input.payloads]
    results = [each for event in events for each in event.activity_task_completed_event_attributes.result.payloads]
    return [RawValue(inputs[0]), RawValue(results[0])]


async def test_only_a_pause_gets_through_unsealed_and_nothing_that_is_copied(temporal, stranger):
    async with listening(temporal):
        ours = await temporal.start_workflow(Listener.run, "abc", id="one", task_queue="listen")
        assert await ours.execute_update("ask", "abc") == "abc"
        theirs, with_another_key = (
            each.get_workflow_handle("one") for each in (stranger, with_key(temporal, new_key()))
        )
        copies = await sealed_by_the_worker(ours)
        for handle, words in ((theirs, "abc"), (with_another_key, "abc"), *((theirs, copy) for copy in copies)):
            await handle.signal("approve", words)
            await handle.signal("pause", words)
            with pytest.raises(WrongKey if handle is with_another_key else WorkflowUpdateFailedError):
                await handle.execute_update("ask", words)
        await ours.signal("approve", "by us")
        await theirs.signal("finish")
        assert await ours.result() == ["pause abc", "pause ", "pause ", "pause ", "approve by us"]


async def test_a_workflow_from_before_the_key_carries_on_and_is_guarded_from_then(temporal, stranger):
    async with listening(stranger):
        before = await stranger.start_workflow(Listener.run, "abc", id="one", task_queue="listen")
        await before.signal("approve", "before")
        await before.execute_update("ask", "abc")
    upgraded = with_key(temporal, new_key())
    async with listening(upgraded):
        await before.signal("approve", "since")
        after = upgraded.get_workflow_handle("one")
        assert await after.execute_update("ask", "abc") == "abc"
        await after.signal("finish")
        assert await after.result() == ["approve before"]


async def test_a_schedule_forgets_its_last_unsealed_result_and_goes_on(temporal, stranger):
    action = ScheduleActionStartWorkflow(Counter.run, id="count", task_queue="listen")
    schedule = await stranger.create_schedule("count", Schedule(action=action, spec=ScheduleSpec()))
    counts = []
    for client in (stranger, stranger, temporal, temporal):
        async with listening(client):
            await schedule.trigger(overlap=ScheduleOverlapPolicy.BUFFER_ONE)
            while len(runs := (await schedule.describe()).info.recent_actions) == len(counts):
                await asyncio.sleep(0.05)
            counts.append(await client.get_workflow_handle(runs[-1].action.workflow_id).result())
    assert counts == [1, 2, 1, 2]


async def test_a_worker_takes_an_unsealed_memo_for_none(temporal, stranger):
    memo = {MEMO_KEY: TriageReport(repo=REPO)}
    for name, client, expected in (("ours", temporal, memo[MEMO_KEY]), ("theirs", stranger, None)):
        await client.start_workflow("Listener", id=name, task_queue="listen", memo=memo)
        run = await wary_client(temporal).get_workflow_handle(name).describe()
        assert await summary_of(run, TriageReport) == expected


def test_a_handler_that_takes_no_argument_is_open_to_all_so_each_is_known_to_be_harmless():
    definitions = [workflow._Definition.must_from_class(each) for each in WORKFLOWS]
    handlers = [item for each in definitions for item in (*each.signals.items(), *each.updates.items())]
    functions = [(each.name, each.run_fn) for each in definitions] + [(name, each.fn) for name, each in handlers]
    open_to_all = {
        name
        for name, function in functions
        if all(each.default is not each.empty for each in list(inspect.signature(function).parameters.values())[1:])
    }
    assert "pause" in open_to_all
    assert open_to_all <= {"pause", "resume", "look_again", "posted", "request"}  # the last is a Trigger


async def test_an_unsealed_request_starts_nothing(temporal, stranger, stand_ins, queues):
    pull = stand_ins.github.add(REPO, pull=[{}]).pulls[1]
    request, options = TriageRequest(repo=REPO), {"id": triage_id(REPO), "task_queue": queues.triage}
    async with running_workers(temporal, lambda: stand_ins.settings, queues):
        for each in WORKFLOWS:
            refused = await stranger.start_workflow(each.__name__, request, **options)
            with pytest.raises(WorkflowFailureError) as failure:
                await temporal.get_workflow_handle(refused.id).result()
            assert "not sealed" in str(failure.value.cause)
        assert not stand_ins.github.requests
        await temporal.execute_workflow(TRIAGE, request, **options)
    assert pull.merged


async def watch(client, repo, **flags):
    await change_repository(client, repo, lambda entry: entry.but(watch=Watch(every=YEARLY, flags=flags)))


async def replace_input(client, repo, payload):
    raw = (await describe_schedule(client, triage_id(repo))).raw_description.schedule
    raw.action.start_workflow.input.payloads[0].CopyFrom(payload)
    request = UpdateScheduleRequest(namespace=client.namespace, schedule_id=triage_id(repo), schedule=raw)
    await client.workflow_service.update_schedule(request)


async def input_of(client, repo):
    found = await describe_schedule(client, triage_id(repo))
    return found.raw_description.schedule.action.start_workflow.input.payloads[0]


async def test_a_schedule_whose_input_was_replaced_is_a_dry_run_until_it_is_watched_again(temporal, stranger):
    await watch(temporal, "acme/web", auto_merge=True)
    [unsealed] = await stranger.data_converter.encode([{"repo": REPO, "watch_flags": {"auto_merge": True}}])
    for payload in (unsealed, await input_of(stranger, "acme/web")):
        await watch(temporal, REPO, verify_all=True)
        assert (await read_repository(temporal, REPO)).watch.flags == {"verify_all": True}
        await replace_input(stranger, REPO, payload)
        assert (await read_repository(temporal, REPO)).watch.flags == {"dry_run": True}


async def test_only_schedules_from_before_the_key_are_sealed(temporal, stranger):
    await watch(stranger, REPO, auto_merge=True)
    await stranger.get_schedule_handle(triage_id(REPO)).pause(note="Freeze")
    before = await read_repository(stranger, REPO)
    upgraded = with_key(temporal, new_key())
    await watch(stranger, "acme/web", auto_merge=True)
    while len(await list_schedules(upgraded, None)) < 2:
        await asyncio.sleep(0.1)
    for _ in range(2):
        await seal_namespace(upgraded)
        assert await key_in_use(stranger)
        await stranger.get_schedule_handle(KEY_SCHEDULE).delete()
    assert has_seal(await describe_schedule(stranger, triage_id(REPO)))
    assert await read_repository(upgraded, REPO) == before
    assert (await read_repository(upgraded, "acme/web")).watch.flags == {"dry_run": True}
