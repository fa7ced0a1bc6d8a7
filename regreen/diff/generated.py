"""The files that a tool writes along with an update: vendored copies, caches and wrappers."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from regreen.diff.files import FileDiff
from regreen.packages import go
from regreen.packages.changes import PackageChange
from regreen.packages.ecosystems import ECOSYSTEMS
from regreen.packages.interface import package_key
from regreen.packages.tree import folder_of, join, normalised, upwards

_KINDS = [kind for ecosystem in ECOSYSTEMS for kind in ecosystem.generated]


@dataclass(frozen=True)
class Origin:
    source: str  # the changed file that brings it
    names_package: bool


def origins(paths: Collection[str]) -> dict[str, Origin]:
    """By each of these changed paths that is generated from another."""
    changed = set(paths)
    found: dict[str, Origin] = {}
    for kind in _KINDS:
        sources = [path for path in changed if f"/{path}".endswith(f"/{kind.source}")]
        for source in sorted(sources, key=len):
            pattern = re.compile(f"{re.escape(source.removesuffix(kind.source))}(?:{kind.pattern})")
            for path in changed - {source} - found.keys():
                if pattern.fullmatch(path):
                    found[path] = Origin(source, kind.names_package)
    return found


def unexplained(
    generated: Mapping[str, Origin], files: Mapping[str, FileDiff], moved: Mapping[str, list[PackageChange]]
) -> list[str]:
    """Those that no package's move accounts for. `moved` goes by the file that shows the move."""
    strays = []
    for source in {origin.source for origin in generated.values()}:
        brought = [path for path, origin in generated.items() if origin.source == source]
        if go.is_vendor_list(source):
            strays += _outside_moved_modules(files[source], [files[path] for path in brought])
            continue
        names = [_words(change.name) for change in moved.get(source, ())]
        strays += [
            path
            for path in brought
            if not names or (generated[path].names_package and not any(name in _words(path) for name in names))
        ]
    return sorted(strays)


def _outside_moved_modules(listing: FileDiff, files: list[FileDiff]) -> list[str]:
    vendor = folder_of(listing.path)
    anew = {
        join(vendor, name)
        for name in go.vendored_anew(normalised(listing.before or ""), normalised(listing.after or ""))
    }
    above = {folder for path in anew for folder in upwards(path)}  # a package's licence files are copied with it
    return [
        file.path
        for file in files
        if anew.isdisjoint(upwards(folder_of(file.path)))
        and (file.change == "modified" or file.path.endswith(".go") or posixpath.dirname(file.path) not in above)
    ]


def _words(text: str) -> str:
    return f"-{re.sub('[/@]+', '-', package_key(text)).strip('-')}-"
