"""Temporal, GitHub, Gemini or the disk fails under a worker that lives on."""

from pathlib import Path

import pytest

from activities.temporal.runs import message_of
from regreen.records.messages import Outcome
from tests.support.broken_update import add_broken_update, right, wrong
from tests.support.workloads import a_bit_of_everything


@pytest.mark.crash
async def test_the_server_is_killed_and_restarted(deployment, stand_ins):
    ending, push = a_bit_of_everything(stand_ins), stand_ins.github.faults.hold("POST .*git-receive-pack")
    deployment.start_worker()
    await deployment.watch()
    await deployment.until(push.reached.is_set)

    deployment.kill_server()
    push.released.set()
    await deployment.start_server()

    await deployment.ends_with(**ending)


@pytest.mark.crash
async def test_with_the_database_lost_unpushed_work_stays_counted(deployment, stand_ins):
    add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[wrong(), right("lost"), right()])
    second_attempt = stand_ins.gemini.hold(lambda call: call.attempt == 2)
    deployment.start_worker()
    await deployment.watch()
    await deployment.until(second_attempt.reached.is_set)

    deployment.kill_server()
    for file in deployment.folder.glob("temporal.db*"):
        file.unlink()
    second_attempt.release()
    await deployment.start_server()
    await deployment.watch()

    await deployment.ends_with(Outcome.FIXED, attempts=3, push=[1], comment=[1])
    assert [call.attempt for call in stand_ins.gemini.calls] == [1, 1, 2, 3, 0]


@pytest.mark.crash
async def test_github_is_down_for_a_while(deployment, stand_ins):
    ending, review = a_bit_of_everything(stand_ins), stand_ins.gemini.hold(lambda call: call.is_review)
    deployment.start_worker()
    await deployment.watch()
    await deployment.until(review.reached.is_set)

    async def keeps_failing():
        check = await deployment.pending("clear_push")
        return check and check.attempt > 3

    with stand_ins.github.faults.outage():
        review.release()
        await deployment.until(keeps_failing)

    await deployment.ends_with(**ending)


@pytest.mark.crash
async def test_gemini_is_down_for_a_while(deployment, stand_ins):
    ending = a_bit_of_everything(stand_ins)
    deployment.start_worker()
    with stand_ins.gemini.outage():
        await deployment.watch()
        await deployment.until(lambda: len(stand_ins.gemini.calls) > 3)

    await deployment.ends_with(**ending)


@pytest.mark.crash
async def test_the_disk_is_full_for_a_while(deployment, stand_ins):
    ending, review = a_bit_of_everything(stand_ins), stand_ins.gemini.hold(lambda call: call.turn == 4)
    on_a_small_disk = 'mount -t tmpfs -o size=160M small "$REGREEN_CACHE_DIR" && exec "$@"'
    worker = deployment.start_worker(
        wrapper=["unshare", "--map-root-user", "--mount", "sh", "-c", on_a_small_disk, "-"]
    )
    await deployment.watch()
    await deployment.until(review.reached.is_set)

    async def says_why():
        attempt = await deployment.pending("attempt_fix")
        said = await message_of(deployment.client, attempt.last_failure) if attempt else ""
        return "disk is full" in said or "No space" in said

    filler = Path(f"/proc/{worker.pid}/root{worker.cache}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(160 << 20))
    review.release()
    await deployment.until(says_why)
    filler.unlink()

    await deployment.ends_with(**ending)
    assert not list(filler.with_name("jobs").iterdir())
