"""Our reading of deliveries, and the stand-in's writing of them, against GitHub's published examples."""

import json

import pytest

from regreen.fleet.deliveries import EVENTS, read_delivery
from rehearsal.github.webhooks import checks_completed
from rehearsal.stand_ins import open_stand_ins
from tests.support.published import from_npm

ABOUT_AN_OWNER = {"installation", "installation_repositories", "repository"}


@pytest.fixture(scope="module")
def examples():
    sha256 = "89e6cb1c6345d32e3dd775617fa54effbdc26c859e514898d7728e95e9738280"
    events = json.loads(from_npm("@octokit/webhooks-examples@7.6.1", sha256, "api.github.com/index.json"))
    return [(event["name"], payload) for event in events for payload in event["examples"]]


def as_a_command(payload):
    """No example is a comment on a pull request."""
    issue = payload["issue"] | {"pull_request": {"url": "https://example.com"}}
    return payload | {"issue": issue, "comment": payload["comment"] | {"body": "/regreen approve 0123456789ab"}}


def test_each_event_that_we_subscribe_to_is_understood_and_no_other(examples):
    understood = set()
    for event, payload in examples:
        if delivery := read_delivery(event, as_a_command(payload) if event == "issue_comment" else payload):
            understood.add(event)
            if event in ABOUT_AN_OWNER:
                assert not delivery.target.name
            else:
                assert delivery.target.path == payload["repository"]["full_name"].lower()
                assert delivery.default_branch
                assert any(delivery.branches) or any(author.login for author in delivery.authors)
    assert understood == {*EVENTS, *ABOUT_AN_OWNER}


def test_the_stand_in_invents_no_key(examples, settings):
    with open_stand_ins(settings) as stand_ins:
        ours = checks_completed(stand_ins.github.add("acme/api", pull=[{}]).pulls[1])
    real = next(payload for event, payload in examples if event == "check_suite")
    assert ours.keys() <= real.keys()
    assert all(part.keys() <= real[key].keys() for key, part in ours.items() if isinstance(part, dict))
