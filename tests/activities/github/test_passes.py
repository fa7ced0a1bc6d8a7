"""Passes over repositories with several pull requests, and what they cost."""

import pytest

from activities.github import acting, scanning
from benchmarks.requests import CASES
from tests.activities.github.harness import apart, check, renovate

RED = {"checks": [check(conclusion="failure")]}
UP_TO_DATE = {"strict": True, "required_checks": ["test"]}


@pytest.fixture(autouse=True)
def _github_computes_at_once(monkeypatch):
    for module in (acting, scanning):
        monkeypatch.setattr(module, "SECONDS_TO_COMPUTE", 0)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
async def test_a_pass_stays_within_its_requests(stand_ins, github, triage, case):
    await triage(github.add_scenario(case.spec).name)
    assert len(github.written("merge")) == case.merges
    assert len(github.requests) <= case.limit
    assert stand_ins.gemini.calls == []


async def test_the_oldest_merges_first_and_a_refusal_stops_no_other(github, triage):
    github.add("acme/api", pull=apart({"on_merge": "forbidden"}, {}, {"author": "sam", "author_type": "User"}, {}))
    assert await triage.actions() == ["hold", "merge", "ignore", "merge"]
    assert [write.number for write in github.writes] == [2, 4]


async def test_five_holds_a_pass_get_one_comment_each_which_follows_the_hold_to_its_end(github, triage):
    major = {"title": "Bump rich from 13.9.4 to 14.0.0"}
    repo = github.add("acme/api", pull=apart(major | {"labels": ["do not merge"]}, *[major] * 6))
    for commented in ([2, 3, 4, 5, 6], [2, 3, 4, 5, 6, 7], [2, 3, 4, 5, 6, 7]):
        assert await triage.actions(merge_up_to="minor") == ["hold"] * 7
        assert [(write.kind, write.number) for write in github.writes] == [("comment", each) for each in commented]
    assert "is minor. Review and merge it by hand." in repo.pulls[2].comments[0].body

    assert (await triage.actions(max_merges=1))[1] == "merge"
    [comment] = repo.pulls[2].comments
    assert comment.body.endswith("-->\nRegreen merged this pull request.")


async def test_a_merge_that_makes_the_next_conflict_gets_that_rebased_in_the_same_pass(github, triage):
    pulls = [{"mergeable": "COMPUTED", "changes": {"requirements.txt": f"oak=={version}\n"}} for version in (2, 3)]
    github.add("acme/api", contents={"requirements.txt": "oak==1\n"}, pull=pulls)
    assert await triage.actions() == ["merge", "rebase"]
    assert "PUT /repos/acme/api/pulls/2/merge" not in github.requests


async def test_what_is_past_a_cap_waits_for_the_next_pass(github, triage):
    github.add("acme/api", pull=apart({}, {}, RED, RED))
    first = await triage(max_merges=1, max_repairs=1)
    assert [pull.action for pull in first.pulls] == ["merge", "wait", "repair", "wait"]
    assert "max_merges (1)" in first.pulls[1].reason
    assert "max_repairs (1)" in first.pulls[3].reason
    assert await triage.actions(max_merges=1, max_repairs=1) == ["merge", "wait", "repair"]


async def test_a_verification_ends_in_a_merge_so_it_counts_as_one(github, triage):
    github.add("acme/api", pull=[{}, {}, RED])
    report = await triage(verify_all=True, max_merges=1, max_repairs=2)
    assert [pull.action for pull in report.pulls] == ["verify", "wait", "repair"]
    assert "max_merges (1)" in report.pulls[1].reason


async def test_a_red_base_gets_one_repair_however_many_it_fails(github, triage):
    github.add("acme/api", base_checks=RED["checks"], pull=[RED] * 3)
    assert await triage.actions(fix_base=True) == ["fix_base", "wait", "wait"]
    assert await triage.actions(fix_base=True) == ["wait"] * 3


@pytest.mark.parametrize("rules", [{"ruleset": UP_TO_DATE}, {"protection": UP_TO_DATE}], ids=["ruleset", "classic"])
async def test_ten_that_must_be_up_to_date_cost_nine_more_ci_runs(github, triage, rules):
    repo = github.add("acme/api", bots_react=True, pull=[{}, renovate()] * 5, **rules)
    for _ in range(10):
        await triage(settle_time="0")
    assert repo.open_pulls == []
    assert [len(pull.heads) - 1 for pull in repo.pulls.values()] == [0] + [1] * 9


