"""`--standalone-fix`, `--fix-base`, and verifying a green pull request."""

from datetime import timedelta

import pytest

from regreen.records.messages import Outcome
from tests.support.broken_update import APP, FILES, FIXED_APP, RED, UPDATE, add_broken_update, right

GREEN = {"checks": [{"name": "test", "conclusion": "success"}]}


async def test_a_standalone_fix_is_one_pull_request_that_is_never_merged(regreen, stand_ins):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    update = pull.head
    stand_ins.set_policy(standalone_fix=True, auto_merge=True)
    stand_ins.gemini.script(attempts=[right()])
    github.faults.fail(r"POST .*/pulls$", after=True)

    result = await regreen.scan_and_repair()

    ours = pull.repo.pulls[2]
    assert (result.outcome, pull.head, ours.commits) == (Outcome.FIXED, update, [update, result.commit])
    assert "Use the standard library." in ours.body
    assert "#2" in (await regreen.scan()).reason
    assert "#2" in (await regreen.repair(fresh_budget=True)).reason
    github.close(ours)
    assert (await regreen.repair(fresh_budget=True)).outcome == Outcome.GAVE_UP
    assert [len(github.written(kind)) for kind in ("push", "open", "merge")] == [1, 1, 0]


async def test_a_red_base_gets_one_pull_request_that_is_never_merged(regreen, stand_ins):
    broken = FILES | {"app.py": APP.replace(".json.", ".yaml.")}
    github, pull = stand_ins.github, add_broken_update(stand_ins, contents=broken, base_checks=RED)
    base = pull.repo.tip()
    assert "fix_base" in (await regreen.scan()).reason
    stand_ins.set_policy(fix_base=True, auto_merge=True)
    stand_ins.gemini.script(attempts=[right()])

    result = await regreen.scan_and_repair()

    ours = pull.repo.pulls[2]
    assert (result.outcome, ours.commits, pull.repo.tip()) == (Outcome.FIXED, [result.commit], base), result.reason
    assert pull.repo.read("requirements.txt", ours.head) != UPDATE["requirements.txt"]
    assert "#2" in (await regreen.scan()).reason
    assert [len(github.written(kind)) for kind in ("push", "open", "merge")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("app", "outcome"),
    [pytest.param(FIXED_APP, Outcome.VERIFIED, id="passes"), pytest.param(APP, Outcome.FAILS_LOCALLY, id="fails")],
)
async def test_verify_all_merges_only_what_passes_here_too(regreen, stand_ins, app, outcome):
    pull = add_broken_update(stand_ins, contents=FILES | {"app.py": app}, pull=GREEN)

    result = await regreen.scan_and_repair(verify_all=True)

    assert (result.outcome, pull.merged) == (outcome, outcome == Outcome.VERIFIED)
    assert pull.merged or (await regreen.scan(verify_all=True)).action == "hold"
    assert (stand_ins.github.written("push"), stand_ins.gemini.calls) == ([], [])


@pytest.mark.parametrize(
    ("app", "is_merged"), [(FIXED_APP, True), pytest.param(APP, False, marks=pytest.mark.slow)], ids=["passes", "fails"]
)
async def test_where_dependabot_cannot_be_asked_the_merged_result_is_verified(regreen, stand_ins, app, is_merged):
    github, pull = stand_ins.github, add_broken_update(stand_ins, pull=GREEN, contents=FILES | {"app.py": FIXED_APP})
    github.push_to_base(pull.repo, {"requirements-dev.txt": "# None yet.\n", "app.py": app})
    github.comment(pull, "@dependabot rebase", "regreen-bot")
    github.comment(pull, "Sorry, only users with push access can use that command.", "dependabot[bot]")
    pull.comments[0].created += timedelta(seconds=2)

    result = await regreen.scan_and_repair()

    assert pull.merged == is_merged, result.reason
    assert is_merged or "GITHUB_USER_TOKEN" in (await regreen.scan()).reason
