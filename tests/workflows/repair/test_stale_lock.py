"""A green pull request that leaves its lock file behind, with the real npm."""

import json

import pytest

from regreen.records.messages import Outcome
from tests.support.broken_update import REPO

WORKFLOW = (
    "name: CI\non: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: node --test\n"
)
LOCK = {
    "lockfileVersion": 3,
    "packages": {"": {"dependencies": {"ms": "^1.0.0"}}, "node_modules/ms": {"version": "1.0.0"}},
}


def add_update(stand_ins, version):
    def manifest(wanted):
        return json.dumps({"scripts": {"test": "node --test"}, "dependencies": {"ms": wanted}}, indent=2) + "\n"

    files = {
        ".github/workflows/ci.yml": WORKFLOW,
        "package.json": manifest("^1.0.0"),
        "package-lock.json": json.dumps(LOCK, indent=2) + "\n",
        "test.js": 'require("node:test")("runs", () => {});\n',
    }
    update = {"title": f"Bump ms from 1.0.0 to {version}", "changes": {"package.json": manifest(f"^{version}")}}
    return stand_ins.github.add(REPO, contents=files, pull=[update]).pulls[1]


async def test_it_gets_the_lock_file_without_the_model(regreen, stand_ins):
    pull = add_update(stand_ins, "2.1.1")
    result = await regreen.scan_and_repair()
    assert result.outcome == Outcome.FIXED, result.reason
    assert '"version": "2.1.1"' in pull.repo.read("package-lock.json", pull.head)
    assert "waits for your review" in (await regreen.scan()).reason
    assert stand_ins.gemini.calls == []


@pytest.mark.slow
async def test_the_model_is_not_asked_for_a_lock_file_that_no_tool_can_make(regreen, stand_ins):
    add_update(stand_ins, "999.0.0")
    result = await regreen.scan_and_repair()
    assert (result.outcome, stand_ins.gemini.calls) == (Outcome.GAVE_UP, []), result.reason
    assert (await regreen.scan()).action == "hold"
