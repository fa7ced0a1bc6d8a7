"""The REST endpoints."""

import base64

from rehearsal.github import bots, merging, rules, shapes
from rehearsal.github.access import INSTALLATION_ID
from rehearsal.github.routing import REPO, RestCall, Routes, found
from rehearsal.github.simulator import pull_from
from rehearsal.github.state import ACTIONS, Actor, CheckSuite, StoredCheckRun, stamp
from rehearsal.github.store import Entry
from rehearsal.http_server import HttpReply, Refusal

MAX_BODY_CHARS = 65_536
PULL = REPO + "/pulls/{pull_number}"
ISSUE = REPO + "/issues/{issue_number}"
_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}

routes = Routes()


@routes.add("GET", REPO + "/installation", "app")
@routes.add("GET", "/orgs/{org}/installation", "app")
def get_installation(call: RestCall) -> HttpReply:
    owner = call.names.get("org") or call.names["owner"]
    found((call.github.access.is_app_installed and call.github.owned_by(owner)) or None)
    return HttpReply(200, shapes.installation(call.github.site, owner, call.github.access.app_permissions))


@routes.add("POST", "/app/installations/{installation_id}/access_tokens", "app")
def create_token(call: RestCall) -> HttpReply:
    if int(call.names["installation_id"]) != INSTALLATION_ID:
        raise Refusal(404, "Not Found")
    token, expires = call.github.access.issue_installation_token()
    return HttpReply(
        201, {"token": token, "expires_at": stamp(expires), "permissions": call.github.access.app_permissions}
    )


@routes.add("GET", "/installation/repositories")
def list_installed(call: RestCall) -> HttpReply:
    if not call.credential.account.is_bot:
        raise Refusal(403, "You must authenticate with an installation access token in order to list repositories")
    left_out = call.github.access.not_installed_on
    repos = [repo for name, repo in call.github.repos.items() if name not in left_out]
    reply = call.page(repos, lambda repo: shapes.repository(repo) | {"topics": list(repo.spec.topics)})
    return HttpReply(200, {"total_count": len(repos), "repositories": reply.body}, reply.headers)


@routes.add("GET", REPO)
def get_repository(call: RestCall) -> HttpReply:
    role = call.repo.role_of(call.credential.account)
    permissions = {"admin": role == "admin", "push": role in ("admin", "write"), "pull": role != "none"}
    scopes = call.github.access.scopes
    headers = {} if scopes is None or call.credential.account.is_bot else {"X-OAuth-Scopes": scopes}
    return HttpReply(200, shapes.repository(call.repo) | {"permissions": permissions}, headers)


@routes.add("GET", REPO + "/collaborators/{username}/permission")
def get_permission(call: RestCall) -> HttpReply:
    account = Actor.named(call.names["username"])
    role = call.repo.role_of(account)
    person = shapes.user(call.github.site, account) | {"role_name": role}
    return HttpReply(200, {"permission": role, "role_name": role, "user": person})


@routes.add("GET", REPO + "/compare/{basehead}", "contents:read")
def compare(call: RestCall) -> HttpReply:
    base, _, head = call.names["basehead"].partition("...")
    store = call.repo.store
    return HttpReply(200, shapes.comparison(call.repo, found(store.resolve(base)), found(store.resolve(head))))


@routes.add("GET", REPO + "/rulesets/{ruleset_id}")
def get_ruleset(call: RestCall) -> HttpReply:
    ruleset = found(call.repo.spec.ruleset if int(call.names["ruleset_id"]) == rules.RULESET_ID else None)
    about = {"id": rules.RULESET_ID, "name": "Default branch", "source": call.repo.name, "enforcement": "active"}
    return HttpReply(200, about | {"current_user_can_bypass": "always" if ruleset.bypass else "never"})


@routes.add("GET", REPO + "/git/blobs/{file_sha}", "contents:read")
def get_blob(call: RestCall) -> HttpReply:
    sha = call.names["file_sha"]
    content = call.repo.store.content(Entry("100644", sha))
    about = {
        "sha": sha,
        "node_id": f"B_{sha}",
        "size": len(content),
        "url": f"{shapes.api_url(call.repo)}/git/blobs/{sha}",
    }
    return HttpReply(200, about | {"content": base64.encodebytes(content).decode(), "encoding": "base64"})


@routes.add("GET", REPO + "/git/trees/{tree_sha}", "contents:read")
def get_tree(call: RestCall) -> HttpReply:
    """Of a commit, and only its files."""
    store = call.repo.store
    tree = store.tree(found(store.resolve(call.names["tree_sha"])))
    entries = [
        {"path": path, "mode": entry.mode, "type": "blob", "sha": entry.blob}
        for path, entry in tree.items()
        if "recursive" in call.request.query or "/" not in path
    ]
    sha = store.add_tree(tree)
    about = {"sha": sha, "url": f"{shapes.api_url(call.repo)}/git/trees/{sha}"}
    return HttpReply(200, about | {"tree": entries, "truncated": False})


