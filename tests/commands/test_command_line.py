"""Help, completion, and input that is refused before anything is done."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import starter
from commands.app import app

HEAVY = ("temporalio", "google.genai", "github")
COMPLETION = {"_REGREEN_COMPLETE": "complete_bash", "COMP_WORDS": "regreen triage --dr", "COMP_CWORD": "2"}


@pytest.mark.parametrize(("arguments", "environ"), [(["triage", "--help"], {}), ([], COMPLETION)])
def test_help_and_completion_load_nothing_heavy(arguments, environ):
    command = [sys.executable, "-X", "importtime", starter.__file__, *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | environ, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "--dry-run" in ran.stdout
    assert "typer" in loaded
    assert loaded.isdisjoint(HEAVY)


def test_the_reference_names_every_command_and_option():
    docs = Path(starter.__file__).with_name("docs")
    reference = (docs / "cli.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`{name}" in reference
        for option in (option for parameter in command.params for option in parameter.opts if option[:2] == "--"):
            assert re.search(rf"{option}\b", reference), f"{name} {option}"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["triage", "a/b/c"], "Write OWNER, OWNER/REPO"),
        (["triage", "acme/api#3"], "Write acme/api."),
        (["triage", "acme/api", "--max-attempts", "0"], "--max-attempts must be greater"),
        (["triage", "acme/api", "--review-wait", "soon"], "--review-wait must be a duration"),
        (["triage", "acme/api", "--hint", "x" * 5_000], "--hint must have at most 4000"),
        (["triage", "acme/api", "--config", "absent.toml"], "absent.toml"),
        (["watch", "acme/api", "--every", "15"], "--every must be a duration with a unit"),
        (["watch", "acme/api", "--every", "0"], "at least 1s"),
        (["watch", "acme/api", "--topic", "go"], "Watch acme."),
        (["watch", "acme", "--include", ""], "cannot be empty"),
        (["watch", "acme", "--dry-run", "--no-dry-run"], "Drop one."),
        (["status", ""], "names nothing"),
        (["status", "--since", "yesterday"], "--since must be a duration"),
        (["show", "acme/api"], "acme/api#12"),
        (["retry", "acme"], "acme/REPO#12"),
        (["worker", "--metrics-address", "http://x"], "must be PORT or IP:PORT"),
        (["worker", "--kind", "repair", "--no-sandbox"], "needs the sandbox"),
    ],
)
def test_bad_input_gets_its_cause(inline, regreen, temporal_environ, arguments, complaint):
    regreen.environ |= temporal_environ
    ran = inline(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert complaint in ran.err


def test_triage_without_credentials_says_how_to_get_them(inline, regreen, temporal_environ):
    regreen.environ |= temporal_environ
    ran = inline("triage", "acme/api", "--dry-run")
    assert ran.code == 2
    assert "Set GITHUB_TOKEN" in ran.err


def test_a_wrong_temporal_is_named(inline, regreen, temporal_environ):
    regreen.environ |= temporal_environ | {"TEMPORAL_NAMESPACE": "absent"}
    assert "Check TEMPORAL_NAMESPACE" in inline("status").err
    assert "Run `regreen worker`" in inline("serve").err
    regreen.environ["TEMPORAL_ADDRESS"] = ""
    assert "Set TEMPORAL_ADDRESS too" in inline("status").err


def test_temporals_settings_are_read_from_dotenv(inline, regreen, temporal_environ):
    lines = [f"{name}={value}" for name, value in temporal_environ.items()]
    (regreen.folder / ".env").write_text(
        "\ufeff" + "\r\n".join([*lines, "REGREEN_TEMPORAL_UI_URL=https://ui.example/"])
    )
    regreen.environ["REGREEN_DATA_DIR"] = str(regreen.folder / "data")
    assert inline("status", "--json").json["ui_url"] == "https://ui.example"
    assert not (regreen.folder / "data").exists()


def test_setup_names_the_programs_and_a_cluster_needs_no_server(inline, regreen):
    ran = inline("setup", "--json")
    assert ran.code == 0
    assert {"temporal", "srt", "bwrap"} <= {name for name, path in ran.json["programs"].items() if Path(path).exists()}
    regreen.environ["TEMPORAL_ADDRESS"] = "temporal.test:7233"
    assert "temporal" not in inline("setup", "--json").json["programs"]


def test_no_input_and_a_poor_locale_are_no_crash(inline, fleet, monkeypatch):
    fleet.stand_ins.github.add("plain/api", pull=[{"title": "⬆ Bump six from 1.15.0 to 1.17.0"}])
    monkeypatch.setattr(sys, "stdin", None)
    assert "add --yes" in inline("watch", "plain").err
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding="ascii"))
    assert inline("triage", "plain/api", "--dry-run").code == 0
    assert b"? Bump six" in written.getvalue()


def test_no_help_shows_a_value_after_a_switch(inline):
    for command in ([], *([name] for name in typer.main.get_command(app).commands)):
        shown = inline(*command, "--help").out
        assert "--help" in shown
        assert "bool" not in shown.lower()
