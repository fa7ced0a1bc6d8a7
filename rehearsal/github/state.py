"""What the stand-in knows. Tests may read all of it, and set a field to set up a situation."""

import itertools
import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

from rehearsal.github.store import Identity, Store
from rehearsal.scenario import RepoSpec, Rules

When = datetime | timedelta
"""A moment, or an age that stays the same at every read."""

ACTIONS = "github-actions"
WEB_FLOW = Identity("GitHub", "noreply@github.com")
PASSING = {"success", "neutral", "skipped"}
_REAL_IDS = {"dependabot[bot]": 49699333, "renovate[bot]": 29139614, ACTIONS: 15368}
_NOREPLY = re.compile(r"\d+\+(.+)@users\.noreply\.(?:github\.com|127\.0\.0\.1)")
_ids = itertools.count(70_000_000_000)  # GitHub's ids have outgrown 32 bits


def next_id() -> int:
    return next(_ids)


def id_of(name: str) -> int:
    """The lasting id of an account or an App."""
    return _REAL_IDS.get(name.lower(), zlib.crc32(name.lower().encode()) >> 2)


def now() -> datetime:
    return datetime.now(UTC)


def moment(when: When) -> datetime:
    return now() - when if isinstance(when, timedelta) else when


def stamp(when: When | None) -> str | None:
    return None if when is None else f"{moment(when):%Y-%m-%dT%H:%M:%SZ}"


@dataclass(frozen=True)
class Actor:
    login: str  # as REST gives it
    is_bot: bool = False

    @classmethod
    def named(cls, login: str) -> Self:
        return cls(login, login.lower().endswith("[bot]"))

    @classmethod
    def behind(cls, identity: Identity) -> Self | None:
        found = _NOREPLY.fullmatch(identity.email)
        return cls.named(found[1]) if found else None

    @property
    def id(self) -> int:
        return id_of(self.login)

    @property
    def identity(self) -> Identity:
        return Identity(self.login, f"{self.id}+{self.login}@users.noreply.github.com")


DEPENDABOT = Actor.named("dependabot[bot]")
GHOST = Actor("ghost")  # a deleted account
TOKEN_USER = Actor("regreen-bot")
APP = Actor.named("regreen[bot]")


@dataclass
class StoredCheckRun:
    name: str
    status: str = "queued"
    conclusion: str | None = None
    started: When | None = None
    log: str | None = ""  # None once it has expired
    summary: str = ""
    annotations: tuple[str, ...] = ()
    may_fail: bool = False  # its run passes all the same
    on_rerun: str | None = None  # how a scripted check ends then; None leaves it queued
    id: int = field(default_factory=next_id)


@dataclass
class CheckSuite:
    """A check suite. For Actions it is also the workflow run, which has an id of its own."""

    sha: str
    app: str = ACTIONS
    workflow: str = "CI"
    event: str = "pull_request"
    created: When = field(default_factory=now)
    runs: list[StoredCheckRun] = field(default_factory=list)
    stalled: str | None = None  # the conclusion of a run that started no job
    actor: Actor = DEPENDABOT
    tested: str = ""  # the commit that the jobs check out, when they really run
    attempt: int = 1
    rerun_at: datetime | None = None
    id: int = field(default_factory=next_id)
    run_id: int = field(default_factory=next_id)

    @property
    def latest(self) -> list[StoredCheckRun]:
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self) -> str:
        statuses = {run.status for run in self.latest} or {"completed" if self.stalled else "queued"}
        return statuses.pop() if len(statuses) == 1 else "in_progress"

    @property
    def conclusion(self) -> str | None:
        if self.status != "completed":
            return None
        ends = [run.conclusion for run in self.latest if not run.may_fail]
        usual = "skipped" if set(ends) == {"skipped"} else "success"
        return self.stalled or next((end for end in ends if end not in PASSING), usual)


@dataclass
class StoredStatus:
    context: str
    state: str
    description: str = ""
    created: When = field(default_factory=now)
    id: int = field(default_factory=next_id)


@dataclass
class Comment:
    author: Actor
    body: str
    editor: Actor | None = None
    created: datetime = field(default_factory=now)
    edited: datetime | None = None
    path: str = ""  # with `line`, where a review comment points
    line: int = 1
    id: int = field(default_factory=next_id)


@dataclass
class StoredReview:
    author: Actor
    state: str
    commit: str
    body: str = ""
    comments: list[Comment] = field(default_factory=list)
    created: datetime = field(default_factory=now)
    id: int = field(default_factory=next_id)


