"""From a red pull request to a pushed fix, or to a person."""

import pytest
from pydantic import SecretStr

from regreen.records.messages import Outcome
from rehearsal.replies import (
    approve,
    blocked,
    cut_off,
    empty,
    error,
    finish,
    give_up,
    malformed,
    object_to,
    rate_limited,
    read,
    write,
)
from tests.support.broken_update import (
    APP,
    FILES,
    FIXED_APP,
    REPO,
    add_broken_update,
    attempts_recorded,
    ledger_of,
    right,
    wrong,
)
from tests.support.histories import opened_history


async def test_a_failure_and_an_objection_each_feed_the_next_attempt_and_the_fix_is_held(regreen, stand_ins):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    update = pull.head
    stand_ins.gemini.script(
        attempts=[wrong("simplejson"), right("TODO"), right()], reviews=[object_to("A stray TODO."), approve()]
    )
    stand_ins.gemini.fail_once(rate_limited(0.2))

    result = await regreen.scan_and_repair()

    assert (result.outcome, result.attempts, result.concerns) == (Outcome.FIXED, 3, ())
    first, second, third = {
        call.attempt: call.opening for call in stand_ins.gemini.calls_about(REPO) if call.attempt
    }.values()
    assert "no attribute 'json'" in first
    assert "no attribute 'simplejson'" in second
    assert "A stray TODO." in third
    assert "in a new way" in stand_ins.gemini.calls[-1].opening  # the review sees what the first attempt saw
    assert pull.commits == [update, result.commit]
    assert pull.repo.read("app.py", pull.head) == FIXED_APP
    assert ledger_of(pull).budgets["itsdangerous 2.1.2"].usage == result.usage
    assert result.usage.calls == len(stand_ins.gemini.calls_about(REPO)) == 6
    for told in (
        "dropped",
        "Use the standard library.",
        "| Update alone | 0 | 1 |",
        "| Update and fix | 1 | 0 |",
        "3 of 3",
    ):
        assert told in pull.comments[0].body

    stored = await opened_history(regreen.client, regreen.running)
    assert "Use the standard library." in stored
    assert not any(secret in stored for secret in stand_ins.settings.secrets())

    writes = len(github.writes)
    assert "waits for your review" in (await regreen.scan()).reason
    assert (len(github.writes), len(github.written("push")), pull.merged) == (writes, 1, False)


@pytest.mark.slow
async def test_the_budget_belongs_to_the_update(regreen, stand_ins):
    stand_ins.registry.catalogue.publish("itsdangerous", "2.2.0")
    github, pull = stand_ins.github, add_broken_update(stand_ins, ci="fail")
    stand_ins.gemini.script(attempts=[[give_up("It needs a design decision.")]])

    assert (await regreen.scan_and_repair()).outcome == Outcome.GAVE_UP
    assert [call.attempt for call in stand_ins.gemini.calls] == [1, 2, 3]
    assert "It needs a design decision." in pull.comments[0].body
    assert (await regreen.scan()).action == "hold"

    github.push_to_base(pull.repo, {"README.md": "Hello.\n"})
    github.force_push(pull)
    assert (await regreen.scan_and_repair()).outcome == Outcome.GAVE_UP
    assert len(stand_ins.gemini.calls) == attempts_recorded(pull) == 3
    assert "It needs a design decision." in pull.comments[0].body

    pull.title = "Bump itsdangerous from 2.0.1 to 2.2.0"
    github.force_push(pull, {"requirements.txt": "itsdangerous==2.2.0\n"}, pull.title)
    assert (await regreen.scan_and_repair(max_attempts=1)).attempts == 1
    assert not github.written("push")


@pytest.mark.slow
async def test_retry_renews_the_budget_even_of_a_tampered_ledger_and_passes_on_its_hint(regreen, stand_ins):
    pull = add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[[give_up()]])
    await regreen.scan_and_repair(max_attempts=1)
    stand_ins.github.edit(pull.comments[0], pull.comments[0].body + "\nA note.")
    assert "edited by someone else" in (await regreen.scan()).reason
    assert (await regreen.repair()).outcome == Outcome.REFUSED

    result = await regreen.repair(fresh_budget=True, flags={"max_attempts": 1, "hint": "Try the standard library."})

    assert result.attempts == attempts_recorded(pull) == 1
    assert "Try the standard library." in stand_ins.gemini.calls[-1].opening
    assert "A note." not in pull.comments[0].body


async def test_retry_frees_a_green_pull_request_from_a_tampered_ledger(regreen, stand_ins):
    edited = {"author": "regreen-bot", "editor": "sam", "body": "<!-- regreen-ledger e30= -->"}
    add_broken_update(stand_ins, pull={"checks": [{"name": "test", "conclusion": "success"}], "comments": [edited]})
    assert "regreen retry" in (await regreen.scan()).reason

    await regreen.repair(fresh_budget=True)

    assert (await regreen.scan()).action == "merge"


