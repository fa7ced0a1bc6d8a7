"""Real repairs of a failure that only CI can show."""

import pytest

from regreen.records.messages import Outcome, Tally
from regreen.triage.report import Action
from tests.support.broken_update import attempts_recorded, ledger_of
from tests.support.windows import FIXED_APP, add_update_broken_on_windows, right_on_windows, wrong_on_windows


async def test_a_failure_on_windows_alone_goes_from_red_to_a_held_fix(regreen, stand_ins):
    pull = add_update_broken_on_windows(stand_ins)
    stand_ins.gemini.script(attempts=[wrong_on_windows(), right_on_windows()])

    result = await regreen.scan_and_repair(auto_merge=True, poll_interval="0.2s")

    assert (result.outcome, result.attempts, result.on_update) == (Outcome.FIXED, 2, Tally(passed=1)), result.reason
    first, _, second, _ = (call.opening for call in stand_ins.gemini.calls)
    assert "has no attribute 'json'" in first
    assert 'os.environ.get("OS")' in first  # the code that the log points at
    assert "has no attribute 'trim'" in second
    assert pull.repo.read("app.py", pull.head) == FIXED_APP
    assert {run.name: run.conclusion for _, run in pull.repo.checks(pull.head)}["windows"] == "success"
    assert "proved by CI only" in pull.comments[0].body

    later = await regreen.scan(auto_merge=True)
    assert (later.action, pull.merged) == (Action.HOLD, False)
    assert "proved by CI only" in later.reason


@pytest.mark.slow
async def test_giving_up_hands_the_branch_back_to_the_bot_and_starts_no_further_repair(regreen, stand_ins):
    pull = add_update_broken_on_windows(stand_ins)
    bots_head = pull.head
    stand_ins.gemini.script(attempts=[wrong_on_windows()])

    result = await regreen.scan_and_repair(max_attempts=1, poll_interval="0.2s")

    assert (result.outcome, pull.head, len(stand_ins.github.written("push"))) == (Outcome.GAVE_UP, bots_head, 2)
    assert (ledger_of(pull).commits, attempts_recorded(pull)) == ((), 1)
    stand_ins.github.actions.wait()
    later = await regreen.scan(max_attempts=1)
    assert (later.action, later.repair_id) == (Action.HOLD, "")
    assert f"back at {bots_head[:7]}" in later.reason
