"""The rules that turn on the ledger or the clock. `tests/activities/github/situations.py` has the rest, end to end."""

from datetime import timedelta

import pytest

from regreen.packages.changes import DiffAccount
from regreen.packages.updates import Update
from regreen.records.ledger import Record, Request
from regreen.records.messages import Outcome
from regreen.triage.accounts import Account
from regreen.triage.refusals import explain_refusal, is_race
from regreen.triage.rules import decide
from regreen.triage.snapshot import ChangedFile, Requirement, State
from tests.support.views import BASE, BOT, HEAD, NOW, OURS, YESTERDAY, check, commit, view

RED = [check(state=State.FAILED)]
CANCELLED = [check(state=State.INTERRUPTED)]
MOMENTS_AGO = NOW - timedelta(minutes=5)
AUTO_MERGE = {"auto_merge": True}
VERIFY = {"verify_all": True}
STRICT = {"must_be_up_to_date": True, "tip": "d" * 40}


def asked(kind, head=HEAD, at=MOMENTS_AGO, **more):
    return Record(**{kind: Request(head=head, at=at, **more)})


def ended(outcome, head=HEAD, **more):
    return Record(head=head, outcome=outcome, reason="As the repair said.", **more)


def fixed(policy=None, record=None, **pull):
    ledger = ended(Outcome.FIXED, OURS, commits=[OURS]).but(**record or {})
    ours = {"head": OURS, "commits": [commit(), commit(OURS, "regreen", "regreen", None)], "ledger": ledger}
    files = [ChangedFile(path="requirements.txt"), ChangedFile(path="app.py")]
    return view(policy, **ours | {"files": files} | pull)


CASES = {
    # Our own fix
    "held": (fixed(), "hold", "waits for your review"),
    "merged-with-auto-merge": (fixed(AUTO_MERGE), "merge", "test passed"),
    "with-a-concern": (fixed(AUTO_MERGE, {"concerns": ("An assertion changed.",)}), "hold", "assertion"),
    "not-yet-green": (fixed(AUTO_MERGE, checks=[check(state=State.RUNNING, started_at=MOMENTS_AGO)]), "wait", "test"),
    "not-in-the-ledger": (fixed(AUTO_MERGE, {"commits": ()}), "hold", "is by regreen"),
    "repair-gave-up-later": (fixed(AUTO_MERGE, {"outcome": Outcome.GAVE_UP}), "hold", "review"),
    "too-large-for-the-policy": (
        fixed(AUTO_MERGE | {"merge_up_to": "minor"}, updates=[Update(name="attrs", old="1", new="2")]),
        "hold",
        "major",
    ),
    "beside-the-bots-stray-file": (fixed(AUTO_MERGE, diff=DiffAccount(strays=["app.py"])), "hold", "app.py"),
    "bots-diff-unread": (fixed(AUTO_MERGE, diff=None), "hold", "could not be read"),
    "conflict-is-ours": (fixed(mergeable="CONFLICTING"), "repair", "Our fix conflicts"),
    "never-rebased-away": (fixed(AUTO_MERGE, merge_state="BEHIND"), "hold", "erase our fix"),
    "turned-red": (fixed(checks=RED), "repair", "Failed"),
    "repair-was-cut-short": (fixed(AUTO_MERGE, {"outcome": None}), "repair", "before CI"),
    # What the ledger settles
    "tampered": (view(ledger_tampered=True), "hold", "edited by someone else"),
    "given-up": (view(checks=RED, ledger=ended(Outcome.GAVE_UP)), "hold", "As the repair said"),
    "given-up-on-another-head": (view(checks=RED, ledger=ended(Outcome.GAVE_UP, BASE)), "repair", "Failed"),
    "given-up-and-now-green": (view(ledger=ended(Outcome.GAVE_UP)), "merge", "Green"),
    "failed-again-after-its-rerun": (view(checks=RED, ledger=ended(Outcome.NOT_REPRODUCED)), "hold", "repair said"),
    "model-key-arrived": (view(checks=RED, ledger=ended(Outcome.NEEDS_MODEL, circumstances="old")), "repair", ""),
    "deferred": (view(checks=RED, ledger=ended(Outcome.DEFERRED, retry_after=NOW + timedelta(1))), "wait", ""),
    "verified": (view(VERIFY, ledger=ended(Outcome.VERIFIED, base=BASE)), "merge", "Green"),
    "verified-on-another-head": (view(VERIFY, ledger=ended(Outcome.VERIFIED, BASE)), "verify", "verify_all"),
    "fails-locally": (view(VERIFY, ledger=ended(Outcome.FAILS_LOCALLY)), "hold", "repair said"),
    "verify-without-sandbox": (view(VERIFY | {"sandbox": False}), "hold", "needs the sandbox"),
    # Once per head
    "cancelled-twice": (view(checks=CANCELLED, ledger=asked("rerun")), "hold", "one re-run"),
    "cancelled-on-a-new-head": (view(checks=CANCELLED, ledger=asked("rerun", BASE)), "rerun", ""),
    "rebase-awaited": (view(mergeable="CONFLICTING", ledger=asked("rebase")), "wait", "Waiting for dependabot"),
    "rebase-overdue": (view(mergeable="CONFLICTING", ledger=asked("rebase", at=YESTERDAY)), "hold", "within 6h"),
    "conflict-on-a-new-head": (view(mergeable="CONFLICTING", ledger=asked("rebase", BASE)), "rebase", ""),
    "rebase-refused": (view(mergeable="CONFLICTING", rebase_refused=True), "hold", "push access"),
    "dropped-from-the-queue": (view(has_merge_queue=True, ledger=asked("enqueue")), "hold", "out of the merge queue"),
    # Time
    "dated-long-ago-but-just-pushed": (view(checks=[check(started_at=NOW)]), "wait", "Pushed less than 2m"),
    "pushed-long-ago-but-just-opened": (view(opened_at=NOW), "wait", "Opened less than 2m"),
    "rerun-is-no-push": (view(checks=[*RED, check(id=2, started_at=NOW)]), "merge", "Green"),
    "no-start-time": (view(checks=[check(started_at=None)]), "hold", "when it started"),
    "check-hangs": (view(checks=[check(), check("e2e", State.RUNNING)]), "hold", "Unfinished after 2h: e2e"),
    "hang-hides-no-failure": (view(checks=[*RED, check("e2e", State.RUNNING)]), "repair", "Failed: test"),
    "failure-waits-for-the-rest": (
        view(checks=[*RED, check("e2e", State.RUNNING, started_at=MOMENTS_AGO)]),
        "wait",
        "e2e",
    ),
    "too-young-to-repair": (view({"min_age": "3d"}, checks=RED), "wait", "min_age"),
    "our-rebase-keeps-its-age": (view({"min_age": "3d"}, ledger=asked("rebase", aged="attrs 23.1.1")), "merge", ""),
    "newer-version-is-young": (view({"min_age": "3d"}, ledger=asked("rebase", aged="attrs 23.1.0")), "wait", ""),
    # GitHub's rules and its own verdict
    "skip-meets-githubs-rule": (
        view(base={"required": [Requirement(name="e2e")]}, checks=[check(), check("e2e", State.SKIPPED)]),
        "merge",
        "Green: test passed",
    ),
    "skip-fails-the-policy": (
        view({"required_checks": ["e2e"]}, checks=[check(), check("e2e", State.SKIPPED)]),
        "hold",
        "skipped: e2e",
    ),
    "required-cannot-be-ignored": (
        view(
            {"ignored_checks": ["e2e"]},
            {"required": [Requirement(name="e2e")]},
            checks=[check(), check("e2e", "failed")],
        ),
        "repair",
        "e2e",
    ),
    "two-workflow-files-of-one-name": (
        view(checks=[check(state=State.FAILED, workflow_id=1), check(id=2, workflow_id=2)]),
        "repair",
        "",
    ),
    "blocked-hides-behind": (view(base=STRICT, merge_state="BLOCKED"), "rebase", "up to date"),
    "queue-needs-no-rebase": (view(base=STRICT, has_merge_queue=True), "enqueue", "Green"),
    "blocked": (view(merge_state="BLOCKED"), "hold", "merge box"),
    "unstable-without-a-culprit": (view(merge_state="UNSTABLE", opened_at=MOMENTS_AGO), "wait", "not passing"),
    "unstable-for-a-day": (view(merge_state="UNSTABLE"), "hold", "lasted over 2h"),
    "no-merge-method": (view(base={"merge_methods": []}), "hold", "no merge method"),
    "githubs-auto-merge-would-take-a-fix": (view(checks=RED, auto_merge_enabled=True), "hold", "auto-merge"),
    # Lists of dependencies
    "allowed": (view({"allowed_dependencies": ["ATT*"]}), "merge", ""),
    "not-allowed": (view({"allowed_dependencies": ["rich"]}), "ignore", "attrs"),
    "ignored-under-another-spelling": (
        view({"ignored_dependencies": ["zope_interface"]}, updates=[Update(name="Zope.Interface")]),
        "ignore",
        "ignored_dependencies",
    ),
    "group-may-hide-an-ignored-one": (view({"ignored_dependencies": ["x"]}, lists_every_update=False), "hold", "all"),
    "group-may-hide-a-major": (view({"merge_up_to": "minor"}, lists_every_update=False), "hold", "shows all"),
    "unknown-passes-under-major": (view(updates=[]), "merge", ""),
}


