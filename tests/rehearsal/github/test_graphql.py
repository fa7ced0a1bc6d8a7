"""GraphQL on the stand-in has GitHub's quirks."""

import pytest

CONTEXTS = "contexts(first: 100) { totalCount nodes { ... on CheckRun { databaseId startedAt } } }"
ROLLUP = f"commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{ state {CONTEXTS} }} }} }} }}"


def rollup_of(pull):
    return pull["commits"]["nodes"][0]["commit"]["statusCheckRollup"]


def test_a_bot_loses_its_suffix_as_an_author_and_keeps_it_on_a_commit(github, api):
    github.add("acme/api", pull=[{}, {"author": "ghost"}])

    pull = api.pull("author { __typename login } commits(first: 1) { nodes { commit { author { user { login } } } } }")

    assert pull["author"] == {"__typename": "Bot", "login": "dependabot"}
    assert pull["commits"]["nodes"][0]["commit"]["author"]["user"]["login"] == "dependabot[bot]"
    assert api.pull("author { login }", number=2) == {"author": None}


def test_only_what_github_commits_is_signed(github, api):
    github.add("acme/api", pull=[{"commits": [{}, {"committer": "sam"}, {"committer": "GitHub"}, {"author": "sam"}]}])

    commits = api.pull("commits(first: 9) { nodes { commit { signature { isValid } } } }")["commits"]["nodes"]

    assert [node["commit"]["signature"] for node in commits] == [{"isValid": True}, None, None, None]


@pytest.mark.parametrize("size", ["", "(first: 0)", "(first: 101)", "(first: 1, last: 1)"])
def test_a_list_needs_a_page_size(github, api, size):
    github.add("acme/api", pull=[{}])
    assert api.ask_pull(f"labels{size} {{ totalCount }}")["errors"][0]["type"] == "MISSING_PAGINATION_BOUNDARIES"


def test_cursors_reach_every_item_once(github, api):
    names = [f"label-{number}" for number in range(5)]
    github.add("acme/api", pull=[{"labels": names}])
    seen, after = [], "null"
    for more in (True, True, False):
        page = api.pull(f"labels(first: 2, after: {after}) {{ nodes {{ name }} pageInfo {{ hasNextPage endCursor }} }}")
        seen += [node["name"] for node in page["labels"]["nodes"]]
        after = f'"{page["labels"]["pageInfo"]["endCursor"]}"'
        assert page["labels"]["pageInfo"]["hasNextPage"] is more
    assert seen == names


def test_the_rollup_is_blind_to_held_runs_and_null_without_checks(github, api):
    github.add("acme/api", pull=[{"stalled_runs": [{"workflow": "Deploy"}]}, {"checks": []}])

    rollup = rollup_of(api.pull(ROLLUP))

    assert (rollup["state"], rollup["contexts"]["totalCount"]) == ("SUCCESS", 1)
    assert rollup["contexts"]["nodes"][0]["databaseId"] > 2**32
    assert rollup_of(api.pull(ROLLUP, number=2)) is None


def test_a_missing_permission_gives_partial_data(github, api):
    github.add("acme/api", denied=["checks:read"], pull=[{}])

    reply = api.ask_pull(ROLLUP)

    assert rollup_of(reply["data"]["repository"]["pullRequest"])["contexts"] == {"totalCount": 1, "nodes": [None]}
    assert [error["type"] for error in reply["errors"]] == ["FORBIDDEN"]


def test_an_unknown_field_is_refused_in_githubs_words(api):
    reply = api.graphql("{ viewer { logon } }")

    assert "data" not in reply
    assert reply["errors"][0]["message"] == "Field 'logon' doesn't exist on type 'User'"


def test_a_rate_limit_comes_with_status_200(github, api):
    github.faults.rate_limit("/graphql")
    assert api.graphql("{ viewer { login } }")["errors"][0]["type"] == "RATE_LIMITED"


def test_the_merge_queue_takes_only_the_expected_head(github, api):
    pull = github.add("acme/api", ruleset={"merge_queue": True}, pull=[{}]).pulls[1]
    given = "{pullRequestId: $id, expectedHeadOid: $head}"
    enqueue = f"mutation($id: ID!, $head: GitObjectID) {{ enqueuePullRequest(input: {given}) {{ __typename }} }}"

    assert "errors" in api.graphql(enqueue, id=pull.node_id, head=pull.base)
    assert not pull.queued
    assert "errors" not in api.graphql(enqueue, id=pull.node_id, head=pull.head)
    assert pull.queued
    assert not pull.merged
