"""What a Python project installs today, and the question that a resolver is asked about it."""

import re
from collections.abc import Collection, Iterable

from regreen.packages.ecosystems import declared_in
from regreen.packages.files import name_of
from regreen.packages.interface import Declaration, Versions, by_key, package_key
from regreen.packages.python import is_requirements_file
from regreen.packages.ranges import as_version, exact_version, lowest_named
from regreen.packages.tree import Tree, folder_of, join
from regreen.remedy.locking import locks_among, versions_in
from regreen.remedy.scope import Scope

_INCLUDED = re.compile(r"^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)
_REQUIRES = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*extra == .\w*(?:test|dev|doc|lint|bench))", re.MULTILINE)
_LEFT_OUT_OF_A_FREEZE = {"pip", "setuptools", "wheel"}


def files_in_use(tree: Tree, scope: Scope, changed: Collection[str], install: str) -> list[str]:
    """Less the requirements files that neither the update nor the install touches, which may pin other versions."""
    used = [
        path
        for path in scope.paths
        if not is_requirements_file(path)
        or path in changed
        or re.search(rf"(?<![\w.-]){re.escape(name_of(path))}", install)
    ]
    for path in used:  # it grows as files include others
        source = re.sub(r"\.txt$", ".in", path)
        included = {source, *(join(folder_of(path), name) for name in _INCLUDED.findall(tree.text(".", path)))}
        used += sorted(included.intersection(scope.paths).difference(used))
    return used


def _declared(tree: Tree, paths: Collection[str]) -> list[Declaration]:
    return [found for path in paths for found in declared_in(path, tree.text(".", path))]


def pinned_versions(tree: Tree, paths: Collection[str]) -> dict[str, str]:
    """By key, the version that a lock file holds, else the one that a manifest pins."""
    declared = {found.key: pin for found in _declared(tree, paths) if (pin := exact_version(found.wanted))}
    locked = dict(pin for lock in locks_among(tree, paths) for pin in by_key(versions_in(lock)).items())
    return {key: version for key, version in (declared | locked).items() if version and as_version(version)}


def floors(tree: Tree, paths: Collection[str], current: Versions) -> dict[str, str]:
    """By key, the version below which each declared package may not go."""
    declared = [found for found in _declared(tree, paths) if not found.is_conditional]
    capped = {
        found.key: str(start)
        for found in declared
        if (start := lowest_named(found.wanted)) and not found.wanted.startswith(">")
    }
    return capped | {found.key: current[found.key] for found in declared if found.key in current}


def question(first: Iterable[str], fixed: Versions, lowest: Versions) -> list[str]:
    """Requirements, in the order in which the resolver should get its way."""
    return [
        *first,
        *(f"{name}=={version}" for name, version in fixed.items()),
        *(f"{key}>={version}" for key, version in lowest.items() if key not in by_key(fixed)),
    ]


def read_answer(compiled: str) -> dict[str, str]:
    return {found.key: found.wanted.removeprefix("==") for found in declared_in("requirements.txt", compiled)}


def is_freeze(pins: Versions, resolved: Versions) -> bool:
    """Whether the pins name all that they bring with them."""
    return bool(resolved) and resolved.keys() - _LEFT_OUT_OF_A_FREEZE <= pins.keys()


def required_by(metadata: str) -> set[str]:
    """The keys of what a distribution needs, or can use: not of what its own developers need."""
    return set(map(package_key, _REQUIRES.findall(metadata)))


def newer_releases(listing: str, lowest: str, highest: str) -> list[str]:
    """From what `pip index versions` prints."""
    found = re.search(r"^Available versions: (.*)", listing, re.MULTILINE)
    versions = {
        parsed: text
        for text in (*(found[1].split(", ") if found else ()), lowest, highest)
        if (parsed := as_version(text))
    }
    start, end = as_version(lowest), as_version(highest)
    return [versions[version] for version in sorted(versions) if start and end and start <= version <= end]
