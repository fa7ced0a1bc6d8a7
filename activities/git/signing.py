"""Has GitHub make a commit for us, which it then signs. Only so can a token or an App sign one without a key."""

import base64

from activities.faults import Refused
from activities.git.commands import Git
from activities.github.client import GitHub
from activities.github.documents import document
from regreen.guard.changes import PLAIN_MODE

_NO_FILE = "000000"


def can_be_signed(git: Git, commit: str, parent: str) -> bool:
    """GitHub makes no merge commit that way, and knows only plain files."""
    is_single = git.line("rev-list", "--parents", "--max-count=1", commit).split()[1:] == [parent]
    modes = {mode for entry, _ in _changes(git, commit, parent) for mode in entry[:2]}
    return is_single and modes <= {PLAIN_MODE, _NO_FILE}


def commit_signed(github: GitHub, git: Git, commit: str, parent: str, branch: str) -> str:
    """The same change and message as `commit`, on a branch that must be at `parent`. Returns the new commit."""
    changes = _changes(git, commit, parent)
    headline, _, body = git.line("log", "--max-count=1", "--format=%B", commit).partition("\n")
    additions = [
        {"path": path, "contents": base64.b64encode(git("cat-file", "blob", entry[3])).decode()}
        for entry, path in changes
        if entry[1] != _NO_FILE
    ]
    deletions = [{"path": path} for entry, path in changes if entry[1] == _NO_FILE]
    order = {
        "branch": {"repositoryNameWithOwner": github.target, "branchName": branch},
        "expectedHeadOid": parent,
        "message": {"headline": headline, "body": body.strip()},
        "fileChanges": {"additions": additions, "deletions": deletions},
    }
    made = github.graphql(document("commit"), {"input": order})["createCommitOnBranch"]["commit"]
    if made["tree"]["oid"] != git.line("rev-parse", f"{commit}^{{tree}}"):
        raise Refused(f"GitHub made {made['oid'][:7]} with other files than were tested. Remove it from {branch}.")
    return str(made["oid"])


def is_copy(git: Git, copy: str, commit: str) -> bool:
    """Whether it has the same files, parent and subject."""
    return len({git.line("log", "--max-count=1", "--format=%T %P %s", each) for each in (copy, commit)}) == 1


def _changes(git: Git, commit: str, parent: str) -> list[tuple[list[str], str]]:
    """The old and new mode and blob of each file, and its path."""
    fields = git.names("diff-tree", "-r", "--no-renames", parent, commit)
    return [(entry.removeprefix(":").split(), path) for entry, path in zip(fields[::2], fields[1::2], strict=True)]
