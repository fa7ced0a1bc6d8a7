"""Everything that a repair writes to GitHub: its ledger, a push, a re-run, a pull request of its own, a merge."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.faults import Refused
from activities.git.delivery import Push, Restoration, make_commits, push, restore_branch
from activities.github.acting import merge_pull, rerun_failed
from activities.github.ledger import write_ledger
from activities.github.pull_status import read_pull_status
from activities.github.pulls import Proposal, find_own_pull, open_own_pull
from activities.repair.generated import Rebuild, RebuiltPush, rebuild_and_commit, rebuild_and_push
from regreen.records.ledger import Budget, Fix, HeldFix, Record, Request
from regreen.records.messages import Case, Delivery, Generated, Outcome, RepairResult
from regreen.repair.approval import Clearance, PushRequest, awaiting, pack, patch_id
from regreen.repair.endings import Found, Stop
from regreen.repair.plan import OwnPull, Plan
from regreen.repair.wording import ledger_story, own_pull_body
from regreen.text.patches import split_by_file
from regreen.triage.report import Decision
from regreen.triage.snapshot import LedgerEntry, Permit, PullAt, PullRef, PullView, Rerun
from workflows.alerts import alert_about
from workflows.calls import explain, failed_with, heavy, quick
from workflows.repair.approval import Approvals
from workflows.repair.pause import Pause
from workflows.visibility import publish_repair

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_CLEARANCE_LASTS = timedelta(minutes=30)  # during a pause, workflows change and releases are withdrawn
_UNJUDGED = "A fix passed every gate. CI has yet to judge it."


class GitHubWrites:
    def __init__(self, pull: PullRef, view: PullView, plan: Plan, pause: Pause, approvals: Approvals) -> None:
        self.pull, self.view, self.plan, self.pause, self.approvals = pull, view, plan, pause, approvals
        self.record = (view.pull.ledger or Record()).opened(plan.source, view.circumstances)
        self.tip = plan.source.head  # what the next commit builds on
        self._has_comment = view.pull.ledger is not None or view.pull.ledger_tampered

    async def write_ledger(self, budget: Budget, progress: RepairResult) -> None:
        """While the repair runs, the write is tied to the head, so a moved or closed PR ends it here."""
        entry = self._entry(self.record.but(reason=progress.reason), budget, progress)
        await self._write(write_ledger, entry, "Write the ledger")
        self._has_comment = True

    async def close_ledger(self, outcome: Outcome, budget: Budget, result: RepairResult) -> None:
        if outcome == Outcome.SUPERSEDED and not await self._has_comment_to_correct():
            return
        entry = self._entry(self.record.not_waiting().closed(outcome, result.reason, workflow.now()), budget, result)
        entry = entry.but(permit=entry.permit.but(head=""))
        if outcome in (Outcome.CANCELLED, Outcome.SUPERSEDED):  # not worth holding through a pause for
            await quick(write_ledger, entry, "Write the ledger")
        else:
            await self._write(write_ledger, entry, "Write the ledger")

    async def push(self, fix: Fix, budget: Budget, progress: RepairResult) -> str:
        """Every push goes through here, and waits for approval if it needs one.

        The ledger names the commits first, so that whatever happens next they are known as ours.
        """
        own_pull = self.plan.own_pull
        clearance = await self._clear(fix, budget, progress) if workflow.patched("clear-each-push") else Clearance()
        cleared_at = workflow.now()
        if not own_pull:
            (await quick(read_pull_status, self.pull, "Look at the pull request")).stop_unless_safe_to_push()
        delivery = Delivery(
            source=self.plan.source,
            patch=progress.patch,
            parent=self.tip,
            message=self.plan.message,
            date=workflow.now(),
            author=clearance.author,
            signs_off=clearance.signs_off,
        )
        commits = await self._commit(delivery, progress.generated)
        self.record = self.record.delivering(commits, fix, progress.concerns)
        await self.write_ledger(budget, progress.but(reason=_UNJUDGED))

        is_new_branch = own_pull and self.tip == self.plan.source.head
        branch = own_pull.branch if own_pull else self.view.pull.branch
        order = Push(permit=self._permit, delivery=delivery, branch=branch, lease="" if is_new_branch else self.tip)
        order = order.but(must_be_signed=clearance.must_be_signed)

        async def push_if_still_clear() -> str:
            if workflow.now() - cleared_at > _CLEARANCE_LASTS and workflow.patched("clear-again-after-a-hold"):
                await self._clear(fix, budget, progress, has_waited=True)
            return await self._push(order, progress.generated)

        self.tip = await self.pause.around(push_if_still_clear)
        self.record = self.record.but(held=None, head=self.record.head if own_pull else self.tip)
        if self.tip not in commits:  # GitHub made the commit, to sign it
            self.record = self.record.but(commits=(*self.record.commits[:-1], self.tip))
            entry = self._entry(self.record.but(reason=_UNJUDGED), budget, progress)
            await self._write(write_ledger, entry.but(permit=entry.permit.but(head="")), "Write the ledger")
        return self.tip

    async def restore(self) -> None:
        """It needs no approval: the update's code has already run with all that a push of ours gives it."""
        order = Restoration(
            permit=self._permit,
            source=self.plan.source,
            branch=self.view.pull.branch,
            lease=self.tip,
            to=self.record.restore_to,
            ours=self.record.commits,
        )
        await self.pause.around(lambda: heavy(restore_branch, order, self.pull.repo, "Take our commits off"))
        self.tip, self.record = order.to, self.record.restored()

    async def rerun_once(self) -> str:
        """Says what became of it."""
        if not self.plan.can_rerun:
            return "Nothing was changed. Look at the check by hand."
        rerun = Rerun(permit=self._permit, checks=tuple(check.id for check in self.plan.failing))
        try:
            await self._write(rerun_failed, rerun, "Re-run the failed checks")
        except ActivityError as error:
            if not failed_with(error, Refused):
                raise
            return f"Run it again by hand. {explain(error)}"
        self.record = self.record.but(rerun=Request(head=self.plan.source.head, at=workflow.now()))
        return "It may be flaky, so it gets one re-run. If that fails too, look at it by hand."

    async def find(self, own_pull: OwnPull) -> Found:
        return await quick(find_own_pull, Proposal(permit=self._permit, pull=own_pull), "Look for our pull request")

    async def stop_if_proposed(self, own_pull: OwnPull) -> None:
        """There is one such pull request at most, whichever run began it."""
        found = await self.find(own_pull)
        found.stop_if_in_the_way(own_pull.branch, self.record.commits)
        if found.number or found.tip:
            number = found.number or await self.propose(own_pull)
            raise Stop(Outcome.FIXED, f"The fix waits for your review in #{number}.")

    async def propose(self, own_pull: OwnPull) -> int:
        proposal = Proposal(permit=self._permit, pull=own_pull, body=own_pull_body(own_pull.opening, self.record))
        return await self._write(open_own_pull, proposal, "Open our pull request")

    async def merge(self) -> Decision:
        """By the rules of triage, which read the outcome from the ledger."""
        return await self._write(merge_pull, PullAt(**dict(self.pull), head=self.tip), "Merge")

    async def _clear(self, fix: Fix, budget: Budget, progress: RepairResult, *, has_waited: bool = False) -> Clearance:
        request = PushRequest(
            **dict(self.pull),
            head=self._permit.head,
            plan=self.plan,
            parent=self.tip,
            paths=None if progress.generated else tuple(split_by_file(progress.patch)),
            patch_id=patch_id(self.plan.budget_key, progress.patch, progress.generated),
            has_waited=has_waited,
        )

        async def ask(reasons: tuple[str, ...]) -> None:
            held = HeldFix(
                id=request.patch_id,
                head=request.head,
                fix=fix.abridged(),
                reasons=reasons,
                packed=pack(progress.patch),
                run_id=workflow.info().run_id,
            )
            self.record, waiting = self.record.but(held=held), awaiting(progress, held)
            await self.write_ledger(budget, waiting)
            workflow.set_current_details(waiting.reason)
            publish_repair(waiting)
            await alert_about(self.plan, waiting)

        for approval in self.record.approvals:
            self.approvals.add(approval)
        clearance = await self.approvals.clear(request, ask)
        self.record = self.record.cleared(self.approvals.given.get(request.patch_id))
        workflow.set_current_details(progress.reason)
        publish_repair(progress)
        return clearance

    async def _commit(self, delivery: Delivery, generated: tuple[Generated, ...]) -> tuple[str, ...]:
        if not generated:
            return await heavy(make_commits, delivery, self.pull.repo, "Commit")
        case = Case(source=self.plan.source, policy=self.view.policy)
        rebuild = Rebuild(case=case, generated=generated, delivery=delivery)
        return await heavy(rebuild_and_commit, rebuild, self.pull.repo, "Rebuild generated files, and commit")

    async def _push(self, order: Push, generated: tuple[Generated, ...]) -> str:
        if not generated:
            return await heavy(push, order, self.pull.repo, "Push")
        case = Case(source=self.plan.source, policy=self.view.policy)
        request = RebuiltPush(case=case, generated=generated, push=order)
        return await heavy(rebuild_and_push, request, self.pull.repo, "Push")

    async def _has_comment_to_correct(self) -> bool:
        """A run that was reset to an earlier point must not erase the commits that the first run went on to record."""
        status = await quick(read_pull_status, self.pull, "Look at the pull request")
        return self._has_comment and set(status.recorded_commits) <= set(self.record.commits)

    def _entry(self, record: Record, budget: Budget, progress: RepairResult) -> LedgerEntry:
        story = ledger_story(record, budget, self.view.policy.max_attempts, progress)
        return LedgerEntry(permit=self._permit, record=record.spending(self.plan.budget_key, budget), story=story)

    async def _write(self, write: Callable[[_In], _Out], argument: _In, summary: str) -> _Out:
        return await self.pause.around(lambda: quick(write, argument, summary))

    @property
    def _permit(self) -> Permit:
        head = self.view.pull.head if self.plan.own_pull else self.tip
        return Permit(repo=self.pull.repo, number=self.pull.number, head=head, policy=self.view.policy)
