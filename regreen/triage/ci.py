"""Whether CI is green on a pull request's head. GitHub's own summary says so too readily."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum

from regreen.records.messages import Outcome
from regreen.text.wording import listing, spell_duration
from regreen.triage.evidence import is_bots_own, is_evidence, is_named
from regreen.triage.snapshot import Check, PullView, Requirement, State
from regreen.triage.workflow_jobs import jobs_behind, jobs_in
from regreen.values import Frozen

MAX_EVIDENCE_NAMED = 20
LONGEST_BOT_STATUS = timedelta(days=35)  # Renovate keeps its own pending on purpose, for up to a month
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
    is_absent: bool = False  # the repository does not run a check that a merge needs


def judge_ci(view: PullView) -> Ci:
    if view.pull.unreadable:
        return Ci(light=Light.PENDING, reason=view.pull.unreadable)
    checks = _counted(view)
    tolerated = tuple(check for check in _having(State.FAILED, checks) if _may_fail(view, check))
    advice = "Its workflow allows that, so it is not repaired. Merge by hand, or add it to ignored_checks."
    return (
        _unfinished(view, checks)
        or _unsuccessful([check for check in checks if check not in tolerated])
        or _about(tolerated, Light.BLOCKED, f"Failed: {{}}. {advice}")
        or _missing(view, checks)
        or _green(view, checks)
    )


def latest(checks: Iterable[Check]) -> list[Check]:
    """Each job's latest run that was not skipped: a label or an edit can start a run that skips everything.

    A queued run has no start time, so ids give the order.
    """
    in_order = sorted(checks, key=lambda check: (check.state != State.SKIPPED, check.id, check.run_id))
    return list({_job_of(check): check for check in in_order}.values())


def _job_of(check: Check) -> tuple[object, ...]:
    return check.app_id, check.app, check.workflow_id, check.workflow, check.event, check.name


def head_age(view: PullView) -> timedelta | None:
    """By the earliest check or status, since a commit's date is whatever its maker says."""
    starts = [check.started_at for check in view.pull.checks if check.started_at]
    return max(view.now - min(starts), timedelta(0)) if starts else None


def is_inherited(view: PullView, ci: Ci) -> bool:
    """Whether every check that makes it red fails on the base too."""
    return all(state_among(view.base.checks, check) == State.FAILED for check in ci.checks)


def state_among(checks: Iterable[Check], check: Check) -> State | None:
    """Of the same job on another commit. Its run there has another event, so that is no part of the comparison."""
    same = (each.but(event=check.event) for each in checks if each.name == check.name)
    return next((each.state for each in latest(same) if _job_of(each) == _job_of(check)), None)


def is_verified(view: PullView) -> bool:
    """Whether this head has passed in the sandbox, merged with the base of that time."""
    record = view.pull.ledger
    return record is not None and (record.outcome, record.head) == (Outcome.VERIFIED, view.pull.head)


def interrupted(view: PullView) -> tuple[Check, ...]:
    return _having(State.INTERRUPTED, _counted(view))


def _counted(view: PullView) -> list[Check]:
    """With each workflow run whose state none of its jobs accounts for: held, not started, or between two jobs."""
    checks = latest(view.pull.checks)
    accounted = {(check.run_id, check.state == State.RUNNING) for check in checks if check.state not in _HARMLESS}
    accounted |= {(check.run_id, True) for check in checks if check.state == State.NEEDS_APPROVAL}
    # A later run may skip the very jobs that an unfinished one has yet to start.
    unfinished = [run for run in view.pull.runs if run.state == State.RUNNING and not _is_hung(view, run)]
    runs = [
        _with_cause(view, run)
        for run in dict.fromkeys(latest(view.pull.runs) + unfinished)
        if run.state not in _HARMLESS and (run.run_id, run.state == State.RUNNING) not in accounted
    ]
    return [check for check in checks + runs if not _is_ignored(view, check) or _is_required(view, check)]


def _with_cause(view: PullView, run: Check) -> Check:
    """An invalid workflow file often gives a failed run with no job, and not a failure to start."""
    has_jobs = any(check.run_id == run.run_id for check in view.pull.checks)
    if has_jobs or run.state not in (State.FAILED, State.NOT_STARTED):
        return run
    path = next((job.path for job in jobs_in(view.base.workflows) if job.workflow == run.name), run.name)
    return run.but(state=State.NOT_STARTED, name=path)


