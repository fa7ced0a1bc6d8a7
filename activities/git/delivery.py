"""Turns a verified patch into commits and pushes them, takes them off again, or turns them back into a patch."""

from collections.abc import Collection
from itertools import dropwhile

from temporalio import activity

from activities.context import current_settings
from activities.faults import Final, Refused, Superseded
from activities.git.checkout import merge, scratch_repository
from activities.git.commands import Git, GitError
from activities.git.mirror import has_commit
from activities.git.patches import BadPatch, apply_patch, write_patch
from activities.git.remote import Remote, remote_of
from activities.git.signing import can_be_signed, commit_signed, is_copy
from activities.github.client import GitHub
from activities.github.gate import pass_gate
from regreen.names import OUR_BRANCH_PREFIX
from regreen.packages.files import is_generated_path
from regreen.records.messages import MAX_PATCH_BYTES, Author, Delivery, Remedy, Source
from regreen.settings.worker import Settings
from regreen.text.patches import split_by_file
from regreen.text.wording import clip
from regreen.triage.snapshot import Permit
from regreen.values import Frozen

_MERGE_MESSAGE = "Merge the base branch\n\nThe fix that follows builds on its changes."


class Push(Frozen):
    permit: Permit
    delivery: Delivery
    branch: str
    lease: str  # the commit that the branch must be at; empty when it must not exist
    must_be_signed: bool = False


class Restoration(Frozen):
    permit: Permit
    source: Source
    branch: str
    lease: str
    to: str
    ours: tuple[str, ...]  # the only commits that may go


class Recovery(Frozen):
    source: Source
    commits: tuple[str, ...]  # ours, oldest first


@activity.defn
def make_commits(delivery: Delivery) -> tuple[str, ...]:
    """Oldest first. Nothing is kept: `push` makes the same commits again, after the ledger has named them."""
    settings = current_settings()
    with scratch_repository(settings, delivery.source, also=[delivery.parent]) as git:
        return _commits_for(git, delivery, settings)


@activity.defn
def push(request: Push) -> str:
    settings, delivery = current_settings(), request.delivery
    with scratch_repository(settings, delivery.source, also=[delivery.parent]) as git:
        commit = _commits_for(git, delivery, settings)[-1]
        remote = remote_of(settings, delivery.source)
        if request.must_be_signed and can_be_signed(git, commit, delivery.parent):
            return _push_signed(settings, git, remote, request, commit)
        if _has_arrived(git, remote, request, commit):  # ahead of the gate, which would take our push for a new head
            return commit
        if request.lease and not (request.branch.startswith(OUR_BRANCH_PREFIX) or git.contains(commit, request.lease)):
            raise Refused(f"The fix does not build on {request.lease[:7]}, so pushing it would drop commits.")
        _move(git, remote, request, commit)
    return commit


@activity.defn
def restore_branch(request: Restoration) -> None:
    settings = current_settings()
    with scratch_repository(settings, request.source, also=[request.lease]) as git:
        remote = remote_of(settings, request.source)
        if _has_arrived(git, remote, request, request.to):
            return
        dropped = git.line("rev-list", "--first-parent", f"{request.to}..{request.lease}").split()
        if not git.contains(request.lease, request.to) or not set(dropped) <= set(request.ours):
            raise Refused(f"Going back to {request.to[:7]} would drop commits that are not ours.")
        _move(git, remote, request, request.to)


@activity.defn
def recover_patch(recovery: Recovery) -> Remedy | None:
    """Our work that the bot overwrote, as far as it fits the new head. GitHub keeps such commits for a while."""
    settings, source = current_settings(), recovery.source
    # The ledger names a commit before it is pushed, so the newest may never have arrived.
    last = next((commit for commit in reversed(recovery.commits) if has_commit(settings, source, commit)), None)
    if last is None:
        return None
    with scratch_repository(settings, source, also=[last]) as git:
        old_base = git.line("merge-base", last, source.base)
        before = merge(git, _below(git, last, recovery.commits), old_base)
        parts = split_by_file(write_patch(git, before.tree, last))
        if sum(map(len, parts.values())) > MAX_PATCH_BYTES:  # verification regenerates these
            parts = {path: part for path, part in parts.items() if not is_generated_path(path)}
        tree = merge(git, source.head, source.base).tree
        unfit = [path for path, part in parts.items() if path not in before.conflicts and not _weave_in(git, part)]
        patch = write_patch(git, tree, git.line("write-tree"))
    if not 0 < len(patch.encode()) <= MAX_PATCH_BYTES:
        return None
    left_out = f" Its changes to {clip(', '.join(unfit), 500)} no longer fit." if unfit else ""
    return Remedy(patch=patch, summary=f"Re-applied the fix of {last[:7]}, which the bot had overwritten.{left_out}")


