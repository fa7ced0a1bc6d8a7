"""Whether CI is green on a pull request's head. GitHub's own summary says so too readily."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum

from regreen.text.patterns import matches
from regreen.text.wording import listing, spell_duration
from regreen.triage.snapshot import Check, PullView, Requirement, State
from regreen.values import Frozen

MAX_EVIDENCE_NAMED = 20
_HARMLESS = (State.PASSED, State.SKIPPED)


class Light(StrEnum):
    GREEN = "green"
    RED = "red"
    INTERRUPTED = "interrupted"  # cancelled or timed out, and nothing failed
    PENDING = "pending"
    BLOCKED = "blocked"  # it needs a person


class Ci(Frozen):
    light: Light
    reason: str
    checks: tuple[Check, ...] = ()  # those that the reason is about


def judge_ci(view: PullView) -> Ci:
    if view.pull.unreadable:
        return Ci(light=Light.PENDING, reason=view.pull.unreadable)
    checks = _counted(view)
    return _unfinished(view, checks) or _unsuccessful(checks) or _missing(view, checks) or _green(view, checks)


def latest(checks: Iterable[Check]) -> list[Check]:
    """Each job's latest run. A queued run has no start time, so ids give the order."""
    in_order = sorted(checks, key=lambda check: (check.id, check.run_id))
    return list({_job_of(check): check for check in in_order}.values())


def _job_of(check: Check) -> tuple[object, ...]:
    return check.app_id, check.app, check.workflow_id, check.workflow, check.event, check.name


def head_age(view: PullView) -> timedelta | None:
    """By the earliest check or status, since a commit's date is whatever its maker says."""
    starts = [check.started_at for check in view.pull.checks if check.started_at]
    return max(view.now - min(starts), timedelta(0)) if starts else None


def is_inherited(view: PullView, ci: Ci) -> bool:
    """Whether every check that makes it red fails on the base too."""
    return all(_fails_on_base(view, check) for check in ci.checks)


def _fails_on_base(view: PullView, check: Check) -> bool:
    """The base's run has another event, so that is no part of the comparison."""
    same = (each for each in view.base.checks if _job_of(each.but(event=check.event)) == _job_of(check))
    newest = max(same, key=lambda each: each.id, default=None)
    return newest is not None and newest.state == State.FAILED


def interrupted(view: PullView) -> tuple[Check, ...]:
    return _having(State.INTERRUPTED, _counted(view))


def _counted(view: PullView) -> list[Check]:
    """With each workflow run whose state none of its jobs accounts for: held, not started, or between two jobs."""
    checks = latest(view.pull.checks)
    accounted = {(check.run_id, check.state == State.RUNNING) for check in checks if check.state not in _HARMLESS}
    accounted |= {(check.run_id, True) for check in checks if check.state == State.NEEDS_APPROVAL}
    runs = [
        run
        for run in latest(view.pull.runs)
        if run.state not in _HARMLESS and (run.run_id, run.state == State.RUNNING) not in accounted
    ]
    return [check for check in checks + runs if not _is_ignored(view, check) or _is_required(view, check)]


def _is_ignored(view: PullView, check: Check) -> bool:
    return _is_named(check, view.policy.ignored_checks)


def _is_required(view: PullView, check: Check) -> bool:
    return _is_named(check, view.policy.required_checks) or any(_meets(check, each) for each in view.base.required)


def _is_named(check: Check, patterns: Iterable[str]) -> bool:
    return any(matches(name, patterns) for name in (check.name, f"{check.workflow} / {check.name}"))


def _meets(check: Check, requirement: Requirement) -> bool:
    """A status does not say which App posted it. There GitHub's merge state has the last word."""
    return check.name == requirement.name and (not check.app_id or requirement.app_id in (0, check.app_id))


def _is_bots_own(check: Check) -> bool:
    return check.name.lower().startswith("renovate/") or check.app in ("dependabot", "renovate")


def _having(state: State, checks: list[Check]) -> tuple[Check, ...]:
    return tuple(check for check in checks if check.state == state)


def _about(checks: tuple[Check, ...], light: Light, reason: str) -> Ci | None:
    named = reason.format(listing(check.name for check in checks))
    return Ci(light=light, reason=named, checks=checks) if checks else None


