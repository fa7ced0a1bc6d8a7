"""What watching costs of GitHub's hourly GraphQL quota."""

import math
from collections.abc import Iterable
from datetime import timedelta

from regreen.fleet.fleet import Watch

HOURLY_QUOTA = 5_000  # GitHub's allowance for a user, and the least for an App
POINTS_PER_BUSY_PASS = 3  # one finds the bots' pull requests, and reading them takes one or two more
POINTS_PER_PAGE = 2  # of an owner's listing, which has a hundred repositories on each
_HOUR = timedelta(hours=1)


def owners_points(*, listed: int, busy: int, idle: int, every: timedelta) -> float:
    each_round = math.ceil(listed / 100) * POINTS_PER_PAGE + busy * POINTS_PER_BUSY_PASS
    return each_round * (_HOUR / every) + idle * (_HOUR / Watch(every=every, is_idle=True).interval)


def schedules_points(intervals: Iterable[timedelta]) -> float:
    """With no listing to tell, each repository is taken to have a bot's pull request."""
    return sum(POINTS_PER_BUSY_PASS * (_HOUR / interval) for interval in intervals)


def quota_warning(points: float, every: timedelta) -> str | None:
    """Half of the quota is left for merges, repairs and the passes that deliveries start."""
    if points <= HOURLY_QUOTA / 2:
        return None
    minutes = math.ceil(points / (HOURLY_QUOTA / 2) * (every / timedelta(minutes=1)))
    verdict = "exceeds" if points > HOURLY_QUOTA else "leaves little of"
    return (
        f"Scans alone will take up to {round(points):,} points an hour, which {verdict} GitHub's usual quota of "
        f"{HOURLY_QUOTA:,}. Consider --every {minutes}m."
    )
