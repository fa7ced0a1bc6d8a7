import re
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.fleet.alerts import about_broken_bases, about_failure, about_repair, message_of
from regreen.records.alerts import MAX_ENTRIES, Outbox
from regreen.records.messages import Outcome, RepairResult
from regreen.text.chat import plain
from regreen.triage.report import Stop, TriageReport
from tests.support.views import NOW

GAVE_UP = RepairResult(repo="acme/api", number=1, url="https://github.test/1", outcome=Outcome.GAVE_UP, reason="Red.")


def sent_at(alerts_by_minute):
    """The minutes at which one address gets a message."""
    outbox, minutes = Outbox(), []
    for minute, alerts in alerts_by_minute.items():
        now = NOW + timedelta(minutes=minute)
        outbox = outbox.posting(alerts, now)
        assert outbox.posting(alerts, now) == outbox
        if due := outbox.due_at(0, now):
            outbox, minutes = outbox.sent({alert.key for alert in due}, 0, 1), [*minutes, minute]
    return minutes


@pytest.mark.parametrize(
    "facts",
    [{"dry_run": True}, {"outcome": Outcome.DEFERRED}, {"outcome": None}, {"outcome": Outcome.FIXED, "merged": True}],
)
def test_a_repair_that_needs_nobody_raises_none(facts):
    assert about_repair(GAVE_UP.but(**facts), "oak 2") == []


def test_a_repair_is_told_once_for_an_update_and_an_approval_once_for_a_patch():
    again, waiting = GAVE_UP.but(reason="Still red.", head="new"), GAVE_UP.but(awaits_approval=True, patch_id="a")
    results = [
        (GAVE_UP, "2"),
        (again, "2"),
        (again, "3"),
        (waiting, "3"),
        (waiting, "3"),
        (waiting.but(patch_id="b"), "3"),
    ]
    assert sent_at({minute: about_repair(*each) for minute, each in enumerate(results)}) == [0, 2, 3, 5]


def test_a_broken_base_is_told_when_it_needs_a_person_and_once_however_long_it_lasts():
    stop = Stop(branch="main", number=2, url="url", reason="Stopped.")
    reports = [TriageReport(repo="acme/api", stops=[stop.but(needs_person=day > 0)]) for day in range(99)]
    assert sent_at({day * 1_440: about_broken_bases(report) for day, report in enumerate(reports)}) == [1_440]


def test_one_cause_that_stops_many_repositories_is_told_once_and_again_when_it_returns():
    minutes = [*range(0, 3_000, 15), 9_000]
    failures = {n: [about_failure(f"acme/r{n}", f"acme/r{n}: Bad credentials.", may_pass=False)] for n in minutes}
    assert sent_at(failures) == [0, 9_000]


def test_an_outage_is_told_only_once_it_has_lasted():
    outage = [about_failure("acme/api", "GitHub answered 502.", may_pass=True)]
    assert sent_at(dict.fromkeys([0, 15, 600, 1_200], outage)) == []
    assert sent_at(dict.fromkeys(range(0, 600, 15), outage)) == [30]


def test_an_address_that_fails_is_owed_its_alerts_for_a_day():
    [alert] = about_repair(GAVE_UP, "2")
    outbox = Outbox().posting([alert], NOW).sent({alert.key}, 1, 2)
    assert [outbox.due_at(place, NOW) for place in (0, 1)] == [[alert], []]
    assert outbox.due_at(0, NOW + timedelta(days=1)) == []


def test_a_flood_stays_small_and_the_urgent_comes_first():
    flood = [about_repair(GAVE_UP.but(number=n, reason="x" * 9_999), "2")[0] for n in range(2_000)]
    outbox = Outbox().posting([*flood, about_failure("acme", "Bad credentials.", may_pass=False)], NOW)
    title, body = message_of("acme", outbox.due_at(0, NOW))
    assert len(outbox.model_dump_json()) < 500_000
    assert f"{MAX_ENTRIES} things" in title
    assert body.startswith("Regreen has stopped")
    assert (body.count(GAVE_UP.url), "And 480 more." in body) == (19, True)


HOSTILE = [
    "<!channel>",
    "@everyone",
    "<@U1>",
    "[a](b)",
    "https://evil.test",
    "evil.com",
    "10.0.0.1",
    "```",
    "\n",
    "\x1b",
]


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(HOSTILE) | st.text(max_size=3)).map("".join))
def test_outside_text_is_inert(text):
    assert not re.search(r"[<>\[\]`\n\x1b]|@\w|://|\w\.[a-z]{2}|\d+\.\d+\.\d+\.\d", plain(text))


def test_ordinary_text_reads_as_before():
    assert plain("Failed: test_api. oak 1.2.3 broke #12.") == "Failed: test_api. oak 1.2.3 broke #12."
