"""`python -m tests.upgrades.record` stores what this version writes, for every later one to open.

The model in these histories is scripted.
"""

import asyncio
import gzip
import tempfile
from datetime import timedelta
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter

from activities.context import activity_context
from activities.settings.loading import LocalSettings
from activities.temporal.attributes import first_labels
from activities.temporal.triggers import request_run
from commands.runtime.server import throwaway_server
from regreen.fleet.fleet import OwnerWatch, Watch
from regreen.fleet.targets import parse_target
from regreen.names import Queues, alerts_id, discovery_id, repair_id, triage_id, trigger_id
from regreen.records.alerts import Sending
from regreen.records.messages import LocalRepair
from regreen.triage.report import TriageRequest
from regreen.version import VERSION
from rehearsal.replies import approve, finish, give_up, object_to, write
from rehearsal.stand_ins import open_stand_ins
from tests.support.broken_update import FILES, FIXED_APP, REPO, add_broken_update, right, wrong
from tests.support.projects import FIXED_APP_PY, python_project
from tests.support.schedules import watch_owner, watch_repository
from tests.support.workloads import a_bit_of_everything
from worker import running_workers

STORED = Path(__file__).with_name("stored") / VERSION
YEARLY = timedelta(days=365)


async def triage_and_repair(client, repo, **flags):
    labels, request = first_labels(repo, registered=True), TriageRequest(repo=repo, flags=flags)
    await client.execute_workflow(
        "TriageRepository", request, id=triage_id(repo), task_queue=Queues().triage, search_attributes=labels
    )
    repair = client.get_workflow_handle(repair_id(repo, 1))
    await repair.signal("pause", "For the record")
    await repair.signal("resume")
    await repair.result()


async def run_every_workflow(client, stand_ins, folder):
    a_bit_of_everything(stand_ins)
    stand_ins.gemini.script(attempts=[wrong(), right("TODO"), right()], reviews=[object_to("A stray TODO."), approve()])
    await triage_and_repair(client, REPO, auto_merge=True)

    stand_ins.gemini.script(attempts=[right()])
    for name, flags in {"standalone": {"standalone_fix": True, "review_wait": "1s"}, "dry": {"dry_run": True}}.items():
        add_broken_update(stand_ins, f"acme/{name}")
        await triage_and_repair(client, f"acme/{name}", **flags)
    add_broken_update(stand_ins, "acme/flaky", contents=FILES | {"app.py": FIXED_APP})
    await triage_and_repair(client, "acme/flaky")
    stand_ins.gemini.script(attempts=[[give_up()]])
    add_broken_update(stand_ins, "acme/hard")
    await triage_and_repair(client, "acme/hard")

    stand_ins.settings = stand_ins.settings.but(daily_token_budget=None)
    stand_ins.gemini.script(attempts=[[write("app.py", FIXED_APP_PY) + finish()]])
    local = LocalRepair(case=python_project(folder / "project").case())
    await client.execute_workflow("RepairCheckout", local, id="fix", task_queue=Queues().triage)
    watch = OwnerWatch(owner="acme", every=YEARLY, flags={"dry_run": True}, include=("api",))
    await client.execute_workflow("DiscoverRepositories", watch, id=discovery_id("acme"), task_queue=Queues().triage)
    for seconds in (60, 1):
        await request_run(client, parse_target("acme/unwatched"), timedelta(seconds=seconds))
    await client.get_workflow_handle(trigger_id("acme/unwatched")).result()
    sending = Sending(owner="acme", gathers_for=timedelta(seconds=1))
    await client.execute_workflow("SendAlerts", sending, id=alerts_id("acme"), task_queue=Queues().triage)


async def store(client, stand_ins):
    STORED.mkdir(parents=True, exist_ok=True)
    async for history in client.list_workflows().map_histories():
        name = history.workflow_id.replace("/", "-")
        (STORED / f"{name}.history.json.gz").write_bytes(gzip.compress(history.to_json().encode(), mtime=0))
    for repo, name in ((REPO, "fixed"), ("acme/hard", "gave-up")):
        (STORED / f"{name}.ledger.md").write_text(stand_ins.github.pull(repo).comments[0].body + "\n")

    flags, every = {"merge_up_to": "minor", "review_wait": "PT30M"}, timedelta(minutes=15)
    await watch_repository(client, "other/api", Watch(every=every, flags=flags))
    await watch_owner(client, OwnerWatch(owner="other", flags=flags, exclude=("*-docs",)))
    for name in (triage_id("other/api"), discovery_id("other")):
        stored = (await client.get_schedule_handle(name).describe()).raw_description.schedule
        (STORED / f"{name.partition('/')[0]}.schedule.json").write_text(MessageToJson(stored) + "\n")


async def main(folder):
    with open_stand_ins(LocalSettings(cache_dir=folder / "cache")) as stand_ins:
        stand_ins.set_policy(settle_time="0")
        stand_ins.settings = stand_ins.settings.but(daily_token_budget=10_000_000)
        async with throwaway_server(stand_ins.settings) as server:
            address = server.service_client.config.target_host
            client = await Client.connect(address, identity="recorder", data_converter=pydantic_data_converter)
            async with running_workers(client, lambda: stand_ins.settings, Queues()):
                with activity_context(stand_ins.settings):
                    await run_every_workflow(client, stand_ins, folder)
            await store(client, stand_ins)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
