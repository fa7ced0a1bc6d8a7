"""Whatever a released version stored must open in this one. docs/upgrades.md says what to do when this fails."""

import asyncio
import base64
import gzip
import json
from datetime import timedelta
from pathlib import Path

import pytest
from google.protobuf.json_format import Parse
from pydantic import SecretStr
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.workflowservice.v1 import CreateScheduleRequest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from activities.settings.loading import load_settings
from activities.temporal.attributes import REPO
from activities.temporal.codec import client_options
from activities.temporal.key import new_key
from activities.temporal.mode import read_controls
from activities.temporal.owner_records import read_record
from activities.temporal.pause import describe_schedule
from activities.temporal.schedule_input import has_seal
from activities.temporal.schedules import change_repository, list_schedules, read_owner, read_repository
from activities.temporal.sealing import seal_namespace
from activities.temporal.unsealed import screening, wary_converter
from regreen.records.alerts import Outbox
from regreen.records.breakages import Breakages
from regreen.records.ledger import MARKER, read_comment
from regreen.records.lessons import Lessons
from regreen.records.messages import Outcome
from regreen.settings.repository import tighten
from tests.support.histories import with_key
from worker import WORKFLOW_RUNNER, WORKFLOWS

STORED = Path(__file__).with_name("stored")
VERSIONS = sorted(STORED.iterdir())
HISTORIES = sorted(STORED.glob("*/*.history.json.gz"))
RECORDS = {"breakages": Breakages, "lessons": Lessons, "outbox": Outbox}


def named(path):
    return str(path.relative_to(STORED))


def history_in(path):
    events = WorkflowHistory.from_json(path.name, gzip.decompress(path.read_bytes()).decode()).events
    return WorkflowHistory(events[0].workflow_execution_started_event_attributes.workflow_id, events)


def key_of(version):
    """For a version that had none, one that is made at the upgrade."""
    file = version / "history-key.txt"
    return SecretStr(file.read_text().strip()) if file.exists() else new_key()


async def create_schedule(temporal, version, schedule_id):
    request = CreateScheduleRequest(namespace=temporal.namespace, schedule_id=schedule_id, request_id=schedule_id)
    Parse((version / f"{schedule_id.partition('/')[0]}.schedule.json").read_text(), request.schedule)
    await temporal.workflow_service.create_schedule(request)


async def replay(history, version):
    converter = wary_converter(client_options(key_of(version))["data_converter"])
    runner = screening(WORKFLOW_RUNNER, converter)
    await Replayer(workflows=WORKFLOWS, workflow_runner=runner, data_converter=converter).replay_workflow(history)


def test_every_workflow_has_a_history():
    first_events = (history_in(path).events[0].workflow_execution_started_event_attributes for path in HISTORIES)
    stored = {event.workflow_type.name for event in first_events}
    assert stored == {workflow.__name__ for workflow in WORKFLOWS}


@pytest.mark.parametrize("path", HISTORIES, ids=named)
async def test_a_history_replays(path):
    await replay(history_in(path), path.parent)


async def test_a_history_of_other_steps_does_not():
    history = history_in(VERSIONS[0] / "repair-acme-api-1.history.json.gz")
    scheduled = (event.activity_task_scheduled_event_attributes.activity_type for event in history.events)
    next(activity for activity in scheduled if activity.name == "verify").name = "another_step"
    with pytest.raises(Exception, match="Nondeterminism"):
        await replay(history, VERSIONS[0])


@pytest.mark.parametrize("version", VERSIONS, ids=named)
def test_ledgers_open_whole(version):
    fixed, gave_up = (read_comment((version / f"{name}.ledger.md").read_text()) for name in ("fixed", "gave-up"))
    assert (fixed.outcome, fixed.commits, fixed.fixes[0].with_fix.passed) == (Outcome.FIXED, (fixed.head,), 1)
    assert (gave_up.outcome, gave_up.budgets["itsdangerous 2.1.2"].attempts) == (Outcome.GAVE_UP, 3)
    for body in map(Path.read_text, version.glob("*.ledger.md")):
        stored = json.loads(base64.b64decode(body.removeprefix(MARKER).split()[0]))
        assert read_comment(body).model_dump(mode="json", exclude_unset=True) == stored


@pytest.mark.parametrize("version", VERSIONS, ids=named)
async def test_schedules_open_and_are_sealed_as_they_are(version, temporal):
    labels = {REPO.name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD}
    await temporal.operator_service.add_search_attributes(
        AddSearchAttributesRequest(namespace=temporal.namespace, search_attributes=labels)
    )
    for schedule_id in ("triage/other/api", "discover/other"):
        await create_schedule(temporal, version, schedule_id)
    while len(await list_schedules(temporal, None)) < 2:
        await asyncio.sleep(0.1)
    unsealed = [await describe_schedule(temporal, each.id) for each in await list_schedules(temporal, None)]
    temporal = with_key(temporal, key_of(version))
    before = await read_controls(temporal, "other/api")
    await seal_namespace(temporal)
    assert await read_controls(temporal, "other/api") == before
    assert [has_seal(await describe_schedule(temporal, each.id)) for each in unsealed] == [True, True]

    repository, owner = (
        (await read_repository(temporal, "other/api")).watch,
        (await read_owner(temporal, "other")).watch,
    )
    await change_repository(temporal, "other/api", lambda entry: entry.but(repo_id=7))
    assert (await read_repository(temporal, "other/api")).watch == repository

    assert (repository.every, owner.exclude) == (timedelta(minutes=15), ("*-docs",))
    for watch in (repository, owner):
        policy = load_settings(None, {}).policy_for("other/api", watch.flags)
        assert (policy.merge_up_to, policy.review_wait) == ("minor", timedelta(minutes=30))


@pytest.mark.parametrize("path", sorted(path for name in RECORDS for path in STORED.glob(f"*/{name}.*")), ids=named)
async def test_an_owners_records_open(path, temporal):
    name = path.name.partition(".")[0]
    await create_schedule(temporal, path.parent, f"{name}/acme")
    assert await read_record(with_key(temporal, key_of(path.parent)), RECORDS[name], "acme") != RECORDS[name]()


@pytest.mark.parametrize("version", VERSIONS, ids=named)
def test_settings_files_open(version):
    settings = load_settings(None, {}, version / "operator.toml")
    policy = tighten(settings.policy_for("acme/payments", {}), (version / "repository.toml").read_text())
    assert (settings.concurrency, settings.daily_token_budget) == (4, 50_000_000)
    assert (policy.merge_up_to, policy.min_age, policy.test_command) == ("patch", timedelta(days=7), "make test")
