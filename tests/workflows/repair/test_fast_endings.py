"""Every way in which a repair ends or holds, with fake activities."""

import pytest
from temporalio.exceptions import ApplicationError

from activities.faults import CannotRun, NeedsModel, Paused, Refused, Superseded
from regreen.records.ledger import Fix, Record, Request
from regreen.records.messages import (
    Case,
    CiFailure,
    LocalRepair,
    Outcome,
    Purpose,
    Remedy,
    RepairResult,
    Reproduction,
    Source,
)
from regreen.repair.endings import Found
from regreen.settings.policy import Policy
from regreen.triage.ci import Light
from regreen.triage.report import Action, Decision, hold
from tests.support.fake_repair import FAILS, RED
from tests.support.views import BASE, HEAD, NOW, OURS, check, commit
from workflows.repair.local import RepairCheckout
from workflows.repair.pause import LONGEST_HOLD

PASSES_HERE = Reproduction(outcome=Outcome.NOT_REPRODUCED)
COMMENT = ({"id": "1", "text": "Use a constant."},)
OUTAGE = ApplicationError("GitHub answered 502.", type="Unavailable")


@pytest.mark.parametrize(
    ("policy", "pull", "outcome"),
    [
        ({}, {"is_fork": True}, Outcome.REFUSED),
        ({}, {"labels": ["regreen:hold"]}, Outcome.REFUSED),
        ({}, {"commits": [commit(author="sam")]}, Outcome.REFUSED),
        ({}, {"ledger_tampered": True}, Outcome.REFUSED),
        ({"sandbox": False}, {}, Outcome.REFUSED),
        ({}, {"is_open": False}, Outcome.SUPERSEDED),
    ],
)
async def test_what_is_not_ours_to_repair_is_only_read(fake, policy, pull, outcome):
    assert (await fake.run(policy, pull)).outcome == outcome
    assert [name for name, _ in fake.calls] == ["was_reset", "read_pull"]


async def test_a_pull_request_that_has_turned_green_gets_no_comment(fake):
    assert (await fake.run(pull={"checks": [check()]})).outcome == Outcome.SUPERSEDED
    assert not fake.calls_to("write_ledger")


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ({"fetch_logs": [(CiFailure(name="test", advice="Add the secret."),)]}, Outcome.CANNOT_RUN),
        ({"reproduce": [Reproduction(outcome=Outcome.BASE_RED)]}, Outcome.BASE_RED),
        ({"reproduce": [CannotRun("No Go.")]}, Outcome.CANNOT_RUN),
        ({"attempt_fix": [NeedsModel("No key.")]}, Outcome.NEEDS_MODEL),
        ({"clone": [OUTAGE]}, Outcome.DEFERRED),
        ({"clone": [ApplicationError("A bug.", type="Bug")]}, Outcome.INTERNAL_ERROR),
        ({"push": [Superseded("It moved.")]}, Outcome.SUPERSEDED),
        ({"push": [Refused("It is protected.")]}, Outcome.REFUSED),
    ],
)
async def test_an_ending_is_told_in_the_result_and_the_ledger(fake, script, outcome):
    fake.script(**script)

    result = await fake.run()

    assert (result.outcome, fake.ledger.outcome, result.commit) == (outcome, outcome, "")
    assert bool(fake.ledger.retry_after) == (outcome in (Outcome.DEFERRED, Outcome.CANNOT_RUN))


async def test_a_bug_in_the_workflow_ends_it_and_says_where(fake, monkeypatch):
    monkeypatch.setattr("workflows.repair.attempts.feedback", lambda *_: Record().but(outcom="fixed"))

    result = await fake.run()

    assert result.outcome == fake.ledger.outcome == Outcome.INTERNAL_ERROR
    assert "a bug in Regreen" in result.reason
    assert "TypeError at values.py" in result.reason


async def test_a_fault_at_the_very_end_keeps_the_outcome(fake):
    fake.script(write_ledger=[None, None, OUTAGE])

    result = await fake.run()

    assert result.outcome == Outcome.FIXED
    assert "stopped short: GitHub answered 502." in result.reason


async def test_a_run_that_was_reset_does_not_erase_the_commits_of_the_first(fake):
    fake.script(make_commits=[Superseded("It moved.")], read_pull_status=[fake.status(recorded_commits=(OURS,))] * 2)

    assert (await fake.run()).outcome == Outcome.SUPERSEDED
    assert fake.ledger.outcome is None


@pytest.mark.parametrize(
    ("pull", "reply", "reruns", "told"),
    [
        ({}, None, 1, "gets one re-run"),
        ({}, Refused("No permission."), 1, "by hand. No permission."),
        ({"ledger": Record(rerun=Request(head=HEAD, at=NOW))}, None, 0, "Nothing was changed"),
        ({"checks": [RED[0].but(run_id=0)]}, None, 0, "Nothing was changed"),
    ],
)
async def test_a_failure_that_does_not_reproduce_gets_one_rerun_at_most(fake, pull, reply, reruns, told):
    fake.script(reproduce=[PASSES_HERE], rerun_failed=[reply])

    result = await fake.run(pull=pull)

    assert (result.outcome, len(fake.calls_to("rerun_failed"))) == (Outcome.NOT_REPRODUCED, reruns)
    assert told in result.reason


