"""A worker as an operator sees it: health, metrics, the log, and SIGTERM."""

import asyncio
import json
import signal
from datetime import timedelta

import requests

from activities.temporal import runs
from commands.server import LOOPBACK, free_port
from regreen.names import PRIVATE_PREFIX


def test_a_worker_reports_on_itself_and_drains(regreen, inline, stage, temporal_environ, eventually):
    regreen.environ |= stage.environ | temporal_environ
    health, metrics = free_port(), free_port()
    worker = regreen.start("worker", "--kind=Triage", f"--health-address={health}", f"--metrics-address={metrics}")
    worker.says("Worker started")

    def get(port, path):
        return requests.get(f"http://{LOOPBACK}:{port}{path}", timeout=30)

    assert [get(health, path).status_code for path in ("/livez", "/readyz", "/other")] == [200, 200, 404]
    taken = inline("worker", "--kind=triage", f"--health-address={health}")
    assert (taken.code, "Choose another --health-address" in taken.err) == (2, True)

    stage.github.add("acme/api", pull=[{}])
    stage.github.faults.fail("/graphql", 502)
    assert inline("triage", "acme/api").code == 0
    scraped = get(metrics, "/metrics").text
    for name in ('regreen_pulls{action="merge"', "regreen_github_rate_limit_left{", "temporal_workflow_completed{"):
        assert name in scraped

    repo = stage.github.add("acme/web", pull=[{}])
    hold = stage.github.faults.hold("PUT .*/merge")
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


async def test_work_left_on_a_private_queue_is_released(temporal, queues, monkeypatch):
    monkeypatch.setattr(runs, "_TIME_TO_POLL", timedelta(0))
    places = {"left": f"{PRIVATE_PREFIX}a-triage", "ours": f"{PRIVATE_PREFIX}b-triage", "fleet": queues.triage}
    for name, queue in places.items():
        await temporal.start_workflow(runs.REPAIR, id=f"repair/acme/{name}/1", task_queue=queue)
    while len(await runs.running(temporal, None, runs.REPAIR)) < len(places):  # noqa: ASYNC110 (the list lags)
        await asyncio.sleep(0.05)
    await runs.release_stranded(temporal, sparing=places["ours"])
    states = [(await temporal.get_workflow_handle(f"repair/acme/{name}/1").describe()).status.name for name in places]
    assert states == ["TERMINATED", "RUNNING", "RUNNING"]
