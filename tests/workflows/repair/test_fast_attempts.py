"""Every branch of the model's attempts and of their budgets, with fake activities."""

import asyncio

import pytest
from temporalio.exceptions import ApplicationError, CancelledError

from regreen.records.ledger import Budget, Record
from regreen.records.messages import Ending, Outcome, Remedy, Usage, Verdict
from regreen.triage.ci import Light
from tests.support.fake_repair import ATTEMPT_TOKENS, FAILS, REVIEW_TOKENS, attempt, review

UNUSABLE = review("The self-review gave no usable answer.", is_unusable=True)


def spent(attempts=0, tokens=0, update="attrs 23.1.1"):
    budget = Budget(attempts=attempts, usage=Usage(input_tokens=tokens), diagnosis="An old diagnosis.")
    return {"ledger": Record(budgets={update: budget})}


async def test_an_attempt_is_recorded_before_it_starts_and_its_commit_before_the_push(fake):
    result = await fake.run()

    assert (result.outcome, result.attempts, result.patch) == (Outcome.FIXED, 1, "patch 1")
    assert result.usage.tokens == fake.budget.usage.tokens == ATTEMPT_TOKENS + REVIEW_TOKENS
    assert [each.tokens for each in fake.calls_to("settle_tokens")] == [result.usage.tokens]
    steps = ["write_ledger", "attempt_fix", "verify", "review_patch", "write_ledger", "push", "write_ledger"]
    assert [name for name, _ in fake.calls if name in steps] == steps
    first, second, _ = (entry.record for entry in fake.calls_to("write_ledger"))
    assert (first.budgets["attrs 23.1.1"].attempts, second.commits) == (1, (result.commit,))


async def test_a_remedy_that_passes_costs_nothing(fake):
    fake.script(find_remedy=[Remedy(patch="formatted", summary="Ran the formatter.")])

    assert (await fake.run()).patch == "formatted"
    assert fake.budget == Budget()
    assert not fake.calls_to("review_patch")


async def test_a_remedy_that_helps_is_built_on(fake):
    fake.script(find_remedy=[Remedy(patch="formatted", summary="")], verify=[FAILS])

    assert (await fake.run()).attempts == 1
    assert fake.calls_to("attempt_fix")[0].patch == "formatted"


@pytest.mark.parametrize(
    ("script", "told", "built_on"),
    [
        ({"verify": [FAILS]}, "still red", "patch 1"),
        ({"verify": [Verdict(failure="Worse.")]}, "Worse.", ""),
        ({"verify": [Verdict(violations=("It undoes the update.",))]}, "undoes", ""),
        ({"review_patch": [review("A stray TODO.")]}, "stray TODO", "patch 1"),
        ({"review_patch": [review().but(approved=False)]}, "refused it", "patch 1"),
        ({"attempt_fix": [attempt("", Ending.GAVE_UP)]}, "It gave up", ""),
        ({"attempt_fix": [attempt("half", Ending.BROKE_OFF)]}, "broke off", "half"),
    ],
)
async def test_what_became_of_an_attempt_feeds_the_next(fake, script, told, built_on):
    fake.script(**script)

    result = await fake.run()

    second = fake.calls_to("attempt_fix")[1]
    assert (result.attempts, result.patch, second.patch) == (2, "patch 2", built_on)
    assert told in second.feedback


@pytest.mark.parametrize("limit", [1, 3, 5])
async def test_it_gives_up_with_the_last_diagnosis_when_the_attempts_are_spent(fake, limit):
    fake.script(verify=[FAILS] * limit)

    result = await fake.run({"max_attempts": limit})

    assert (result.outcome, result.attempts, fake.budget.attempts) == (Outcome.GAVE_UP, limit, limit)
    assert f"Cause {limit}." in fake.ledger.reason
    assert not fake.calls_to("push")


@pytest.mark.parametrize(
    ("endings", "reviews"),
    [
        ([Ending.BROKE_OFF], []),
        ([Ending.GAVE_UP], []),
        ([Ending.FINISHED], [UNUSABLE]),
        ([Ending.BROKE_OFF, Ending.BROKE_OFF], []),
        ([Ending.BROKE_OFF, Ending.FINISHED], [UNUSABLE]),
    ],
)
async def test_a_proven_patch_is_reviewed_and_kept_when_a_later_attempt_finishes_with_it(fake, endings, reviews):
    fake.script(attempt_fix=[attempt("proven", ending) for ending in (*endings, Ending.FINISHED)], review_patch=reviews)

    result = await fake.run()

    assert (result.outcome, result.patch, result.attempts) == (Outcome.FIXED, "proven", len(endings) + 1)
    assert (len(fake.calls_to("verify")), len(fake.calls_to("review_patch"))) == (1, len(reviews) + 1)