async def test_nothing_is_pushed_where_github_would_merge_it_unreviewed(fake):
    fake.script(read_pull_status=[fake.status(merges_itself=True)])

    assert (await fake.run()).outcome == Outcome.REFUSED
    assert not fake.calls_to("push")


@pytest.mark.parametrize(
    ("status", "told"),
    [
        ({"light": Light.PENDING}, "has not judged the fix within"),
        ({"light": Light.BLOCKED}, "It is blocked."),
        ({"light": Light.RED, "base_fails_alike": True}, "The same fails on the base."),
        ({"is_open": False}, "closed"),
        ({"is_open": False, "is_merged": True}, "merged"),
        ({"head": "d" * 40}, "moved on"),
        ({"has_conflict": True}, "conflicts"),
    ],
)
async def test_what_is_no_verdict_on_the_fix_spends_no_attempt(fake, status, told):
    fake.script(read_pull_status=[fake.status(), *[fake.status(**status)] * 100])

    result = await fake.run()

    assert (result.outcome, result.attempts) == (Outcome.FIXED, 1)
    assert told in result.reason


async def test_red_ci_on_the_head_before_our_push_is_not_about_the_fix(fake):
    fake.script(read_pull_status=[fake.status(), fake.status(Light.RED, head=HEAD)])

    result = await fake.run()

    assert result.attempts == 1
    assert "CI is green" in result.reason


@pytest.mark.parametrize(("limit", "outcome"), [(1, Outcome.GAVE_UP), (2, Outcome.FIXED)])
async def test_red_ci_feeds_the_attempts_that_remain(fake, limit, outcome):
    fake.script(read_pull_status=[fake.status(), fake.status(Light.RED)])

    result = await fake.run({"max_attempts": limit})

    assert (result.outcome, [order.lease for order in fake.calls_to("push")]) == (
        outcome,
        [HEAD, "commit of patch 1"][:limit],
    )
    assert "What CI printed." in result.trials[0].objections[0]


@pytest.mark.parametrize(("limit", "concerns"), [(1, ("A review comment was not taken up.",)), (2, ())])
async def test_a_review_comment_is_taken_up_or_becomes_a_concern(fake, limit, concerns):
    fake.script(read_remarks=[COMMENT])

    result = await fake.run({"max_attempts": limit, "review_wait": "10m"})

    assert (result.outcome, result.attempts, fake.ledger.concerns) == (Outcome.FIXED, limit, concerns)
    assert fake.calls_to("read_remarks")[-1].seen == ("1",) * (limit - 1)


@pytest.mark.parametrize(
    ("policy", "decision", "merged", "told"),
    [
        ({}, Decision(action=Action.MERGE, reason=""), False, "waits for your review"),
        ({"auto_merge": True, "max_merges": 0}, Decision(action=Action.MERGE, reason=""), False, "your review"),
        ({"auto_merge": True, "standalone_fix": True}, Decision(action=Action.MERGE, reason=""), False, "in #2"),
        ({"auto_merge": True}, Decision(action=Action.MERGE, reason=""), True, "Merged."),
        ({"auto_merge": True}, Decision(action=Action.ENQUEUE, reason=""), False, "merge queue"),
        ({"auto_merge": True}, hold("It has a concern."), False, "It has a concern."),
    ],
)
async def test_a_fix_is_merged_only_if_the_policy_and_the_rules_say_so(fake, policy, decision, merged, told):
    fake.script(merge_pull=[decision])

    result = await fake.run(policy)

    assert result.merged == merged
    assert told in result.reason


@pytest.mark.parametrize(
    ("script", "outcome"), [({"reproduce": [PASSES_HERE]}, Outcome.VERIFIED), ({}, Outcome.FAILS_LOCALLY)]
)
async def test_verifying_merges_only_what_passes_here_and_changes_nothing(fake, script, outcome):
    fake.script(**script)

    result = await fake.run(pull={"checks": [check()]}, purpose=Purpose.VERIFY)

    assert (result.outcome, result.merged, result.attempts) == (outcome, outcome == Outcome.VERIFIED, 0)


@pytest.mark.parametrize(
    ("found", "outcome", "attempts", "opened"),
    [
        (Found(), Outcome.FIXED, 1, 1),
        (Found(number=2, is_open=True), Outcome.FIXED, 0, 0),
        (Found(number=2), Outcome.GAVE_UP, 0, 0),
        (Found(tip=OURS), Outcome.FIXED, 0, 1),
        (Found(tip="d" * 40), Outcome.REFUSED, 0, 0),
    ],
)
async def test_a_red_base_gets_one_pull_request_of_ours_at_most(fake, found, outcome, attempts, opened):
    fake.script(find_own_pull=[found])

    result = await fake.run({}, {"ledger": Record(commits=(OURS,))}, {"checks": RED}, purpose=Purpose.FIX_BASE)

    assert (result.outcome, result.attempts, len(fake.calls_to("open_own_pull"))) == (outcome, attempts, opened)


