"""Raises the other packages that an update needs raised, each to its lowest release that will do."""

import time
from dataclasses import dataclass
from typing import Protocol

from activities.repair.releases import fit_to_choose
from activities.repair.remedies.edits import DependencyEdits, Files
from regreen.packages.interface import Versions, package_key
from regreen.packages.updates import Update
from regreen.remedy.blame import is_conflict
from regreen.remedy.scope import Scope
from regreen.remedy.search import Effect, lowest_that_helps

MAX_SEARCHES = 6
MAX_SECONDS = 20 * 60


class Packages(Protocol):
    """What one ecosystem knows about a project's dependencies."""

    scope: Scope
    current: dict[str, str]

    def learn_from(self, conflict: str) -> bool:
        """Whether `resolve` may now give a better answer."""

    def suspects(self, failure: str) -> list[str]:
        """The packages that the failure comes from, and that have to do with the update."""

    def traversed(self, failure: str) -> set[str]:
        """The packages that its tracebacks run through."""

    def releases(self, name: str, chosen: Versions) -> list[str]:
        """Its newer releases that suit the update, from old to new."""

    def resolve(self, chosen: Versions) -> Versions | None:
        """The update, `chosen` and the least else that must move for them to be installed together."""

    def edit(self, path: str, text: str, moves: Versions) -> str: ...


@dataclass(frozen=True)
class Try:
    chosen: Versions
    moves: Versions
    files: Files
    failure: str
    suspects: list[str]
    is_installed: bool


class Companions:
    def __init__(self, edits: DependencyEdits, packages: Packages) -> None:
        self.edits = edits
        self.packages = packages
        self._untouched = edits.files(packages.scope.paths)
        self._deadline = time.monotonic() + MAX_SECONDS

    def raise_for(self, failure: str) -> tuple[list[Update], str] | None:
        """Leaves the best try in the checkout. Returns what it raised and what still fails; None if nothing helped."""
        if is_conflict(failure):
            self.packages.learn_from(failure)
            best = self._try({})
            suspects = best.suspects if best else []
        else:
            best = None
            self.edits.bench.install()
            suspects = self.packages.suspects(failure)

        # Once another has moved, a failure can lead back to a companion that was raised before.
        searched: set[str] = set()
        for _ in range(MAX_SEARCHES):
            if (name := next((name for name in suspects if name not in searched), None)) is None:
                break
            if better := self._search(name, best.chosen if best else {}):
                best, suspects, searched = better, better.suspects, set()
            searched.add(name)

        if best is None or not best.is_installed or best.files == self._untouched:
            self.edits.write(self._untouched)
            return None
        self.edits.write(best.files)
        return self._raised(best.moves), best.failure

    def _search(self, name: str, chosen: Versions) -> Try | None:
        tries: dict[str, Try | None] = {}

        def try_out(version: str) -> Effect:
            tried = tries[version] = self._try({**chosen, name: version})
            if tried is None or not tried.is_installed or name in tried.suspects:
                return Effect.NONE
            if not tried.failure:
                return Effect.CURE
            return Effect.ON_THE_WAY if name in self.packages.traversed(tried.failure) else Effect.PARTIAL

        packages = self.packages
        newer = packages.releases(name, {other: version for other, version in chosen.items() if other != name})
        newer = newer[newer.index(chosen[name]) + 1 :] if chosen.get(name) in newer else newer
        fit = fit_to_choose(self.edits.case, packages.scope.ecosystem, name, packages.current.get(name, ""), newer)
        version = lowest_that_helps(fit, try_out)
        return tries[version] if version else None

    def _try(self, chosen: Versions) -> Try | None:
        edits, packages = self.edits, self.packages
        if time.monotonic() > self._deadline or (moves := packages.resolve(chosen)) is None:
            return None
        edits.write(self._untouched)
        edits.write({path: packages.edit(path, text, moves) for path, text in edits.manifests(packages.scope).items()})
        complaint = edits.relock(packages.scope, moves) or edits.release_objection()
        files = edits.files(packages.scope.paths)
        run = None if complaint else edits.bench.install_and_check()
        failure = complaint if run is None else "" if run.ok else run.log or run.failure
        if is_conflict(failure) and packages.learn_from(failure):
            return self._try(chosen)
        is_installed = run is not None and run.is_installed and not is_conflict(failure)
        return Try(chosen, moves, files, failure, packages.suspects(failure) if is_installed else [], is_installed)

    def _raised(self, moves: Versions) -> list[Update]:
        updated = {package_key(update.name) for update in self.edits.case.updates}
        current = self.packages.current
        return [
            Update(name=name, old=current[name], new=version)
            for name, version in moves.items()
            if package_key(name) not in updated and current.get(name, version) != version
        ]