@dataclass(eq=False)
class Pull:
    repo: "Repository" = field(repr=False)
    number: int
    author: Actor
    title: str
    body: str
    branch: str
    base_branch: str
    draft: bool = False
    fork: bool = False
    created: When = field(default_factory=now)
    closed: datetime | None = None
    merge_commit: str | None = None
    merged_into: str | None = None  # the base's tip just before the merge
    merged_by: Actor | None = None
    reverts: "Pull | None" = field(default=None, repr=False)
    on_base: str = "passes"
    queued: bool = False
    pinned_mergeable: str | None = None
    computed: dict[tuple[str, str], str] = field(default_factory=dict)  # mergeability, by (base, head)
    heads: set[str] = field(default_factory=set)  # past and present
    on_merge: str | None = None
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reviews: list[StoredReview] = field(default_factory=list)
    id: int = field(default_factory=next_id)

    @property
    def head(self) -> str:
        return self.repo.store.refs[f"refs/pull/{self.number}/head"]

    @property
    def base(self) -> str:
        return self.merged_into or self.repo.tip(self.base_branch)

    @property
    def node_id(self) -> str:
        return f"PR_{self.id}"

    @property
    def state(self) -> str:
        return "MERGED" if self.merged else "CLOSED" if self.closed else "OPEN"

    @property
    def review_comments(self) -> list[Comment]:
        return [comment for review in self.reviews for comment in review.comments]

    @property
    def merged(self) -> bool:
        return self.merge_commit is not None

    @property
    def commits(self) -> list[str]:
        return self.repo.store.between(self.base, self.head)

    @property
    def is_behind(self) -> bool:
        return bool(self.repo.store.between(self.head, self.base))

    @property
    def url(self) -> str:
        return f"{self.repo.url}/pull/{self.number}"


@dataclass(eq=False)
class Repository:
    name: str
    site: str
    spec: RepoSpec = field(repr=False)  # its settings; replace it with `spec.but(...)` to change one
    store: Store = field(repr=False)
    pulls: dict[int, Pull] = field(default_factory=dict)
    suites: dict[str, list[CheckSuite]] = field(default_factory=dict, repr=False)  # by commit
    statuses: dict[str, list[StoredStatus]] = field(default_factory=dict, repr=False)  # by commit
    signatures: dict[str, bool] = field(default_factory=dict, repr=False)  # whether each is valid, by commit
    id: int = field(default_factory=next_id)

    @property
    def url(self) -> str:
        return f"{self.site}/{self.name}"

    @property
    def open_pulls(self) -> list[Pull]:
        return [pull for pull in self.pulls.values() if not pull.closed]

    @property
    def all_suites(self) -> list[CheckSuite]:
        return [suite for suites in self.suites.values() for suite in suites]

    def tip(self, branch: str = "") -> str:
        return self.store.refs[f"refs/heads/{branch or self.spec.default_branch}"]

    def read(self, path: str, ref: str = "HEAD") -> str:
        return self.store.content(self.store.tree(self.store.resolve(ref) or ref)[path]).decode()

    def protection(self, branch: str) -> Rules | None:
        if branch != self.spec.default_branch or not (self.spec.protection or self.spec.required_checks):
            return None
        rules = self.spec.protection or Rules()
        return rules.but(required_checks=self.spec.required_checks + rules.required_checks)

    def ruleset(self, branch: str) -> Rules | None:
        return self.spec.ruleset if branch == self.spec.default_branch else None

    def rules(self, branch: str) -> list[Rules]:
        return [rules for rules in (self.protection(branch), self.ruleset(branch)) if rules]

    def checks(self, sha: str) -> list[tuple[CheckSuite, StoredCheckRun]]:
        pairs = [(suite, run) for suite in self.suites.get(sha, []) for run in suite.runs]
        return sorted(pairs, key=lambda pair: pair[1].id)

    def latest_statuses(self, sha: str) -> list[StoredStatus]:
        return list({status.context: status for status in self.statuses.get(sha, [])}.values())

    def expire(self, sha: str) -> None:
        """GitHub deletes checks, statuses and runs that are past the retention period, and leaves no trace."""
        oldest = now() - self.spec.retention
        self.suites[sha] = [suite for suite in self.suites.get(sha, []) if moment(suite.created) >= oldest]
        self.statuses[sha] = [status for status in self.statuses.get(sha, []) if moment(status.created) >= oldest]

    def role_of(self, account: Actor) -> str:
        if account == TOKEN_USER:
            return "admin" if self.spec.admin else "read" if "contents:write" in self.spec.denied else "write"
        return "write" if account.login in self.spec.writers else "none" if account.is_bot else "read"


@dataclass(frozen=True)
class Write:
    """A change that arrived over HTTP and took effect."""

    kind: str  # merge, enqueue, push, comment, edit_comment, edit_pull, label, review, rerun, open, close, revert
    repo: str
    number: int = 0
    detail: str = ""
    asks_rebase: bool = False
