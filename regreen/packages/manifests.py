"""The updates that a change to manifests and lock files amounts to, for when no commit message names them."""

import re
from collections.abc import Iterable, Iterator

from regreen.packages.ecosystems import declared_in, locked_in
from regreen.packages.interface import package_key
from regreen.packages.updates import Update

MAX_UPDATES = 200  # they travel in workflow history


def updates_between(manifests: Iterable[tuple[str, str | None, str | None]]) -> tuple[Update, ...]:
    """From each file's path and its text before and after. A package that was added or removed is no update.

    Where a manifest changed, the rest of a lock file's changes only follow from that, and are left out.
    """
    declared: dict[str, Update] = {}
    locked: dict[str, Update] = {}
    for path, before, after in manifests:
        declared = _moves(*(_declared(path, text or "") for text in (before, after))) | declared
        locked = _moves(*(_locked(path, text or "") for text in (before, after))) | locked
    updates = [locked.get(key, update) for key, update in declared.items()] or list(locked.values())
    return tuple(sorted(updates, key=lambda update: update.name.lower())[:MAX_UPDATES])


def _declared(path: str, text: str) -> Iterator[tuple[str, str]]:
    for found in declared_in(path, text):
        yield found.name, re.sub(r"^=+ ?", "", " ".join(found.wanted.replace(", ", ",").split()))


def _locked(path: str, text: str) -> Iterator[tuple[str, str]]:
    return ((name, version) for name, versions in locked_in(path, text).items() for version in versions)


def _moves(before: Iterable[tuple[str, str]], after: Iterable[tuple[str, str]]) -> dict[str, Update]:
    """From names and versions, by each package's key."""
    sides: dict[str, tuple[str, list[str], list[str]]] = {}
    for name, version in after:
        _, _, now = sides.setdefault(package_key(name), (name, [], []))
        now.append(version)
    for name, version in before:
        _, was, _ = sides.setdefault(package_key(name), (name, [], []))
        was.append(version)
    return {
        key: Update(name=name, old=next((version for version in was if version not in now), was[0]), new=arrived[0])
        for key, (name, was, now) in sides.items()
        if was and (arrived := [version for version in now if version not in was])
    }
