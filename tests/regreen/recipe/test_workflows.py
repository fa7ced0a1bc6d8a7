"""Workflows are read as GitHub would run them for a bot's pull request."""

from textwrap import dedent

import pytest
import yaml

from regreen.packages.tree import Tree
from regreen.packages.updates import Update
from regreen.recipe.choice import Planner
from regreen.recipe.jobs import Surroundings
from regreen.records.messages import Case, CiFailure, Source
from regreen.settings.policy import Policy
from tests.regreen.recipe.test_recipes import CI, PIP, PYTHON, WORKER, commands, job
from tests.regreen.recipe.test_scripts import run_steps

TESTS = job(PIP, "pytest")


def tree(files):
    return Tree(frozenset(files), files.get)


def planner(jobs, on="pull_request", files=None, failed=(), named="", updated=(), **known):
    case = Case(
        source=Source(repo="acme/api", head="1", base="0"),
        policy=Policy(),
        changed_files=("requirements.txt",),
        failures=tuple(CiFailure(name=name) for name in failed),
        updates=tuple(Update(name=name) for name in updated),
        job=named,
    )
    written = {CI: yaml.safe_dump({"name": "CI", "on": on, "jobs": jobs}, sort_keys=False)}
    return Planner(tree(PYTHON | written | (files or {})), case, WORKER, Surroundings(**known))


def names(jobs, **options):
    return [plan.job.name if plan.job else "conventions" for plan in planner(jobs, **options).plans()]


def with_steps(*steps, **keys):
    return {"steps": [{"run": step} if isinstance(step, str) else step for step in steps], **keys}


@pytest.mark.parametrize(
    ("condition", "command", "runs"),
    [
        ("needs.test.result != 'success'", "exit 1", False),
        ("contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')", "exit 1", False),
        ("needs.test.result == 'success'", "touch it", True),
        ("needs.test.outputs.changed == 'true'", "exit 1", False),
        ("needs.test.outputs.changed == 'true'", "cp example.ini app.ini", True),
        ("vars.STRICT == 'true'", "mypy .", True),
        ("vars.STRICT == 'true' && runner.os == 'Windows'", "mypy .", False),
        ("hashFiles('**/requirements*.txt') != ''", "touch it", True),
        ("hashFiles('yarn.lock') != ''", "yarn install", False),
    ],
)
def test_a_steps_condition(condition, command, runs):
    lint = with_steps({"run": command, "if": condition}, PIP, "ruff check", needs="test", **{"if": "always()"})
    install, check = commands(planner({"lint": lint, "test": TESTS}).plans()[1])
    assert (command in install + check) is runs


@pytest.mark.parametrize(("answer", "failed"), [("yes", (2,)), ("no", ())])
def test_a_steps_output_reaches_later_commands_and_conditions(tmp_path, answer, failed):
    steps = with_steps(
        {"id": "diff-it", "run": f'echo "is-stale={answer}" >> "$GITHUB_OUTPUT"'},
        "echo 'said ${{ steps.diff-it.outputs.is-stale }}'",
        {"run": "exit 1", "if": "steps.diff-it.outputs.is-stale == 'yes'"},
        "./check || true",
    )
    log, positions = run_steps(tmp_path, *planner({"it": steps}).plans()[0].recipe.check)
    assert (f"said {answer}" in log, positions) == (True, failed)


DYNAMIC = {
    "plan": with_steps({"id": "it", "run": "./list-suites"}, outputs={"suites": "${{ steps.it.outputs.suites }}"}),
    "test": job(
        PIP,
        "pytest ${{ matrix.suite }}",
        needs="plan",
        strategy={"matrix": {"suite": "${{ fromJSON(needs.plan.outputs.suites) }}"}},
    ),
}


def test_a_dynamic_matrix_comes_from_its_job_else_from_the_checks_name_else_gives_way():
    (first,) = planner(DYNAMIC).prerequisites()
    assert names(DYNAMIC, outputs={first.job.key: {"suites": '["api", "web"]'}}) == ["test (api)", "test (web)"]
    assert commands(planner(DYNAMIC, failed=["test (web)"]).plans()[0]) == ([PIP], ["pytest web"])
    assert names(DYNAMIC) == ["conventions"]


SHARED = dedent("""\
    on: {workflow_call: {inputs: {command: {}}}}
    jobs:
      run:
        steps:
          - uses: $/.github/actions/install
          - run: ${{ inputs.command }}
    """)
SHARED_FILES = {
    ".github/workflows/shared.yml": SHARED,
    ".github/actions/install/action.yml": f"runs: {{steps: [{{run: {PIP}}}]}}",
}


@pytest.mark.parametrize("home", ["$", "acme/ci"])
def test_a_called_workflow_brings_its_own_actions(home):
    uses = f"{home}/.github/workflows/shared.yml" + "@v1" * (home != "$")
    jobs = {"test": {"uses": uses, "with": {"command": "pytest -x"}}}
    fetched = {("acme/ci", "v1"): tree(SHARED_FILES)}
    options = {"files": SHARED_FILES} if home == "$" else {"fetch": lambda *named: fetched[named]}
    assert commands(planner(jobs, failed=["test / run"], **options).plans()[0]) == ([PIP], ["pytest -x"])


