"""The ledger: one comment per PR, with a hidden record that outlasts Temporal's retention and database."""

import base64
import hashlib
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import ValidationError

from regreen.records.messages import Approval, Outcome, Source, Tally, Usage
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings
from regreen.text.markdown import inline
from regreen.text.wording import clip
from regreen.values import Frozen

MARKER = "<!-- regreen-ledger "
_RECORD = re.compile(rf"\A{MARKER}([A-Za-z0-9+/=]+) -->")
_END_OF_NOTICE = "\n\n<!-- regreen-story -->\n"
_WAITS_FOR_SETTINGS = {Outcome.CANNOT_RUN, Outcome.GAVE_UP}
_FIRST_DEFERRAL = timedelta(minutes=30)

# GitHub allows a comment 65,536 characters, and Renovate can keep one PR open through many versions.
_MAX_BUDGETS = 10
_MAX_FIXES = 3
_MAX_CONCERNS = 12
MAX_PACKED_PATCH_CHARS = 14_000


class Budget(Frozen):
    attempts: int = 0
    usage: Usage = Usage()
    diagnosis: str = ""  # the latest, for a run that finds the budget spent and hands over again


class Request(Frozen):
    """Something that is asked for once per head."""

    head: str
    at: datetime
    aged: str = ""  # the update's `budget_key`, if it had reached `min_age` by then


class Fix(Frozen):
    """What a reviewer is told about a push of ours. It is recorded because a later run may rewrite the comment."""

    author: str
    culprits: tuple[str, ...] = ()
    cause: str = ""
    change: str = ""
    checked_with: str = ""
    on_base: Tally | None = None
    on_update: Tally | None = None
    with_fix: Tally | None = None

    def abridged(self) -> Self:
        return self.but(cause=clip(self.cause, 800), change=clip(self.change, 800))


class HeldFix(Frozen):
    """A proven fix that needs a person's approval. A later run tries it before another is paid for."""

    id: str  # the patch's hash
    head: str  # the pull request's
    fix: Fix
    reasons: tuple[str, ...]  # empty unless a repair is waiting
    packed: str  # the patch; empty if it is too large, and then only the result of the run has it
    run_id: str


class AfterMerge(Frozen):
    """What has been done about a merge that failed on its base branch."""

    failures: dict[str, datetime] = {}  # by check, when the run began that failed first
    revert: int = 0  # the pull request that undoes it
    refusal: str = ""  # why GitHub would not open that


