"""Looks up every version that some changes bring in."""

import re
import time
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import structlog
from pydantic import TypeAdapter

from activities.releases.addresses import configured
from activities.releases.advisories import ADVISORY_AGE, AdvisoryClient, GetList, PackageVersion
from activities.releases.cache import Cache
from activities.releases.registries import LISTING_AGE, Unanswered, list_releases, listings
from regreen.packages.changes import PackageChange
from regreen.releases.advisories import GITHUB_ECOSYSTEMS
from regreen.releases.arrivals import Arrival, arrival_of, with_advisories
from regreen.releases.listings import Listing, from_github_releases
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings

MAX_SECONDS = 240  # then the rest is left to the next pass, which finds these answers cached
_AT_ONCE = 12
_MAX_FAILURES = 5
_UNLISTED_AGE = timedelta(minutes=1)  # a cached list can be older than the release
_OUTAGE_FORGOTTEN_AFTER = timedelta(days=8)  # without another failure; passes may be a week apart
_ACTION = re.compile(r"\w[\w.-]*/\.?\w[\w.-]*", re.ASCII)

_outages = Cache("outages", TypeAdapter(datetime))
log = structlog.get_logger()


class Lookup:
    """With `is_fresh`, no earlier answer is trusted. Without `get_list`, GitHub is not asked."""

    def __init__(self, settings: Settings, policy: Policy, get_list: GetList | None, *, is_fresh: bool = False) -> None:
        self.settings, self.policy, self.is_fresh = settings, policy, is_fresh
        self.get_list = get_list or (lambda *_: None)
        self._github = configured(policy).get("github", settings.github_api_url)
        self._deadline = time.monotonic() + MAX_SECONDS
        self._failures: Counter[str] = Counter()  # by ecosystem

    def arrivals(self, changes: Collection[PackageChange]) -> dict[PackageChange, Arrival]:
        wanted = list(dict.fromkeys(change for change in changes if change.new))
        actions = {change: self._of_action(change) for change in wanted if change.ecosystem == "actions"}
        packages = [change for change in wanted if change not in actions]
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            found = dict(zip(packages, threads.map(self._of_package, packages), strict=True))
        return self._with_advisories(self._with_outages(found) | actions)

    def _of_package(self, change: PackageChange) -> Arrival | None:
        """None if its registry does not answer. After a few failures, that is not asked about hundreds more."""
        if self._failures[change.ecosystem] >= _MAX_FAILURES or time.monotonic() > self._deadline:
            return None
        try:
            found = self._listing(change, timedelta(0) if self.is_fresh else LISTING_AGE)
            if found and not self.is_fresh and not found.brought_in(change.ecosystem, change.old, change.new):
                found = self._listing(change, _UNLISTED_AGE)
            return arrival_of(change, found)
        except Unanswered as trouble:
            log.warning("registry did not answer", reason=str(trouble))
            self._failures[change.ecosystem] += 1
            return None

    def _listing(self, change: PackageChange, max_age: timedelta) -> Listing | None:
        return list_releases(
            self.settings, self.policy, change.ecosystem, change.name, version=change.new, max_age=max_age
        )

    def _with_outages(self, found: dict[PackageChange, Arrival | None]) -> dict[PackageChange, Arrival]:
        """Timed by package, so that answers about others do not restart the clock of one that always fails."""
        completed = {}
        for change, arrival in found.items():
            key = (change.ecosystem, change.name, change.new, self.policy.registries, self.is_fresh)
            if arrival:
                _outages.forget(self.settings, key)
                completed[change] = arrival
            else:
                since = _outages.get(self.settings, key, _OUTAGE_FORGOTTEN_AFTER) or datetime.now(UTC)
                _outages.put(self.settings, key, since)
                completed[change] = arrival_of(change, None).but(unanswered_since=since)
        return completed

    def _of_action(self, change: PackageChange) -> Arrival:
        """GitHub has no way to withdraw a Release, so its list is not read again at a merge."""
        if not self._github or not _ACTION.fullmatch(change.name):
            return arrival_of(change, None)
        url = f"{self._github}/repos/{change.name}/releases"
        key = (url, self.policy.registries)
        if (found := listings.get(self.settings, key, LISTING_AGE)) is None:
            found = from_github_releases(self.get_list(url, {}, 100) or ())
            listings.put(self.settings, key, found)
        return arrival_of(change, found)

    def _with_advisories(self, found: dict[PackageChange, Arrival]) -> dict[PackageChange, Arrival]:
        """Of an old version they matter only for a security fix, which is a direct update."""
        client = AdvisoryClient(self.settings, self.get_list, f"{self._github}/advisories", self.policy.registries)
        covered = [each for each in found.values() if self._github and each.ecosystem in GITHUB_ECOSYSTEMS]
        wanted = {_version(each, each.version) for each in covered}
        wanted |= {_version(each, each.old) for each in covered if each.is_direct}
        known = client.affecting(wanted, timedelta(0) if self.is_fresh else ADVISORY_AGE)
        return {
            change: with_advisories(
                each, known.get(_version(each, each.old), ()), known.get(_version(each, each.version))
            )
            for change, each in found.items()
        }


def _version(arrival: Arrival, version: str) -> PackageVersion:
    return PackageVersion(GITHUB_ECOSYSTEMS.get(arrival.ecosystem, ""), arrival.name, version)
