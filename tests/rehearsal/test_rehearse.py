"""The command as a user runs it, on the example in its manual."""

import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from rehearsal import scenario

MANUAL = (Path(__file__).parents[2] / "docs" / "rehearse.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
NO_SECRET = """
[[repo]]
name = "acme/web"
[[repo.pull]]
checks = [{ name = "test", conclusion = "failure", log = "##[error]Input required and not supplied: token" }]
"""
ACTIONS = ("merged", "rebase_requests", "reruns", "pushes", "repairs", "attempts", "model_calls")


@pytest.fixture
def rehearse(regreen, tmp_path):
    def run(text, *options):
        (tmp_path / "scenario.toml").write_text(text, encoding="utf-8")
        return regreen(tmp_path, "rehearse", "scenario.toml", *options, REGREEN_CACHE_DIR=str(tmp_path / "cache"))

    return run


def test_two_scans_do_each_thing_once(rehearse):
    ran = rehearse(EXAMPLE + NO_SECRET, "--json")
    assert ran.returncode == 0, ran.stderr
    totals = json.loads(ran.stdout)
    assert [{key: pull[key] for key in ACTIONS if pull[key]} for pull in totals["pulls"]] == [
        {"merged": True},
        {},
        {"rebase_requests": 1},
        {"repairs": 1, "reruns": 1},
        {"repairs": 1},
    ]
    assert "merge_up_to is minor" in totals["pulls"][1]["reason"]
    assert "Add the secret" in totals["pulls"][4]["reason"]
    assert totals["github_requests"] > 0


def test_people_get_each_reason_and_are_told_that_nothing_is_real(rehearse):
    ran = rehearse('[[repo]]\nname = "acme/api"\n[[repo.pull]]\ntitle = "[red]Bump[/] oak"')
    assert "Green: test passed" in ran.stdout
    assert "[red]Bump[/] oak" in ran.stdout
    assert "stand-in" in ran.stderr


def test_a_bad_file_is_an_error_without_a_traceback(rehearse):
    ran = rehearse(EXAMPLE.replace("mergeable", "mergable"), "--json")
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "Did you mean mergeable?" in ran.stderr
    assert "Traceback" not in ran.stderr


def test_the_manual_names_every_key():
    kinds = [kind for kind in vars(scenario).values() if isinstance(kind, type) and issubclass(kind, BaseModel)]
    keys = {key for kind in kinds for key in kind.model_fields}
    assert "on_merge" in keys
    assert keys - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL)))) == set()
