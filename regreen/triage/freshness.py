"""Whether a pull request's checks are about what would land, and how to get ones that are."""

import hashlib
from datetime import timedelta

from regreen.packages.updates import budget_key
from regreen.records.ledger import Record
from regreen.records.messages import Outcome
from regreen.text.wording import listing
from regreen.triage.ci import Ci, Light, is_verified, judge_ci, state_among
from regreen.triage.contents import our_commits
from regreen.triage.projects import bearing_on, projects_of
from regreen.triage.rebases import ask_bot_to_rebase, can_ask_bot
from regreen.triage.report import Action, Cause, Decision, hold, wait
from regreen.triage.snapshot import BaseChanges, Check, PullView, State
from regreen.triage.workflow_jobs import jobs_in

USUAL_RETENTION = timedelta(days=90)
SHORTEST_RETENTION = timedelta(days=1)
_VERDICTS = (State.PASSED, State.FAILED)
_NOT_ABOUT_GREEN = (Outcome.VERIFIED, Outcome.FIXED, Outcome.GAVE_UP, Outcome.NEEDS_MODEL, Outcome.NOT_REPRODUCED)


def tested_base(view: PullView) -> str:
    """CI may have run on a later one, but GitHub does not say."""
    return _record(view).base if is_verified(view) else view.pull.fork_point


def needs_base_changes(view: PullView) -> bool:
    has_moved = tested_base(view) != view.base.tip and view.policy.fresh_checks and not view.pull.has_merge_queue
    return has_moved and (is_verified(view) or judge_ci(view).light == Light.GREEN)


def needs_recent_checks(view: PullView) -> bool:
    """A commit whose CI is still running, or that ran none, does not make a red base green."""
    is_open = any(state_among(view.base.checks, check) not in _VERDICTS for check in judge_ci(view).checks)
    return is_open and needs_base_changes(view)


def needs_old_base_checks(view: PullView) -> bool:
    """Only where a check's result differs between the pull request and the base."""
    ci = judge_ci(view)
    opposite = {Light.GREEN: State.FAILED, Light.RED: State.PASSED}.get(ci.light)
    differs = opposite and any(_verdict_on_base(view, check) == opposite for check in ci.checks)
    return bool(differs) and view.pull.fork_point != view.base.tip


def unsettling(view: PullView, changes: BaseChanges) -> list[str]:
    return bearing_on([file.path for file in view.pull.files], changes.paths)


def has_expired(view: PullView) -> bool:
    """GitHub deletes old checks without a trace. CI starts at once, so a head much older than them has lost some."""
    pull = view.pull
    committed = pull.commits[-1].date if pull.commits else None
    if committed is None or not view.policy.fresh_checks or not _has_ci(view):
        return False
    dates = [date for check in (*pull.checks, *pull.runs) for date in (check.created_at, check.started_at) if date]
    if view.now - committed > USUAL_RETENTION and view.now - min(dates, default=view.now) <= USUAL_RETENTION:
        return True
    return bool(dates) and min(dates) - max(committed, pull.opened_at or committed) > SHORTEST_RETENTION


def refresh_expired(view: PullView) -> Decision:
    return _refresh(view, "GitHub has deleted some of its checks for their age.")


def stale_evidence(view: PullView) -> Decision | None:
    """For a green pull request. A merge queue tests the merged result itself."""
    pull, base = view.pull, view.base
    if pull.has_merge_queue or not view.policy.fresh_checks:
        return None
    if turned_red := _turned_red(view):
        problem = f"Green, but {listing(turned_red)} has since turned red on {base.name}."
        return _refresh(view, problem, can_verify=False)  # the sandbox may not run that very check
    if tested_base(view) == base.tip:
        return None
    if pull.base_changes is None or not pull.base_changes.is_complete:
        return _refresh(view, f"Green, but GitHub does not list all that {base.name} has changed since it was tested.")
    if paths := unsettling(view, pull.base_changes):
        return _refresh(view, f"Green, but {base.name} has changed {listing(paths, 3)} since it was tested.")
    return None


def mended_on_base(view: PullView, ci: Ci) -> Decision | None:
    """For a red pull request. A re-run would test the old base again, and a repair would find nothing to mend."""
    pull, record = view.pull, _record(view)
    inherited = all(state_among(pull.old_base_checks, check) == State.FAILED for check in ci.checks)
    is_mended = inherited and any(state_among(view.base.checks, check) == State.PASSED for check in ci.checks)
    is_awaited = record.rebase and record.rebase.head == pull.head
    if not is_mended or our_commits(pull) or (record.rebased_while_red == update_id(view) and not is_awaited):
        return None
    problem = f"{ci.reason} The same failed on {view.base.name} then, and passes there now."
    return ask_bot_to_rebase(view, problem, Cause.BASE_MENDED)


def update_id(view: PullView) -> str:
    return hashlib.sha256(budget_key(view.pull.updates).encode()).hexdigest()[:12]


def _record(view: PullView) -> Record:
    return view.pull.ledger or Record()


def _has_ci(view: PullView) -> bool:
    return bool(view.base.checks) or any(job.proofs or job.foreign for job in jobs_in(view.base.workflows))


def _verdict_on_base(view: PullView, check: Check) -> State | None:
    if (state := state_among(view.base.checks, check)) in _VERDICTS:
        return state
    return state_among((each for each in view.base.recent_checks if each.state in _VERDICTS), check)


def _turned_red(view: PullView) -> list[str]:
    """A check that was red already, and that passes with the update, is one that the update mends."""
    return [
        check.name
        for check in (judge_ci(view).checks if view.pull.fork_point != view.base.tip else ())
        if _verdict_on_base(view, check) == State.FAILED
        and state_among(view.pull.old_base_checks, check) != State.FAILED
    ]


def _refresh(view: PullView, problem: str, *, can_verify: bool = True) -> Decision:
    pull, record = view.pull, _record(view)
    if not view.policy.max_merges:
        return wait(f"{problem} It is not brought up to date while max_merges is 0.")
    if our_commits(pull):
        otherwise = hold(f"{problem} A rebase by the bot would erase our fix, so update and merge it by hand.")
    else:
        otherwise = ask_bot_to_rebase(view, problem, Cause.STALE)
        if can_ask_bot(view):
            return otherwise
    is_a_projects = any(project.language for project in projects_of(file.path for file in pull.files))
    if not (can_verify and is_a_projects and view.policy.sandbox):
        return otherwise
    if record.outcome in _NOT_ABOUT_GREEN or not record.settles(pull.head, view.base.tip, view.circumstances, view.now):
        reason = f"{problem} The bot cannot be asked to rebase, so the merged result is tested in the sandbox."
        return Decision(action=Action.VERIFY, reason=reason, cause=Cause.STALE)
    is_passing_trouble = record.outcome == Outcome.DEFERRED
    return wait(record.reason) if is_passing_trouble else hold(f"{otherwise.reason} In the sandbox: {record.reason}")
