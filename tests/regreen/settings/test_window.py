from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.settings.policy import Policy, parse_flags
from regreen.settings.repository import tighten
from regreen.settings.window import is_within
from regreen.values import UserError

OFFICE = "Mon-Fri 09:00-17:00 Europe/Berlin"
MOMENTS = st.datetimes(
    datetime.fromisoformat("2026-01-01"), datetime.fromisoformat("2030-01-01"), timezones=st.just(UTC)
)


@pytest.mark.parametrize(
    ("window", "inside", "outside"),
    [
        (OFFICE, "2026-06-01 07:00", "2026-06-01 15:00"),
        (OFFICE, "2026-01-05 15:59", "2026-01-05 07:59"),
        ("  monday - FRIDAY  9 \N{EN DASH} 17 europe/berlin ", "2026-06-05 07:00", "2026-06-06 07:00"),
        ("Fri 22:00-02:00 UTC", "2026-06-06 01:59", "2026-06-05 01:00"),
        ("Sat-Mon, Wed utc", "2026-06-07 23:59", "2026-06-02 00:00"),
        ("09:00-12:00, 13:00-24:00 UTC", "2026-06-07 23:59", "2026-06-07 12:30"),
        ("Mon-Thu 9-17; Fri 9-12 America/Port-au-Prince", "2026-06-04 20:00", "2026-06-05 20:00"),
    ],
)
def test_a_window_is_read_as_people_write_it(window, inside, outside):
    window = parse_flags({"merge_window": window})["merge_window"]
    assert [is_within(window, datetime.fromisoformat(f"{each}Z")) for each in (inside, outside)] == [True, False]


@pytest.mark.parametrize(
    "window",
    ["09:00-17:00", "Mon-Fri 09:00-17:00", "UTC", "S UTC", "9-25 UTC", "9-9 UTC", "9am-5pm UTC", "Mon; UTC", "&"],
)
def test_a_window_in_doubt_is_refused(window):
    with pytest.raises(UserError, match="merge_window must"):
        parse_flags({"merge_window": window})


@given(MOMENTS)
def test_a_repository_can_only_narrow_the_window(moment):
    both = tighten(Policy(merge_window=OFFICE), 'merge_window = "Tue-Sun 12-20 UTC"').merge_window
    local = moment.astimezone(ZoneInfo("Europe/Berlin"))
    assert is_within(both, moment) == (1 <= local.weekday() <= 4 and moment.hour >= 12 and 9 <= local.hour < 17)
