"""What a push of ours would start, whether a person has approved it, and how its commits must be made."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from urllib.parse import urlsplit

from temporalio import activity

from activities.faults import Refused
from activities.github.approvals import find_approval
from activities.github.blobs import FileAt, read_texts
from activities.github.client import GitHub, connect, git_url
from activities.github.documents import document
from activities.github.logs import start_of_log
from activities.github.reading import read_view
from activities.github.releases import with_releases
from activities.github.transport import Unavailable
from activities.github.workflow_files import read_default_workflows, read_workflows
from regreen.exposure.mergers import CONFIG_FILES
from regreen.exposure.rule import (
    PushSetting,
    is_token_writable,
    our_push,
    reasons_to_ask,
    shows_default_token,
    to_own_pull,
)
from regreen.exposure.runs import Workflows
from regreen.records.messages import Author
from regreen.repair.approval import Clearance, PushRequest
from regreen.repair.planning import DCO_FILE, checks_sign_off, why_not_push
from regreen.triage.releases import before_installing
from regreen.triage.snapshot import PullView

_MAX_LOGS = 3


@activity.defn
def clear_push(request: PushRequest) -> Clearance:
    with connect(request.repo) as github:
        view = read_view(github, request)
        if view.pull.unreadable:
            raise (Refused if view.pull.stays_unreadable else Unavailable)(view.pull.unreadable)
        if request.has_waited and (obstacle := why_not_push(view, request.head)):
            return Clearance(obstacle=obstacle)
        files = read_texts(github, (FileAt("HEAD", path) for path in (*CONFIG_FILES, DCO_FILE)))
        configs = {file.path: text or "" for file, text in files.items()}
        reasons = () if request.is_approved else _reasons(github, view, request, configs)
        approval = find_approval(github, request.number, request.patch_id) if reasons else None
        # A release can be withdrawn while the fix waits.
        is_due = request.has_waited and (approval or not reasons) and view.pull.diff and not request.plan.fixes_base
        if is_due and (objection := before_installing(with_releases(github, [view], is_fresh=True)[0])):
            return Clearance(obstacle=objection.reason)
        return Clearance(
            reasons=reasons,
            approval=approval,
            author=_author(github),
            signs_off=DCO_FILE in configs or checks_sign_off(view),
            must_be_signed=view.base.requires_signatures,
        )


def _reasons(github: GitHub, view: PullView, request: PushRequest, configs: dict[str, str]) -> tuple[str, ...]:
    plan, pull = request.plan, view.pull
    is_behind = not plan.fixes_base and pull.fork_point != plan.source.base
    default_branch = github.rest("GET", f"/repos/{github.target}")["default_branch"]
    push = our_push(view, github.login, request.paths, default_branch=default_branch, may_merge_base=is_behind)
    if own := plan.own_pull:
        push = to_own_pull(push, own.branch, own.title, is_new=request.parent == plan.source.head)
    on_branch, changed = read_workflows(github, request.parent), {file.path for file in pull.files}
    workflows = Workflows(
        # The push may bring the base's files with it.
        on_branch=tuple(dict.fromkeys(on_branch + (view.base.workflows if is_behind else ()))),
        merged=(*(file for file in on_branch if file.path in changed), *view.base.workflows),
        default=read_default_workflows(github),
        read_foreign=cache(partial(_read_foreign, github)),
    )
    # What the base has gained since the branch was made may have come after the bot's run.
    earlier = replace(workflows, on_branch=on_branch, merged=on_branch, default=on_branch) if is_behind else workflows
    setting = PushSetting(workflows, earlier, configs, lambda: _is_default_token_writable(github, view))
    return reasons_to_ask(view, push, setting)


def _read_foreign(github: GitHub, repo: str, ref: str, path: str) -> str | None:
    with suppress(Refused):
        return read_texts(github, [FileAt(ref, path)], repo).get(FileAt(ref, path))
    return None


def _is_default_token_writable(github: GitHub, view: PullView) -> bool | None:
    """Only an administrator may read the setting, but anyone may read a log."""
    reply = github.request("GET", f"/repos/{github.target}/actions/permissions/workflow")
    if reply.ok:
        return bool(reply.body["default_workflow_permissions"] != "read")
    checks = (*view.base.checks, *reversed(view.base.recent_checks))
    telling = [check for check in checks if shows_default_token(check, view.base.workflows)][:_MAX_LOGS]
    answers = (is_token_writable(start_of_log(github, check)) for check in telling)
    return next((answer for answer in answers if answer is not None), None)


def _author(github: GitHub) -> Author:
    """Without the id, GitHub would credit whoever holds that name."""
    settings, viewer = github.settings, github.graphql(document("viewer"), {})["viewer"]
    host = urlsplit(git_url(settings, github.target)).hostname
    address = f"{viewer['databaseId']}+{viewer['login']}@users.noreply.{host}"
    return Author(name=settings.commit_name or viewer["login"], email=settings.commit_email or address)
