"""One account of a pull request's diff, for the size, the dependency lists, the release check and the repair."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from regreen.diff import locks
from regreen.diff.announced import same_package
from regreen.diff.declarations import declared_changes
from regreen.diff.files import FileDiff, lists_versions
from regreen.diff.generated import origins, unexplained
from regreen.diff.text import read_text
from regreen.packages.changes import DiffAccount, PackageChange
from regreen.packages.files import is_manifest
from regreen.packages.interface import package_key
from regreen.packages.ranges import admits, single_release
from regreen.packages.tree import folder_of, join, upwards
from regreen.packages.updates import Announcement

_CHART_VERSION = re.compile(r"""^version: ["']?(\d+\.\d+\.[\w.+-]+)""", re.MULTILINE)


def needs_all_paths(paths: Iterable[str]) -> bool:
    return any(map(locks.has_locks_below, paths))


def files_to_read(paths: Collection[str], all_paths: Collection[str] = ()) -> tuple[list[str], list[str]]:
    """Of the changed files, those whose text matters; and unchanged ones that would, if they exist.

    `all_paths` are the repository's, where `needs_all_paths` asks for them.
    """
    generated = origins(paths)
    changed = [path for path in paths if path not in generated]
    beside = {locks.manifest_of(path) for path in changed if locks.is_lock(path)}
    for path in changed:
        beside.update(locks.locks_below(path, all_paths))
        for candidates in locks.possible_locks(path):
            beside.update(candidates)
            if any(each in paths for each in candidates):
                break
    return changed, sorted(beside - {"", *paths})


def read_diff(files: Sequence[FileDiff], unchanged: Mapping[str, str], announced: Announcement) -> DiffAccount:
    by_path = {file.path: file for file in files}
    generated = origins(by_path)
    texts = {**unchanged, **{file.path: file.after or "" for file in files}}
    moved: dict[str, list[PackageChange]] = {}
    strays, unread, stale, scripts = [], [], [], []
    for file in (file for file in files if file.path not in generated):
        if not locks.is_lock(file.path):
            found = _read_beside_chart(file, by_path, announced)
            if found is None:
                strays.append(file.path)
                found = declared_changes(file) if is_manifest(file.path) else []  # the operator may allow the path
            stale += locks.stale_locks(file, found, by_path, unchanged)
        elif file.change not in ("modified", "added") or locks.gains_a_host(file):
            found = None
            strays.append(file.path)
        else:
            found = locks.locked_changes(file, texts.get(locks.manifest_of(file.path), ""))
            found = read_text(file, announced) if found is None else found
            unread += [file.path] if found is None else []
            scripts += locks.gained_install_scripts(file)
        moved[file.path] = [change.but(folder=file.project, paths=(file.path,)) for change in found or ()]
    return DiffAccount(
        changes=_combined(moved, announced),
        strays=(*strays, *unexplained(generated, by_path, moved)),
        unread=tuple(unread),
        stale_locks=tuple(dict.fromkeys(stale)),
        install_scripts=tuple(dict.fromkeys(scripts)),
    )


def _read_beside_chart(
    file: FileDiff, files: Mapping[str, FileDiff], announced: Announcement
) -> list[PackageChange] | None:
    """A Helm chart's own version rises with each update, and its documentation repeats that."""
    chart = files.get(join(folder_of(file.path), "Chart.yaml"))
    if chart and file.path.endswith(".md") and file.before:
        old, new = (_CHART_VERSION.search(text or "") for text in (chart.before, chart.after))
        if old and new and (before := file.before.replace(old[1], new[1])) != file.before:
            return [] if before == file.after else read_text(replace(file, before=before), announced)
    return read_text(file, announced)


def _combined(moved: Mapping[str, list[PackageChange]], announced: Announcement) -> tuple[PackageChange, ...]:
    """A manifest's range gives way to the versions that its lock file resolves it to."""
    locked = [change for path, changes in moved.items() if locks.is_lock(path) for change in changes]
    places: dict[str, list[int]] = {}
    for place, change in enumerate(locked):
        places.setdefault(package_key(change.name), []).append(place)
    written = []
    for change in (change for path, changes in moved.items() if not locks.is_lock(path) for change in changes):
        resolved = [place for place in places.get(package_key(change.name), ()) if _resolves(locked[place], change)]
        for place in resolved:
            exact = locked[place]
            paths = tuple(dict.fromkeys(change.paths + exact.paths))
            locked[place] = exact.but(
                old=exact.old or str(single_release(change.old) or change.old),
                is_direct=exact.is_direct or change.is_direct,
                paths=paths,
            )
        if not resolved or (change.is_direct and not _says_no_more(change, [locked[place] for place in resolved])):
            written.append(change)
    return _distinct(_with_announced_as_direct([*written, *locked], announced))


def _resolves(exact: PackageChange, change: PackageChange) -> bool:
    is_same_project = exact.folder in upwards(change.folder) and lists_versions(change.paths[0])
    wanted = f"^{change.new}" if change.ecosystem == "cargo" and change.new[:1].isdigit() else change.new
    return is_same_project and bool(exact.new and change.old and change.new) and admits(wanted, exact.new, npm=True)


def _says_no_more(change: PackageChange, resolved: list[PackageChange]) -> bool:
    """A range with two ends can admit more than is locked, and a workspace's members can differ in their majors."""
    old, new = single_release(change.old), single_release(change.new)
    starts = [single_release(each.old) for each in resolved]
    return bool(old and new and old <= new) and any(old and start and start.major == old.major for start in starts)


def _with_announced_as_direct(changes: list[PackageChange], announced: Announcement) -> list[PackageChange]:
    """What a pull request is about is judged like a direct dependency, even where only a lock file has it."""
    names = {package_key(update.name) for update in announced.updates}
    return [
        change.but(is_direct=True)
        if package_key(change.name) in names and change.old and change.new and _is_announced(change, announced)
        else change
        for change in changes
    ]


def _is_announced(change: PackageChange, announced: Announcement) -> bool:
    """A lock file's other copies of the package are not, unless they are the only ones that move."""
    return any(
        same_package(update.name, change.name)
        and (not update.old or admits(update.old, change.old) or admits(update.new, change.new))
        for update in announced.updates
    )


def _distinct(changes: Iterable[PackageChange]) -> tuple[PackageChange, ...]:
    kept: dict[tuple[str, ...], PackageChange] = {}
    for change in (change for change in changes if change.old != change.new):
        key = (change.ecosystem, change.folder, package_key(change.name), change.old, change.new)
        first = kept.setdefault(key, change)
        paths = tuple(dict.fromkeys(first.paths + change.paths))
        kept[key] = first.but(paths=paths, is_direct=first.is_direct or change.is_direct)
    return tuple(kept.values())
