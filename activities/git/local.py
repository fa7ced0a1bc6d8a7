"""A user's own checkout, for `regreen fix`. Only its commits are read, and only `apply_to_checkout` writes to it."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from activities.git.commands import Git, GitError, as_text
from activities.programs import require_git
from regreen.packages.files import is_lock_file, is_manifest
from regreen.records.messages import Source
from regreen.settings.repository import REPOSITORY_FILE
from regreen.values import UserError

MAX_COMMITS = 250
_USUAL_BASES = ("origin/HEAD", "main", "master")


class ManifestChange(NamedTuple):
    """A side is empty where the file does not exist."""

    path: str
    before: str
    after: str


class LocalUpdate(NamedTuple):
    source: Source
    messages: tuple[str, ...]  # of the update's commits, oldest first
    manifests: tuple[ManifestChange, ...]  # lock files too
    base_config: str  # the base's .github/regreen.toml
    uncommitted: tuple[str, ...]  # changed files that the repair will not see


def read_local(path: Path, base: str = "") -> LocalUpdate:
    """`path` may be any folder of the checkout. Without `base`, the default branch is taken."""
    git = _open(path)
    try:
        return _read(git, base.strip())
    except GitError as error:
        raise UserError(f"git cannot read the checkout at {git.work_tree}: {error.said}") from None


def apply_to_checkout(path: Path, source: Source, patch: str) -> None:
    """To the work tree alone, wholly or not at all, so that the user reviews it and commits."""
    git = _open(path)
    if _commit(git, "HEAD") != source.head:
        raise UserError(f"Nothing was written, as the checkout has moved on from {source.head[:7]} since the start.")
    try:
        git("apply", "--whitespace=nowarn", "--allow-empty", stdin=patch.encode())
    except GitError as error:
        advice = (
            "Commit or stash your own changes to these files, then apply the patch with `git apply`."
            if git.contains(source.head, source.base)
            else "It was made for this branch merged with its base. Merge the base, and run this again."
        )
        raise UserError(
            f"Nothing was written, as the patch does not fit the checkout. {advice}\n{error.said}"
        ) from None


def _open(path: Path) -> Git:
    require_git()
    folder = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's own raises on ~nobody)
    if not os.path.isdir(folder):  # noqa: PTH112 (likewise, on a name too long or a folder closed to us)
        raise UserError(f"{path} is not a folder. Give the folder of a git checkout, with the update checked out.")
    root = next((place for place in (folder, *folder.parents) if os.access(place / ".git", os.R_OK)), None)
    if root is None:
        raise UserError(f"{path} is not in a git checkout. The update must be a commit on a branch of its own.")
    git = Git(root / ".git", root, personal=True)
    if not _commit(git, "HEAD"):
        raise UserError(f"The checkout at {root} has no commit, or its .git is damaged.")
    if folder != root and not git.names("ls-files", "--", str(folder.relative_to(root))):
        raise UserError(f"{path} is not a git checkout, and the one around it, {root}, tracks nothing in it.")
    return git


def _read(git: Git, base_name: str) -> LocalUpdate:
    if git.succeeds("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        raise UserError("This is a partial clone, which lacks file contents. Clone it again without --filter.")
    if git.line("rev-parse", "--show-object-format") != "sha1":
        raise UserError("Regreen reads only SHA-1 repositories, the kind that GitHub hosts.")
    head, base = _commit(git, "HEAD"), _find_base(git, base_name)
    uncommitted = tuple(entry[3:] for entry in git.names("status", "--porcelain", "--no-renames", "-uno"))
    if git.contains(base, head):
        advice = "Commit the update on a branch of its own" if uncommitted else "Check out the update's branch"
        raise UserError(
            f"HEAD has no commit that {base_name or 'the default branch'} lacks. {advice}, or correct --base."
        )
    if not git.succeeds("merge-base", head, base):
        raise UserError("HEAD and the base share no history. In a shallow clone, run `git fetch --unshallow`.")
    fork = git.line("merge-base", head, base)
    log = ("--no-show-signature", "--reverse", "--no-merges", "--encoding=UTF-8", f"--max-count={MAX_COMMITS}")
    messages = git("log", "-z", "--format=%B", *log, f"{base}..{head}", "--").split(b"\0")
    changed = git.names("diff-tree", "-r", "--name-only", fork, head)
    return LocalUpdate(
        source=Source(repo=str(git.work_tree), head=head, base=base),
        messages=tuple(as_text(message).strip() for message in messages if message),
        manifests=tuple(
            ManifestChange(path, git.read(fork, path) or "", git.read(head, path) or "")
            for path in changed
            if is_manifest(path) or is_lock_file(path)
        ),
        base_config=git.read(base, REPOSITORY_FILE) or "",
        uncommitted=uncommitted,
    )


def _find_base(git: Git, name: str) -> str:
    remotes = git.line("remote").split()
    for wanted in [name] if name else _USUAL_BASES:
        spellings = [wanted] if wanted.startswith("HEAD") else [wanted, *(f"{remote}/{wanted}" for remote in remotes)]
        if found := [commit for spelling in spellings if (commit := _commit(git, spelling))]:
            # A stale local branch would make other people's commits look like part of the update.
            ahead = {commit: int(git.line("rev-list", "--count", f"{commit}..HEAD", "--")) for commit in found}
            return min(filter(ahead.get, found), key=ahead.__getitem__, default=found[0])
    branches = git.line("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes").split()
    close = get_close_matches(name.lower(), branches, 1)
    problem = f"The checkout has no branch or commit {name!r}." if name else "Name the base branch with --base."
    raise UserError(f"{problem} " + (f"Did you mean {close[0]}?" if close else f"It has: {', '.join(branches[:10])}."))


def _commit(git: Git, name: str) -> str:
    """Empty when `name` is no commit."""
    try:
        found = git.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        return ""
    return found if found.isalnum() else ""  # `^main` passes, as `^` and an id
