"""`python -m tests.upgrades.record` stores what this version writes, for every later one to open.

The model in these histories is scripted. Their key is made for them, and seals nothing else.
"""

import asyncio
import gzip
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from temporalio.client import Client

from activities.context import activity_context
from activities.settings.loading import LocalSettings
from activities.temporal.attributes import first_labels
from activities.temporal.codec import client_options
from activities.temporal.key import new_key
from activities.temporal.owner_records import change_record
from activities.temporal.triggers import request_run
from commands.runtime.server import throwaway_server
from regreen.fleet.fleet import OwnerWatch, Watch
from regreen.fleet.targets import parse_target
from regreen.names import (
    Queues,
    alerts_id,
    breakages_id,
    discovery_id,
    lessons_id,
    outbox_id,
    repair_id,
    triage_id,
    trigger_id,
)
from regreen.records.alerts import Alert, Outbox, Sending
from regreen.records.messages import LocalRepair
from regreen.triage.report import TriageRequest
from regreen.version import VERSION
from rehearsal.replies import approve, finish, give_up, object_to, write
from rehearsal.stand_ins import open_stand_ins
from tests.support.broken_update import (
    FILES,
    FIXED_APP,
    REPO,
    WITH_A_SECRET,
    add_broken_update,
    ledger_of,
    right,
    wrong,
)
from tests.support.projects import FIXED_APP_PY, python_project
from tests.support.schedules import watch_owner, watch_repository
from tests.support.workloads import a_bit_of_everything
from worker import running_workers

STORED = Path(__file__).with_name("stored") / VERSION
YEARLY = timedelta(days=365)


async def triage(client, repo, **flags):
    labels, request = first_labels(repo, registered=True), TriageRequest(repo=repo, flags=flags)
    await client.execute_workflow(
        "TriageRepository", request, id=triage_id(repo), task_queue=Queues().triage, search_attributes=labels
    )


async def triage_and_repair(client, repo, **flags):
    await triage(client, repo, **flags)
    repair = client.get_workflow_handle(repair_id(repo, 1))
    await repair.signal("pause", "For the record")
    await repair.signal("resume")
    await repair.result()


async def run_every_workflow(client, stand_ins, folder):
    stand_ins.gemini.script(attempts=[[give_up()]])
    add_broken_update(stand_ins, "acme/hard")
    await triage_and_repair(client, "acme/hard")  # before there is a lesson

    a_bit_of_everything(stand_ins)
    stand_ins.gemini.script(attempts=[wrong(), right("TODO"), right()], reviews=[object_to("A stray TODO."), approve()])
    await triage_and_repair(client, REPO, auto_merge=True)

    stand_ins.gemini.script(attempts=[right()])
    for name, flags in {"standalone": {"standalone_fix": True, "review_wait": "1s"}, "dry": {"dry_run": True}}.items():
        add_broken_update(stand_ins, f"acme/{name}")
        await triage_and_repair(client, f"acme/{name}", **flags)
    add_broken_update(stand_ins, "acme/flaky", contents=FILES | {"app.py": FIXED_APP})
    await triage_and_repair(client, "acme/flaky")

    held = add_broken_update(stand_ins, "acme/secret", contents=WITH_A_SECRET)
    await triage(client, "acme/secret")
    while not (held.comments and ledger_of(held).held):
        await asyncio.sleep(0.5)
    (STORED / "held.ledger.md").write_text(held.comments[0].body + "\n")
    repair = client.get_workflow_handle(repair_id("acme/secret", 1))
    await repair.signal("approve", ledger_of(held).held.id)
    await repair.result()

    merged = stand_ins.github.add("acme/broken", pull=[{"on_base": "fails"}]).pulls[1]
    while not (merged.comments and ledger_of(merged).after_merge.revert):
        await triage(client, "acme/broken")
    (STORED / "reverted.ledger.md").write_text(merged.comments[0].body + "\n")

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
    async for history in client.list_workflows().map_histories():
        name = history.workflow_id.replace("/", "-")
        (STORED / f"{name}.history.json.gz").write_bytes(gzip.compress(history.to_json().encode(), mtime=0))
    for repo, name in ((REPO, "fixed"), ("acme/hard", "gave-up")):
        (STORED / f"{name}.ledger.md").write_text(stand_ins.github.pull(repo).comments[0].body + "\n")

    flags, every = {"merge_up_to": "minor", "review_wait": "PT30M"}, timedelta(minutes=15)
    await watch_repository(client, "other/api", Watch(every=every, flags=flags))
    await watch_owner(client, OwnerWatch(owner="other", flags=flags, exclude=("*-docs",)))
    alert, now = Alert(key="review", headline="A fix waits for review", reason="CI is green."), datetime.now(UTC)
    await change_record(client, Outbox, "acme", lambda outbox: outbox.posting([alert], now))
    records = (name_of("acme") for name_of in (breakages_id, lessons_id, outbox_id))
    for name in (triage_id("other/api"), discovery_id("other"), *records):
        stored = (await client.get_schedule_handle(name).describe()).raw_description.schedule
        (STORED / f"{name.partition('/')[0]}.schedule.json").write_text(MessageToJson(stored) + "\n")


async def main(folder):
    STORED.mkdir(parents=True, exist_ok=True)
    key = new_key()
    (STORED / "history-key.txt").write_text(key.get_secret_value() + "\n")
    with open_stand_ins(LocalSettings(cache_dir=folder / "cache")) as stand_ins:
        stand_ins.set_policy(settle_time="0")
        stand_ins.settings = stand_ins.settings.but(daily_token_budget=10_000_000, history_key=key)
        async with throwaway_server(stand_ins.settings) as server:
            address = server.service_client.config.target_host
            client = await Client.connect(address, identity="recorder", **client_options(key))
            async with running_workers(client, lambda: stand_ins.settings, Queues()):
                with activity_context(stand_ins.settings):
                    await run_every_workflow(client, stand_ins, folder)
            await store(client, stand_ins)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
