"""The dependency files that belong with an update."""

from collections.abc import Iterable
from dataclasses import dataclass

from regreen.packages.ecosystems import LANGUAGES, lock_names
from regreen.packages.files import is_manifest, name_of
from regreen.packages.python import is_requirements_file
from regreen.packages.tree import Tree, folder_of, join, upwards
from regreen.recipe.conventions import projects_touched
from regreen.remedy.locking import REGENERATED


@dataclass(frozen=True)
class Scope:
    """One project, or all those of a workspace, which share a lock file."""

    ecosystem: str
    folder: str
    paths: tuple[str, ...]  # of its manifests and lock files


def scopes_of(tree: Tree, changed: Iterable[str]) -> list[Scope]:
    projects = [project for project in projects_touched(tree, tuple(changed)) if _locks(project.ecosystem)]
    roots = dict.fromkeys((project.ecosystem, _root(tree, project.ecosystem, project.folder)) for project in projects)
    return [Scope(ecosystem, folder, _paths(tree, ecosystem, folder)) for ecosystem, folder in roots]


def _root(tree: Tree, ecosystem: str, folder: str) -> str:
    for place in upwards(folder):
        if tree.has(place, *_locks(ecosystem)) and (place == folder or LANGUAGES[ecosystem].is_workspace(tree, place)):
            return place
    return folder


def _paths(tree: Tree, ecosystem: str, root: str) -> tuple[str, ...]:
    # Below a workspace, only a lock file of its own sets a project apart.
    own_files = (*_locks(ecosystem), *LANGUAGES[ecosystem].project_files)
    sets_apart = _locks(ecosystem) if LANGUAGES[ecosystem].is_workspace(tree, root) else own_files

    def is_ours(path: str) -> bool:
        is_requirements = ecosystem == "python" and is_requirements_file(path) and is_manifest(path)
        lies_apart = (tree.has(join(root, below), *sets_apart) for below in upwards(folder_of(path))[:-1])
        return (is_requirements or name_of(path) in own_files) and not any(lies_apart)

    return tuple(join(root, path) for path in tree.under(root) if is_ours(path))


def _locks(ecosystem: str) -> list[str]:
    return [name for name in lock_names(ecosystem) if name in REGENERATED]
