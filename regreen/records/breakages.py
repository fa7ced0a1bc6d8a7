"""The merges that broke a base branch of one owner, and the versions that are held for it."""

from collections.abc import Iterable

from regreen.packages.changes import PackageChange
from regreen.packages.interface import package_key
from regreen.values import Frozen

# The list is one payload, and Temporal allows 2 MB.
MAX_BREAKAGES = 100
MAX_VERSIONS = 50
_MAX_RELEASED = 50


class Breakage(Frozen):
    repo: str  # in lower case
    number: int
    node_id: str = ""
    branch: str = ""
    versions: tuple[PackageChange, ...] = ()
    released_for: tuple[str, ...] = ()  # pull requests that `retry` has named since

    @property
    def pull(self) -> str:
        return f"{self.repo}#{self.number}"

    def holds(self, change: PackageChange) -> bool:
        return any(_is_same_version(held, change) for held in self.versions)


class Breakages(Frozen):
    merges: tuple[Breakage, ...] = ()  # oldest first

    def adding(self, newest: Breakage) -> "Breakages":
        is_known = any(each.pull == newest.pull for each in self.merges)
        return self if is_known else self.but(merges=(*self.merges, newest)[-MAX_BREAKAGES:])

    def without(self, merge: str) -> "Breakages":
        return self.but(merges=tuple(each for each in self.merges if each.pull != merge))

    def sparing(self, pull: str) -> "Breakages":
        return self.but(merges=tuple(_released_for(each, pull) for each in self.merges))


def versions_to_hold(changes: Iterable[PackageChange]) -> tuple[PackageChange, ...]:
    """Packages that only moved along in a lock file are held if nothing else moved."""
    arriving = [each for each in changes if each.new]
    chosen = [each for each in arriving if each.is_direct] or arriving
    bare = (PackageChange(name=each.name, new=each.new, ecosystem=each.ecosystem) for each in chosen)
    return tuple(dict.fromkeys(bare))[:MAX_VERSIONS]


def _released_for(breakage: Breakage, pull: str) -> Breakage:
    return breakage.but(released_for=tuple(dict.fromkeys((*breakage.released_for, pull)))[-_MAX_RELEASED:])


def _is_same_version(one: PackageChange, other: PackageChange) -> bool:
    """`^2.1.0` in one repository brings in the `2.1.0` of another."""
    is_same_ecosystem = one.ecosystem == other.ecosystem or not (one.ecosystem and other.ecosystem)
    names = {package_key(each.name.partition("[")[0]) for each in (one, other)}
    versions = {each.new.partition(",")[0].lstrip("^~=>v ") for each in (one, other)}
    return is_same_ecosystem and len(names) == len(versions) == 1
