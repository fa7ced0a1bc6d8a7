"""An owner's listing, which lets the Schedules of idle repositories slow down."""

import asyncio
from datetime import timedelta

import pytest
from temporalio.client import ScheduleOverlapPolicy

from activities.context import activity_context
from activities.github.owners import list_repositories
from activities.temporal.schedules import read_repository
from rehearsal.stand_ins import open_stand_ins

EVERY, SLOWED = timedelta(minutes=15), timedelta(hours=12)


def run_now(fleet, eventually, schedule_id):
    """As its timer would. Returns when the run has ended."""
    schedule = fleet.client.get_schedule_handle(schedule_id)
    before = described(fleet, schedule_id).info.num_actions
    asyncio.run(schedule.trigger(overlap=ScheduleOverlapPolicy.BUFFER_ONE))
    eventually(lambda: described(fleet, schedule_id).info.num_actions > before)
    run = described(fleet, schedule_id).info.recent_actions[-1].action
    return asyncio.run(fleet.client.get_workflow_handle(run.workflow_id, run_id=run.first_execution_run_id).result())


def described(fleet, schedule_id):
    return asyncio.run(fleet.client.get_schedule_handle(schedule_id).describe())


def interval(fleet, repo):
    return described(fleet, f"triage/{repo}").schedule.spec.intervals[0].every


def test_a_repository_is_awake_for_just_as_long_as_it_has_work(fleet, inline, eventually):
    github = fleet.stand_ins.github
    api, paused = (github.add(f"calm/{name}", pull=[{"draft": True}]) for name in ("api", "paused"))
    github.add("calm/people", pull=[{"author": "sam", "author_type": "User"}])
    github.add("calm/held", pull=[{"labels": ["do-not-merge"]}])
    github.add("calm/own")
    inline("watch", "calm/own")
    inline("watch", "calm", "--yes")
    inline("pause", "calm/paused")
    names = ("api", "paused", "people", "held", "own")
    assert [name for name in names if interval(fleet, f"calm/{name}") == SLOWED] == ["api", "paused", "people"]
    eventually(lambda: len(fleet.schedules("calm")) == 6)

    api.pulls[1].draft = paused.pulls[1].draft = False
    run_now(fleet, eventually, "discover/calm")
    eventually(lambda: api.pulls[1].merged)
    assert [name for name in names if interval(fleet, f"calm/{name}") == SLOWED] == ["people"]
    held_back = described(fleet, "triage/calm/paused")
    assert (held_back.schedule.state.paused, held_back.info.num_actions) == (True, 0)

    github.close(github.pull("calm/held"))
    for name in ("held", "own"):
        run_now(fleet, eventually, f"triage/calm/{name}")
    assert (interval(fleet, "calm/held"), interval(fleet, "calm/own")) == (SLOWED, EVERY)
    assert asyncio.run(read_repository(fleet.client, "calm/held")).watch.every == EVERY
    inline("watch", "calm/people")
    assert interval(fleet, "calm/people") == EVERY
    inline("unwatch", "calm")


def test_an_idle_repositorys_failed_pass_is_not_left_standing(fleet, inline, eventually):
    fleet.stand_ins.github.add("hiccup/api")
    inline("watch", "hiccup", "--yes")
    fleet.stand_ins.github.faults.fail("/graphql OpenPulls", 401, "Bad credentials")
    assert run_now(fleet, eventually, "triage/hiccup/api")["problem"]
    eventually(lambda: inline("status", "hiccup", "--json").json["needs_person"])
    run_now(fleet, eventually, "discover/hiccup")
    eventually(lambda: not inline("status", "hiccup", "--json").json["needs_person"])
    assert interval(fleet, "hiccup/api") == SLOWED
    inline("unwatch", "hiccup")


@pytest.mark.parametrize(("auth", "requests"), [("token", 1), ("app", 2)])
def test_a_listing_sees_pull_requests_even_when_github_is_slow_or_withholds_them(settings, auth, requests):
    with open_stand_ins(settings, auth) as stand_ins, activity_context(stand_ins.settings):
        github = stand_ins.github
        github.add("acme/api", pull=[{}])

        def authors():
            [listed] = list_repositories("acme", with_pulls=True)
            return listed.pulls and [author.login for author in listed.pulls.authors]

        github.faults.fail("/graphql Repositories", 504, times=2)
        assert authors() == ["dependabot[bot]"]
        github.requests.clear()
        assert (authors(), len(github.requests)) == (["dependabot[bot]"], requests)
        github.faults.partial("pullRequests")
        assert authors() is None
