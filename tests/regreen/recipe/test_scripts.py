"""The small languages of a workflow: its expressions, its shell commands and what they print when they fail."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.recipe import toolchains
from regreen.recipe.commands import Role, role_of, split
from regreen.recipe.expressions import evaluate, holds, interpolate
from regreen.recipe.obstacles import access_denied, is_network_fault, missing_from_worker
from regreen.recipe.script import read_closing, steps_script
from regreen.records.messages import Step

CONTEXT = {"matrix": {"os": "Ubuntu-22", "python": "3.10", "flags": ["a", "b"]}}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.python == '3.10' && 'old' || 'new'", "old"),
        ("startsWith(matrix.os, 'ubuntu') && !matrix.experimental", True),
        ("contains(fromJSON('[\"3.9\", \"3.10\"]'), matrix['python'])", True),
        ("format('py{0}-{1}', matrix.python, matrix.flags[1])", "py3.10-b"),
        ("'it''s'", "it's"),
        ("steps.cache.outputs.cache-hit != 'true'", True),
        ("matrix.(", None),
    ],
)
def test_expressions(expression, value):
    assert evaluate(expression, CONTEXT) == value


@pytest.mark.parametrize(("condition", "runs"), [(None, True), ("failure()", False), ("${{ always() }}", True)])
def test_conditions(condition, runs):
    assert holds(condition, CONTEXT) is runs


@given(st.lists(st.sampled_from([*"()[].,!'1", "matrix", "flags", "&&", "==", "format", "join", "fromJSON"])))
def test_any_expression_becomes_text(tokens):
    assert interpolate(f"<${{{{ {' '.join(tokens)} }}}}>", CONTEXT).startswith("<")


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("python -m pip install -U pytest", Role.INSTALL),
        ("yarn --frozen-lockfile", Role.INSTALL),
        ("if [ -f requirements.txt ]; then pip install -r requirements.txt; fi", Role.INSTALL),
        ("CI=1 xvfb-run -a npm test", Role.TEST),
        ("uv run coverage run -m pytest", Role.TEST),
        ("pytest && codecov || true", Role.TEST),
        ("flake8 src tests", Role.LINT),
        ("tox -e lint", Role.LINT),
        ("npm publish", Role.PUBLISH),
        ("sudo apt-get install -y gettext", Role.PRIVILEGED),
        ("echo deb | sudo tee /etc/apt/sources.list", Role.PRIVILEGED),
        ("if ! pytest; then exit 1; fi", Role.TEST),
        ("cat > notes <<EOF\npytest\nEOF", Role.OTHER),
        ("corepack enable", Role.PROVISION),
        ("source .venv/bin/activate", Role.STATE),
        ("echo running the tests", Role.OTHER),
    ],
)
def test_roles(command, role):
    assert role_of(command) is role


WHOLE_COMMANDS = (
    "pytest -k 'a && b'",
    "a || b && c",
    "if true; then\n  a && b\nfi",
    "cat <<EOF\none && two\nEOF",
    "pip install \\\n  six",
    'echo "$(a && b)"',
    "case $os in\n  a | b) x ;;\n  *) y ;;\nesac",
    "echo 'é' | sort | uniq",
)


@given(st.lists(st.sampled_from(WHOLE_COMMANDS)))
def test_a_script_splits_into_the_commands_that_it_was_made_of(commands):
    assert split("\n# a comment's && text\n".join(commands)) == commands


def test_a_long_pipeline_ends_with_its_line():
    assert split("a | b | c\npip install . && pytest > log") == ["a | b | c", "pip install .", "pytest > log"]


def test_a_script_that_cannot_be_parsed_stays_whole():
    assert split("a && b\nif c; then") == ["a && b\nif c; then"]


def run_steps(folder, *steps, keep_going=False):
    files = {"GITHUB_ENV": str(folder / "env"), "GITHUB_PATH": str(folder / "path"), "PATH": "/usr/bin:/bin"}
    files["RUNNER_TEMP"] = str(folder)
    script = steps_script(steps, {}, keep_going=keep_going)
    return read_closing(
        subprocess.run(["bash", "-c", script], cwd=folder, env=files, capture_output=True, text=True).stdout
    )


def test_a_step_hands_variables_to_the_next_only_as_a_runner_lets_it(tmp_path):
    first = Step(command='export LOST=1; echo "KEPT=$OWN" >> $GITHUB_ENV; echo /x >> $GITHUB_PATH', env={"OWN": "a b"})
    log, failed = run_steps(tmp_path, first, Step(command='echo "$LOST|$OWN|$KEPT|$PATH"'))
    assert (log.splitlines()[-1], failed) == ("||a b|/x:/usr/bin:/bin", ())


@pytest.mark.parametrize(("keep_going", "failed"), [(False, (1,)), (True, (1, 2))])
def test_failed_steps_are_told_by_position(tmp_path, keep_going, failed):
    steps = Step(command="false", may_fail=True), Step(command="false\ntrue"), Step(command="true", directory="gone")
    assert run_steps(tmp_path, *steps, keep_going=keep_going)[1] == failed


@pytest.mark.parametrize(
    ("name", "wanted", "picked"),
    [
        ("python", "", "3.11"),
        ("python", "3.x", "3.11"),
        ("python", "3.13.1", "3.13"),
        ("python", "3.12", "3.13"),
        ("python", ">=3.12,<4", "3.13"),
        ("python", "2.7", None),
        ("node", "lts/*", "20"),
        ("node", "22.x", "20"),
        ("node", "30", None),
    ],
)
def test_which_version_serves(name, wanted, picked):
    assert toolchains.pick(name, wanted, {"python": ["3.11", "3.13"], "node": ["20"]}[name]) == picked


def test_failures_of_the_machine_are_told_from_those_of_the_code():
    assert is_network_fault("npm error code ECONNRESET")
    assert not is_network_fault("Read timed out. Retrying\nERROR: ResolutionImpossible")
    assert "asks for a login" in access_denied("npm error code E401")
    assert "over SSH" in access_denied("exec: socat: not found\nkex_exchange_identification: Connection closed")
    assert "the program protoc" in missing_from_worker("bash: line 1: protoc: command not found")
    assert "port 5432" in missing_from_worker("connect ECONNREFUSED 127.0.0.1:5432")
    assert not missing_from_worker("AssertionError: 404 not found")
