"""The REST endpoints."""

from rehearsal.github import bots, merging, rules, shapes
from rehearsal.github.access import INSTALLATION_ID
from rehearsal.github.hub import pull_from
from rehearsal.github.routing import REPO, Call, Routes, found
from rehearsal.github.wire import Reply
from rehearsal.github.world import ACTIONS, Account, CheckRun, Refusal, Suite, stamp

MAX_BODY_CHARS = 65_536
PULL = REPO + "/pulls/{pull_number}"
ISSUE = REPO + "/issues/{issue_number}"
_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}

routes = Routes()


@routes.add("GET", REPO + "/installation", "app")
@routes.add("GET", "/orgs/{org}/installation", "app")
def get_installation(call: Call) -> Reply:
    owner = call.names.get("org") or call.names["owner"]
    found(call.hub.owned_by(owner) or None)
    return Reply(200, shapes.installation(call.hub.site, owner, call.hub.access.app_permissions))


@routes.add("POST", "/app/installations/{installation_id}/access_tokens", "app")
def create_token(call: Call) -> Reply:
    if int(call.names["installation_id"]) != INSTALLATION_ID:
        raise Refusal(404, "Not Found")
    token, expires = call.hub.access.issue_installation_token()
    return Reply(201, {"token": token, "expires_at": stamp(expires), "permissions": call.hub.access.app_permissions})


@routes.add("GET", REPO)
def get_repository(call: Call) -> Reply:
    role = call.repo.role_of(call.credential.account)
    permissions = {"admin": role == "admin", "push": role in ("admin", "write"), "pull": role != "none"}
    scopes = call.hub.access.scopes
    headers = {} if scopes is None or call.credential.account.is_bot else {"X-OAuth-Scopes": scopes}
    return Reply(200, shapes.repository(call.repo) | {"permissions": permissions}, headers)


@routes.add("GET", REPO + "/collaborators/{username}/permission")
def get_permission(call: Call) -> Reply:
    account = Account.named(call.names["username"])
    role = call.repo.role_of(account)
    person = shapes.user(call.hub.site, account) | {"role_name": role}
    return Reply(200, {"permission": role, "role_name": role, "user": person})


@routes.add("GET", REPO + "/compare/{basehead}", "contents:read")
def compare(call: Call) -> Reply:
    base, _, head = call.names["basehead"].partition("...")
    store = call.repo.store
    return Reply(200, shapes.comparison(call.repo, found(store.resolve(base)), found(store.resolve(head))))


@routes.add("GET", REPO + "/git/ref/{ref}", "contents:read")
def get_ref(call: Call) -> Reply:
    name = f"refs/{call.names['ref']}"
    return Reply(200, shapes.ref(call.repo, name, found(call.repo.store.refs.get(name))))


@routes.add("GET", REPO + "/pulls", "pull_requests:read")
def list_pulls(call: Call) -> Reply:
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
def create_pull(call: Call) -> Reply:
    repo, branch, base = call.repo, call.field("head").rpartition(":")[2], call.field("base")
    for field, name in (("head", branch), ("base", base)):
        if f"refs/heads/{name}" not in repo.store.refs:
            return _invalid(field=field, code="invalid")
    if pull_from(repo, branch):
        return _invalid(code="custom", message=f"A pull request already exists for {call.names['owner']}:{branch}.")
    if not repo.store.between(repo.tip(base), repo.tip(branch)):
        return _invalid(code="custom", message=f"No commits between {base} and {branch}")
    body = _within_limit(call.request.json.get("body") or "")
    pull = call.hub.open_pull(repo, branch, base, call.field("title"), body, call.credential.account)
    call.hub.record("open", pull, branch)
    return Reply(201, shapes.whole_pull(pull))


@routes.add("GET", PULL, "pull_requests:read")
def get_pull(call: Call) -> Reply:
    return Reply(200, shapes.whole_pull(call.pull))


@routes.add("PATCH", PULL, "pull_requests:write")
def edit_pull(call: Call) -> Reply:
    pull, given = call.pull, call.request.json
    old_title, old_body = pull.title, pull.body
    pull.title, pull.body = given.get("title", old_title), _within_limit(given.get("body", old_body))
    if given.get("state") == "closed":
        call.hub.close(pull)
        call.hub.record("close", pull)
    else:
        call.hub.record("edit_pull", pull, pull.body, bots.hears_edit(call.hub, pull, old_title, old_body))
    return Reply(200, shapes.whole_pull(pull))


@routes.add("PUT", PULL + "/merge", "contents:write")
def merge_pull(call: Call) -> Reply:
    method = call.request.json.get("merge_method", "merge")
    if method not in rules.METHOD_NAMES:
        return _invalid(field="merge_method", code="invalid")
    sha = merging.merge(call.hub, call.pull, call.credential, call.request.json.get("sha"), method)
    return Reply(200, {"sha": sha, "merged": True, "message": "Pull Request successfully merged"})


@routes.add("GET", PULL + "/reviews", "pull_requests:read")
def list_reviews(call: Call) -> Reply:
    return call.page(call.pull.reviews, lambda review: shapes.review(call.pull, review))


