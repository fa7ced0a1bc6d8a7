"""Which lock files an update concerns, and what they hold."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from regreen.packages.ecosystems import ECOSYSTEMS, LOCK_FORMATS, declared_in, lock_format, locked_in
from regreen.packages.files import name_of
from regreen.packages.interface import Lock, Versions, by_key, package_key
from regreen.packages.python import compile_command
from regreen.packages.ranges import exact_version
from regreen.packages.tree import Tree, folder_of, upwards
from regreen.text.patterns import any_of
from regreen.text.wording import shorten

_OUT_OF_STEP = any_of(
    r"lock ?file.{0,200} needs to be updated",
    r"(?:diff --git a/|\+\+\+ b/|modified: +)\S{0,200}(?:[.-]lock|go\.sum|requirements\S{0,50}\.txt)",
    *(each.out_of_step for each in ECOSYSTEMS),
)
REGENERATED = {name for name, format_ in LOCK_FORMATS.items() if format_.regenerate}


def versions_in(lock: Lock) -> dict[str, str]:
    pins = {found.name: exact_version(found.wanted) or "" for found in declared_in(lock.path, lock.text)}
    return pins | {name: versions[0] for name, versions in locked_in(lock.path, lock.text).items()}


def behind(lock: Lock, wanted: Versions) -> dict[str, str]:
    """Those of `wanted` that it holds at another version."""
    held = by_key(versions_in(lock))
    return {name: version for name, version in wanted.items() if held.get(package_key(name), version) != version}


def is_out_of_step(failure: str) -> bool:
    return bool(_OUT_OF_STEP.search(failure))


def left_behind(paths: Iterable[str]) -> str:
    """The failure for lock files that no check minds, in words that `is_out_of_step` knows. Empty for none."""
    return " ".join(f"The lock file {shorten(path, 150)} needs to be updated to match its manifest." for path in paths)


def locks_among(tree: Tree, paths: Iterable[str]) -> list[Lock]:
    """The shortest first: a file of development pins is often compiled against that of the production ones."""
    locks = []
    for path in paths:
        text = tree.text(".", path)
        if name_of(path) in REGENERATED:
            locks.append(Lock(path, folder_of(path), text))
        elif command := compile_command(path, text):
            locks.append(Lock(path, _where_it_ran(tree, path, command), text))
    return sorted(locks, key=lambda lock: len(lock.text))


def _where_it_ran(tree: Tree, path: str, command: str) -> str:
    words = re.split(r"[\s=]+", command)
    return max(upwards(folder_of(path)), key=lambda folder: sum(tree.has(folder, word) for word in words))


def preferring_old_releases(lock: Lock, command: str, age: timedelta, now: datetime) -> str:
    """A security fix, or a tool that is too old, can fail under the limit. The release check judges either result."""
    if not age or not (variables := lock_format(lock.path).age_limit):
        return command
    limit = variables.format(date=f"{now - age:%Y-%m-%dT%H:%M:%SZ}", minutes=age // timedelta(minutes=1))
    return f"(export {limit}; {command}) >/dev/null 2>&1 || ({command})"
