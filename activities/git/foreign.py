"""Reads a commit's files, and fetches what a repository's CI takes from other repositories. No sandbox does that."""

import os
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import structlog

from activities.faults import Final
from activities.git.commands import Git, GitError
from activities.git.remote import Remote, remote_of
from activities.github.client import git_url
from regreen.packages.tree import Tree
from regreen.records.messages import Source
from regreen.settings.worker import Settings

FETCHED = "refs/fetched"
FETCH_SECONDS = 60
MAX_FETCHES = 10

log = structlog.get_logger()


def tree_at(git: Git, commit: str) -> Tree:
    paths = git.names("ls-tree", "-r", "--name-only", commit)
    names = frozenset(os.fsencode(path).decode(errors="replace") for path in paths)
    return Tree(names, cache(lambda path: git.read(commit, path)))


def fetch_foreign(settings: Settings, source: Source, repo: str, ref: str, folder: Path) -> Git | None:
    """A bare repository in the empty `folder`, with the one commit at FETCHED; None if that is refused.

    As on GitHub, a private repository is open only to the private ones of its owner. A GitError means no answer.
    """
    git = Git(folder, seconds=FETCH_SECONDS)
    git("init", "--bare", "--template=")
    url = git_url(settings, repo)
    if _fetches(Remote(url), git, ref):
        return git
    is_same_owner = not source.is_local and source.repo.lower().partition("/")[0] == repo.lower().partition("/")[0]
    if is_same_owner and not _is_public(settings, git, source.repo):
        return git if _fetches(Remote(url, remote_of(settings, source).token), git, ref) else None
    return None


def _fetches(remote: Remote, git: Git, ref: str) -> bool:
    try:
        remote.fetch(git, [f"+{ref}:{FETCHED}"], is_shallow=True)
    except Final:
        return False
    return True


def _is_public(settings: Settings, git: Git, repo: str) -> bool:
    try:
        Remote(git_url(settings, repo)).tip(git, "main")
    except Final:
        return False
    return True


@dataclass
class ForeignTrees:
    """The files of other repositories, for as long as `folder` lasts."""

    settings: Settings
    source: Source
    folder: Path
    trees: dict[tuple[str, str], Tree | None] = field(default_factory=dict)
    is_offline: bool = False

    def fetch(self, repo: str, ref: str) -> Tree | None:
        if (repo, ref) not in self.trees and len(self.trees) < MAX_FETCHES and not self.is_offline:
            try:
                git = fetch_foreign(self.settings, self.source, repo, ref, Path(tempfile.mkdtemp(dir=self.folder)))
                self.trees[repo, ref] = tree_at(git, FETCHED) if git else None
            except GitError as error:
                log.warning("workflow not fetched", source=f"{repo}@{ref}", cause=error.said)
                self.is_offline = True
        return self.trees.get((repo, ref))
