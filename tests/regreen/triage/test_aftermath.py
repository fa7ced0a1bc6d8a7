"""A merge that is reverted. Each test changes one fact about it."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.changes import DiffAccount, PackageChange
from regreen.records.breakages import Breakage, Breakages, versions_to_hold
from regreen.records.ledger import AfterMerge
from regreen.settings.policy import Policy
from regreen.triage.aftermath import MergeView, Step, judge_merge, stop_of, with_failures
from regreen.triage.report import Action
from regreen.triage.rules import decide
from regreen.triage.snapshot import State, WorkflowFile
from tests.support.views import CI, NOW, YESTERDAY, check, view

JUST_NOW = NOW - timedelta(minutes=1)
FIRST_FAILURE = AfterMerge(failures={"push CI / test": YESTERDAY})
UNTRIED = {"record": AfterMerge()}


def on_base(state=State.PASSED, name="test", **more):
    return check(name, state, **{"event": "push", "started_at": JUST_NOW} | more)


def workflow(jobs):
    return (WorkflowFile(path=CI.path, text=f"{{name: CI, jobs: {{{jobs}}}}}"),)


def merge(**changes):
    usual = {
        "checks": [on_base(State.FAILED)],
        "parent_checks": [on_base()],
        "workflows": [CI],
        "record": FIRST_FAILURE,
        "policy": Policy(),
    }
    return MergeView(pull=view().pull.summary, branch="main", merged_at=YESTERDAY, now=NOW, **usual | changes)


FAILED, RUNNING = on_base(State.FAILED), on_base(State.RUNNING)
THEN_SHIPS = workflow(
    "test: {steps: [run: tox]}, pack: {needs: test, steps: [run: make]}, ship: {needs: [pack], environment: live}"
)
CASES = {
    "failed twice": ({}, Step.REVERT),
    "failed once": (UNTRIED, Step.RERUN),
    "a copy of its first run": ({"checks": [FAILED.but(id=9, started_at=YESTERDAY)]}, Step.RERUN),
    "its re-run passed": ({"checks": [FAILED, on_base(id=2)]}, Step.CLEARED),
    "its re-run is running": ({"checks": [RUNNING]}, Step.WAIT),
    "its re-run hangs": ({"checks": [RUNNING.but(started_at=YESTERDAY)]}, Step.HAND_OVER),
    "its re-run was cancelled": ({"checks": [on_base(State.INTERRUPTED)]}, Step.HAND_OVER),
    "its first run is running": (UNTRIED | {"checks": [RUNNING]}, Step.WATCH),
    "its first run hangs": (UNTRIED | {"checks": [RUNNING.but(started_at=YESTERDAY)]}, Step.UNDECIDED),
    "its workflow is running": (UNTRIED | {"checks": [FAILED, RUNNING.but(name="lint")]}, Step.WAIT),
    "its workflow awaits approval": (
        UNTRIED | {"checks": [FAILED, on_base(State.NEEDS_APPROVAL, "deploy")]},
        Step.HAND_OVER,
    ),
    "the parent failed too": ({"parent_checks": [FAILED]}, Step.UNDECIDED),
    "the parent is running": ({"parent_checks": [RUNNING]}, Step.WAIT),
    "the parent has no verdict": ({"parent_checks": [on_base(State.INTERRUPTED)]}, Step.HAND_OVER),
    "the parent passed only in the queue": ({"parent_checks": [on_base(event="merge_group")]}, Step.HAND_OVER),
    "a later commit passed only in the queue": ({"later_checks": [[on_base(event="merge_group")]]}, Step.REVERT),
    "mended since": ({"later_checks": [[FAILED], [on_base()]]}, Step.CLEARED),
    "a later commit skipped it": ({"later_checks": [[on_base(State.SKIPPED)], []]}, Step.REVERT),
    "not all later commits are known": ({"has_all_later": False}, Step.HAND_OVER),
    "reverted already": ({"record": FIRST_FAILURE.but(revert=2)}, Step.REVERTED),
    "no evidence": ({"checks": [on_base(), on_base(State.FAILED, "CodeQL")]}, Step.CLEARED),
    "a nightly run": ({"checks": [on_base(), on_base(State.FAILED, event="schedule")]}, Step.CLEARED),
    "ignored": ({"policy": Policy(ignored_checks=["test"])}, Step.UNDECIDED),
    "allowed to fail": ({"workflows": workflow("test: {continue-on-error: true, steps: [run: tox]}")}, Step.UNDECIDED),
    "another CI service": ({"checks": [on_base(State.FAILED, "ci/circleci", app="", run_id=0)]}, Step.HAND_OVER),
    "cancelled by a push that fails": (
        UNTRIED | {"checks": [on_base(State.INTERRUPTED)], "later_checks": [[FAILED]]},
        Step.HAND_OVER,
    ),
    "queued with one that fails": (UNTRIED | {"checks": [], "later_checks": [[FAILED]]}, Step.HAND_OVER),
    "passed, and a later commit fails": ({"checks": [on_base()], "later_checks": [[FAILED]]}, Step.CLEARED),
    "a deployment waits for it": (UNTRIED | {"workflows": THEN_SHIPS}, Step.RERUN),
    "that would deploy an old commit": (UNTRIED | {"workflows": THEN_SHIPS, "later_checks": [[]]}, Step.HAND_OVER),
    "that would deploy again": (
        UNTRIED | {"workflows": THEN_SHIPS, "checks": [FAILED, on_base(name="ship")]},
        Step.HAND_OVER,
    ),
}


@pytest.mark.parametrize(("changes", "step"), CASES.values(), ids=CASES)
def test_what_follows_a_merge(changes, step):
    assert judge_merge(merge(**changes)).step == step


@pytest.mark.parametrize(
    "step",
    [
        "run: npm publish",
        "run: ./Push.ps1",
        "{name: Build and Publish, run: ./go.sh}",
        "run: npx semantic-release",
        "run: docker push acme/api",
        "run: ./scripts/deploy.sh",
        "uses: pypa/gh-action-pypi-publish@v1",
        "{uses: docker/build-push-action@v6, with: {push: true}}",
    ],
)
def test_a_test_job_that_also_ships_is_not_rerun(step):
    verdict = judge_merge(merge(**UNTRIED, workflows=workflow(f"test: {{steps: [run: tox, {step}]}}")))
    assert (verdict.step, verdict.reruns) == (Step.HAND_OVER, ())


CHECKS = st.lists(
    st.builds(
        on_base,
        st.sampled_from([State.FAILED, State.PASSED, *State]),
        st.sampled_from(["test", "build and deploy", "label"]),
        started_at=st.sampled_from([YESTERDAY, JUST_NOW]),
    ),
    max_size=3,
    unique_by=lambda each: each.name,
)
RECORDS = st.sampled_from([AfterMerge(), FIRST_FAILURE])
MERGES = st.builds(
    merge, checks=CHECKS, parent_checks=CHECKS, later_checks=st.lists(CHECKS, max_size=2), record=RECORDS
)


def state_of_test(checks):
    return next((each.state for each in checks if each.name == "test"), None)


@given(MERGES)
def test_only_a_second_failure_after_a_pass_is_reverted_and_only_tests_are_rerun(any_merge):
    verdict = judge_merge(any_merge)
    failed_again = any_merge.record.failures and FAILED in any_merge.checks
    is_mended = State.PASSED in map(state_of_test, any_merge.later_checks)
    is_guilty = bool(failed_again) and state_of_test(any_merge.parent_checks) == State.PASSED and not is_mended
    assert (verdict.step == Step.REVERT) == is_guilty
    assert {each.name for each in verdict.reruns} <= (set() if failed_again else {"test"})


@given(MERGES)
def test_a_new_failure_stops_merging_and_every_stop_ends_with_a_person(any_merge):
    verdict = judge_merge(any_merge)
    others = [*map(state_of_test, any_merge.later_checks)]
    is_new = state_of_test(any_merge.checks) == State.FAILED != state_of_test(any_merge.parent_checks)
    assert verdict.stops_merging or not is_new or State.PASSED in others
    later = any_merge.but(record=with_failures(any_merge, verdict), now=NOW + timedelta(days=1))
    if (verdict := judge_merge(later)).stops_merging:
        assert stop_of(later, verdict).needs_person or verdict.reruns


OAK = PackageChange(name="Oak_Tree", old="1.0.0", new="2.0.0", ecosystem="python")
BREAKAGE = Breakage(repo="acme/web", number=7, branch="main", versions=versions_to_hold([OAK]))


@pytest.mark.parametrize(
    ("change", "action"),
    [
        ({"name": "oak-tree[fast]", "new": ">=2.0.0,<3"}, Action.HOLD),
        ({"is_direct": False}, Action.HOLD),
        ({"new": "2.0.1"}, Action.MERGE),
        ({"ecosystem": "node"}, Action.MERGE),
    ],
)
def test_a_version_is_held_however_it_is_written(change, action):
    offer = view(diff=DiffAccount(changes=[OAK.but(**change)]))
    assert decide(offer).action == Action.MERGE
    assert decide(offer.but(breakages=(BREAKAGE,))).action == action


def test_indirect_packages_are_held_only_if_nothing_else_moved():
    indirect = PackageChange(name="elm", new="1", is_direct=False)
    assert [each.name for each in versions_to_hold([indirect, OAK])] == [OAK.name]
    assert [each.name for each in versions_to_hold([indirect])] == ["elm"]


def test_holding_again_does_not_undo_a_release():
    spared = Breakages().adding(BREAKAGE).sparing("acme/api#1")
    assert spared.adding(BREAKAGE) == spared != Breakages().adding(BREAKAGE)
