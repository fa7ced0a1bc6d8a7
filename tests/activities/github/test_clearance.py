"""Where the token's default is read from."""

import pytest

from activities.context import activity_context
from activities.github import reading
from activities.github.clearance import clear_push
from regreen.fleet.mode import Controls, mode_of
from regreen.records.messages import Source
from regreen.repair.approval import PushRequest
from regreen.repair.plan import Plan
from tests.support.broken_update import FILES, REPO, add_broken_update

NO_LOG = [{"name": "test", "conclusion": "success", "log_expired": True}]
CALLER = "on: pull_request\njobs: {a: {uses: acme/shared/.github/workflows/a.yml@main, secrets: inherit}}"
CALLED = "on: workflow_call\njobs: {a: {steps: [{run: tox, env: {A: '${{ secrets.NPM_TOKEN }}'}}]}}"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, ""),
        ({"default_token": "write"}, "would get a writable token"),
        ({"base_checks": NO_LOG}, "default could not be read"),
        ({"base_checks": NO_LOG, "admin": True}, ""),
        ({"base_checks": NO_LOG, "admin": True, "default_token": "write"}, "would get a writable token"),
        ({"contents": FILES | {".github/workflows/b.yml": CALLER}}, "would get NPM_TOKEN"),
        ({"contents": FILES | {".kodiak.toml": "merge.require_automerge_label = false"}}, "Kodiak"),
    ],
)
def test_the_reasons_come_from_what_github_has(stand_ins, monkeypatch, keys, said):
    monkeypatch.setattr(reading, "mode_now", lambda settings, repo, flags: mode_of(repo, settings, Controls(), flags))
    stand_ins.github.add("acme/shared", contents={".github/workflows/a.yml": CALLED})
    pull = add_broken_update(stand_ins, **keys)
    source = Source(repo=REPO, head=pull.head, base=pull.base)
    plan = Plan(source=source, budget_key="", failing=(), is_broken=True, message="")
    request = PushRequest(repo=REPO, number=1, head=pull.head, plan=plan, parent=pull.head, paths=None, patch_id="a")

    with activity_context(stand_ins.settings):
        clearance = clear_push(request)

    assert [said in reason for reason in clearance.reasons] == ([True] if said else [])
    assert "+regreen-bot@users.noreply." in clearance.author.email
