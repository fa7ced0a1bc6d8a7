"""The repair of one pull request. Its id is the lock: one runs per PR, and only it edits that PR's ledger."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.faults import DryRunBegan
from activities.git.delivery import Recovery, recover_patch
from activities.github.approvals import recall_patch
from activities.github.logs import FailedChecks, fetch_logs
from activities.github.scanning import read_pull
from activities.temporal.owner import recall_dry_run, remember_dry_run
from activities.temporal.reset import was_reset
from regreen.records.ledger import Budget
from regreen.records.lessons import FixOrigin
from regreen.records.messages import Approval, Outcome, Problem, Purpose, Remedy, RepairRequest, RepairResult, Trial
from regreen.records.owner import DryRun
from regreen.repair.approval import awaiting
from regreen.repair.ci_only import HANDS_OVER, is_beyond_the_sandbox
from regreen.repair.endings import Overtaken, Stop
from regreen.repair.plan import Plan, PlanRequest, case_for, dry_run_key
from regreen.repair.trials import REST_OF_GROUP
from regreen.repair.wording import account_of
from regreen.triage.report import Action
from regreen.triage.snapshot import PullRef, PullView
from workflows import v0_1
from workflows.alerts import alert_about
from workflows.calls import failed_with, quick
from workflows.repair.approval import Approvals
from workflows.repair.attempts import fix_with_the_model
from workflows.repair.ci_only import problem_from_the_log, take_back
from workflows.repair.ci_wait import CiWait
from workflows.repair.github_writes import GitHubWrites
from workflows.repair.lessons import fix_with_lessons
from workflows.repair.rest_of_group import offer_the_rest
from workflows.repair.steps import ENDINGS, Repair, ending_after
from workflows.visibility import label, publish_repair

_NO_FINDING = (Outcome.DEFERRED, Outcome.SUPERSEDED, Outcome.CANCELLED)


@workflow.defn
class RepairPullRequest(Repair):
    # Known once the pull request has been read.
    view: PullView
    plan: Plan
    github: GitHubWrites

    @workflow.init
    def __init__(self, request: RepairRequest) -> None:
        super().__init__(RepairResult(repo=request.repo, number=request.number))
        self.request = request
        self.pull = PullRef(repo=request.repo, number=request.number, flags=request.flags)
        self.approvals = Approvals()
        self.has_begun = False
        self.is_left_to_triage = False  # which merges it without a person

    @workflow.signal(unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON)
    async def pause(self, reason: str = "") -> None:
        await self.pausing.signalled(reason)

    @workflow.signal
    def resume(self) -> None:
        self.pausing.resumed()

    @workflow.signal
    def approve(self, approval: Approval | str) -> None:
        self.approvals.add(Approval(patch=approval) if isinstance(approval, str) else approval)

    @workflow.signal
    def look_again(self) -> None:
        self.approvals.wake()

    @workflow.query
    def progress(self) -> RepairResult:
        held = self.approvals.awaited and self.github.record.held
        return awaiting(super().progress(), held) if held else super().progress()

    @workflow.run
    async def run(self, request: RepairRequest) -> RepairResult:
        try:
            await self._begin()
            ending = await (self._verify() if request.purpose == Purpose.VERIFY else self._fix_or_split())
        except ENDINGS as error:
            ending = self._as_dry_run() if _began_dry_run(error) else ending_after(error)
        self.finish(ending)
        try:
            if self.has_begun:
                await self._conclude(ending.outcome)
        except ENDINGS as error:
            self._add_to_reason(f"Then it was stopped short: {ending_after(error).reason}")
        result = publish_repair(self.progress())
        if self.has_begun and not (self.is_left_to_triage or isinstance(ending, Overtaken)):
            await alert_about(self.plan, result)
        if ending.outcome == Outcome.CANCELLED:
            raise asyncio.CancelledError
        return result

    def _as_dry_run(self) -> Stop:
        """Someone asked for a dry run while this repair was under way, so it ends as one."""
        self.view = self.view.but(policy=self.view.policy.but(dry_run=True))
        self.result = self.result.but(dry_run=True)
        if self.result.patch:
            return Stop(Outcome.FIXED, "The patch passes every gate. A dry run has begun, so it is not delivered.")
        return Stop(Outcome.DEFERRED, DryRunBegan().message)

    async def _begin(self) -> None:
        first_run = workflow.info().first_execution_run_id
        is_fresh = self.request.fresh_budget or await quick(was_reset, first_run, "Was this run reset?")
        wanted = PlanRequest(**dict(self.pull), purpose=self.request.purpose, is_fresh=is_fresh)
        view = await quick(read_pull, wanted, "Read the pull request and plan its repair")
        self.result = self.result.but(url=view.pull.url, head=view.pull.head, dry_run=view.policy.dry_run)
        publish_repair(self.result)
        label(dependency=", ".join(update.name for update in view.pull.updates))
        self.view, self.plan = view, view.plan or v0_1.plan(view, self.request.purpose, is_fresh=is_fresh)
        if self.plan.obstacle:
            raise Stop(*self.plan.obstacle)

        self.pause_of = "" if view.policy.dry_run else self.pull.repo  # `triage --dry-run` works while paused
        self.pausing.poll_interval = view.policy.poll_interval
        self.github = GitHubWrites(self.pull, view, self.plan, self.pausing, self.approvals)
        if is_fresh:
            self.github.record = self.github.record.but(held=None)
        else:
            self.budget = self.github.record.budgets.get(self.plan.budget_key, Budget())
            await self._stop_if_tried_in_a_dry_run()
        self.has_begun = True

    async def _stop_if_tried_in_a_dry_run(self) -> None:
        """A dry run leaves no ledger, so OwnerState keeps it from paying for the same PR at every scan."""
        if not self.view.policy.dry_run:
            return
        earlier = await quick(recall_dry_run, dry_run_key(self.view, self.plan), "Recall the last dry run")
        if earlier and earlier.outcome and (earlier.usage.calls or earlier.head == self.result.head):
            self.result = self.result.but(patch=earlier.patch, concerns=earlier.concerns)
            raise Stop(earlier.outcome, f"As an earlier dry run found: {earlier.reason}")

    async def _verify(self) -> Stop:
        self.github.record = self.github.record.without_fixes()
        if await self._reproduced():
            return Stop(Outcome.FAILS_LOCALLY, "CI is green, but the checks fail in the sandbox. Review it by hand.")
        return Stop(Outcome.VERIFIED, "Its checks pass in the sandbox too.")

    async def _fix_or_split(self) -> Stop:
        try:
            return await self._fix()
        except Stop as stop:
            return await offer_the_rest(self, self.github, stop)

    async def _fix(self) -> Stop:
        if self.plan.awaits_ci:  # an earlier run pushed, and ended before CI did
            self.result = self.result.but(commit=self.github.tip, concerns=self.github.record.concerns)
            await self.step("Waiting for CI.")
            if not await CiWait(self.pull, self.view.policy).ci_failures(self.github.tip):
                self.github.record = self.github.record.but(restore_to="")
                return Stop(Outcome.FIXED, "CI is green on the fix, which waits for your review.")
            await self._begin()
        if not self.plan.is_broken:
            return Stop(Outcome.SUPERSEDED, "It has no failing check to repair now.")
        if own_pull := self.plan.own_pull:
            await self.github.stop_if_proposed(own_pull)

        problem = await self._reproduced()
        if problem is None:
            return Stop(Outcome.NOT_REPRODUCED, f"The checks pass in the sandbox. {await self.github.rerun_once()}")
        await self._push(
            problem,
            await self._held_fix(problem)
            or await self._overwritten_fix(problem)
            or (None if problem.ci_only else await self.fix_without_the_model(problem))  # remedies need the failure
            or await self._reuse_or_ask(problem),
        )
        watched = self.pull.but(number=await self.github.propose(own_pull)) if own_pull else self.pull
        proof = tuple(failure.name for failure in problem.case.failures if problem.ci_only)
        watch = CiWait(watched, self.view.policy, fixes_base=self.plan.fixes_base, proof=proof)
        return await self._follow_up(problem, watch)

    async def _reproduced(self) -> Problem | None:
        await self.step("Fetching the logs of the failed checks.")
        failures = await quick(fetch_logs, FailedChecks(repo=self.pull.repo, checks=self.plan.failing), "Fetch logs")
        if advice := failures and (v0_1.advice(failures) if failures[0].advice is None else failures[0].advice):
            raise Stop(Outcome.CANNOT_RUN, advice)
        try:
            return await self.reproduce(case_for(self.view, self.plan, failures))
        except Stop as stop:
            if stop.outcome == Outcome.NOT_REPRODUCED:
                return None
            if not (self.plan.may_prove_in_ci and is_beyond_the_sandbox(self.reproduction)) or self.case.conflicts:
                raise
        return await problem_from_the_log(self, self.github)

    async def _reuse_or_ask(self, problem: Problem) -> Trial:
        if not (self.plan.uses_lessons and self.plan.failing) or problem.case.conflicts or problem.ci_only:
            return await self._ask_the_model(problem)
        branch = self.plan.own_pull.branch if self.plan.own_pull else ""
        origin = FixOrigin(repo=self.pull.repo, number=self.pull.number, branch=branch)
        return await fix_with_lessons(self, problem, origin, self._ask_the_model)

    async def _ask_the_model(self, problem: Problem) -> Trial:
        if self.plan.stale_locks and not self.plan.failing and not self.trials:
            locks = ", ".join(self.plan.stale_locks)
            raise Stop(Outcome.GAVE_UP, f"{locks} could not be regenerated to match the manifest. Do that by hand.")
        return await fix_with_the_model(self, problem)

    async def _held_fix(self, problem: Problem) -> Trial | None:
        """A fix that awaited approval when an earlier run ended, as by a rebase, is proved again."""
        held = self.github.record.held
        if not held or held.fix.author == REST_OF_GROUP:  # which is no fix, and the search makes it anew
            return None
        if (patch := await quick(recall_patch, held, "Recall the fix that awaited approval")) is None:
            return None
        fix = await self.try_remedy(problem, Remedy(patch=patch, summary=held.fix.change), held.fix.author)
        return fix and fix.but(cause=held.fix.cause)

    async def _overwritten_fix(self, problem: Problem) -> Trial | None:
        """A fix that the bot has pushed over is tried again before another is paid for."""
        record = self.github.record
        if not record.commits or self.plan.source.head in record.commits:
            return None
        self.github.record = record.without_fixes()
        await self.step("Re-applying our earlier fix.")
        recovery = Recovery(source=self.plan.source, commits=record.commits)
        remedy = await self.work(recover_patch, recovery, "Recover our earlier fix")
        fix = await self.try_remedy(problem, remedy, "our earlier fix")
        return fix and fix.but(cause=next((each.cause for each in record.fixes if each.cause), ""))

    async def _push(self, problem: Problem, fix: Trial) -> None:
        self.result = self.result.but(patch=fix.patch, generated=fix.generated, concerns=fix.concerns)
        if self.view.policy.dry_run:
            merit = "can be proved by CI only" if problem.ci_only else "passes every gate"
            raise Stop(Outcome.FIXED, f"The patch ({fix.author}) {merit}. A dry run does not push it.")
        if problem.ci_only and not self.plan.own_pull:
            self.github.record = self.github.record.but(restore_to=self.github.record.restore_to or self.github.tip)
        await self.step("Pushing the fix.")
        commit = await self.github.push(account_of(fix, problem.recipe, self.result), self.budget, self.progress())
        reason = f"The fix is pushed. Waiting for CI{' and review comments' if self.view.policy.review_wait else ''}."
        self.result = publish_repair(
            self.result.but(commit=commit, reason=reason, concerns=self.github.record.concerns)
        )

    async def _follow_up(self, problem: Problem, watch: CiWait) -> Stop:
        """Red CI and review comments feed the attempts that remain."""
        the_fix = f"the fix in #{watch.pull.number}" if self.plan.own_pull else "the fix"
        while True:
            await self.step("Waiting for CI.")
            if failures := await watch.ci_failures(
                self.github.tip, earlier=(self.result.head, *self.github.record.commits)
            ):
                await self._improve(problem, failures, f"CI is red on {the_fix}.")
                continue
            self.github.record = self.github.record.but(restore_to="")
            await self.step("Waiting for review comments.")
            if not (comments := await watch.review_comments(self.github.record.commits)):
                caveat = " It is proved by CI only." if problem.ci_only else ""
                return Stop(Outcome.FIXED, f"CI is green on {the_fix}, which waits for your review.{caveat}")
            try:
                await self._improve(problem, comments, f"CI is green on {the_fix}, but a review comment is still open.")
            except Stop as stop:
                self.github.record = self.github.record.with_concerns(["A review comment was not taken up."])
                self.result = self.result.but(concerns=self.github.record.concerns)
                return Stop(Outcome.FIXED, stop.reason)

    async def _improve(self, problem: Problem, objections: tuple[str, ...], trouble: str) -> None:
        self.trials[-1] = self.trials[-1].but(objections=objections)
        try:
            fix = await fix_with_the_model(self, problem)
        except Stop as stop:
            raise Stop(stop.outcome, f"{trouble} {stop.reason}") from None
        await self._push(problem, fix)

    async def _conclude(self, outcome: Outcome) -> None:
        policy = self.view.policy
        if policy.dry_run:
            if outcome not in _NO_FINDING:
                dry_run = DryRun(**dict(dry_run_key(self.view, self.plan)), result=self.result)
                await quick(remember_dry_run, dry_run, "Remember this dry run")
            return
        if outcome in HANDS_OVER and self.github.record.restore_to not in ("", self.github.tip):
            self._add_to_reason(await take_back(self, self.github))
        await self.github.close_ledger(outcome, self.budget, self.progress())
        may_merge_fix = policy.auto_merge and policy.max_merges > 0 and not self.plan.own_pull
        if outcome == Outcome.VERIFIED or (outcome == Outcome.FIXED and may_merge_fix):
            decision = await self.github.merge()
            self.is_left_to_triage = decision.action != Action.HOLD
            if decision.action in (Action.MERGE, Action.ENQUEUE):
                is_merged = decision.action == Action.MERGE
                reason = f"{'Merged' if is_merged else 'In the merge queue'}. {decision.reason}"
                self.result = self.result.but(merged=is_merged, reason=reason)
            else:
                self._add_to_reason(decision.reason)

    async def step(self, doing: str) -> None:
        await super().step(doing)
        # Without a signal, it is the next write or call to the model that finds the pause.
        if self.pausing.was_signalled or (self.pause_of and not workflow.patched("no-pause-check-per-step")):
            await self.pausing.wait_out()

    async def record(self, budget: Budget) -> None:
        await self.github.write_ledger(budget, publish_repair(self.progress()))
        await super().record(budget)

    def _add_to_reason(self, more: str) -> None:
        self.result = self.result.but(reason=f"{self.result.reason} {more}")


def _began_dry_run(error: BaseException) -> bool:
    return isinstance(error, ActivityError) and failed_with(error, DryRunBegan)