@routes.add("GET", REPO + "/git/ref/{ref}", "contents:read")
def get_ref(call: RestCall) -> HttpReply:
    name = f"refs/{call.names['ref']}"
    return HttpReply(200, shapes.ref(call.repo, name, found(call.repo.store.refs.get(name))))


@routes.add("GET", REPO + "/pulls", "pull_requests:read")
def list_pulls(call: RestCall) -> HttpReply:
    """GitHub ignores a `head` that lacks its `OWNER:`."""
    query = call.request.query
    state, branch = query.get("state", "open"), query.get("head", "").partition(":")[2]
    pulls = [
        pull
        for pull in reversed(call.repo.pulls.values())
        if state in ("all", "closed" if pull.closed else "open")
        and (not branch or (pull.branch == branch and not pull.fork))
        and query.get("base") in (None, pull.base_branch)
    ]
    return call.page(pulls, shapes.listed_pull)


@routes.add("POST", REPO + "/pulls", "pull_requests:write")
def create_pull(call: RestCall) -> HttpReply:
    repo, branch, base = call.repo, call.field("head").rpartition(":")[2], call.field("base")
    for field, name in (("head", branch), ("base", base)):
        if f"refs/heads/{name}" not in repo.store.refs:
            return _invalid(field=field, code="invalid")
    if pull_from(repo, branch):
        return _invalid(code="custom", message=f"A pull request already exists for {call.names['owner']}:{branch}.")
    if not repo.store.between(repo.tip(base), repo.tip(branch)):
        return _invalid(code="custom", message=f"No commits between {base} and {branch}")
    body = _within_limit(call.request.json.get("body") or "")
    pull = call.github.open_pull(repo, branch, base, call.field("title"), body, call.credential.account)
    call.github.record("open", pull, branch)
    return HttpReply(201, shapes.whole_pull(pull))


@routes.add("GET", PULL, "pull_requests:read")
def get_pull(call: RestCall) -> HttpReply:
    return HttpReply(200, shapes.whole_pull(call.pull))


@routes.add("PATCH", PULL, "pull_requests:write")
def edit_pull(call: RestCall) -> HttpReply:
    pull, given = call.pull, call.request.json
    old_title, old_body = pull.title, pull.body
    pull.title, pull.body = given.get("title", old_title), _within_limit(given.get("body", old_body))
    if given.get("state") == "closed":
        call.github.close(pull)
        call.github.record("close", pull)
    else:
        call.github.record("edit_pull", pull, pull.body, bots.on_edit(call.github, pull, old_title, old_body))
    return HttpReply(200, shapes.whole_pull(pull))


@routes.add("PUT", PULL + "/merge", "contents:write")
def merge_pull(call: RestCall) -> HttpReply:
    method = call.request.json.get("merge_method", "merge")
    if method not in rules.METHOD_NAMES:
        return _invalid(field="merge_method", code="invalid")
    sha = merging.merge(call.github, call.pull, call.credential, call.request.json.get("sha"), method)
    return HttpReply(200, {"sha": sha, "merged": True, "message": "Pull Request successfully merged"})


@routes.add("GET", PULL + "/reviews", "pull_requests:read")
def list_reviews(call: RestCall) -> HttpReply:
    return call.page(call.pull.reviews, lambda review: shapes.review(call.pull, review))


@routes.add("POST", PULL + "/reviews", "pull_requests:write")
def create_review(call: RestCall) -> HttpReply:
    pull, given, state = call.pull, call.request.json, found(_REVIEW_STATES.get(call.field("event")))
    if pull.author == call.credential.account and state != "COMMENTED":
        raise Refusal(422, "Can not approve your own pull request")
    review = call.github.review(pull, state, given.get("body", ""), call.credential.account.login)
    review.commit = given.get("commit_id", pull.head)
    call.github.record("review", pull, state)
    return HttpReply(200, shapes.review(pull, review))


@routes.add("GET", PULL + "/comments", "pull_requests:read")
def list_review_comments(call: RestCall) -> HttpReply:
    pairs = [(review, comment) for review in call.pull.reviews for comment in review.comments]
    return call.page(pairs, lambda pair: shapes.review_comment(call.pull, *pair))


@routes.add("GET", ISSUE + "/comments", "pull_requests:read")
def list_comments(call: RestCall) -> HttpReply:
    return call.page(call.pull.comments, lambda comment: shapes.comment(call.pull, comment))


@routes.add("POST", ISSUE + "/comments", "pull_requests:write")
def create_comment(call: RestCall) -> HttpReply:
    pull, body, account = call.pull, _within_limit(call.field("body")), call.credential.account
    comment = call.github.comment(pull, body, account.login)
    call.github.record("comment", pull, body, bots.on_comment(call.github, pull, body, account))
    return HttpReply(201, shapes.comment(pull, comment))


