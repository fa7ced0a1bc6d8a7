"""Scenario files: the repositories and pull requests that the GitHub stand-in starts with."""

import re
from collections import Counter
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from activities.settings.files import read_text
from regreen.settings.policy import Duration, Flags, parse_flags
from regreen.settings.toml import parse_toml
from regreen.settings.validation import validate
from regreen.values import Frozen, UserError


def _written_as(case: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: case(value.strip()) if isinstance(value, str) else value)


def _inside_repository(path: str) -> str:
    if {"", ".", "..", ".git"} & set(path.lower().split("/")) or not path.isprintable():
        raise ValueError("must be a path inside the repository, such as api/requirements.txt")
    return path


def _not_empty(commits: tuple[object, ...]) -> tuple[object, ...]:
    if not commits:
        raise ValueError("must hold at least one commit; leave the key out for the usual one")
    return commits


def _login(login: str) -> str:
    """Anything that git can record, so that look-alikes can be tried. GitHub would spell its bots one way."""
    if not login.isprintable() or set(login) & set("<>"):
        raise ValueError("must be a login, such as sam or renovate[bot]")
    return login.lower() if login.lower().endswith("[bot]") else login


def _repository_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\.*[\w-][\w.-]*", name, re.ASCII):
        raise ValueError("must be OWNER/REPO, such as acme/api")
    return name


_LOWER = _written_as(str.lower)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
Login = Annotated[Name, AfterValidator(_login)]
FilePath = Annotated[Name, AfterValidator(_inside_repository)]
Auth = Literal["token", "app", "app_and_user"]
MergeMethod = Annotated[Literal["squash", "merge", "rebase"], _LOWER]
Progress = Annotated[Literal["queued", "in_progress", "completed", "waiting", "requested", "pending"], _LOWER]
Conclusion = Annotated[
    Literal[
        "success", "neutral", "skipped", "failure", "cancelled", "timed_out", "action_required", "stale",
        "startup_failure",
    ],
    _LOWER,
]  # fmt: skip
Permission = Annotated[
    Literal[
        "actions:read", "actions:write", "checks:read", "contents:read", "contents:write", "pull_requests:read",
        "pull_requests:write", "statuses:read", "workflows:write",
    ],
    _LOWER,
]  # fmt: skip


class _Table(Frozen):
    model_config = ConfigDict(extra="forbid")


class CheckSpec(_Table):
    name: Name
    conclusion: Conclusion | None = None
    status: Progress = "completed"
    workflow: Name = "CI"
    event: Name = "pull_request"
    app: Name = "github-actions"
    age: Duration | None = None
    continue_on_error: bool = False
    log: str = ""
    log_expired: bool = False
    summary: str = ""
    annotations: tuple[str, ...] = ()


class StatusSpec(_Table):
    context: Name
    state: Annotated[Literal["success", "pending", "failure", "error", "expected"], _LOWER]
    description: str = ""


class StalledRunSpec(_Table):
    """A workflow run with no jobs, which the rollup therefore omits."""

    workflow: Name
    conclusion: Annotated[Literal["action_required", "startup_failure", "failure", "queued"], _LOWER] = (
        "action_required"
    )


class CommitSpec(_Table):
    author: Login | None = None
    committer: Login | None = None
    message: str = ""
    signature: Annotated[Literal["valid", "invalid", "none"], _LOWER] | None = None


class CommentSpec(_Table):
    author: Login
    body: str
    editor: Login | None = None


class ReviewSpec(_Table):
    author: Login
    state: Annotated[Literal["APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED"], _written_as(str.upper)]
    body: str = ""


class ReleaseSpec(_Table):
    name: Name
    version: Name
    age: Duration = timedelta(days=30)
    state: Annotated[Literal["ok", "withdrawn", "malware", "vulnerable", "undated"], _LOWER] = "ok"


_PASSING = (CheckSpec(name="test", conclusion="success"),)


