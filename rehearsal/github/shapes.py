"""The state as REST's JSON, with every field that GitHub's OpenAPI description requires."""

import difflib
import re
from typing import Any

from rehearsal.github import rules
from rehearsal.github.access import APP_ID, INSTALLATION_ID
from rehearsal.github.project import workflow_path
from rehearsal.github.state import (
    Actor,
    CheckSuite,
    Comment,
    Pull,
    Repository,
    StoredCheckRun,
    StoredReview,
    StoredStatus,
    id_of,
    now,
    stamp,
)
from rehearsal.github.store import Entry, Identity
from rehearsal.http_server import REST_ROOT

Json = dict[str, Any]
# Past these, GitHub leaves things out without a word.
MAX_COMPARED_FILES = 300
MAX_COMPARED_COMMITS = 250
MAX_PATCH_LINES = 3_000

_REPOSITORY_LINKS = """
    archive assignees blobs branches clone collaborators comments commits compare contents contributors deployments
    downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn tags
    teams trees
"""
_REPOSITORY_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count watchers
    watchers_count
"""
_REPOSITORY_SWITCHES = "disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki"


def _links(url: str, names: str) -> Json:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _all(value: object, names: str) -> Json:
    return dict.fromkeys(names.split(), value)


def _hrefs(url: str, names: str) -> Json:
    return {"_links": _all({"href": url}, names)}


def _identified(number: int, url: str) -> Json:
    return {"id": number, "node_id": f"N_{number}", "url": url, "html_url": url}


def api_url(repo: Repository) -> str:
    return f"{repo.site}{REST_ROOT}/repos/{repo.name}"


def user(site: str, account: Actor) -> Json:
    url = f"{site}{REST_ROOT}/users/{account.id}"
    links = _links(url, "avatar events followers following gists organizations received_events repos starred")
    own = {"login": account.login, "type": "Bot" if account.is_bot else "User", "gravatar_id": "", "site_admin": False}
    return _identified(account.id, url) | links | _links(url, "subscriptions") | own


def installation(site: str, owner: str, permissions: dict[str, str]) -> Json:
    return {
        **_links(site, "access_tokens html repositories"),
        **_all(stamp(now()), "created_at updated_at"),
        **_all(None, "single_file_name suspended_at suspended_by"),
        "id": INSTALLATION_ID,
        "app_id": APP_ID,
        "app_slug": "regreen",
        "account": None,
        "target_id": id_of(owner),
        "target_type": "Organization",
        "repository_selection": "all",
        "events": [],
        "permissions": permissions,
    }


def repository(repo: Repository) -> Json:
    owner, _, name = repo.name.partition("/")
    return {
        **_identified(repo.id, api_url(repo)),
        **_links(api_url(repo), _REPOSITORY_LINKS),
        **_all(0, _REPOSITORY_COUNTS),
        **_all(False, _REPOSITORY_SWITCHES),
        **_all(None, "description homepage language license mirror_url"),
        **_all(stamp(now()), "created_at pushed_at updated_at"),
        "name": name,
        "full_name": repo.name,
        "owner": user(repo.site, Actor(owner)),
        "html_url": repo.url,
        "clone_url": f"{repo.url}.git",
        "private": True,
        "fork": repo.spec.fork,
        "archived": repo.spec.archived,
        "default_branch": repo.spec.default_branch,
    }


def ref(repo: Repository, name: str, sha: str) -> Json:
    url = f"{api_url(repo)}/git/{name}"
    return {"ref": name, "node_id": f"REF_{sha}", "url": url, "object": {"type": "commit", "sha": sha, "url": url}}


def label(repo: Repository, name: str) -> Json:
    own = {"name": name, "description": "", "color": "ededed", "default": False}
    return _identified(id_of(name), f"{api_url(repo)}/labels") | _all(None, "archived_at archived_by") | own


def listed_pull(pull: Pull) -> Json:
    """A list omits mergeability."""
    repo, url = pull.repo, f"{api_url(pull.repo)}/pulls/{pull.number}"
    owner = repo.name.partition("/")[0]

    def side(branch: str, sha: str, holder: str) -> Json:
        fork = {"id": id_of(holder), "full_name": holder + repo.name.removeprefix(owner), "fork": True}
        home = repository(repo) | ({} if holder == owner else fork)
        return {"label": f"{holder}:{branch}", "ref": branch, "sha": sha, "repo": home, "user": home["owner"]}

    return {
        **_identified(pull.id, url),
        **_links(url, "comments commits diff issue patch review_comment review_comments statuses"),
        **_hrefs(url, "comments commits html issue review_comment review_comments self statuses"),
        **_all(None, "assignee auto_merge milestone"),
        **_all(stamp(pull.created), "created_at updated_at"),
        "node_id": pull.node_id,
        "html_url": pull.url,
        "number": pull.number,
        "title": pull.title,
        "body": pull.body or None,
        "user": user(repo.site, pull.author),
        "author_association": _association(repo, pull.author),
        "state": "closed" if pull.closed else "open",
        "draft": pull.draft,
        "locked": False,
        "labels": [label(repo, name) for name in pull.labels],
        "head": side(pull.branch, pull.head, "outsider" if pull.fork else owner),
        "base": side(pull.base_branch, pull.base, owner),
        "closed_at": stamp(pull.closed),
        "merged_at": stamp(pull.closed) if pull.merged else None,
        "merge_commit_sha": pull.merge_commit,
    }


def whole_pull(pull: Pull) -> Json:
    mergeable = rules.mergeability(pull)
    return listed_pull(pull) | {
        **_all(0, "additions deletions"),
        "merged": pull.merged,
        "merged_by": None,
        "mergeable": {"MERGEABLE": True, "CONFLICTING": False}.get(mergeable),
        "mergeable_state": rules.merge_state(pull, mergeable).lower(),
        "maintainer_can_modify": False,
        "changed_files": len(pull.repo.store.changes(pull.base, pull.head)),
        "commits": len(pull.commits),
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
    }


def _association(repo: Repository, account: Actor) -> str:
    """A member of the organisation need not have write access, so this says little."""
    return "NONE" if account.is_bot else "COLLABORATOR" if rules.can_push(repo, account) else "MEMBER"


def comment(pull: Pull, said: Comment) -> Json:
    repo = pull.repo
    return _identified(said.id, f"{api_url(repo)}/issues/comments/{said.id}") | {
        "html_url": f"{pull.url}#issuecomment-{said.id}",
        "issue_url": f"{api_url(repo)}/issues/{pull.number}",
        "body": said.body,
        "user": user(repo.site, said.author),
        "author_association": _association(repo, said.author),
        "created_at": stamp(said.created),
        "updated_at": stamp(said.edited or said.created),
    }


def review(pull: Pull, given: StoredReview) -> Json:
    return _identified(given.id, pull.url) | {
        **_links(pull.url, "pull_request"),
        **_hrefs(pull.url, "html pull_request"),
        "state": given.state,
        "body": given.body,
        "commit_id": given.commit,
        "user": user(pull.repo.site, given.author),
        "author_association": _association(pull.repo, given.author),
        "submitted_at": stamp(given.created),
    }


def review_comment(pull: Pull, within: StoredReview, said: Comment) -> Json:
    return comment(pull, said) | {
        **_links(pull.url, "pull_request"),
        **_hrefs(pull.url, "html pull_request self"),
        **_all(within.commit, "commit_id original_commit_id"),
        "pull_request_review_id": within.id,
        "path": said.path,
        "line": said.line,
        "diff_hunk": f"@@ -{said.line} +{said.line} @@",
    }


def check_run(repo: Repository, suite: CheckSuite, run: StoredCheckRun) -> Json:
    url = f"{api_url(repo)}/check-runs/{run.id}"
    app = {
        **_identified(id_of(suite.app), url),
        **_all(suite.app, "name slug description"),
        **_all(stamp(suite.created), "created_at updated_at"),
        "owner": user(repo.site, Actor(suite.app)),
        "external_url": url,
        "permissions": {},
        "events": [],
    }
    output = {"title": None, "summary": run.summary or None, "text": None, "annotations_count": len(run.annotations)}
    return _identified(run.id, url) | {
        "name": run.name,
        "head_sha": suite.sha,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": stamp(run.started),
        "completed_at": stamp(run.started) if run.status == "completed" else None,
        "details_url": url,
        "external_id": None,
        "check_suite": {"id": suite.id},
        "app": app,
        "output": output | _links(url, "annotations"),
        "pull_requests": [],
    }


def status(repo: Repository, posted: StoredStatus) -> Json:
    return _identified(posted.id, api_url(repo)) | {
        **_all(None, "avatar_url creator target_url"),
        **_all(stamp(posted.created), "created_at updated_at"),
        "context": posted.context,
        "state": posted.state,
        "description": posted.description,
    }


def workflow(repo: Repository, name: str) -> Json:
    own = {"name": name, "path": workflow_path(name), "state": "active", "badge_url": repo.url}
    return _identified(id_of(name), api_url(repo)) | _all(stamp(now()), "created_at updated_at") | own


def annotation(repo: Repository, written: str) -> Json:
    """`written` is a message, with or without `PATH:LINE: ` in front."""
    placed = re.fullmatch(r"(\S+):(\d+): (.*)", written, re.DOTALL)
    path, line, message = placed.groups() if placed else (".github", "1", written)
    return {
        **_all(None, "start_column end_column title raw_details"),
        **_all(int(line), "start_line end_line"),
        "path": path,
        "blob_href": repo.url,
        "annotation_level": "failure",
        "message": message,
    }


def changed_file(repo: Repository, path: str, old: Entry | None, new: Entry | None) -> Json:
    before, after = (repo.store.content(entry).decode(errors="replace").splitlines() for entry in (old, new))
    lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    added, deleted = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    return _links(repo.url, "blob contents raw") | {
        "filename": path,
        "sha": new and new.blob,
        "status": "modified" if old and new else "added" if new else "removed",
        "additions": added,
        "deletions": deleted,
        "changes": added + deleted,
        **({"patch": "\n".join(lines)} if len(lines) <= MAX_PATCH_LINES else {}),
    }


def commit(repo: Repository, sha: str) -> Json:
    made, url = repo.store.commit(sha), f"{api_url(repo)}/commits/{sha}"

    def signed(identity: Identity) -> Json:
        return {"name": identity.name, "email": identity.email, "date": stamp(made.date)}

    def account(identity: Identity) -> Json | None:
        known = Actor.behind(identity)
        return user(repo.site, known) if known else None

    inner = {"author": signed(made.author), "committer": signed(made.committer), "message": made.message}
    return _links(url, "comments html") | {
        "sha": sha,
        "node_id": f"C_{sha}",
        "url": url,
        "commit": inner | {"url": url, "comment_count": 0, "tree": {"sha": sha, "url": url}},
        "author": account(made.author),
        "committer": account(made.committer),
        "parents": [{"sha": parent, "url": url} for parent in made.parents],
    }


def comparison(repo: Repository, base: str, head: str) -> Json:
    store, url = repo.store, f"{api_url(repo)}/compare/{base}...{head}"
    ahead, behind = store.between(base, head), store.between(head, base)
    changes = list(store.changes(base, head).items())[:MAX_COMPARED_FILES]
    return _links(url, "diff html patch permalink") | {
        "url": url,
        "status": "diverged" if ahead and behind else "ahead" if ahead else "behind" if behind else "identical",
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": commit(repo, base),
        "merge_base_commit": commit(repo, store.merge_base(base, head)),
        "commits": [commit(repo, sha) for sha in ahead[-MAX_COMPARED_COMMITS:]],
        "files": [changed_file(repo, path, old, new) for path, (old, new) in changes],
    }
