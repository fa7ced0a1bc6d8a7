"""The ledger: one comment per PR, with a hidden record that outlasts Temporal's retention and database."""

import base64
import hashlib
import re
from datetime import datetime
from typing import Literal

from pydantic import ValidationError

from regreen.repair.types import Outcome, Usage
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings
from regreen.values import Frozen

MARKER = "<!-- regreen-ledger "
_RECORD = re.compile(rf"\A{MARKER}([A-Za-z0-9+/=]+) -->")
_WAITS_FOR_SETTINGS = {Outcome.NEEDS_MODEL, Outcome.CANNOT_RUN, Outcome.GAVE_UP}


class Budget(Frozen):
    attempts: int = 0
    usage: Usage = Usage()


class Request(Frozen):
    """Something that is asked for once per head."""

    head: str
    at: datetime


class Record(Frozen):
    version: Literal[1] = 1
    budgets: dict[str, Budget] = {}  # by `updates.budget_key`
    head: str = ""  # the commit that the outcome concerns
    outcome: Outcome | None = None  # None while a repair runs
    reason: str = ""
    circumstances: str = ""
    retry_after: datetime | None = None
    commits: tuple[str, ...] = ()  # ours, recorded before they are pushed
    concerns: tuple[str, ...] = ()  # about those commits
    rebase: Request | None = None
    rerun: Request | None = None

    def settles(self, head: str, circumstances: str, now: datetime) -> bool:
        """Whether another repair of this head would only repeat the recorded one."""
        if self.outcome is None or self.head != head:
            return False
        if self.retry_after:
            return now < self.retry_after
        return self.outcome not in _WAITS_FOR_SETTINGS or self.circumstances == circumstances


def circumstances_of(settings: Settings, policy: Policy) -> str:
    """A fingerprint of the settings that can stop a repair, so that mending one starts it again."""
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
    return hashlib.sha256(repr(relevant).encode()).hexdigest()[:12]


def write_comment(record: Record, story: str) -> str:
    """The record comes first and in base64, so nothing quoted in the story can end it or pass for it."""
    packed = base64.b64encode(record.model_dump_json(exclude_none=True).encode()).decode()
    return f"{MARKER}{packed} -->\n{story}"


def read_comment(body: str) -> Record | None:
    """None when the record is damaged or from a newer release."""
    found = _RECORD.match(body)
    try:
        return Record.model_validate_json(base64.b64decode(found[1])) if found else None
    except (ValidationError, ValueError):
        return None


def story_of(body: str) -> str:
    return _RECORD.sub("", body).strip()
