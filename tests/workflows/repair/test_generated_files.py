"""Files that CI rebuilds and compares reach the branch, but never the history."""

import pytest

from regreen.records.messages import Outcome
from rehearsal.replies import approve
from tests.support.broken_update import APP, FIXED_APP, add_broken_update, right
from tests.support.bundles import COPIES, STALE, bundling_the_version, project
from tests.support.histories import opened_history


def bundle_on_branch(pull):
    return pull.repo.read("dist/bundle.txt", pull.head)


async def test_a_stale_bundle_of_any_size_is_regenerated_without_the_model(regreen, stand_ins):
    pull = add_broken_update(stand_ins, contents=bundling_the_version(), pull={"checks": STALE})

    result = await regreen.repair(flags={"auto_merge": True})

    assert (result.outcome, result.usage.calls, result.merged) == (Outcome.FIXED, 0, False), result.reason
    assert any("regenerated" in concern for concern in result.concerns)
    assert bundle_on_branch(pull).count("2.1.2") == COPIES
    assert "+bundled itsdangerous" not in await opened_history(regreen.client, regreen.running)


@pytest.mark.slow
async def test_a_bundle_that_comes_out_otherwise_before_the_push_is_not_pushed(regreen, stand_ins):
    contents = bundling_the_version(" + os.getcwd() * (itsdangerous.__version__ > '2.1')")
    pull = add_broken_update(stand_ins, contents=contents, pull={"checks": STALE})
    update = pull.head

    result = await regreen.repair()

    assert (result.outcome, pull.head) == (Outcome.REFUSED, update)
    assert "does not generate the same files twice" in result.reason


@pytest.mark.slow
async def test_a_bundle_that_only_the_fix_makes_stale_goes_with_it(regreen, stand_ins):
    pull = add_broken_update(stand_ins, contents=project("print(open('app.py').read(), end='')\n", APP, APP))
    stand_ins.gemini.script(attempts=[right()], reviews=[approve()])

    result = await regreen.repair()

    assert result.outcome == Outcome.FIXED, result.reason
    assert bundle_on_branch(pull) == FIXED_APP
