"""What the jobs of our push are given that those of the bot's were not."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from regreen.exposure.events import ON_THE_BRANCH
from regreen.exposure.runs import EVERY_SECRET, TOKEN, Document, StartedJob, secrets_in
from regreen.packages.tree import mapping
from regreen.recipe.commands import Role, role_of, split
from regreen.recipe.expressions import as_text
from regreen.triage.proving import is_build_action, runs_the_project

ALL_SCOPES = "*"
_NEVER_BY_DEFAULT = ("id-token", ALL_SCOPES)
_FETCHES = re.compile(
    r"\bgit\b.*\b(?:clone|fetch|pull|checkout)\b|\bgh\s+(?:pr|run|repo)\s+(?:checkout|download|clone)"
)
_TAKES_ARTIFACTS = re.compile(r"download.?(?:workflow.?)?artifact|actions/cache", re.IGNORECASE)
_UPDATES_REF = re.compile(r"head[._](?:ref|sha|branch)|\bpull/|merge_commit_sha")
_TRUSTED_REF = re.compile(
    r"(?:refs/heads/)?(?:main|master)|\$\{\{[\w\s.]*(?:base[._](?:ref|sha)|default_branch)\s*\}\}"
)


class Grant(NamedTuple):
    name: str  # a secret's, or TOKEN
    scope: str = ""  # what the token may write to, or the environment that may have a secret of this name
    is_used: bool = False  # by a step that runs; otherwise the secret only lies in the runner's memory
    is_default: bool = False  # the token is writable only if the repository's default is

    def covers(self, other: "Grant", is_default_writable: Callable[[], bool | None]) -> bool:
        if other.name != TOKEN:
            is_same = self.name in (other.name, EVERY_SECRET) and self.scope == other.scope
            return is_same and self.is_used >= other.is_used
        if self.name != TOKEN or self.scope not in (other.scope, ALL_SCOPES):
            return False
        if self.is_default and not other.is_default:
            return other.scope not in _NEVER_BY_DEFAULT and bool(is_default_writable())
        return True


def new_grants(
    ours: Sequence[StartedJob],
    bots: Sequence[StartedJob],
    updated: Collection[str],
    is_default_writable: Callable[[], bool | None],
) -> dict[Grant, StartedJob]:
    """Each with the first job that gets it. `updated` names the dependencies, of which an action can be one.

    A doubt counts against the push: a job of the bot's that only may have held the update vouches for no other job.
    """
    had = {grant for job in bots if not job.unread for grant in _grants(job)}
    had_by_the_update: set[Grant] = set()
    had_by_job: dict[object, set[Grant]] = {}
    for job in bots:
        if (holds := _holds_the_update(job, job.live_steps, updated)) is not False:
            (had_by_the_update if holds else had_by_job.setdefault(_identity(job), set())).update(_grants(job))
    found: dict[Grant, StartedJob] = {}
    for job in ours:
        may_hold = _holds_the_update(job, job.steps, updated) is not False
        # On the branch, any action may fetch the code by itself, and any script may use another job's outputs.
        if may_hold or job.event.name in ON_THE_BRANCH:
            before = had_by_the_update | had_by_job.get(_identity(job), set()) if may_hold else had
            for grant in _grants(job):
                if grant not in before and not any(old.covers(grant, is_default_writable) for old in before):
                    found.setdefault(grant, job)
    return found


def _identity(job: StartedJob) -> object:
    return job.path, job.key, job.check_names, job.event.name in ON_THE_BRANCH


def _grants(job: StartedJob) -> tuple[Grant, ...]:
    return *_secrets(job), *_token(job)


def _secrets(job: StartedJob) -> Iterator[Grant]:
    unused = secrets_in(job.steps) - secrets_in(job.live_steps)
    for name in () if job.event.is_restricted else sorted(job.secrets):
        yield Grant(name, job.environment, is_used=name not in unused)


def _token(job: StartedJob) -> Iterator[Grant]:
    if job.has_default_token and job.event.is_restricted:
        return
    if job.permissions is None or job.permissions == "write-all":
        yield Grant(TOKEN, ALL_SCOPES, is_default=job.has_default_token)
    for scope, level in mapping(job.permissions).items():
        if level not in ("read", "none"):
            yield Grant(TOKEN, as_text(scope), is_default=job.has_default_token)


def _holds_the_update(job: StartedJob, steps: Sequence[Document], updated: Collection[str]) -> bool | None:
    """None if it may."""
    if any(_brings_the_update(job, step, updated) for step in steps):
        return True
    return None if job.unread or any(map(_may_bring_the_update, steps)) else False


def _brings_the_update(job: StartedJob, step: Document, updated: Collection[str]) -> bool:
    action, script = as_text(step.get("uses")).partition("@")[0].lower(), as_text(step.get("run"))
    if job.event.name not in ON_THE_BRANCH:
        return bool(_UPDATES_REF.search(_checked_out(step))) or "gh pr checkout" in script
    is_updated = any(name and name.lower() in action for name in updated)
    is_ours = "checkout" in action or action.startswith((".", "$/")) or is_build_action(action)
    return is_updated or is_ours or Role.INSTALL in map(role_of, split(script)) or runs_the_project(script)


def _may_bring_the_update(step: Document) -> bool:
    ref, action = _checked_out(step), f"{as_text(step.get('uses'))} {as_text(step.get('with'))}"
    is_fetched = _FETCHES.search(as_text(step.get("run"))) or _TAKES_ARTIFACTS.search(action)
    return bool(is_fetched or (ref and not _TRUSTED_REF.fullmatch(ref)))


def _checked_out(step: Document) -> str:
    is_checkout = "checkout" in as_text(step.get("uses")).lower()
    return as_text(mapping(step.get("with")).get("ref")).strip() if is_checkout else ""
