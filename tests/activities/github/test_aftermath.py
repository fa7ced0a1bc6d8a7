"""Passes after a merge. Held versions outlast a test, so each test has an owner of its own."""

import uuid
from datetime import timedelta

import pytest

from activities.temporal.owner_records import read_record
from commands.retry import release_versions
from regreen.fleet.mode import Mode
from regreen.fleet.targets import parse_target
from regreen.records.breakages import Breakages
from regreen.settings.policy import Policy
from rehearsal.github.state import TOKEN_USER
from tests.activities.github.harness import apart, check

BREAKS = {"on_base": "fails"}
OTHER = {"title": "Bump idna from 3.9 to 3.10"}


@pytest.fixture
def owner():
    return f"o{uuid.uuid4().hex[:8]}"


def kinds(github):
    return [write.kind for write in github.writes if "comment" not in write.kind]


async def passes(triage, repo, times, **flags):
    reports = [await triage(repo.name, **flags) for _ in range(times)]
    assert not any(report.problem for report in reports)
    return reports[-1]


async def test_a_merge_that_breaks_the_base_is_reverted_and_its_version_held(github, triage, temporal, owner):
    deploys = [check(), check("deploy", "failure")]
    repo = github.add(f"{owner}/api", base_checks=deploys, pull=apart(BREAKS, OTHER))
    web, docs = (github.add(f"{owner}/{name}", pull=[{}]) for name in ("web", "docs"))
    github.faults.fail("POST .*/jobs/.*/rerun", after=True)

    report = await passes(triage, repo, 4)
    assert kinds(github) == ["merge", "rerun", "revert"]
    assert github.written("rerun")[0].detail == "test"
    [stop] = report.stops
    assert (stop.number, stop.revert, stop.needs_person, stop.url) == (1, 3, True, repo.pulls[3].url)
    assert [pull.action for pull in report.pulls] == ["wait", "ignore"]

    github.merge(repo.pulls[3])
    assert await triage.actions(repo.name) == ["merge"]
    assert f"{owner}/api#1 broke main" in (await triage(web.name)).pulls[0].reason

    mode = Mode(policy=Policy())
    assert await release_versions(temporal, parse_target(f"{web.name}#1"), mode) is None
    assert [await triage.actions(each.name) for each in (web, docs)] == [["merge"], ["hold"]]
    assert "requests 2.32.4" in (await release_versions(temporal, parse_target(f"{repo.name}#1"), mode)).reason
    assert await triage.actions(docs.name) == ["merge"]


async def test_a_flaky_base_gets_one_rerun_and_merging_goes_on(github, triage, owner):
    repo = github.add(f"{owner}/api", pull=apart({"on_base": "flaky"}, OTHER))
    assert not (await passes(triage, repo, 3)).stops
    assert kinds(github) == ["merge", "rerun", "merge"]


async def test_with_no_verdict_on_the_parent_it_stops_and_reverts_nothing(github, triage, temporal, owner):
    repo = github.add(f"{owner}/api", base_checks=[], pull=apart(BREAKS, OTHER))
    [stop] = (await passes(triage, repo, 3)).stops
    assert kinds(github) == ["merge", "rerun"]
    assert stop.needs_person
    assert "no verdict" in stop.reason
    assert not (await read_record(temporal, Breakages, owner)).merges


async def test_a_merge_by_the_queue_is_watched_and_a_persons_is_not(github, triage, owner):
    queued = github.add(f"{owner}/api", ruleset={"merge_queue": True}, pull=[BREAKS])
    by_hand = github.add(f"{owner}/web", ruleset={"merge_queue": True}, pull=[BREAKS])
    await triage(queued.name)
    github.merge(queued.pulls[1], "merge", by="github-merge-queue[bot]")
    github.merge(by_hand.pulls[1])
    assert not (await passes(triage, by_hand, 1)).stops
    assert (await passes(triage, queued, 1, dry_run=True)).stops
    assert kinds(github) == ["enqueue"]
    await passes(triage, queued, 2)
    assert kinds(github) == ["enqueue", "rerun", "revert"]


async def test_a_revert_that_conflicts_goes_to_a_person_however_far_the_base_has_moved(github, triage, owner):
    repo = github.add(f"{owner}/api", pull=[BREAKS])
    github.merge(repo.pulls[1], by=TOKEN_USER.login)
    for number in range(12):
        github.push_to_base(repo, {"requirements.txt": f"requests==3.{number}\n"})
    [stop] = (await passes(triage, repo, 2)).stops
    assert kinds(github) == ["rerun"]
    assert "Revert it by hand" in stop.reason


async def test_a_running_base_costs_one_more_request_and_a_settled_one_none(github, triage, owner):
    repo = github.add(f"{owner}/api", base_checks=[check(), check("deploy", "failure")], pull=[{}])
    await triage(repo.name)
    test = next(run for _, run in repo.checks(repo.tip()) if run.name == "test")
    costs = []
    for status in ("in_progress", "in_progress", "completed", "completed"):
        test.status, test.started, before = status, timedelta(minutes=1), len(github.requests)
        is_watching = (await triage(repo.name)).is_watching_a_merge
        costs.append((len(github.requests) - before, is_watching))
    assert costs == [(2, True), (2, True), (2, False), (1, False)]
