from datetime import timedelta
from pathlib import Path

from regreen.fleet import outlook, overview
from regreen.fleet.fleet import OwnerEntry, OwnerWatch
from regreen.fleet.mode import Controls
from regreen.fleet.overview import WorkflowRun
from regreen.records.ledger import Record, Request
from regreen.settings.worker import Settings
from regreen.triage.deadlines import unchanged_since
from regreen.triage.report import Action, Backlog, PullReport, TriageReport, backlog_of
from tests.support.views import HEAD, NOW, YESTERDAY, view

PLAIN = Settings(cache_dir=Path(), data_dir=Path())


def pull(action, number=1, days=1):
    then, is_held = NOW - timedelta(days=days), action == Action.HOLD
    facts = {"title": "Bump", "url": "url", "reason": "Why.", "opened_at": then, "since": then}
    return PullReport(number=number, action=action, needs_person=is_held, **facts)


def scan(*pulls, minute=0, repo="acme/api", dry_run=False, **facts):
    backlog, at = backlog_of(pulls, dry_run=dry_run), NOW + timedelta(minutes=minute)
    report = TriageReport(repo=repo, pulls=pulls, dry_run=dry_run, backlog=backlog, **facts)
    return WorkflowRun(subject=repo, started=at, closed=at, report=overview.pass_summary(report))


def test_only_a_dry_run_lists_what_it_would_do():
    pulls = [pull(action, n) for n, action in enumerate((Action.REPAIR, Action.REBASE, Action.MERGE, Action.HOLD))]
    assert [item.kind for item in outlook.would_do([scan(*pulls, dry_run=True)])] == ["merge", "rebase", "repair"]
    assert outlook.would_do([scan(*pulls)]) == []


def test_the_longest_wait_comes_first_and_a_request_waits_from_its_pass():
    pulls = (pull(Action.REBASE, 1, days=9), pull(Action.WAIT, 2), pull(Action.WAIT, 3, days=2), pull(Action.WAIT, 4))
    found = outlook.waiting([scan(*pulls)], settled={"acme/api#4"})
    assert [(item.subject[-1], (NOW - item.at).days) for item in found] == [("3", 2), ("2", 1), ("1", 0)]
    assert outlook.waiting([scan(pulls[0], dry_run=True)], settled=()) == []


def test_what_a_memo_leaves_out_is_still_counted():
    actions = [Action.MERGE] * 45 + [Action.HOLD] * 500 + [Action.WAIT] * 300
    crowded = scan(*(pull(action, number) for number, action in enumerate(actions)))
    assert sum(item.count for item in overview.needs_in([crowded], [])) == 500
    assert sum(item.count for item in outlook.waiting([crowded], settled=())) == 300


def test_the_backlog_has_what_is_still_open_in_every_repository():
    api = scan(pull(Action.MERGE, days=30), pull(Action.IGNORE, days=40), pull(Action.HOLD, days=3))
    web = scan(pull(Action.MERGE, days=5), pull(Action.WAIT), repo="acme/web", dry_run=True)
    assert outlook.backlog_in([api, web]) == Backlog(open=3, held=1, waiting=1, oldest=NOW - timedelta(days=5))


def test_a_failed_pass_hides_no_backlog_and_an_idle_one_clears_it():
    busy = scan(pull(Action.WAIT))
    assert outlook.last_readings([busy, scan(minute=1, problem="GitHub is down.")]) == [busy]
    assert not outlook.backlog_in(outlook.last_readings([busy, scan(minute=1).but(report=None)])).open


def test_a_dry_run_is_claimed_only_as_far_as_it_is_known():
    def reasons(readings=(), settings=PLAIN, **controls):
        return [item.reason for item in outlook.dry_runs(readings, {"acme/api": Controls(**controls)}, settings)]

    braked = OwnerEntry(watch=OwnerWatch(owner="acme", flags={"dry_run": True}))
    dry_here = PLAIN.but(defaults={"dry_run": True})
    assert reasons() == []
    assert reasons([scan()], owner=braked) == ["nothing is written, because of `regreen watch acme`"]
    assert reasons(fleet_flags={"dry_run": True}) == ["nothing is written, because of the running workers"]
    assert reasons([scan(dry_run=True)]) == ["the last pass wrote nothing"]
    assert reasons(settings=dry_here) == ["nothing is written by workers that share regreen.toml"]
    assert reasons([scan(pull(Action.MERGE))], dry_here) == []


def test_a_wait_counts_from_our_request_about_this_head():
    asked = Request(head=HEAD, at=NOW - timedelta(hours=1))
    assert unchanged_since(view(ledger=Record(rebase=asked))) == asked.at
    assert unchanged_since(view(ledger=Record(rebase=asked.but(head="older")))) == YESTERDAY
