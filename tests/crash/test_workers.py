"""`kill -9` of a worker, at every point that matters. Its successor has an empty disk."""

import signal
from collections import Counter
from datetime import timedelta

import pytest

from activities.queues import ACTIVITIES
from activities.repair.conversation import Conversation
from activities.temporal.owner_records import read_record
from activities.temporal.triggers import request_run
from regreen.fleet.fleet import OwnerWatch, Watch
from regreen.fleet.targets import parse_target
from regreen.names import repair_id, trigger_id
from regreen.records.breakages import Breakages
from regreen.records.messages import Outcome, RepairResult
from tests.support.broken_update import (
    FIXED_APP,
    REPO,
    WITH_A_SECRET,
    add_broken_update,
    attempts_recorded,
    ledger_of,
    right,
)
from tests.support.receiver import SECRET, Receiver
from tests.support.schedules import watch_owner, watch_repository
from tests.support.workloads import (
    a_bit_of_everything,
    a_failure_on_windows_that_no_fix_holds_for,
    a_flaky_check,
    a_group_that_no_fix_holds_for,
    a_stale_bundle,
    a_standalone_fix,
)

STORY_OF = {
    **dict.fromkeys(
        [
            *("scan_repository", "merge_pull", "reassess_pulls", "request_rebase", "rerun_interrupted", "was_reset"),
            *("read_pull", "fetch_logs", "clone", "reproduce", "find_remedy", "write_ledger"),
            *("attempt_fix", "verify", "review_patch", "glance_at", "clear_push", "make_commits", "push"),
            *("find_lessons", "draw_lessons", "end_turn"),
        ],
        a_bit_of_everything,
    ),
    **dict.fromkeys(
        ["reserve_tokens", "settle_tokens", "find_own_pull", "open_own_pull", "read_remarks"], a_standalone_fix
    ),
    **dict.fromkeys(["rebuild_and_commit", "rebuild_and_push"], a_stale_bundle),
    "rerun_failed": a_flaky_check,
    **dict.fromkeys(["prepare_ci_test", "restore_branch"], a_failure_on_windows_that_no_fix_holds_for),
}
OF_DRY_RUNS = ["recall_dry_run", "remember_dry_run"]
ONLY_READ = ["recall_patch", "recover_patch", "check_pause", "assign_turns"]
WITH_A_TEST_OF_THEIR_OWN = ["apply_lessons", "trigger_schedule"]
AFTER_A_MERGE = ["see_merge_through"]
OF_TELLING = ["update_notice", "post_alerts", "send_alerts"]
OF_DISCOVERY = ["select_repositories", "reconcile_schedules"]


async def outlive(deployment, activity):
    crashing = deployment.start_worker(dies_after=activity)
    assert await deployment.until(crashing.poll) == -signal.SIGKILL
    deployment.start_worker()


def stored_name(activity):
    return "glance_at" if activity.__name__ == "read_pull_status" else activity.__name__


def test_the_matrix_has_every_activity():
    hosted = {stored_name(activity) for activities in ACTIVITIES.values() for activity in activities}
    killed = {*STORY_OF, *AFTER_A_MERGE, *OF_DRY_RUNS, *OF_TELLING, *OF_DISCOVERY, *WITH_A_TEST_OF_THEIR_OWN}
    assert hosted == {*killed, *ONLY_READ}


async def test_killed_in_mid_attempt_it_goes_on_from_the_checkpoint_and_then_outlives_an_unanswered_push(
    deployment, stand_ins
):
    ending, gemini = a_bit_of_everything(stand_ins), stand_ins.gemini
    last_turn, push = gemini.hold(lambda call: call.turn == 4), stand_ins.github.faults.hold("POST .*git-receive-pack")
    worker = deployment.start_worker()
    await deployment.watch()

    async def checkpoint_has_arrived():
        saved = (await deployment.pending("attempt_fix")).heartbeat_details.payloads
        return saved and len(Conversation.unpack(*await deployment.client.data_converter.decode(saved)).turns) == 7

    await deployment.until(last_turn.reached.is_set)
    await deployment.until(checkpoint_has_arrived)
    worker = deployment.replace(worker)
    await deployment.until(push.reached.is_set)
    deployment.replace(worker)

    await deployment.ends_with(**ending)
    assert Counter(call.turn for call in gemini.calls if not call.is_review) == {1: 1, 2: 1, 3: 1, 4: 2}
    pull = stand_ins.github.pull(REPO)
    assert pull.repo.read("app.py", pull.head) == FIXED_APP


