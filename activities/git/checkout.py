"""A checkout is a cache: any worker rebuilds it from a head, a base and a patch."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from temporalio import activity

from activities.context import current_settings
from activities.faults import CannotRun
from activities.git.commands import Git, GitError, as_text
from activities.git.mirror import copy_repository
from activities.git.patches import BadPatch, apply_patch, write_patch
from activities.sandbox.job import Job
from activities.scratch import scratch_folder
from regreen.guard.changes import PLAIN_MODE, SUBMODULE_MODE, FileChange
from regreen.packages.files import is_artifact, is_lock_file
from regreen.records.messages import Cloned, Source
from regreen.settings.worker import Settings

__all__ = ["BadPatch", "Checkout", "Side", "check_out", "clone", "merge", "scratch_repository"]

MAX_CHANGED_BYTES = 50_000_000
MAX_LISTED_FILES = 1_000
_NO_FILE = "000000"
_NOT_SOURCE = {"pyvenv.cfg", "CACHEDIR.TAG"}  # these mark a virtual environment or a cache, whatever its name

Side = Literal["base", "update"]


@dataclass(frozen=True)
class Merged:
    tree: str
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Checkout:
    git: Git
    source: Source
    side: Side
    tree: str  # of that side, before any patch
    conflicts: tuple[str, ...]
    root: Path
    private: Path

    def patch(self) -> str:
        """The whole change against the side that was checked out."""
        return write_patch(self.git, self.tree, self._snapshot())

    def changes(self) -> tuple[FileChange, ...]:
        fields = self.git.names("diff-tree", "-r", "--no-renames", self.tree, self._snapshot())
        return tuple(self._change(path, entry) for entry, path in zip(fields[::2], fields[1::2], strict=True))

    def since_commit(self) -> "Checkout":
        """Its changes are those that came after the patch was committed."""
        return replace(self, tree=self.git.line("rev-parse", "HEAD^{tree}"))

    def commit(self, paths: Collection[str]) -> str:
        """Commits these files as they are now. Returns all that is committed, as a patch against the side."""
        if paths:
            from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git("reset", "--quiet", self._snapshot(), *from_stdin, stdin=_listed(paths))
        _commit_index(self.git)
        return write_patch(self.git, self.tree, "HEAD")

    def files(self) -> list[str]:
        return self.git.names("ls-files")

    def read(self, path: str, side: Side) -> str | None:
        """From git's objects, so neither a patch nor sandboxed code has had a say."""
        tree = self.source.base if side == "base" else self.tree if side == self.side else self.source.head
        return self.git.read(tree, path)

    def _snapshot(self) -> str:
        """The work tree as a tree object. Paths are handed over one by one, as `git add` enters nested repositories."""
        touched = self._touched()
        sizes = {path: found.st_size for path in touched if (found := self._file_at(path))}
        if sum(sizes.values()) > MAX_CHANGED_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            raise BadPatch(f"The changed files exceed {MAX_CHANGED_BYTES:,} bytes; the largest is {largest}.")
        with tempfile.TemporaryDirectory(dir=self.private) as folder:
            git = replace(self.git, index=Path(shutil.copy2(self.git.git_dir / "index", folder)))
            git("update-index", "--force-remove", "-z", "--stdin", stdin=_listed(set(touched) - sizes.keys()))
            git("update-index", "--add", "--replace", "-z", "--stdin", stdin=_listed(sizes))
            return git.line("write-tree")

    def _touched(self) -> list[str]:
        modified = set(self.git.names("ls-files", "--modified"))  # with --stage, it would list every file
        entries = [entry.partition("\t") for entry in self.git.names("ls-files", "--stage")]
        changed = [path for mode, _, path in entries if path in modified and not mode.startswith(SUBMODULE_MODE)]
        new = self.git.names("ls-files", "--others", "--exclude-standard", "--exclude=node_modules/")
        marked = (path.rpartition("/") for path in new)
        not_source = tuple(f"{folder}/" for folder, _, name in marked if folder and name in _NOT_SOURCE)
        return [path for path in changed if not is_artifact(path, tracked=True)] + [
            path
            for path in new
            if not (path.endswith("/") or path.startswith(not_source) or is_artifact(path, tracked=False))
        ]

    def _file_at(self, path: str) -> os.stat_result | None:
        """None unless git could store what is there: a file or a link, not reached through a link."""
        place = self.root / path
        try:
            found = place.lstat()
        except OSError:
            return None
        storable = stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)
        return found if storable and place.parent.resolve() == place.parent else None

    def _change(self, path: str, entry: str) -> FileChange:
        old_mode, new_mode, old_blob, new_blob, _ = entry.removeprefix(":").split()
        contents = [self._content(old_mode, old_blob), self._content(new_mode, new_blob)]
        binary = any(b"\0" in content[:8_000] for content in contents if content)
        before, after = (None if content is None else "" if binary else as_text(content) for content in contents)
        old_mode, new_mode = (PLAIN_MODE if mode == _NO_FILE else mode for mode in (old_mode, new_mode))
        return FileChange(os.fsencode(path).decode(errors="replace"), before, after, old_mode, new_mode, binary)

    def _content(self, mode: str, blob: str) -> bytes | None:
        if mode == _NO_FILE:
            return None
        return blob.encode() if mode == SUBMODULE_MODE else self.git("cat-file", "blob", blob)


