"""How one repository is treated. A policy holds no secret, so it may travel in workflow history."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from regreen.values import Frozen

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"(\d{1,6}(?:\.\d{1,6})?)\s*([wdhms])\s*")


def parse_duration(text: str) -> timedelta:
    """Reads `90s`, `15m`, `1h30m`, `3d` or `2w`."""
    written = text.strip().lower()
    if written != "0" and (not written or _AMOUNT.sub("", written)):
        raise ValueError(f"{text!r} is not a duration; write it like 90s, 15m, 12h or 3d")
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in _AMOUNT.findall(written)))


def _as_duration(value: object) -> object:
    # History holds durations in ISO 8601, which pydantic reads itself.
    return parse_duration(value) if isinstance(value, str) and not value.startswith("P") else value


Duration = Annotated[timedelta, BeforeValidator(_as_duration), Field(ge=timedelta(0))]

Flags = dict[str, Any]
"""Policy fields given explicitly on the command line, as JSON values. A Schedule stores these and nothing else."""


class Policy(Frozen):
    # Which pull requests count
    bots: tuple[str, ...] = ("dependabot[bot]", "renovate[bot]")
    allowed_dependencies: tuple[str, ...] = ()
    ignored_dependencies: tuple[str, ...] = ()
    hold_label: str = "regreen:hold"
    dry_run: bool = False

    # Merging
    merge_up_to: Literal["patch", "minor", "major"] = "major"
    min_age: Duration = timedelta(0)
    required_checks: tuple[str, ...] = ()
    ignored_checks: tuple[str, ...] = ()
    settle_time: Duration = timedelta(minutes=2)
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    approve: bool = False
    verify_all: bool = False
    max_merges: int = Field(default=10, ge=0)

    # Rebasing
    rebase_label: str = "rebase"
    rebase_deadline: Duration = timedelta(hours=6)

    # Repairing
    sandbox: bool = True
    max_repairs: int = Field(default=3, ge=0)
    max_attempts: int = Field(default=3, ge=1, le=10)
    model: str = "gemini-3.8-flash"
    hint: str = Field(default="", max_length=4_000)
    token_budget: int = Field(default=3_000_000, ge=0)
    install_command: str = ""
    test_command: str = ""
    working_directory: str = ""
    auto_merge: bool = False
    standalone_fix: bool = False
    fix_base: bool = False
    review_wait: Duration = timedelta(0)
    review_bots: tuple[str, ...] = ()
    ci_timeout: Duration = timedelta(hours=2)
    poll_interval: Duration = timedelta(minutes=1)
