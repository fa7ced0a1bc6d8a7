"""The GraphQL endpoint. Documents are really parsed, validated and executed."""

import base64
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import graphql

from rehearsal.github import merging
from rehearsal.github.access import Credential
from rehearsal.github.nodes import MAX_PAGE, Node, RepoNodes, connection, in_order
from rehearsal.github.routing import found
from rehearsal.github.simulator import GitHubSimulator, commit_as, pull_from
from rehearsal.github.state import Pull
from rehearsal.http_server import HttpReply, HttpRequest, Refusal

SCHEMA_FILE = Path(__file__).with_name("schema.graphql")
_ERROR_TYPES = {400: "MISSING_PAGINATION_BOUNDARIES", 403: "FORBIDDEN", 404: "NOT_FOUND"}


def answer_graphql(github: GitHubSimulator, request: HttpRequest, credential: Credential) -> HttpReply:
    document, flaws = _checked(str(request.json.get("query", "")))
    if document is None:
        return HttpReply(200, {"errors": flaws})
    root = _Root(github, credential).fields()
    result = graphql.execute_sync(_schema(), document, root, variable_values=request.json.get("variables"))
    body: Node = {} if result.data is None else {"data": result.data}
    return HttpReply(
        200, body | ({"errors": [_as_github_says(error) for error in result.errors]} if result.errors else {})
    )


@cache
def _schema() -> graphql.GraphQLSchema:
    schema = graphql.build_schema(SCHEMA_FILE.read_text(encoding="utf-8"))
    for kind in schema.type_map.values():
        if isinstance(kind, graphql.GraphQLObjectType) and "databaseId" in kind.fields:
            kind.fields["databaseId"].type = _WIDE_INT
    return schema


# GitHub calls its ids Int, yet sends more than the 32 bits that graphql-core would let through.
_WIDE_INT = graphql.GraphQLScalarType("WideInt")


@lru_cache(maxsize=256)
def _checked(text: str) -> tuple[graphql.DocumentNode | None, list[Node]]:
    try:
        document = graphql.parse(text)
    except graphql.GraphQLSyntaxError as error:
        return None, [_as_github_says(error)]
    flaws = [_as_github_says(error) for error in graphql.validate(_schema(), document)]
    return None if flaws else document, flaws


def _as_github_says(error: graphql.GraphQLError) -> Node:
    cause = error.original_error
    if isinstance(cause, Refusal):
        return {**error.formatted, "type": _ERROR_TYPES.get(cause.status, "UNPROCESSABLE")}
    if cause and error.path:
        raise cause  # the stand-in's own bug must not pass for GitHub's answer
    message = re.sub(r"Cannot query field ('\w+') on (type '\w+').*", r"Field \1 doesn't exist on \2", error.message)
    return {**error.formatted, "message": message}


class _Root:
    def __init__(self, github: GitHubSimulator, credential: Credential) -> None:
        self.github = github
        self.credential = credential

    def fields(self) -> Node:
        account = self.credential.account
        return {
            "viewer": {"login": account.login, "databaseId": account.id},
            "nodes": self._nodes,
            "repository": self._repository,
            "repositoryOwner": self._owner,
            "createCommitOnBranch": lambda _, **given: self._commit(given["input"]),
            "enqueuePullRequest": lambda _, **given: self._enqueue(given["input"]),
            "revertPullRequest": lambda _, **given: self._revert(given["input"]),
        }

    def _pull(self, node_id: str) -> Pull:
        pull = self.github.pulls_by_id.get(node_id)
        if pull is None or self.github.find(pull.repo.name) is not pull.repo:
            raise Refusal(404, f"Could not resolve to a node with the global id of '{node_id}'")
        return pull

    def _node(self, node_id: str) -> Node | Refusal:
        try:
            pull = self._pull(node_id)
            return RepoNodes(pull.repo, self.credential).pull(pull)
        except Refusal as refusal:
            return refusal

    def _nodes(self, _: Any, ids: list[str]) -> list[Node | Refusal]:
        if len(ids) > MAX_PAGE:
            raise Refusal(422, f"You may not provide more than {MAX_PAGE} node ids; you provided {len(ids)}.")
        return [self._node(node_id) for node_id in ids]

    def _repository(self, _: Any, owner: str, name: str) -> Node:
        repo = self.github.find(f"{owner}/{name}")
        if repo is None:
            raise Refusal(404, f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return RepoNodes(repo, self.credential).repository()

    def _owner(self, _: Any, login: str) -> Node | None:
        repos = self.github.owned_by(login)
        listing = connection(
            lambda **given: in_order(repos, given.get("orderBy")),
            lambda repo: RepoNodes(repo, self.credential).repository(),
        )
        return {"__typename": "Organization", "login": login, "repositories": listing} if repos else None

    def _commit(self, given: Node) -> Node:
        branch, account = given["branch"]["branchName"], self.credential.account
        repo = found(self.github.find(given["branch"]["repositoryNameWithOwner"]))
        self.credential.need(repo, "contents:write")
        parent, changes = repo.store.refs.get(f"refs/heads/{branch}"), given["fileChanges"]
        if not parent or parent != given["expectedHeadOid"]:
            raise Refusal(422, f'Expected branch to point to "{given["expectedHeadOid"]}" but it did not.')
        edits: dict[str, str | None] = {each["path"]: None for each in changes["deletions"]}
        edits |= {each["path"]: base64.b64decode(each["contents"]).decode() for each in changes["additions"]}
        tree = repo.store.edited(repo.store.tree(parent), edits)
        message = f"{given['message']['headline']}\n\n{given['message'].get('body', '')}"
        sha = commit_as(account, repo, tree, (parent,), message, on_the_site=True)
        self.github.record("push", pull_from(repo, branch) or repo, f"{branch} {sha}")
        self.github.move_branch(repo, branch, sha, account)
        return {"commit": {"oid": sha, "tree": {"oid": repo.store.add_tree(tree)}}}

    def _enqueue(self, given: Node) -> Node:
        pull = self._pull(given["pullRequestId"])
        merging.enqueue(self.github, pull, self.credential, given.get("expectedHeadOid"))
        return {"mergeQueueEntry": {"id": f"MQE_{pull.id}"}}

    def _revert(self, given: Node) -> Node:
        pull = self._pull(given["pullRequestId"])
        for permission in ("contents:write", "pull_requests:write"):
            self.credential.need(pull.repo, permission)
        self.credential.need_for_workflows(pull.repo, list(pull.repo.store.changes(pull.base, pull.head)))
        opened = self.github.revert(pull, given.get("title", "Revert"), given.get("body", ""), self.credential.account)
        self.github.record("revert", pull)
        return {"revertPullRequest": RepoNodes(pull.repo, self.credential).pull(opened)}
