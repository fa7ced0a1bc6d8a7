"""What the ledger comment tells a pull request's team about a hold."""

from regreen.text.wording import shorten
from regreen.triage.repairs import record_of
from regreen.triage.report import Action, Cause, Decision
from regreen.triage.snapshot import PullView

MAX_NOTICE_CHARS = 1_000
_WORTH_NO_COMMENT = (Cause.REPOSITORY, Cause.BASE_RED, Cause.LABEL)


def notice_due(view: PullView, decision: Decision) -> str | None:
    """None if the comment is to stay as it is, and empty if its notice is to go."""
    pull, told = view.pull, record_of(view).notice
    # A write would make a tampered ledger count again, and would post a second one beside an unread one.
    if view.policy.dry_run or pull.ledger_tampered or pull.unreadable:
        return None
    wanted = _wanted(view, decision)
    return None if wanted == told else wanted


def _wanted(view: PullView, decision: Decision) -> str:
    record = record_of(view)
    if decision.cause == Cause.MERGEABILITY_UNKNOWN:  # GitHub is slow, which says nothing about this pull request
        return record.notice
    if decision.action == Action.WAIT:
        return ""
    if decision.action != Action.HOLD:  # whatever acts on it rewrites the comment
        return record.notice
    is_told_by_a_repair = decision.cause == Cause.UNREVIEWED_FIX or decision.reason == record.reason
    if is_told_by_a_repair or (decision.cause in _WORTH_NO_COMMENT and not record.notice):
        return ""
    return shorten(decision.reason, MAX_NOTICE_CHARS)