@pytest.mark.crash
@pytest.mark.parametrize("activity", STORY_OF)
async def test_killed_with_an_activity_done_but_not_reported(deployment, stand_ins, activity):
    ending = STORY_OF[activity](stand_ins)
    await deployment.watch()
    await outlive(deployment, activity)
    await deployment.ends_with(**ending)


@pytest.mark.crash
@pytest.mark.parametrize("activity", ["reproduce", "push", "open_own_pull"])
async def test_killed_on_the_way_to_a_pull_request_with_the_rest_of_a_group(deployment, stand_ins, activity):
    ending = a_group_that_no_fix_holds_for(stand_ins)
    await deployment.watch()
    await outlive(deployment, activity)
    await deployment.ends_with(**ending)


@pytest.mark.crash
@pytest.mark.parametrize("activity", ["reproduce", "verify"])
async def test_killed_while_the_sandbox_runs(deployment, stand_ins, activity):
    ending, worker = a_bit_of_everything(stand_ins), deployment.start_worker()
    await deployment.watch()
    await deployment.until(lambda: deployment.pending(activity))
    await deployment.until(lambda: list(worker.cache.glob("jobs/*/work/*/.env")))  # there only during a command
    assert len(deployment.strays()) > 1
    deployment.replace(worker)
    await deployment.ends_with(**ending)


@pytest.mark.crash
@pytest.mark.parametrize("took_effect", [True, False])
@pytest.mark.parametrize(
    ("write", "story"),
    [
        (r"PUT .*/merge$", a_bit_of_everything),
        (r"POST .*/issues/1/comments$", a_bit_of_everything),
        (r"POST .*/rerun-failed-jobs$", a_bit_of_everything),
        (r"POST .*git-receive-pack$", a_bit_of_everything),
        (r"POST .*/pulls$", a_standalone_fix),
    ],
)
async def test_killed_between_a_write_and_its_reply(deployment, stand_ins, write, story, took_effect):
    ending, held = story(stand_ins), stand_ins.github.faults.hold(write, after=took_effect)
    worker = deployment.start_worker()
    await deployment.watch()
    await deployment.until(held.reached.is_set)
    deployment.replace(worker)
    await deployment.ends_with(**ending)


@pytest.mark.crash
@pytest.mark.parametrize("took_effect", [True, False])
async def test_killed_between_the_two_comments_of_a_rebase_and_their_replies(deployment, stand_ins, took_effect):
    ending, comment = a_bit_of_everything(stand_ins), r"POST .*/issues/3/comments$"
    first, second = stand_ins.github.faults.hold(comment), stand_ins.github.faults.hold(comment, after=took_effect)
    worker = deployment.start_worker()
    await deployment.watch()
    for held in (first, second):
        await deployment.until(held.reached.is_set)
        worker = deployment.replace(worker)
    await deployment.ends_with(**ending)


async def ends_reverted(deployment, github):
    await deployment.until(lambda: (pull := github.pull(REPO)).comments and ledger_of(pull).after_merge.revert)
    await deployment.one_more_pass()
    assert [write.kind for write in github.writes if write.kind != "edit_comment"] == [
        "merge",
        "comment",
        "rerun",
        "revert",
    ]
    assert [each.pull for each in (await read_record(deployment.client, Breakages, "acme")).merges] == [f"{REPO}#1"]


