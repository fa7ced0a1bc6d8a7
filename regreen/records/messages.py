"""The messages between a repair workflow and its activities."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from regreen.packages.updates import Update
from regreen.settings.policy import Flags, Policy
from regreen.values import Frozen

MAX_PATCH_BYTES = 256_000
MAX_TRANSCRIPT_CHARS = 30_000


class Purpose(StrEnum):
    FIX = "fix"  # red CI, or a conflict on a branch that carries our fix
    VERIFY = "verify"  # test a green PR locally and change nothing
    FIX_BASE = "fix_base"  # repair the red base branch that blocks this PR


class Outcome(StrEnum):
    FIXED = "fixed"
    REJECTED = "rejected"  # a supplied patch failed a gate
    GAVE_UP = "gave_up"
    NOT_REPRODUCED = "not_reproduced"
    BASE_RED = "base_red"
    NEEDS_MODEL = "needs_model"
    CANNOT_RUN = "cannot_run"
    BRIEF = "brief"
    VERIFIED = "verified"  # Purpose.VERIFY: it passes locally too
    FAILS_LOCALLY = "fails_locally"  # Purpose.VERIFY: it does not
    DEFERRED = "deferred"  # an outage or the daily budget; a later scan tries again
    SUPERSEDED = "superseded"  # the PR was closed or moved under the repair
    REFUSED = "refused"  # GitHub or the write gate said no
    CANCELLED = "cancelled"
    INTERNAL_ERROR = "internal_error"  # a bug in Regreen


class Source(Frozen):
    """Enough for any worker to rebuild a checkout."""

    repo: str  # OWNER/REPO, or the absolute path of a local checkout
    head: str
    base: str  # equal to `head` when the base itself is under repair

    @property
    def is_local(self) -> bool:
        return self.repo.startswith("/")


class FailureKind(StrEnum):
    """What a failed job's log shows. The most telling comes first."""

    CODE = "code"  # an error that is the same at every run, such as a compiler's
    TEST = "test"  # a failure that may be flaky
    CHANCE = "chance"  # a time-out, a race or an outage
    SECRET = "secret"
    UNKNOWN = "unknown"


class CiFailure(Frozen):
    """One failed check, as CI reported it."""

    name: str  # with any matrix values: `test (3.11, ubuntu-latest)`
    workflow: str = ""
    digest: str = ""
    advice: str | None = None  # what to configure, when no change of code can help; None in a history of 0.1.0
    kind: FailureKind = FailureKind.UNKNOWN


class Case(Frozen):
    """What is to be repaired."""

    source: Source
    policy: Policy
    updates: tuple[Update, ...] = ()
    description: str = ""  # the PR's body, bounded, for its release notes
    failures: tuple[CiFailure, ...] = ()
    changed_files: tuple[str, ...] = ()  # by the update
    conflicts: tuple[str, ...] = ()  # with the base
    job: str = ""  # the only CI job to run, as `fix --job` names it
    stale_locks: tuple[str, ...] = ()  # which the update should have changed
    seeks_culprits: bool = False  # should the update be a group
    culprits: tuple[str, ...] = ()

    @property
    def suspects(self) -> tuple[Update, ...]:
        """The updates that the failure may come from."""
        return tuple(update for update in self.updates if update.name in self.culprits) or self.updates


class Cloned(Frozen):
    changed_files: tuple[str, ...]
    conflicts: tuple[str, ...]


class Step(Frozen):
    command: str
    directory: str = "."
    env: dict[str, str] = {}
    may_fail: bool = False
    only_if: str = ""  # a shell test, for an `if:` that depends on what earlier steps work out


class Service(Frozen):
    """One of a job's `services:`."""

    name: str  # also its host name, for a job that runs in a container
    image: str
    env: dict[str, str] = {}
    ports: tuple[str, ...] = ()  # `5432`, `6380:6379`, `6379/tcp`
    options: str = ""


class Recipe(Frozen):
    """How the repository is installed and checked."""

    install: tuple[Step, ...]
    check: tuple[Step, ...]
    origin: str  # for people: `job test of .github/workflows/ci.yml`
    toolchains: dict[str, str] = {}  # `python`: `3.11`, `pnpm`: `9`; empty where any version will do
    services: tuple[Service, ...] = ()


