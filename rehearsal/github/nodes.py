"""The state as GraphQL objects. Each is a dictionary, with a function wherever a field takes arguments or work."""

import base64
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from rehearsal.github import rules
from rehearsal.github.access import Credential
from rehearsal.github.git_objects import folder_node, object_at
from rehearsal.github.state import (
    ACTIONS,
    GHOST,
    WEB_FLOW,
    Actor,
    CheckSuite,
    Comment,
    Pull,
    Repository,
    StoredCheckRun,
    StoredReview,
    StoredStatus,
    id_of,
    moment,
    stamp,
)
from rehearsal.github.store import Identity
from rehearsal.http_server import Refusal
from rehearsal.scenario import Rules

Node = dict[str, Any]
MAX_PAGE = 100
_T = TypeVar("_T")


def connection(items: Callable[..., Sequence[_T]], as_node: Callable[[_T], Node]) -> Callable[..., Node]:
    """`items` gets the field's own arguments. No schema can make a page size mandatory, so it is checked here."""

    def page(
        info: Any, first: int | None = None, last: int | None = None, after: str | None = None, **own: Any
    ) -> Node:
        size = first or last
        if not size or not 1 <= size <= MAX_PAGE or (first and last):
            raise Refusal(400, f"You must provide a `first` or `last` value from 1 to 100 for `{info.field_name}`.")
        listed = items(**own)
        start = int(base64.b64decode(after)) if after else 0
        start = start if first else max(start, len(listed) - size)
        end = min(start + size, len(listed))
        cursor = base64.b64encode(str(end).encode()).decode() if end > start else None
        return {
            "totalCount": len(listed),
            "pageInfo": {"hasNextPage": end < len(listed), "endCursor": cursor},
            "nodes": lambda _: [as_node(item) for item in listed[start:end]],
        }

    return page


def in_order(items: list[_T], order: dict[str, str] | None) -> list[_T]:
    return items[::-1] if order and order["direction"] == "DESC" else items


def actor(account: Actor | None) -> Node | None:
    """Unlike REST, this drops a bot's suffix."""
    if account is None or account == GHOST:
        return None
    login = account.login.removesuffix("[bot]") if account.is_bot else account.login
    return {"__typename": "Bot" if account.is_bot else "User", "login": login, "databaseId": account.id}


def _git_actor(identity: Identity) -> Node:
    """A commit's author keeps the suffix."""
    account = Actor.behind(identity)
    user = account and {"login": account.login, "databaseId": account.id}
    return {"name": identity.name, "email": identity.email, "user": user}


def _app(slug: str | None) -> Node | None:
    return {"slug": slug, "name": slug, "databaseId": id_of(slug)} if slug else None


def _upper(word: str | None) -> str | None:
    return word and word.upper()


def _comment(comment: Comment) -> Node:
    return {
        "fullDatabaseId": str(comment.id),
        "body": comment.body,
        "author": actor(comment.author),
        "editor": actor(comment.editor),
        "createdAt": stamp(comment.created),
        "lastEditedAt": stamp(comment.edited),
    }


def _ruleset_rules(ruleset: Rules | None) -> list[Node]:
    if ruleset is None:
        return []
    app_id = ruleset.required_app and id_of(ruleset.required_app)
    checks = {
        "__typename": "RequiredStatusChecksParameters",
        "strictRequiredStatusChecksPolicy": ruleset.strict,
        "requiredStatusChecks": [{"context": name, "integrationId": app_id} for name in ruleset.required_checks],
    }
    reviews = {
        "__typename": "PullRequestParameters",
        "allowedMergeMethods": [method.upper() for method in ruleset.merge_methods],
        "requiredApprovingReviewCount": ruleset.approvals,
    }
    possible = [
        (True, "PULL_REQUEST", reviews),
        (ruleset.required_checks or ruleset.strict, "REQUIRED_STATUS_CHECKS", checks),
        (ruleset.linear_history, "REQUIRED_LINEAR_HISTORY", None),
        (ruleset.signatures, "REQUIRED_SIGNATURES", None),
        (ruleset.merge_queue, "MERGE_QUEUE", None),
    ]
    source = {"repositoryRuleset": {"databaseId": rules.RULESET_ID}}
    return [{"type": kind, "parameters": parameters} | source for applies, kind, parameters in possible if applies]


