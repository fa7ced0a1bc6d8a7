"""Real repairs whose push would hand a secret to the update."""

import asyncio

import pytest

from activities.temporal.runs import result_so_far
from regreen.records.ledger import read_comment
from regreen.records.messages import Approval, Outcome
from regreen.triage.report import Action
from tests.support.broken_update import FIXED_APP, WITH_A_SECRET, add_broken_update, right
from tests.support.histories import with_key


async def waiting(regreen):
    while not (result := await result_so_far(regreen.running)):
        assert not (await regreen.running.describe()).close_time, (await regreen.running.result()).reason
        await asyncio.sleep(0.1)
    return result


async def test_only_a_writers_comment_has_it_pushed_as_our_account_signed_and_signed_off(regreen, stand_ins):
    contents = WITH_A_SECRET | {".github/dco.yml": "require: {members: true}\n"}
    github, pull = stand_ins.github, add_broken_update(stand_ins, contents=contents, ruleset={"signatures": True})
    stand_ins.gemini.script(attempts=[right()])
    await regreen.start()
    command = f"/regreen approve {(await waiting(regreen)).patch_id}"
    assert [part for part in (command, "+import json", "DEPLOY_KEY") if part not in pull.comments[0].body] == []

    github.comment(pull, command, by="passer-by")
    github.comment(pull, command, by="other-app[bot]")
    github.edit(github.comment(pull, "Hm.", by="sam"), command, by="other-app[bot]")
    held = await regreen.scan()
    assert (held.action, held.needs_person, github.written("push")) == (Action.HOLD, True, [])

    github.comment(pull, f"{command} I read the release.", by="sam")
    assert (await regreen.scan_and_repair()).outcome == Outcome.FIXED
    assert (pull.repo.read("app.py", pull.head), pull.repo.signatures[pull.head]) == (FIXED_APP, True)
    assert "\nSigned-off-by: regreen-bot <" in pull.repo.store.commit(pull.head).message
    assert "by sam. I read the release." in pull.comments[0].body
    assert read_comment(pull.comments[0].body).commits == (pull.head,)


@pytest.mark.slow
async def test_a_signal_approves_only_if_it_is_sealed(regreen, stand_ins):
    pull = add_broken_update(stand_ins, contents=WITH_A_SECRET)
    stand_ins.gemini.script(attempts=[right()])
    await regreen.start()
    patch_id = (await waiting(regreen)).patch_id
    stranger = with_key(regreen.client, None).get_workflow_handle(regreen.running.id)
    assert not any(b"import json" in event.SerializeToString() for event in (await stranger.fetch_history()).events)

    await stranger.signal("approve", Approval(patch=patch_id, by="a stranger"))
    await waiting(regreen)
    assert not stand_ins.github.written("push")
    await regreen.running.signal("approve", Approval(patch=patch_id, by="the operator"))
    assert (await regreen.running.result()).outcome == Outcome.FIXED
    assert "by the operator" in pull.comments[0].body


@pytest.mark.slow
@pytest.mark.parametrize("length", [0, 30_000], ids=["from the ledger", "from the earlier run"])
async def test_a_rebase_costs_no_second_attempt_and_no_second_approval(regreen, stand_ins, length):
    github, pull = stand_ins.github, add_broken_update(stand_ins, contents=WITH_A_SECRET)
    words = " ".join(str(number * 7_919**3 % 99_991) for number in range(length // 4))
    stand_ins.gemini.script(attempts=[right(words)])
    await regreen.start()
    github.comment(pull, f"/regreen approve {(await waiting(regreen)).patch_id}")
    assert bool(read_comment(pull.comments[0].body).held.packed) == (not length)
    github.push_to_base(pull.repo, {"README.md": "Hello.\n"})
    [(_, check)] = pull.repo.checks(github.force_push(pull))
    check.conclusion = "failure"

    assert (await regreen.scan_and_repair()).outcome == Outcome.SUPERSEDED
    assert not github.written("push")
    assert (await regreen.scan_and_repair()).outcome == Outcome.FIXED
    assert (len(github.written("push")), len(stand_ins.gemini.calls)) == (1, 2)
    assert pull.repo.store.commit(pull.head).author.name == "regreen-bot"