class Tally(Frozen):
    """A test run, by the runner's own report."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed" + (f", {self.skipped} skipped" if self.skipped else "")


class ApiName(Frozen):
    """Something of a dependency's that code can use."""

    name: str  # Python's is dotted from the module: `jinja2.escape`
    keyword: str = ""  # of a call to it
    module: str = ""  # what JavaScript imports it from

    def __str__(self) -> str:
        return ".".join(filter(None, [self.module, self.name])) + (f"({self.keyword}=)" if self.keyword else "")


class Baseline(Frozen):
    """What held on the base branch, and what the update installs."""

    passing: str = ""  # the ids of the tests that passed, packed
    versions: dict[str, str] = {}  # of each updated dependency, as installed with the update
    fingerprints: dict[str, str] = {}  # of each updated dependency's code, likewise
    failed_steps: tuple[int, ...] = ()  # positions of the check steps that fail without the update too
    failing: str = ""  # the ids of the tests that do, packed
    skipped_by_update: str = ""  # the ids of the tests that skip themselves once the update is in, packed
    altered: str = ""  # what a run alters of the tests and their runner with no patch, packed
    diagnostics: str | None = None  # what linters and compilers say without the update too, packed
    flaky: tuple[str, ...] = ()  # tests that both failed and passed with no patch
    concerns: tuple[str, ...] = ()  # that any fix will carry
    removed: tuple[ApiName, ...] = ()  # by the update, of what the repository uses
    has_stale_files: bool = False  # with the update, the job regenerates files that the repository keeps
    jobs: tuple["TestJob", ...] = ()  # the other jobs that a fix must pass
    witness: "TestJob | None" = None  # 0.1.0 had at most one, which histories have stored under this name

    @property
    def other_jobs(self) -> tuple["TestJob", ...]:
        return (*self.jobs, self.witness) if self.witness else self.jobs


class TestJob(Frozen):
    """A further job that the update broke, or the one that runs the tests when those that fail run none."""

    recipe: Recipe
    baseline: Baseline


class Problem(Frozen):
    """A failure that has been reproduced, and how to tell when it is gone."""

    case: Case
    recipe: Recipe
    baseline: Baseline
    ci_only: bool = False  # it is known only from CI's log, and the recipe is whatever else runs here


class Obstacle(StrEnum):
    """Why the sandbox can say nothing of a job."""

    SYSTEM = "system"  # it runs on Windows or macOS
    MACHINE = "machine"  # it needs containers, a service, a program, an action or more time
    HOST = "host"  # it reaches for one that the sandbox refuses
    RED_WITHOUT_UPDATE = "red_without_update"  # here, for a cause that could not be named
    SECRET = "secret"
    OUTAGE = "outage"


class Reproduction(Frozen):
    outcome: Outcome | None = None  # NOT_REPRODUCED or CANNOT_RUN; None when it fails as it should
    reason: str = ""
    obstacle: Obstacle | None = None  # with CANNOT_RUN; `recipe` is then that of the job that could not be run
    recipe: Recipe | None = None
    baseline: Baseline = Baseline()
    failure: str = ""  # digest of the failing step
    brief: str = ""
    on_base: Tally | None = None
    on_update: Tally | None = None
    culprits: tuple[str, ...] = ()
    rest: "Trial | None" = None  # takes the culprits back out of the group, and passes


class Candidate(Frozen):
    problem: Problem
    patch: str  # always the whole change, against the head merged with its base


class Generated(Frozen):
    """Files that a job regenerates, and that are part of a fix though not of its patch."""

    recipe: Recipe
    digest: str  # SHA-256 of the patch with them, and with those of earlier jobs


class Verdict(Frozen):
    violations: tuple[str, ...] = ()  # rules that the patch breaks
    failure: str = ""  # why the checks are still red; empty when they are green
    concerns: tuple[str, ...] = ()
    tests: Tally | None = None
    generated: tuple[Generated, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.violations and not self.failure


class Symptom(Frozen):
    problem: Problem
    failure: str


class Remedy(Frozen):
    """A patch found without the model. It has passed no gate yet."""

    patch: str
    summary: str


class Usage(Frozen):
    calls: int = 0
    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0  # thinking included
    dollars: float = 0.0  # an estimate

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Self) -> Self:
        return self.but(**{name: amount + getattr(other, name) for name, amount in self})


