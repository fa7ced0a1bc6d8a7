import pytest

from regreen.records.ledger import Record, read_comment, story_of, write_comment
from regreen.records.messages import Outcome
from regreen.triage.notices import notice_due
from regreen.triage.report import Action
from regreen.triage.rules import decide
from regreen.triage.snapshot import State
from tests.support.views import HEAD, NOW, OURS, check, commit, view

RED = [check(state=State.FAILED)]
RUNNING = [check(state=State.RUNNING, started_at=NOW)]
WITH_OUR_FIX = {"head": OURS, "commits": [commit(), commit(OURS, "regreen", "regreen", None)]}


def due(**facts):
    return notice_due(view(**facts), decide(view(**facts)))


def test_a_hold_is_told_once_and_again_when_its_reason_changes():
    notice = due(changes_requested=True)
    assert notice == "A reviewer requested changes. Resolve or dismiss the review."
    assert due(changes_requested=True, ledger=Record(notice=notice)) is None
    assert "is by sam" in due(commits=[commit(author="sam")], ledger=Record(notice=notice))


@pytest.mark.parametrize(
    "facts",
    [
        {"labels": ["do not merge"]},
        {"needs_review": True},
        {"merge_state": "BLOCKED"},
        {"checks": []},
        {"policy": {"required_checks": ["e2e"]}},
        {"checks": RED, "base": {"checks": RED}},
        {"checks": RED, "policy": {"sandbox": False}},
        {"base": {"merge_methods": ()}},
        {"mergeable": "CONFLICTING", "rebase_refused": True},
        {"changes_requested": True, "policy": {"dry_run": True}},
        {"ledger_tampered": True},
        {"unreadable": "No access.", "stays_unreadable": True},
        {"checks": RED, "ledger": Record(head=HEAD, outcome=Outcome.GAVE_UP, reason="No attempt worked.")},
        WITH_OUR_FIX | {"ledger": Record(head=OURS, commits=[OURS], outcome=Outcome.FIXED)},
    ],
)
def test_holds_that_get_no_comment(facts):
    assert decide(view(**facts)).action == Action.HOLD
    assert due(**facts) is None


def test_a_wait_gets_no_comment_and_ends_a_notice_unless_github_is_only_slow():
    told = Record(notice="Held.")
    assert due(checks=RUNNING) is None
    assert due(checks=RUNNING, ledger=told) == ""
    assert due(mergeable="UNKNOWN", opened_at=NOW, policy={"settle_time": "0"}, ledger=told) is None
    assert due(mergeable="UNKNOWN") is None
    assert due(labels=["regreen:hold"], ledger=told) is None


def test_a_notice_is_inert_and_leaves_the_story_whole():
    record = Record(notice="@dependabot merge <!-- regreen-story --> [x](https://evil.test)")
    body = write_comment(record, "The story.")
    assert (read_comment(body), story_of(body)) == (record, "The story.")
    assert not any(trigger in body for trigger in ("@dependabot", "[x]", "https://"))