def test_a_workflow_that_cannot_be_fetched_leaves_the_conventions_and_says_so():
    jobs = {"test": {"uses": "acme/ci/.github/workflows/shared.yml@v1"}}
    plan = planner(jobs, failed=["test / run"]).plans()[0]
    assert (plan.recipe.origin, "acme/ci" in plan.job.unread) == ("the conventions for python", True)


@pytest.mark.parametrize(
    "other",
    [
        {"release": job(PIP, "python -m build")},
        {"site": job(PIP, "mkdocs build", environment="pages")},
        {"tidy": with_steps(PIP, "ruff format", {"uses": "autofix-ci/action@v1"})},
        {"tidy": job(PIP, "ruff format", "git push")},
        {"docs": job(PIP, "mkdocs build", **{"if": "github.ref == 'refs/heads/main'"})},
        {"never": {"if": False}, "docs": job(PIP, "mkdocs build", needs="never")},
        {"done": job("echo all green", needs="test")},
    ],
)
def test_jobs_that_check_no_pull_request_are_left_out(other):
    assert names({"test": TESTS} | other) == ["test"]


@pytest.mark.parametrize(
    ("on", "runs"),
    [
        ({"push": {"branches": ["main"]}}, False),
        ({"push": {"branches-ignore": ["gh-pages"]}}, True),
        ({"pull_request": {"types": ["closed"]}}, False),
        ({"pull_request": {"paths-ignore": ["**.txt"]}}, False),
        ({"pull_request": {"paths": ["**", "!docs/**"]}}, True),
    ],
)
def test_triggers(on, runs):
    other = {".github/workflows/test.yml": yaml.safe_dump({"on": "pull_request", "jobs": {"test": TESTS}})}
    assert ("lint" in names({"lint": job(PIP, "ruff check")}, on=on, files=other)) is runs


def test_a_workflow_that_tests_and_releases_keeps_its_checks():
    jobs = {"prettier": job(PIP, "prettier --check ."), "release": job(PIP, "python -m build")}
    both = {CI: yaml.safe_dump({"name": "Test and release", "on": "pull_request", "jobs": jobs | {"test": TESTS}})}
    assert names({}, files=both) == ["test", "prettier"]


def test_a_job_that_skips_pull_requests_is_read_as_the_push_runs_it():
    jobs = {"test": TESTS | {"if": "github.event_name == 'push'"}}
    assert names(jobs, on=["push", "pull_request"]) == ["test"]


def test_matrix_entries_that_do_other_work_each_run():
    matrix = {"env": ["py310", "py311", "lint"], "os": ["ubuntu-latest", "windows-latest"]}
    tox = job("pip install tox", "tox -e ${{ matrix.env }}", strategy={"matrix": matrix})
    plans = planner({"tox": tox | {"runs-on": "${{ matrix.os }}"}}).plans()
    assert [commands(plan)[1] for plan in plans] == [["tox -e py310"], ["tox -e lint"]]


CHAIN = {"spell": job(PIP, "codespell"), "lint": job(PIP, "ruff check"), "types": job(PIP, "mypy", needs="lint")}


def test_the_job_that_names_the_update_goes_first_after_the_tests():
    assert names(CHAIN | {"test": TESTS}, updated=["mypy"]) == ["test", "types", "lint", "spell"]


def test_a_job_that_the_failure_held_up_runs_too():
    assert names(CHAIN, failed=["lint"]) == ["lint", "types"]


@pytest.mark.parametrize("typed", ["types", " Types ", "CI / types (pull_request)", "ci.yml / types"])
def test_a_job_is_chosen_by_name(typed):
    assert names(CHAIN, named=typed) == ["types"]


def test_a_wrong_name_lists_the_jobs():
    assert planner(CHAIN, named="typo").plans()[0].blocker.endswith("Give --job one of spell, lint and types")


def test_a_build_that_is_handed_over_is_made_in_place():
    artifact = {"with": {"name": "wheel", "path": "dist/"}}
    build = with_steps("python -m build", {"uses": "actions/upload-artifact@v4"} | artifact)
    test = with_steps(
        {"uses": "actions/download-artifact@v4"} | artifact, "pip install dist/*", "pytest", needs="build"
    )
    plan = planner({"build": build, "test": test}).plans()[0]
    assert commands(plan) == (["python -m build", "pip install dist/*"], ["pytest"])


@pytest.mark.parametrize(
    ("step", "cause"),
    [("docker compose run tests", "runs containers"), ({"uses": "acme/lint-action@v1"}, "acme/lint-action")],
)
def test_a_failed_job_with_no_command_to_run_says_why(step, cause):
    (plan,) = planner({"test": TESTS, "other": with_steps(step)}, failed=["other"]).plans()
    assert cause in plan.blocker
