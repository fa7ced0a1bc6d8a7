"""What the credentials can see and do."""

from urllib.parse import quote

from activities.faults import Refused
from activities.github.auth import installation_for, is_app
from activities.github.client import GitHub, Json, connect
from activities.github.documents import document
from activities.github.parsing import nodes_of
from activities.github.transport import Unavailable
from regreen.values import Frozen

_APP_NEEDS = {
    "contents": ("write", "merge and push"),
    "pull_requests": ("write", "comment, approve and ask for rebases"),
    "checks": ("read", "see check runs"),
    "statuses": ("read", "see commit statuses"),
    "actions": ("write", "see workflow runs, read their logs and re-run them"),
    "workflows": ("write", "merge updates of actions"),
}
# A fine-grained token does not say what it may do, so its reads are tried. Its writes cannot be.
_PROBES = {
    "git/ref/heads/{}": "Contents read is missing, which is needed to see commits and settings.",
    "pulls": "Pull requests read is missing, which is needed to see pull requests.",
    "commits/{}/check-runs": "Checks read is missing. No fine-grained token has it: use a classic one or an App.",
    "commits/{}/statuses": "Commit statuses read is missing, which is needed to see commit statuses.",
    "actions/workflows": "Actions read is missing, which is needed to see workflow runs and their logs.",
}


class Listed(Frozen):
    name: str  # OWNER/REPO
    fork: bool
    archived: bool
    topics: tuple[str, ...]


def list_repositories(owner: str) -> list[Listed]:
    """All that the credentials can see, or an error: a short list would have Schedules deleted."""
    listed: dict[str, Listed] = {}
    cursor = None
    with connect(owner) as github:
        while True:
            found = github.graphql(document("repositories"), {"owner": owner, "after": cursor})["repositoryOwner"]
            if found is None:
                raise Refused(f"GitHub knows no user or organisation called {owner}.")
            page = found["repositories"]
            listed |= {node["nameWithOwner"]: _listed(node) for node in nodes_of(page)}
            if not page["pageInfo"]["hasNextPage"]:
                break
            cursor = page["pageInfo"]["endCursor"]
    if len(listed) < page["totalCount"]:
        raise Unavailable(f"GitHub listed {len(listed):,} of the {page['totalCount']:,} repositories of {owner}.")
    return list(listed.values())


def missing_permissions(repo: str) -> list[str]:
    """A sentence for each. Raises Refused when the repository cannot be read at all."""
    with connect(repo) as github:
        reply = github.request("GET", f"/repos/{repo}")
        if not reply.ok:
            raise Refused(f"{repo} does not exist, or these credentials cannot see it ({reply.message}).")
        if is_app(github.settings):
            return _missing_for_app(installation_for(github.settings, repo, renew=True).permissions)
        scopes = reply.headers.get("x-oauth-scopes")
        missing = _failed_probes(github, reply.body) if scopes is None else _missing_scopes(scopes, reply.body)
        if not github.login.endswith("[bot]") and not reply.body.get("permissions", {}).get("push"):
            missing.append(f"{github.login} has no write access to {repo}, which is needed to merge and push.")
        return missing


def _listed(node: Json) -> Listed:
    topics = tuple(each["topic"]["name"] for each in nodes_of(node["repositoryTopics"]))
    return Listed(name=node["nameWithOwner"], fork=node["isFork"], archived=node["isArchived"], topics=topics)


def _missing_for_app(granted: dict[str, str]) -> list[str]:
    return [
        f"{name.replace('_', ' ').capitalize()} {level} is missing, which is needed to {purpose}."
        for name, (level, purpose) in _APP_NEEDS.items()
        if granted.get(name) not in (level, "write")
    ]


def _missing_scopes(header: str, repository: Json) -> list[str]:
    scopes = {scope.strip() for scope in header.split(",")}
    can_write = "repo" in scopes or ("public_repo" in scopes and not repository.get("private"))
    needs = (
        ("repo", can_write, "merge, push and comment"),
        ("workflow", "workflow" in scopes, "merge updates of actions"),
    )
    return [
        f"The scope `{scope}` is missing, which is needed to {purpose}." for scope, has, purpose in needs if not has
    ]


def _failed_probes(github: GitHub, repository: Json) -> list[str]:
    root, branch = f"/repos/{github.target}/", quote(repository["default_branch"])
    return [lack for path, lack in _PROBES.items() if github.request("GET", root + path.format(branch)).status == 403]
