"""What the jobs of our push are given that those of the bot's were not."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from regreen.exposure.events import ON_THE_BRANCH
from regreen.exposure.runs import EVERY_SECRET, TOKEN, Document, StartedJob, secrets_in
from regreen.packages.tree import mapping
from regreen.recipe.commands import Role, role_of, split
from regreen.recipe.expressions import as_text
from regreen.triage.proving import is_build_action, runs_the_project

ALL_SCOPES = "*"
_FETCHES = re.compile(
    r"\bgit\b.*\b(?:clone|fetch|pull|checkout)\b|\bgh\s+(?:pr|run|repo)\s+(?:checkout|download|clone)"
)
_TAKES_ARTIFACTS = re.compile(r"download.?(?:workflow.?)?artifact|actions/cache", re.IGNORECASE)
_TRUSTED_REF = re.compile(
    r"(?:refs/heads/)?(?:main|master)|\$\{\{[\w\s.]*(?:base[._](?:ref|sha)|default_branch)\s*\}\}"
)


class Grant(NamedTuple):
    name: str  # a secret's, or TOKEN
    scope: str = ""  # what the token may write to
    is_used: bool = False  # by a step that runs; otherwise the secret only lies in the runner's memory
    is_default: bool = False  # the token is writable only if the repository's default is

    def covers(self, other: "Grant") -> bool:
        if other.name == TOKEN:
            return self.name == TOKEN and self.scope in (other.scope, ALL_SCOPES)
        return self.name in (other.name, EVERY_SECRET) and self.is_used >= other.is_used


def new_grants(
    ours: Sequence[StartedJob], bots: Sequence[StartedJob], updated: Collection[str]
) -> dict[Grant, StartedJob]:
    """Each with the first job that gets it. `updated` names the dependencies, of which an action can be one."""
    had = {grant for job in bots for grant in _grants(job)}
    had_by_the_update = {
        grant for job in bots if _holds_the_update(job, job.live_steps, updated) for grant in _grants(job)
    }
    found: dict[Grant, StartedJob] = {}
    for job in ours:
        holds_the_update = _holds_the_update(job, job.steps, updated)
        # On the branch, any action may fetch the code by itself, and any script may use another job's outputs.
        if holds_the_update or job.event.name in ON_THE_BRANCH:
            for grant in _grants(job):
                if not any(old.covers(grant) for old in (had_by_the_update if holds_the_update else had)):
                    found.setdefault(grant, job)
    return found


def _grants(job: StartedJob) -> tuple[Grant, ...]:
    return *_secrets(job), *_token(job)


def _secrets(job: StartedJob) -> Iterator[Grant]:
    unused = secrets_in(job.steps) - secrets_in(job.live_steps)
    for name in () if job.event.is_restricted else sorted(job.secrets):
        yield Grant(name, is_used=name not in unused)


def _token(job: StartedJob) -> Iterator[Grant]:
    if job.has_default_token and job.event.is_restricted:
        return
    if job.permissions is None or job.permissions == "write-all":
        yield Grant(TOKEN, ALL_SCOPES, is_default=job.has_default_token)
    for scope, level in mapping(job.permissions).items():
        if level not in ("read", "none"):
            yield Grant(TOKEN, as_text(scope), is_default=job.has_default_token)


def _holds_the_update(job: StartedJob, steps: Sequence[Document], updated: Collection[str]) -> bool:
    return bool(job.unread) or any(_brings_the_update(job, step, updated) for step in steps)


def _brings_the_update(job: StartedJob, step: Document, updated: Collection[str]) -> bool:
    action, script = as_text(step.get("uses")).partition("@")[0].lower(), as_text(step.get("run"))
    if _FETCHES.search(script) or _TAKES_ARTIFACTS.search(f"{action} {as_text(step.get('with'))}"):
        return True
    is_on_branch = job.event.name in ON_THE_BRANCH
    if "checkout" in action:
        ref = as_text(mapping(step.get("with")).get("ref")).strip()
        return is_on_branch or (bool(ref) and not _TRUSTED_REF.fullmatch(ref))
    is_updated = any(name and name.lower() in action for name in updated)
    is_ours = action.startswith((".", "$/")) or is_build_action(action)
    installs = Role.INSTALL in map(role_of, split(script))
    return is_on_branch and (is_updated or is_ours or installs or runs_the_project(script))
