"""An owner's lessons in real Temporal, and what the stand-in says has become of their fixes."""

import asyncio
import dataclasses
from datetime import UTC, datetime, timedelta

import pytest
from temporalio.testing import ActivityEnvironment

from activities.context import activity_context
from activities.github.lessons import find_lessons
from activities.temporal.owner_records import change_record, read_record
from regreen.records.lessons import FixOrigin, Lessons, LessonsWanted
from rehearsal.github.state import TOKEN_USER
from tests.support.lessons import RULE, UPDATE, lesson


@pytest.fixture
def find(temporal, stand_ins):
    async def as_the_repair_of(repo):
        environment = ActivityEnvironment()
        environment.info = dataclasses.replace(environment.info, workflow_id=repo)
        until = datetime.now(UTC) + timedelta(hours=1)
        wanted = LessonsWanted(asker=FixOrigin(repo=repo, number=1), updates=(UPDATE,), turn_until=until)
        with activity_context(stand_ins.settings, temporal):
            return await asyncio.to_thread(environment.run, find_lessons, wanted)

    return as_the_repair_of


async def keep(temporal, *lessons):
    await change_record(temporal, Lessons, "acme", lambda _: Lessons(lessons=lessons))


async def test_a_lesson_is_dropped_once_its_fix_is_closed_unmerged_or_reverted(find, github, temporal):
    fates = ("open", "merged", "revert-refused", "closed", "reverted", "reverted-by-hand")
    pulls = {fate: github.add(f"acme/{fate}", pull=[{}]).pulls[1] for fate in fates}
    github.close(pulls["closed"])
    for fate in ("merged", "revert-refused", "reverted", "reverted-by-hand"):
        github.merge(pulls[fate])
    github.close(github.revert(pulls["revert-refused"], "Revert", "", TOKEN_USER))
    github.merge(github.revert(pulls["reverted"], "Revert", "", TOKEN_USER))
    message = f"Revert\n\nThis reverts commit {pulls['reverted-by-hand'].merge_commit}."
    github.push_to_base(pulls["reverted-by-hand"].repo, {"a": "b"}, message=message)
    await keep(temporal, *(lesson(f"acme/{fate}", rules=(RULE.but(old_keyword=fate),)) for fate in (*fates, "gone")))

    assert tuple(rule.old_keyword for rule in (await find("acme/next")).rules) == fates[:3]
    kept = (await read_record(temporal, Lessons, "acme")).lessons
    assert [each.origin.repo.removeprefix("acme/") for each in kept] == [*fates[:3], "gone"]


async def test_a_lesson_goes_neither_to_another_owner_nor_back_to_its_own_pull_request(find, github, temporal):
    github.add("acme/first", pull=[{}])
    await keep(temporal, lesson("acme/first"))
    assert [(await find(repo)).rules for repo in ("acme/next", "other/next", "acme/first")] == [(RULE,), (), ()]


async def test_of_repairs_that_ask_at_once_one_goes_first_and_another_when_it_has_ended(find, temporal):
    repos = [f"acme/r{number}" for number in range(4)]
    runs = [await temporal.start_workflow("Repair", id=repo, task_queue="unpolled") for repo in repos]
    waits = [found.should_wait for found in await asyncio.gather(*map(find, repos))]
    assert sorted(waits) == [False, True, True, True]
    assert not (await find(repos[waits.index(False)])).should_wait

    await runs[waits.index(False)].terminate()
    others = [repo for repo, waited in zip(repos, waits, strict=True) if waited]
    assert [(await find(repo)).should_wait for repo in others] == [False, True, True]
