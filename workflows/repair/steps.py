"""The steps that every repair shares: reproduce, try without the model, then attempt, test and review."""

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from activities.faults import CannotRun, Final, NeedsModel, Refused, Superseded
from activities.git.checkout import clone
from activities.repair.attempt import attempt_fix
from activities.repair.remedies.find import find_remedy
from activities.repair.reproduce import reproduce
from activities.repair.review import review_patch
from activities.repair.verify import verify
from activities.temporal.owner import reserve_tokens, settle_tokens
from regreen.records.ledger import Budget
from regreen.records.messages import (
    Assignment,
    Candidate,
    Case,
    Ending,
    Outcome,
    Problem,
    Remedy,
    RepairResult,
    ReviewRequest,
    Symptom,
    Trial,
    Usage,
)
from regreen.records.owner import Reservation
from regreen.repair.trials import abridged, diagnosis, feedback, foundation, is_accepted
from regreen.text.wording import count
from workflows.calls import explain, failed_with, heavy, quick

WITHOUT_THE_MODEL = "without the model"
_TOO_FEW_TOKENS = 30_000  # to be worth starting an attempt on what is left of the day's budget
_OUTCOME_OF: dict[type[Final], Outcome] = {
    Superseded: Outcome.SUPERSEDED,
    Refused: Outcome.REFUSED,
    CannotRun: Outcome.CANNOT_RUN,
    NeedsModel: Outcome.NEEDS_MODEL,
}
_UNFINISHED = {
    Ending.GAVE_UP: "It gave up. Check its diagnosis: find another way, or confirm it in full for a person.",
    Ending.OUT_OF_TOKENS: "It ran out of tokens before it finished.",
    Ending.BROKE_OFF: "It broke off before it finished.",
}


