"""Deliveries to a real worker."""

import asyncio
import gzip
import time
from datetime import timedelta

import pytest
import requests

from activities.temporal.pause import if_found
from activities.temporal.schedules import change_owner
from commands.runtime.server import free_port
from commands.runtime.webhooks import MAX_BODY_BYTES
from regreen.fleet.fleet import OwnerWatch, Watch
from rehearsal.github.webhooks import checks_completed, signed
from tests.support.schedules import watch_owner, watch_repository

GZIP = {"Content-Encoding": "gzip"}
YEARLY = timedelta(days=365)
RUNNING = {"checks": [{"name": "test", "status": "in_progress"}]}


@pytest.fixture
def post(fleet):
    def send(**request):
        with requests.Session() as session:
            session.trust_env = False
            return session.post(fleet.webhook_url, timeout=10, **request)

    return send


@pytest.fixture
def deliver(fleet, post):
    return lambda pull: post(**signed("check_suite", checks_completed(pull), fleet.environ["GITHUB_WEBHOOK_SECRET"]))


def watched_pull(fleet, repo, flags=None, **pull):
    added = fleet.stand_ins.github.add(repo, pull=[pull])
    asyncio.run(watch_repository(fleet.client, repo, Watch(every=YEARLY, flags=flags or {})))
    return added.pulls[1]


def passes(fleet, repo):
    return asyncio.run(fleet.client.get_schedule_handle(f"triage/{repo}").describe()).info.num_actions


def trigger_of(fleet, repo):
    return asyncio.run(if_found(fleet.client.get_workflow_handle(f"trigger/{repo}").describe()))


def test_one_delivery_is_enough_for_a_head_that_has_yet_to_settle(fleet, deliver, eventually):
    pull = watched_pull(fleet, "settling/api", {"settle_time": "1s"}, age="0s")
    assert deliver(pull).status_code == 202
    eventually(lambda: passes(fleet, "settling/api") > 1)
    assert not pull.merged
    # The stand-in's ages stand still.
    pull.created = timedelta(minutes=1)
    for run in (run for suite in pull.repo.suites[pull.head] for run in suite.runs):
        run.started = pull.created
    eventually(lambda: pull.merged)


def test_a_burst_during_a_pass_gets_one_more(fleet, deliver, eventually):
    pull = watched_pull(fleet, "burst/api", **RUNNING)
    held = fleet.stand_ins.github.faults.hold("/graphql Pulls")
    deliver(pull)
    assert held.reached.wait(30)
    assert {deliver(pull).status_code for _ in range(30)} == {202}
    eventually(lambda: trigger_of(fleet, "burst/api").close_time)
    assert passes(fleet, "burst/api") == 1
    held.released.set()
    eventually(lambda: passes(fleet, "burst/api") > 1)
    time.sleep(0.5)
    assert passes(fleet, "burst/api") == 2


def test_a_replay_does_nothing_even_under_a_new_id(fleet, post):
    payload = checks_completed(watched_pull(fleet, "replay/api", **RUNNING))
    first, second = (post(**signed("check_suite", payload, fleet.environ["GITHUB_WEBHOOK_SECRET"])) for _ in range(2))
    assert (first.status_code, second.status_code, second.text) == (202, 200, "Ignored. It was delivered before.")


def test_nothing_starts_for_what_is_unwatched_or_paused(fleet, deliver):
    unwatched = fleet.stand_ins.github.add("still/web", pull=[{}]).pulls[1]
    assert deliver(unwatched).text == "Ignored. still/web is not watched."
    paused = watched_pull(fleet, "still/api")
    asyncio.run(change_owner(fleet.client, "still", lambda entry: entry.but(pause="Audit")))
    assert deliver(paused).text == "Ignored. still/api is paused."
    assert (trigger_of(fleet, "still/web"), trigger_of(fleet, "still/api")) == (None, None)


def test_a_new_repository_is_found_at_once(fleet, post, eventually):
    fleet.stand_ins.github.add("founded/api")
    asyncio.run(watch_owner(fleet.client, OwnerWatch(owner="founded", every=YEARLY)))
    payload = {"action": "created", "repository": {"full_name": "founded/api"}}
    post(**signed("repository", payload, fleet.environ["GITHUB_WEBHOOK_SECRET"]))
    eventually(lambda: "triage/founded/api" in fleet.schedules("founded"))


def test_what_is_not_a_delivery_is_refused_with_the_cause(fleet, post):
    secret, payload = fleet.environ["GITHUB_WEBHOOK_SECRET"], checks_completed(watched_pull(fleet, "forged/api"))
    good = signed("check_suite", payload, secret)
    cases = [
        (401, "Give the webhook a secret", good | {"headers": {"X-GitHub-Event": "check_suite"}}),
        (401, "signature is wrong", signed("check_suite", payload, "another")),
        (401, "signature is wrong", good | {"data": good["data"] + b" "}),
        (401, "signature is wrong", good | {"headers": good["headers"] | {"X-Hub-Signature-256": "sha256=é"}}),
        (401, "signature is wrong", {"data": gzip.compress(good["data"]), "headers": good["headers"] | GZIP}),
        (413, "at most 25 MB", good | {"data": (b" " * (1 << 20) for _ in range((MAX_BODY_BYTES >> 20) + 1))}),
        (415, "application/json", signed("check_suite", b"payload=%7B%7D", secret)),
        (400, "names no repository", signed("check_suite", {"action": "completed"}, secret)),
        (200, "no use for this event", signed("ping", {"zen": "Hello"}, secret)),
    ]
    for status, cause, request in cases:
        reply = post(**request)
        assert (reply.status_code, cause in reply.text) == (status, True), reply.text
    assert trigger_of(fleet, "forged/api") is None


@pytest.mark.parametrize("secret", [None, "", "  "])
def test_there_is_no_receiver_without_a_secret(regreen, inline, secret):
    regreen.environ |= {} if secret is None else {"GITHUB_WEBHOOK_SECRET": secret}
    ran = inline("serve", "--webhook-address", str(free_port()))
    assert (ran.code, "GITHUB_WEBHOOK_SECRET" in ran.err) == (2, True)
