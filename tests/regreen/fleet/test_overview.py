from datetime import UTC, datetime, timedelta

from regreen.fleet import overview
from regreen.fleet.overview import MAX_MEMO_PULLS, Item, Need, WorkflowRun
from regreen.records.messages import Outcome, RepairResult, Trial, Usage
from regreen.triage.report import Action, PullReport, Stop, TriageReport

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def at(minute):
    return NOON + timedelta(minutes=minute)


def pull(action, number=1):
    reason, is_held = f"{action} reason", action == Action.HOLD
    return PullReport(number=number, title="Bump", url="url", action=action, reason=reason, needs_person=is_held)


def scan(minute, *pulls, **facts):
    report = overview.pass_summary(TriageReport(repo="acme/api", pulls=pulls, **facts))
    return WorkflowRun(subject="acme/api", started=at(minute), closed=at(minute + 1), report=report)


def repair(minute, outcome, **facts):
    result = RepairResult(repo="acme/api", number=1, outcome=outcome, reason="repair reason", **facts)
    return WorkflowRun(subject="acme/api#1", started=at(minute), closed=outcome and at(minute + 1), repair=result)


def needs(passes, repairs=()):
    return [(item.subject, item.kind) for item in overview.needs_in(passes, repairs)]


def test_a_fix_waits_for_review_until_a_pass_finds_it_gone():
    fixed = [repair(0, Outcome.FIXED)]
    assert needs([], fixed) == [("acme/api#1", Need.REVIEW)]
    assert needs([scan(5, pull(Action.HOLD))], fixed) == [("acme/api#1", Need.REVIEW)]
    assert needs([scan(5, pull(Action.HOLD)), scan(10)], fixed) == []


def test_a_broken_base_comes_first_once_it_needs_a_person():
    stop = Stop(branch="main", number=2, url="url", reason="Stopped.")
    assert needs([scan(5, stops=[stop])]) == []
    found = overview.needs_in([scan(5, pull(Action.HOLD), problem="Down.", stops=[stop.but(needs_person=True)])], [])
    assert [item.kind for item in overview.by_urgency(found)] == [Need.BROKEN_BASE, Need.FAILED, Need.HELD]


def test_a_pass_that_saw_nothing_clears_nothing():
    gave_up = [repair(0, Outcome.GAVE_UP)]
    assert ("acme/api#1", Need.HANDED_OVER) in needs([scan(5, problem="No access.")], gave_up)
    assert needs([scan(5, paused=True, problem="Paused.")], gave_up) == [("acme/api#1", Need.HANDED_OVER)]


def test_a_retry_that_runs_takes_the_pull_off_the_list():
    assert needs([scan(0, pull(Action.HOLD))], [repair(5, None)]) == []


def test_a_merged_fix_needs_nobody():
    merged = repair(0, Outcome.FIXED, merged=True)
    assert needs([], [merged]) == []
    assert [item.subject for item in overview.merges_in([merged], NOON)] == ["acme/api#1"]


def test_only_the_latest_pass_can_fail():
    assert needs([scan(0), scan(5, problem="No access.")]) == [("acme/api", Need.FAILED)]
    assert needs([scan(0, problem="No access."), scan(5)]) == []


def test_dry_runs_and_old_passes_merge_nothing():
    runs = [
        scan(0, pull(Action.MERGE, 1)),
        scan(9, pull(Action.MERGE, 2), dry_run=True),
        scan(9, pull(Action.MERGE, 3)),
    ]
    assert [item.subject for item in overview.merges_in(runs, at(5))] == ["acme/api#3"]


def test_gists_stay_small_and_say_what_they_leave_out():
    crowded = scan(0, *(pull(Action.HOLD, n).but(reason="x" * 5_000) for n in range(500)))
    assert len(crowded.report.model_dump_json()) < 32_000
    assert crowded.report.unlisted == 500 - MAX_MEMO_PULLS
    assert ("acme/api", Need.HELD) in needs([crowded])
    long = repair(0, Outcome.FIXED, patch="x" * 9_999, brief="x" * 9_999, trials=[Trial(author="a", patch="x" * 9_999)])
    assert len(overview.repair_summary(long.repair).model_dump_json()) < 1_000


def test_one_cause_that_fails_many_repositories_takes_one_line():
    failures = [Item(subject=f"acme/r{n}", kind=Need.FAILED, reason="Bad credentials") for n in range(1_000)]
    held = [Item(subject=f"acme/api#{n}", kind=Need.HELD, reason="It is major.") for n in range(9)]
    assert overview.folded(failures + held) == [failures[0].but(subject="acme/r0 and 999 more"), *held]
    assert overview.folded(failures[:3]) == failures[:3]


def test_a_missing_worker_comes_first_and_a_pause_last():
    items = [Item(subject="a", kind=kind, reason="") for kind in (Need.PAUSED, Need.REVIEW, Need.NO_WORKER)]
    assert [item.kind for item in overview.by_urgency(items)] == [Need.NO_WORKER, Need.REVIEW, Need.PAUSED]


def test_a_fix_counts_as_reuse_only_if_it_held_with_no_model():
    reused, improved = (repair(0, Outcome.FIXED, is_reused=True, usage=Usage(calls=calls)) for calls in (0, 2))
    others = [improved, repair(0, Outcome.FIXED), repair(0, Outcome.REFUSED, is_reused=True)]
    assert [len(overview.fixed_by_reuse([run])) for run in (reused, *others)] == [1, 0, 0, 0]
