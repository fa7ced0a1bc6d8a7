"""`notify`, from real workflows through apprise to a receiver on loopback."""

from datetime import timedelta

import pytest
from pydantic import SecretStr

from activities import alerts
from activities.temporal.owner_records import read_record
from activities.temporal.runs import start_pass
from regreen.names import Kind, Queues
from regreen.records.alerts import Outbox
from regreen.triage.report import TriageRequest
from regreen.values import UserError
from tests.support.histories import opened_history
from tests.support.receiver import SECRET, Receiver
from worker import running_workers


@pytest.fixture
def receivers():
    made = [Receiver(refusals=1), Receiver()]
    yield made
    for receiver in made:
        receiver.server.stop()


async def test_a_stopped_fleet_is_told_once_at_each_address(temporal, stand_ins, receivers, monkeypatch, caplog):
    monkeypatch.setattr(alerts, "GATHERS_FOR", timedelta(seconds=0.2))
    caplog.set_level("WARNING", "urllib3")  # as a worker has it
    caplog.set_level("DEBUG")
    queues, mistakes = Queues(prefix="alerts"), []

    def read_settings():
        for mistake in mistakes:
            raise UserError(mistake)
        return stand_ins.settings.but(notify=tuple(SecretStr(each.address) for each in receivers))

    async def passes(*names):
        requests = (TriageRequest(repo=f"halted/{name}", is_watched_by_name=True) for name in names)
        handles = [await start_pass(temporal, request, queues, labelled=False) for request in requests]
        return [(await handle.result()).problem for handle in handles]

    stand_ins.github.add("halted/idle")
    async with running_workers(temporal, read_settings, queues, [Kind.TRIAGE]):
        assert await passes("idle") == [""]
        idle = await temporal.get_workflow_handle("triage/halted/idle").fetch_history()
        assert sum(event.HasField("activity_task_scheduled_event_attributes") for event in idle.events) == 1

        mistakes.append("regreen.toml: '<!channel>' is not known.")
        assert await passes("a", "b") == mistakes * 2
        sender = temporal.get_workflow_handle("alerts/halted")
        await sender.result()
        run = (await sender.describe()).run_id
        await passes("c")
        assert (await sender.describe()).run_id == run
        stored = await opened_history(temporal, sender)

    for receiver in receivers:
        [message] = receiver.messages
        assert message.count("Regreen has stopped working on halted/") == 1
        assert "!channel" in message
        assert "<" not in message
    assert SECRET not in caplog.text
    [entry] = (await read_record(temporal, Outbox, "halted")).entries.values()
    assert (entry.sent_to, entry.alert) == ((0, 1), None)
    assert "gathers_for" in stored
    assert SECRET not in stored


def test_a_command_with_its_own_worker_sends_as_it_ends(fleet, regreen, inline, receivers):
    failing, working = receivers
    fleet.stand_ins.github.add("alone/api", pull=[{"on_base": "fails"}])
    (regreen.folder / "own.toml").write_text("sandbox = false")
    regreen.environ["REGREEN_NOTIFY"] = f"{failing.address}, {working.address}"
    for _ in range(4):  # the merge, the re-run, the revert, and nothing new
        ran = inline("triage", "alone/api", "--config", "own.toml")
        assert (ran.code, SECRET in ran.err) == (0, False)
    [message] = working.messages
    assert message.startswith("Merging has stopped after alone/api#1")
    assert "/alone/api/pull/2" in message
    assert failing.messages == [message]


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        (".env", f"REGREEN_NOTIFY=hooks.test/{SECRET}", "must be an apprise address"),
        ("regreen.toml", f"notify = ['json://127.0.0.1/{SECRET}']", "notify is a secret. Set REGREEN_NOTIFY"),
    ],
)
def test_a_bad_setting_is_refused_without_being_quoted(regreen, inline, name, text, complaint):
    (regreen.folder / name).write_text(text)
    ran = inline("explain", "acme/api")
    assert (ran.code, complaint in ran.err, SECRET in ran.err) == (2, True, False)


def test_an_address_that_apprise_does_not_know():
    assert alerts.service_at(SecretStr(f"pigeon://{SECRET}")) is None