class Record(Frozen):
    version: Literal[1] = 1
    budgets: dict[str, Budget] = {}  # by `updates.budget_key`, the latest last
    head: str = ""  # the commit that the outcome concerns
    base: str = ""  # and the tip that it was merged with
    outcome: Outcome | None = None  # None while a repair runs
    reason: str = ""
    notice: str = ""  # why triage holds it, if the story of a repair does not say
    circumstances: str = ""
    retry_after: datetime | None = None
    deferrals: int = 0  # in a row
    commits: tuple[str, ...] = ()  # ours, recorded before they are pushed
    concerns: tuple[str, ...] = ()  # about those commits
    fixes: tuple[Fix, ...] = ()
    restore_to: str = ""  # the head before commits that only CI can prove, until it has
    held: HeldFix | None = None
    approvals: tuple[Approval, ...] = ()
    rebase: Request | None = None
    rebased_while_red: str = ""  # the update that has had its one rebase instead of a repair
    rerun: Request | None = None
    enqueue: Request | None = None
    after_merge: AfterMerge | None = None
    offers: dict[str, datetime] = {}  # when it first had each version that has no date, by `offer_key`

    def settles(self, head: str, base: str, circumstances: str, now: datetime) -> bool:
        """Whether another repair of this head would only repeat the recorded one."""
        if self.outcome in (None, Outcome.SUPERSEDED) or self.head != head:
            return False
        if self.outcome == Outcome.FIXED:
            return head not in self.commits  # a head of ours stays ours to fix, should it conflict or turn red
        if self.outcome == Outcome.BASE_RED:
            return self.base == base
        if self.retry_after and now >= self.retry_after:
            return False
        if self.outcome == Outcome.NEEDS_MODEL:
            return self.circumstances == circumstances
        return self.outcome not in _WAITS_FOR_SETTINGS or without_key(self.circumstances) == without_key(circumstances)

    def opened(self, source: Source, circumstances: str) -> Self:
        record = self if source.head in self.commits else self.but(restore_to="")
        return record.not_waiting().but(
            head=source.head,
            base=source.base,
            circumstances=circumstances,
            outcome=None,
            reason="",
            notice="",
            retry_after=None,
        )

    def not_waiting(self) -> Self:
        return self.but(held=self.held and self.held.but(reasons=()))

    def cleared(self, approval: Approval | None) -> Self:
        """The held fix stays until it is pushed."""
        approvals = tuple(dict.fromkeys(filter(None, (*self.approvals, approval))))
        return self.not_waiting().but(approvals=approvals[-_MAX_FIXES:])

    def spending(self, key: str, budget: Budget) -> Self:
        others = [(name, spent.but(diagnosis="")) for name, spent in self.budgets.items() if name != key]
        return self.but(budgets=dict([*others, (key, budget)][-_MAX_BUDGETS:]))

    def delivering(self, commits: tuple[str, ...], fix: Fix, concerns: tuple[str, ...]) -> Self:
        ours = tuple(dict.fromkeys(self.commits + commits))
        return self.with_concerns(concerns).but(commits=ours, fixes=(*self.fixes, fix.abridged())[-_MAX_FIXES:])

    def with_concerns(self, concerns: Iterable[str]) -> Self:
        distinct = dict.fromkeys((*self.concerns, *(clip(concern, 300) for concern in concerns)))
        return self.but(concerns=tuple(distinct)[:_MAX_CONCERNS])

    def without_fixes(self) -> Self:
        """For a branch that no longer carries them. Their commits stay known, so that they can be recovered."""
        return self.but(fixes=(), concerns=())

    def restored(self) -> Self:
        """The commits that were taken off are forgotten, or the next repair would recover them."""
        back = self.but(head=self.restore_to, restore_to="")
        if back.head not in self.commits:
            return back.without_fixes().but(commits=())
        kept = self.commits.index(back.head) + 1
        return back.but(commits=self.commits[:kept], fixes=self.fixes[: kept - len(self.commits)])

    def closed(self, outcome: Outcome, reason: str, now: datetime) -> Self:
        """What may be mended unseen is tried again, after twice as long each time, so a lasting fault costs little."""
        reason = clip(reason, 1_500)
        was_key_refused = outcome == Outcome.NEEDS_MODEL and self.circumstances != without_key(self.circumstances)
        if outcome not in (Outcome.DEFERRED, Outcome.CANNOT_RUN) and not was_key_refused:
            return self.but(outcome=outcome, reason=reason, deferrals=0)
        retry_after = now + _FIRST_DEFERRAL * 2 ** min(self.deferrals, 5)
        return self.but(outcome=outcome, reason=reason, deferrals=self.deferrals + 1, retry_after=retry_after)


def circumstances_of(settings: Settings, policy: Policy) -> str:
    """A fingerprint of the settings that can stop a repair, so that fixing one starts it again."""
    relevant = (
        settings.has_model,
        settings.sandbox_domains,
        policy.model,
        policy.install_command,
        policy.test_command,
        policy.working_directory,
        policy.max_attempts,
        policy.token_budget,
    )
    return hashlib.sha256(repr(relevant).encode()).hexdigest()[:12] + key_fingerprint(settings)


def key_fingerprint(settings: Settings) -> str:
    """Enough to notice another way to the model, and far too short to give a key away in a public comment."""
    key = settings.gemini_api_key and settings.gemini_api_key.get_secret_value()
    vertex = (settings.vertex, settings.vertex_project, settings.vertex_location, settings.vertex_credentials_file)
    digest = hashlib.sha256(repr((key, settings.gemini_base_url, vertex)).encode()).hexdigest()
    return f"+{digest[:6]}" if settings.has_model else ""


def without_key(circumstances: str) -> str:
    """A new key mends only what the old one stopped."""
    return circumstances.partition("+")[0]


def write_comment(record: Record, story: str) -> str:
    """The record comes first and in base64, so nothing quoted in the story can end it or pass for it."""
    packed = base64.b64encode(record.model_dump_json(exclude_none=True).encode()).decode()
    notice = f"### Regreen: this needs a person\n\n{inline(record.notice)}{_END_OF_NOTICE}" if record.notice else ""
    return f"{MARKER}{packed} -->\n{notice}{story}"


def read_comment(body: str) -> Record | None:
    """None when the record is damaged or from a newer release."""
    found = _RECORD.match(body)
    try:
        return Record.model_validate_json(base64.b64decode(found[1])) if found else None
    except (ValidationError, ValueError):
        return None


def story_of(body: str) -> str:
    return _RECORD.sub("", body).rpartition(_END_OF_NOTICE.strip())[2].strip()
