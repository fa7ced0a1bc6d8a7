"""The lowest releases at which npm packages accept one another as peers."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import permutations

from regreen.packages.interface import Versions
from regreen.packages.ranges import admits, as_version
from regreen.packages.tree import mapping

MAX_STEPS = 40


@dataclass(frozen=True)
class Release:
    version: str
    peers: dict[str, str]
    needs: frozenset[str]  # its dependencies and its peers

    def accepts(self, versions: Versions) -> bool:
        return all(admits(wanted, versions[name], npm=True) for name, wanted in self.peers.items() if name in versions)


Catalogue = Callable[[str], Sequence[Release]]
"""A package's current release, then its newer stable ones in order."""


def read_releases(answer: str) -> list[Release]:
    """From `npm view --json`, which gives a list or its one entry, and an entry as a table or as its one value."""
    try:
        listed = json.loads(answer)
    except ValueError:
        return []
    entries = (
        entry if isinstance(entry, dict) else {"version": entry}
        for entry in (listed if isinstance(listed, list) else [listed])
    )
    releases = {}
    for entry in entries:
        if version := as_version(str(entry.get("version"))):
            peers = {name: str(wanted) for name, wanted in mapping(entry.get("peerDependencies")).items()}
            releases[version] = Release(entry["version"], peers, frozenset(peers | mapping(entry.get("dependencies"))))
    return [releases[version] for version in sorted(releases)]


def reconcile(
    fixed: Versions, others: Collection[str], current: Versions, catalogue: Catalogue
) -> dict[str, str] | None:
    """`fixed`, with whichever of `current` must rise for it; None if no releases agree.

    Only the peers of `fixed`, of `others` and of what rises are looked up, as each look-up is a request.
    """
    moves = dict(fixed)
    for _ in range(MAX_STEPS):
        versions = {**current, **moves}
        releases = {
            name: found
            for name in (*moves, *others)
            for found in catalogue(name)
            if found.version == versions.get(name)
        }
        quarrels = [
            (name, peer)
            for name, peer in permutations(sorted({*releases, *versions}), 2)
            if name in releases and peer in versions and (name in moves or peer in moves)
            if not releases[name].accepts({peer: versions[peer]})
        ]
        if not quarrels:
            return moves
        name, peer = quarrels[0]
        # Either the peer is too old for the package, or the package is too old for the peer.
        rises = [
            (peer, found)
            for found in _newer(peer, versions, fixed, catalogue)
            if releases[name].accepts({peer: found.version})
        ]
        rises += [
            (name, found) for found in _newer(name, versions, fixed, catalogue) if found.accepts({peer: versions[peer]})
        ]
        if not rises:
            return None
        moves[rises[0][0]] = rises[0][1].version
    return None


def _newer(name: str, versions: Versions, fixed: Versions, catalogue: Catalogue) -> list[Release]:
    if name in fixed:
        return []
    releases = catalogue(name)
    position = next((at for at, release in enumerate(releases) if release.version == versions[name]), 0)
    return [release for release in releases[position + 1 :] if release.accepts(fixed)]
