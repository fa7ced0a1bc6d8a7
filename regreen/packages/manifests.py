"""The updates that a change to manifests and lock files amounts to, for when no commit message names them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from regreen.packages.ecosystems import declared_in, locked_in
from regreen.packages.interface import package_key
from regreen.packages.updates import Update

MAX_UPDATES = 200  # they travel in workflow history


@dataclass
class _Side:
    """One side of the change, by each package's key."""

    names: dict[str, str] = field(default_factory=dict)
    versions: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, version: str) -> None:
        self.names.setdefault(package_key(name), name)
        self.versions.setdefault(package_key(name), []).append(version)


def updates_between(manifests: Iterable[tuple[str, str | None, str | None]]) -> tuple[Update, ...]:
    """From each file's path and its text before and after. A package that was added or removed is no update.

    Where a manifest changed, the rest of a lock file's changes only follow from that, and are left out.
    """
    declared: dict[str, Update] = {}
    locked: dict[str, Update] = {}
    for path, before, after in manifests:
        declared = _moves(_declared(path, before or ""), _declared(path, after or "")) | declared
        locked = _moves(_locked(path, before or ""), _locked(path, after or "")) | locked
    updates = [locked.get(key, update) for key, update in declared.items()] or list(locked.values())
    return tuple(sorted(updates, key=lambda update: update.name.lower())[:MAX_UPDATES])


def _declared(path: str, text: str) -> _Side:
    side = _Side()
    for declaration in declared_in(path, text):
        wanted = " ".join(declaration.wanted.replace(", ", ",").split())
        side.add(declaration.name, re.sub(r"^=+ ?", "", wanted))
    return side


def _locked(path: str, text: str) -> _Side:
    side = _Side()
    for name, versions in locked_in(path, text).items():
        for version in versions:
            side.add(name, version)
    return side


def _moves(before: _Side, after: _Side) -> dict[str, Update]:
    moves = {}
    for key, now in after.versions.items():
        was = before.versions.get(key, [])
        arrived = [version for version in now if version not in was]
        gone = [version for version in was if version not in now]
        if was and arrived:
            moves[key] = Update(name=after.names[key], old=(gone or was)[0], new=arrived[0])
    return moves
