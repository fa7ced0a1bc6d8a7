"""What moves in a lock file, and which lock files a change to a manifest leaves behind."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase

from regreen.diff.files import FileDiff
from regreen.packages import go
from regreen.packages.changes import PackageChange
from regreen.packages.ecosystems import LOCK_FORMATS, declared_in, ecosystem_of, lock_format, locked_in
from regreen.packages.files import is_lock_file, name_of
from regreen.packages.interface import package_key
from regreen.packages.ranges import admits, exact_version, first_release
from regreen.packages.tree import folder_of, join, normalised, upwards

_DOWNLOAD_HOST = re.compile(
    r"""(?:"resolved": "|  resolved "|tarball: |registry = "|remote: |source = "\w++\+)[a-z+]++://(?:[^/@\s]++@)?([^/\s"]++)"""
)
# What follows a package's name in its own entry. The next entry may well have the same range.
_REST_OF_ENTRY = r'[^\n}]{0,200}+(?:\n\s*+"?(?:specifier|version)\b[^\n]{0,200})?'
_OWN_NAME = re.compile(r'^name = "[^"\n]++"$', re.MULTILINE)


def is_lock(path: str) -> bool:
    return is_lock_file(path) or go.is_vendor_list(path)


def locked_changes(file: FileDiff, manifest: str) -> list[PackageChange] | None:
    """None when its packages cannot be listed. `manifest` is the text of the one beside it."""
    was, now = (_locked(file.path, text or "") for text in (file.before, file.after))
    if not now or (not was and file.change != "added"):
        return None
    declared = {each.key: each.wanted for each in declared_in(lock_format(file.path).manifest, manifest)}
    ecosystem = ecosystem_of(file.path) or "go"
    changes = []
    for name in {**was, **now}:
        old_ones, new_ones = was.get(name, []), now.get(name, [])
        wanted = declared.get(package_key(name)) if ecosystem != "go" else None  # go.mod pins every version itself
        for old, new in _steps(old_ones, new_ones):
            is_only_copy = len(old_ones) == len(new_ones) == 1
            is_direct = wanted is not None and bool(old and new) and (is_only_copy or admits(wanted, new, npm=True))
            changes.append(PackageChange(name=name, old=old, new=new, ecosystem=ecosystem, is_direct=is_direct))
    for name, other in _gained_aliases(file):
        wanted = declared.get(package_key(name))
        if (name in was or wanted is not None) and not (wanted or "").startswith((f"npm:{other}@", "catalog:")):
            old, new = was.get(name, ["?"])[0], (now.get(other) or now.get(name) or ["?"])[0]
            changes.append(PackageChange(name=name, old=old, ecosystem=ecosystem))
            changes.append(PackageChange(name=other, new=new, ecosystem=ecosystem))
    return changes


def _gained_aliases(file: FileDiff) -> list[tuple[str, str]]:
    before, after = (set(lock_format(file.path).aliases(normalised(text or ""))) for text in (file.before, file.after))
    return sorted(after - before) if file.before else []


def _locked(path: str, text: str) -> dict[str, list[str]]:
    if go.is_vendor_list(path):
        return {name: [version] for name, version in go.vendored(normalised(text))}
    return locked_in(path, text)


def _steps(old_ones: list[str], new_ones: list[str]) -> Iterator[tuple[str, str]]:
    """Among several copies of a package, a new version follows the nearest of the old ones that leave."""
    gone = [version for version in old_ones if version not in new_ones]
    for new in (version for version in new_ones if version not in old_ones):
        old = max(gone, key=lambda old: len(posixpath.commonprefix([old, new])), default="")
        gone = [version for version in gone if version != old]
        yield old, new
    for old in gone:  # whatever used it may have moved to a copy that was there already
        yield old, next((new for new in new_ones if _is_compatible(old, new)), "")


def _is_compatible(old: str, new: str) -> bool:
    return bool(first_release(old) and first_release(new)) and admits(f"^{old.removeprefix('v')}", new)


def gains_a_host(file: FileDiff) -> bool:
    """Whether a package now comes from somewhere that none did."""
    before, after = (set(_DOWNLOAD_HOST.findall(text or "")) for text in (file.before, file.after))
    return bool(before and after - before)


def gained_install_scripts(file: FileDiff) -> list[str]:
    before, after = (
        set(lock_format(file.path).install_scripts(normalised(text or ""))) for text in (file.before, file.after)
    )
    return sorted(after - before)


def manifest_of(lock: str) -> str:
    """Empty unless the format has just one."""
    name = lock_format(lock).manifest
    return join(folder_of(lock), name) if name and "*" not in name else ""


