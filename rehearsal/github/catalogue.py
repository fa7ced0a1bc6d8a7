"""The releases that the stand-ins for the registries and the advisories know of."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from regreen.packages.ecosystems import declared_in, locked_in
from regreen.packages.interface import package_key
from regreen.packages.ranges import BOUND, exact_version
from regreen.packages.updates import read_updates
from rehearsal.github.simulator import GitHubSimulator
from rehearsal.github.state import Pull, Repository
from rehearsal.scenario import ReleaseSpec

SHARED = "shared"


class Catalogue:
    """Two repositories of a scenario may say different things of one release, so each can be a scope of its own."""

    def __init__(self, github: GitHubSimulator) -> None:
        self.github = github
        self.published: list[ReleaseSpec] = []  # in every scope, and over what a scenario says
        self._scopes: dict[str, Repository] = {}
        self._mentioned = lru_cache(maxsize=None)(_mentioned)

    def publish(self, name: str, version: str, **keys: object) -> None:
        """Takes the keys of one of a scenario's `releases`."""
        self.published.append(ReleaseSpec.model_validate({"name": name, "version": version} | keys))

    def set_apart(self, repo: Repository) -> str:
        self._scopes[str(repo.id)] = repo
        return str(repo.id)

    def repos(self, scope: str) -> list[Repository]:
        shared = [repo for repo in self.github.repos.values() if repo not in self._scopes.values()]
        return shared if scope == SHARED else [self._scopes[scope]]

    def listed(self, scope: str) -> list[ReleaseSpec]:
        written = [each for repo in self.repos(scope) for pull in repo.spec.pull for each in pull.releases]
        return list({(package_key(each.name), each.version): each for each in (*written, *self.published)}.values())

    def releases(self, scope: str, name: str) -> list[ReleaseSpec]:
        """Those that are listed, and as sound ones all others that a pull request mentions."""
        key = package_key(name)
        with self.github.lock:
            pulls = (pull for repo in self.repos(scope) for pull in repo.pulls.values())
            versions = {each for pull in pulls for each in self._mentioned(pull, pull.head, pull.title).get(key, ())}
        sound = (ReleaseSpec(name=name, version=version) for version in sorted(versions))
        listed = (each for each in self.listed(scope) if package_key(each.name) == key)
        return list({in_full(each.version): each for each in (*sound, *listed)}.values())


def in_full(version: str) -> str:
    """`5.0.0` for `v5`."""
    bare = version.removeprefix("v")
    return bare + ".0" * (2 - bare.count(".")) if re.fullmatch(r"[\d.]+", bare) else bare


def _mentioned(pull: Pull, head: str, title: str) -> dict[str, set[str]]:
    store = pull.repo.store
    updates = read_updates(title, pull.body, [store.commit(sha).message for sha in pull.commits])
    pairs = {(update.name, version) for update in updates for version in (update.old, update.new)}
    for path, entries in store.changes(pull.base, head).items():
        before, after = (set(_in_file(path, store.content(entry).decode(errors="replace"))) for entry in entries)
        pairs |= before ^ after
    found: dict[str, set[str]] = defaultdict(set)
    for name, written in pairs:
        exact = exact_version(written)
        found[package_key(name)] |= {exact} if exact else {bound["numbers"] for bound in BOUND.finditer(written)}
    return found


def _in_file(path: str, text: str) -> Iterator[tuple[str, str]]:
    yield from ((each.name, each.wanted) for each in declared_in(path, text))
    yield from ((name, version) for name, versions in locked_in(path, text).items() for version in versions)
