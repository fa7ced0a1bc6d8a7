"""The wait for approval, with fake activities."""

from datetime import timedelta

from activities.faults import Paused, Superseded
from regreen.records.messages import Approval, Outcome, Verdict
from regreen.repair.approval import Clearance
from regreen.triage.ci import Light
from tests.support.views import NOW

ASK = Clearance(reasons=("It would get a secret.",))
MOVED = Clearance(obstacle="The head moved.")


def signalling(fake, patch=None):
    def reply(request):
        fake.workflow.approve(patch or f" {request.patch_id.upper()} ")
        return ASK

    return reply


async def test_with_no_approval_nothing_is_pushed_and_the_ledger_keeps_the_patch(fake):
    fake.clear_push = signalling(fake, "ffffffffffff")
    result = await fake.run()

    assert (result.outcome, fake.calls_to("make_commits")) == (Outcome.SUPERSEDED, [])
    assert fake.now - NOW == timedelta(days=14)
    assert (len(fake.calls_to("attempt_fix")), len(fake.calls_to("write_ledger"))) == (1, 3)
    assert (bool(fake.ledger.held.packed), fake.ledger.held.reasons) == (True, ())


async def test_each_patch_needs_an_approval_of_its_own(fake):
    fake.script(
        clear_push=[signalling(fake), ASK, ASK, MOVED], read_pull_status=[fake.status(), fake.status(Light.RED)]
    )
    await fake.run()

    assert [order.delivery.patch for order in fake.calls_to("push")] == ["patch 1"]
    assert [request.is_approved for request in fake.calls_to("clear_push")] == [False, True, False, False]


async def test_a_push_that_a_pause_has_held_is_judged_again(fake):
    fake.script(clear_push=[Clearance(), ASK, MOVED], push=[Paused("Frozen.")], check_pause=["Frozen."] * 20)
    result = await fake.run()

    assert (result.outcome, fake.tip) == (Outcome.SUPERSEDED, fake.view.pull.head)
    assert [request.has_waited for request in fake.calls_to("clear_push")] == [False, True, True]


async def after_a_rebase(fake, **replies):
    """The fix is approved, but the head moves before it is pushed."""
    fake.script(
        clear_push=[ASK, lambda request: ASK.but(approval=Approval(patch=request.patch_id, by="sam"))],
        make_commits=[Superseded("The head moved.")],
    )
    await fake.run()
    ledger, fake.calls = fake.ledger, []
    fake.script(clear_push=[lambda request: ASK if request.is_approved else MOVED], **replies)
    return await fake.run(pull={"ledger": ledger})


async def test_after_a_rebase_the_same_patch_is_proved_again_and_stays_approved(fake):
    assert (await after_a_rebase(fake)).outcome == Outcome.FIXED
    assert ([each.patch for each in fake.calls_to("verify")], fake.calls_to("attempt_fix")) == (["patch 1"], [])
    assert (fake.ledger.held, fake.ledger.approvals[0].by) == (None, "sam")


async def test_the_approval_does_not_pass_to_the_patch_that_replaces_it(fake):
    await after_a_rebase(fake, verify=[Verdict(failure="Red on the new base.")])
    assert (len(fake.calls_to("attempt_fix")), fake.calls_to("push")) == (1, [])
