import pytest

from regreen.triage.accounts import Account
from regreen.triage.merging import BEFORE_MERGING
from regreen.triage.rules import BEFORE_CI, LEAVE_ALONE, decide
from regreen.triage.snapshot import State
from regreen.triage.verdicts import NOT_REACHED, PASSES, verdicts_on
from tests.support.views import check, commit, view


def answers(seen):
    return [(each.rule, each.verdict, each.decides) for each in verdicts_on(seen) if each.verdict != PASSES]


def test_every_rule_passes_a_pull_request_that_merges():
    assert answers(view()) == []
    assert len({each.rule for each in verdicts_on(view())}) == len(LEAVE_ALONE + BEFORE_CI + BEFORE_MERGING) + 1


def test_rules_behind_the_deciding_one_are_heard_too():
    assert answers(view(labels=["do not merge"], needs_review=True)) == [
        ("stop_label", "hold", True),
        ("needs_review", "hold", False),
    ]


def test_rules_for_merging_say_nothing_of_a_red_one():
    ci, *rest = answers(view(checks=[check(state=State.FAILED)], needs_review=True))
    assert ci == ("ci", "repair", True)
    assert [verdict for _, verdict, _ in rest] == [NOT_REACHED] * len(BEFORE_MERGING)


@pytest.mark.parametrize(
    "facts",
    [
        {"author": Account(login="sam"), "diff": None},
        {"is_open": False, "diff": None},
        {"unreadable": "No access.", "commits": [], "checks": [], "diff": None},
        {"commits": []},
        {"diff": None},
        {"labels": ["regreen:hold"]},
        {"commits": [commit(author="sam")]},
        {"mergeable": "CONFLICTING", "checks": []},
        {"merge_state": "BEHIND"},
    ],
)
def test_the_rule_that_decides_gives_the_decision_of_a_pass(facts):
    [decider] = [each for each in verdicts_on(view(**facts)) if each.decides]
    assert (decider.verdict, decider.reason) == (decide(view(**facts)).action, decide(view(**facts)).reason)
