"""Which repositories are watched, and when."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from fnmatch import fnmatchcase

from regreen.settings.policy import Flags
from regreen.values import Frozen

HOURLY_QUOTA = 5_000  # GitHub's allowance for a user, and the least for an App


class Watch(Frozen):
    every: timedelta
    flags: Flags = {}
    found_by_owner: bool = False  # then discovery may change or remove it


class OwnerWatch(Frozen):
    owner: str
    every: timedelta = timedelta(minutes=15)
    flags: Flags = {}
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()

    @property
    def for_repository(self) -> Watch:
        return Watch(every=self.every, flags=self.flags, found_by_owner=True)

    def wants(self, repo: str, topics: Iterable[str]) -> bool:
        has_topic = not self.topics or not set(self.topics).isdisjoint(topic.lower() for topic in topics)
        return has_topic and _matches(repo, self.include or ("*",)) and not _matches(repo, self.exclude)


class Selection(Frozen):
    repos: tuple[str, ...]
    listed: int  # before the filters


class Reconciliation(Frozen):
    watch: OwnerWatch
    selection: Selection
    refresh: bool  # whether existing Schedules may have an older interval or older flags


class Reconciled(Frozen):
    watch: OwnerWatch
    watched: int
    added: int = 0
    updated: int = 0
    removed: int = 0


def _matches(repo: str, patterns: Iterable[str]) -> bool:
    """A pattern is for the name alone, unless it has a slash."""
    full = repo.lower()
    return any(fnmatchcase(full if "/" in pattern else full.partition("/")[2], pattern) for pattern in patterns)


def offset_within(every: timedelta, name: str) -> timedelta:
    """A fixed place in the interval, so that a fleet's passes are spread evenly and stay put as it grows."""
    digest = hashlib.sha256(name.lower().encode()).digest()
    return timedelta(seconds=int.from_bytes(digest[:8]) % int(every.total_seconds()))


def quota_warning(repositories: int, every: timedelta) -> str | None:
    """An idle pass costs one request. Half of the quota is left for the pull requests that need work."""
    hourly = round(repositories * (timedelta(hours=1) / every))
    if hourly <= HOURLY_QUOTA // 2:
        return None
    minutes = -(-repositories * 60 // (HOURLY_QUOTA // 2))
    verdict = "exceeds" if hourly > HOURLY_QUOTA else "leaves little of"
    return (
        f"Scans alone will make {hourly:,} requests an hour, which {verdict} GitHub's usual quota of "
        f"{HOURLY_QUOTA:,}. Consider --every {minutes}m."
    )
