from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.fleet.fleet import Listed, OwnerWatch, RecentPulls, Reconciliation, RepositoryEntry, Watch, offset_within
from regreen.settings.policy import Policy, parse_duration
from regreen.text.wording import spell_duration
from regreen.triage.accounts import Account

NOW = datetime(2026, 1, 1, tzinfo=UTC)
QUARTER = timedelta(minutes=15)


@pytest.mark.parametrize(
    ("filters", "is_wanted"),
    [
        ({}, True),
        ({"include": ["api-*"]}, True),
        ({"include": ["acme/api-*"]}, True),
        ({"include": ["api"]}, False),
        ({"include": ["api-*"], "exclude": ["*-docs"]}, False),
        ({"topics": ["go", "python"]}, True),
        ({"topics": ["go"]}, False),
    ],
)
def test_filters_choose_repositories(filters, is_wanted):
    assert OwnerWatch(owner="acme", **filters).wants("Acme/API-Docs", ["Python"]) == is_wanted


def test_a_fleet_is_spread_over_its_interval():
    per_minute = Counter(offset_within(QUARTER, f"acme/r{n}") // timedelta(minutes=1) for n in range(1_500))
    assert set(per_minute) == set(range(15))
    assert max(per_minute.values()) < 140


@pytest.mark.parametrize(
    ("pulls", "is_busy"),
    [
        (RecentPulls(), False),
        (RecentPulls(authors=(Account(login="sam"), Account(login="github-actions[bot]", is_app=True))), False),
        (RecentPulls(authors=(Account(login="sam"), Account(login="renovate[bot]", is_app=True))), True),
        (None, True),
    ],
)
def test_a_listing_calls_a_repository_idle_only_when_it_can_tell(pulls, is_busy):
    assert Listed(id=1, name="acme/api", pulls=pulls).may_be_busy(Policy().bots) == is_busy


@pytest.mark.parametrize(
    ("previous_at", "refresh", "expected"),
    [
        (NOW, False, {"acme/lively"}),
        (NOW - timedelta(days=2), False, {"acme/lively", "acme/crowded"}),
        (None, False, {"acme/lively", "acme/crowded"}),
        (NOW, True, {"acme/lively", "acme/crowded"}),
    ],
)
def test_pull_requests_that_no_listing_has_seen_call_for_a_pass(previous_at, refresh, expected):
    cut_off_at = {"acme/lively": NOW, "acme/crowded": NOW - timedelta(days=1), "acme/calm": None}
    listed = [Listed(id=1, name=name, pulls=RecentPulls(cut_off_at=at)) for name, at in cut_off_at.items()]
    watch = OwnerWatch(owner="acme")
    selection = watch.select(listed).but(busy=())
    order = Reconciliation(watch=watch, selection=selection, refresh=refresh, previous_at=previous_at)
    assert selection.needing_a_pass(seen_until=order.seen_until) == expected


@pytest.mark.parametrize(("every", "interval"), [("15m", "12h"), ("1h", "1d"), ("7d", "7d")])
def test_only_a_repository_that_a_listing_covers_slows_down(every, interval):
    by_name = RepositoryEntry(watch=Watch(every=parse_duration(every)), pause="Audit")
    found = by_name.but(watch=by_name.watch.but(found_by_owner=True))
    assert found.idle().watch.interval == parse_duration(interval)
    assert (by_name.idle(), found.idle().awake(), RepositoryEntry().idle()) == (by_name, found, RepositoryEntry())


@given(st.integers(0, 10**8))
def test_a_duration_is_spelt_as_it_can_be_typed(seconds):
    assert parse_duration(spell_duration(timedelta(seconds=seconds))).total_seconds() == seconds
