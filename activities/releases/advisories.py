"""Asks GitHub which advisories affect some versions, many to a request."""

from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import quote

from pydantic import TypeAdapter

from activities.releases.cache import Cache
from regreen.releases.advisories import Advisory, advisory_name, read_advisories
from regreen.releases.order import position
from regreen.settings.worker import Settings

ADVISORY_AGE = timedelta(hours=1)
MAX_QUERY_CHARS = 7_000  # servers refuse an address of more than 8 kB
_KINDS = ("malware", "reviewed")  # GitHub lists one at a time

GetList = Callable[[str, dict[str, Any], int], list[dict[str, Any]] | None]
"""Given an address, its parameters and a limit: the items that GitHub lists there, or None if they cannot be read."""

_answers = Cache("advisories", TypeAdapter(tuple[Advisory, ...]))


class PackageVersion(NamedTuple):
    ecosystem: str  # GitHub's word for it
    name: str
    version: str


class AdvisoryClient:
    def __init__(self, settings: Settings, get_list: GetList, address: str, namespace: object) -> None:
        self.settings, self.get_list, self.address = settings, get_list, address
        self._namespace = (address, namespace)

    def affecting(
        self, wanted: Collection[PackageVersion], max_age: timedelta
    ) -> dict[PackageVersion, tuple[Advisory, ...]]:
        """Those that cannot be read are left out, but what was once known against a version is not forgotten."""
        askable = [each for each in wanted if position(each.version) and "," not in each.name]
        found = {each: known for each in askable if (known := self._recall(each, max_age)) is not None}
        for batch in _batches(sorted(set(askable) - found.keys())):
            found |= self._ask(batch)
        stale = ((each, self._recall(each, timedelta.max)) for each in askable if each not in found)
        return found | {each: known for each, known in stale if known}

    def _recall(self, wanted: PackageVersion, max_age: timedelta) -> tuple[Advisory, ...] | None:
        return _answers.get(self.settings, (self._namespace, wanted), max_age)

    def _ask(self, batch: list[PackageVersion]) -> dict[PackageVersion, tuple[Advisory, ...]]:
        ecosystem, affects = batch[0].ecosystem, ",".join(map(_spelled, batch))
        replies = [
            self.get_list(self.address, {"ecosystem": ecosystem, "type": kind, "affects": affects}, 5_000)
            for kind in _KINDS
        ]
        by_name: dict[str, list[Advisory]] = {}
        for name, advisory in read_advisories(ecosystem, (item for reply in replies for item in reply or ())):
            by_name.setdefault(name, []).append(advisory)
        found = {
            each: tuple(
                advisory
                for advisory in by_name.get(advisory_name(ecosystem, each.name), ())
                if advisory.affects(each.version) is not False
            )
            for each in batch
        }
        if None in replies:
            return {each: known + (self._recall(each, timedelta.max) or ()) for each, known in found.items() if known}
        for each, known in found.items():
            _answers.put(self.settings, (self._namespace, each), known)
        return found


def _spelled(wanted: PackageVersion) -> str:
    """Advisories spell a Python package as its author does, or in normal form, so both are asked for."""
    names = [wanted.name, *([advisory_name("pip", wanted.name)] if wanted.ecosystem == "pip" else [])]
    return ",".join(f"{name}@{wanted.version}" for name in dict.fromkeys(names))


def _batches(wanted: list[PackageVersion]) -> Iterator[list[PackageVersion]]:
    batch: list[PackageVersion] = []
    size = 0
    for each in wanted:
        length = len(quote(f"{_spelled(each)},", safe=""))
        if batch and (size + length > MAX_QUERY_CHARS or each.ecosystem != batch[0].ecosystem):
            yield batch
            batch, size = [], 0
        batch.append(each)
        size += length
    if batch:
        yield batch
