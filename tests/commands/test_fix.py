"""`regreen fix`, as a process, on a local checkout."""

import json
import os
import subprocess
import sys

import pytest

import starter
from regreen.records.messages import MAX_PATCH_BYTES
from rehearsal.replies import finish, write
from tests.support.projects import APP_PY, FIXED_APP_PY, python_project

CONTRACT = {"outcome", "reason", "concerns", "model_calls", "patch", "brief"}


@pytest.fixture
def project(tmp_path):
    return python_project(tmp_path / "project")


@pytest.fixture
def fix(project, settings, tmp_path):
    def run(*arguments, environ=None, folder=tmp_path):
        command = [sys.executable, starter.__file__, "fix", project.folder, "--base", "main", *arguments]
        environ = os.environ | {"REGREEN_CACHE_DIR": str(settings.cache_dir)} | (environ or {})
        ran = subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True)
        assert "Traceback" not in ran.stderr
        if "--json" in arguments and ran.stdout:
            ran.json = json.loads(ran.stdout)
            assert set(ran.json) >= CONTRACT
        return ran

    return run


def test_it_prints_the_models_patch_and_applies_it(fix, project, stand_ins):
    stand_ins.gemini.script(attempts=[[write("app.py", FIXED_APP_PY) + finish()]])
    model_only = {name: value for name, value in stand_ins.environ.items() if "GEMINI" in name}

    ran = fix("--apply", "--hint", "Mind the gap.", "--model", "gemini-3.8-pro", environ=model_only)

    assert (ran.returncode, (project.folder / "app.py").read_text()) == (0, FIXED_APP_PY)
    assert ran.stdout == project.git("diff")
    assert "Mind the gap." in stand_ins.gemini.calls[0].opening
    assert all("gemini-3.8-pro" in call.path for call in stand_ins.gemini.calls)


def test_a_supplied_patch_needs_no_model_however_it_was_saved(fix, project, tmp_path):
    patch = project.patch({"app.py": FIXED_APP_PY})
    (tmp_path / "fix.diff").write_text(patch, encoding="utf-8-sig", newline="\r\n")

    told = fix("--patch", "fix.diff", "--json").json

    assert (told["outcome"], told["concerns"], told["model_calls"]) == ("fixed", [], 0)
    assert (project.folder / "app.py").read_text() == APP_PY


@pytest.mark.slow
@pytest.mark.parametrize("patch", ["", "Not a patch.\n"])
def test_a_supplied_patch_that_mends_nothing_is_rejected(fix, project, tmp_path, patch):
    (tmp_path / "fix.diff").write_text(patch)
    ran = fix("--patch", "fix.diff", "--json", "--apply")
    assert (ran.returncode, ran.json["outcome"], project.git("status", "--short")) == (1, "rejected", "")


def test_an_oversized_patch_is_rejected_at_once(fix, tmp_path):
    (tmp_path / "fix.diff").write_text("+\n" * 4 * MAX_PATCH_BYTES)
    told = fix("--patch", "fix.diff", "--json").json
    assert (told["outcome"], told["failure"]) == ("rejected", "")
    assert "oversized" in told["reason"]


def test_the_checkouts_own_env_file_is_never_the_operators(fix, project, stand_ins):
    model = {name: value for name, value in stand_ins.environ.items() if "GEMINI" in name}
    (project.folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in model.items()))

    told = fix("--json", folder=project.folder).json

    assert (told["outcome"], stand_ins.gemini.calls) == ("needs_model", [])
    assert "app.py" in told["brief"]


@pytest.mark.slow
def test_a_long_path_in_another_script_does_not_hang(settings, tmp_path):
    folder = python_project(tmp_path / ("проект" * 8)).folder
    command = [sys.executable, starter.__file__, "fix", folder, "--base", "main", "--brief"]
    environ = os.environ | {"REGREEN_CACHE_DIR": str(settings.cache_dir)}
    assert subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True).returncode == 0


@pytest.mark.slow
def test_brief_stops_before_the_model(fix):
    ran = fix("--brief")
    assert ran.returncode == 0
    assert "itsdangerous.json.dumps" in ran.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--patch", "missing.diff"], "Cannot read the patch missing.diff"),
        (["--brief", "--apply"], "goes with neither"),
        (["--base", "mian"], "Did you mean main?"),
    ],
)
def test_bad_input_is_named(fix, arguments, said):
    ran = fix(*arguments)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert said in ran.stderr
