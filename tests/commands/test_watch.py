"""`watch`, `unwatch`, `pause` and `resume`, with a real worker."""

import asyncio
import signal
from datetime import timedelta

from temporalio.client import ScheduleOverlapPolicy

from activities.temporal.pause import pause_note
from activities.temporal.schedules import read_repository


def discover(fleet, eventually, owner):
    """Fires the owner's Schedule, as its timer would, and gives the status that the run ends with."""
    schedule = fleet.client.get_schedule_handle(f"discover/{owner}")

    def runs():
        return asyncio.run(schedule.describe()).info.recent_actions

    before = len(runs())
    asyncio.run(schedule.trigger(overlap=ScheduleOverlapPolicy.BUFFER_ONE))
    started = eventually(lambda: runs()[before:])[0].action
    handle = fleet.client.get_workflow_handle(started.workflow_id, run_id=started.first_execution_run_id)
    return eventually(lambda: (run := asyncio.run(handle.describe())).close_time and run.status.name)


def watch_of(fleet, repo):
    return asyncio.run(read_repository(fleet.client, repo)).watch


def test_a_schedule_starts_pass_after_pass_until_it_is_removed(fleet, regreen, eventually):
    repo = fleet.stand_ins.github.add("steady/api", pull=[{}, {"files": ["web/requirements.txt"]}])
    (regreen.folder / "regreen.toml").write_text("hint = 'Local settings stay out of the Schedule.'")
    (fleet.folder / "regreen.toml").write_text('[repos."steady/api"]\nmax_merges = 1')
    ran = regreen("watch", "Steady/API", "--every", "5s")
    assert (ran.code, ran.out, ran.err) == (0, "Watching steady/api every 5s.\n", "")
    assert watch_of(fleet, "steady/api").flags == {}
    eventually(lambda: repo.pulls[1].merged and repo.pulls[2].merged)
    assert regreen("unwatch", "steady/api", "--json").json["removed"] == 1
    assert fleet.schedules("steady") == {}


def test_watching_again_changes_the_flags_and_keeps_the_pause(fleet, regreen, inline):
    fleet.stand_ins.github.add("again/api")
    inline("watch", "again/api", "--dry-run", "--automerge")
    assert watch_of(fleet, "again/api").flags == {"dry_run": True, "auto_merge": True}
    assert regreen("pause", "again/api", "--reason", "Release\nfreeze").code == 0
    assert "It stays paused: Release freeze" in inline("watch", "again/api", "--every", "1h").out
    assert (watch_of(fleet, "again/api").every, watch_of(fleet, "again/api").flags) == (
        timedelta(hours=1),
        {"dry_run": True},
    )
    assert regreen("resume", "again/api", "--json").json["was_paused"]
    assert asyncio.run(pause_note(fleet.client, "again/api")) is None


def test_an_owner_is_watched_only_after_a_yes(fleet, regreen, inline):
    fleet.stand_ins.github.add("asking/api")
    declined = regreen("watch", "asking", "--every", "1d")
    assert declined.code == 2
    assert "in 1 repository of asking" in declined.err
    interrupted = regreen.start("watch", "asking").says("Go ahead?").popen
    interrupted.send_signal(signal.SIGINT)
    assert interrupted.wait(60) == 130
    assert fleet.schedules("asking") == {}
    assert inline("watch", "asking", "--every", "1d", "--dry-run").code == 0
    assert regreen("watch", "asking", "--every", "1d", "--no-dry-run", typed=" Y\r\n").code == 0
    assert watch_of(fleet, "asking/api").flags == {}


def test_schedules_follow_an_owners_repositories(fleet, inline, eventually):
    github = fleet.stand_ins.github
    for name in ("api", "web", "old", "own", "gone", "api-docs"):
        github.add(f"grow/{name}", topics=["service"])
    github.add("grow/fork", fork=True, topics=["service"])
    github.add("grow/attic", archived=True, topics=["service"])
    github.add("grow/notes")
    inline("watch", "grow/own", "--every", "2d")
    watched = inline("watch", "grow", "--every=1d", "--topic=Service", "--exclude=*-docs", "--yes", "--json").json
    assert (watched["watched"], watched["added"]) == (5, 4)
    inline("pause", "grow/old")
    inline("pause", "grow/api")
    inline("unwatch", "grow/web")
    eventually(lambda: len(fleet.schedules("grow")) == 5)

    old = github.repos.pop("grow/old")
    del github.repos["grow/own"], github.repos["grow/gone"]
    github.add("grow/new", topics=["service"])
    assert discover(fleet, eventually, "grow") == "COMPLETED"
    names = ("api", "web", "old", "own", "gone", "new")
    assert [name for name in names if watch_of(fleet, f"grow/{name}")] == ["api", "own", "new"]
    assert watch_of(fleet, "grow/own").every == timedelta(days=2)

    github.repos["grow/old"] = old
    eventually(lambda: discover(fleet, eventually, "grow") and watch_of(fleet, "grow/old"))
    assert [name for name in names if asyncio.run(pause_note(fleet.client, f"grow/{name}"))] == ["api", "old"]

    inline("unwatch", "grow")
    assert {name: each.spec.intervals for name, each in fleet.schedules("grow").items()} == {
        "triage/grow/api": [],
        "triage/grow/old": [],
    }
    inline("resume", "grow/api")
    inline("resume", "grow/old")
    assert fleet.schedules("grow") == {}


def test_a_failed_listing_removes_nothing_and_shows_in_status(fleet, inline, eventually):
    fleet.stand_ins.github.add("flaky/api")
    inline("watch", "flaky", "--every=1d", "--yes")
    fleet.stand_ins.github.faults.fail("/graphql Repositories", 401, "Bad credentials")
    assert discover(fleet, eventually, "flaky") == "FAILED"
    assert watch_of(fleet, "flaky/api")
    [need] = eventually(lambda: inline("status", "flaky", "--json").json["needs_person"])
    assert (need["subject"], need["kind"]) == ("flaky", "failed")
    assert "Bad credentials" in need["reason"]


def test_an_owners_pause_covers_a_repository_found_later(fleet, inline, eventually):
    assert "is not watched" in inline("pause", "frozen", "--reason", "Audit").err
    repo = fleet.stand_ins.github.add("frozen/api", pull=[{}])
    assert inline("watch", "frozen/api", "--every=1s", "--json").json["paused"]
    schedule = fleet.client.get_schedule_handle("triage/frozen/api")
    eventually(lambda: asyncio.run(schedule.describe()).info.num_actions >= 2)
    assert inline("resume", "frozen/api", "--json").json["still_paused"] == ["frozen"]
    assert not repo.pulls[1].merged
    inline("resume", "frozen")
    eventually(lambda: repo.pulls[1].merged)
    inline("unwatch", "frozen")


def test_watch_warns_of_no_worker_and_of_the_quota(inline, regreen, temporal_environ, stand_ins):
    regreen.environ |= temporal_environ | stand_ins.environ
    stand_ins.github.add("acme/api", pull=[{}])
    stand_ins.github.add("acme/web")
    quota, workers = inline("watch", "acme", "--every=1s", "--dry-run", "--json").json["warnings"]
    assert "18,075 points an hour" in quota
    assert "Start `regreen worker`" in workers
    status = inline("status", "--check")
    assert status.code == 3
    assert "no worker" in status.out
    inline("unwatch", "acme")


def test_an_unknown_owner_is_not_watched(fleet, inline):
    ran = inline("watch", "nobody", "--yes")
    assert ran.code == 2
    assert "nobody" in ran.err
    assert fleet.schedules("nobody") == {}
