"""How large an update is, and which way it goes."""

import re
from enum import IntEnum
from itertools import zip_longest

from regreen.packages.changes import PackageChange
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
    r"(?<![a-z])(?:alpha|beta|rc|cr|pre|preview|dev|next|canary|nightly|snapshot|insiders|experimental|eap?"
    r"|milestone|unstable)(?![a-z])|^[._-]?[abcm][.-]?\d|^[ab]$"
)
_SAME_RELEASE = re.compile(
    r"\+.*|\.post\d+|[.-](?:v[0-9a-f_]{8,}|g?(?=\d*[a-f])[0-9a-f]{7,})(?!\w)"
)  # or a commit's hash
_STAGES = {"dev": 0, "snapshot": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "m": 3, "rc": 4, "cr": 4, "c": 4}
_DIGEST = re.compile(r"(?:sha\d+:)?[0-9a-f]{7,}")
_DATE = re.compile(r"20\d\d-?[01]\d-?[0-3]\d")
_SEMVER_ECOSYSTEMS = ("cargo", "dart", "dotnet", "elixir", "go", "node")  # where any `-label` marks a prerelease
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
    return max(said, Size.MAJOR) if is_unstable or _is_prerelease(target) else said


def crosses_a_major(update: Update) -> bool:
    """Whatever follows the numbers, which in an image's tag is a flavour or a build. A later date is no major."""
    old, new = update.old.lower(), update.new.lower()
    if update.kind == "major":
        return True
    if _DIGEST.fullmatch(old) or _DIGEST.fullmatch(new) or not (before := _start(old)) or not (after := _start(new)):
        return size_of(update) == Size.MAJOR
    is_dated = all(_DATE.match(bound[0], bound.start("numbers") - bound.start()) for bound in (before, after))
    return not is_dated and _between_numbers(before, after) == Size.MAJOR


def is_downgrade(update: Update) -> bool:
    """Ranges of one shape are compared bound by bound, and others by the highest version that they start from."""
    old, new = update.old.lower(), update.new.lower()
    if any(_DIGEST.fullmatch(version) and not version.isdigit() for version in (old, new)):
        return False
    if BOUND.sub(r"\g<operator>#", old) == BOUND.sub(r"\g<operator>#", new):
        pairs = [
            pair for pair in zip(BOUND.finditer(old), BOUND.finditer(new), strict=True) if pair[0]["operator"] != "!="
        ]
    else:
        pairs = [(before, after)] if (before := _start(old)) and (after := _start(new)) else []
    return update.kind == "rollback" or any(_is_lower(after, before) for before, after in pairs)


def leaves_stable(update: Update) -> bool:
    """Whether it goes from a stable release to a prerelease."""
    old, new = update.old.lower(), update.new.lower()
    if _DIGEST.fullmatch(old) or _DIGEST.fullmatch(new) or not (before := _start(old)) or not (after := _start(new)):
        return False
    if isinstance(update, PackageChange) and update.ecosystem in _SEMVER_ECOSYSTEMS:
        return after["suffix"].startswith("-") and not before["suffix"].startswith("-")
    return _is_prerelease(after) and not _is_prerelease(before)


def _start(wanted: str) -> re.Match[str] | None:
    lower = (bound for bound in BOUND.finditer(wanted) if not bound["operator"].startswith(("<", "!")))
    return max(lower, key=_numbers, default=None)


def _is_prerelease(bound: re.Match[str]) -> bool:
    """`1.2.3-0` is one, while `9.4-1214` is a build of an image."""
    suffix = _SAME_RELEASE.sub("", bound["suffix"])
    return bool(_PRERELEASE.search(suffix) or (re.match(r"-\d", suffix) and bound["numbers"].count(".") == 2))


def _is_lower(new: re.Match[str], old: re.Match[str]) -> bool:
    """`v4` follows every 4.x, so it is no lower than `v4.2`."""
    for after, before in zip(_numbers(new), _numbers(old), strict=False):
        if after != before:
            return after < before
    if _is_prerelease(old) and _is_prerelease(new):
        return _stage(new) < _stage(old)
    was, now = (re.split(r"(\d{1,20})", bound["suffix"].partition("+")[0]) for bound in (old, new))
    is_same_scheme = old["numbers"] == new["numbers"] and was[::2] == now[::2]  # `-r5`, `.post2`, `-alpine3.20`
    return is_same_scheme and [*map(int, now[1::2])] < [*map(int, was[1::2])]


def _stage(bound: re.Match[str]) -> list[int]:
    """By number and not as text, so that alpha10 comes after alpha2."""
    words = re.findall(r"\d{1,20}|[a-z]+", _SAME_RELEASE.sub("", bound["suffix"]))
    return [int(word) if word.isdigit() else _STAGES.get(word, 0) for word in words]


def _between(old: str, new: str) -> Size:
    """Ranges are compared bound by bound, and only when they have the same shape."""
    old, new = (",".join(sorted(re.split(", ?", wanted), key=lambda part: part[:1])) for wanted in (old, new))
    if old == new or BOUND.sub(r"\g<operator>#", old) != BOUND.sub(r"\g<operator>#", new):
        return Size.UNKNOWN
    pairs = zip(BOUND.finditer(old), BOUND.finditer(new), strict=True)
    return max((_step(before, after) for before, after in pairs if before[0] != after[0]), default=Size.UNKNOWN)


def _step(old: re.Match[str], new: re.Match[str]) -> Size:
    old_suffix, new_suffix = (_SAME_RELEASE.sub("", bound["suffix"]) for bound in (old, new))
    if _is_prerelease(old) or _is_prerelease(new):
        return Size.MAJOR
    size = _between_numbers(old, new)
    # Another flavour of an image, or a scheme that is new to us
    return size if old_suffix == new_suffix or size == Size.MAJOR else Size.UNKNOWN


def _between_numbers(old: re.Match[str], new: re.Match[str]) -> Size:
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