def check_out(settings: Settings, source: Source, job: Job, side: Side, patch: str = "") -> Checkout:
    """Fills `job.repo`. The merge and the patch are committed, so tools there find a clean checkout, as in CI."""
    git = copy_repository(settings, source, job.repo)
    merged = merge(git, source.base if side == "base" else source.head, source.base)
    apply_patch(git, patch)
    _commit_index(git)
    return Checkout(git, source, side, merged.tree, merged.conflicts, job.repo, job.private)


def _commit_index(git: Git) -> None:
    if not git.succeeds("diff-index", "--cached", "--quiet", "HEAD"):
        git("update-ref", "HEAD", git.line("commit-tree", git.line("write-tree"), "-p", "HEAD", "-m", "Under test"))


def merge(git: Git, head: str, base: str) -> Merged:
    """Leaves the result in the work tree and the index, with HEAD at `head`.

    A conflicted file keeps its markers. A lock file takes the base's side instead, as only its tool can merge it.
    """
    git("update-ref", "--no-deref", "HEAD", head)
    git("reset", "--hard", "--quiet")
    conflicts: list[str] = []
    try:
        git("merge", "--no-commit", "--no-ff", "--quiet", base)
    except GitError as error:
        if "unrelated histories" in error.said:
            raise CannotRun(
                "The update and its base share no history; a shallow clone needs `git fetch --unshallow`."
            ) from None
        conflicts = sorted({entry.partition("\t")[2] for entry in git.names("ls-files", "--unmerged")})
        if not conflicts:
            raise
        git("add", "--update")
        for lock_file in filter(is_lock_file, conflicts):
            git.succeeds("restore", f"--source={base}", "--staged", "--worktree", "--", lock_file)  # both may lack it
    git("merge", "--quit")
    return Merged(git.line("write-tree"), tuple(conflicts))


@contextmanager
def scratch_repository(settings: Settings, source: Source, also: Iterable[str] = ()) -> Iterator[Git]:
    """A repository that no sandbox ever sees."""
    with scratch_folder(settings) as folder:
        yield copy_repository(settings, source, folder, also)


@activity.defn
def clone(source: Source) -> Cloned:
    with scratch_repository(current_settings(), source) as git:
        conflicts = merge(git, source.head, source.base).conflicts
        changed = git.names(
            "diff-tree", "-r", "--name-only", git.line("merge-base", source.base, source.head), source.head
        )
    return Cloned(changed_files=_for_history(changed), conflicts=_for_history(conflicts))


def _for_history(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(os.fsencode(path).decode(errors="replace") for path in paths)[:MAX_LISTED_FILES]


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