def possible_locks(manifest: str) -> list[list[str]]:
    """For each folder from its own upwards, the paths at which a lock file could record it."""
    names = [name for name, format_ in LOCK_FORMATS.items() if fnmatchcase(name_of(manifest), format_.manifest)]
    names += _sharing(manifest, per_member=False)
    if manifest.endswith(".in"):
        return [[manifest.removesuffix(".in") + ".txt"]]
    return [[join(folder, name) for name in names] for folder in upwards(folder_of(manifest)) if names]


def _sharing(catalog: str, *, per_member: bool) -> list[str]:
    """The names of the lock files that record its versions."""
    formats = ((name, each) for name, each in LOCK_FORMATS.items() if each.is_per_member == per_member)
    return [name for name, each in formats if each.catalogs and re.search(each.catalogs, catalog)]


def has_locks_below(manifest: str) -> bool:
    """Whether it takes a list of the repository's files to find them."""
    return bool(_sharing(manifest, per_member=True))


def locks_below(manifest: str, paths: Collection[str]) -> list[str]:
    """Those of the projects that take versions from it, and not from a nearer file of the same name."""
    names, top = _sharing(manifest, per_member=True), FileDiff(manifest).project
    own_name = posixpath.relpath(manifest, top)
    is_build_script = name_of(manifest).startswith("build.gradle")  # every project has one, and still inherits

    def is_governed(lock: str) -> bool:
        folders = upwards(folder_of(lock))
        nearer = folders[: folders.index(top)] if top in folders else None
        return nearer is not None and (is_build_script or not any(join(each, own_name) in paths for each in nearer))

    return sorted(path for path in paths if name_of(path) in names and is_governed(path)) if names else []


def stale_locks(
    manifest: FileDiff, moved: list[PackageChange], changed: Collection[str], texts: Mapping[str, str]
) -> list[str]:
    """`texts` holds the files that the pull request leaves alone."""
    below = [path for path in locks_below(manifest.path, texts) if _has_an_old_version(path, texts[path], moved)]
    return _stale_above(manifest, moved, changed, texts) + below


def _has_an_old_version(path: str, text: str, moved: list[PackageChange]) -> bool:
    """A project that has any other version of the package does not take it from the file that changes."""
    locked = {(package_key(name), version) for name, versions in locked_in(path, text).items() for version in versions}
    return any((package_key(change.name), change.old.strip("[]")) in locked for change in moved if change.new)


def _stale_above(
    manifest: FileDiff, moved: list[PackageChange], changed: Collection[str], texts: Mapping[str, str]
) -> list[str]:
    # No lock file records a version such as `packageManager`'s.
    declared = {each.name for each in declared_in(manifest.path, manifest.after or "")}
    if declared or _sharing(manifest.path, per_member=False):
        moved = [change for change in moved if change.name in declared]
    for paths in possible_locks(manifest.path):
        if present := [path for path in paths if path in changed or path in texts]:
            left = [path for path in present if path not in changed]
            return [path for path in left if any(_is_behind(path, texts[path], manifest, each) for each in moved)]
    return []


def _is_behind(path: str, text: str, manifest: FileDiff, change: PackageChange) -> bool:
    text = normalised(text)
    if not change.old or not change.new or not _covers(path, text, manifest, change):
        return False
    pins = {each.name: [version] for each in declared_in(path, text) if (version := exact_version(each.wanted))}
    locked = {package_key(name): versions for name, versions in (pins | locked_in(path, text)).items()}
    beside_name = re.findall(rf"(?<![\w/.-])(?={re.escape(change.name)}(?![\w/.-])({_REST_OF_ENTRY}))", text)
    versions = locked.get(package_key(change.name), [])
    if not versions and not beside_name:
        return False
    if lock_format(path).records_ranges and not pins:
        return not any(change.new.replace(" ", "") in each.replace(" ", "") for each in beside_name)
    wanted = f"^{change.new}" if change.ecosystem == "cargo" and change.new[0].isdigit() else change.new
    return bool(versions) and not any(admits(wanted, version) for version in versions)


def _covers(path: str, text: str, manifest: FileDiff, change: PackageChange) -> bool:
    """A lock file further up is a workspace's only if it names the member, or its range."""
    member = posixpath.relpath(folder_of(manifest.path), folder_of(path))
    own_name = _OWN_NAME.search(normalised(manifest.before or ""))
    signs = [
        f'"{member}"',
        f"\n  {member}:",
        f"workspace:{member}",
        f"{change.name}@{change.old}:",
        f'{change.name}@{change.old}"',
    ]
    return member == "." or any(sign in text for sign in signs) or bool(own_name and own_name[0] in text)