class PullSpec(_Table):
    author: Login = "dependabot[bot]"
    author_type: Annotated[Literal["Bot", "User"], _written_as(str.title)] = "Bot"
    title: str = "Bump requests from 2.32.3 to 2.32.4"
    body: str = ""
    draft: bool = False
    fork: bool = False
    age: Annotated[Duration, Field(le=timedelta(days=10_000))] = timedelta(days=1)
    files: tuple[FilePath, ...] = ("requirements.txt",)
    changes: dict[FilePath, str] = {}
    fix: dict[FilePath, str] = {}
    mergeable: Annotated[Literal["MERGEABLE", "CONFLICTING", "UNKNOWN", "COMPUTED"], _written_as(str.upper)] = (
        "MERGEABLE"
    )
    behind: bool = False
    old_base_checks: tuple[CheckSpec, ...] = _PASSING
    commits: Annotated[tuple[CommitSpec, ...], AfterValidator(_not_empty)] = (CommitSpec(),)
    checks: tuple[CheckSpec, ...] = _PASSING
    passing_checks: int = Field(default=0, ge=0, le=10_000)
    statuses: tuple[StatusSpec, ...] = ()
    stalled_runs: tuple[StalledRunSpec, ...] = ()
    labels: tuple[Name, ...] = ()
    releases: tuple[ReleaseSpec, ...] = ()
    comments: tuple[CommentSpec, ...] = ()
    reviews: tuple[ReviewSpec, ...] = ()
    on_merge: Annotated[Literal["head_moves", "base_modified_once", "reply_lost", "forbidden"], _LOWER] | None = None
    on_base: Annotated[Literal["passes", "fails", "flaky"], _LOWER] = "passes"
    expect: Any = None


class Rules(_Table):
    """What classic branch protection, or a ruleset, demands of the default branch."""

    required_checks: tuple[Name, ...] = ()
    required_app: Name | None = None
    strict: bool = False
    approvals: int = Field(default=0, ge=0)
    signatures: bool = False
    linear_history: bool = False
    merge_methods: tuple[MergeMethod, ...] = ("squash", "merge", "rebase")
    merge_queue: bool = False
    bypass: bool = False


class RepoSpec(_Table):
    name: Annotated[Name, AfterValidator(_repository_name)]
    policy: Flags = {}
    required_checks: tuple[Name, ...] = ()
    base_checks: tuple[CheckSpec, ...] = _PASSING
    protection: Rules | None = None
    ruleset: Rules | None = None
    merge_methods: tuple[MergeMethod, ...] = ("squash", "merge", "rebase")
    default_branch: Annotated[Name, StringConstraints(pattern=r"^\s*\w[\w/-]*\s*$")] = "main"
    contents: dict[FilePath, str] = {}
    base_changes: dict[FilePath, str] = {}
    ci: Annotated[Literal["pass", "fail", "pending", "run"], _LOWER] = "pass"
    retention: Duration = timedelta(days=90)
    bots_react: bool = False
    writers: tuple[Login, ...] = ("sam",)
    admin: bool = False
    default_token: Annotated[Literal["read", "write"], _LOWER] = "read"
    denied: tuple[Permission, ...] = ()
    archived: bool = False
    fork: bool = False
    topics: tuple[Name, ...] = ()
    pull: tuple[PullSpec, ...] = Field(default=(), max_length=2_000)

    @model_validator(mode="after")
    def _no_file_is_also_a_folder(self) -> Self:
        paths = {*self.contents, *self.base_changes, *(path for p in self.pull for path in p.changes or p.files)}
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        if both := sorted(paths & {*folders, ".github", ".github/workflows"}):
            raise ValueError(f"{both[0]} is named both as a file and as a folder")
        return self


class Scenario(_Table):
    scans: int = Field(default=1, ge=1, le=100)
    auth: Annotated[Auth, _LOWER] = "token"
    repo: tuple[RepoSpec, ...] = ()

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        for name, times in Counter(repo.name.lower() for repo in self.repo).items():
            if times > 1:
                raise ValueError(f"{name} is listed {times} times; give each [[repo]] a name of its own")
        return self


def read_scenario(path: Path) -> Scenario:
    scenario = validate(Scenario, parse_toml(read_text(path), str(path)), str(path))
    if not scenario.repo:
        raise UserError(f'{path} names no repository. Begin with [[repo]] and name = "OWNER/REPO".')
    checked = (
        repo.but(policy=parse_flags(repo.policy, f"{path}, the policy of {repo.name}")) for repo in scenario.repo
    )
    return scenario.but(repo=tuple(checked))
