"""What GitHub says about a pull request at one moment: all that a decision may rest on."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from regreen.packages.changes import DiffAccount
from regreen.packages.updates import Update
from regreen.records.breakages import Breakage
from regreen.records.ledger import Record
from regreen.releases.arrivals import Arrival
from regreen.settings.policy import Flags, Policy
from regreen.triage.accounts import Account
from regreen.values import Frozen


class State(StrEnum):
    """What a check's status and conclusion come to."""

    PASSED = "passed"
    SKIPPED = "skipped"  # or neutral: no failure, and no evidence either
    RUNNING = "running"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # cancelled or timed out
    NEEDS_APPROVAL = "needs_approval"
    NOT_STARTED = "not_started"  # the workflow file is at fault
    UNKNOWN = "unknown"  # stale, or a value that is new to us


class Check(Frozen):
    """A check run, a commit status (which has no id and no app), or a workflow run (no id either)."""

    name: str
    state: State
    id: int = 0  # for Actions, also the job's id
    app: str = ""
    app_id: int = 0
    workflow: str = ""
    workflow_id: int = 0  # two workflow files can share a name
    event: str = ""
    run_id: int = 0
    started_at: datetime | None = None
    created_at: datetime | None = None  # its suite's, which a re-run keeps
    updated_at: datetime | None = None  # likewise; it dates a wait that has no start
    url: str = ""
    description: str = ""


class Requirement(Frozen):
    name: str
    app_id: int = 0  # 0 when any App may report it


class WorkflowFile(Frozen):
    """A workflow, or an action under .github/actions."""

    path: str
    text: str


class BaseChanges(Frozen):
    """The files that a base branch has changed since a pull request was tested."""

    tip: str
    paths: tuple[str, ...] = ()
    is_complete: bool = True


class Branch(Frozen):
    """A base branch, with what classic protection and rulesets together ask of a merge into it."""

    name: str
    tip: str
    moved_at: datetime | None = None
    workflows: tuple[WorkflowFile, ...] = Field(default=(), exclude=True)  # too large for a history
    checks: tuple[Check, ...] = ()
    recent_checks: tuple[Check, ...] = Field(default=(), exclude=True)  # oldest first; only if the tip has no verdict
    stop: str = ""  # why nothing merges into it; read only for a green pull request
    required: tuple[Requirement, ...] = ()
    must_be_up_to_date: bool = False
    requires_signatures: bool = False
    can_bypass: bool = False  # one of its rulesets; read only for a green pull request that a rule blocks
    merge_methods: tuple[str, ...] = ("squash", "merge", "rebase")


class Commit(Frozen):
    sha: str
    author: str  # a login; an e-mail address where GitHub knows no account for it
    committer: str  # the same, or GITHUB
    signature_valid: bool | None = None  # None when it is unsigned; for GITHUB, true only of GitHub's own
    date: datetime | None = None
    is_disposable: bool = False  # its message says `[dependabot skip]`


GITHUB = "GitHub"  # logins are in lower case, so none is equal to it


class ChangedFile(Frozen):
    path: str
    change: str = "modified"  # or added, deleted, renamed, ...


class Ledger(Frozen):
    """Our comment on a pull request, as found."""

    comment_id: int = 0
    record: Record | None = None
    body: str = ""
    tampered: bool = False  # edited by someone else, damaged, or from a newer release


class PullSummary(Frozen):
    """Enough to tell whether a pull request is any of our business."""

    node_id: str = ""
    number: int
    title: str
    url: str = ""
    author: Account
    is_open: bool = True
    is_merged: bool = False
    is_draft: bool = False
    is_fork: bool = False
    branch: str = ""
    head: str
    labels: tuple[str, ...] = ()

    @property
    def summary(self) -> "PullSummary":
        return PullSummary(**{name: getattr(self, name) for name in PullSummary.model_fields})


class PullRequest(PullSummary):
    body: str = ""
    opened_at: datetime | None = None
    base_branch: str = "main"
    base: str = ""  # the base branch's tip now
    fork_point: str = ""  # the parent of the first commit
    mergeable: str = "MERGEABLE"  # or CONFLICTING, UNKNOWN
    merge_state: str = "CLEAN"  # GitHub's mergeStateStatus; empty on a server that lacks it
    commits: tuple[Commit, ...] = ()
    files: tuple[ChangedFile, ...] = ()
    diff: DiffAccount | None = None  # of the bot's commits alone
    arrivals: tuple[Arrival, ...] | None = Field(default=None, exclude=True)  # read only where a decision needs them
    merged_before: int = 0  # a pull request from the same branch, with the same title and base
    updates: tuple[Update, ...] = ()  # as the bot announces them
    lists_every_update: bool = True
    checks: tuple[Check, ...] = ()  # superseded ones included
    runs: tuple[Check, ...] = ()  # of workflows; one that is held or failed to start has no check
    base_changes: BaseChanges | None = None  # read only where the base has moved under a green pull request
    old_base_checks: tuple[Check, ...] = Field(default=(), exclude=True)  # on the fork point, where they matter

    needs_review: bool = False
    changes_requested: bool = False
    approved_by_us: bool = False
    has_merge_queue: bool = False
    in_merge_queue: bool = False
    auto_merge_enabled: bool = False  # GitHub's own

    ledger: Record | None = None
    ledger_tampered: bool = False
    has_approving_comment: bool = False  # or at least one that names the held fix
    rebase_commanded: bool = False  # we told Dependabot to, since the head was made
    rebase_refused: bool = False  # and it answered that we may not
    unreadable: str = ""  # what GitHub did not give us in full
    stays_unreadable: bool = False  # for want of a permission, or past a limit
    unreadable_since: datetime | None = None  # as far as this worker knows


class PullRef(Frozen):
    repo: str
    number: int
    flags: Flags = {}


class PullAt(PullRef):
    """Nothing is done if the head is no longer this one."""

    head: str


class PullView(Frozen):
    repo: str
    pull: PullRequest
    base: Branch
    policy: Policy  # tightened by the repository's own file
    breakages: tuple[Breakage, ...] = Field(default=(), exclude=True)  # in any of the owner's repositories
    circumstances: str = ""
    can_command_dependabot: bool = True  # it refuses commands from Apps
    now: datetime


class Permit(Frozen):
    """What a write is tied to. An empty `head` allows any head and a closed PR, for ledger edits."""

    repo: str
    number: int
    head: str
    policy: Policy


class LedgerEntry(Frozen):
    permit: Permit
    record: Record
    story: str | None = None  # None keeps the present one


class Rerun(Frozen):
    permit: Permit
    checks: tuple[int, ...]  # ids. A re-run replaces them, which is what makes it safe to ask twice.
