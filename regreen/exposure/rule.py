"""Whether a push of ours needs a person's approval: it does if it gives the update's code something new."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from regreen.exposure.events import BranchPush
from regreen.exposure.grants import Grant, new_grants
from regreen.exposure.mergers import mergers
from regreen.exposure.runs import (
    EVERY_SECRET,
    TOKEN,
    StartedJob,
    Workflows,
    parsed,
    scheduled_jobs,
    started_jobs,
    unreadable,
)
from regreen.text.patterns import matches
from regreen.text.wording import listing
from regreen.triage.ci import latest
from regreen.triage.snapshot import Check, PullView, State, WorkflowFile
from regreen.triage.workflow_jobs import jobs_behind

_LOGGED_PERMISSIONS = re.compile(r"##\[group\]GITHUB_TOKEN Permissions\n(.*?)##\[endgroup\]", re.DOTALL)


@dataclass(frozen=True)
class PushSetting:
    """What a repository does about a push."""

    workflows: Workflows
    bots_workflows: Workflows  # as they were for the bot's own run
    merger_configs: Mapping[str, str]
    is_default_token_writable: Callable[[], bool | None]  # costs requests, so it is asked only where it matters


def bots_push(view: PullView, default_branch: str) -> BranchPush:
    pull, paths = view.pull, tuple(file.path for file in view.pull.files)
    return BranchPush(
        repo=view.repo,
        actor=pull.author.login,
        author=pull.author.login,
        branch=pull.branch,
        base_branch=pull.base_branch,
        default_branch=default_branch,
        title=pull.title,
        labels=pull.labels,
        actions=("opened",),
        pushed_paths=paths,
        pull_paths=paths,
        checks=tuple(latest(pull.checks)),
    )


def our_push(
    view: PullView, actor: str, paths: tuple[str, ...] | None, *, default_branch: str, may_merge_base: bool
) -> BranchPush:
    """To the bot's branch. `paths` are the fix's; None if they are not known."""
    bots = bots_push(view, default_branch)
    in_pull = None if paths is None else (*(bots.pull_paths or ()), *paths)
    pushed = None if may_merge_base else paths
    return replace(bots, actor=actor, actions=("synchronize",), pushed_paths=pushed, pull_paths=in_pull, checks=())


def to_own_pull(push: BranchPush, branch: str, title: str, *, is_new: bool) -> BranchPush:
    own = replace(push, author=push.actor, branch=branch, title=title, labels=())
    return replace(own, actions=("opened",), pushed_paths=push.pushed_paths and push.pull_paths) if is_new else own


def reasons_to_ask(view: PullView, push: BranchPush, setting: PushSetting) -> tuple[str, ...]:
    """Empty when the push may go ahead."""
    workflows, jobs = setting.workflows, started_jobs(push, setting.workflows)
    merging = mergers(push, [*jobs, *scheduled_jobs(push, workflows)], setting.merger_configs, view.pull.needs_review)
    reasons = [*_exposures(view, bots_push(view, push.default_branch), jobs, setting)]
    reasons += [f"It could be merged unreviewed by {_whole(merging)}."] if merging else []
    if (unread := unreadable(workflows)) and EVERY_SECRET not in view.policy.exposable_secrets:
        reasons.append(f"{_whole(unread)} could not be read, so what the push would start is not known.")
    return tuple(reasons)


def shows_default_token(check: Check, files: tuple[WorkflowFile, ...]) -> bool:
    """Whether the job's log says what the repository's default is, which it does if nothing overrides that."""
    jobs = jobs_behind(check, files)
    written = [json.loads(body) for job in jobs for _, body in job.definitions]
    written += [parsed(file.text) for file in files for job in jobs if file.path in (job.path, job.file)]
    is_plain = (
        bool(jobs) and not any(job.foreign for job in jobs) and not any("permissions" in each for each in written)
    )
    return is_plain and bool(check.run_id) and check.state in (State.PASSED, State.FAILED)


def is_token_writable(log_start: str) -> bool | None:
    """By the start of such a log. A run that gets no Actions secret has a read-only token whatever the default."""
    listed = _LOGGED_PERMISSIONS.search(log_start)
    return ": write" in listed[1] if listed and "Secret source: Actions" in log_start else None


def _exposures(view: PullView, bots: BranchPush, jobs: list[StartedJob], setting: PushSetting) -> Iterator[str]:
    updated, is_default_writable = [each.name for each in view.pull.updates], cache(setting.is_default_token_writable)
    found = new_grants(jobs, started_jobs(bots, setting.bots_workflows), updated, is_default_writable)
    new = {grant: job for grant, job in found.items() if not matches(grant.name, view.policy.exposable_secrets)}
    if secrets := {grant: job for grant, job in new.items() if grant.name != TOKEN}:
        names = listing(map(_spelt, secrets), limit=8)
        yield f"{_places(secrets.values())} would get {names}, which the bot's own run did not have."
    is_writable = is_default_writable() if any(grant.is_default for grant in new) else False
    tokens = [
        job for grant, job in new.items() if grant.name == TOKEN and not (grant.is_default and is_writable is False)
    ]
    if tokens and is_writable is None:
        yield f"{_places(tokens)} may get a writable token: the repository's default could not be read."
    elif tokens:
        yield f"{_places(tokens)} would get a writable token, which the bot's own run did not have."


def _spelt(grant: Grant) -> str:
    return "every secret" if grant.name == EVERY_SECRET else grant.name


def _places(jobs: Iterable[StartedJob]) -> str:
    return "J" + _whole(job.place for job in jobs)[1:]


def _whole(places: Iterable[str]) -> str:
    return listing(places, limit=2, spell=lambda place: place[:120])
