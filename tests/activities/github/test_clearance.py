"""What is read from GitHub to judge a push."""

import pytest

from activities.context import activity_context
from activities.github import reading
from activities.github.clearance import clear_push
from regreen.fleet.mode import Controls, mode_of
from regreen.records.messages import Source
from regreen.repair.approval import PushRequest
from regreen.repair.plan import Plan
from tests.support.broken_update import FILES, REPO, WITH_A_SECRET, add_broken_update

NO_LOG = [{"name": "test", "conclusion": "success", "log_expired": True}]
CALLER = "on: pull_request\njobs: {a: {uses: acme/shared/.github/workflows/a.yml@main, secrets: inherit}}"
CALLED = "on: workflow_call\njobs: {a: {steps: [{run: tox, env: {A: '${{ secrets.NPM_TOKEN }}'}}]}}"


@pytest.fixture
def clear(stand_ins, monkeypatch):
    def clear(pull):
        source = Source(repo=REPO, head=pull.head, base=pull.repo.tip())
        plan = Plan(source=source, budget_key="", failing=(), is_broken=True, message="")
        wanted = PushRequest(repo=REPO, number=1, head=pull.head, plan=plan, parent=pull.head, paths=None, patch_id="a")
        with activity_context(stand_ins.settings):
            return clear_push(wanted)

    monkeypatch.setattr(reading, "mode_now", lambda settings, repo, flags: mode_of(repo, settings, Controls(), flags))
    return clear


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, ""),
        ({"default_token": "write"}, "would get a writable token"),
        ({"base_checks": NO_LOG}, "default could not be read"),
        ({"base_checks": NO_LOG, "admin": True}, ""),
        ({"base_checks": NO_LOG, "admin": True, "default_token": "write"}, "would get a writable token"),
        ({"contents": FILES | {".github/workflows/b.yml": CALLER}}, "would get NPM_TOKEN"),
        ({"contents": FILES | {".github/workflows/b.yml": CALLER + "\0"}}, "b.yml could not be read"),
        ({"contents": FILES | {".kodiak.toml": "merge.require_automerge_label = false"}}, "Kodiak"),
    ],
)
def test_the_reasons_come_from_what_github_has(stand_ins, clear, keys, said):
    stand_ins.github.add("acme/shared", contents={".github/workflows/a.yml": CALLED})
    clearance = clear(add_broken_update(stand_ins, **keys))

    assert [said in reason for reason in clearance.reasons] == ([True] if said else [])
    assert "+regreen-bot@users.noreply." in clearance.author.email


@pytest.mark.parametrize(("at_first", "asks"), [(FILES, True), (WITH_A_SECRET, False)])
def test_renovates_run_did_not_have_a_secret_that_the_base_took_up_later(stand_ins, clear, at_first, asks):
    pull = add_broken_update(stand_ins, contents=at_first, pull={"author": "renovate[bot]"})
    stand_ins.github.push_to_base(pull.repo, WITH_A_SECRET | {"README.md": "Hello.\n"})
    assert ("DEPLOY_KEY" in " ".join(clear(pull).reasons)) == asks
