"""The real client library against the stand-in, by way of the self-review, which needs no checkout."""

import dataclasses
import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from google.genai import errors
from temporalio.exceptions import ApplicationError, CancelledError

from activities.faults import Final, NeedsModel, Wait
from activities.gemini.model import check_model
from activities.gemini.service import BACKOFF_SECONDS, connect, delay_for
from activities.repair.review import review_patch
from activities.settings.loading import load_settings
from regreen.brief.tools import TOOLS
from regreen.names import PRIVATE_PREFIX
from regreen.records.messages import ReviewRequest
from rehearsal import replies

REQUEST = ReviewRequest(model="gemini-3.8-flash", brief="# Repair acme/api", patch="+x\n", token_allowance=100_000)


@pytest.fixture(autouse=True)
def _approving(gemini):
    gemini.script(attempts=[], reviews=[replies.approve()])


@pytest.mark.parametrize(
    ("changes", "prefix"),
    [
        ({}, "/v1"),
        ({"vertex": True}, "/v1beta1/publishers/google"),
        ({"vertex": True, "vertex_project": "acme"}, "/v1beta1/projects/acme/locations/global/publishers/google"),
    ],
)
def test_the_developer_api_and_vertex_are_both_reached(host, gemini, changes, prefix):
    host.configure(**changes)

    assert host.run(review_patch, REQUEST).approved
    assert gemini.calls[0].path == f"{prefix}/models/gemini-3.8-flash:generateContent"


def test_the_library_s_own_variables_do_not_choose_the_service(host, gemini, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "true")

    host.run(review_patch, REQUEST)

    assert gemini.calls[0].path.startswith("/v1/models/")


@pytest.mark.parametrize(
    ("changes", "model", "cause"),
    [
        ({"gemini_api_key": None}, "gemini-3.8-flash", "GEMINI_API_KEY"),
        ({"gemini_api_key": "another-key"}, "gemini-3.8-flash", "API key not valid"),
        ({}, "gemnii-flash", "gemnii-flash"),
    ],
)
def test_a_missing_key_a_wrong_key_or_a_wrong_name_needs_a_person(host, changes, model, cause):
    host.configure(**changes)

    with pytest.raises(NeedsModel, match=cause):
        host.run(review_patch, REQUEST.but(model=model))


@pytest.mark.parametrize(
    ("fault", "cause"), [(replies.out_of_credit(), "Add credit"), (replies.account_disabled(), "disabled")]
)
def test_spent_credit_or_a_disabled_account_needs_a_person_after_one_request(host, gemini, fault, cause):
    gemini.fail_once(fault)

    with pytest.raises(NeedsModel, match=cause):
        host.run(review_patch, REQUEST)

    assert len(gemini.calls) == 1


def test_short_trouble_is_waited_out_in_place_ever_longer_and_with_jitter(host, gemini, waits):
    gemini.fail_once(replies.rate_limited(7), replies.overloaded(), replies.rate_limited(None), replies.overloaded())

    review = host.run(review_patch, REQUEST)

    bounds = [(7.5, 8), (1, 2), (2, 4), (4, 8)]
    assert all(low < wait.total_seconds() < high for wait, (low, high) in zip(waits, bounds, strict=True))
    assert (review.approved, review.usage.calls) == (True, 1)


def test_a_reply_resets_the_count_of_retries(host, gemini, waits):
    trouble = [replies.overloaded()] * len(BACKOFF_SECONDS)
    gemini.fail_once(*trouble, replies.empty(), *trouble)

    assert host.run(review_patch, REQUEST).approved


@pytest.mark.parametrize(
    ("faults", "seconds"),
    [([replies.rate_limited(300)], 300), ([replies.rate_limited(None)] * 9, 60), ([replies.rate_limited(2)] * 9, 2)],
)
def test_a_long_or_stubborn_rate_limit_becomes_a_durable_wait(host, gemini, waits, faults, seconds):
    gemini.fail_once(*faults)

    with pytest.raises(Wait) as raised:
        host.run(review_patch, REQUEST)

    assert raised.value.next_retry_delay == timedelta(seconds=seconds)
    assert len(gemini.calls) == len(faults)


