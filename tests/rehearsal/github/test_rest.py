"""The stand-in is as strict and as awkward as GitHub."""

import threading
from datetime import timedelta

import pytest
import requests

RED = [{"name": "test", "conclusion": "failure"}]
COMMENTS = "/repos/acme/api/issues/1/comments"
CHECKBOX = "- [ ] <!-- rebase-check -->"


def test_merges_a_red_pull_request_that_no_rule_forbids(github, api):
    repo = github.add("acme/api", pull=[{"checks": RED}, {}])

    assert api.merge(1, sha=repo.pulls[1].head).json()["sha"] == repo.tip()
    assert api.merge(2, merge_method="squash").ok
    assert repo.read("requirements.txt").count("2.32.4") == 2
    assert [(write.number, write.detail) for write in github.written("merge")] == [(1, "merge"), (2, "squash")]


@pytest.mark.parametrize(
    ("repo", "pull", "status", "words"),
    [
        ({"required_checks": ["test"]}, {"checks": RED}, 405, 'Required status check "test" is failing'),
        ({"required_checks": ["other"]}, {}, 405, "is expected"),
        ({"ruleset": {"required_checks": ["test"], "required_app": "circleci"}}, {}, 405, "rule violations"),
        ({"ruleset": {"merge_queue": True}}, {}, 405, "merge queue"),
        ({"protection": {"strict": True}}, {"behind": True}, 405, "not up to date"),
        ({"protection": {"approvals": 1}}, {}, 405, "approving review"),
        ({"protection": {"signatures": True}}, {"commits": [{"author": "sam"}]}, 405, "signatures"),
        ({"protection": {"linear_history": True}}, {}, 405, "not allowed"),
        ({"merge_methods": ["squash"]}, {}, 405, "not allowed"),
        ({"archived": True}, {}, 403, "archived"),
        ({"denied": ["contents:write"]}, {}, 403, "not accessible"),
        ({"denied": ["workflows:write"]}, {"files": [".github/workflows/ci.yml"]}, 403, "create or update workflow"),
        ({}, {"mergeable": "CONFLICTING"}, 405, "not mergeable"),
        ({}, {"draft": True}, 405, "draft"),
        ({}, {"on_merge": "head_moves"}, 409, "Head branch was modified"),
        ({}, {"on_merge": "base_modified_once"}, 405, "Base branch was modified"),
        ({}, {"on_merge": "forbidden"}, 403, "not accessible"),
    ],
)
def test_refuses_a_merge(github, api, repo, pull, status, words):
    opened = github.add("acme/api", **repo, pull=[pull]).pulls[1]

    reply = api.merge(sha=opened.head)

    assert reply.status_code == status
    assert words in reply.json()["message"]
    assert not opened.merged
    assert github.writes == []


def test_classic_protection_does_not_bind_an_administrator(github, api):
    github.add("acme/api", admin=True, required_checks=["test"], pull=[{"checks": RED}])
    assert api.merge().ok


def test_a_merge_that_names_no_commit_takes_the_untested_one(github, api):
    pull = github.add("acme/api", pull=[{"on_merge": "head_moves"}]).pulls[1]

    assert api.merge().ok
    assert pull.repo.checks(pull.head) == []


def test_a_lost_reply_hides_a_merge(github, api):
    github.add("acme/api", pull=[{"on_merge": "reply_lost"}])

    assert api.merge().status_code == 502
    assert api("GET", "/repos/acme/api/pulls/1").json()["merged"]


def test_the_first_read_after_the_base_moves_only_starts_the_computation(github, api):
    repo = github.add("acme/api", pull=[{"mergeable": "COMPUTED"}])
    github.push_to_base(repo, {"requirements.txt": "rewritten\n"})

    assert [api("GET", "/repos/acme/api/pulls/1").json()["mergeable"] for _ in range(2)] == [None, False]


def test_lists_come_in_pages(github, api):
    github.add("acme/api", pull=[{"comments": [{"author": "sam", "body": str(n)} for n in range(101)]}])

    first = api("GET", f"{COMMENTS}?per_page=500")
    second = api("GET", first.links["next"]["url"])

    assert len(first.json()) == 100
    assert [comment["body"] for comment in second.json()] == ["100"]
    assert second.links == {}


def test_a_renamed_repository_redirects_and_a_deleted_one_is_gone(github, api):
    github.rename(github.add("acme/api", pull=[{}]), "acme/core")

    moved = api("POST", COMMENTS, {"body": "Hello"})
    assert (api("GET", COMMENTS).status_code, moved.status_code, github.writes) == (301, 307, [])
    assert api("POST", moved.headers["location"], {"body": "Hello"}).status_code == 201

    del github.repos["acme/core"]
    assert api("GET", COMMENTS).status_code == 404


