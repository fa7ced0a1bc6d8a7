import html
import os
import pty
import re
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import requests
from dotenv import dotenv_values

import starter
from regreen.settings.policy import Policy, parse_flags

TEMPLATE = Path(starter.__file__).with_name("commands") / "init" / "regreen.toml"


@pytest.fixture
def github(regreen, stand_ins, temporal_environ):
    """A person who has no credentials yet."""
    unknown = ("REGREEN_GITHUB_TOKEN", "REGREEN_GEMINI_API_KEY")
    regreen.environ |= {name: value for name, value in stand_ins.environ.items() if name not in unknown}
    regreen.environ |= temporal_environ | {"REGREEN_SANDBOX": "false"}
    (regreen.folder / "token").write_text(f"\ufeff {stand_ins.github.access.token}\r\n")
    (regreen.folder / "key").write_text(stand_ins.gemini.key)
    stand_ins.github.add("acme/api", pull=[{}])
    return stand_ins.github


def saved(regreen):
    assert (regreen.folder / ".env").stat().st_mode & 0o777 == 0o600
    return dotenv_values(regreen.folder / ".env")


def test_flags_lead_to_a_first_dry_run(regreen, inline, github, stand_ins):
    ran = inline("init", "acme/api", "--token-file", "token", "--gemini-key-file", "key")
    assert ran.code == 0, ran.err
    assert saved(regreen) == {
        "REGREEN_GITHUB_API_URL": github.api_url,
        "GITHUB_TOKEN": github.access.token,
        "GEMINI_API_KEY": stand_ins.gemini.key,
    }
    assert "✓ model" in ran.out
    assert "#1" in ran.out
    assert github.access.token not in ran.out + ran.err

    assert inline("triage", "acme/api", "--json").json["repositories"][0]["dry_run"]
    assert github.writes == []


def test_nothing_is_overwritten(regreen, inline, github):
    dotenv, config = regreen.folder / ".env", regreen.folder / "regreen.toml"
    dotenv.write_text("OTHER=kept")
    dotenv.chmod(0o600)
    config.write_text('merge_up_to = "major"\n')
    assert inline("init", "acme/api", "--token-file", "token").code == 0
    assert (saved(regreen)["OTHER"], config.read_text()) == ("kept", 'merge_up_to = "major"\n')
    assert github.writes == []

    before = dotenv.read_text()
    again = inline("init", "acme/api", "--token-file", "token")
    assert (again.code, dotenv.read_text()) == (2, before)
    assert ".env holds GITHUB_TOKEN already" in again.err


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ([], {}, "regreen init OWNER/REPO"),
        (["acme/api"], {}, "--token-file FILE or --app"),
        (["acme/api", "--token-file", "token"], {"token": "ghp_mistyped"}, "does not accept the token"),
        (["acme/api", "--token-file", "token"], {"token": "\n"}, "token is empty"),
        (["acme/api", "--token-file", "absent"], {}, "Cannot read absent"),
        (["acme/api", "--token-file", "token"], {".env": ""}, "chmod 600 .env"),
        (["acme/api", "--token-file", "token", "--gemini-key-file", "key"], {"key": ""}, "key is empty"),
        (["acme", "--webhook-url", "http://hooks.example"], {}, "must start with https://"),
        (["https://git.example/acme/api"], {}, "GITHUB_API_URL=https://git.example/api/v3"),
    ],
)
def test_a_mistake_is_named(regreen, inline, github, arguments, files, message):
    for name, content in files.items():
        (regreen.folder / name).write_text(content)
        (regreen.folder / name).chmod(0o644)
    ran = inline("init", *arguments)
    assert (ran.code, message in ran.err) == (2, True), ran.err
    dotenv = regreen.folder / ".env"
    assert "mistyped" not in (dotenv.read_text() if dotenv.exists() else "")


def test_a_key_that_gemini_refuses_is_not_saved(regreen, inline, github):
    (regreen.folder / "key").write_text("mistyped")
    ran = inline("init", "acme/api", "--token-file", "token", "--gemini-key-file", "key")
    assert "API key not valid" in ran.err
    assert (ran.code, "GEMINI_API_KEY" in saved(regreen)) == (2, False)


def test_an_app_is_created_through_the_browser(regreen, github):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    hook = "https://hooks.example/webhook"
    process = regreen.start("init", "acme", "--app", "--token-file", "token", "--webhook-url", hook, "--port", port)
    address = re.search(r"open (http\S+)", process.says("To create the App").err.read_text())[1]
    assert requests.get(address.partition("?")[0], {"code": "planted"}).status_code == 403
    assert requests.get(address, {"code": "expired"}).status_code == 502

    page = requests.get(address).text
    action, manifest = (html.unescape(re.search(f'{name}="(.*?)"', page)[1]) for name in ("formaction", "value"))
    assert "/organizations/acme/" in action
    assert requests.post(action, {"manifest": manifest}).text == "Installed"
    ran = process.ends()

    assert ran.code == 0, ran.err
    assert github.registration.manifest["hook_attributes"] == {"url": hook}
    assert saved(regreen)["GITHUB_WEBHOOK_SECRET"] == github.registration.webhook_secret
    assert saved(regreen)["GITHUB_USER_TOKEN"] == github.access.token
    assert "No permission is missing" in ran.out
    assert "PRIVATE KEY" not in ran.out + ran.err
    assert github.writes == []


def test_a_terminal_is_asked_and_shows_no_secret(regreen, github):
    ours, theirs = pty.openpty()
    command = [sys.executable, starter.__file__, "init"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        command, cwd=regreen.folder, env=os.environ | regreen.environ, start_new_session=True, **streams
    )
    shown = ""
    for answer in ("ACME/api ", "Token", github.access.token, ""):
        asked = shown.count("\n> ")
        while shown.count("\n> ") == asked:
            shown += os.read(ours, 4096).decode(errors="replace")
        os.write(ours, f"{answer}\n".encode())
    while "dry_run = false" not in shown:
        shown += os.read(ours, 4096).decode(errors="replace")
    assert process.wait() == 0
    assert "may train on your code" in shown
    assert github.access.token not in shown
    assert saved(regreen)["GITHUB_TOKEN"] == github.access.token


def test_the_starting_settings_show_true_defaults():
    uncommented = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[)", "", TEMPLATE.read_text()))
    assert uncommented.pop("repos")
    policy = Policy.model_validate(parse_flags(uncommented))
    examples = {name for name in uncommented if getattr(policy, name) != getattr(Policy(), name)}
    assert examples == {"dry_run", "ignored_dependencies", "required_checks"}
