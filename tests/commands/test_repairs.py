"""One real repair, as `triage`, `status`, `show` and `retry` tell of it."""

import json
import time

import pytest

from rehearsal.replies import daily_quota
from tests.support.broken_update import add_broken_update, right, wrong


def test_a_repair_is_followed_from_giving_up_to_its_review(fleet, inline, eventually):
    pull = add_broken_update(fleet.stand_ins, "repaired/api")
    fleet.stand_ins.gemini.script("repaired/api", attempts=[wrong()])
    assert "has no repair" in inline("show", "repaired/api#1").err

    gave_up = inline("triage", "repaired/api", "--max-attempts=1", "--check")
    assert (gave_up.code, "#1  gave up" in gave_up.out) == (3, True)
    shown = inline("show", "repaired/api#1").out
    parts = ("── Attempt 1", "+    return itsdangerous.simplejson", "Test output", "AttributeError", "> write_file")
    assert [part for part in parts if part not in shown] == []
    assert "> write_file" not in inline("show", "repaired/api#1", "--no-transcript").out

    fleet.stand_ins.gemini.script("repaired/api", attempts=[right()])
    retried = inline("retry", "repaired/api#1", "--hint", "Use the standard library.", "--dry-run")
    assert (retried.code, "+import json" in retried.out) == (0, True)
    assert "Use the standard library." in json.dumps(fleet.stand_ins.gemini.calls_about("repaired/api")[2].body)
    assert not fleet.stand_ins.github.written("push", pull)

    def status(*options):
        return inline("status", "repaired", "--json", *options).json

    eventually(lambda: [need["kind"] for need in status()["needs_person"]] == ["review"])
    assert status()["usage"]["calls"] == 4

    inline("watch", "repaired/api", "--every=1d", "--max-attempts=1")
    time.sleep(1)  # so that both repairs are older than the window below
    eventually(lambda: [need["kind"] for need in status("--since=1s")["needs_person"]] == ["review"])
    assert status("--since=1s")["repairs"] == []

    lines = [json.loads(line) for log in fleet.folder.glob("*.err") for line in log.read_text().splitlines()]
    assert ("repaired/api", 1, 1) in [(line.get("repo"), line.get("pr"), line.get("attempt")) for line in lines]
    assert "gave_up" in [line.get("outcome") for line in lines]


@pytest.mark.slow
def test_triage_leaves_a_daily_quota_to_the_workers(fleet, inline):
    add_broken_update(fleet.stand_ins, "spent/api")
    fleet.stand_ins.gemini.script("spent/api", attempts=[[daily_quota()]])

    [pull] = inline("triage", "spent/api", "--json").json["repositories"][0]["pulls"]

    assert pull["repair"]["outcome"] == "deferred"
    assert "daily quota is used up" in pull["repair"]["reason"]
