"""How one repository is treated. A policy holds no secret, so it may travel in workflow history."""

import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from regreen.settings.validation import AS_WRITTEN, by_field, read_fields
from regreen.settings.window import MAX_CHARS, read_window
from regreen.values import Frozen

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_AMOUNT = re.compile(
    r"(\d{1,9}(?:\.\d{1,6})?) ?(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms])(?![a-z]) ?"
)
_LONGEST = timedelta(days=3_650)
MAX_HINT_CHARS = 4_000
_REGISTRIES = ("python", "node", "cargo", "mvn", "github")


def parse_duration(text: str) -> timedelta:
    """Reads `90s`, `15m`, `1h30m`, `3 days` or `2w`."""
    written = " ".join(text.lower().split())
    if written != "0" and (not written or _AMOUNT.sub("", written)):
        raise ValueError("must be a duration with a unit, such as 90s, 15m, 12h or 3d")
    seconds = sum(float(amount) * _SECONDS[unit[0]] for amount, unit in _AMOUNT.findall(written))
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"must be at most {_LONGEST.days}d")
    return timedelta(seconds=seconds)


def _as_duration(value: object) -> object:
    # History holds durations in ISO 8601, which pydantic reads itself. It would also take a bare number for seconds.
    if isinstance(value, timedelta) or (isinstance(value, str) and value.startswith("P")):
        return value
    return parse_duration(str(value))


def _inside_repository(directory: str) -> str:
    path = PurePosixPath(directory.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("must be a folder inside the repository, such as packages/api")
    return str(path) if directory else ""


def _registry(entry: str) -> str:
    name, _, url = (part.strip() for part in entry.partition("="))
    if name.lower() not in _REGISTRIES or not re.fullmatch(r"(?i:none|https?://[^\s/@?#]+(/[^\s?#]*)?)", url):
        raise ValueError(
            f"must be NAME=URL with no password, or NAME=none, where NAME is one of {', '.join(_REGISTRIES)}"
        )
    return f"{name.lower()}={'none' if url.lower() == 'none' else url.rstrip('/')}"


def _one_name_each(names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """`django boto3` would be one name that matches nothing."""
    if info.context == AS_WRITTEN and any(re.search(r"[\s,;|]", name) for name in names):
        raise ValueError('must be a list with one name in each item, such as ["a", "b"]')
    return names


def _window(window: str, info: ValidationInfo) -> str:
    if info.context == AS_WRITTEN:
        if len(window) > MAX_CHARS:
            raise ValueError(f"must be at most {MAX_CHARS} characters long")
        read_window(window)
    return window


Names = Annotated[tuple[str, ...], AfterValidator(_one_name_each)]
Duration = Annotated[timedelta, BeforeValidator(_as_duration), Field(ge=timedelta(0), le=_LONGEST)]

Flags = dict[str, Any]
"""Policy fields given explicitly on the command line, as JSON values. A Schedule stores these and nothing else."""


class Policy(Frozen):
    # Which pull requests count
    bots: Names = ("dependabot[bot]", "renovate[bot]")
    allowed_dependencies: Names = ()
    ignored_dependencies: Names = ()
    allowed_paths: tuple[str, ...] = ()
    hold_label: str = "regreen:hold"
    dry_run: bool = False

    # Merging
    merge_up_to: Literal["patch", "minor", "major"] = "major"
    min_age: Duration = timedelta(0)
    min_release_age: Duration = timedelta(days=3)
    registries: tuple[Annotated[str, AfterValidator(_registry)], ...] = ()
    required_checks: tuple[str, ...] = ()
    ignored_checks: tuple[str, ...] = ()
    fresh_checks: bool = True
    settle_time: Duration = timedelta(minutes=2)
    merge_window: Annotated[str, AfterValidator(_window)] = ""
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    approve: bool = False
    bypass_rules: bool = False
    verify_all: bool = False
    max_merges: int = Field(default=10, ge=0)

    # Rebasing
    rebase_label: str = "rebase"
    rebase_deadline: Duration = timedelta(hours=6)

    # Repairing
    sandbox: bool = True
    max_repairs: int = Field(default=3, ge=0)
    max_attempts: int = Field(default=3, ge=1, le=10)
    model: str = Field(default="gemini-3.8-flash", min_length=1)
    hint: str = Field(default="", max_length=MAX_HINT_CHARS)
    token_budget: int = Field(default=3_000_000, ge=0)
    install_command: str = ""
    test_command: str = ""
    working_directory: Annotated[str, AfterValidator(_inside_repository)] = ""
    jobs_time_budget: Duration = timedelta(minutes=15)
    exposable_secrets: Names = ()
    prove_in_ci: bool = True
    auto_merge: bool = False
    standalone_fix: bool = False
    fix_base: bool = False
    review_wait: Duration = timedelta(0)
    lesson_wait: Duration = timedelta(minutes=30)
    review_bots: Names = ()
    ci_timeout: Duration = timedelta(hours=2)
    poll_interval: Duration = Field(default=timedelta(minutes=1), gt=timedelta(0))


def parse_flags(written: Mapping[str, Any], where: str = "The command line") -> Flags:
    """Checks policy settings as someone wrote them. None stands for a flag that was not given."""
    given = {key: value for key, value in written.items() if value is not None}
    return as_flags(read_fields(Policy, by_field(given, Policy.model_fields, where), where))


def as_flags(policy: Policy) -> Flags:
    return policy.model_dump(mode="json", exclude_unset=True)
