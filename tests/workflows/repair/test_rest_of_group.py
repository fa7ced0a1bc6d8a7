"""A red group: its culprits are named, and if no fix holds the rest get a pull request."""

import pytest

from activities.faults import Refused
from regreen.records.messages import Approval, Outcome, Trial
from regreen.repair.approval import Clearance
from regreen.repair.endings import Found
from regreen.repair.trials import REST_OF_GROUP
from tests.support.broken_update import REPO, WITH_A_SECRET, add_broken_group, ledger_of, wrong
from tests.support.fake_repair import FAILS, PASSES, FakeRepair
from tests.support.workloads import a_group_that_no_fix_holds_for
from tests.workflows.repair.test_approval import waiting

REST = Trial(author=REST_OF_GROUP, patch="take it back", verdict=PASSES)
GROUP = FakeRepair.reproduce.but(culprits=("jinja2",), rest=REST)


async def give_up(fake, policy=None, **replies):
    fake.script(reproduce=[GROUP], verify=[FAILS] * 3, **replies)
    result = await fake.run(policy)
    assert (result.outcome, result.culprits, result.patch) == (Outcome.GAVE_UP, ("jinja2",), "")
    return result


async def test_a_real_group_is_searched_briefed_on_its_culprit_and_proposed_without_it(regreen, stand_ins):
    a_group_that_no_fix_holds_for(stand_ins)
    result = await regreen.repair()
    assert (result.outcome, result.culprits) == (Outcome.GAVE_UP, ("itsdangerous",)), result.reason
    assert "idna" not in result.brief
    group, rest = stand_ins.github.pull(REPO).repo.pulls.values()
    assert rest.repo.read("requirements.txt", rest.head) == "idna==3.10\nitsdangerous==2.0.1\nsix==1.17.0\n"
    assert rest.title.endswith("(without itsdangerous)")
    assert "failure comes from itsdangerous" in group.comments[0].body
    assert (group.head, ledger_of(group).commits) == (result.head, ())


async def test_the_rest_goes_to_a_branch_of_ours_and_is_never_merged(fake):
    result = await give_up(fake, {"auto_merge": True})
    [push] = fake.calls_to("push")
    assert (push.delivery.patch, push.lease) == (REST.patch, "")
    assert push.branch.startswith("regreen/rest-of-pr-1-")
    assert "The rest of the group is in #2" in result.reason
    assert (fake.calls_to("merge_pull"), fake.ledger.fixes) == ([], ())


async def test_a_fixed_group_names_its_culprits_and_stays_whole(fake):
    fake.script(reproduce=[GROUP])
    assert (await fake.run()).outcome == Outcome.FIXED
    assert (fake.calls_to("open_own_pull"), fake.ledger.fixes[0].culprits) == ([], ("jinja2",))
    assert fake.calls_to("attempt_fix")[0].problem.case.culprits == ("jinja2",)


@pytest.mark.parametrize(
    ("found", "said"),
    [(Found(number=7, is_open=True), "is in #7"), (Found(number=7), "is closed"), (Found(tip="theirs"), "in the way")],
)
async def test_no_second_pull_request_is_opened(fake, found, said):
    assert said in (await give_up(fake, find_own_pull=[found])).reason
    assert fake.calls_to("push") + fake.calls_to("open_own_pull") == []


async def test_a_dry_run_proposes_nothing(fake):
    assert "A dry run" in (await give_up(fake, {"dry_run": True})).reason
    assert fake.calls_to("push") == []


async def test_a_refused_push_leaves_the_diagnosis(fake):
    reason = (await give_up(fake, push=[Refused("No new branches.")])).reason
    assert "No new branches. No fix held" in reason


async def test_the_rest_waits_for_approval_and_is_never_taken_for_a_fix_of_the_group(fake):
    ask, shown = Clearance(reasons=("It would get a secret.",)), []
    fake.clear_push = lambda _: shown.append(fake.workflow.progress().patch) or ask
    fake.script(reproduce=[GROUP], verify=[FAILS] * 3)
    assert (await fake.run()).outcome == Outcome.SUPERSEDED
    assert (fake.calls_to("push") + fake.calls_to("open_own_pull"), set(shown)) == ([], {REST.patch})

    ledger, fake.calls = fake.ledger, []
    fake.clear_push = ask.but(approval=Approval(patch=ledger.held.id, by="sam"))
    fake.script(reproduce=[GROUP])
    assert "is in #2" in (await fake.run(pull={"ledger": ledger})).reason
    assert (fake.calls_to("verify"), fake.ledger.held) == ([], None)
    assert [push.branch.startswith("regreen/rest-of") for push in fake.calls_to("push")] == [True]


@pytest.mark.slow
async def test_a_real_rest_that_would_get_a_secret_has_no_branch_until_it_is_approved(regreen, stand_ins):
    github, group = stand_ins.github, add_broken_group(stand_ins, WITH_A_SECRET)
    stand_ins.set_policy(max_attempts=1)
    stand_ins.gemini.script(attempts=[wrong()])
    await regreen.start()
    held = await waiting(regreen)
    assert "+itsdangerous==2.0.1" in held.patch
    assert "DEPLOY_KEY" in group.comments[0].body
    assert (github.written("push"), len(group.repo.pulls)) == ([], 1)

    github.comment(group, f"/regreen approve {held.patch_id}", by="sam")
    assert "The rest of the group is in #2" in (await regreen.scan_and_repair()).reason
