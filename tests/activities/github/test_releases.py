"""The release check in whole passes, against the stand-ins for GitHub and the registries."""

import json
import shutil
from datetime import timedelta

import pytest

from activities.github.client import GitHub
from activities.github.releases import list_getter

FIRST = {"name": "requests", "version": "2.32.4"}
GO = {"title": "Bump example.test/text from 1.3.0 to 1.3.1", "files": ["go.mod"]}


def lock(version, packages):
    entries = {f"node_modules/@acme/part-{number}": {"version": version} for number in range(packages)}
    return {"package-lock.json": json.dumps({"lockfileVersion": 3, "packages": entries}, indent=2)}


@pytest.mark.parametrize("state", ["withdrawn", "malware", "vulnerable"])
async def test_the_merge_looks_again_whatever_the_cache_says(github, triage, state):
    github.add("acme/api", pull=[{}])
    assert await triage.actions(dry_run=True) == ["merge"]
    github.catalogue.publish(**FIRST, state=state)
    assert await triage.actions() == ["hold"]
    assert github.writes == []


async def test_a_second_repository_asks_nothing_that_the_first_has_asked(stand_ins, github, triage):
    for name in ("acme/api", "acme/web"):
        github.add(name, pull=[{"releases": [FIRST | {"age": "2h"}]}])
        assert await triage.actions(name) == ["wait"]
    assert stand_ins.registry.requests == ["python requests"]
    assert github.requests.count("GET /advisories") == 2


async def test_hundreds_of_versions_take_few_requests_and_none_is_missed(stand_ins, github, triage):
    pull = {"title": "Bump @acme/part-0 from 1.0.0 to 1.0.1", "changes": lock("1.0.1", 300)}
    github.add("acme/api", contents=lock("1.0.0", 300), pull=[pull])
    github.catalogue.publish("@acme/part-99", "1.0.1", state="malware")
    assert "malware: @acme/part-99 1.0.1" in (await triage()).pulls[0].reason
    assert github.requests.count("GET /advisories") == 4
    assert len(stand_ins.registry.requests) == 300


async def test_a_registry_in_trouble_stops_the_merge_and_advisories_in_trouble_do_not(stand_ins, github, triage):
    github.add("acme/api", pull=[{"age": "9d"}])
    stand_ins.registry.fails_with = 503
    assert await triage.actions() == ["wait"]
    stand_ins.registry.fails_with = 0
    nowhere = [*stand_ins.registry.addresses(), f"github={github.api_url}/nowhere"]
    [report] = (await triage(registries=nowhere)).pulls
    assert report.action == "merge"
    assert "No advisories could be read for requests 2.32.4" in report.reason


@pytest.mark.parametrize("who_asked", ["we", "nobody"])
async def test_a_rebase_does_not_restart_the_wait_of_an_undated_version(stand_ins, github, triage, who_asked):
    more = {"mergeable": "CONFLICTING"} if who_asked == "we" else {"labels": ["do-not-merge"]}
    pull = github.add("acme/api", pull=[GO | more | {"age": "4d"}]).pulls[1]
    await triage()
    if who_asked == "we":  # the ledger is enough for another worker
        shutil.rmtree(stand_ins.settings.cache_dir / "releases")
    pull.labels.clear()
    github.force_push(pull)
    assert await triage.actions(settle_time=timedelta(0)) == ["merge"]


def test_another_github_is_not_given_our_token(stand_ins, github):
    client = GitHub(stand_ins.settings, "acme/api")
    assert list_getter(client)(f"{github.api_url}/advisories", {}, 1) == []
    elsewhere = GitHub(stand_ins.settings.but(github_api_url=f"{github.site}/other"), "acme/api")
    assert list_getter(elsewhere)(f"{github.api_url}/advisories", {}, 1) is None  # the stand-in wants a login