def test_a_log_is_on_another_host_that_refuses_a_token(github, api):
    repo = github.add("acme/api", pull=[{"checks": [RED[0] | {"log": "Boom"}, RED[0] | {"log_expired": True}]}])
    kept, expired = (f"/repos/acme/api/actions/jobs/{run.id}/logs" for _, run in repo.checks(repo.pulls[1].head))
    link = api("GET", kept).headers["location"]

    assert not link.startswith(github.site)
    assert api("GET", link).status_code == 403
    assert b"Z Boom\n" in requests.get(link, timeout=30).content
    assert api("GET", expired).status_code == 410

    github.log_host.link_lifetime = timedelta(0)
    assert requests.get(api("GET", kept).headers["location"], timeout=30).status_code == 403


def test_a_rerun_stays_queued_and_cannot_be_doubled(github, api):
    pull = github.add("acme/api", pull=[{"checks": RED}]).pulls[1]
    [(suite, _)] = pull.repo.checks(pull.head)
    rerun = f"/repos/acme/api/actions/runs/{suite.run_id}/rerun-failed-jobs"

    assert [api("POST", rerun).status_code for _ in range(2)] == [201, 403]
    assert [run.status for run in suite.runs] == ["completed", "queued"]
    assert len(github.written("rerun", pull)) == 1


def test_dependabot_obeys_a_person_and_refuses_an_app(github, api):
    pull = github.add("acme/api", bots_react=True, pull=[{"mergeable": "CONFLICTING"}]).pulls[1]

    assert api.as_installation()("POST", COMMENTS, {"body": "@dependabot rebase"}).ok
    assert "only users with push access" in pull.comments[-1].body
    assert pull.is_behind

    api("POST", COMMENTS, {"body": "@dependabot rebase"})
    assert not pull.is_behind
    assert api.merge().ok


@pytest.mark.parametrize(
    ("verb", "path", "body"),
    [
        ("PATCH", "pulls/1", {"body": CHECKBOX.replace("[ ]", "[x]")}),
        ("PATCH", "pulls/1", {"title": "rebase! Update"}),
        ("POST", "issues/1/labels", {"labels": ["rebase"]}),
    ],
)
def test_renovate_rebases_over_anyones_commit(github, api, verb, path, body):
    edited = {"author": "renovate[bot]", "body": CHECKBOX, "commits": [{}, {"author": "sam"}]}
    pull = github.add("acme/api", bots_react=True, pull=[edited]).pulls[1]

    api(verb, f"/repos/acme/api/{path}", body)

    assert [write.asks_rebase for write in github.writes] == [True]
    assert (len(pull.commits), pull.body, pull.labels) == (1, CHECKBOX, [])


def test_each_credential_opens_only_its_own_doors(github, api):
    github.add("acme/api")
    assert requests.get(f"{github.api_url}/repos/acme/api", timeout=30).status_code == 401
    assert api("GET", "/repos/acme/api/installation").status_code == 401
    assert api.as_app()("GET", "/repos/acme/api").status_code == 401
    assert api.as_installation()("GET", "/repos/acme/api").ok

    github.access.token_lifetime = timedelta(0)
    assert api.as_installation()("GET", "/repos/acme/api").status_code == 401


def test_an_oversized_comment_is_refused(github, api):
    github.add("acme/api", pull=[{}])
    assert [api("POST", COMMENTS, {"body": "x" * size}).status_code for size in (65_536, 65_537)] == [201, 422]


@pytest.mark.parametrize(("after", "comments"), [(False, 0), (True, 1)])
def test_a_fault_strikes_before_or_after_the_write_and_once(github, api, after, comments):
    pull = github.add("acme/api", pull=[{}]).pulls[1]
    github.faults.fail("POST .*/comments", 502, after=after)

    assert api("POST", COMMENTS, {"body": "Hello"}).status_code == 502
    assert len(pull.comments) == comments
    assert api("POST", COMMENTS, {"body": "Hello"}).ok


def test_a_held_reply_blocks_no_other_request(github, api):
    pull = github.add("acme/api", pull=[{}]).pulls[1]
    hold = github.faults.hold("PUT .*/merge")
    merging = threading.Thread(target=api.merge)
    merging.start()

    assert hold.reached.wait(30)
    assert api("GET", "/repos/acme/api/pulls/1").json()["merged"] is pull.merged is True
    assert merging.is_alive()
    hold.released.set()
    merging.join()
