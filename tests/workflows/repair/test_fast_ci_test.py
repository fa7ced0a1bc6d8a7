"""When CI is the test and when it is not, with fake activities."""

import pytest

from activities.faults import NeedsModel, Refused, Superseded
from regreen.records.ledger import Fix, Record, Request
from regreen.records.messages import (
    Case,
    CiFailure,
    Cloned,
    FailureKind,
    LocalRepair,
    Obstacle,
    Outcome,
    Reproduction,
    Source,
)
from regreen.repair.approval import Clearance
from regreen.settings.policy import Policy
from regreen.triage.ci import Light
from tests.support.fake_repair import RED, review
from tests.support.views import BASE, HEAD, NOW, OURS, commit
from workflows.repair.local import RepairCheckout

ON_WINDOWS = Reproduction(outcome=Outcome.CANNOT_RUN, obstacle=Obstacle.SYSTEM, reason="It runs on Windows.")
WAS_RERUN = {"ledger": Record(rerun=Request(head=HEAD, at=NOW))}


def logs(kind=FailureKind.CODE, digest="What CI printed."):
    return (CiFailure(name="test", digest=digest, advice="", kind=kind),)


def beyond_the_sandbox(fake, *ci, kind=FailureKind.CODE, found=ON_WINDOWS):
    """`ci` is its verdict on each push, after which it is green."""
    looks = [each for light in ci for each in (fake.status(), fake.status(light))]  # a push begins with a look
    fake.script(reproduce=[found], fetch_logs=[logs(kind)], read_pull_status=looks)


@pytest.mark.parametrize("obstacle", [*sorted(set(Obstacle) - {Obstacle.SECRET, Obstacle.OUTAGE}), None], ids=str)
async def test_the_model_works_from_the_log_and_its_patch_is_judged_and_reviewed_before_the_push(fake, obstacle):
    beyond_the_sandbox(fake, found=ON_WINDOWS.but(obstacle=obstacle))
    result = await fake.run()
    assert (result.outcome, fake.ledger.restore_to) == (Outcome.FIXED, "")
    assert "proved by CI only" in result.reason
    steps = ("find_remedy", "attempt_fix", "verify", "review_patch", "clear_push", "push")
    assert tuple(name for name, _ in fake.calls if name in steps) == steps[1:]
    assert fake.calls_to("verify")[0].problem.ci_only


@pytest.mark.parametrize(
    ("situation", "run"),
    [
        ({}, {"policy": {"prove_in_ci": False}}),
        ({}, {"base": {"checks": RED}}),
        ({}, {"base": {"checks": RED}, "policy": {"fix_base": True}}),
        ({"found": ON_WINDOWS.but(obstacle=Obstacle.SECRET)}, {}),
        ({"found": ON_WINDOWS.but(obstacle=Obstacle.OUTAGE)}, {}),
        ({"kind": FailureKind.SECRET}, {}),
        ({"kind": FailureKind.UNKNOWN}, {}),
        ({"kind": FailureKind.CHANCE}, {"pull": WAS_RERUN}),
    ],
)
async def test_it_is_handed_over_at_no_cost(fake, situation, run):
    beyond_the_sandbox(fake, **situation)
    result = await fake.run(**run)
    assert (result.outcome, result.reason[:19]) == (Outcome.CANNOT_RUN, ON_WINDOWS.reason)
    assert fake.calls_to("prepare_ci_test") == fake.calls_to("attempt_fix") == fake.calls_to("rerun_failed") == []


async def test_a_conflict_is_not_left_to_ci(fake):
    beyond_the_sandbox(fake)
    fake.script(clone=[Cloned(changed_files=(), conflicts=("app.py",))])
    assert (await fake.run()).outcome == Outcome.CANNOT_RUN


async def test_a_local_checkout_has_no_ci(fake):
    fake.script(reproduce=[ON_WINDOWS])
    request = LocalRepair(case=Case(source=Source(repo="/api", head=HEAD, base=BASE), policy=Policy(), failures=logs()))
    assert (await RepairCheckout(request).run(request)).outcome == Outcome.CANNOT_RUN


@pytest.mark.parametrize("kind", [FailureKind.TEST, FailureKind.CHANCE])
async def test_what_may_be_flaky_is_run_again_first(fake, kind):
    beyond_the_sandbox(fake, kind=kind)
    assert (await fake.run()).outcome == Outcome.DEFERRED
    assert (len(fake.calls_to("rerun_failed")), fake.ledger.rerun.head, fake.budget.attempts) == (1, HEAD, 0)


@pytest.mark.parametrize(("pull", "rerun"), [(WAS_RERUN, []), ({}, [Refused("It is too old.")])])
async def test_a_test_that_has_failed_twice_or_cannot_be_run_again_is_repaired(fake, pull, rerun):
    beyond_the_sandbox(fake, kind=FailureKind.TEST)
    fake.script(rerun_failed=rerun)
    assert (await fake.run(pull=pull)).outcome == Outcome.FIXED