@pytest.mark.crash
@pytest.mark.parametrize("activity", ["merge_pull", *AFTER_A_MERGE])
async def test_killed_after_a_merge_that_breaks_the_base(deployment, stand_ins, activity):
    stand_ins.github.add(REPO, pull=[{"on_base": "fails"}])
    await deployment.watch()
    await outlive(deployment, activity)
    await ends_reverted(deployment, stand_ins.github)


@pytest.mark.crash
@pytest.mark.parametrize("took_effect", [True, False])
@pytest.mark.parametrize("write", [r"POST .*/jobs/\d+/rerun$", "POST /graphql Revert"])
async def test_killed_between_a_write_after_a_merge_and_its_reply(deployment, stand_ins, write, took_effect):
    stand_ins.github.add(REPO, pull=[{"on_base": "fails"}])
    held, worker = stand_ins.github.faults.hold(write, after=took_effect), deployment.start_worker()
    await deployment.watch()
    await deployment.until(held.reached.is_set)
    deployment.replace(worker)
    await ends_reverted(deployment, stand_ins.github)


@pytest.mark.crash
@pytest.mark.parametrize("activity", OF_TELLING)
async def test_killed_while_it_tells_people_they_hear_it_once(deployment, stand_ins, activity, monkeypatch, request):
    receiver = Receiver()
    request.addfinalizer(receiver.server.stop)
    monkeypatch.setenv("REGREEN_NOTIFY", receiver.address)
    held = stand_ins.github.add(REPO, pull=[{"on_base": "fails"}, {"files": ["app.py"]}]).pulls[2]
    await deployment.watch()
    await outlive(deployment, activity)
    await deployment.until(lambda: receiver.messages and held.comments)
    await deployment.client.get_workflow_handle("alerts/acme").result()
    assert (len(receiver.messages), len(held.comments)) == (1, 1)
    assert SECRET not in deployment.logs()


@pytest.mark.crash
@pytest.mark.parametrize("activity", OF_DRY_RUNS)
async def test_killed_in_a_dry_run_it_still_pays_once(deployment, stand_ins, activity):
    add_broken_update(stand_ins)
    stand_ins.set_policy(dry_run=True)
    stand_ins.gemini.script(attempts=[right()])
    await deployment.watch()
    await outlive(deployment, activity)

    repair = deployment.client.get_workflow_handle(repair_id(REPO, 1), result_type=RepairResult)
    assert (await repair.result()).outcome == Outcome.FIXED
    await deployment.one_more_pass()
    assert (stand_ins.github.writes, len(stand_ins.gemini.calls)) == ([], 2)


@pytest.mark.crash
@pytest.mark.parametrize("activity", OF_DISCOVERY)
async def test_killed_in_discovery(deployment, stand_ins, activity):
    ending, watch = a_flaky_check(stand_ins), OwnerWatch(owner="acme", every=timedelta(seconds=5))
    await watch_owner(deployment.client, watch)
    await outlive(deployment, activity)
    await deployment.ends_with(**ending)


@pytest.mark.crash
async def test_killed_as_it_runs_a_schedule_early(deployment, stand_ins):
    pull = stand_ins.github.add(REPO, pull=[{}]).pulls[1]
    await watch_repository(deployment.client, REPO, Watch(every=timedelta(days=300)))
    await request_run(deployment.client, parse_target(REPO))
    await outlive(deployment, "trigger_schedule")
    await deployment.client.get_workflow_handle(trigger_id(REPO)).result()
    await deployment.until(lambda: pull.merged)
    assert [write.kind for write in stand_ins.github.writes] == ["merge"]


@pytest.mark.crash
async def test_killed_as_it_applies_a_lesson(deployment, stand_ins):
    first = add_broken_update(stand_ins, "acme/first")
    add_broken_update(stand_ins)
    stand_ins.gemini.script("acme/first", attempts=[right()])
    crashing = deployment.start_worker(dies_after="apply_lessons")
    await watch_repository(deployment.client, "acme/first", Watch(every=timedelta(seconds=5)))
    await deployment.until(lambda: first.comments and ledger_of(first).outcome == Outcome.FIXED)
    stand_ins.github.writes.clear()
    stand_ins.gemini.calls.clear()
    await deployment.watch()
    assert await deployment.until(crashing.poll) == -signal.SIGKILL
    deployment.start_worker()

    await deployment.ends_with(Outcome.FIXED, attempts=0, push=[1], comment=[1])


