"""An unfinished migration: code that still uses a name that the update removed, though no check reaches it."""

import re
from collections.abc import Collection, Iterable, Sequence

from regreen.guard.findings import quoted
from regreen.guard.uses import replaced_names, unguarded_uses
from regreen.packages.files import is_generated_path, is_manifest
from regreen.packages.tree import Tree, folder_of, upwards
from regreen.records.messages import ApiName
from regreen.text.source import SourceFile
from regreen.text.terminal import printable

_MOST_LISTED = 20
_NOT_RUN_AS_OURS = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third_?party|node_modules|\.yarn|test_?data|_{0,2}fixtures_{0,2})/"
)
_PROJECT_FILES = ("package.json", "pyproject.toml", "setup.py", "requirements.txt")


def is_served_by_the_update(path: str, packages: Collection[str], changed: Collection[str], tree: Tree) -> bool:
    """An example or a sibling project may ask for a version of its own."""
    if is_generated_path(path) or _NOT_RUN_AS_OURS.search(path):
        return False
    for folder in upwards(folder_of(path))[:-1] if any(map(is_manifest, changed)) else ():
        if any(other.startswith(f"{folder}/") for other in changed):
            break
        declared = " ".join(tree.text(folder, name) for name in _PROJECT_FILES).lower()
        if any(package.lower() in declared for package in packages):
            return False
    return True


def names_used(sources: Iterable[SourceFile]) -> list[ApiName]:
    return list(dict.fromkeys(use.name for source in sources for use in unguarded_uses(source)))


def unfinished_migration(removed: Collection[ApiName], sources: Sequence[SourceFile]) -> str:
    """Empty if no use is left."""
    replaced = {name for source in sources for name in replaced_names(source)}
    gone = [name for name in removed if name.name not in replaced]
    places = {
        f"{source.path}:{use.line}: {quoted(str(name))}": None
        for source in sources
        for use in unguarded_uses(source)
        for name in gone
        if _is_use_of(name, use.name)
    }
    if not places:
        return ""
    lines = [printable(place)[:400] for place in list(places)[:_MOST_LISTED]]
    more = [f"And {len(places) - _MOST_LISTED:,} more."] if len(places) > _MOST_LISTED else []
    advice = "Move each to the new API, or guard it so that it runs only with the old version."
    return "\n".join(["The migration is unfinished. These still use what the update removed:", *lines, *more, advice])


def _is_use_of(removed: ApiName, used: ApiName) -> bool:
    is_within = used.name.startswith(f"{removed.name}.") and not (removed.keyword or removed.module or used.module)
    return used == removed or is_within
