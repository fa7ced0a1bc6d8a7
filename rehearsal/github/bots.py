"""How Dependabot and Renovate take a request for a rebase."""

import re

from rehearsal.github.rules import can_push
from rehearsal.github.simulator import GitHubSimulator
from rehearsal.github.state import DEPENDABOT, Actor, Pull

_COMMAND = re.compile(r"\s*@dependabot (rebase|recreate)\b")
_SKIP = re.compile(r"\[(?:dependabot[ -]skip|skip[ -]dependabot)\]", re.IGNORECASE)
_TICKED = "- [x] <!-- rebase-check -->"


def on_comment(github: GitHubSimulator, pull: Pull, body: str, by: Actor) -> bool:
    """Whether the comment asks for a rebase. GitHub accepts it either way; a refusal is only a reply."""
    command = _COMMAND.match(body)
    if not command or pull.author != DEPENDABOT:
        return bool(command)
    commits = map(pull.repo.store.commit, pull.commits)
    edited = any(commit.author != DEPENDABOT.identity and not _SKIP.search(commit.message) for commit in commits)
    if by.is_bot or not can_push(pull.repo, by):
        github.comment(pull, "Sorry, only users with push access can use that command.", DEPENDABOT.login)
    elif edited and command[1] == "rebase":
        github.comment(pull, "This PR has been edited by someone other than Dependabot.", DEPENDABOT.login)
    elif pull.repo.spec.bots_react:
        github.force_push(pull)
    return True


def on_edit(github: GitHubSimulator, pull: Pull, old_title: str, old_body: str) -> bool:
    ticked = _TICKED in pull.body and _TICKED not in old_body
    retitled = pull.title.startswith("rebase!") and not old_title.startswith("rebase!")
    if ticked or retitled:
        _renovate_runs(github, pull)
    return ticked or retitled


def on_label(github: GitHubSimulator, pull: Pull, label: str) -> bool:
    if label == _rebase_label(pull):
        _renovate_runs(github, pull)
    return label == _rebase_label(pull)


def _rebase_label(pull: Pull) -> str:
    return str(pull.repo.spec.policy.get("rebase_label", "rebase"))


def _renovate_runs(github: GitHubSimulator, pull: Pull) -> None:
    """Renovate does not check who asked, nor whose commits it destroys."""
    if pull.repo.spec.bots_react and pull.author != DEPENDABOT:
        pull.title = pull.title.removeprefix("rebase!").strip()
        pull.body = pull.body.replace(_TICKED, _TICKED.replace("[x]", "[ ]"))
        pull.labels = [label for label in pull.labels if label != _rebase_label(pull)]
        github.force_push(pull)
