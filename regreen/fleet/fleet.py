"""Which repositories are watched, and when."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from regreen.settings.policy import Flags
from regreen.triage.accounts import Account
from regreen.triage.report import TriageRequest
from regreen.values import Frozen

IDLE_SLOWDOWN = 48
LONGEST_IDLE_INTERVAL = timedelta(days=1)


class Watch(Frozen):
    every: timedelta
    flags: Flags = {}
    found_by_owner: bool = False  # then discovery may change or remove it
    is_idle: bool = False  # it has no bot's pull request, and the owner's listing looks out for one

    @property
    def interval(self) -> timedelta:
        """Between the passes that its Schedule starts."""
        slowed = min(self.every * IDLE_SLOWDOWN, LONGEST_IDLE_INTERVAL)
        return max(self.every, slowed) if self.is_idle else self.every


class RecentPulls(Frozen):
    """The open pull requests that changed last."""

    authors: tuple[Account, ...] = ()  # of those that are neither drafts nor from forks
    cut_off_at: datetime | None = None  # there are more, which last changed before this


class Listed(Frozen):
    """A repository, as its owner's listing gives it."""

    id: int
    name: str  # OWNER/REPO, in lower case
    fork: bool = False
    archived: bool = False
    topics: tuple[str, ...] = ()
    pulls: RecentPulls | None = None  # None if they were not read

    def may_be_busy(self, bots: Iterable[str]) -> bool:
        return self.pulls is None or any(author.is_among(bots) for author in self.pulls.authors)


class Selection(Frozen):
    repos: tuple[str, ...]
    listed: int  # before the filters
    ids: tuple[int, ...] = ()  # of `repos`
    busy: tuple[str, ...] | None = None  # those of `repos` that need passes; None if that is not known
    cut_off_at: dict[str, datetime] = {}  # for those with more pull requests than were listed
    warnings: tuple[str, ...] = ()

    def needing_a_pass(self, *, seen_until: datetime | None) -> set[str]:
        """A bot's pull request can hide below the listed ones, unless it changed in time for an earlier listing."""
        unsure = (repo for repo, at in self.cut_off_at.items() if seen_until is None or at >= seen_until)
        return {*(self.repos if self.busy is None else self.busy), *unsure}


class OwnerWatch(Frozen):
    owner: str
    every: timedelta = timedelta(minutes=15)
    flags: Flags = {}
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    excluded: dict[int, str] = {}  # what `exclude` last matched, by GitHub's id, so that it can follow a rename

    @property
    def for_repository(self) -> Watch:
        return Watch(every=self.every, flags=self.flags, found_by_owner=True)

    def wants(self, repo: str, topics: Iterable[str]) -> bool:
        has_topic = not self.topics or not set(self.topics).isdisjoint(topic.lower() for topic in topics)
        return has_topic and _matches(repo, self.include or ("*",)) and not self.excludes(repo)

    def excludes(self, repo: str) -> bool:
        return _matches(repo, self.exclude)

    def in_full(self, pattern: str) -> str:
        return pattern if "/" in pattern else f"{self.owner}/{pattern}"

    def select(self, listed: Sequence[Listed]) -> Selection:
        chosen = [each for each in listed if not (each.fork or each.archived) and self.wants(each.name, each.topics)]
        ids = dict(sorted((each.name, each.id) for each in chosen))
        cut_off_at = {each.name: each.pulls.cut_off_at for each in chosen if each.pulls and each.pulls.cut_off_at}
        return Selection(repos=tuple(ids), ids=tuple(ids.values()), listed=len(listed), cut_off_at=cut_off_at)


class OwnerEntry(Frozen):
    """What an owner's Schedule holds."""

    watch: OwnerWatch | None = None
    pause: str | None = None  # its note


class RepositoryEntry(Frozen):
    """What a repository's Schedule holds."""

    watch: Watch | None = None
    pause: str | None = None  # its note
    repo_id: int = 0  # GitHub's; set once any earlier names have been looked for
    former_names: tuple[str, ...] = ()  # oldest first; their tables in regreen.toml still apply

    @property
    def is_watched_by_name(self) -> bool:
        return self.watch is not None and not self.watch.found_by_owner

    def awake(self) -> "RepositoryEntry":
        return self.but(watch=self.watch and self.watch.but(is_idle=False))

    def idle(self) -> "RepositoryEntry":
        """No listing would wake one that is watched by name."""
        return self.but(watch=self.watch and self.watch.but(is_idle=self.watch.found_by_owner))

    def unwatched(self) -> "RepositoryEntry":
        """A pause outlasts the watch."""
        return RepositoryEntry() if self.pause is None else self.but(watch=None)


class ScheduledPass(TriageRequest):
    """A Schedule's input. `flags` has only the brakes: the rest are read anew, so dropping one acts at once."""

    watch_flags: Flags = {}
    former_names: tuple[str, ...] = ()
    every_when_awake: timedelta | None = None  # set while the Schedule is slowed


class Reconciliation(Frozen):
    watch: OwnerWatch
    selection: Selection
    refresh: bool  # whether existing Schedules may have an older interval or older flags
    previous_at: datetime | None = None  # of the last one that completed

    @property
    def seen_until(self) -> datetime | None:
        """With an interval's margin, since a listing begins before its reconciliation."""
        return None if self.refresh or self.previous_at is None else self.previous_at - self.watch.every


class Reconciled(Frozen):
    watch: OwnerWatch
    watched: int
    added: int = 0
    updated: int = 0
    removed: int = 0
    has_ids: bool = False  # the Schedules of 0.1.0 have none
    listed: int = 0
    busy: int = 0
    at: datetime | None = None


def _matches(repo: str, patterns: Iterable[str]) -> bool:
    """A pattern is for the name alone, unless it has a slash."""
    full = repo.lower()
    return any(fnmatchcase(full if "/" in pattern else full.partition("/")[2], pattern) for pattern in patterns)


def offset_within(every: timedelta, name: str) -> timedelta:
    """A fixed place in the interval, so that a fleet's passes are spread evenly and stay put as it grows."""
    digest = hashlib.sha256(name.lower().encode()).digest()
    return timedelta(seconds=int.from_bytes(digest[:8]) % int(every.total_seconds()))
