"""The daily token budget and the memory of dry runs."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.records.messages import Outcome, RepairResult
from regreen.records.owner import MAX_REMEMBERED_BYTES, Claim, DryRun, OwnerUsage, Reservation


def claim(name, tokens, budget=100):
    return Claim(reservation=Reservation(repo="acme/api", id=name, tokens=tokens), daily_budget=budget)


def dry_run(number, key="head", patch="patch"):
    result = RepairResult(repo="acme/api", number=number, outcome=Outcome.FIXED, patch=patch)
    return DryRun(repo="acme/api", number=number, key=key, result=result)


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 150))))
def test_grants_never_exceed_the_budget(wishes):
    usage = OwnerUsage()
    for name, tokens in wishes:
        usage = usage.reserving(claim(name, tokens))
        assert usage.reserving(claim(name, tokens)) == usage
    assert sum(usage.held.values()) <= 100


def test_a_new_day_renews_the_budget_and_keeps_dry_runs():
    today = OwnerUsage().on(date(2026, 1, 1)).reserving(claim("a", 100)).remembering(dry_run(1))
    assert today.on(date(2026, 1, 1)).reserving(claim("b", 10)).held == {"a": 100}
    assert today.on(date(2026, 1, 2)).reserving(claim("b", 10)).held == {"b": 10}
    assert today.on(date(2026, 1, 2)).recall(dry_run(1))


def test_a_dry_run_is_recalled_only_under_its_key():
    assert OwnerUsage().remembering(dry_run(1)).recall(dry_run(1, key="new head")) is None


@pytest.mark.parametrize(
    ("outcome", "with_another_key", "later"),
    [(Outcome.NEEDS_MODEL, False, False), (Outcome.CANNOT_RUN, True, False), (Outcome.FIXED, True, True)],
)
def test_a_dry_run_that_the_worker_stopped_is_tried_again(outcome, with_another_key, later):
    run = dry_run(1).but(at=datetime(2026, 1, 1, tzinfo=UTC), model_key="+a")
    usage = OwnerUsage().remembering(run.but(result=run.result.but(outcome=outcome)))
    assert usage.recall(run)
    assert bool(usage.recall(run.but(model_key="+b"))) == with_another_key
    assert bool(usage.recall(run.but(at=datetime(2026, 1, 2, tzinfo=UTC)))) == later


def test_a_full_state_drops_patches_before_outcomes():
    usage = OwnerUsage()
    for number in range(8):
        usage = usage.remembering(dry_run(number, patch="x" * 250_000))
    assert len(usage.model_dump_json()) < MAX_REMEMBERED_BYTES * 1.1
    assert all(usage.recall(dry_run(number)).outcome == Outcome.FIXED for number in range(8))