async def test_the_line_waits_for_a_rebase_and_its_ci_but_not_past_the_deadline(github, triage):
    repo = github.add("acme/api", ruleset=UP_TO_DATE, ci="pending", pull=[{"behind": True}] * 3)
    assert await triage.actions() == ["rebase", "wait", "wait"]
    assert await triage.actions() == ["wait"] * 3
    assert await triage.actions(rebase_deadline="0") == ["hold", "rebase", "wait"]
    github.force_push(repo.pulls[2])
    assert await triage.actions(rebase_deadline="0", settle_time="0") == ["hold", "wait", "wait"]
    assert sum(write.asks_rebase for write in github.writes) == 2


async def test_updates_of_one_project_are_refreshed_in_turn_while_other_projects_merge(github, triage):
    api, web = {"files": ["api/requirements.txt"]}, {"files": ["web/requirements.txt"]}
    repo = github.add("acme/api", bots_react=True, pull=[api, api, api, web, web])
    assert await triage.actions() == ["merge", "rebase", "wait", "merge", "rebase"]
    assert await triage.actions() == ["wait"] * 3
    assert await triage.actions(settle_time="0") == ["merge", "rebase", "merge"]
    assert await triage.actions(settle_time="0") == ["merge"]
    assert [len(pull.heads) - 1 for pull in repo.pulls.values()] == [0, 1, 1, 0, 1]


async def test_a_red_update_is_rebased_once_for_a_mended_base_and_then_repaired(github, triage):
    repo = github.add("acme/api", ci="fail", pull=[RED | {"behind": True, "old_base_checks": RED["checks"]}])
    assert await triage.actions() == ["rebase"]
    assert await triage.actions() == ["wait"]
    for suite in repo.suites[repo.tip()]:
        suite.runs[0].conclusion = "failure"
    github.force_push(repo.pulls[1])
    github.push_to_base(repo, {"notes.txt": "Mended again"})
    assert await triage.actions(settle_time="0") == ["repair"]


async def test_a_red_base_is_not_hidden_by_a_later_commit_that_ran_no_check(github, triage):
    repo = github.add("acme/api", base_checks=RED["checks"], pull=[{"behind": True}])
    repo.suites.pop(github.push_to_base(repo, {"README.md": "[skip ci]"}))
    assert await triage.actions() == ["rebase"]


async def test_one_that_stays_unreadable_goes_to_a_person(github, triage):
    github.add("acme/api", pull=[{}])
    github.faults.partial("files")
    assert [await triage.actions(ci_timeout="0") for _ in range(2)] == [["wait"], ["hold"]]


async def test_a_batch_past_githubs_resource_limits_is_halved(github, triage):
    github.add("acme/api", pull=apart({}, {}, {}, {}, {}))
    github.faults.resource_limit(2)
    assert await triage.actions() == ["merge"] * 5


async def test_a_new_head_that_conflicts_again_is_asked_for_again_in_the_same_ledger(github, triage):
    pull = github.add("acme/api", pull=[{"mergeable": "CONFLICTING"}]).pulls[1]
    await triage()
    github.force_push(pull)
    pull.pinned_mergeable = "CONFLICTING"
    assert await triage.actions(settle_time="0") == ["rebase"]
    assert [write.asks_rebase for write in github.written("comment")] == [True, False, True]


async def test_a_pull_request_into_another_branch_is_judged_by_that_branchs_rules(github, triage):
    repo = github.add("acme/api", required_checks=["e2e"], pull=[{}, {}])
    repo.store.refs["refs/heads/release/1"] = repo.tip()
    repo.pulls[2].base_branch = "release/1"
    assert await triage.actions() == ["hold", "merge"]


async def test_a_bad_settings_file_stops_its_own_repository_alone(github, triage):
    github.add("acme/api", contents={".github/regreen.toml": 'merge_upto = "patch"'}, pull=[{}])
    github.add("acme/web", pull=[{}])
    problem = (await triage("acme/api")).problem
    assert problem.startswith(".github/regreen.toml")
    assert "Did you mean merge_up_to?" in problem
    assert await triage.actions("acme/web") == ["merge"]
    assert [write.repo for write in github.writes] == ["acme/web"]


@pytest.mark.slow
async def test_over_500_pull_requests_stay_within_temporals_limits(github, triage):
    wordy = {"title": "Bump " + "é" * 250, "checks": [check(f"{n} {'é' * 99}", status="queued") for n in range(6)]}
    github.add("acme/api", pull=[{}, RED, {"mergeable": "CONFLICTING"}, *[wordy | {"age": "5m"}] * 507])
    handle = await triage.start("acme/api")
    report = await handle.result()
    events = (await handle.fetch_history()).events

    assert [pull.action for pull in report.pulls[:4]] == ["merge", "repair", "rebase", "wait"]
    assert (len(report.pulls), report.unlisted) == (500, 10)
    # Temporal allows 2 MB a payload, and 50 MB or 51,200 events a history.
    assert max(event.ByteSize() for event in events) < 1_000_000
    assert sum(event.ByteSize() for event in events) < 5_000_000
    assert len(events) < 100
