"""Files that CI rebuilds and compares reach the branch, but never the history."""

import pytest

from regreen.records.messages import MAX_PATCH_BYTES, Outcome
from rehearsal.replies import approve
from tests.support.broken_update import APP, FILES, FIXED_APP, WORKFLOW, add_broken_update, right
from tests.support.histories import opened_history

COPIES = MAX_PATCH_BYTES // 20
COMPARING_JOB = """\
  bundle:
    runs-on: ubuntu-latest
    steps:
      - run: uv pip install -r requirements.txt
      - run: python build.py > dist/bundle.txt
      - run: git diff --exit-code --stat
"""
STALE = [{"name": "bundle", "conclusion": "failure", "log": "1 file changed"}]


def project(build, bundle, app):
    workflow = WORKFLOW + COMPARING_JOB
    return FILES | {".github/workflows/ci.yml": workflow, "app.py": app, "build.py": build, "dist/bundle.txt": bundle}


def bundling_the_version(more=""):
    build = (
        f"import itsdangerous, os\nprint(f'bundled itsdangerous {{itsdangerous.__version__}}\\n' * {COPIES}{more})\n"
    )
    return project(build, "bundled itsdangerous 2.0.1\n" * COPIES + "\n", FIXED_APP)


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
