"""One bare repository for each repository that we work on, holding just the commits that were asked for."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from activities.faults import Final, Superseded
from activities.git.commands import Git
from activities.git.remote import remote_of
from activities.locks import locked, try_lock
from activities.scratch import remove_tree
from regreen.records.messages import Source
from regreen.settings.worker import Settings

KEEP_SECONDS = 14 * 86_400
_UNFINISHED = "unfinished"
_SHA = re.compile(r"[0-9a-f]{40}")
# These outrank the repository's own .gitattributes: a file's bytes are its blob's, and no driver is ever chosen.
_ATTRIBUTES = "* -text -eol -ident -filter !working-tree-encoding !merge !conflict-marker-size diff=plain\n"


def copy_repository(settings: Settings, source: Source, work_tree: Path, also: Iterable[str] = ()) -> Git:
    """An empty work tree, with a .git of its own that holds the source's commits and the tags in their history."""
    with _mirror(settings, source, [source.head, source.base, *also]) as mirror:
        shutil.copytree(mirror.git_dir, work_tree / ".git", copy_function=_link_objects)
    copy = Git(work_tree / ".git", work_tree)
    copy("config", "core.bare", "false")
    (copy.git_dir / "info").mkdir(exist_ok=True)
    (copy.git_dir / "info" / "attributes").write_text(_ATTRIBUTES)
    (copy.git_dir / "info" / "exclude").write_text("/.env\n")  # the sandbox's placeholder
    return copy


def has_commit(settings: Settings, source: Source, commit: str) -> bool:
    try:
        with _mirror(settings, source, [commit]):
            return True
    except Superseded:
        return False


@contextmanager
def _mirror(settings: Settings, source: Source, commits: list[str]) -> Iterator[Git]:
    identity = source.repo if source.is_local else f"{settings.github_api_url} {source.repo.lower()}"
    folder = settings.cache_dir.resolve() / "mirrors" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    with locked(folder.with_suffix(".lock")):
        mirror = Git(folder)
        if not (folder / "HEAD").exists() or (mirror.git_dir / _UNFINISHED).exists():
            _drop_unused(folder.parent)
            remove_tree(folder)
            folder.mkdir(mode=0o700)
            with _changing(mirror):
                mirror("init", "--bare", "--template=")
        folder.touch()
        if missing := [sha for sha in dict.fromkeys(commits) if not _holds(mirror, sha)]:
            remote = remote_of(settings, source)
            with _changing(mirror):
                remote.fetch(mirror, [f"+{sha}:refs/wanted/{sha}" for sha in missing])
                mirror("pack-refs", "--all")
        yield mirror


@contextmanager
def _changing(mirror: Git) -> Iterator[None]:
    """A git that was killed or ran out of disk leaves lock files and half a pack. The mirror is then made anew."""
    (mirror.git_dir / _UNFINISHED).touch()
    try:
        yield
    except Final:  # the remote said no, and git ended in good order
        (mirror.git_dir / _UNFINISHED).unlink()
        raise
    (mirror.git_dir / _UNFINISHED).unlink()


def _drop_unused(mirrors: Path) -> None:
    for lock in mirrors.glob("*.lock"):
        folder = lock.with_suffix("")
        with lock.open("a") as file:
            if try_lock(file.fileno()) and folder.exists() and time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                (folder / _UNFINISHED).touch()
                remove_tree(folder)


def _holds(mirror: Git, sha: str) -> bool:
    if not _SHA.fullmatch(sha):
        raise Final(f"{sha!r} is not a full commit id.")
    return mirror.succeeds("show-ref", "--verify", "--quiet", f"refs/wanted/{sha}")


def _link_objects(source: str, target: str) -> None:
    """Packs are never changed in place, and the sandbox gets them read-only, so they can be shared."""
    if source.endswith((".pack", ".idx")):
        os.link(source, target)
    else:
        shutil.copyfile(source, target)
