"""pilkit, as published, from the Pillow 10 update that breaks it to a pushed fix. The model is scripted."""

import asyncio

from regreen.records.messages import Outcome
from rehearsal.replies import finish, run
from tests.support.broken_update import REPO


async def test_pilkit_goes_from_red_to_its_own_26_tests_passing(regreen, stand_ins):
    pull = stand_ins.github.add_case(REPO, "pilkit-pillow").pulls[1]
    rename = run(r"grep -rl Image.ANTIALIAS pilkit | xargs sed -i 's/Image\.ANTIALIAS/Image.LANCZOS/'")
    stand_ins.gemini.script(attempts=[[rename, finish("Pillow 10 removed ANTIALIAS.", "Use LANCZOS.")]])
    await asyncio.to_thread(stand_ins.github.actions.wait)

    result = await regreen.scan_and_repair()

    assert (result.outcome, result.concerns, result.commit) == (Outcome.FIXED, (), pull.head), result.reason
    [(_, check)] = pull.repo.checks(pull.head)
    assert check.conclusion == "success"
    assert "26 passed" in check.log
    assert not pull.merged
