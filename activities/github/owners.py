"""What the credentials can see and do."""

from urllib.parse import quote

from activities.faults import Refused
from activities.github.auth import installation_for, is_app, token_for
from activities.github.client import GitHub, Json, connect, fault_of
from activities.github.documents import document
from activities.github.parsing import nodes_of, parse_account
from activities.github.transport import Unavailable
from regreen.fleet.app_manifest import APP_NEEDS
from regreen.fleet.fleet import Listed, RecentPulls
from regreen.names import owner_of

_PAGE_SIZE = 100
_SMALLEST_PAGE = 25
# A fine-grained token does not say what it may do, so its reads are tried. Its writes cannot be.
_PROBES = {
    "git/ref/heads/{}": "Contents read is missing, which is needed to see commits and settings.",
    "pulls": "Pull requests read is missing, which is needed to see pull requests.",
    "commits/{}/check-runs": "Checks read is missing. No fine-grained token has it: use a classic one or an App.",
    "commits/{}/statuses": "Commit statuses read is missing, which is needed to see commit statuses.",
    "actions/workflows": "Actions read is missing, which is needed to see workflow runs and their logs.",
}


def list_repositories(owner: str, *, with_pulls: bool = False) -> list[Listed]:
    """All that the credentials can see, or an error: a short list would have Schedules deleted."""
    with connect(owner) as github:
        # An installation's token also sees the public repositories that the App was not installed on.
        is_installation = token_for(github.settings, owner).startswith("ghs_")
        if is_installation or is_app(github.settings):
            found, total = _of_installation(github)
            pulls = {each.id: each.pulls for each in _of_owner(github, with_pulls)[0]} if with_pulls and found else {}
            found = [each.but(pulls=pulls.get(each.id)) for each in found]
        else:
            found, total = _of_owner(github, with_pulls)
    listed = {each.id: each for each in found}
    if len(listed) < total:
        raise Unavailable(f"GitHub listed {len(listed):,} of the {total:,} repositories of {owner}.")
    return [each for each in listed.values() if owner_of(each.name) == owner.lower()]


def _of_owner(github: GitHub, with_pulls: bool) -> tuple[list[Listed], int]:
    """GitHub gives a query ten seconds, so after a failure the pages are halved."""
    listed: list[Listed] = []
    cursor, size = None, _PAGE_SIZE
    while True:
        try:
            found = _page(github, {"owner": github.target, "first": size, "after": cursor, "pulls": with_pulls})
        except Unavailable:
            if not with_pulls or size <= _SMALLEST_PAGE:
                raise
            size //= 2
            continue
        if found is None:
            raise Refused(f"GitHub knows no user or organisation called {github.target}.")
        page = found["repositories"]
        listed += map(_listed, nodes_of(page))
        if not page["pageInfo"]["hasNextPage"]:
            return listed, page["totalCount"]
        cursor = page["pageInfo"]["endCursor"]


def _page(github: GitHub, variables: Json) -> Json | None:
    """A repository whose pull requests cannot be read is null, so such a page is read again without them."""
    reply = github.partial_graphql(document("repositories"), variables)
    if any("pullRequests" in (error.get("path") or ()) for error in reply.errors) and variables["pulls"]:
        return _page(github, variables | {"pulls": False})
    if reply.errors:
        raise fault_of(reply.errors)
    found: Json | None = reply.body["data"]["repositoryOwner"]
    return found


def _of_installation(github: GitHub) -> tuple[list[Listed], int]:
    listed: list[Listed] = []
    while True:
        params = {"per_page": _PAGE_SIZE, "page": len(listed) // _PAGE_SIZE + 1}
        page = github.rest("GET", "/installation/repositories", params=params)
        for each in page["repositories"]:
            facts = {"fork": each["fork"], "archived": each["archived"], "topics": each.get("topics", ())}
            listed.append(Listed(id=each["id"], name=each["full_name"].lower(), **facts))
        if len(page["repositories"]) < _PAGE_SIZE or len(listed) >= page["total_count"]:
            return listed, page["total_count"]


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
    return Listed(
        id=node["databaseId"],
        name=node["nameWithOwner"].lower(),
        fork=node["isFork"],
        archived=node["isArchived"],
        topics=topics,
        pulls=_recent_pulls(node["pullRequests"]) if node.get("pullRequests") else None,
    )


def _recent_pulls(connection: Json) -> RecentPulls:
    pulls = nodes_of(connection)
    ready = (pull for pull in pulls if not pull["isDraft"] and not pull["isCrossRepository"])
    return RecentPulls(
        authors=tuple(parse_account(pull["author"]) for pull in ready),
        cut_off_at=pulls[-1]["updatedAt"] if 0 < len(pulls) < connection["totalCount"] else None,
    )


def _missing_for_app(granted: dict[str, str]) -> list[str]:
    return [
        f"{name.replace('_', ' ').capitalize()} {level} is missing, which is needed to {purpose}."
        for name, (level, purpose) in APP_NEEDS.items()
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
