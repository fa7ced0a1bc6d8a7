from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.fleet.deliveries import EVENTS, read_delivery, signature_of, why_ignored
from regreen.fleet.fleet import OwnerEntry, OwnerWatch, RepositoryEntry, Watch
from regreen.fleet.mode import Controls
from regreen.settings.worker import Settings

SETTINGS = Settings(cache_dir="cache", data_dir="data")
WATCH = Watch(every=timedelta(minutes=15), found_by_owner=True)
AWAKE = Controls(owner=OwnerEntry(watch=OwnerWatch(owner="acme")), repository=RepositoryEntry(watch=WATCH))
IDLE = AWAKE.but(repository=AWAKE.repository.idle())
REPOSITORY = {"repository": {"full_name": "Acme/API", "default_branch": "main"}}
BOT, SAM = {"login": "renovate[bot]", "id": 29139614}, {"login": "sam", "id": 7}


def pull(action, user=BOT, branch="deps/flask"):
    return {"action": action, "pull_request": {"user": user, "head": {"ref": branch}}}


def suite(branch, sender=SAM, action="completed", key="check_suite", author="Sam"):
    return {
        "action": action,
        key: {"head_branch": branch, "head_commit": {"author": {"name": author}}},
        "sender": sender,
    }


def status(state, branch, author=None):
    return {"state": state, "branches": [{"name": branch}], "commit": {"author": author}}


def comment(body, user=BOT):
    return {"action": "created", "issue": {"user": user, "pull_request": {"url": "u"}}, "comment": {"body": body}}


def starts_a_run(event, payload, controls, settings=SETTINGS):
    delivery = read_delivery(event, REPOSITORY | payload)
    return delivery is not None and why_ignored(delivery, controls, settings) is None


def test_the_signature_is_that_of_githubs_example():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert signature_of(b"Hello, World!", "It's a Secret to Everybody") == f"sha256={digest}"


@pytest.mark.parametrize(
    ("event", "payload", "when_awake", "when_idle"),
    [
        ("pull_request", pull("opened"), True, True),
        ("pull_request", pull("unlabeled"), True, True),
        ("pull_request", pull("assigned"), False, False),
        ("pull_request", pull("opened", SAM), False, False),
        ("pull_request", pull("opened", SAM, "renovate/flask"), False, False),
        ("pull_request", pull("opened", None), False, False),
        ("pull_request", pull("closed", SAM, "regreen/fix"), True, True),
        ("pull_request_review", pull("submitted"), True, True),
        ("pull_request_review_thread", pull("resolved"), True, True),
        ("check_suite", suite("dependabot/pip/flask-3"), True, True),
        ("check_suite", suite("deps/flask", BOT), True, True),
        ("check_suite", suite("deps/flask", author="renovate[bot]"), True, True),
        ("check_suite", suite("renovate/flask", action="requested"), False, False),
        ("check_suite", suite("sams-feature"), False, False),
        ("check_suite", suite(None), False, False),
        ("check_suite", suite("main"), True, False),
        ("workflow_run", suite("renovate/flask", key="workflow_run"), True, True),
        ("status", status("success", "deps/flask", BOT), True, True),
        ("status", status("failure", "main"), True, False),
        ("status", status("pending", "renovate/flask"), False, False),
        ("push", {"ref": "refs/heads/main"}, True, False),
        ("push", {"ref": "refs/tags/main"}, False, False),
        ("issue_comment", comment(" /Regreen approve 1a2b3c\r\n"), True, True),
        ("issue_comment", comment("Fine.\n`regreen approve 1a2b3c`"), True, True),
        ("issue_comment", comment("Looks good, and Regreen agrees"), False, False),
        ("issue_comment", comment("/regreen approve 1a2b3c", SAM), False, False),
        ("ping", {"zen": "Hello"}, False, False),
        ("an_event_of_next_year", {"action": "completed"}, False, False),
    ],
)
def test_only_what_bears_on_a_bots_pull_request_starts_a_pass(event, payload, when_awake, when_idle):
    assert (starts_a_run(event, payload, AWAKE), starts_a_run(event, payload, IDLE)) == (when_awake, when_idle)


@pytest.mark.parametrize(
    "controls",
    [
        AWAKE.but(repository=RepositoryEntry()),
        AWAKE.but(repository=AWAKE.repository.but(pause="")),
        AWAKE.but(owner=AWAKE.owner.but(pause="Audit")),
    ],
)
def test_nothing_starts_for_a_repository_that_is_unwatched_or_paused(controls):
    assert not starts_a_run("pull_request", pull("opened"), controls)


@pytest.mark.parametrize(
    ("is_private", "standing", "sender", "counts"),
    [(False, "NONE", SAM, False), (False, "MEMBER", SAM, True), (False, "NONE", BOT, True), (True, "NONE", SAM, True)],
)
def test_a_strangers_review_or_comment_is_left_to_the_schedule(is_private, standing, sender, counts):
    about = {"repository": REPOSITORY["repository"] | {"private": is_private}, "sender": sender}
    review = pull("submitted") | {"review": {"author_association": standing}}
    command = comment("") | {"comment": {"body": "/regreen approve 1a2b3c", "author_association": standing}}
    assert starts_a_run("pull_request_review", review | about, AWAKE) == counts
    assert starts_a_run("issue_comment", command | about, AWAKE) == counts


@pytest.mark.parametrize(("source", "counts"), [("Acme/API", True), ("sam/api", False)])
def test_a_forks_branch_does_not_pass_for_ours(source, counts):
    run = {"head_branch": "main", "head_repository": {"full_name": source}}
    assert starts_a_run("workflow_run", {"action": "completed", "workflow_run": run}, AWAKE) == counts


def test_the_repositorys_own_list_of_bots_counts():
    assert starts_a_run("pull_request", pull("opened", SAM), IDLE, SETTINGS.but(repos={"acme/api": {"bots": ["sam"]}}))


@pytest.mark.parametrize(
    ("event", "payload"),
    [
        ("repository", REPOSITORY | {"action": "renamed"}),
        ("installation_repositories", {"action": "added", "installation": {"account": {"login": "Acme"}}}),
    ],
)
def test_a_change_of_repositories_has_a_watched_owner_listed(event, payload):
    delivery, owner = read_delivery(event, payload), Controls(owner=AWAKE.owner)
    assert (str(delivery.target), why_ignored(delivery, owner, SETTINGS)) == ("acme", None)
    assert why_ignored(delivery, Controls(), SETTINGS) == "acme is not watched."


KEYS = st.sampled_from(["branches", "name", "sender", "id", "login", "pull_request", "user", "check_suite", "issue"])
ANYTHING = st.recursive(
    st.none() | st.integers() | st.text(max_size=5), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@given(
    st.sampled_from(EVENTS), st.sampled_from(["", "completed", "opened", "created"]), st.dictionaries(KEYS, ANYTHING)
)
def test_a_payload_of_any_shape_concerns_at_most_the_repository_that_it_names(event, action, rest):
    delivery = read_delivery(event, REPOSITORY | {"action": action} | rest)
    assert delivery is None or str(delivery.target) in ("acme", "acme/api")
