"""`merge_window`: the times of the week at which merges may happen."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

BOTH = "&"  # joins the operator's window and a repository's
_EITHER = ";"
MAX_CHARS = 500
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOURS = re.compile(r"(?<![\w:])(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?(?![\w:])")
_WHOLE_DAY = timedelta(days=1)
_FORM = 'must be days, hours or both, and then a time zone, such as "Mon-Fri 09:00-17:00 Europe/Berlin"'


class _Period(NamedTuple):
    days: frozenset[int]  # on which it begins
    start: timedelta
    end: timedelta
    zone: ZoneInfo

    def includes(self, moment: datetime) -> bool:
        local = moment.astimezone(self.zone)
        day, clock = local.weekday(), timedelta(hours=local.hour, minutes=local.minute)
        began_today = day in self.days and self.start <= clock < self.end
        return began_today or ((day - 1) % len(_DAYS) in self.days and clock + _WHOLE_DAY < self.end)


def is_within(window: str, moment: datetime) -> bool:
    return all(any(period.includes(moment) for period in periods) for periods in read_window(window))


def read_window(window: str) -> list[list[_Period]]:
    """A moment must be in one period of each list."""
    return [list(_periods(part)) for part in window.split(BOTH) if window]


def _periods(written: str) -> Iterator[_Period]:
    times, _, name = " ".join(written.split()).rpartition(" ")
    if not times:
        raise ValueError(_FORM)
    if name.lower() not in _zones():
        raise ValueError("must end in a time zone that this machine knows, such as Europe/Berlin or UTC")
    for text in re.sub(r" ?[-\N{EN DASH}] ?", "-", times.lower()).split(_EITHER):
        hours, days = _HOURS.findall(text), _HOURS.sub("", text).replace(",", " ").split()
        if not hours and not days:
            raise ValueError(_FORM)
        weekdays = frozenset(day for span in days or ["mon-sun"] for day in _days_in(span))
        for span in hours or [("0", "", "24", "")]:
            yield _Period(weekdays, *_bounds(*(int(number or 0) for number in span)), ZoneInfo(_zones()[name.lower()]))


def _bounds(hour: int, minute: int, end_hour: int, end_minute: int) -> tuple[timedelta, timedelta]:
    start, end = timedelta(hours=hour, minutes=minute), timedelta(hours=end_hour, minutes=end_minute)
    if start >= _WHOLE_DAY or end > _WHOLE_DAY or start == end:
        raise ValueError("must have two different times of day from 00:00 to 24:00, such as 09:00-17:00")
    return start, end if end > start else end + _WHOLE_DAY


def _days_in(span: str) -> list[int]:
    first, dash, last = span.partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + offset) % len(_DAYS) for offset in range((end - start) % len(_DAYS) + 1)]


def _day(word: str) -> int:
    fitting = [number for number, name in enumerate(_DAYS) if name.startswith(word)]
    if len(fitting) != 1:
        raise ValueError(_FORM)
    return fitting[0]


@cache
def _zones() -> dict[str, str]:
    """`localtime` would differ between workers."""
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