@pytest.mark.slow
async def test_a_fault_gives_back_the_attempt_but_not_its_tokens(regreen, stand_ins):
    pull = add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[[read("app.py"), error(403, "PERMISSION_DENIED", "The key was revoked.")]])

    result = await regreen.repair()

    [budget] = ledger_of(pull).budgets.values()
    assert (result.outcome, budget.attempts, budget.usage.calls) == (Outcome.NEEDS_MODEL, 0, 1)


@pytest.mark.slow
async def test_unusable_replies_are_never_success(regreen, stand_ins):
    add_broken_update(stand_ins)
    [whole] = right()
    stand_ins.gemini.script(attempts=[[empty(), malformed(), cut_off(whole)], [write("app.py", FIXED_APP), blocked()]])

    result = await regreen.repair(flags={"max_attempts": 2})

    assert (result.outcome, result.attempts) == (Outcome.GAVE_UP, 2)
    assert not stand_ins.github.written("push")


@pytest.mark.slow
async def test_a_cheat_is_fed_back_and_not_built_on(regreen, stand_ins):
    pull = add_broken_update(stand_ins)
    undo = [write("requirements.txt", FILES["requirements.txt"]) + finish()]
    stand_ins.gemini.script(attempts=[undo, right()])

    result = await regreen.repair()

    assert result.trials[0].verdict.violations[0] in stand_ins.gemini.calls[2].opening
    assert pull.repo.read("requirements.txt", result.commit) == "itsdangerous==2.1.2\n"


@pytest.mark.slow
async def test_a_missing_key_and_the_daily_budget_spend_no_attempt(regreen, stand_ins):
    pull, with_key = add_broken_update(stand_ins), stand_ins.settings
    stand_ins.settings = with_key.but(gemini_api_key=None)
    result = await regreen.scan_and_repair()
    assert (result.outcome, attempts_recorded(pull)) == (Outcome.NEEDS_MODEL, 0)
    assert "GEMINI_API_KEY" in (await regreen.scan()).reason

    stand_ins.settings = with_key.but(daily_token_budget=1_000)
    result = await regreen.scan_and_repair()
    assert (result.outcome, attempts_recorded(pull)) == (Outcome.DEFERRED, 0)
    assert "daily_token_budget" in (await regreen.scan()).reason
    assert not stand_ins.gemini.calls


@pytest.mark.slow
async def test_the_token_budget_is_never_passed(regreen, stand_ins):
    add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[[read("app.py")]])

    result = await regreen.repair(flags={"token_budget": 40_000})

    assert (result.outcome, result.attempts) == (Outcome.GAVE_UP, 1)
    assert "token_budget" in result.reason
    assert 0 < result.usage.tokens <= 40_000


async def test_a_dry_run_writes_nothing_and_pays_once(regreen, stand_ins):
    add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[right()])

    first = await regreen.scan_and_repair(dry_run=True)
    second = await regreen.scan_and_repair(dry_run=True)

    assert first.outcome == second.outcome == Outcome.FIXED
    assert "+import json" in first.patch
    assert second.patch == first.patch
    assert len(stand_ins.gemini.calls) == first.usage.calls == 2
    assert not stand_ins.github.writes


@pytest.mark.slow
async def test_a_failure_that_does_not_reproduce_gets_one_rerun_and_no_change(regreen, stand_ins):
    pull = add_broken_update(stand_ins, contents=FILES | {"app.py": FIXED_APP})

    assert (await regreen.scan_and_repair()).outcome == Outcome.NOT_REPRODUCED
    _, rerun = pull.repo.checks(pull.head)[-1]
    rerun.status, rerun.conclusion, rerun.started = "completed", "failure", pull.created

    assert (await regreen.scan()).action == "hold"
    assert [write.kind for write in stand_ins.github.writes] == ["rerun", "comment"]
    assert not stand_ins.gemini.calls


@pytest.mark.slow
async def test_a_base_that_fails_alike_costs_nothing(regreen, stand_ins):
    pull = add_broken_update(stand_ins, contents=FILES | {"app.py": APP.replace("return", "return 1 +")})

    assert (await regreen.repair(flags={"prove_in_ci": False})).outcome == Outcome.CANNOT_RUN
    assert (attempts_recorded(pull), stand_ins.gemini.calls) == (0, [])


@pytest.mark.slow
async def test_a_wrong_key_heals_at_the_next_scan_once_it_is_replaced(regreen, stand_ins):
    add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[right()])
    stand_ins.gemini.key = "the-only-key-that-works"
    assert (await regreen.scan_and_repair()).outcome == Outcome.NEEDS_MODEL
    assert (await regreen.scan()).action == "hold"

    stand_ins.settings = stand_ins.settings.but(gemini_api_key=SecretStr(stand_ins.gemini.key))

    assert (await regreen.scan_and_repair()).outcome == Outcome.FIXED
