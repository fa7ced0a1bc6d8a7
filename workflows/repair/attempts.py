"""The model's attempts: each is counted, paid for, tested and reviewed."""

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from activities.repair.attempt import attempt_fix
from activities.repair.review import review_patch
from activities.temporal.owner import reserve_tokens, settle_tokens
from regreen.records.messages import Assignment, Ending, Outcome, Problem, ReviewRequest, Trial, Usage
from regreen.records.owner import Reservation
from regreen.repair.endings import Stop
from regreen.repair.trials import diagnosis, feedback, foundation, is_accepted, unjudged_proof
from regreen.text.wording import count
from workflows.calls import quick
from workflows.repair.steps import Repair

_TOO_FEW_TOKENS = 30_000  # to be worth starting an attempt on what is left of the day's budget
_DAY_SPENT = "Today's token budget (daily_token_budget) is spent or reserved."
_UNFINISHED = {
    Ending.GAVE_UP: "It gave up. Check its diagnosis: find another way, or confirm it in full for a person.",
    Ending.OUT_OF_TOKENS: "It ran out of tokens before it finished.",
    Ending.BROKE_OFF: "It broke off before it finished.",
}


async def fix_with_the_model(repair: Repair, problem: Problem) -> Trial:
    """Stops when the attempts or the tokens run out."""
    policy = problem.case.policy
    while repair.budget.attempts < policy.max_attempts:
        has_tokens = repair.budget.usage.tokens < policy.token_budget
        if not has_tokens or await _counted_attempt(repair, problem) == Ending.OUT_OF_TOKENS:
            ran_out = f"The budget of {count(policy.token_budget, 'token')} ran out; raise token_budget to go on."
            raise Stop(Outcome.GAVE_UP, f"{ran_out} {repair.budget.diagnosis}")
        if is_accepted(repair.trials[-1]):
            return repair.trials[-1]
    spent = count(repair.budget.attempts, "attempt")
    raise Stop(Outcome.GAVE_UP, f"No fix held after {spent}. {repair.budget.diagnosis}")


async def _counted_attempt(repair: Repair, problem: Problem) -> Ending:
    """The attempt is recorded before it starts, and given back if a fault or the day's budget ends it."""
    policy, number, spent_before = problem.case.policy, repair.budget.attempts + 1, repair.budget.usage.tokens
    await repair.step(f"Attempt {number} of {policy.max_attempts}.")
    left = policy.token_budget - spent_before
    wanted = Reservation(repo=repair.result.repo, id=str(workflow.uuid4()), tokens=left, pause_of=repair.pause_of)
    granted = await repair.pausing.around(lambda: quick(reserve_tokens, wanted, "Reserve tokens"))
    try:
        if granted < min(left, _TOO_FEW_TOKENS):
            raise Stop(Outcome.DEFERRED, _DAY_SPENT)
        await repair.record(repair.budget.but(attempts=number))
        ending, trial = await _attempt(repair, problem, number, granted)
    except ActivityError as fault:
        # Uncounted, a fault that recurs late in each attempt would cost tokens at every scan, with no end.
        if isinstance(fault.cause, ApplicationError) and fault.cause.details:
            _pay(repair, Usage.model_validate(fault.cause.details[0]))
        if not is_cancelled_exception(fault):
            repair.budget = repair.budget.but(attempts=number - 1)
        raise
    finally:
        await quick(settle_tokens, wanted.but(tokens=repair.budget.usage.tokens - spent_before), "Settle tokens")

    repair.trials.append(trial)
    repair.budget = repair.budget.but(diagnosis=diagnosis(repair.trials) or repair.budget.diagnosis)
    if ending == Ending.OUT_OF_TOKENS and granted < left:
        repair.budget = repair.budget.but(attempts=number - 1)
        raise Stop(Outcome.DEFERRED, _DAY_SPENT)
    repair.result = repair.result.but(attempts=repair.result.attempts + 1)
    return ending


async def _attempt(repair: Repair, problem: Problem, number: int, allowance: int) -> tuple[Ending, Trial]:
    kept = foundation(repair.trials, repair.result.on_update)
    assignment = Assignment(
        problem=problem,
        brief=repair.result.brief,
        patch=kept.patch if kept else "",
        feedback=feedback(repair.trials, kept),
        evidence=repair.trials[-1].evidence if repair.trials else (),
        token_allowance=allowance,
        number=number,
    )
    attempt = await repair.work(attempt_fix, assignment, f"Attempt {number}")
    _pay(repair, attempt.usage)
    trial = Trial(
        author=f"attempt {number}", **attempt.model_dump(include={"patch", "cause", "change", "evidence", "transcript"})
    )

    # Even unfinished work is tested, since the next attempt may build on it.
    if trial.patch and all(trial.patch != earlier.patch for earlier in repair.trials):
        trial = await repair.test(problem, trial)
    elif (proof := unjudged_proof(repair.trials, trial.patch)) and workflow.patched("keep-a-proven-patch"):
        trial = trial.but(verdict=proof)
    if attempt.ending != Ending.FINISHED:
        trial = trial.but(objections=(_UNFINISHED[attempt.ending],), is_unjudged=True)
    elif trial.verdict is None:
        trial = trial.but(objections=("The patch is the same as an earlier one.",))
    elif trial.verdict.passed:
        trial = await _review(repair, assignment, trial, allowance - attempt.usage.tokens)
    return attempt.ending, trial


async def _review(repair: Repair, assignment: Assignment, trial: Trial, allowance: int) -> Trial:
    await repair.step(f"Reviewing the patch of {trial.author}.")
    request = ReviewRequest(
        pause_of=repair.pause_of,
        model=assignment.problem.case.policy.model,
        brief=assignment.brief,
        feedback=assignment.feedback,
        evidence=trial.evidence,
        cause=trial.cause,
        change=trial.change,
        patch=trial.patch,
        concerns=trial.concerns,
        token_allowance=allowance,
    )
    review = await repair.pausing.around(lambda: repair.work(review_patch, request, f"Self-review: {trial.author}"))
    _pay(repair, review.usage)
    if review.approved:
        return trial
    return trial.but(objections=review.objections or ("The self-review refused it.",), is_unjudged=review.is_unusable)


def _pay(repair: Repair, usage: Usage) -> None:
    repair.budget = repair.budget.but(usage=repair.budget.usage + usage)
    repair.result = repair.result.but(usage=repair.result.usage + usage)
