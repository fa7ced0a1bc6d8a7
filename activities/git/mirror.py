"""One bare repository for each repository that we work on, holding just the commits that were asked for."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from activities.faults import Final, Refused, Superseded
from activities.git.commands import Git, GitError, Remote
from activities.github.client import git_remote
from activities.locks import locked
from activities.scratch import remove_tree
from regreen.repair.types import Source
from regreen.settings.worker import Settings

_SHA = re.compile(r"[0-9a-f]{40}")
_GONE = re.compile(r"not our ref|unadvertised object|couldn't find remote ref")
_DENIED = re.compile(r"returned error: 40[34]|Permission to \S+ denied|[Rr]epository (?:\S+ )?not found")
# These outrank the repository's own .gitattributes: a file's bytes are its blob's, and no driver is ever chosen.
_ATTRIBUTES = "* -text -eol -ident -filter !working-tree-encoding !merge !conflict-marker-size diff=plain\n"


def remote_of(settings: Settings, source: Source) -> Remote:
    return Remote(source.repo) if source.is_local else Remote(*git_remote(settings, source.repo))


def copy_repository(settings: Settings, source: Source, work_tree: Path, also: Iterable[str] = ()) -> Git:
    """An empty work tree, with a .git of its own that holds the source's commits and the tags in their history."""
    with _mirror(settings, source) as mirror:
        wanted = [sha for sha in dict.fromkeys([source.head, source.base, *also]) if not _holds(mirror, sha)]
        if wanted:
            _fetch(mirror, remote_of(settings, source), wanted)
        shutil.copytree(mirror.git_dir, work_tree / ".git", copy_function=_link_objects)
    copy = Git(work_tree / ".git", work_tree)
    copy("config", "core.bare", "false")
    (copy.git_dir / "info").mkdir(exist_ok=True)
    (copy.git_dir / "info" / "attributes").write_text(_ATTRIBUTES)
    return copy


def explain_refusal(error: GitError) -> Exception:
    """The fault to raise for a failed fetch or push. Any other cause may pass, and is tried again."""
    if _GONE.search(error.said):
        return Superseded(f"A commit is no longer in the repository: {error.said}")
    if _DENIED.search(error.said):
        return Refused(f"GitHub refused git access; the credentials need the Contents permission: {error.said}")
    return error


@contextmanager
def _mirror(settings: Settings, source: Source) -> Iterator[Git]:
    identity = source.repo if source.is_local else f"{settings.github_api_url} {source.repo.lower()}"
    folder = settings.cache_dir.resolve() / "mirrors" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    with locked(folder.with_suffix(".lock")):
        mirror = Git(folder)
        if not (folder / "HEAD").exists() or _unfinished(mirror).exists():
            remove_tree(folder)
            folder.mkdir(mode=0o700)
            _unfinished(mirror).touch()
            mirror("init", "--bare", "--template=")
            _unfinished(mirror).unlink()
        yield mirror


def _unfinished(mirror: Git) -> Path:
    """A killed git leaves lock files and half-written packs. A mirror is only a cache, so it is then made anew."""
    return mirror.git_dir / "unfinished"


def _holds(mirror: Git, sha: str) -> bool:
    if not _SHA.fullmatch(sha):
        raise Final(f"{sha!r} is not a full commit id.")
    return mirror.succeeds("show-ref", "--verify", "--quiet", f"refs/wanted/{sha}")


def _fetch(mirror: Git, remote: Remote, commits: list[str]) -> None:
    # Packed, and packed again when there are many packs, so that a copy is a handful of links.
    packed = {"fetch.unpackLimit": "1", "maintenance.auto": "true", "gc.auto": "1000", "gc.autoDetach": "false"}
    refs = [f"+{sha}:refs/wanted/{sha}" for sha in commits]
    options = ["--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow"]
    _unfinished(mirror).touch()
    try:
        mirror("fetch", *options, "--", remote.url, *refs, config=packed | remote.login)
    except GitError as error:
        _unfinished(mirror).unlink()
        raise explain_refusal(error) from None
    mirror("pack-refs", "--all")
    _unfinished(mirror).unlink()


def _link_objects(source: str, target: str) -> None:
    """Packs are never changed in place, and the sandbox gets .git read-only, so they can be shared."""
    if source.endswith((".pack", ".idx")):
        os.link(source, target)
    else:
        shutil.copyfile(source, target)
