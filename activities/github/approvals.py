"""Approvals of a fix that are given as comments, and the news that a waiting repair is woken for."""

from temporalio import activity
from temporalio.client import Client

from activities.context import ask_temporal
from activities.github.client import GitHub
from activities.github.parsing import parse_account
from activities.github.reading import read_comments
from activities.github.reviews import can_write
from activities.temporal.runs import patch_of, unless_ended
from regreen.records.ledger import HeldFix
from regreen.records.messages import Approval
from regreen.repair.approval import read_approval, unpack
from regreen.repair.planning import why_not_push
from regreen.triage.snapshot import PullView


@activity.defn
def recall_patch(held: HeldFix) -> str | None:
    workflow_id = str(activity.info().workflow_id)
    return (
        unpack(held.packed) if held.packed else ask_temporal(lambda client: patch_of(client, workflow_id, held.run_id))
    )


def find_approval(github: GitHub, number: int, patch_id: str) -> Approval | None:
    """By a person with write access, in words that nobody else has edited."""
    refused = set()
    for comment in read_comments(github, number):
        author = parse_account(comment["author"])
        is_intact = not comment["lastEditedAt"] or parse_account(comment["editor"]) == author
        approval = read_approval(comment["body"], author.login, patch_id)
        if approval and is_intact and not author.is_app and author not in refused:
            if can_write(github, author):
                return approval
            refused.add(author)
    return None


def still_awaits_approval(github: GitHub, view: PullView, held: HeldFix, workflow_id: str) -> bool:
    """Of a repair that waits. If there is news for it, it is woken."""
    is_approved = view.pull.has_approving_comment and find_approval(github, view.pull.number, held.id)
    if not is_approved and not why_not_push(view, held.head):
        return True

    async def wake(client: Client) -> None:
        await unless_ended(client.get_workflow_handle(workflow_id).signal("look_again"))

    ask_temporal(wake)
    return False
