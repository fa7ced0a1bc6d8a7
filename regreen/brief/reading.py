"""What to look at first, when a repository or a group of updates is too large to look at whole."""

import re
from collections.abc import Collection, Sequence

from regreen.brief.failure import places_in
from regreen.packages.files import is_lock_file, is_manifest, is_test
from regreen.packages.updates import Update

_SOURCE = re.compile(r"\.(?:pyi?|pyx|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kt|scala|groovy|rb|php|cs|swift|exs?)$")
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor|third_party|site-packages|\.yarn)/|\.min\.")


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path)) and not _FOREIGN.search(path)


def reading_order(paths: Sequence[str], failure: str, conflicts: Collection[str]) -> list[str]:
    named = [*conflicts, *(place.path for place in places_in(failure, paths))]
    wanted = [*named, *filter(is_manifest, paths), *sorted(filter(is_source, paths), key=is_test)]
    return [path for path in dict.fromkeys(wanted) if not is_lock_file(path) and not path.startswith(".env")]


def by_suspicion(updates: Sequence[Update], failure: str) -> list[Update]:
    """Those that the failure names come first, and then those that change their major version."""
    said = failure.lower().replace("_", "-")

    def rank(update: Update) -> tuple[bool, bool]:
        return update.name.lower().replace("_", "-") not in said, _major(update.old) == _major(update.new)

    return sorted(dict.fromkeys(updates), key=rank)


def _major(version: str) -> str:
    found = re.search(r"(?:0\.)?\d+", version)
    return found[0] if found else ""
