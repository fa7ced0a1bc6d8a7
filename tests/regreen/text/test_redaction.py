import base64
import json
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.text.redaction import MASK, redact

RANDOM = "q7Zx" * 10
secrets = st.text(string.ascii_letters + string.digits + '/+=&"\\ é', min_size=12, max_size=40).map("k{}9".format)
prose = st.text(string.ascii_letters + " .,:()\n", max_size=60)


@pytest.mark.parametrize(
    "form",
    [
        "ghp_{}",
        "ghs_{}",
        "github_pat_{}",
        "AIza{}",
        "npm_{}",
        "glpat-{}",
        "eyJhbGciOiJI.eyJzdWIiOiIx.{}",
        "https://x-access-token:{}@git.example/acme/api",
        "https://{}@git.example/acme/api",
        "https://files.example/log?se=2026&sig={}&sp=r",
        "Authorization: Bearer {}",
        "{{'x-goog-api-key': '{}'}}",
        "AUTHORIZATION: basic {}",
        "//registry.example/:_authToken={}",
        "DB_PASSWORD: {}",
        "deploy --token={}",
        "-----BEGIN PRIVATE KEY-----\n{0}\n{0}\n-----END PRIVATE KEY-----",
        '"-----BEGIN RSA PRIVATE KEY-----\\n{}',
    ],
)
def test_what_looks_like_a_credential_is_masked(form):
    masked = redact(f"before {form.format(RANDOM)} after")

    assert "q7Zx" not in masked
    assert masked.startswith("before ")
    assert masked.endswith(" after")


@pytest.mark.parametrize(
    "text",
    [
        "token = request.headers['Authorization']",
        "SECRET_KEY=settings.secret_key2",
        "https://user:${PASSWORD}@git.example",
        "git@git.example:acme/api.git at 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "E   KeyError: 'Bearer token is missing'",
        "task-runner-with-a-name-that-is-very-long-indeed",
    ],
)
def test_code_and_messages_are_left_alone(text):
    assert redact(text) == text


@given(secrets, prose, prose)
def test_a_known_secret_is_masked_in_each_encoding(secret, before, after):
    for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.encode().hex()):
        assert spelling not in redact(before + spelling + after, [secret])


@given(secrets, st.text(string.ascii_letters, max_size=8))
def test_a_known_secret_is_masked_inside_a_base64_login(secret, user):
    assert MASK in redact(base64.b64encode(f"{user}:{secret}".encode()).decode(), [secret])


@given(st.lists(prose | st.sampled_from([f" ghp_{RANDOM}", f" TOKEN={RANDOM} ", "://a:b@", MASK])).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)
    assert RANDOM not in redact(text)


def test_an_empty_known_secret_garbles_nothing():
    assert redact("plain text", ["", " ", "a"]) == "plain text"
