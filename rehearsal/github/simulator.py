"""Everything that can happen on the stand-in, whether a request asks for it or a test plays a person or a bot."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from regreen.settings.worker import Settings
from rehearsal.github import rules
from rehearsal.github.access import Access
from rehearsal.github.actions import Actions
from rehearsal.github.joblog import LogHost
from rehearsal.github.state import WEB_FLOW, Actor, Comment, Pull, Repository, StoredReview, Write, now
from rehearsal.github.store import Edits, Tree
from rehearsal.http_server import Refusal

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _atomic(
    method: Callable[Concatenate["GitHubSimulator", _P], _T],
) -> Callable[Concatenate["GitHubSimulator", _P], _T]:
    @wraps(method)
    def locked(github: "GitHubSimulator", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with github.lock:
            return method(github, *args, **kwargs)

    return locked


class GitHubSimulator:
    def __init__(self, site: str, settings: Settings) -> None:
        self.site = site
        self.lock = threading.RLock()
        self.actions = Actions(self.lock, settings)
        self.access = Access()
        self.log_host = LogHost()
        self.repos: dict[str, Repository] = {}  # by lower-case name; delete one to delete the repository
        self.pulls_by_id: dict[str, Pull] = {}
        self.writes: list[Write] = []
        self._former_names: dict[str, Repository] = {}

    def find(self, name: str) -> Repository | None:
        """Follows renames."""
        repo = self.repos.get(name.lower()) or self._former_names.get(name.lower())
        return repo if repo and self.repos.get(repo.name.lower()) is repo else None

    def owned_by(self, owner: str) -> list[Repository]:
        return [repo for name, repo in self.repos.items() if name.startswith(f"{owner.lower()}/")]

    def pull(self, repo: str, number: int = 1) -> Pull:
        return self.repos[repo.lower()].pulls[number]

    def record(self, kind: str, where: Pull | Repository, detail: str = "", asks_rebase: bool = False) -> None:
        repo, number = (where.repo, where.number) if isinstance(where, Pull) else (where, 0)
        self.writes.append(Write(kind, repo.name, number, detail, asks_rebase))

    def written(self, kind: str, pull: Pull | None = None) -> list[Write]:
        """The writes of one kind, anywhere or to one pull request."""
        writes = [write for write in self.writes if write.kind == kind]
        return [w for w in writes if pull is None or (w.repo, w.number) == (pull.repo.name, pull.number)]

    @_atomic
    def rename(self, repo: Repository, name: str) -> None:
        self._former_names[repo.name.lower()] = self.repos.pop(repo.name.lower())
        repo.name = name
        self.repos[name.lower()] = repo

    @_atomic
    def push(self, pull: Pull, edits: Edits | None = None, by: str = "sam", message: str = "Adjust the update") -> str:
        """One more commit on a pull request."""
        repo, author = pull.repo, Actor.named(by)
        tree = repo.store.edited(repo.store.tree(pull.head), edits or {})
        self.move_head(pull, commit_as(author, repo, tree, (pull.head,), message), author)
        return pull.head

    @_atomic
    def push_to_base(self, repo: Repository, edits: Edits, by: str = "sam", message: str = "Carry on") -> str:
        author = Actor.named(by)
        tree = repo.store.edited(repo.store.tree(repo.tip()), edits)
        self.move_branch(repo, repo.spec.default_branch, commit_as(author, repo, tree, (repo.tip(),), message), author)
        return repo.tip()

    @_atomic
    def force_push(self, pull: Pull, edits: Edits | None = None, message: str = "") -> str:
        """The bot rebuilds its branch on the base as one fresh commit, which discards everybody else's."""
        repo, first = pull.repo, pull.commits[0]
        tree = repo.store.edited(repo.store.merged(pull.base, first, head_wins=True) or {}, edits or {})
        message = message or repo.store.commit(first).message
        pull.pinned_mergeable = pull.pinned_mergeable and "MERGEABLE"
        self.move_head(pull, commit_as(pull.author, repo, tree, (pull.base,), message), pull.author)
        return pull.head

    @_atomic
    def comment(self, pull: Pull, body: str, by: str = "sam") -> Comment:
        pull.comments.append(Comment(Actor.named(by), body))
        return pull.comments[-1]

    @_atomic
    def edit(self, comment: Comment, body: str, by: str = "sam") -> None:
        comment.body, comment.editor, comment.edited = body, Actor.named(by), now()

    @_atomic
    def review(
        self, pull: Pull, state: str, body: str = "", by: str = "sam", notes: Edits | None = None
    ) -> StoredReview:
        """`notes` become review comments, by path."""
        author = Actor.named(by)
        comments = [Comment(author, note or "", path=path) for path, note in (notes or {}).items()]
        pull.reviews.append(StoredReview(author, state, pull.head, body, comments))
        return pull.reviews[-1]

    @_atomic
    def open_pull(self, repo: Repository, branch: str, base: str, title: str, body: str, by: Actor) -> Pull:
        pull = Pull(repo, len(repo.pulls) + 1, by, title, body, branch, base)
        self.register(pull)
        self.move_head(pull, repo.tip(branch), by)
        return pull

    @_atomic
    def close(self, pull: Pull) -> None:
        """A bot then deletes its branch."""
        pull.closed, pull.queued = now(), False
        if pull.author.is_bot:
            pull.repo.store.refs.pop(f"refs/heads/{pull.branch}", None)

    @_atomic
    def merge(self, pull: Pull, method: str = "squash", by: str = "sam") -> str:
        """A real merge. It minds no rule but the absence of conflicts."""
        repo, merger, base = pull.repo, Actor.named(by), pull.base
        rules.check_open_at(pull, None)
        tree = repo.store.merged(base, pull.head)
        if tree is None:
            raise Refusal(405, "Pull Request is not mergeable")
        if method == "merge":
            author, parents, message = merger, (base, pull.head), f"Merge pull request #{pull.number}\n\n{pull.title}"
            sha = commit_as(author, repo, tree, parents, message, on_the_site=True)
        else:
            sha = commit_as(pull.author, repo, tree, (base,), f"{pull.title} (#{pull.number})", on_the_site=True)
        pull.merge_commit, pull.merged_into, pull.merged_by = sha, base, merger
        self.close(pull)
        self.move_branch(repo, pull.base_branch, sha, merger)
        return sha

    @_atomic
    def revert(self, pull: Pull, title: str, body: str, by: Actor) -> Pull:
        """As GitHub's button does. Asking twice opens two."""
        repo, store, tip = pull.repo, pull.repo.store, pull.repo.tip(pull.base_branch)
        if not pull.merge_commit:
            raise Refusal(422, "Pull request must be merged to be reverted")
        undone = commit_as(by, repo, store.tree(pull.base), (pull.merge_commit,), title)
        if (tree := store.merged(tip, undone)) is None:
            raise Refusal(422, "Sorry, this pull request couldn't be reverted automatically.")
        branch = f"revert-{pull.number}-{pull.branch}"
        store.refs[f"refs/heads/{branch}"] = commit_as(by, repo, tree, (tip,), title, on_the_site=True)
        opened = self.open_pull(repo, branch, pull.base_branch, title, body, by)
        opened.reverts = pull
        return opened

    def register(self, pull: Pull) -> None:
        pull.repo.pulls[pull.number] = self.pulls_by_id[pull.node_id] = pull

    def move_head(self, pull: Pull, sha: str, by: Actor, start_ci: bool = True) -> None:
        pull.repo.store.refs[f"refs/pull/{pull.number}/head"] = sha
        pull.heads.add(sha)
        if not pull.fork:
            pull.repo.store.refs[f"refs/heads/{pull.branch}"] = sha
        if start_ci:
            self.actions.on_pull_request(pull, by)

    def move_branch(self, repo: Repository, branch: str, sha: str, by: Actor) -> None:
        repo.store.refs[f"refs/heads/{branch}"] = sha
        if pull := pull_from(repo, branch):
            self.move_head(pull, sha, by)
        elif branch == repo.spec.default_branch:
            self.actions.on_push_to_base(repo, by)


def pull_from(repo: Repository, branch: str) -> Pull | None:
    return next((pull for pull in repo.open_pulls if pull.branch == branch and not pull.fork), None)


def commit_as(
    author: Actor, repo: Repository, tree: Tree, parents: tuple[str, ...], message: str, on_the_site: bool = False
) -> str:
    """GitHub commits and signs for bots, and for whatever is done on the site."""
    signed = on_the_site or author.is_bot
    sha = repo.store.add_commit(tree, parents, author.identity, WEB_FLOW if signed else author.identity, now(), message)
    if signed:
        repo.signatures[sha] = True
    return sha
