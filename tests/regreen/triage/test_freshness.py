from datetime import timedelta

import pytest

from regreen.records.ledger import Record, Request
from regreen.records.messages import Outcome
from regreen.triage.freshness import stale_evidence, update_id
from regreen.triage.projects import bearing_on
from regreen.triage.report import Action, Assessment, Cause, Decision, wait
from regreen.triage.rules import decide
from regreen.triage.snapshot import BaseChanges, ChangedFile, State
from regreen.triage.turns import take_turns
from tests.support.views import BASE, HEAD, NOW, check, commit, view

TIP, EARLIER = "d" * 40, "e" * 40
RED = [check(state=State.FAILED)]
RUNNING = [check(state=State.RUNNING, id=2)]
LONG_AGO, MOMENTS_AGO = NOW - timedelta(days=120), NOW - timedelta(minutes=5)
OLD_HEAD = {"commits": [commit().but(date=LONG_AGO)], "opened_at": LONG_AGO}
ASKED = Record(rebase=Request(head=HEAD, at=MOMENTS_AGO))


def moved(*paths, policy=None, base=None, is_complete=True, **pull):
    changes = BaseChanges(tip=TIP, paths=paths, is_complete=is_complete)
    return view(policy, {"tip": TIP} | (base or {}), **{"base_changes": changes} | pull)


def as_app(given):
    return given.but(can_command_dependabot=False)


def sandbox_said(outcome, base=TIP):
    return Record(head=HEAD, base=base, outcome=outcome, reason="It fails here.")


def mended(**pull):
    return moved(base={"checks": [check()]}, **{"checks": RED, "old_base_checks": RED} | pull)


SPENT = Record(rebased_while_red=update_id(view()), rebase=Request(head=BASE, at=MOMENTS_AGO))
SKIPPABLE = commit().but(author="sam", committer="sam", is_disposable=True)
CASES = {
    "other-files-changed": (moved("app.py", "web/requirements.txt"), "merge", ""),
    "its-manifest-changed": (moved("pyproject.toml"), "rebase", "changed pyproject.toml"),
    "turned-off": (moved("uv.lock", policy={"fresh_checks": False}), "merge", ""),
    "changes-unread": (moved(base_changes=None), "rebase", "does not list"),
    "too-many-changes": (moved(is_complete=False), "rebase", "does not list"),
    "would-not-merge-anyway": (moved("uv.lock", policy={"min_age": "3d"}), "wait", "min_age"),
    "blocked-anyway": (moved("uv.lock", merge_state="BLOCKED"), "hold", "merge box"),
    "nothing-may-merge": (moved("uv.lock", policy={"max_merges": 0}), "wait", "max_merges"),
    "rebase-awaited": (moved("uv.lock", ledger=ASKED), "wait", "Waiting for dependabot"),
    "an-app-verifies": (as_app(moved("uv.lock")), "verify", "sandbox"),
    "a-refused-user-verifies": (moved("uv.lock", rebase_refused=True), "verify", "sandbox"),
    "an-app-without-a-sandbox": (as_app(moved("uv.lock", policy={"sandbox": False})), "hold", "GITHUB_USER_TOKEN"),
    "verified-on-this-base": (as_app(moved("uv.lock", ledger=sandbox_said(Outcome.VERIFIED))), "merge", ""),
    "verified-too-early": (as_app(moved("uv.lock", ledger=sandbox_said(Outcome.VERIFIED, EARLIER))), "verify", ""),
    "fails-when-merged": (as_app(moved("uv.lock", ledger=sandbox_said(Outcome.FAILS_LOCALLY))), "hold", "fails here"),
    "cannot-be-run": (as_app(moved("uv.lock", ledger=sandbox_said(Outcome.CANNOT_RUN))), "hold", "GITHUB_USER_TOKEN"),
    "turned-red": (moved(base={"checks": RED}), "rebase", "test has since turned red"),
    "turned-red-for-an-app": (as_app(moved(base={"checks": RED})), "hold", "GITHUB_USER_TOKEN"),
    "red-behind-a-skip": (moved(base={"checks": [*RED, check(state=State.SKIPPED, id=2)]}), "rebase", "turned red"),
    "red-before-a-running-one": (moved(base={"checks": RUNNING, "recent_checks": RED}), "rebase", "turned red"),
    "red-and-mended-since": (moved(base={"recent_checks": [*RED, check(id=2)]}), "merge", ""),
    "another-check-turned-red": (moved(base={"checks": [check("nightly", State.FAILED)]}), "merge", ""),
    "tested-on-the-red-base": (view(base={"checks": RED}), "merge", ""),
    "only-a-later-check-is-left": (view(**OLD_HEAD), "rebase", "deleted"),
    "no-check-is-left": (view(checks=[], **OLD_HEAD), "rebase", "deleted"),
    "never-had-ci": (view(base={"workflows": []}, checks=[], **OLD_HEAD), "hold", "No check"),
    "short-retention": (view(commits=[commit().but(date=NOW - timedelta(9))], opened_at=LONG_AGO), "rebase", "deleted"),
    "opened-days-after-its-push": (view(commits=[commit().but(date=NOW - timedelta(9))]), "merge", ""),
    "rerun-long-after": (view(checks=[check(created_at=LONG_AGO)], **OLD_HEAD), "merge", ""),
    "expired-for-an-app": (as_app(view(checks=[], **OLD_HEAD)), "verify", "deleted"),
    "verified-since": (view(checks=[], ledger=sandbox_said(Outcome.VERIFIED, BASE), **OLD_HEAD), "merge", "sandbox"),
    "mended": (mended(), "rebase", "passes there now"),
    "mended-once-already": (mended(ledger=SPENT), "repair", ""),
    "mended-for-an-earlier-version": (mended(ledger=SPENT.but(rebased_while_red="other")), "rebase", ""),
    "mended-only-in-part": (mended(checks=[*RED, check("lint", State.FAILED)]), "repair", ""),
    "mended-with-a-skip-commit": (mended(commits=[SKIPPABLE]), "rebase", "passes there now"),
    "red-with-a-skip-commit": (moved(checks=RED, commits=[SKIPPABLE]), "hold", "by sam"),
    "stale-with-a-skip-commit": (moved("uv.lock", commits=[SKIPPABLE]), "hold", "by sam"),
    "expired-with-a-skip-commit": (view(checks=[], commits=[SKIPPABLE.but(date=LONG_AGO)]), "rebase", "deleted"),
}  # fmt: skip


