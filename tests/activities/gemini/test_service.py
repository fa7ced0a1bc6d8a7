"""The real client library against the stand-in, by way of the self-review, which needs no checkout."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from google.genai import errors
from temporalio.exceptions import ApplicationError, CancelledError

from activities.faults import NeedsModel, Wait
from activities.gemini.service import delay_for
from activities.repair.review import review_patch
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


def test_a_short_rate_limit_is_waited_out_in_place(host, gemini, monkeypatch):
    waits = []
    monkeypatch.setattr("temporalio.activity.wait_for_cancelled_sync", waits.append)
    gemini.fail_once(replies.rate_limited(7), replies.rate_limited(1.5))

    review = host.run(review_patch, REQUEST)

    assert waits == [timedelta(seconds=7), timedelta(seconds=1.5)]
    assert review.approved
    assert review.usage.calls == 1


@pytest.mark.parametrize(
    ("faults", "seconds"),
    [([replies.rate_limited(300)], 300), ([replies.rate_limited(None)], 60), ([replies.rate_limited(0.01)] * 3, 0.01)],
)
def test_a_long_or_stubborn_rate_limit_becomes_a_durable_wait(host, gemini, faults, seconds):
    gemini.fail_once(*faults)

    with pytest.raises(Wait) as raised:
        host.run(review_patch, REQUEST)

    assert raised.value.next_retry_delay == timedelta(seconds=seconds)
    assert len(gemini.calls) == len(faults)


@pytest.mark.parametrize(("hour", "hours_left"), [(5, 3), (9, 23)])
def test_a_daily_quota_waits_for_its_renewal_whatever_delay_it_names(hour, hours_left):
    error = errors.ClientError(429, json.loads(replies.daily_quota().body))

    assert delay_for(error, datetime(2026, 1, 5, hour, tzinfo=UTC)) == timedelta(hours=hours_left, minutes=1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (replies.overloaded(), "overloaded"),
        (replies.not_json(), "Expecting value"),
        (replies.hang_up(), "disconnected"),
        (replies.error(499, "CANCELLED", "The operation was cancelled."), "499"),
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
