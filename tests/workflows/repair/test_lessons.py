"""One update is red in two repositories at once."""

import asyncio

import pytest

from regreen.names import Queues, repair_id
from regreen.records.messages import Outcome, RepairRequest
from tests.support.broken_update import add_broken_update, right
from workflows.repair.pull_request import RepairPullRequest


@pytest.mark.slow
async def test_one_repair_asks_the_model_and_the_other_never_hears_its_name(regreen, stand_ins):
    pulls = {name: add_broken_update(stand_ins, name) for name in ("acme/north", "acme/south")}
    for name in pulls:
        stand_ins.gemini.script(name, attempts=[right(f"Private to {name}")])
    runs = (
        regreen.client.execute_workflow(
            RepairPullRequest.run, RepairRequest(repo=name, number=1), id=repair_id(name, 1), task_queue=Queues().triage
        )
        for name in pulls
    )
    first, second = sorted(await asyncio.gather(*runs), key=lambda result: result.is_reused)

    assert [(each.outcome, each.attempts) for each in (first, second)] == [(Outcome.FIXED, 1), (Outcome.FIXED, 0)]
    [comment] = pulls[second.repo].comments
    assert "is now" in comment.body
    assert first.repo not in comment.body + second.model_dump_json()
