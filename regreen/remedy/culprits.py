"""Finds the members of a red group that cause its failure, in a bounded number of runs."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import combinations
from typing import TypeVar

from regreen.packages.interface import package_key
from regreen.packages.python import likely_modules
from regreen.packages.ranges import first_release
from regreen.packages.updates import Update

MAX_RUNS = 24

_Member = TypeVar("_Member")
Family = tuple[Update, ...]
"""Updates that are only ever tried together."""


class SearchLimit(Exception):
    """The runs or the time are spent."""


def families(updates: Sequence[Update]) -> list[Family]:
    """A package goes with its types, and with those of a like name that take the same step, as in a monorepo."""
    found: list[Family] = []
    for update in dict.fromkeys(updates):
        related = [family for family in found if any(_move_together(update, other) for other in family)]
        found = [family for family in found if family not in related]
        found.append((*(other for family in related for other in family), update))
    return found


def _move_together(one: Update, other: Update) -> bool:
    described = {package_key(each.name.removeprefix("@types/").replace("__", "/").lstrip("@")) for each in (one, other)}
    steps = {(re.split(r"[-/]", package_key(each.name))[0], each.old, each.new) for each in (one, other)}
    return len(described) == 1 or (len(steps) == 1 and bool(one.new))


def named_in(members: Sequence[Family], *texts: str) -> list[Family]:
    """By the first of the texts that names any of them."""

    def is_named(update: Update, text: str) -> bool:
        spellings = (package_key(name) for name in {update.name, *likely_modules(package_key(update.name))})
        patterns = ("[-_.]".join(map(re.escape, name.split("-"))) for name in spellings if name)
        return any(re.search(rf"(?<![\w-]){pattern}(?![\w-])", text, re.IGNORECASE) for pattern in patterns)

    found = ([family for family in members if any(is_named(each, text) for each in family)] for text in texts)
    return next(filter(None, found), [])


def majors_last(members: Sequence[Family]) -> list[Family]:
    def series(version: str) -> tuple[int, ...]:
        release = first_release(version)
        return release.release[: 1 if release.major else 2] if release else ()

    return sorted(members, key=lambda family: any(series(each.old) != series(each.new) for each in family))


def find_culprits(
    members: Sequence[_Member], named: Collection[_Member], passes: Callable[[frozenset[_Member]], bool]
) -> list[_Member]:
    """Those without which the rest were seen to pass; none if that could not be found.

    All the members together are known to fail. `passes` tries the given ones alone, and may raise `SearchLimit`.
    Of members that fail only in each other's company, the last is blamed, and a named one before any other.
    """
    seen = {frozenset(members): False}

    def run(kept: Collection[_Member]) -> bool:
        if (key := frozenset(kept)) not in seen:
            if len(seen) > MAX_RUNS:
                raise SearchLimit
            seen[key] = passes(key)
        return seen[key]

    blamed: list[_Member] = []
    with suppress(SearchLimit):
        blamed = _bisect(sorted(members, key=lambda member: member in named), named, run)
        while cleared := _harmless_together(members, blamed, run):
            blamed = [member for member in blamed if member not in cleared]
    return blamed


def _bisect(
    unknown: list[_Member], named: Collection[_Member], run: Callable[[Collection[_Member]], bool]
) -> list[_Member]:
    """Each round finds the first member that turns a passing set red. Its first run leaves out the named ones."""
    kept: list[_Member] = []
    blamed: list[_Member] = []
    while unknown and not run(kept + unknown):
        if blamed and not run(kept):  # with none kept, so the cause is no member's version
            return []
        passing, failing = 0, len(unknown)
        middle = sum(member not in named for member in unknown)
        while failing - passing > 1:
            middle = middle if passing < middle < failing else (passing + failing) // 2
            passing, failing = (middle, failing) if run(kept + unknown[:middle]) else (passing, middle)
        kept += unknown[:passing]
        blamed.append(unknown[passing])
        unknown = unknown[failing:]
    return blamed


def _harmless_together(
    members: Sequence[_Member], blamed: list[_Member], run: Callable[[Collection[_Member]], bool]
) -> tuple[_Member, ...]:
    """Some may have failed only because they were tried without another that they need. One culprit is likeliest."""
    kept = [member for member in members if member not in blamed]
    sizes = sorted(range(1, len(blamed)), key=lambda size: size != len(blamed) - 1)
    return next((some for size in sizes for some in combinations(blamed, size) if run([*kept, *some])), ())