class Stop(Exception):
    """Ends a repair from any depth, with an outcome and its reason."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.outcome, self.reason = outcome, reason

    @classmethod
    def after(cls, error: BaseException) -> "Stop":
        if isinstance(error, Stop):
            return error
        if is_cancelled_exception(error) or not isinstance(error, ActivityError):
            return cls(Outcome.CANCELLED, "An operator cancelled the repair.")
        known = (outcome for kind, outcome in _OUTCOME_OF.items() if failed_with(error, kind))
        return cls(next(known, Outcome.DEFERRED), explain(error))


class RepairSteps:
    """A workflow that extends this says what a step waits for, and where the budget is recorded."""

    def __init__(self, result: RepairResult) -> None:
        self.result = result
        self.budget = Budget()
        self.trials: list[Trial] = []

    @workflow.query
    def progress(self) -> RepairResult:
        return self.result.but(trials=tuple(map(abridged, self.trials)))

    async def step(self, doing: str) -> None:
        self.result = self.result.but(reason=doing)
        workflow.set_current_details(doing)

    async def record(self, budget: Budget) -> None:
        self.budget = budget

    async def reproduce(self, case: Case) -> Problem:
        """Stops unless the failure shows here too."""
        await self.step("Cloning the head, merged with its base.")
        cloned = await heavy(clone, case.source, case.source.repo, "Clone")
        case = case.but(changed_files=cloned.changed_files, conflicts=cloned.conflicts)
        await self.step("Reproducing the failure.")
        found = await heavy(reproduce, case, case.source.repo, "Reproduce the failure")
        self.result = self.result.but(
            brief=found.brief, failure=found.failure, on_base=found.on_base, on_update=found.on_update
        )
        if found.outcome or not found.recipe:
            raise Stop(found.outcome or Outcome.CANNOT_RUN, found.reason)
        return Problem(case=case, recipe=found.recipe, baseline=found.baseline)

    async def fix_without_the_model(self, problem: Problem) -> Trial | None:
        await self.step("Looking for a fix that needs no model.")
        symptom = Symptom(problem=problem, failure=self.result.failure)
        remedy = await heavy(find_remedy, symptom, self.result.repo, "Fix without the model")
        return await self.try_remedy(problem, remedy, WITHOUT_THE_MODEL)

    async def try_remedy(self, problem: Problem, remedy: Remedy | None, author: str) -> Trial | None:
        """Through the same gates as the model's work, but with no self-review, and at no cost to the budget."""
        if remedy is None:
            return None
        trial = await self.test(problem, Trial(author=author, patch=remedy.patch, change=remedy.summary))
        self.trials.append(trial)
        return trial if is_accepted(trial) else None

    async def fix_with_the_model(self, problem: Problem) -> Trial:
        """Stops when the attempts or the tokens run out."""
        policy = problem.case.policy
        while self.budget.attempts < policy.max_attempts:
            if self.budget.usage.tokens >= policy.token_budget:
                raise self._out_of_tokens(policy.token_budget)
            trial = await self._counted_attempt(problem)
            if is_accepted(trial):
                return trial
        raise Stop(
            Outcome.GAVE_UP, f"No fix held after {count(self.budget.attempts, 'attempt')}. {self.budget.diagnosis}"
        )

    async def test(self, problem: Problem, trial: Trial) -> Trial:
        await self.step(f"Testing a patch ({trial.author}) in a fresh checkout.")
        candidate = Candidate(problem=problem, patch=trial.patch)
        return trial.but(verdict=await heavy(verify, candidate, self.result.repo, f"Test: {trial.author}"))

    def finish(self, stop: Stop) -> None:
        self.result = self.result.but(outcome=stop.outcome, reason=stop.reason.strip())
        workflow.set_current_details(f"Ended: {stop.outcome}.")

    async def _counted_attempt(self, problem: Problem) -> Trial:
        """The attempt is recorded before it starts, and given back if a fault or the day's budget ends it."""
        policy, number = problem.case.policy, self.budget.attempts + 1
        await self.step(f"Attempt {number} of {policy.max_attempts}.")
        left, spent_before = policy.token_budget - self.budget.usage.tokens, self.budget.usage.tokens
        reservation = Reservation(repo=self.result.repo, id=str(workflow.uuid4()), tokens=left)
        granted = await quick(reserve_tokens, reservation, "Reserve tokens")
        try:
            if granted < min(left, _TOO_FEW_TOKENS):
                raise _daily_budget_spent()
            await self.record(self.budget.but(attempts=number))
            ending, trial = await self._attempt(problem, number, granted)
        except ActivityError as fault:
            self._pay(_spent_before(fault))
            if not is_cancelled_exception(fault):
                self.budget = self.budget.but(attempts=number - 1)
            raise
        finally:
            spent = reservation.but(tokens=self.budget.usage.tokens - spent_before)
            await quick(settle_tokens, spent, "Settle tokens")

        self.trials.append(trial)
        self.budget = self.budget.but(diagnosis=diagnosis(self.trials) or self.budget.diagnosis)
        if ending == Ending.OUT_OF_TOKENS and granted < left:
            self.budget = self.budget.but(attempts=number - 1)
            raise _daily_budget_spent()
        self.result = self.result.but(attempts=self.result.attempts + 1)
        if ending == Ending.OUT_OF_TOKENS:
            raise self._out_of_tokens(policy.token_budget)
        return trial

    async def _attempt(self, problem: Problem, number: int, allowance: int) -> tuple[Ending, Trial]:
        kept = foundation(self.trials, self.result.on_update)
        assignment = Assignment(
            problem=problem,
            brief=self.result.brief,
            patch=kept.patch if kept else "",
            feedback=feedback(self.trials, kept),
            token_allowance=allowance,
            number=number,
        )
        attempt = await heavy(attempt_fix, assignment, self.result.repo, f"Attempt {number}")
        self._pay(attempt.usage)
        trial = Trial(
            author=f"attempt {number}", **attempt.model_dump(include={"patch", "cause", "change", "transcript"})
        )

        is_new = bool(trial.patch) and all(trial.patch != earlier.patch for earlier in self.trials)
        if is_new:  # even unfinished work is tested, since the next attempt may build on it
            trial = await self.test(problem, trial)
        if attempt.ending != Ending.FINISHED:
            return attempt.ending, trial.but(objections=(_UNFINISHED[attempt.ending],))
        if not is_new:
            return attempt.ending, trial.but(objections=("The patch is the same as an earlier one.",))
        if is_accepted(trial):
            trial = await self._review(problem, trial, allowance - attempt.usage.tokens)
        return attempt.ending, trial

    async def _review(self, problem: Problem, trial: Trial, allowance: int) -> Trial:
        await self.step(f"Reviewing the patch of {trial.author}.")
        request = ReviewRequest(
            model=problem.case.policy.model,
            brief=self.result.brief,
            patch=trial.patch,
            concerns=trial.concerns,
            token_allowance=allowance,
        )
        review = await heavy(review_patch, request, self.result.repo, f"Self-review: {trial.author}")
        self._pay(review.usage)
        return trial if review.approved else trial.but(objections=review.objections or ("The self-review refused it.",))

    def _pay(self, usage: Usage) -> None:
        self.budget = self.budget.but(usage=self.budget.usage + usage)
        self.result = self.result.but(usage=self.result.usage + usage)

    def _out_of_tokens(self, token_budget: int) -> Stop:
        ran_out = f"The budget of {count(token_budget, 'token')} ran out; raise token_budget to go on."
        return Stop(Outcome.GAVE_UP, f"{ran_out} {self.budget.diagnosis}")


def _spent_before(fault: ActivityError) -> Usage:
    """Uncounted, a fault that recurs late in each attempt would cost tokens at every scan, with no end."""
    details = fault.cause.details if isinstance(fault.cause, ApplicationError) else ()
    return Usage.model_validate(details[0]) if details else Usage()


def _daily_budget_spent() -> Stop:
    return Stop(Outcome.DEFERRED, "Today's token budget (daily_token_budget) is spent or reserved.")
