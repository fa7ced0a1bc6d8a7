"""Keeps the one ledger comment of a pull request."""

from temporalio import activity

from activities.github.client import GitHub, connect
from activities.github.gate import may_write
from activities.github.reading import read_ledger
from regreen.records.ledger import Record, story_of, write_comment
from regreen.text.markdown import inline
from regreen.triage.snapshot import Ledger, LedgerEntry

MAX_COMMENT_CHARS = 65_536  # GitHub's limit


@activity.defn
def write_ledger(entry: LedgerEntry) -> None:
    """Looks for the comment first, so a retry edits what a lost reply created. Overwrites a tampered one."""
    with connect(entry.permit.repo) as github:
        summary, ledger = read_ledger(github, entry.permit.number)
        if may_write(entry.permit, summary):
            put_ledger(github, summary.number, ledger, entry.record, entry.story)


def put_ledger(github: GitHub, number: int, found: Ledger, record: Record, story: str | None) -> None:
    """For callers that have passed the gate."""
    if story is None:
        story = story_of(found.body) if found.record else inline(record.reason)
    body = write_comment(record, story)[:MAX_COMMENT_CHARS]
    if not found.comment_id:
        github.rest("POST", f"/repos/{github.target}/issues/{number}/comments", {"body": body})
    elif found.tampered or body != found.body:
        github.rest("PATCH", f"/repos/{github.target}/issues/comments/{found.comment_id}", {"body": body})
