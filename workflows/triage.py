"""One pass over a repository: merge what is green, one at a time, and get the rest moving."""

from collections.abc import Callable

from temporalio import workflow
from temporalio.exceptions import ActivityError, CancelledError, WorkflowAlreadyStartedError

from activities.faults import Paused
from activities.github.acting import merge_pull, request_rebase, rerun_interrupted, update_notice
from activities.github.aftermath import see_merge_through
from activities.github.scanning import assign_turns, reassess_pulls, scan_repository
from regreen.fleet.alerts import about_broken_bases
from regreen.names import repair_id
from regreen.records.messages import Purpose, RepairRequest
from regreen.triage.agenda import Agenda
from regreen.triage.report import (
    Action,
    Assessment,
    Cause,
    Decision,
    FailedMerge,
    Reassessment,
    Scan,
    TriageReport,
    TriageRequest,
    wait,
)
from regreen.triage.snapshot import PullAt
from workflows import v0_1
from workflows.alerts import alerts_after, raise_alerts
from workflows.calls import explain, failed_with, quick
from workflows.visibility import child_labels, publish_pass, publish_stop

_PURPOSES = {Action.REPAIR: Purpose.FIX, Action.VERIFY: Purpose.VERIFY, Action.FIX_BASE: Purpose.FIX_BASE}


class _Stopped(Exception):
    """The repository was paused."""


@workflow.defn
class TriageRepository:
    @workflow.init
    def __init__(self, request: TriageRequest) -> None:
        self.request = request
        self.agenda = Agenda(Scan())
        self.pause_note: str | None = None

    @workflow.run
    async def run(self, request: TriageRequest) -> TriageReport:
        problem, alerts = "", []
        try:
            self.agenda = Agenda(await quick(scan_repository, request, "Read and judge the open pull requests"))
            await self._see_merges_through()
            for _ in range(self.agenda.scan.max_rounds):
                if not await self._merge_green():
                    break
                await self._reassess()
            await self._take_turns()
            await self._ask(Action.REBASE, request_rebase, "Ask for a rebase of")
            await self._ask(Action.RERUN, rerun_interrupted, "Re-run the checks of")
            await self._start_repairs()
            for pull in self.agenda.notices_due():
                await self._act(update_notice, pull, "Say what holds")
        except ActivityError as error:
            self._heed(error)
            problem = explain(error)
            alerts = alerts_after(request.repo, error) if request.is_scheduled else []
        except _Stopped:
            pass
        paused = self.pause_note is not None
        report = self.agenda.report(request.repo).but(warnings=self.agenda.scan.warnings)
        await raise_alerts(request.repo, alerts + about_broken_bases(report))
        return publish_pass(report.but(paused=paused, problem=f"Paused: {self.pause_note}" if paused else problem))

    @workflow.signal
    def pause(self, reason: str = "") -> None:
        self.pause_note = reason or "No reason was given."

    async def _see_merges_through(self) -> None:
        for stop in self.agenda.scan.stops:
            if not stop.is_due or self.agenda.scan.dry_run:
                continue
            self._stop_if_paused()
            order = FailedMerge(repo=self.request.repo, flags=self.request.flags, stop=stop)
            try:
                result = await quick(see_merge_through, order, f"See the merge of #{stop.number} through")
                self.agenda.stops[stop.number] = publish_stop(result)
            except ActivityError as error:
                self._heed(error)
                self.agenda.stops[stop.number] = stop.but(reason=f"{stop.reason} {explain(error)}", needs_person=True)

    async def _merge_green(self) -> bool:
        """Whether a base branch moved, which can change what the others need."""
        agenda, merged_before = self.agenda, self.agenda.done(Action.MERGE)
        for pull in agenda.mergeable():
            if agenda.may_merge and not agenda.is_overtaken(pull):
                agenda.note_merge(pull, await self._act(merge_pull, pull, "Merge"))
        return agenda.done(Action.MERGE) > merged_before and not agenda.scan.dry_run

    async def _reassess(self) -> None:
        if pulls := self.agenda.still_open():
            again = Reassessment(repo=self.request.repo, flags=self.request.flags, pulls=pulls)
            self.agenda.update(await quick(reassess_pulls, again, "Judge the rest against the new base"))

    async def _take_turns(self) -> None:
        pulls = self.agenda.unmerged()
        if len(pulls) > 1 and any(
            pull.decision.cause in (Cause.BEHIND, Cause.STALE) or pull.decision.action == Action.FIX_BASE
            for pull in pulls
        ):
            is_new = workflow.patched("turns-from-an-activity")
            self.agenda.hold_back(await quick(assign_turns, pulls, "Assign turns") if is_new else v0_1.turns(pulls))

    async def _ask(self, action: Action, activity: Callable[[PullAt], Decision], summary: str) -> None:
        for pull in self.agenda.due(action)[: self.agenda.scan.max_requests]:
            self.agenda.note(pull, await self._act(activity, pull, summary))

    async def _start_repairs(self) -> None:
        for pull in self.agenda.due(*_PURPOSES):
            if not self.agenda.may_start(pull):
                continue
            self._stop_if_paused()
            repo, purpose = self.request.repo, _PURPOSES[pull.decision.action]
            started = pull.but(repair_id=repair_id(repo, pull.number))
            try:
                await workflow.start_child_workflow(
                    "RepairPullRequest",
                    RepairRequest(repo=repo, number=pull.number, flags=self.request.flags, purpose=purpose),
                    id=started.repair_id,
                    parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                    cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
                    search_attributes=child_labels(repo),
                    static_summary=f"{'Verify' if purpose == Purpose.VERIFY else 'Repair'} `{repo}#{pull.number}`",
                )
                self.agenda.note(started, pull.decision)
            except WorkflowAlreadyStartedError:
                self.agenda.note(started, wait("A repair is running."))

    async def _act(self, activity: Callable[[PullAt], Decision], pull: Assessment, summary: str) -> Decision:
        """One pull request's trouble becomes its reason, and the pass goes on."""
        self._stop_if_paused()
        flags = self.request.flags | ({"dry_run": True} if self.agenda.scan.dry_run else {})  # it ends as it began
        order = PullAt(repo=self.request.repo, flags=flags, number=pull.number, head=pull.pull.head)
        try:
            return await quick(activity, order, f"{summary} #{pull.number}")
        except ActivityError as error:
            self._heed(error)
            self._stop_if_paused()
            return wait(explain(error))

    def _heed(self, error: ActivityError) -> None:
        if isinstance(error.cause, CancelledError):
            raise error.cause
        if failed_with(error, Paused):
            self.pause_note = explain(error)

    def _stop_if_paused(self) -> None:
        if self.pause_note is not None:
            raise _Stopped
