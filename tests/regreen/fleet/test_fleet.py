from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.fleet.fleet import OwnerWatch, offset_within, quota_warning
from regreen.settings.policy import parse_duration
from regreen.text.wording import spell_duration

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


def test_the_quota_warning_grows_with_the_fleet():
    assert quota_warning(600, QUARTER) is None
    assert "leaves little of" in quota_warning(1_000, QUARTER)
    assert "exceeds" in quota_warning(2_000, QUARTER)


@given(st.integers(1, 50_000), st.integers(1, 7_200))
def test_the_interval_that_a_warning_suggests_needs_no_warning(repositories, seconds):
    if warning := quota_warning(repositories, timedelta(seconds=seconds)):
        assert quota_warning(repositories, parse_duration(warning.split()[-1].rstrip("."))) is None


@given(st.integers(0, 10**8))
def test_a_duration_is_spelt_as_it_can_be_typed(seconds):
    assert parse_duration(spell_duration(timedelta(seconds=seconds))).total_seconds() == seconds