def _commits_for(git: Git, delivery: Delivery, settings: Settings) -> tuple[str, ...]:
    """Whichever shape they take, merging the last with the base gives exactly the tree that was verified."""
    parent, base = delivery.parent, delivery.source.base
    # A run of 0.1.0 may have recorded its commits already, so they must come out the same.
    author = delivery.author or Author(
        name=settings.commit_name or "Regreen", email=settings.commit_email or "regreen@users.noreply.github.com"
    )

    def commit(tree: str, *parents: str, message: str = delivery.message) -> str:
        sign_off = f"\n\nSigned-off-by: {author.name} <{author.email}>" if delivery.signs_off else ""
        return git.commit(tree, parents, message.strip() + sign_off, (author.name, author.email), delivery.date)

    if not git.contains(parent, delivery.source.head):
        raise Final(f"{parent[:7]} does not build on the head that was repaired.")
    merge(git, delivery.source.head, base)
    apply_patch(git, delivery.patch)
    verified = git.line("write-tree")
    if git.contains(parent, base):
        return (commit(verified, parent),)

    merged = merge(git, parent, base)
    if merged.conflicts or merged.tree == verified:  # one commit, so that none holds conflict markers
        return (commit(verified, parent, base),)
    merge(git, parent, parent)
    if _weave_in(git, write_patch(git, merged.tree, verified)):
        alone = commit(git.line("write-tree"), parent)
        as_tested = merge(git, alone, base)
        if as_tested.tree == verified and not as_tested.conflicts:
            return (alone,)
    merge_commit = commit(merged.tree, parent, base, message=_MERGE_MESSAGE)
    return merge_commit, commit(verified, merge_commit)


def _weave_in(git: Git, patch: str) -> bool:
    """Applies a patch that was made for another tree, or changes nothing."""
    before = git.line("write-tree")
    try:
        apply_patch(git, patch, "--3way")
    except BadPatch:
        git("read-tree", "--reset", "-u", before)
        return False
    return True


def _below(git: Git, commit: str, ours: Collection[str]) -> str:
    """The commit on which our run of commits was begun."""
    line = git.line("rev-list", "--first-parent", f"--max-count={len(ours) + 1}", commit).split()
    return next(dropwhile(ours.__contains__, line))


def _push_signed(settings: Settings, git: Git, remote: Remote, request: Push, commit: str) -> str:
    """GitHub's copy has another hash, so a retry knows it by its contents."""
    parent, tip = request.delivery.parent, remote.tip(git, request.branch)
    if tip not in (parent, request.lease):
        if tip:
            remote.fetch(git, [tip])
        if tip and is_copy(git, tip, commit):
            return tip
        raise _moved(request, tip)
    pass_gate(settings, request.permit)
    if not tip:
        remote.push(git, parent, request.branch, "")
    return commit_signed(GitHub(settings, request.permit.repo), git, commit, parent, request.branch)


def _move(git: Git, remote: Remote, request: Push | Restoration, commit: str) -> None:
    pass_gate(current_settings(), request.permit)
    try:
        remote.push(git, commit, request.branch, request.lease)
    except (GitError, Refused):
        if not _has_arrived(git, remote, request, commit):
            raise


def _moved(request: Push | Restoration, tip: str) -> Superseded:
    return Superseded(f"{request.branch} {f'has moved to {tip[:7]}' if tip else 'was deleted'}.")


def _has_arrived(git: Git, remote: Remote, request: Push | Restoration, commit: str) -> bool:
    tip = remote.tip(git, request.branch)
    if tip not in (commit, request.lease):
        raise _moved(request, tip)
    return tip == commit