def _is_overdue(view: PullView, since: datetime | None) -> bool:
    return since is not None and view.now - since > view.policy.ci_timeout


def _unfinished(view: PullView, checks: list[Check]) -> Ci | None:
    """Renovate's statuses stay pending for days on purpose. A check that hangs must not hide another's failure."""
    running = _having(State.RUNNING, checks)
    if any(_is_bots_own(check) or not _is_overdue(view, check.started_at) for check in running):
        return _about(running, Light.PENDING, "Waiting for {} to finish.")
    if _having(State.FAILED, checks):
        return None
    limit = spell_duration(view.policy.ci_timeout)
    return _about(running, Light.BLOCKED, f"Unfinished after {limit}: {{}}. Run it again, or add it to ignored_checks.")


def _unsuccessful(checks: list[Check]) -> Ci | None:
    """A failure outranks a cancellation, since a matrix cancels the siblings of a job that fails."""
    verdicts = (
        (State.NEEDS_APPROVAL, Light.BLOCKED, "Waiting for approval: {}. Approve it on the pull request's Checks tab."),
        (
            State.NOT_STARTED,
            Light.BLOCKED,
            "Failed to start: {}. Fix the workflow file, or allow the actions it uses.",
        ),
        (State.FAILED, Light.RED, "Failed: {}."),
        (State.INTERRUPTED, Light.INTERRUPTED, "Cancelled or timed out: {}."),
        (State.UNKNOWN, Light.BLOCKED, "Stale, or with a result that Regreen does not know: {}. Run it again."),
    )
    found = (_about(_having(state, checks), light, reason) for state, light, reason in verdicts)
    return next(filter(None, found), None)


def _missing(view: PullView, checks: list[Check]) -> Ci | None:
    """A skipped check satisfies GitHub, but not the policy's `required_checks`."""
    absent = [each.name for each in view.base.required if not any(_meets(check, each) for check in checks)]
    skipped: list[str] = []
    for pattern in view.policy.required_checks:
        states = {check.state for check in checks if _is_named(check, [pattern])}
        if State.PASSED not in states:
            (skipped if states else absent).append(pattern)
    if skipped:
        return Ci(light=Light.BLOCKED, reason=f"In required_checks, but skipped: {listing(skipped)}. Make it run here.")
    if absent:
        return _absence(view, f"Required, but not reported: {listing(absent)}.", "Check its triggers and path filters.")
    return None


def _green(view: PullView, checks: list[Check]) -> Ci:
    passed = _having(State.PASSED, checks)
    evidence = tuple(check for check in passed if not _is_bots_own(check) and not _is_ignored(view, check))
    if not evidence:
        return _absence(
            view, "No check has tested this update.", "Run CI on the bot's pull requests, or merge by hand."
        )
    if reason := settling(view):
        return Ci(light=Light.PENDING, reason=reason)
    if head_age(view) is None:
        return Ci(light=Light.BLOCKED, reason="No check says when it started, so more may be coming. Merge by hand.")
    first_required = sorted(evidence, key=lambda check: not _is_required(view, check))
    names = listing((check.name for check in first_required), MAX_EVIDENCE_NAMED)
    return Ci(light=Light.GREEN, reason=f"Green: {names} passed.", checks=evidence)


def settling(view: PullView) -> str:
    """Why the head is too new to judge, if it is: quick checks can pass before slow ones appear."""
    age, needed = head_age(view), view.policy.settle_time
    problem = f"less than {spell_duration(needed)} ago, so more checks may appear."
    if age is not None and age < needed:
        return f"Pushed {problem}"
    # Renovate can open a pull request days after its push, and `pull_request` workflows start only then.
    opened = view.pull.opened_at
    return f"Opened {problem}" if opened and max(view.now - opened, timedelta(0)) < needed else ""


def _absence(view: PullView, problem: str, advice: str) -> Ci:
    age = head_age(view)
    committed = view.pull.commits[-1].date if view.pull.commits else None
    if _is_overdue(view, committed if age is None else view.now - age):
        return Ci(light=Light.BLOCKED, reason=f"{problem} {advice}")
    return Ci(light=Light.PENDING, reason=f"{problem} It may still start.")
