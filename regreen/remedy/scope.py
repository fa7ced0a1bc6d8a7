"""The dependency files that belong with an update."""

from collections.abc import Iterable
from dataclasses import dataclass

from regreen.packages.declarations import is_requirements_file
from regreen.packages.files import is_manifest, name_of
from regreen.packages.tree import Tree, folder_of, join, upwards
from regreen.recipe.conventions import projects_touched
from regreen.remedy.locking import LOCK_NAMES

_PROJECT_FILES = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg"),
    "node": ("package.json",),
    "cargo": ("Cargo.toml",),
    "go": ("go.mod",),
}
_WORKSPACE_MARKS = ('"workspaces"', "[tool.uv.workspace]", "[workspace]")


@dataclass(frozen=True)
class Scope:
    """One project, or all those of a workspace, which share a lock file."""

    ecosystem: str
    folder: str
    paths: tuple[str, ...]  # of its manifests and lock files


def scopes_of(tree: Tree, changed: Iterable[str]) -> list[Scope]:
    projects = [project for project in projects_touched(tree, tuple(changed)) if project.ecosystem in _PROJECT_FILES]
    roots = dict.fromkeys((project.ecosystem, _root(tree, project.ecosystem, project.folder)) for project in projects)
    return [Scope(ecosystem, folder, _paths(tree, ecosystem, folder)) for ecosystem, folder in roots]


def _root(tree: Tree, ecosystem: str, folder: str) -> str:
    for place in upwards(folder):
        if _has_any(tree, place, LOCK_NAMES[ecosystem]) and (place == folder or _is_workspace(tree, ecosystem, place)):
            return place
    return folder


def _paths(tree: Tree, ecosystem: str, root: str) -> tuple[str, ...]:
    # Below a workspace, only a lock file of its own sets a project apart.
    is_workspace = _is_workspace(tree, ecosystem, root)
    sets_apart = LOCK_NAMES[ecosystem] + (() if is_workspace else _PROJECT_FILES[ecosystem])

    def is_ours(path: str) -> bool:
        is_wanted = name_of(path) in LOCK_NAMES[ecosystem] + _PROJECT_FILES[ecosystem] or (
            ecosystem == "python" and is_requirements_file(path) and is_manifest(path)
        )
        return is_wanted and not any(
            _has_any(tree, join(root, below), sets_apart) for below in upwards(folder_of(path))[:-1]
        )

    return tuple(join(root, path) for path in tree.under(root) if is_ours(path))


def _is_workspace(tree: Tree, ecosystem: str, folder: str) -> bool:
    manifest = tree.text(folder, _PROJECT_FILES[ecosystem][0])
    return (ecosystem == "node" and tree.has(folder, "pnpm-workspace.yaml")) or any(
        mark in manifest for mark in _WORKSPACE_MARKS
    )


def _has_any(tree: Tree, folder: str, names: Iterable[str]) -> bool:
    return any(tree.has(folder, name) for name in names)
