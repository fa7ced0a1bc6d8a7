"""The seal itself, and the key."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr
from temporalio.api.common.v1 import Payload
from temporalio.converter import WorkflowSerializationContext

from activities.settings.loading import load_settings
from activities.temporal.codec import SealingCodec, WrongKey
from activities.temporal.key import HistoryKey, new_key
from regreen.values import UserError

KEY = new_key()
SOURCE = Payload(metadata={"encoding": b"json/plain"}, data=b'"def secret_sauce(): ..."')


def codec_for(workflow_id, key=KEY):
    context = WorkflowSerializationContext(namespace="default", workflow_id=workflow_id)
    return SealingCodec(HistoryKey(key)).with_context(context)


@given(st.binary(), st.text())
def test_what_is_sealed_opens_unchanged(data, workflow_id):
    payload, codec = Payload(metadata={"encoding": b"binary/plain"}, data=data), codec_for(workflow_id)
    assert codec.open(codec.seal(payload)) == payload


@given(st.data())
def test_a_payload_that_is_altered_or_cut_does_not_open(data):
    sealed = codec_for("fix").seal(SOURCE)
    at = data.draw(st.integers(0, len(sealed.data) - 1))
    for damaged in (sealed.data[:at], sealed.data[:at] + bytes([sealed.data[at] ^ 1]) + sealed.data[at + 1 :]):
        with pytest.raises(WrongKey):
            codec_for("fix").open(Payload(metadata=sealed.metadata, data=damaged))


def test_it_opens_only_with_its_key_and_for_its_workflow_or_that_schedules_runs():
    sealed = codec_for("triage/acme/api").seal(SOURCE)
    assert b"secret_sauce" not in sealed.SerializeToString()
    assert codec_for("triage/acme/api-2026-12-29T10:00:00Z").open(sealed) == SOURCE
    renamed = Payload(metadata={**sealed.metadata, "regreen-workflow": b"triage/acme/web"}, data=sealed.data)
    for codec, payload in (
        (codec_for("triage/acme/api", new_key()), sealed),
        (codec_for("triage/acme/web"), sealed),
        (codec_for("triage/acme/web"), renamed),
        (codec_for("triage/acme/web"), codec_for("").seal(SOURCE)),
    ):
        with pytest.raises(WrongKey):
            codec.open(payload)


def test_what_was_first_sealed_still_opens():
    data = base64.b64decode("vias3VKO3ACdYbRRHFMEiYFxtyyXa9KW8hoHIVXd/8s/2XTeQURgGNQueSmI1nBnVvLimdq+cMCtrSKE")
    stored = Payload(metadata={"encoding": b"binary/encrypted", "regreen-workflow": b"fix"}, data=data)
    assert codec_for("fix", SecretStr(f"1700000000-{'0' * 64}")).open(stored).data == b'"kept"'


def test_a_key_survives_case_and_stray_spaces_and_is_masked():
    settings = load_settings(None, {"REGREEN_HISTORY_KEY": f" {KEY.get_secret_value().upper()}\r\n"}, None)
    assert settings.history_key == KEY
    assert KEY.get_secret_value() in settings.secrets()


@pytest.mark.parametrize("written", ["hunter2", "a" * 64, f"1700000000-{'a' * 63}"])
def test_anything_else_is_refused_with_how_to_make_one(written):
    with pytest.raises(UserError, match="openssl rand") as refusal:
        load_settings(None, {"REGREEN_HISTORY_KEY": written}, None)
    assert written not in str(refusal.value)


def test_the_date_cannot_be_moved_without_changing_the_key():
    later = SecretStr(f"2000000000-{KEY.get_secret_value().partition('-')[2]}")
    assert HistoryKey(later).secret != HistoryKey(KEY).secret