@pytest.mark.crash
async def test_killed_while_it_recovers_an_overwritten_fix(deployment, stand_ins):
    github, pull = stand_ins.github, add_broken_update(stand_ins)
    stand_ins.gemini.script(attempts=[right()])
    crashing = deployment.start_worker(dies_after="recover_patch")
    await deployment.watch()
    await deployment.until(lambda: pull.comments and ledger_of(pull).outcome == Outcome.FIXED)
    with github.lock:
        github.push_to_base(pull.repo, {"README.md": "Hello.\n"})
        [(_, check)] = pull.repo.checks(github.force_push(pull))
        check.conclusion = "failure"
        github.writes.clear()
    assert await deployment.until(crashing.poll) == -signal.SIGKILL
    deployment.start_worker()

    await deployment.ends_with(Outcome.FIXED, attempts=1, push=[1])
    assert (attempts_recorded(pull), len(stand_ins.gemini.calls)) == (1, 2)


@pytest.mark.crash
@pytest.mark.parametrize("approval", ["comment", "signal"])
async def test_killed_with_its_server_while_a_fix_awaits_approval(deployment, stand_ins, approval):
    github, pull = stand_ins.github, add_broken_update(stand_ins, contents=WITH_A_SECRET)
    stand_ins.gemini.script(attempts=[right()])
    worker = deployment.start_worker()
    await deployment.watch()
    held = await deployment.until(lambda: pull.comments and ledger_of(pull).held)
    worker.kill()
    worker.wait()
    deployment.kill_server()
    await deployment.start_server()
    assert not github.written("push")

    if approval == "comment":
        github.comment(pull, f"/regreen approve {held.id}")
    else:
        await deployment.client.get_workflow_handle(repair_id(REPO, 1)).signal("approve", held.id)
    deployment.start_worker()

    await deployment.ends_with(Outcome.FIXED, attempts=1, push=[1], comment=[1])
    assert len(stand_ins.gemini.calls) == 2


@pytest.mark.crash
async def test_killed_between_a_signed_commit_and_its_reply(deployment, stand_ins):
    pull = add_broken_update(stand_ins, ruleset={"signatures": True})
    stand_ins.gemini.script(attempts=[right()])
    held, worker = stand_ins.github.faults.hold("POST /graphql Commit", after=True), deployment.start_worker()
    await deployment.watch()
    await deployment.until(held.reached.is_set)
    deployment.replace(worker)

    await deployment.ends_with(Outcome.FIXED, attempts=1, push=[1], comment=[1])
    assert (ledger_of(pull).commits, pull.repo.signatures[pull.head]) == ((pull.head,), True)


@pytest.mark.crash
async def test_two_workers_share_the_work(deployment, stand_ins):
    ending = a_bit_of_everything(stand_ins)
    deployment.start_worker()
    deployment.start_worker()
    await deployment.until(lambda: deployment.logs().count("Worker started") == 2)
    await deployment.watch()
    await deployment.ends_with(**ending)


@pytest.mark.crash
async def test_sigterm_lets_the_attempt_finish(deployment, stand_ins):
    ending, turn = a_bit_of_everything(stand_ins), stand_ins.gemini.hold(lambda call: call.turn == 2)
    worker = deployment.start_worker()
    await deployment.watch()
    await deployment.until(turn.reached.is_set)

    worker.terminate()
    await deployment.until(lambda: "Draining" in deployment.logs())
    turn.release()
    await deployment.until(lambda: worker.poll() is not None)

    assert (worker.returncode, [call.turn for call in stand_ins.gemini.calls]) == (0, [1, 2, 3, 4])
    deployment.start_worker()
    await deployment.ends_with(**ending)
    assert len(stand_ins.gemini.calls) == 5
