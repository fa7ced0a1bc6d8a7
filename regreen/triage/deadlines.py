"""Waits for GitHub itself. Each ends in a hold, since only that reaches a person."""

from datetime import datetime, timedelta

from regreen.text.wording import spell_duration
from regreen.triage.ci import head_age
from regreen.triage.report import Cause, Decision, hold, wait
from regreen.triage.snapshot import PullView

LONGEST_IN_A_MERGE_QUEUE = timedelta(days=1)


def wait_for_github(view: PullView, problem: str, advice: str, cause: Cause = Cause.OTHER) -> Decision:
    """Counted from the last move of the head or the base, since each makes GitHub start again."""
    pull, age, limit = view.pull, head_age(view), view.policy.ci_timeout
    committed = pull.commits[-1].date if pull.commits else None
    moves = (pull.opened_at, committed, view.base.moved_at, None if age is None else view.now - age)
    if _is_past(view, max(filter(None, moves), default=None), limit):
        return hold(f"{problem} That has lasted over {spell_duration(limit)}. {advice}", cause)
    return wait(problem, cause)


def wait_to_read(view: PullView) -> Decision:
    pull, limit = view.pull, view.policy.ci_timeout
    if _is_past(view, pull.unreadable_since, limit):
        return hold(f"{pull.unreadable} That has lasted over {spell_duration(limit)}. Review it by hand.")
    return wait(pull.unreadable)


def wait_in_merge_queue(view: PullView) -> Decision:
    """If a person queued it, only the age of its head is known, and that tells nothing."""
    request = view.pull.ledger and view.pull.ledger.enqueue
    if request and request.head == view.pull.head and _is_past(view, request.at, LONGEST_IN_A_MERGE_QUEUE):
        return hold("It has been in the merge queue for over a day. See whether the queue's checks start.")
    return wait("It is in the merge queue.")


def unchanged_since(view: PullView) -> datetime:
    """The latest of its opening, its last push and our requests about that head."""
    pull, age, record = view.pull, head_age(view), view.pull.ledger
    committed = pull.commits[-1].date if pull.commits else None
    requests = (record.rebase, record.rerun, record.enqueue) if record else ()
    asked = (request.at for request in requests if request and request.head == pull.head)
    moves = (pull.opened_at, committed if age is None else view.now - age, pull.unreadable_since, *asked)
    return min(max(filter(None, moves), default=view.now), view.now)


def _is_past(view: PullView, since: datetime | None, limit: timedelta) -> bool:
    return since is not None and view.now - since > limit
