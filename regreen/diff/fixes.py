"""The versions that a fix of ours brings in."""

from collections.abc import Iterable

from regreen.diff import locks
from regreen.diff.declarations import declared_changes
from regreen.diff.files import FileDiff
from regreen.packages.changes import PackageChange
from regreen.packages.files import is_manifest
from regreen.packages.interface import package_key


def names_versions(path: str) -> bool:
    return locks.is_lock(path) or is_manifest(path)


def versions_gained(files: Iterable[FileDiff]) -> list[PackageChange]:
    """Where a lock file moves a package, its version stands for the manifest's range."""
    locked, declared = [], []
    for file in files:
        if locks.is_lock(file.path):
            # A lock file that was broken, as by conflict markers, is read as a new one.
            as_new = FileDiff(file.path, "added", file.before, file.after)
            locked += locks.locked_changes(as_new, "") or []
        elif is_manifest(file.path):
            declared += declared_changes(file)
    resolved = {package_key(change.name) for change in locked if change.new}
    unresolved = (change for change in declared if package_key(change.name) not in resolved)
    return [change.but(is_direct=True) for change in (*locked, *unresolved) if change.new]