@pytest.mark.parametrize(("given", "action", "words"), CASES.values(), ids=CASES)
def test_decision(given, action, words):
    decision = decide(given)
    assert decision.action == action, decision.reason
    assert words in decision.reason


@pytest.mark.parametrize(
    ("update", "changed", "bears"),
    [
        ("package.json", "yarn.lock", True),
        ("requirements/dev.txt", "pyproject.toml", True),
        ("packages/a/package.json", "pnpm-lock.yaml", True),
        ("pnpm-lock.yaml", "packages/b/package.json", True),
        ("app/build.gradle.kts", "gradle/libs.versions.toml", True),
        ("pom.xml", "core/pom.xml", True),
        ("src/Api/Api.csproj", "Directory.Packages.props", True),
        (".github/workflows/ci.yml", ".github/workflows/ci.yml", True),
        ("package.json Dockerfile", "Dockerfile", True),
        ("package.json", "requirements.txt", False),
        ("api/requirements.txt", "requirements.txt", False),
        ("site/package.json site/package-lock.json", "package-lock.json", False),
        ("package-lock.json", "site/package.json site/package-lock.json", False),
        ("tools/go.mod", "go.mod go.sum", False),
        ("package.json README.md", "README.md", False),
        (".github/workflows/ci.yml", ".github/workflows/release.yml package.json", False),
    ],
)
def test_what_bears_on_an_update(update, changed, bears):
    assert bool(bearing_on(update.split(), changed.split())) == bears


def test_one_that_has_to_wait_for_more_than_ci_gives_up_its_turn():
    running = check(state=State.RUNNING, started_at=MOMENTS_AGO)
    rebased = {"ledger": Record(rebase=Request(head=BASE, at=MOMENTS_AGO)), "checks": [running]}
    assert decide(moved(**rebased)).cause == Cause.NEXT_IN_LINE
    for more in ({"needs_review": True}, {"checks": [running.but(name="renovate/stability-days")]}):
        assert decide(moved(**rebased | more)).cause == Cause.OTHER


def test_turns_are_taken_by_project_and_conflicts_take_none():
    stale, conflict = (Decision(action=Action.REBASE, reason="", cause=cause) for cause in ("stale", "conflict"))
    verify, running = stale.but(action=Action.VERIFY), wait("", Cause.NEXT_IN_LINE)
    line = [(conflict, "a"), (verify, "a"), (verify, "a"), (conflict, "a"), (stale, "b"), (stale, "c"), (running, "c")]
    pulls = [
        Assessment(pull=view(number=number).pull.summary, decision=decision, projects=[project])
        for number, (decision, project) in enumerate(line, start=1)
    ]
    assert take_turns(pulls).keys() == {3, 6}


def test_the_sandbox_cannot_refresh_an_image():
    decision = stale_evidence(as_app(moved("Dockerfile", files=[ChangedFile(path="Dockerfile")])))
    assert (decision.action, "GITHUB_USER_TOKEN" in decision.reason) == ("hold", True)


def test_a_folder_of_terraform_files_is_one_project():
    changed = ["dns/main.tf", "web/.terraform.lock.hcl", "web/versions.tf"]
    assert bearing_on(["web/main.tf"], changed) == changed[1:]
