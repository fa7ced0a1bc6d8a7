"""The stand-in must refuse what Gemini refuses, or the loop's tests would prove nothing."""

import pytest
import requests

from rehearsal.replies import finish, read

OPENING = {"role": "user", "parts": [{"text": "# Repair acme/api at 0123456789ab: pillow 9.5.0 → 10.0.0\n"}]}


def post(gemini, *contents):
    url = f"{gemini.url}/v1/models/gemini-3.8-flash:generateContent"
    return requests.post(url, json={"contents": contents, "tools": []}, headers={"x-goog-api-key": gemini.key})


def call_in(response):
    return response.json()["candidates"][0]["content"]["parts"][0]["functionCall"]


@pytest.fixture
def exchange(gemini):
    """The model's first turn, and a proper answer to it."""
    gemini.script("acme/api", attempts=[[read("a.py"), finish()]])
    response = post(gemini, OPENING)
    result = {"id": call_in(response)["id"], "name": "read_file", "response": {"output": ""}}
    return response.json()["candidates"][0]["content"], {"role": "user", "parts": [{"functionResponse": result}]}


def test_an_untouched_turn_gets_the_next_reply_however_often_it_is_sent(gemini, exchange):
    assert [call_in(post(gemini, OPENING, *exchange))["name"] for _ in range(2)] == ["finish", "finish"]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda turn, _: turn["parts"][0].pop("thoughtSignature"), "missing a thought_signature"),
        (lambda turn, _: turn["parts"][0]["functionCall"].update(args={}), "Corrupted thought signature"),
        (lambda _, answer: answer.update(parts=[{"text": "Go on."}]), "must match the function call"),
        (lambda _, answer: answer.update(parts=[]), "must not be empty"),
        (lambda _, answer: answer.update(role="model"), "ending with a model turn"),
    ],
)
def test_a_spoilt_conversation_is_refused(gemini, exchange, spoil, complaint):
    spoil(*exchange)

    response = post(gemini, OPENING, *exchange)

    assert response.status_code == 400
    assert complaint in response.json()["error"]["message"]


def test_a_script_answers_only_for_its_own_repository(gemini):
    gemini.script("acme/ap", attempts=[[finish()]])

    call = call_in(post(gemini, OPENING))

    assert call["name"] == "give_up"
    assert "scripted" in call["args"]["diagnosis"]


def test_an_outage_ends_and_is_not_billed(gemini):
    with gemini.outage():
        assert post(gemini, OPENING).status_code == 503

    assert post(gemini, OPENING).status_code == 200
    assert len(gemini.calls_about("pillow")) == 1