@routes.add("POST", PULL + "/reviews", "pull_requests:write")
def create_review(call: Call) -> Reply:
    pull, given, state = call.pull, call.request.json, found(_REVIEW_STATES.get(call.field("event")))
    if pull.author == call.credential.account and state != "COMMENTED":
        raise Refusal(422, "Can not approve your own pull request")
    review = call.hub.review(pull, state, given.get("body", ""), call.credential.account.login)
    review.commit = given.get("commit_id", pull.head)
    call.hub.record("review", pull, state)
    return Reply(200, shapes.review(pull, review))


@routes.add("GET", PULL + "/comments", "pull_requests:read")
def list_review_comments(call: Call) -> Reply:
    pairs = [(review, comment) for review in call.pull.reviews for comment in review.comments]
    return call.page(pairs, lambda pair: shapes.review_comment(call.pull, *pair))


@routes.add("GET", ISSUE + "/comments", "pull_requests:read")
def list_comments(call: Call) -> Reply:
    return call.page(call.pull.comments, lambda comment: shapes.comment(call.pull, comment))


@routes.add("POST", ISSUE + "/comments", "pull_requests:write")
def create_comment(call: Call) -> Reply:
    pull, body, account = call.pull, _within_limit(call.field("body")), call.credential.account
    comment = call.hub.comment(pull, body, account.login)
    call.hub.record("comment", pull, body, bots.hears_comment(call.hub, pull, body, account))
    return Reply(201, shapes.comment(pull, comment))


@routes.add("PATCH", REPO + "/issues/comments/{comment_id}", "pull_requests:write")
def edit_comment(call: Call) -> Reply:
    pairs = ((pull, comment) for pull in call.repo.pulls.values() for comment in pull.comments)
    pull, comment = found(next((pair for pair in pairs if pair[1].id == int(call.names["comment_id"])), None))
    call.hub.edit(comment, _within_limit(call.field("body")), call.credential.account.login)
    call.hub.record("edit_comment", pull, comment.body)
    return Reply(200, shapes.comment(pull, comment))


@routes.add("POST", ISSUE + "/labels", "pull_requests:write")
def add_labels(call: Call) -> Reply:
    pull, given = call.pull, call.request.json
    for name in given if isinstance(given, list) else call.field("labels"):
        if name not in pull.labels:
            pull.labels.append(name)
            call.hub.record("label", pull, name, bots.hears_label(call.hub, pull, name))
    return Reply(200, [shapes.label(call.repo, name) for name in pull.labels])


@routes.add("GET", REPO + "/commits/{ref}/check-runs", "checks:read")
def list_check_runs(call: Call) -> Reply:
    checks = call.repo.checks(found(call.repo.store.resolve(call.names["ref"])))
    page = call.page(checks, lambda pair: shapes.check_run(call.repo, *pair))
    return Reply(200, {"total_count": len(checks), "check_runs": page.body}, page.headers)


@routes.add("GET", REPO + "/commits/{ref}/statuses", "statuses:read")
def list_statuses(call: Call) -> Reply:
    statuses = call.repo.statuses.get(found(call.repo.store.resolve(call.names["ref"])), [])
    return call.page(statuses[::-1], lambda status: shapes.status(call.repo, status))


@routes.add("GET", REPO + "/actions/workflows", "actions:read")
def list_workflows(call: Call) -> Reply:
    names = sorted({suite.workflow for suite in call.repo.all_suites if suite.app == ACTIONS})
    page = call.page(names, lambda name: shapes.workflow(call.repo, name))
    return Reply(200, {"total_count": len(names), "workflows": page.body}, page.headers)


@routes.add("GET", REPO + "/check-runs/{check_run_id}", "checks:read")
def get_check_run(call: Call) -> Reply:
    return Reply(200, shapes.check_run(call.repo, *_check(call, "check_run_id")))


@routes.add("GET", REPO + "/check-runs/{check_run_id}/annotations", "checks:read")
def list_annotations(call: Call) -> Reply:
    _, run = _check(call, "check_run_id")
    return call.page(run.annotations, lambda written: shapes.annotation(call.repo, written))


@routes.add("GET", REPO + "/actions/jobs/{job_id}/logs", "actions:read")
def get_job_log(call: Call) -> Reply:
    suite, run = _check(call, "job_id")
    if suite.app != ACTIONS or run.status != "completed":
        raise Refusal(404, "Not Found")
    if run.log is None:
        raise Refusal(410, "Server Error")
    return Reply(302, None, {"Location": call.hub.log_host.link_to(run.log)})


@routes.add("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs", "actions:write")
def rerun_failed_jobs(call: Call) -> Reply:
    repo, wanted = call.repo, int(call.names["run_id"])
    suite = found(next((s for s in repo.all_suites if s.run_id == wanted and s.app == ACTIONS), None))
    call.hub.actions.rerun_failed(repo, suite)
    call.hub.record("rerun", next((p for p in repo.open_pulls if suite.sha in p.commits), repo), suite.workflow)
    return Reply(201, {})


def _check(call: Call, placeholder: str) -> tuple[Suite, CheckRun]:
    pairs = ((suite, run) for suite in call.repo.all_suites for run in suite.runs)
    return found(next((pair for pair in pairs if pair[1].id == int(call.names[placeholder])), None))


def _within_limit(body: str) -> str:
    if len(body) > MAX_BODY_CHARS:
        raise Refusal(422, f"Validation Failed: Body is too long (maximum is {MAX_BODY_CHARS} characters)")
    return body


def _invalid(**error: str) -> Reply:
    """The cause is only in `errors`."""
    return Reply(422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}]})
