"""What one pass has done and has yet to do. It is replayed, so it only counts: activities decide, and give limits."""

from collections.abc import Iterable

from regreen.triage.report import (
    LEFT_AS_IS,
    MERGES,
    Action,
    Assessment,
    Cause,
    Decision,
    Scan,
    Stop,
    TriageReport,
    backlog_of,
    hold,
    one_per_branch,
    wait,
)
from regreen.triage.snapshot import PullSummary

_REPAIRS = (Action.REPAIR, Action.VERIFY, Action.FIX_BASE)
_ENDS_IN_A_MERGE = (*MERGES, Action.VERIFY)


class Agenda:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.failed_merges = 0
        self.stops: dict[int, Stop | None] = {stop.number: stop for stop in scan.stops}
        self._open = {pull.number: pull for pull in scan.candidates}
        self._finished: dict[int, Assessment] = {}
        self._tried_merging: set[int] = set()
        self._merged_since_read: list[Assessment] = []

    def mergeable(self) -> list[Assessment]:
        """In a history of 0.1.0, with those whose diff was read only at their turn."""
        untried = (pull for pull in self._open.values() if pull.number not in self._tried_merging)
        return [pull for pull in untried if pull.decision.action in MERGES or pull.decision.cause == Cause.DIFF_UNREAD]

    def due(self, *actions: Action) -> list[Assessment]:
        return [pull for _, pull in sorted(self._open.items()) if pull.decision.action in actions]

    def notices_due(self) -> list[Assessment]:
        return [pull for pull in self.due(*LEFT_AS_IS) if pull.is_notice_due][: self.scan.max_notices]

    @property
    def may_merge(self) -> bool:
        return self.done(*MERGES) < self.scan.max_merges and self.failed_merges < self.scan.max_failed_merges

    def is_overtaken(self, pull: Assessment) -> bool:
        """A merge in its project has made its checks stale, so a try would only cost requests."""
        return any(map(pull.shares_a_project_with, self._merged_since_read))

    def may_start(self, pull: Assessment) -> bool:
        return self.done(*_REPAIRS) < self.scan.max_repairs and not self._is_past_max_merges(pull.decision)

    def done(self, *actions: Action) -> int:
        return sum(pull.decision.action in actions for pull in self._finished.values())

    def still_open(self) -> tuple[PullSummary, ...]:
        return tuple(pull.pull for pull in self._open.values() if pull.decision.action != Action.IGNORE)

    def unmerged(self) -> list[Assessment]:
        return [*self._open.values(), *(pull for pull in self._finished.values() if pull.decision.action not in MERGES)]

    def hold_back(self, waiting: dict[int, Decision]) -> None:
        self.update(pull.but(decision=waiting[pull.number]) for pull in self._open.values() if pull.number in waiting)

    def update(self, pulls: Iterable[Assessment]) -> None:
        """In a history of 0.1.0, a later read lacks the diff, so it must not undo what came of a try at merging."""
        self._merged_since_read = []
        self._open |= {
            pull.number: pull
            for pull in pulls
            if not (pull.number in self._tried_merging and pull.decision.cause == Cause.DIFF_UNREAD)
        }

    def note_merge(self, pull: Assessment, result: Decision) -> None:
        """A pull request that turns out to need something else stays open for that."""
        self._tried_merging.add(pull.number)
        self.failed_merges += result.action not in MERGES and result.cause != Cause.STALE
        if result.action == Action.MERGE and not self.scan.dry_run:
            self._merged_since_read.append(pull)
        if result.action in (*MERGES, *LEFT_AS_IS):
            self._finish(pull, result)
        else:
            self._open[pull.number] = pull.but(decision=result)

    def note(self, pull: Assessment, result: Decision) -> None:
        """An activity that finds another action due has not taken it."""
        is_as_said = result.action in (pull.decision.action, *LEFT_AS_IS)
        self._finish(pull, result if is_as_said else _put_off(result))

    def report(self, repo: str) -> TriageReport:
        pulls = [pull.report() for pull in self._finished.values()] + [
            (pull if pull.decision.action in LEFT_AS_IS else pull.but(decision=self._not_reached(pull))).report()
            for pull in self._open.values()
        ]
        in_order = tuple(sorted([*pulls, *self.scan.others], key=lambda pull: pull.number))
        return TriageReport(
            repo=repo,
            dry_run=self.scan.dry_run,
            pulls=in_order,
            unlisted=self.scan.unlisted,
            stops=tuple(one_per_branch(filter(None, self.stops.values())).values()),
            is_watching_a_merge=self.scan.is_watching_a_merge,
            backlog=backlog_of(pulls, dry_run=self.scan.dry_run),
        )

    def _finish(self, pull: Assessment, result: Decision) -> None:
        del self._open[pull.number]
        self._finished[pull.number] = pull.but(decision=result)

    def _is_past_max_merges(self, decision: Decision) -> bool:
        return decision.action in _ENDS_IN_A_MERGE and self.done(*_ENDS_IN_A_MERGE) >= self.scan.max_merges

    def _not_reached(self, pull: Assessment) -> Decision:
        decision = pull.decision
        if self._is_past_max_merges(decision):
            return wait(f"{decision.reason} This pass has reached max_merges ({self.scan.max_merges}).")
        if decision.action in MERGES and self.failed_merges >= self.scan.max_failed_merges:
            return hold(f"{decision.reason} It was not tried, since {self.failed_merges} older ones failed to merge.")
        if decision.action in _REPAIRS and self.done(*_REPAIRS) >= self.scan.max_repairs:
            return wait(f"{decision.reason} This pass has reached max_repairs ({self.scan.max_repairs}).")
        return _put_off(decision)


def _put_off(decision: Decision) -> Decision:
    return wait(f"{decision.reason} The next pass sees to it.")
