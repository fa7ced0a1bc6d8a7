"""Review comments on our fix, from those whose word may steer the model."""

from collections.abc import Iterator
from functools import cache

from temporalio import activity

from activities.context import current_settings
from activities.github.client import GitHub, Json, connect
from regreen.text.redaction import redact
from regreen.text.wording import clip
from regreen.triage.accounts import Account
from regreen.values import Frozen

MAX_REMARKS = 20  # at a time; the rest come with the next reading
MAX_REMARK_CHARS = 2_000


class ReviewsWanted(Frozen):
    repo: str
    number: int
    commits: tuple[str, ...]  # ours; a comment made on another commit is not about our fix
    review_bots: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()


class Remark(Frozen):
    id: str
    text: str


@activity.defn
def read_remarks(wanted: ReviewsWanted) -> tuple[Remark, ...]:
    with connect(wanted.repo) as github:

        @cache
        def is_heard(author: Account) -> bool:
            return author.is_among(wanted.review_bots) or (not author.is_app and can_write(github, author))

        remarks = [
            Remark(id=key, text=_worded(comment))
            for key, comment in _comments(github, wanted)
            if key not in wanted.seen and (comment["body"] or "").strip() and is_heard(_author_of(comment))
        ]
    return tuple(remarks[:MAX_REMARKS])


def _comments(github: GitHub, wanted: ReviewsWanted) -> Iterator[tuple[str, Json]]:
    pull = f"/repos/{wanted.repo}/pulls/{wanted.number}"
    for review in github.pages(f"{pull}/reviews"):
        if review["state"] in ("CHANGES_REQUESTED", "COMMENTED") and review["commit_id"] in wanted.commits:
            yield f"review {review['id']}", review
    for comment in github.pages(f"{pull}/comments"):
        if comment["original_commit_id"] in wanted.commits:
            yield f"comment {comment['id']}", comment


def _author_of(comment: Json) -> Account:
    user = comment["user"]
    return Account(login=user["login"].lower(), is_app=user["type"] == "Bot", id=user["id"]) if user else Account()


def can_write(github: GitHub, author: Account) -> bool:
    """`author_association` would not do: it calls someone with read access a collaborator or a member too."""
    if not author.login:
        return False
    reply = github.request("GET", f"/repos/{github.target}/collaborators/{author.login}/permission")
    return reply.ok and reply.body["permission"] in ("admin", "write")


def _worded(comment: Json) -> str:
    place = (
        f" on {comment['path']}:{comment.get('line') or comment.get('original_line') or 1}" if "path" in comment else ""
    )
    words = redact(f"Review by {comment['user']['login']}{place}: {comment['body']}", current_settings().secrets())
    return clip(words, MAX_REMARK_CHARS)
