"""`status` tells of work that is getting nowhere."""

import asyncio

from temporalio import workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.settings.loading import LocalSettings
from activities.temporal.runs import TRIAGE, start_pass
from activities.temporal.stalls import find_stalls
from commands.runtime.connection import Temporal
from commands.status import read_overview
from regreen.triage.report import TriageRequest
from tests.activities.github.harness import triaging


@workflow.defn(name=TRIAGE)
class Jammed:
    @workflow.run
    async def run(self, request: TriageRequest) -> None:
        raise RuntimeError("The code has changed under it")


async def the_one_need(client):
    while not (stalls := await find_stalls(client, None)):
        await asyncio.sleep(0.1)
    [need] = (await read_overview(Temporal(client, ""), LocalSettings(), None, stalls[0].started)).needs_person
    return need


async def test_a_workflow_task_that_keeps_failing_shows_and_has_a_time_limit(temporal, queues):
    runner = UnsandboxedWorkflowRunner()
    async with Worker(temporal, task_queue=queues.triage, workflows=[Jammed], workflow_runner=runner):
        handle = await start_pass(temporal, TriageRequest(repo="acme/api"), queues, labelled=False)
        need = await the_one_need(temporal)
    assert (need.subject, need.kind) == ("acme/api", "stuck")
    assert "The code has changed under it" in need.reason
    assert (await handle.describe()).raw_description.execution_config.workflow_execution_timeout.seconds
    await handle.terminate()


async def test_a_rate_limit_shows_with_its_end(temporal, stand_ins):
    stand_ins.github.add("acme/api")
    stand_ins.github.faults.rate_limit("/graphql", seconds=3_000)
    async with triaging(temporal, stand_ins) as triage:
        handle = await start_pass(temporal, TriageRequest(repo="acme/api"), triage.queues, labelled=False)
        need = await the_one_need(temporal)
        await handle.terminate()
    assert (need.subject, need.kind) == ("acme/api", "rate_limited")
    assert "rate limit was reached; waiting until" in need.reason
