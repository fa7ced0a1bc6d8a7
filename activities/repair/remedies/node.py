"""Companions of a Node update. npm reads the registry, whichever tool the project installs with."""

import re
import shlex
from collections.abc import Sequence

from activities.repair.remedies.edits import DependencyEdits
from regreen.packages.ecosystems import declared_in
from regreen.packages.interface import Versions
from regreen.packages.ranges import admits, lowest_named
from regreen.remedy import blame
from regreen.remedy.editing import making_room
from regreen.remedy.locking import versions_in
from regreen.remedy.peers import Release, read_releases, reconcile
from regreen.remedy.scope import Scope

MAX_WATCHED = 30


class NodePackages:
    def __init__(self, edits: DependencyEdits, scope: Scope) -> None:
        self.edits = edits
        self.scope = scope
        locked = {name: version for lock in edits.locks(scope) for name, version in versions_in(lock).items()}
        direct = [found for path, text in edits.manifests(scope).items() for found in declared_in(path, text)]
        self.current = {
            found.name: locked[found.name]
            if found.name in locked and admits(found.wanted, locked[found.name], npm=True)
            else start.base_version
            for found in reversed(direct)
            if ":" not in found.wanted and (start := lowest_named(found.wanted))
        }
        self._updated = {update.name for update in edits.case.updates}
        self.current |= {
            name: version for name, version in edits.updated.items() if name in self.current or name in locked
        }
        self._fixed = {name: self.current[name] for name in self._updated if name in self.current}
        self._watched: list[str] = []
        self._releases: dict[str, list[Release]] = {}

    def learn_from(self, conflict: str) -> bool:
        """npm reports one conflict at a time. False if this one names no package that the last did not."""
        named = dict.fromkeys(re.findall(r"(?:@[\w.-]+/)?\w[\w.-]*", conflict))
        new = [name for name in named if name in self.current and name not in self._watched]
        self._watched += new[: MAX_WATCHED - len(self._watched)]
        return bool(new) and len(self._watched) < MAX_WATCHED

    def suspects(self, failure: str) -> list[str]:
        callers = blame.node_callers(failure, self._updated, self.current.__contains__)
        related = [name for name in callers if any(found.needs & self._updated for found in self._catalogue(name)[:1])]
        return related + [name for name in blame.stale_types(failure, self._updated) if name in self.current]

    def traversed(self, failure: str) -> set[str]:
        return blame.node_packages_in(failure)

    def releases(self, name: str, chosen: Versions) -> list[str]:
        return [found.version for found in self._catalogue(name)[1:] if found.accepts({**self._fixed, **chosen})]

    def resolve(self, chosen: Versions) -> Versions | None:
        return reconcile({**self._fixed, **chosen}, self._watched, self.current, self._catalogue)

    def edit(self, path: str, text: str, moves: Versions) -> str:
        return making_room(path, text, moves, self.current)

    def _catalogue(self, name: str) -> Sequence[Release]:
        if name not in self._releases:
            wanted = shlex.quote(f"{name}@>={self.current[name]}")
            question = f"npm view --json --workspaces=false -- {wanted} version peerDependencies dependencies"
            self._releases[name] = read_releases(self.edits.ask(question, self.scope.folder))
        return self._releases[name]
