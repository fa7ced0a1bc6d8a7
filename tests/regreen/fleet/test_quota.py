from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from regreen.fleet.quota import owners_points, quota_warning, schedules_points
from regreen.settings.policy import parse_duration

QUARTER = timedelta(minutes=15)


def warning_for(*, busy=0, idle=0):
    return quota_warning(owners_points(listed=busy + idle, busy=busy, idle=idle, every=QUARTER), QUARTER)


def test_the_warning_goes_by_the_repositories_that_have_a_bots_pull_request():
    assert warning_for(idle=10_000) is None
    assert warning_for(busy=150, idle=850) is None
    assert "leaves little of" in warning_for(busy=300)
    assert "7,248 points an hour, which exceeds" in warning_for(busy=600)


def test_repositories_that_are_watched_by_name_add_up():
    assert "exceeds" in quota_warning(schedules_points([QUARTER] * 600), QUARTER)


@given(st.integers(1, 50_000), st.integers(1, 7_200))
def test_the_interval_that_a_warning_suggests_needs_no_warning(busy, seconds):
    def warning(every):
        return quota_warning(owners_points(listed=busy, busy=busy, idle=0, every=every), every)

    if first := warning(timedelta(seconds=seconds)):
        assert warning(parse_duration(first.split()[-1].rstrip("."))) is None
