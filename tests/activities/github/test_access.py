"""Credentials, servers, repositories that have changed, and rate limits."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from pydantic import SecretStr

from activities.context import activity_context
from activities.faults import Refused, Wait
from activities.github import client, owners, transport
from activities.github.client import GitHub, git_remote
from activities.github.logs import FailedChecks, fetch_logs
from activities.github.owners import missing_permissions
from activities.github.paging import Incomplete, complete_pull_list
from activities.github.reading import read_view
from activities.github.transport import Unavailable, requester
from activities.settings.loading import LocalSettings
from regreen.triage.snapshot import PullRef
from rehearsal.github.state import APP, TOKEN_USER
from rehearsal.stand_ins import open_stand_ins
from tests.activities.github.harness import check, renovate, triaging

CONFLICT = {"mergeable": "CONFLICTING"}
REPO = "/repos/acme/api"


@pytest.fixture
def api(stand_ins, github):
    github.add("acme/api", pull=[{}])
    return GitHub(stand_ins.settings, "acme/api")


@pytest.fixture
def app_stand_ins(settings):
    with open_stand_ins(settings, "app") as stand_ins:
        stand_ins.github.add("acme/api", pull=[{}, CONFLICT, renovate(**CONFLICT)])
        yield stand_ins


def tokens_issued(stand_ins):
    return sum(line.endswith("/access_tokens") for line in stand_ins.github.requests)


async def test_an_app_merges_and_asks_renovate_but_says_what_dependabot_needs(temporal, app_stand_ins):
    async with triaging(temporal, app_stand_ins) as triage:
        report = await triage()
    assert [pull.action for pull in report.pulls] == ["merge", "hold", "rebase"]
    assert "GITHUB_USER_TOKEN" in report.pulls[1].reason
    assert app_stand_ins.github.pull("acme/api", 2).comments == []
    assert tokens_issued(app_stand_ins) == 1


async def test_the_user_token_gives_dependabots_command_and_nothing_else(temporal, settings):
    with open_stand_ins(settings, "app_and_user") as stand_ins:
        pull = stand_ins.github.add("acme/api", pull=[CONFLICT]).pulls[1]
        async with triaging(temporal, stand_ins) as triage:
            assert [await triage.actions() for _ in range(2)] == [["rebase"], ["wait"]]
    assert [comment.author for comment in pull.comments] == [TOKEN_USER, APP]


async def test_dependabots_refusal_of_a_command_is_passed_on(github, triage):
    github.add("acme/api", denied=["contents:write"], pull=[CONFLICT])
    await triage()
    assert "Dependabot refused" in (await triage()).pulls[0].reason


def test_an_installation_token_is_renewed_before_it_expires_and_when_it_is_revoked(app_stand_ins):
    api, access = GitHub(app_stand_ins.settings, "acme/api"), app_stand_ins.github.access
    access.token_lifetime = timedelta(minutes=10)
    api.rest("GET", REPO)
    access.token_lifetime = timedelta(hours=1)
    api.rest("GET", REPO)
    api.rest("GET", REPO)
    assert tokens_issued(app_stand_ins) == 2
    access.credentials.clear()
    assert api.rest("GET", REPO)["full_name"] == "acme/api"


@pytest.mark.parametrize(
    ("changes", "target", "words"),
    [
        ({"github_app_private_key": SecretStr("no key")}, "acme/api", "not a PEM private key"),
        ({}, "other/api", "not installed on other/api"),
        ({"github_app_id": ""}, "acme/api", "set GITHUB_TOKEN"),
        ({"github_app_id": "", "github_token": SecretStr("expired")}, "acme/api", "does not accept the token"),
        ({"github_user_token": SecretStr("expired")}, "acme/api", "does not accept GITHUB_USER_TOKEN"),
    ],
)
def test_bad_credentials_are_final_and_named(app_stand_ins, changes, target, words):
    with pytest.raises(Refused, match=words):
        read_view(GitHub(app_stand_ins.settings.but(**changes), target), PullRef(repo=target, number=1))


@pytest.mark.parametrize(
    ("api_url", "graphql_url", "site"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "https://github.com"),
        ("https://api.example.com/api/v3/", "https://api.example.com/api/graphql", "https://api.example.com"),
    ],
)
def test_the_other_addresses_follow_from_the_apis(api_url, graphql_url, site):
    settings = LocalSettings(github_api_url=api_url, github_token="token")
    assert requester(api_url).graphql_url == graphql_url
    assert git_remote(settings, "acme/api") == (f"{site}/acme/api.git", "token")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda github, repo: github.rename(repo, "acme/service"), "is now called acme/service"),
        (lambda _, repo: setattr(repo, "spec", repo.spec.but(archived=True)), "is archived"),
        (lambda github, _: github.repos.clear(), "does not exist"),
    ],
    ids=["renamed", "archived", "deleted"],
)
async def test_a_repository_that_is_no_longer_the_one_watched_is_reported(github, triage, change, words):
    change(github, github.add("acme/api", pull=[{}]))
    assert words in (await triage()).problem
    assert github.writes == []


def test_a_write_follows_a_rename_that_happens_during_a_pass(github, api):
    github.rename(github.find("acme/api"), "acme/service")
    api.rest("POST", f"{REPO}/issues/1/comments", {"body": "Hello"})
    assert [(write.kind, write.repo) for write in github.writes] == [("comment", "acme/service")]


@pytest.mark.parametrize(("form", "seconds"), [("primary", 900), ("secondary", 900), ("secondary_without_delay", 60)])
@pytest.mark.parametrize(("pattern", "status"), [("GET", 403), ("GET", 429), ("graphql", 200), ("graphql", 403)])
def test_every_form_of_rate_limit_becomes_a_wait_of_the_length_given(github, api, form, seconds, pattern, status):
    github.faults.rate_limit(pattern, form, status, seconds=900)
    with pytest.raises(Wait) as wait:
        api.rest("GET", REPO) if pattern == "GET" else api.graphql("{ viewer { login } }", {})
    assert seconds / 2 < wait.value.next_retry_delay.total_seconds() <= seconds + 1
    assert len(github.requests) == 1


def test_a_refusal_names_the_permission_and_is_no_rate_limit(stand_ins, github):
    github.add("acme/api", denied=["pull_requests:write"], pull=[{}])
    with pytest.raises(Refused, match="It needs pull_requests=write"):
        GitHub(stand_ins.settings, "acme/api").rest("POST", f"{REPO}/issues/1/comments", {"body": "Hello"})


def test_a_write_that_times_out_is_not_sent_again(github, api, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 1)
    hold = github.faults.hold("/comments")
    with pytest.raises(Unavailable, match="ReadTimeout"):
        api.rest("POST", f"{REPO}/issues/1/comments", {"body": "Hello"})
    assert hold.reached.wait(30)
    assert len(github.requests) == len(github.writes) == 1


def test_writes_of_all_threads_are_spaced_and_reads_are_not(stand_ins, api, monkeypatch):
    sleeps = []
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: 0, sleep=sleeps.append))
    monkeypatch.setattr(client, "_pacer", client._Pacer())
    paced = GitHub(stand_ins.settings.but(write_interval=timedelta(seconds=1)), "acme/api")
    calls = [("POST", f"{REPO}/issues/1/comments", {"body": "Hello"}), ("GET", REPO)] * 4
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda call: paced.rest(*call), calls))
    assert sorted(sleeps) == [0, 1, 2, 3]


def test_a_branch_longer_than_github_lists_is_never_taken_for_whole(api):
    commits = {"totalCount": 251, "nodes": [{}] * 250, "pageInfo": {"hasNextPage": False}}
    with pytest.raises(Incomplete, match="251 commits, which is more than GitHub lists"):
        complete_pull_list(api, {"commits": commits}, "commits")


def test_an_expired_log_gives_way_to_what_the_check_reported(stand_ins, github):
    logged = check("unit", "failure", log="AssertionError: 1 != 2")
    github.add("acme/api", pull=[{"checks": [logged, check("e2e", "failure", log_expired=True, summary="2 failed")]}])
    checks = read_view(GitHub(stand_ins.settings, "acme/api"), PullRef(repo="acme/api", number=1)).pull.checks
    with activity_context(stand_ins.settings):
        fresh, expired = fetch_logs(FailedChecks(repo="acme/api", checks=checks))
    assert "AssertionError: 1 != 2" in fresh.digest
    assert "2 failed" in expired.digest


@pytest.mark.parametrize(
    ("scopes", "denied", "named"),
    [
        (None, [], []),
        (None, ["checks:read", "statuses:read", "actions:read"], ["Checks read", "Commit statuses", "Actions read"]),
        (None, ["contents:read", "pull_requests:read"], ["Contents read", "Pull requests read"]),
        ("repo, workflow", [], []),
        ("public_repo", [], ["`repo`", "`workflow`"]),
        ("repo, workflow", ["contents:write"], ["no write access"]),
    ],
)
def test_each_permission_that_a_token_lacks_is_named(stand_ins, github, scopes, denied, named):
    github.add("acme/api", denied=denied, default_branch="release/1")
    github.access.scopes = scopes
    with activity_context(stand_ins.settings):
        missing = missing_permissions("acme/api")
    assert all(name in sentence for name, sentence in zip(named, missing, strict=True))
    assert github.writes == []


def test_one_refusal_makes_everyone_with_that_credential_wait(stand_ins, github, api):
    github.faults.rate_limit("GET", seconds=3_000)
    for _ in range(3):
        with pytest.raises(Wait) as wait:
            GitHub(stand_ins.settings, "acme/api").rest("GET", REPO)
        assert wait.value.next_retry_delay > timedelta(seconds=2_900)
    assert len(github.requests) == 1
    assert api.graphql("{ viewer { login } }", {})  # which has a quota of its own
    token, _ = github.access.issue_installation_token()
    assert GitHub(stand_ins.settings.but(github_token=SecretStr(token)), "acme/api").rest("GET", REPO)


def test_an_app_lists_only_the_repositories_that_it_is_installed_on(app_stand_ins, monkeypatch):
    monkeypatch.setattr(owners, "_PAGE_SIZE", 2)
    for name in ("acme/Web", "acme/public", "acme/docs"):
        app_stand_ins.github.add(name, topics=["service"])
    app_stand_ins.github.access.not_installed_on.add("acme/public")
    with activity_context(app_stand_ins.settings):
        listed = owners.list_repositories("acme")
    assert [each.name for each in listed] == ["acme/api", "acme/web", "acme/docs"]
    assert listed[1].topics == ("service",)
