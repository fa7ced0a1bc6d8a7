"""What a repair sets out to fix."""

from regreen.records.messages import Purpose
from regreen.repair.planning import plan_for
from regreen.triage.snapshot import State
from tests.support.views import BASE, HEAD, check, view

RED = [check(state=State.FAILED)]


def on_red_base(tip=BASE, fix_base=True):
    return view({"fix_base": fix_base}, {"checks": RED, "tip": tip}, checks=RED)


def test_retry_goes_back_to_the_base_where_that_is_what_is_repaired():
    assert plan_for(on_red_base(), Purpose.FIX).source.head == BASE
    assert plan_for(on_red_base(fix_base=False), Purpose.FIX).source.head == HEAD


def test_a_commit_to_a_base_that_stays_red_does_not_renew_the_budget():
    before, after = (plan_for(on_red_base(tip), Purpose.FIX_BASE) for tip in (BASE, "d" * 40))
    assert before.budget_key == after.budget_key