class RepoNodes:
    """One repository, as far as one credential may see it."""

    def __init__(self, repo: Repository, credential: Credential) -> None:
        self.repo = repo
        self.credential = credential

    def repository(self) -> Node:
        repo = self.repo
        return {
            "databaseId": repo.id,
            "nameWithOwner": repo.name,
            "url": repo.url,
            "isArchived": repo.spec.archived,
            "isFork": repo.spec.fork,
            "squashMergeAllowed": "squash" in repo.spec.merge_methods,
            "mergeCommitAllowed": "merge" in repo.spec.merge_methods,
            "rebaseMergeAllowed": "rebase" in repo.spec.merge_methods,
            "repositoryTopics": connection(lambda: repo.spec.topics, lambda name: {"topic": {"name": name}}),
            "defaultBranchRef": lambda _: self._ref(repo.spec.default_branch),
            "ref": lambda _, **given: self._ref(given["qualifiedName"].removeprefix("refs/heads/")),
            "object": lambda _, expression=None, oid=None: self._object(expression or oid),
            "pullRequest": lambda _, number: self.pull(self._pull_numbered(number)),
            "pullRequests": connection(self._pulls, self.pull),
        }

    def pull(self, pull: Pull) -> Node:
        self._need("pull_requests:read")
        mergeable = cache(lambda: rules.mergeability(pull))
        return {
            "__typename": "PullRequest",
            "id": pull.node_id,
            "number": pull.number,
            "title": pull.title,
            "body": pull.body,
            "url": pull.url,
            "author": actor(pull.author),
            "createdAt": stamp(pull.created),
            "updatedAt": stamp(pull.closed or pull.created),
            "state": pull.state,
            "merged": pull.merged,
            "mergedAt": stamp(pull.closed) if pull.merged else None,
            "mergedBy": actor(pull.merged_by),
            "mergeCommit": lambda _: pull.merge_commit and self._commit(pull.merge_commit),
            "isDraft": pull.draft,
            "isCrossRepository": pull.fork,
            "headRefName": pull.branch,
            "headRefOid": pull.head,
            "baseRefName": pull.base_branch,
            "baseRef": lambda _: self._ref(pull.base_branch),
            "headRef": lambda _: None if pull.fork else self._ref(pull.branch),
            "mergeable": lambda _: mergeable(),
            "mergeStateStatus": lambda _: rules.merge_state(pull, mergeable()),
            "reviewDecision": lambda _: rules.review_decision(pull),
            "isMergeQueueEnabled": lambda _: rules.has_merge_queue(pull),
            "isInMergeQueue": pull.queued,
            "commits": connection(lambda: pull.commits, lambda sha: {"commit": self._commit(sha)}),
            "files": connection(lambda: self._files(pull), dict),
            "comments": connection(lambda: pull.comments, _comment),
            "labels": connection(lambda: pull.labels, lambda name: {"name": name}),
            "latestOpinionatedReviews": connection(lambda: rules.opinions(pull), self._review),
        }

    def _need(self, permission: str) -> None:
        self.credential.need(self.repo, permission)

    def _pull_numbered(self, number: int) -> Pull:
        if number not in self.repo.pulls:
            raise Refusal(404, f"Could not resolve to a PullRequest with the number of {number}.")
        return self.repo.pulls[number]

    def _pulls(self, states: list[str] | None = None, **given: Any) -> list[Pull]:
        self._need("pull_requests:read")
        pulls = [pull for pull in self.repo.pulls.values() if not states or pull.state in states]
        if given.get("orderBy", {}).get("field") == "UPDATED_AT":
            pulls.sort(key=lambda pull: moment(pull.closed or pull.created))
        return in_order(pulls, given.get("orderBy"))

    def _files(self, pull: Pull) -> list[Node]:
        return [
            {"path": path, "changeType": "MODIFIED" if old and new else "ADDED" if new else "DELETED"}
            for path, (old, new) in self.repo.store.changes(pull.base, pull.head).items()
        ]

    def _review(self, review: StoredReview) -> Node:
        return {
            "fullDatabaseId": str(review.id),
            "state": review.state,
            "body": review.body,
            "author": actor(review.author),
            "authorCanPushToRepository": rules.can_push(self.repo, review.author),
            "submittedAt": stamp(review.created),
            "commit": lambda _: self._commit(review.commit),
        }

    def _ref(self, branch: str) -> Node | None:
        self._need("contents:read")
        if f"refs/heads/{branch}" not in self.repo.store.refs:
            return None
        return {
            "name": branch,
            "target": lambda _: self._commit(self.repo.tip(branch)),
            "associatedPullRequests": connection(
                lambda states=None: [pull for pull in self._pulls(states) if pull.branch == branch], self.pull
            ),
            "refUpdateRule": lambda _: self._rule_for_viewer(branch),
            "branchProtectionRule": lambda _: self._rule_for_admins(branch),
            "rules": connection(lambda: _ruleset_rules(self.repo.ruleset(branch)), dict),
        }

    def _rule_for_viewer(self, branch: str) -> Node | None:
        """Classic protection exempts administrators, so none of it is enforced on them."""
        classic = self.repo.protection(branch)
        if classic is None or self.credential.may(self.repo, "administration:read"):
            return None
        return {
            "requiredStatusCheckContexts": classic.required_checks,
            "requiredApprovingReviewCount": classic.approvals,
            "requiresLinearHistory": classic.linear_history,
            "requiresSignatures": classic.signatures,
        }

    def _rule_for_admins(self, branch: str) -> Node | None:
        """An App gets an error; a person just sees nothing."""
        if self.credential.account.is_bot:
            self._need("administration:read")
        classic = self.repo.protection(branch)
        if classic is None or not self.credential.may(self.repo, "administration:read"):
            return None
        app = _app(classic.required_app)
        return {
            "requiresStatusChecks": bool(classic.required_checks) or classic.strict,
            "requiresStrictStatusChecks": classic.strict,
            "requiredStatusChecks": [{"context": name, "app": app} for name in classic.required_checks],
            "requiredApprovingReviewCount": classic.approvals,
            "requiresLinearHistory": classic.linear_history,
            "requiresCommitSignatures": classic.signatures,
        }

    def _object(self, expression: str) -> Node | None:
        self._need("contents:read")
        store = self.repo.store
        revision, _, path = expression.partition(":")
        sha = store.resolve(revision)
        if not sha or not path:
            return self._commit(sha) if sha else None
        return object_at(store, store.tree(sha), path)

    def _commit(self, sha: str) -> Node:
        commit, is_valid = self.repo.store.commit(sha), self.repo.signatures.get(sha)
        by_github = commit.committer == WEB_FLOW
        signature = {"__typename": "GpgSignature", "isValid": is_valid, "wasSignedByGitHub": by_github}
        return {
            "__typename": "Commit",
            "oid": sha,
            "message": commit.message.rstrip("\n"),
            "committedDate": stamp(commit.date),
            "author": _git_actor(commit.author),
            "committer": _git_actor(commit.committer),
            "tree": lambda _: folder_node(self.repo.store, self.repo.store.tree(sha)),
            "signature": None if is_valid is None else signature,
            "history": connection(lambda: self.repo.store.history(sha)[::-1], self._commit),
            "parents": connection(lambda: commit.parents, self._commit),
            "statusCheckRollup": lambda _: self._rollup(sha),
            "checkSuites": connection(lambda: self._suites(sha), self._suite),
        }

    def _rollup(self, sha: str) -> Node | None:
        state = rules.rollup_state(self.repo, sha)
        contexts: list[tuple[CheckSuite, StoredCheckRun] | StoredStatus] = [
            *self.repo.checks(sha),
            *self.repo.latest_statuses(sha),
        ]
        return {"state": state, "contexts": connection(lambda: contexts, self._context)} if state else None

    def _context(self, context: tuple[CheckSuite, StoredCheckRun] | StoredStatus) -> Any:
        """A forbidden entry is null with an error of its own, and the list around it still arrives."""
        try:
            return self._status(context) if isinstance(context, StoredStatus) else self._check_run(*context)
        except Refusal as refusal:
            return refusal

    def _status(self, status: StoredStatus) -> Node:
        self._need("statuses:read")
        return {
            "__typename": "StatusContext",
            "context": status.context,
            "state": status.state.upper(),
            "description": status.description or None,
            "createdAt": stamp(status.created),
        }

    def _check_run(self, suite: CheckSuite, run: StoredCheckRun) -> Node:
        self._need("checks:read")
        return {
            "__typename": "CheckRun",
            "databaseId": run.id,
            "name": run.name,
            "status": run.status.upper(),
            "conclusion": _upper(run.conclusion),
            "startedAt": stamp(run.started),
            "completedAt": stamp(run.started) if run.status == "completed" else None,
            "detailsUrl": f"{self.repo.url}/actions/runs/{suite.run_id}/job/{run.id}",
            "checkSuite": self._suite(suite),
        }

    def _suites(self, sha: str) -> list[CheckSuite]:
        self._need("checks:read")
        return self.repo.suites.get(sha, [])

    def _suite(self, suite: CheckSuite) -> Node:
        return {
            "databaseId": suite.id,
            "status": lambda _: suite.status.upper(),
            "conclusion": lambda _: _upper(suite.conclusion),
            "createdAt": stamp(suite.created),
            "updatedAt": stamp(suite.rerun_at or suite.created),
            "app": _app(suite.app),
            "workflowRun": lambda _: self._workflow_run(suite) if suite.app == ACTIONS else None,
        }

    def _workflow_run(self, suite: CheckSuite) -> Node:
        self._need("actions:read")
        return {
            "databaseId": suite.run_id,
            "event": suite.event,
            "createdAt": stamp(suite.created),
            "url": f"{self.repo.url}/actions/runs/{suite.run_id}",
            "workflow": {"databaseId": zlib.crc32(suite.workflow.encode()), "name": suite.workflow},
        }
