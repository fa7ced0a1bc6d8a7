"""A worker as an operator sees it: health, metrics, the log, and SIGTERM."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import requests
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.temporal import runs
from commands import serve
from commands.runtime.server import LOOPBACK, free_port
from regreen.names import PRIVATE_PREFIX
from workflows.calls import heavy

WORKED_ON = []


def test_a_worker_reports_on_itself_and_drains(regreen, inline, stand_ins, temporal_environ, eventually):
    regreen.environ |= stand_ins.environ | temporal_environ
    health, metrics = free_port(), free_port()
    worker = regreen.start("worker", "--kind=Triage", f"--health-address={health}", f"--metrics-address={metrics}")
    worker.says("Worker started")

    def get(port, path):
        return requests.get(f"http://{LOOPBACK}:{port}{path}", timeout=30)

    assert [get(health, path).status_code for path in ("/livez", "/readyz", "/other")] == [200, 200, 404]
    taken = inline("worker", "--kind=triage", f"--health-address={health}")
    assert (taken.code, "Choose another --health-address" in taken.err) == (2, True)

    stand_ins.github.add("acme/api", pull=[{}])
    stand_ins.github.faults.fail("/graphql", 502)
    assert inline("triage", "acme/api").code == 0
    scraped = get(metrics, "/metrics").text
    for name in ('regreen_pulls{action="merge"', "regreen_github_rate_limit_left{", "temporal_workflow_completed{"):
        assert name in scraped

    repo = stand_ins.github.add("acme/web", pull=[{}])
    hold = stand_ins.github.faults.hold("PUT .*/merge")
    inline("watch", "acme/web", "--every=1d")
    assert hold.reached.wait(60)
    worker.popen.send_signal(signal.SIGTERM)
    worker.says("Draining")
    assert [get(health, path).status_code for path in ("/livez", "/readyz")] == [200, 503]
    hold.released.set()
    ran = worker.ends()
    assert (ran.code, repo.pulls[1].merged) == (0, True)

    log = [json.loads(line) for line in ran.err.splitlines()]
    [fault] = [line for line in log if line["level"] != "info"]
    assert (fault["repo"], fault["workflow"], fault["activity_try"]) == ("acme/api", "triage/acme/api", 1)
    assert "502" in fault["event"]
    assert ("acme/api", 1, "merge") in [(line.get("repo"), line.get("pr"), line.get("action")) for line in log]


def test_a_repair_worker_refuses_to_run_with_a_broken_sandbox(regreen, inline, temporal_environ):
    (regreen.folder / "srt.json").write_text('{"bwrapPath": "/bin/false"}')
    regreen.environ |= temporal_environ | {"REGREEN_SRT_SETTINGS": "srt.json"}
    ran = inline("worker", "--kind=repair")
    assert ran.code == 2
    assert "The sandbox did not start" in ran.err


@workflow.defn
class Busy:
    @workflow.run
    async def run(self, repo: str, jobs: int) -> None:
        await asyncio.gather(*(heavy(work_on, repo, repo) for _ in range(jobs)))


@activity.defn
def work_on(repo: str) -> None:
    WORKED_ON.append(repo)


async def test_a_busy_repository_does_not_starve_a_quiet_one(temporal, queues):
    async def queue_up(repo, jobs):
        handle = await temporal.start_workflow(Busy.run, args=[repo, jobs], id=repo, task_queue=queues.triage)
        while len((await handle.describe()).raw_description.pending_activities) < jobs:
            await asyncio.sleep(0.05)
        return handle

    async with Worker(
        temporal, task_queue=queues.triage, workflows=[Busy], workflow_runner=UnsandboxedWorkflowRunner()
    ):
        await queue_up("acme/busy", 40)
        quiet = await queue_up("acme/quiet", 1)
        one_slot = {"activity_executor": ThreadPoolExecutor(1), "max_concurrent_activities": 1}
        async with Worker(temporal, task_queue=queues.repair, activities=[work_on], **one_slot):
            await quiet.result()
    assert WORKED_ON.index("acme/quiet") < 20


async def test_work_left_on_a_private_queue_is_released(temporal, queues, monkeypatch):
    monkeypatch.setattr(runs, "_TIME_TO_POLL", timedelta(0))
    places = {"left": f"{PRIVATE_PREFIX}a-triage", "ours": f"{PRIVATE_PREFIX}b-triage", "fleet": queues.triage}
    for name, queue in places.items():
        await temporal.start_workflow(runs.REPAIR, id=f"repair/acme/{name}/1", task_queue=queue)
    while len(await runs.running(temporal, None, runs.REPAIR)) < len(places):  # the list lags
        await asyncio.sleep(0.05)
    await runs.release_stranded(temporal, sparing=places["ours"])
    states = [(await temporal.get_workflow_handle(f"repair/acme/{name}/1").describe()).status.name for name in places]
    assert states == ["TERMINATED", "RUNNING", "RUNNING"]


async def test_readiness_needs_no_call_that_a_cloud_api_key_may_not_make(temporal, monkeypatch):
    async def refuse(*_, **__):
        raise RPCError("Request unauthorized.", RPCStatusCode.PERMISSION_DENIED, b"")

    monkeypatch.setattr(type(temporal.service_client), "check_health", refuse)
    assert await serve._is_ready(temporal, asyncio.Event())
    assert not await serve._is_ready(Client(**{**temporal.config(), "namespace": "absent"}), asyncio.Event())