@pytest.mark.parametrize(("given", "action", "words"), CASES.values(), ids=CASES)
def test_decision(given, action, words):
    decision = decide(given)
    assert decision.action == action, decision.reason
    assert words in decision.reason


@pytest.mark.parametrize(
    ("account", "name", "is_it"),
    [
        (BOT, " Dependabot[bot] ", True),
        (BOT, "app/dependabot", True),
        (BOT, "dependabot[bot]:49699333", True),
        (BOT, "dependabot[bot]:1", False),
        (BOT, "dependabot", False),
        (BOT.but(is_app=False), "dependabot[bot]", False),
        (Account(), "", False),
    ],
)
def test_an_account_is_known_by_type_login_and_id(account, name, is_it):
    assert account.is_among([name]) == is_it


@pytest.mark.parametrize(
    ("status", "message", "action", "advice"),
    [
        (409, "Head branch was modified. Review and try the merge again.", "wait", "head moved"),
        (405, "Pull Request is not mergeable", "wait", "conflict"),
        (405, 'Required status check "review-workflow" is expected.', "hold", "Run that check"),
        (405, "At least 1 approving review is required by reviewers with write access.", "hold", "set approve"),
        (405, "Waiting on code owner review from acme/core.", "hold", "Ask a code owner"),
        (405, "New changes require approval from someone other than the last pusher.", "hold", "must approve"),
        (405, "Repository rule violations found\n\nChanges must be made through the merge queue", "hold", "by hand"),
        (405, "Merge commits are not allowed on this repository.", "hold", "merge_method"),
        (403, "refusing to allow a GitHub App to create or update workflow `ci.yml`", "hold", "Workflows permission"),
        (404, "Not Found", "hold", "Contents write"),
        (422, "Something new", "hold", "Something new. See"),
    ],
)
def test_a_refused_merge_gets_its_own_advice_and_is_not_retried(status, message, action, advice):
    decision = explain_refusal(status, message)
    assert decision.action == action
    assert advice in decision.reason
    assert not is_race(message)
