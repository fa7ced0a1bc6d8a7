"""What a triage pass is asked, what it decides, and what it reports."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from regreen.settings.policy import Flags
from regreen.triage.snapshot import PullSummary
from regreen.values import Frozen


class Action(StrEnum):
    """In a report, what was done; in a dry run, what would have been."""

    MERGE = "merge"
    ENQUEUE = "enqueue"  # joined the merge queue
    REBASE = "rebase"
    RERUN = "rerun"
    REPAIR = "repair"
    VERIFY = "verify"
    FIX_BASE = "fix_base"
    WAIT = "wait"  # a later pass will get further unaided
    HOLD = "hold"  # it needs a person
    IGNORE = "ignore"  # not ours to handle


MERGES = (Action.MERGE, Action.ENQUEUE)
LEFT_AS_IS = (Action.WAIT, Action.HOLD, Action.IGNORE)


class Cause(StrEnum):
    """The few reasons that code tells apart. People get the `reason`."""

    OTHER = "other"
    MERGEABILITY_UNKNOWN = "mergeability_unknown"
    DIFF_UNREAD = "diff_unread"  # only in histories of 0.1.0
    RELEASES_UNREAD = "releases_unread"
    CONFLICT = "conflict"
    BEHIND = "behind"  # a base that requires branches to be up to date
    STALE = "stale"  # its checks are not about what would land
    NEXT_IN_LINE = "next_in_line"  # other PRs that are behind wait for this one
    BASE_RED = "base_red"
    BASE_MENDED = "base_mended"
    REPOSITORY = "repository"  # its rules, its CI or our settings, which hold every such pull request alike
    LABEL = "label"  # that a person put on it
    UNREVIEWED_FIX = "unreviewed_fix"


class Decision(Frozen):
    action: Action
    reason: str
    cause: Cause = Cause.OTHER


class PullReport(Frozen):
    number: int
    title: str
    url: str
    action: Action
    reason: str
    needs_person: bool = False
    repair_id: str = ""
    opened_at: datetime | None = None
    since: datetime | None = None  # its last push, or our last request about that head


class Assessment(Frozen):
    """A decision about one head. Snapshots are large, so this is all that a pass keeps in its history."""

    pull: PullSummary
    decision: Decision
    base_branch: str = ""
    projects: tuple[str, ...] = ()
    repair_id: str = ""  # of a repair that is running
    opened_at: datetime | None = None
    since: datetime | None = None
    is_notice_due: bool = False  # its ledger comment does not say what holds it, or still says so

    @property
    def number(self) -> int:
        return self.pull.number

    def shares_a_project_with(self, other: "Assessment") -> bool:
        return self.base_branch == other.base_branch and not set(self.projects).isdisjoint(other.projects)

    def report(self) -> PullReport:
        return PullReport(
            number=self.number,
            title=self.pull.title,
            url=self.pull.url,
            action=self.decision.action,
            reason=self.decision.reason,
            needs_person=self.decision.action == Action.HOLD,
            repair_id=self.repair_id,
            opened_at=self.opened_at,
            since=self.since,
        )


class Stop(Frozen):
    """Nothing merges into a branch, because its CI has failed on a merge of ours."""

    branch: str
    number: int  # of the pull request that was merged
    url: str  # of the revert, if there is one
    reason: str
    revert: int = 0
    needs_person: bool = False
    node_id: str = ""
    is_due: bool = False  # there is something to write about it


class TriageRequest(Frozen):
    repo: str
    flags: Flags = {}
    # From a Schedule.
    repo_id: int = 0  # GitHub's
    is_watched_by_name: bool = False  # then no discovery looks after it

    @property
    def is_scheduled(self) -> bool:
        """False in a history of 0.1.0."""
        return bool(self.repo_id) or self.is_watched_by_name


class Reassessment(TriageRequest):
    pulls: tuple[PullSummary, ...]


class FailedMerge(TriageRequest):
    stop: Stop


class Scan(Frozen):
    """A history of 0.1.0 replays with the defaults, so `scan_repository` is the place to change a limit."""

    dry_run: bool = False
    max_merges: int = 0
    max_repairs: int = 0
    max_requests: int = 20  # GitHub allows 80 comments a minute and 500 an hour, and each also writes a ledger
    max_notices: int = 5  # a first pass over a long backlog must not flood its team
    max_failed_merges: int = 30
    max_rounds: int = 5  # of merging and reading the rest again; each stores every open pull request in the history
    candidates: tuple[Assessment, ...] = ()
    others: tuple[PullReport, ...] = ()
    unlisted: int = 0
    warnings: tuple[str, ...] = ()
    stops: tuple[Stop, ...] = ()  # the most telling first
    is_watching_a_merge: bool = False


class Backlog(Frozen):
    """The bots' pull requests that are still open, other than those that Regreen ignores."""

    open: int = 0
    held: int = 0
    waiting: int = 0
    oldest: datetime | None = None  # when it was opened

    def __add__(self, other: "Backlog") -> "Backlog":
        return Backlog(
            open=self.open + other.open,
            held=self.held + other.held,
            waiting=self.waiting + other.waiting,
            oldest=min(filter(None, (self.oldest, other.oldest)), default=None),
        )


class TriageReport(Frozen):
    repo: str
    problem: str = ""  # why the pass did not run, or ended early
    paused: bool = False
    dry_run: bool = False
    pulls: tuple[PullReport, ...] = ()
    unlisted: int = 0  # open PRs past the limit of one report
    warnings: tuple[str, ...] = ()  # about the operator's settings
    stops: tuple[Stop, ...] = ()  # one for each branch
    is_watching_a_merge: bool = False  # its CI is running, or has failed
    backlog: Backlog = Backlog()


def backlog_of(pulls: Iterable[PullReport], *, dry_run: bool) -> Backlog:
    """Empty in a history of 0.1.0, which has no `since`."""
    gone = (Action.IGNORE,) if dry_run else (Action.IGNORE, Action.MERGE)
    left = [pull for pull in pulls if pull.since and pull.action not in gone]
    return Backlog(
        open=len(left),
        held=sum(pull.needs_person for pull in left),
        waiting=sum(pull.action == Action.WAIT for pull in left),
        oldest=min((pull.opened_at for pull in left if pull.opened_at), default=None),
    )


def one_per_branch(stops: Iterable[Stop]) -> dict[str, Stop]:
    """The first speaks for the rest."""
    return {stop.branch: stop for stop in reversed(list(stops))}


def wait(reason: str, cause: Cause = Cause.OTHER) -> Decision:
    return Decision(action=Action.WAIT, reason=reason, cause=cause)


def hold(reason: str, cause: Cause = Cause.OTHER) -> Decision:
    return Decision(action=Action.HOLD, reason=reason, cause=cause)


def ignore(reason: str) -> Decision:
    return Decision(action=Action.IGNORE, reason=reason)