def _may_fail(view: PullView, check: Check) -> bool:
    """With `continue-on-error`, a job fails and its run passes."""
    jobs = jobs_behind(check, view.base.workflows)
    has_run_passed = any(run.run_id == check.run_id and run.state == State.PASSED for run in view.pull.runs)
    return has_run_passed or (bool(jobs) and all(job.may_fail for job in jobs))


def _is_ignored(view: PullView, check: Check) -> bool:
    return is_named(check, view.policy.ignored_checks)


def _is_required(view: PullView, check: Check) -> bool:
    return is_named(check, view.policy.required_checks) or any(_meets(check, each) for each in view.base.required)


def _meets(check: Check, requirement: Requirement) -> bool:
    """A status does not say which App posted it. There GitHub's merge state has the last word."""
    return check.name == requirement.name and (not check.app_id or requirement.app_id in (0, check.app_id))


def _having(state: State, checks: list[Check]) -> tuple[Check, ...]:
    return tuple(check for check in checks if check.state == state)


def _about(checks: tuple[Check, ...], light: Light, reason: str) -> Ci | None:
    named = reason.format(listing(check.name for check in checks))
    return Ci(light=light, reason=named, checks=checks) if checks else None


def _is_overdue(view: PullView, since: datetime | None) -> bool:
    return since is not None and view.now - since > view.policy.ci_timeout


def _is_hung(view: PullView, check: Check) -> bool:
    since = check.started_at or check.updated_at or (view.pull.commits[-1].date if view.pull.commits else None)
    return since is not None and view.now - since > _patience(view, check)


def _patience(view: PullView, check: Check) -> timedelta:
    return max(view.policy.ci_timeout, LONGEST_BOT_STATUS) if is_bots_own(check) else view.policy.ci_timeout


def _unfinished(view: PullView, checks: list[Check]) -> Ci | None:
    """A check that hangs must not hide another's failure."""
    running = _having(State.RUNNING, checks)
    if not all(_is_hung(view, check) for check in running):
        return _about(running, Light.PENDING, "Waiting for {} to finish.")
    if not running or _having(State.FAILED, checks):
        return None
    limit = spell_duration(min(_patience(view, check) for check in running))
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
        states = {check.state for check in checks if is_named(check, [pattern])}
        if State.PASSED not in states:
            (skipped if states else absent).append(pattern)
    if skipped:
        reason = f"In required_checks, but skipped: {listing(skipped)}. Make it run here."
        return Ci(light=Light.BLOCKED, reason=reason, is_absent=True)
    if absent:
        return _absence(view, f"Required, but not reported: {listing(absent)}.", "Check its triggers and path filters.")
    return None


def _green(view: PullView, checks: list[Check]) -> Ci:
    passed = _having(State.PASSED, checks)
    bot, branch = view.pull.author.login, view.pull.branch
    evidence = tuple(check for check in passed if is_evidence(check, view.base.workflows, view.policy, bot, branch))
    if not evidence and is_verified(view):
        return Ci(light=Light.GREEN, reason="Green in the sandbox, and no check fails.")
    if not evidence:
        others = f": {listing(check.name for check in passed)} did not run the project's own commands" if passed else ""
        advice = "Run CI on the bot's pull requests, name your tests in required_checks, or merge by hand."
        return _absence(view, f"No check has tested this update{others}.", advice)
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


def time_to_settle(view: PullView) -> timedelta:
    """How much longer `settling` has a reason."""
    opened = view.pull.opened_at
    ages = [age for age in (head_age(view), view.now - opened if opened else None) if age is not None]
    return max([timedelta(0), *(view.policy.settle_time - age for age in ages)])


def _absence(view: PullView, problem: str, advice: str) -> Ci:
    age = head_age(view)
    committed = view.pull.commits[-1].date if view.pull.commits else None
    if _is_overdue(view, committed if age is None else view.now - age):
        return Ci(light=Light.BLOCKED, reason=f"{problem} {advice}", is_absent=True)
    return Ci(light=Light.PENDING, reason=f"{problem} It may still start.")
