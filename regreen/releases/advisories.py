"""GitHub's advisories, and what they say about a step from one version to another."""

import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from regreen.packages.interface import package_key
from regreen.releases.order import position
from regreen.values import Frozen

GITHUB_ECOSYSTEMS = {
    "actions": "actions",
    "cargo": "rust",
    "dart": "pub",
    "dotnet": "nuget",
    "elixir": "erlang",
    "go": "go",
    "gradle": "maven",
    "mvn": "maven",
    "node": "npm",
    "php": "composer",
    "python": "pip",
    "ruby": "rubygems",
    "sbt": "maven",
    "swift": "swift",
}
_BOUND = re.compile(r"\s*([<>]=?|=|)\s*(\S+)\s*")
_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "": operator.eq}


class Advisory(Frozen):
    """As far as it concerns one package."""

    id: str
    is_malware: bool = False
    ranges: tuple[str, ...]  # each like `>= 1.0, < 1.2.3`

    def affects(self, version: str) -> bool | None:
        """None when the version or a range cannot be read."""
        answers = {_is_within(version, written) for written in self.ranges}
        return True if True in answers else None if None in answers else False


def _is_within(version: str, written: str) -> bool | None:
    answers = []
    for bound in map(_BOUND.fullmatch, written.split(",")):
        if bound and bound[1] in (">=", ">") and bound[2] == "0":  # every version, `0.0.0-beta` included
            continue
        here, limit = position(version), bound and position(bound[2])
        if not (bound and here and limit):
            return None
        answers.append(_HOLDS[bound[1]](here, limit))
    return all(answers)


def advisory_name(ecosystem: str, name: str) -> str:
    """Only Python takes `a_b` and `a-b` for one package."""
    return package_key(name) if ecosystem == "pip" else name.lower()


def read_advisories(ecosystem: str, items: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Advisory]]:
    """From GitHub's reply, each with its package's `advisory_name`. An advisory with no range covers every version."""
    for item in items:
        ranges: dict[str, list[str]] = {}
        for affected in () if item.get("withdrawn_at") else item.get("vulnerabilities") or ():
            package = affected.get("package") or {}
            if package.get("ecosystem") == ecosystem:
                name = advisory_name(ecosystem, package.get("name") or "")
                ranges.setdefault(name, []).append(affected.get("vulnerable_version_range") or ">= 0")
        for name, written in ranges.items():
            yield name, Advisory(id=item["ghsa_id"], is_malware=item["type"] == "malware", ranges=tuple(written))