@pytest.mark.parametrize(
    ("first", "second", "script"),
    [
        (Ending.FINISHED, Ending.FINISHED, {"verify": [FAILS]}),
        (Ending.BROKE_OFF, Ending.FINISHED, {"verify": [FAILS]}),
        (Ending.FINISHED, Ending.BROKE_OFF, {"review_patch": [review("Wrong.")]}),
        (Ending.BROKE_OFF, Ending.FINISHED, {"review_patch": [review("Wrong.")]}),
    ],
)
async def test_a_patch_that_was_found_at_fault_gets_no_second_chance(fake, first, second, script):
    fake.script(attempt_fix=[attempt("same", first), attempt("same", second), attempt("same")], **script)

    result = await fake.run()

    assert result.outcome == Outcome.GAVE_UP
    assert result.trials[-1].objections == ("The patch is the same as an earlier one.",)


async def test_a_patch_that_ci_failed_is_not_pushed_again(fake):
    fake.script(
        attempt_fix=[attempt("same", Ending.BROKE_OFF), attempt("same"), attempt("same")],
        read_pull_status=[fake.status(), fake.status(Light.RED)],
    )

    assert (await fake.run()).outcome == Outcome.GAVE_UP
    assert len(fake.calls_to("push")) == 1


async def test_a_patch_that_no_attempt_finished_is_never_pushed(fake):
    fake.script(attempt_fix=[attempt("proven", Ending.BROKE_OFF)] * 3)

    assert (await fake.run()).outcome == Outcome.GAVE_UP
    assert not fake.calls_to("push")


@pytest.mark.parametrize(
    ("pull", "fresh_budget", "was_reset", "numbers"),
    [
        (spent(attempts=2), False, False, [3]),
        (spent(attempts=3), False, False, []),
        (spent(tokens=10**9), False, False, []),
        (spent(attempts=3), True, False, [1]),
        (spent(attempts=3), False, True, [1]),
        (spent(attempts=3, update="attrs 23.1.0"), False, False, [1]),
    ],
)
async def test_the_budget_belongs_to_the_update_until_a_retry_or_a_reset(fake, pull, fresh_budget, was_reset, numbers):
    fake.script(was_reset=[was_reset])

    result = await fake.run(pull=pull, fresh_budget=fresh_budget)

    assert [each.number for each in fake.calls_to("attempt_fix")] == numbers
    assert result.outcome == (Outcome.FIXED if numbers else Outcome.GAVE_UP)
    assert ("An old diagnosis." in result.reason) == (not numbers)


async def test_each_call_to_the_model_is_allowed_only_what_is_left(fake):
    fake.script(verify=[FAILS])

    await fake.run({"token_budget": 50_000}, spent(tokens=10_000))

    asked = fake.calls_to("attempt_fix") + fake.calls_to("review_patch")
    assert [each.token_allowance for each in asked] == [40_000, 39_000, 38_000]


@pytest.mark.parametrize("ending", [Ending.OUT_OF_TOKENS, Ending.GAVE_UP])
async def test_it_gives_up_when_the_tokens_are_spent(fake, ending):
    fake.script(attempt_fix=[attempt("", ending, tokens=50_000 if ending == Ending.GAVE_UP else 45_000)])

    result = await fake.run({"token_budget": 50_000})

    assert (result.outcome, result.attempts) == (Outcome.GAVE_UP, 1)
    assert "raise token_budget" in result.reason


@pytest.mark.parametrize(("granted", "used"), [(0, 0), (29_999, 0), (30_000, ATTEMPT_TOKENS)])
async def test_the_daily_budget_defers_a_repair_and_spends_no_attempt(fake, granted, used):
    fake.script(reserve_tokens=[granted], attempt_fix=[attempt("", Ending.OUT_OF_TOKENS)])

    result = await fake.run()

    assert (result.outcome, fake.budget.attempts, fake.budget.usage.tokens) == (Outcome.DEFERRED, 0, used)
    assert fake.ledger.retry_after > fake.now
    assert [each.tokens for each in fake.calls_to("settle_tokens")] == [used]


@pytest.mark.parametrize(("step", "tokens"), [("attempt_fix", 70), ("review_patch", ATTEMPT_TOKENS + 70)])
async def test_a_fault_gives_back_the_attempt_but_not_its_tokens(fake, step, tokens):
    fake.script(**{step: [ApplicationError("Gemini is down.", {"input_tokens": 70})]})

    assert (await fake.run()).outcome == Outcome.DEFERRED
    assert (fake.budget.attempts, fake.budget.usage.tokens) == (0, tokens)
    assert [each.tokens for each in fake.calls_to("settle_tokens")] == [tokens]


async def test_a_cancelled_attempt_still_counts(fake):
    fake.script(attempt_fix=[CancelledError()])

    with pytest.raises(asyncio.CancelledError):
        await fake.run()

    assert (fake.ledger.outcome, fake.budget.attempts) == (Outcome.CANCELLED, 1)