async def test_a_fix_that_the_bot_overwrote_comes_back_for_free_with_its_cause(fake):
    fake.script(recover_patch=[Remedy(patch="earlier", summary="")])

    result = await fake.run(pull={"ledger": Record(commits=(OURS,), fixes=(Fix(author="attempt 1", cause="Why."),))})

    assert (result.patch, result.attempts, [fix.cause for fix in fake.ledger.fixes]) == ("earlier", 0, ["Why."])


@pytest.mark.parametrize(("light", "attempts"), [(Light.GREEN, 0), (Light.RED, 1)])
async def test_a_fix_that_an_earlier_run_pushed_waits_for_ci(fake, light, attempts):
    def ci_ends(pull):
        fake.view = fake.view.but(pull=fake.view.pull.but(checks=tuple(RED)))
        return fake.status(light)(pull)

    fake.script(read_pull_status=[ci_ends])

    result = await fake.run(pull={"checks": [], "ledger": Record(commits=(HEAD,))})

    assert (result.outcome, result.attempts) == (Outcome.FIXED, attempts)


@pytest.mark.parametrize(("script", "remembered"), [({}, [Outcome.FIXED]), ({"clone": [OUTAGE]}, [])])
async def test_a_dry_run_writes_nothing_and_remembers_only_findings(fake, script, remembered):
    fake.script(**script)

    await fake.run({"dry_run": True})

    assert [each.result.outcome for each in fake.calls_to("remember_dry_run")] == remembered
    assert not fake.calls_to("push")
    assert all(entry.permit.policy.dry_run for entry in fake.calls_to("write_ledger"))  # which the gate drops


@pytest.mark.parametrize(("head", "calls", "attempts"), [(HEAD, 0, 0), (OURS, 2, 0), (OURS, 0, 1)])
async def test_a_dry_run_is_repeated_only_for_a_new_head_and_if_it_was_free(fake, head, calls, attempts):
    fake.script(recall_dry_run=[RepairResult(repo="", head=head, outcome=Outcome.FIXED, usage={"calls": calls})])

    assert (await fake.run({"dry_run": True})).attempts == attempts


@pytest.mark.parametrize("dry_run", [False, True])
async def test_no_activity_only_asks_about_a_pause_and_a_dry_run_heeds_none(fake, dry_run):
    await fake.run({"dry_run": dry_run})

    assert not fake.calls_to("check_pause")
    asked = fake.calls_to("reserve_tokens") + fake.calls_to("review_patch")
    assert [each.pause_of for each in asked] == ["" if dry_run else "acme/api"] * 2


@pytest.mark.parametrize("step", ["reserve_tokens", "write_ledger", "review_patch", "push"])
async def test_a_pause_holds_a_write_or_a_call_to_the_model_until_it_is_lifted(fake, step):
    fake.script(**{step: [Paused("Freeze")]}, check_pause=["Freeze", "Freeze"])

    result = await fake.run()

    names = [name for name, _ in fake.calls]
    assert names[names.index(step) :][:5] == [step, *["check_pause"] * 3, step]
    assert (result.outcome, result.attempts) == (Outcome.FIXED, 1)


async def test_a_pause_that_lasts_ends_the_repair_with_nothing_spent(fake):
    fake.script(reserve_tokens=[Paused("Freeze")], check_pause=["Freeze"] * 1_000)

    assert (await fake.run()).outcome == Outcome.SUPERSEDED
    assert fake.now - NOW >= LONGEST_HOLD
    assert not fake.calls_to("attempt_fix") + fake.calls_to("write_ledger")


@pytest.mark.parametrize(
    ("asked", "script", "outcome"),
    [
        ({}, {}, Outcome.FIXED),
        ({"brief_only": True}, {}, Outcome.BRIEF),
        ({"patch": "mine"}, {}, Outcome.FIXED),
        ({"patch": "mine"}, {"verify": [FAILS]}, Outcome.REJECTED),
        ({}, {"verify": [FAILS] * 3}, Outcome.GAVE_UP),
        ({}, {"clone": [OUTAGE]}, Outcome.CANNOT_RUN),
        ({}, {"clone": [ApplicationError("A bug.", type="Bug")]}, Outcome.INTERNAL_ERROR),
    ],
)
async def test_a_local_repair_ends_without_long_retries(fake, asked, script, outcome):
    request = LocalRepair(case=Case(source=Source(repo="/api", head=HEAD, base=BASE), policy=Policy()), **asked)
    fake.script(**script)

    assert (await RepairCheckout(request).run(request)).outcome == outcome
    assert fake.options["clone"]["retry_policy"].maximum_attempts == 5
