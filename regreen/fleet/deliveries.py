"""Which of GitHub's webhook deliveries call for a run. Nothing in one is believed: the run reads everything anew."""

import hashlib
import hmac
import re
from typing import Any

from regreen.fleet.mode import Controls, mode_of
from regreen.fleet.targets import Target, parse_target
from regreen.names import OUR_BRANCH_PREFIX
from regreen.settings.worker import Settings
from regreen.triage.accounts import Account
from regreen.values import Frozen

_PULL_ACTIONS = ("opened", "reopened", "synchronize", "ready_for_review", "unlabeled", "closed", "dequeued")
# With their actions. These two have none: `push` and `status`.
_ABOUT_A_REPOSITORY = {
    "check_suite": ("completed",),
    "issue_comment": ("created",),
    "pull_request": (*_PULL_ACTIONS, "auto_merge_disabled"),
    "pull_request_review": ("submitted", "dismissed"),
    "pull_request_review_thread": ("resolved",),
    "push": ("",),
    "status": ("",),
    "workflow_run": ("completed",),
}
_ABOUT_AN_OWNER = {
    "installation": ("created", "unsuspend", "new_permissions_accepted"),
    "installation_repositories": ("added", "removed"),
    "repository": ("created", "deleted", "archived", "unarchived", "renamed", "transferred", "edited"),
}
# What to subscribe to. Every App gets the events of its installations unasked.
EVENTS = tuple(sorted([*_ABOUT_A_REPOSITORY, "repository"]))
_BOTS_BRANCHES = ("dependabot", "renovate", OUR_BRANCH_PREFIX)
_COMMAND = re.compile(r"^[ \t]*`?/?regreen[ \t]", re.MULTILINE | re.IGNORECASE)
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Delivery(Frozen):
    target: Target  # a repository to pass over, or an owner to list
    authors: tuple[Account, ...] = ()  # of the pull request, or of the commit that was checked
    branches: tuple[str, ...] = ()
    default_branch: str = ""


def signature_of(body: bytes | bytearray, secret: str) -> str:
    """As in the header X-Hub-Signature-256."""
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def read_delivery(event: str, payload: object) -> Delivery | None:
    """None for an event that changes nothing for us. Raises UserError if it names no repository or owner."""
    action, repo = _text(payload, "action"), _text(payload, "repository.full_name")
    if action in _ABOUT_AN_OWNER.get(event, ()):
        owner = _text(payload, "installation.account.login") or repo
        return Delivery(target=Target(owner=parse_target(owner).owner)) if owner else None
    is_pending = _text(payload, "state") == "pending"
    if action not in _ABOUT_A_REPOSITORY.get(event, ()) or is_pending or _is_by_a_stranger(payload):
        return None
    about = Delivery(target=parse_target(repo), default_branch=_text(payload, "repository.default_branch"))
    match event:
        case "push":
            is_base = _text(payload, "ref") == f"refs/heads/{about.default_branch}"
            return about.but(branches=(about.default_branch,)) if is_base else None
        case "issue_comment":
            is_command = _at(payload, "issue.pull_request") and _COMMAND.search(_text(payload, "comment.body"))
            return about.but(authors=(_account(payload, "issue.user"),)) if is_command else None
        case "status":
            listed = _at(payload, "branches")
            branches = tuple(_text(each, "name") for each in listed) if isinstance(listed, list) else ()
            return about.but(authors=(_account(payload, "commit.author"),), branches=branches)
        case "check_suite" | "workflow_run":
            authors = (_account(payload, "sender"), _account(payload, f"{event}.head_commit.author", key="name"))
            return about.but(authors=authors, branches=(_text(payload, f"{event}.head_branch"),))
        case _:
            branch = _text(payload, "pull_request.head.ref")
            ours = (branch,) if branch.startswith(OUR_BRANCH_PREFIX) else ()
            return about.but(authors=(_account(payload, "pull_request.user"),), branches=ours)


def why_ignored(delivery: Delivery, controls: Controls, settings: Settings) -> str | None:
    """People's pull requests and their checks are most of an organisation's events, and would use up its quota."""
    target, watch = delivery.target, controls.repository.watch
    if not (watch if target.name else controls.owner.watch):
        return f"{target} is not watched."
    if controls.owner.pause is not None or controls.repository.pause is not None:
        return f"{target} is paused."
    if watch is None or any(branch.startswith(_BOTS_BRANCHES) for branch in delivery.branches):
        return None
    if delivery.default_branch in delivery.branches and not watch.is_idle:
        return None
    bots = mode_of(target.path, settings, controls, {}).policy.bots
    return None if any(author.is_among(bots) for author in delivery.authors) else "It concerns no bot's pull request."


def _is_by_a_stranger(payload: object) -> bool:
    """Anyone can comment, review or run CI from a fork on a public repository, and so could use up the quota."""
    if fork := _text(payload, "workflow_run.head_repository.full_name"):
        return fork != _text(payload, "repository.full_name")
    standing = _text(payload, "comment.author_association") or _text(payload, "review.author_association")
    is_open_to_all = _at(payload, "repository.private") is False
    return is_open_to_all and standing not in ("", *_INSIDERS) and not _account(payload, "sender").is_app


def _at(payload: object, path: str) -> Any:
    for key in path.split("."):
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload


def _text(payload: object, path: str) -> str:
    found = _at(payload, path)
    return found if isinstance(found, str) else ""


def _account(payload: object, path: str, key: str = "login") -> Account:
    login, number = _text(payload, f"{path}.{key}").lower(), _at(payload, f"{path}.id")
    return Account(login=login, is_app=login.endswith("[bot]"), id=number if isinstance(number, int) else 0)
