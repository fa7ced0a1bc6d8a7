"""Bun, from its own npm package, really installing and testing."""

import pytest

from regreen.records.messages import Tally
from tests.support.projects import APP_JS, CASES_JS, FIXED_APP_JS, NODE_UPDATE, Project, package_json, workflow

CI = workflow({"uses": "oven-sh/setup-bun@v2", "with": {"bun-version": "latest"}}, "bun install", "bun test")


@pytest.mark.parametrize("ci", [pytest.param({}, id="no workflow"), pytest.param(CI, id="CI", marks=pytest.mark.slow)])
def test_a_break_is_reproduced_and_its_fix_proven(folder, ci):
    files = {"app.js": APP_JS, "app.test.js": CASES_JS, "package.json": package_json("3.4.0", test="bun test")}
    locking = ("bun install --lockfile-only", "bun.lock")
    project = Project(folder, NODE_UPDATE, files | ci).lock(*locking, bun="")
    project.bump({"package.json": package_json("8.3.2", test="bun test")}).lock(*locking, bun="")
    found = project.reproduce()
    assert found.outcome is None, found.reason + found.failure
    assert found.recipe.install[0].command.startswith("bun install")
    assert (found.on_base, found.on_update) == (Tally(passed=2), Tally(passed=1, failed=1))
    assert found.baseline.versions == {"uuid": "8.3.2"}
    verdict = project.verify({"app.js": FIXED_APP_JS})
    assert (verdict.violations, verdict.failure, verdict.concerns, verdict.tests) == ((), "", (), Tally(passed=2))
