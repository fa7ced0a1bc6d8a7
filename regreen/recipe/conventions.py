"""Which projects an update concerns, and how each is installed and checked when no workflow file says."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from regreen.packages.ecosystems import ECOSYSTEMS, LANGUAGES, lock_names
from regreen.packages.files import name_of
from regreen.packages.interface import Convention
from regreen.packages.tree import Tree, folder_of, upwards
from regreen.records.messages import Step


@dataclass(frozen=True)
class Project:
    ecosystem: str
    folder: str


def _ecosystem_of(path: str) -> str | None:
    for name, language in LANGUAGES.items():
        is_related = language.related_files and re.search(language.related_files, path)
        if is_related or name_of(path) in (*language.project_files, *lock_names(name)):
            return name
    return None


def projects_touched(tree: Tree, changed: tuple[str, ...]) -> list[Project]:
    """The projects whose dependencies changed, the deepest first. If none did, those at the repository's root."""
    for paths in (changed, sorted(path for path in tree.paths if "/" not in path)):
        found = [_project_of(tree, ecosystem, path) for path in paths if (ecosystem := _ecosystem_of(path))]
        if found:
            return sorted(dict.fromkeys(found), key=lambda project: -len(upwards(project.folder)))
    return []


def projects_in(tree: Tree, folder: str) -> list[Project]:
    names = (path for path in tree.under(folder) if "/" not in path)
    return [Project(ecosystem, folder) for ecosystem in dict.fromkeys(map(_ecosystem_of, names)) if ecosystem]


def _project_of(tree: Tree, ecosystem: str, path: str) -> Project:
    language, folders = LANGUAGES[ecosystem], upwards(folder_of(path))
    roots = (
        folder for folder in folders if tree.has(folder, *language.project_files) or language.is_root(tree, folder)
    )
    return Project(ecosystem, next(roots, "."))


def convention_for(
    tree: Tree, project: Project, changed: Sequence[str] = (), updated: Collection[str] = ()
) -> Convention:
    offers = (each.convention for each in ECOSYSTEMS if each.convention and each.language == project.ecosystem)
    return next(filter(None, (offer(tree, project.folder, changed, updated) for offer in offers)))


def steps_in(folder: str, commands: Sequence[str], *, may_fail: bool = False) -> tuple[Step, ...]:
    return tuple(Step(command=command, directory=folder, may_fail=may_fail) for command in commands)
