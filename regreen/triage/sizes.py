"""How large an update is."""

import re
from enum import IntEnum
from itertools import zip_longest

from regreen.packages.ranges import BOUND
from regreen.packages.updates import Update


class Size(IntEnum):
    PATCH = 1
    MINOR = 2
    MAJOR = 3
    UNKNOWN = 4

    def __str__(self) -> str:
        return self.name.lower()

    def is_within(self, limit: str) -> bool:
        return limit == "major" or self <= Size[limit.upper()]


_KINDS = {"patch": Size.PATCH, "minor": Size.MINOR, "major": Size.MAJOR}
_PRERELEASE = re.compile(
    r"(?<![a-z])(?:alpha|beta|rc|cr|pre|preview|dev|next|canary|nightly|snapshot|insiders|experimental|ea|[abcm])"
    r"(?![a-z])|^-\d"
)
_SAME_RELEASE = re.compile(r"\+.*|\.post\d+")
_DIGEST = re.compile(r"(?:sha\d+:)?[0-9a-f]{7,}")
_BEYOND_ANY = 10**20


def size_of(update: Update) -> Size:
    """The larger of what the versions show and what the bot says: it has called a new digest a patch."""
    said = _KINDS.get(update.kind, Size.UNKNOWN)
    old, new = update.old.lower(), update.new.lower()
    if _DIGEST.fullmatch(old) or _DIGEST.fullmatch(new):
        return Size.UNKNOWN
    if old and new:
        return max(_between(old, new), said) if update.kind else _between(old, new)
    target = BOUND.fullmatch(new)
    if not target:
        return Size.UNKNOWN if new else said
    is_unstable = said == Size.MINOR and _numbers(target)[0] == 0
    return max(said, Size.MAJOR) if is_unstable or _PRERELEASE.search(target["suffix"]) else said


def _between(old: str, new: str) -> Size:
    """Ranges are compared bound by bound, and only when they have the same shape."""
    if old == new or BOUND.sub(r"\g<operator>#", old) != BOUND.sub(r"\g<operator>#", new):
        return Size.UNKNOWN
    pairs = zip(BOUND.finditer(old), BOUND.finditer(new), strict=True)
    return max((_step(before, after) for before, after in pairs if before[0] != after[0]), default=Size.UNKNOWN)


def _step(old: re.Match[str], new: re.Match[str]) -> Size:
    old_suffix, new_suffix = (_SAME_RELEASE.sub("", bound["suffix"]) for bound in (old, new))
    if _PRERELEASE.search(old_suffix) or _PRERELEASE.search(new_suffix):
        return Size.MAJOR
    if old_suffix != new_suffix:  # another flavour of an image, or a scheme that is new to us
        return Size.UNKNOWN
    for place, (before, after) in enumerate(zip_longest(_numbers(old), _numbers(new), fillvalue=0)):
        if after < before:
            return Size.UNKNOWN
        if after > before:
            minor = Size.MINOR if _numbers(old)[0] else Size.MAJOR  # before 1.0, a minor release may break things
            return {0: Size.MAJOR, 1: minor}.get(place, Size.PATCH)
    return Size.PATCH


def _numbers(bound: re.Match[str]) -> list[int]:
    """For an upper bound, the highest version that it admits: raising `<2.0` to `<2.1` lets a new major in."""
    numbers = [int(number) for number in bound["numbers"].split(".")]
    if bound["operator"] != "<" or not any(numbers):
        return numbers
    while not numbers[-1]:
        numbers.pop()
    return [*numbers[:-1], numbers[-1] - 1, _BEYOND_ANY]