async def test_a_dry_run_shows_the_patch_and_claims_no_proof(fake):
    beyond_the_sandbox(fake, kind=FailureKind.TEST)
    result = await fake.run({"dry_run": True})
    assert (result.patch, "can be proved by CI only" in result.reason) == ("patch 1", True)
    assert not {"push", "rerun_failed", "restore_branch"} & {name for name, _ in fake.calls}


async def test_a_patch_that_the_review_refuses_is_not_pushed_and_nothing_is_restored(fake):
    beyond_the_sandbox(fake)
    fake.script(review_patch=[review("It hides the error.")])
    assert (await fake.run({"max_attempts": 1})).outcome == Outcome.GAVE_UP
    assert fake.calls_to("push") == fake.calls_to("restore_branch") == []


async def test_the_push_waits_for_approval_like_any_other(fake):
    beyond_the_sandbox(fake)
    fake.script(clear_push=[Clearance(reasons=("It has a secret.",)), Clearance(obstacle="It was closed.")])
    assert (await fake.run()).outcome == Outcome.SUPERSEDED
    assert (fake.calls_to("push"), fake.ledger.held.fix.author) == ([], "attempt 1")


async def test_each_verdict_feeds_the_next_of_three_attempts_and_then_the_bots_head_is_restored(fake):
    beyond_the_sandbox(fake, Light.RED, Light.RED, Light.RED)
    fake.script(fetch_logs=[logs(digest="It is worse.")])
    result = await fake.run()
    assert (result.outcome, result.commit, len(fake.calls_to("push"))) == (Outcome.GAVE_UP, "", 3)
    assert "It is worse." in fake.calls_to("attempt_fix")[1].feedback
    [order] = fake.calls_to("restore_branch")
    assert (order.to, order.lease) == (HEAD, "commit of patch 3")
    assert (fake.ledger.head, fake.ledger.commits, fake.ledger.fixes, fake.budget.attempts) == (HEAD, (), (), 3)


async def test_it_is_restored_when_the_model_is_lost_too(fake):
    beyond_the_sandbox(fake, Light.RED)
    fake.script(attempt_fix=[fake.attempt_fix, NeedsModel("No credit is left.")])
    assert ((await fake.run()).outcome, fake.tip) == (Outcome.NEEDS_MODEL, HEAD)


@pytest.mark.parametrize("refusal", [Superseded("It has moved."), Refused("No force pushes.")])
async def test_commits_that_cannot_be_taken_off_stay_known_as_ours(fake, refusal):
    beyond_the_sandbox(fake, Light.RED)
    fake.script(restore_branch=[refusal])
    await fake.run({"max_attempts": 1})
    assert (fake.ledger.outcome, fake.ledger.commits) == (Outcome.GAVE_UP, ("commit of patch 1",))
    assert fake.ledger.reason.endswith(refusal.message)


async def test_a_later_run_restores_what_an_earlier_one_pushed(fake):
    beyond_the_sandbox(fake)
    ledger = Record(commits=(OURS,), restore_to=HEAD)
    fake.script(attempt_fix=[NeedsModel("No key.")])
    await fake.run(pull={"head": OURS, "commits": [commit(), commit(OURS, "us")], "ledger": ledger})
    assert [(order.lease, order.to) for order in fake.calls_to("restore_branch")] == [(OURS, HEAD)]


async def test_a_proven_fix_below_the_unproved_ones_is_kept(fake):
    beyond_the_sandbox(fake, Light.RED)
    ledger = Record(commits=(OURS,), fixes=(Fix(author="earlier"),))
    pull = {"head": OURS, "commits": [commit(), commit(OURS, "us")], "ledger": ledger}
    await fake.run({"max_attempts": 1}, pull)
    assert (fake.tip, fake.ledger.commits, fake.ledger.fixes) == (OURS, ledger.commits, ledger.fixes)


async def test_a_head_from_before_the_bots_rebase_is_never_restored(fake):
    beyond_the_sandbox(fake, Light.RED)
    await fake.run({"max_attempts": 1}, {"ledger": Record(commits=(OURS,), restore_to="d" * 40)})
    assert fake.tip == HEAD


async def test_a_standalone_fix_leaves_the_bots_branch_alone(fake):
    beyond_the_sandbox(fake)
    fake.script(read_pull_status=[fake.status(Light.RED)])
    assert (await fake.run({"max_attempts": 1, "standalone_fix": True})).outcome == Outcome.GAVE_UP
    assert (len(fake.calls_to("open_own_pull")), fake.calls_to("restore_branch")) == (1, [])


async def test_an_outage_in_ci_is_no_verdict_and_spends_no_attempt(fake):
    beyond_the_sandbox(fake, Light.RED)
    fake.script(fetch_logs=[logs(FailureKind.CHANCE)])
    result = await fake.run()
    assert (result.reason[:26], result.attempts, fake.ledger.restore_to) == ("CI has not judged the fix.", 1, HEAD)


async def test_green_ci_without_the_job_that_failed_is_no_proof(fake):
    beyond_the_sandbox(fake)
    fake.script(read_pull_status=[fake.status(), fake.status(passed=("lint",))])
    assert "test did not run on it" in (await fake.run()).reason
