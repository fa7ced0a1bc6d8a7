"""Which project of a repository a file belongs to, so that an update of one does not hold up the others."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from regreen.packages.ecosystems import ecosystem_of
from regreen.packages.files import is_lock_file, name_of
from regreen.packages.tree import folder_of, upwards

_PROSE = re.compile(r"\.(?:md|mdx|rst|adoc)$", re.IGNORECASE)
# These hold the manifests of the project one folder up.
_MANIFEST_FOLDERS = ("gradle", "requirements", "gemfiles")
# These set versions for the projects in the folders below them.
_INHERITED = re.compile(
    r"(?:^|/)(?:pom\.xml|[^/]*\.gradle(?:\.kts)?|gradle\.properties|[^/]*\.versions\.toml|Directory\.[^/]*\.props"
    r"|Cargo\.toml|go\.work|pnpm-workspace\.yaml|constraints[^/]*\.txt)$"
)


class ProjectKey(NamedTuple):
    language: str  # empty for a file that is a project by itself, such as a workflow
    place: str  # its folder, or that file

    def __str__(self) -> str:
        return f"{self.language}:{self.place}"


def project_of(path: str) -> ProjectKey:
    # Terraform reads a folder's files as one, and any of them can ask for a version.
    if not (language := "terraform" if path.endswith(".tf") else ecosystem_of(path)):
        return ProjectKey("", path)
    folder = folder_of(path)
    return ProjectKey(language, folder_of(folder) if name_of(folder) in _MANIFEST_FOLDERS else folder)


def projects_of(paths: Iterable[str]) -> set[ProjectKey]:
    """Of an update. Beside manifests, its other files are generated from them or only quote a version."""
    found = {project_of(path) for path in paths if not _PROSE.search(path)}
    return {project for project in found if project.language} or found


def bearing_on(update: Collection[str], changed: Iterable[str]) -> list[str]:
    """Those of the `changed` paths that can alter what an update of these paths installs."""
    ours = projects_of(update)
    locked = {project_of(path) for path in update if is_lock_file(path)}
    shared = {project_of(path) for path in update if _reaches_down(path)}
    changed = sorted(changed)
    locked |= {project_of(path) for path in changed if is_lock_file(path)}

    def is_below(inner: ProjectKey, outer: ProjectKey) -> bool:
        """A project with a lock file of its own is no member of the workspace around it."""
        is_member = inner not in locked and inner.language == outer.language
        return is_member and outer.place in upwards(inner.place)

    return [
        path
        for path in changed
        for theirs in [project_of(path)]
        if theirs in ours
        or (path in update and not _PROSE.search(path))
        or any(is_below(theirs, outer) for outer in shared)
        or (_reaches_down(path) and any(is_below(inner, theirs) for inner in ours))
    ]


def _reaches_down(path: str) -> bool:
    """A Go module's checksums are its own, and every module has them."""
    return (is_lock_file(path) and name_of(path) != "go.sum") or bool(_INHERITED.search(path))