@routes.add("PATCH", REPO + "/issues/comments/{comment_id}", "pull_requests:write")
def edit_comment(call: RestCall) -> HttpReply:
    pairs = ((pull, comment) for pull in call.repo.pulls.values() for comment in pull.comments)
    pull, comment = found(next((pair for pair in pairs if pair[1].id == int(call.names["comment_id"])), None))
    call.github.edit(comment, _within_limit(call.field("body")), call.credential.account.login)
    call.github.record("edit_comment", pull, comment.body)
    return HttpReply(200, shapes.comment(pull, comment))


@routes.add("POST", ISSUE + "/labels", "pull_requests:write")
def add_labels(call: RestCall) -> HttpReply:
    pull, given = call.pull, call.request.json
    for name in given if isinstance(given, list) else call.field("labels"):
        if name not in pull.labels:
            pull.labels.append(name)
            call.github.record("label", pull, name, bots.on_label(call.github, pull, name))
    return HttpReply(200, [shapes.label(call.repo, name) for name in pull.labels])


@routes.add("GET", REPO + "/commits/{ref}/check-runs", "checks:read")
def list_check_runs(call: RestCall) -> HttpReply:
    checks = call.repo.checks(found(call.repo.store.resolve(call.names["ref"])))
    page = call.page(checks, lambda pair: shapes.check_run(call.repo, *pair))
    return HttpReply(200, {"total_count": len(checks), "check_runs": page.body}, page.headers)


@routes.add("GET", REPO + "/commits/{ref}/statuses", "statuses:read")
def list_statuses(call: RestCall) -> HttpReply:
    statuses = call.repo.statuses.get(found(call.repo.store.resolve(call.names["ref"])), [])
    return call.page(statuses[::-1], lambda status: shapes.status(call.repo, status))


@routes.add("GET", REPO + "/actions/workflows", "actions:read")
def list_workflows(call: RestCall) -> HttpReply:
    names = sorted({suite.workflow for suite in call.repo.all_suites if suite.app == ACTIONS})
    page = call.page(names, lambda name: shapes.workflow(call.repo, name))
    return HttpReply(200, {"total_count": len(names), "workflows": page.body}, page.headers)


@routes.add("GET", REPO + "/actions/permissions/workflow", "administration:read")
def get_default_token(call: RestCall) -> HttpReply:
    default = call.repo.spec.default_token
    return HttpReply(200, {"default_workflow_permissions": default, "can_approve_pull_request_reviews": False})


@routes.add("GET", REPO + "/check-runs/{check_run_id}", "checks:read")
def get_check_run(call: RestCall) -> HttpReply:
    return HttpReply(200, shapes.check_run(call.repo, *_check(call, "check_run_id")))


@routes.add("GET", REPO + "/check-runs/{check_run_id}/annotations", "checks:read")
def list_annotations(call: RestCall) -> HttpReply:
    _, run = _check(call, "check_run_id")
    return call.page(run.annotations, lambda written: shapes.annotation(call.repo, written))


@routes.add("GET", REPO + "/actions/jobs/{job_id}/logs", "actions:read")
def get_job_log(call: RestCall) -> HttpReply:
    suite, run = _check(call, "job_id")
    if suite.app != ACTIONS or run.status != "completed":
        raise Refusal(404, "Not Found")
    if run.log is None:
        raise Refusal(410, "Server Error")
    return HttpReply(302, None, {"Location": call.github.log_host.link_to(run.log)})


@routes.add("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs", "actions:write")
def rerun_failed_jobs(call: RestCall) -> HttpReply:
    repo, wanted = call.repo, int(call.names["run_id"])
    suite = found(next((s for s in repo.all_suites if s.run_id == wanted and s.app == ACTIONS), None))
    call.github.actions.rerun_failed(repo, suite)
    call.github.record("rerun", next((p for p in repo.open_pulls if suite.sha in p.commits), repo), suite.workflow)
    return HttpReply(201, {})


@routes.add("POST", REPO + "/actions/jobs/{job_id}/rerun", "actions:write")
def rerun_job(call: RestCall) -> HttpReply:
    suite, run = _check(call, "job_id")
    if run not in suite.latest:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    call.github.actions.rerun(call.repo, suite, {run.name})
    call.github.record("rerun", call.repo, run.name)
    return HttpReply(201, {})


def _check(call: RestCall, placeholder: str) -> tuple[CheckSuite, StoredCheckRun]:
    pairs = ((suite, run) for suite in call.repo.all_suites for run in suite.runs)
    return found(next((pair for pair in pairs if pair[1].id == int(call.names[placeholder])), None))


def _within_limit(body: str) -> str:
    if len(body) > MAX_BODY_CHARS:
        raise Refusal(422, f"Validation Failed: Body is too long (maximum is {MAX_BODY_CHARS} characters)")
    return body


def _invalid(**error: str) -> HttpReply:
    """The cause is only in `errors`."""
    return HttpReply(422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}]})
