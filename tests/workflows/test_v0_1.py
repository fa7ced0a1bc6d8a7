"""The steps that runs of 0.1.0 took where no stored history shows them. These answers never change."""

import pytest

from regreen.records.ledger import Record
from regreen.records.messages import CiFailure, Purpose
from regreen.triage.report import Assessment, Decision
from regreen.triage.snapshot import State
from tests.support.views import HEAD, check, commit, view
from workflows import v0_1

FAILED = check(state=State.FAILED)


@pytest.mark.parametrize(
    ("policy", "pull", "step"),
    [
        ({}, {}, "update"),
        ({"fix_base": True}, {}, "base"),
        ({"fix_base": True}, {"in_merge_queue": True}, "update"),
        ({"fix_base": True}, {"merge_state": "UNKNOWN"}, "update"),
        ({"fix_base": True, "allowed_dependencies": ["other"]}, {}, "update"),
        ({"ignored_checks": ["test"]}, {}, "nothing"),
        ({}, {"checks": [FAILED, check(id=2)]}, "nothing"),
        ({}, {"checks": [FAILED, check("renovate/stability-days", State.RUNNING)]}, "nothing"),
        ({}, {"checks": [FAILED, check("hung", State.RUNNING)]}, "update"),
        ({}, {"checks": [], "ledger": Record(commits=(HEAD,))}, "wait"),
        ({}, {"commits": [commit(author="sam")]}, "refuse"),
        ({}, {"labels": ["regreen:hold"]}, "refuse"),
        ({}, {"ledger_tampered": True}, "refuse"),
    ],
)
def test_a_repair_goes_on_as_it_did(policy, pull, step):
    plan = v0_1.plan(view(policy, {"checks": [FAILED]}, **{"checks": [FAILED]} | pull), Purpose.FIX, is_fresh=False)
    steps = {"refuse": plan.obstacle, "wait": plan.awaits_ci, "base": plan.fixes_base, "update": plan.is_broken}
    assert next((name for name, is_due in steps.items() if is_due), "nothing") == step


def test_a_withheld_secret_ends_a_repair_as_it_did():
    withheld = CiFailure(name="test", digest="Secret source: Dependabot\nNPM_TOKEN is not set")
    assert v0_1.advice([withheld])
    assert not v0_1.advice([withheld, CiFailure(name="lint", digest="E501")])


def test_a_pass_takes_turns_as_it_did():
    decisions = [("rebase", "behind")] * 2 + [("fix_base", "base_red")] * 2
    pulls = [
        Assessment(pull=view(number=number).pull, decision=Decision(action=action, cause=cause, reason=""))
        for number, (action, cause) in enumerate(decisions, 1)
    ]
    assert set(v0_1.turns(pulls)) == {2, 4}
