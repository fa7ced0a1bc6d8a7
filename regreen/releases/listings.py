"""A package's releases as its registry lists them. A mirror may drop any field, so a missing one means unknown."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from regreen.packages.ranges import admits, exact_version, is_range
from regreen.releases.order import Position, is_prerelease, position
from regreen.text.wording import shorten
from regreen.values import Frozen

_TIME = TypeAdapter[datetime](AwareDatetime)
_DIGEST = re.compile(r"sha256:.*|[0-9a-f]{15,}|(?=\d*[a-f])[0-9a-f]{7,}")
_VERSION_IN_FILE_NAME = re.compile(r"-(\d[^-]*?)(?=-|\.tar\.|\.zip$|\.tgz$)")
_PARTIAL_IS_A_RANGE = ("actions", "cargo", "node")  # `1.2` there means any 1.2.x


class Release(Frozen):
    version: str
    published: datetime | None = None
    withdrawn: str = ""  # how, and why if the publisher says
    is_deprecated: bool = False
    can_move: bool = False  # a tag, which keeps its date when it is moved to other code


class Listing(Frozen):
    releases: tuple[Release, ...]
    is_complete: bool = True

    def find(self, version: str) -> Release | None:
        as_written = next((each for each in self.releases if each.version == version), None)
        return as_written or self._by_position.get(position(version))

    def brought_in(self, ecosystem: str, old: str, new: str) -> Release | None:
        """For a range, the first release that it newly lets in, or the newest if the package is new."""
        if exact := one_version(ecosystem, new):
            return self.find(exact)
        if _DIGEST.fullmatch(new) or not is_range(new):
            return None
        npm = ecosystem in _PARTIAL_IS_A_RANGE
        admitted = [
            each
            for _, each in sorted((place, each) for place, each in self._by_position.items() if place)
            if admits(new, each.version, npm=npm) and (each.version in new or not is_prerelease(each.version))
        ]
        sound = [each for each in admitted if not each.withdrawn] or admitted
        if not old:
            return next(reversed(sound), None)
        return next(iter([each for each in sound if not admits(old, each.version, npm=npm)] or sound), None)

    def is_deprecated_alone(self, release: Release, old: Release | None) -> bool:
        """On npm that is how a release is withdrawn, but whole packages and old majors are deprecated too."""
        if not release.is_deprecated or (here := position(release.version)) is None:
            return False
        earlier = (
            each for place, each in self._by_position.items() if place and place[0][0] == here[0][0] and place < here
        )
        return not all(each.is_deprecated for each in ([old] if old else earlier))

    @cached_property
    def _by_position(self) -> dict[Position | None, Release]:
        return {place: each for each in self.releases if (place := position(each.version))}


def one_version(ecosystem: str, written: str) -> str | None:
    """None for a range, a digest or a moving tag such as `v4`."""
    exact = None if _DIGEST.fullmatch(written) else exact_version(written)
    return None if not exact or (ecosystem in _PARTIAL_IS_A_RANGE and exact.count(".") < 2) else exact


def from_simple_index(page: Mapping[str, Any]) -> Listing:
    """A release can gain files for days, so its last file dates it. It is yanked when all of them are."""
    versions = {position(version): version for version in page.get("versions", ())}
    files = defaultdict(list)
    for file in page["files"]:
        name = file["filename"]
        in_name = _VERSION_IN_FILE_NAME.findall(name)
        # A wheel's name has no hyphen before its version, while an old archive's can have several.
        for version in in_name[:1] if name.endswith(".whl") else in_name[-1:]:
            if position(version) in versions or not versions:
                files[versions.get(position(version), version)].append(file)
    is_quarantined = (page.get("project-status") or {}).get("status") == "quarantined"
    releases = []
    for version, found in files.items():
        times, reasons = [_time(file.get("upload-time")) for file in found], [file.get("yanked") for file in found]
        withdrawn = "quarantined" if is_quarantined else _with_reason("yanked", reasons[0]) if all(reasons) else ""
        published = max(filter(None, times)) if all(times) else None
        releases.append(Release(version=version, published=published, withdrawn=withdrawn))
    emptied = [version for version in versions.values() if version not in files and is_quarantined]
    return Listing(releases=(*releases, *(Release(version=each, withdrawn="quarantined") for each in emptied)))


def from_packument(page: Mapping[str, Any]) -> Listing:
    """A version that was taken down keeps its time."""
    times, versions = page.get("time") or {}, page.get("versions") or {}
    return Listing(
        releases=tuple(
            Release(
                version=version,
                published=_time(times.get(version)),
                withdrawn="" if version in versions else "unpublished",
                is_deprecated=bool(versions.get(version, {}).get("deprecated")),
            )
            for version in {**times, **versions}
            if position(version)
        )
    )


def from_sparse_index(text: str) -> Listing:
    return Listing(
        releases=tuple(
            Release(
                version=row["vers"], published=_time(row.get("pubtime")), withdrawn="yanked" if row["yanked"] else ""
            )
            for row in map(json.loads, text.strip().splitlines())
        )
    )


def from_github_releases(items: Iterable[Mapping[str, Any]]) -> Listing:
    """Of an action. A tag needs no Release, so one that is missing has not been withdrawn."""
    releases = (
        Release(version=item["tag_name"], published=_time(item["published_at"]), can_move=not item.get("immutable"))
        for item in items
        if not item["draft"] and one_version("actions", item["tag_name"])
    )
    return Listing(releases=tuple(releases), is_complete=False)


def _time(written: object) -> datetime | None:
    try:
        return _TIME.validate_python(written) if isinstance(written, str) else None
    except ValidationError:
        return None


def _with_reason(word: str, reason: object) -> str:
    return f"{word}: {shorten(' '.join(reason.split()), 100).rstrip('.')}" if isinstance(reason, str) else word