class Assignment(Frozen):
    problem: Problem
    brief: str
    patch: str = ""  # earlier work to build on
    feedback: str = ""  # what became of the earlier attempts
    evidence: tuple[str, ...] = ()  # what they learnt
    token_allowance: int
    number: int = 1  # of this attempt, counted over the update's whole budget


class Ending(StrEnum):
    FINISHED = "finished"
    GAVE_UP = "gave_up"  # the model says that it cannot be done
    OUT_OF_TOKENS = "out_of_tokens"
    BROKE_OFF = "broke_off"  # too many turns, or replies that were empty, blocked, cut off or malformed


class Attempt(Frozen):
    ending: Ending
    patch: str = ""
    cause: str = ""  # the model's diagnosis, or why it broke off
    change: str = ""  # the model's account of its patch
    evidence: tuple[str, ...] = ()  # the briefs of later failures, and what it read of upstream's
    usage: Usage = Usage()
    transcript: str = ""


class ReviewRequest(Frozen):
    pause_of: str = ""  # the repository whose pause holds the review
    model: str
    brief: str
    feedback: str = ""
    evidence: tuple[str, ...] = ()
    cause: str = ""
    change: str = ""
    patch: str
    concerns: tuple[str, ...] = ()
    token_allowance: int


class Review(Frozen):
    approved: bool
    is_unusable: bool = False  # the model gave no opinion
    objections: tuple[str, ...] = ()
    usage: Usage = Usage()


class Author(Frozen):
    name: str
    email: str


class Approval(Frozen):
    """A person's word that a fix may be pushed."""

    patch: str  # its hash
    by: str = "someone in the Temporal UI"
    reason: str = ""


class Delivery(Frozen):
    """A verified patch as commits. The same delivery gives the same commits on any worker."""

    source: Source
    patch: str
    parent: str  # the source's head, or our previous commit on top of it
    message: str
    date: datetime
    author: Author | None = None  # None from a run of 0.1.0
    signs_off: bool = False


class RepairRequest(Frozen):
    repo: str
    number: int
    flags: Flags = {}
    purpose: Purpose = Purpose.FIX
    fresh_budget: bool = False


class LocalRepair(Frozen):
    """`regreen fix`."""

    case: Case
    brief_only: bool = False
    patch: str | None = None  # to put through the gates, instead of asking the model


class Trial(Frozen):
    """One patch and what became of it."""

    author: str  # `attempt 2`, `without the model`, `supplied`, `our earlier fix`
    patch: str = ""
    cause: str = ""
    change: str = ""
    evidence: tuple[str, ...] = ()
    verdict: Verdict | None = None
    objections: tuple[str, ...] = ()  # from the self-review, CI or reviewers
    is_unjudged: bool = False  # the objection is not to the patch: the attempt or its review did not finish
    transcript: str = ""

    @property
    def concerns(self) -> tuple[str, ...]:
        return self.verdict.concerns if self.verdict else ()

    @property
    def generated(self) -> tuple[Generated, ...]:
        return self.verdict.generated if self.verdict else ()


class RepairResult(Frozen):
    """A repair workflow's result, and its answer to the `progress` query while it runs."""

    repo: str
    number: int = 0
    url: str = ""
    head: str = ""  # as the repair found it
    outcome: Outcome | None = None
    reason: str = ""  # while it runs, what it is doing
    failure: str = ""  # as reproduced, or else as CI reported it
    culprits: tuple[str, ...] = ()  # the members of a group that cause it
    on_base: Tally | None = None
    on_update: Tally | None = None
    attempts: int = 0  # by this run, like `usage`; the ledger has the update's totals
    trials: tuple[Trial, ...] = ()
    patch: str = ""
    generated: tuple[Generated, ...] = ()
    concerns: tuple[str, ...] = ()
    usage: Usage = Usage()
    brief: str = ""
    awaits_approval: bool = False
    patch_id: str = ""  # the hash of the patch that does
    commit: str = ""
    is_reused: bool = False  # the fix came from another repository's lesson, with no model
    merged: bool = False
    dry_run: bool = False