@pytest.mark.parametrize("command", [{"workflow_type": "RepairCheckout"}, {"task_queue": f"{PRIVATE_PREFIX}1-repair"}])
def test_a_command_in_the_foreground_does_not_sit_out_a_daily_quota(host, gemini, command):
    host.environment.info = dataclasses.replace(host.environment.info, **command)
    gemini.fail_once(replies.daily_quota("-FreeTier"))

    with pytest.raises(Final, match=r"daily quota is used up.*may train on your code.*Try again in \d"):
        host.run(review_patch, REQUEST)


def test_credentials_named_in_a_dotenv_file_reach_the_library(tmp_path):
    user = {"type": "authorized_user", "client_id": "the-operator", "client_secret": "s", "refresh_token": "r"}
    (tmp_path / ".env").write_text(
        "GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_CLOUD_PROJECT=acme\nGOOGLE_APPLICATION_CREDENTIALS=google.json\n"
    )
    settings = load_settings(tmp_path, {})
    with pytest.raises(NeedsModel, match=r"google\.json was not found"), connect(settings):
        pass

    (tmp_path / "google.json").write_text(json.dumps(user))

    with connect(settings) as client:
        assert client._api_client._credentials.client_id == "the-operator"


def test_doctor_sends_the_real_tools_and_schema(host, gemini):
    gemini.script(attempts=[[replies.give_up()]])

    check_model(host.settings, REQUEST.model)

    fixing, reviewing = (call.body for call in gemini.calls)
    assert [tool["name"] for tool in fixing["tools"][0]["functionDeclarations"]] == list(TOOLS)
    assert "approved" in reviewing["generationConfig"]["responseJsonSchema"]["properties"]
    gemini.fail_once(replies.account_disabled())
    with pytest.raises(NeedsModel, match="disabled"):
        check_model(host.settings, REQUEST.model)


@pytest.mark.parametrize(("hour", "hours_left"), [(5, 3), (9, 23)])
def test_a_daily_quota_waits_for_its_renewal_whatever_delay_it_names(hour, hours_left):
    error = errors.ClientError(429, json.loads(replies.daily_quota().body))

    assert delay_for(error, datetime(2026, 1, 5, hour, tzinfo=UTC)) == timedelta(hours=hours_left, minutes=1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (replies.not_json(), "Expecting value"),
        (replies.hang_up(), "disconnected"),
    ],
)
def test_a_passing_fault_is_left_to_temporal_after_one_request(host, gemini, fault, cause):
    gemini.fail_once(fault)

    with pytest.raises(Exception, match=cause) as raised:
        host.run(review_patch, REQUEST)

    assert not isinstance(raised.value, ApplicationError)
    assert len(gemini.calls) == 1


def test_the_library_does_not_continue_a_reply_behind_the_budget_s_back(host, gemini):
    gemini.fail_once(replies.ScriptedReply(replies.say("{").parts, "CONTINUATION"))

    review = host.run(review_patch, REQUEST)

    assert review.usage.calls == len(gemini.calls) == 2


def test_a_reply_may_use_only_what_is_left_of_the_allowance(host, gemini):
    review = host.run(review_patch, REQUEST.but(token_allowance=5_000))

    assert gemini.calls[0].body["generationConfig"]["maxOutputTokens"] + review.usage.input_tokens <= 5_000


def test_a_cancellation_does_not_wait_for_the_reply(host, gemini):
    hold = gemini.hold()
    threading.Thread(target=lambda: hold.reached.wait() and host.environment.cancel(), daemon=True).start()

    with pytest.raises(CancelledError):
        host.run(review_patch, REQUEST)

    assert gemini.calls[0].status is None
