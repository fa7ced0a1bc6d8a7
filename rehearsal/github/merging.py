"""A request to merge, with the faults that a scenario sets up for it."""

from rehearsal.github import rules
from rehearsal.github.access import Credential
from rehearsal.github.simulator import GitHubSimulator, commit_as
from rehearsal.github.state import Pull
from rehearsal.http_server import Refusal


def merge(github: GitHubSimulator, pull: Pull, credential: Credential, sha: str | None, method: str) -> str:
    _admit(github, pull, credential, sha)
    rules.check_rules(pull, method, credential.account)
    if pull.on_merge == "base_modified_once":
        pull.on_merge = None
        raise Refusal(405, "Base branch was modified. Review and try the merge again.")
    merged = github.merge(pull, method, credential.account.login)
    github.record("merge", pull, method)
    if pull.on_merge == "reply_lost":
        raise Refusal(502, "Server Error")
    return merged


def enqueue(github: GitHubSimulator, pull: Pull, credential: Credential, sha: str | None) -> None:
    """The queue never moves by itself: `GitHubSimulator.merge` does that."""
    _admit(github, pull, credential, sha)
    rules.check_queue(pull)
    if pull.queued:
        raise Refusal(422, "Pull request is already in the queue")
    pull.queued = True
    github.record("enqueue", pull)


def _admit(github: GitHubSimulator, pull: Pull, credential: Credential, sha: str | None) -> None:
    repo = pull.repo
    credential.need(repo, "contents:write")
    if pull.on_merge == "forbidden":
        raise credential.refusal()
    if pull.on_merge == "head_moves":
        pull.on_merge = None
        late = commit_as(pull.author, repo, repo.store.tree(pull.head), (pull.head,), pull.title)
        github.move_head(pull, late, pull.author, start_ci=False)
    rules.check_open_at(pull, sha)
    credential.need_for_workflows(repo, list(repo.store.changes(pull.base, pull.head)))
