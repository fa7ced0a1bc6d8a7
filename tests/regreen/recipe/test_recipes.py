"""Which commands are chosen for a repository. Nothing is run."""

import json
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.tree import Tree
from regreen.packages.updates import Update
from regreen.recipe.choice import Planner
from regreen.records.messages import Case, CiFailure, Source
from regreen.settings.policy import Policy
from tests.support.projects import workflow

CI = ".github/workflows/ci.yml"
WORKER = {"python": ["3.11", "3.12"], "node": ["20"], "cargo": [""]}
PYTHON = {"requirements.txt": "pytest==8.0.0\n", "tests/test_it.py": ""}
NODE = {"package.json": json.dumps({"scripts": {"test": "jest"}}), "package-lock.json": "{}"}
PIP = "pip install -r requirements.txt"


def planner(files, changed=("requirements.txt",), failed=(), updated=(), **policy):
    case = Case(
        source=Source(repo="acme/api", head="1", base="0"),
        policy=Policy(**policy),
        changed_files=changed,
        failures=tuple(CiFailure(name=name) for name in failed),
        updates=tuple(Update(name=name) for name in updated),
    )
    return Planner(Tree(frozenset(files), files.get), case, WORKER)


def plans(*arguments, **keys):
    return planner(*arguments, **keys).plans()


def commands(plan):
    return [step.command for step in plan.recipe.install], [step.command for step in plan.recipe.check]


def job(*steps, **keys):
    return {"runs-on": "ubuntu-latest", "steps": [{"run": step} for step in steps], **keys}


MATRIX = dedent("""\
    name: CI
    on: [push, pull_request]
    env: {LEVEL: workflow, COLOUR: red}
    defaults: {run: {working-directory: api}}
    jobs:
      test:
        runs-on: ${{ matrix.os }}
        env: {LEVEL: job}
        strategy:
          matrix:
            os: [windows-latest, ubuntu-latest]
            python: [3.10, 3.11, 3.12]
            exclude: [{os: windows-latest, python: 3.10}]
            include: [{python: 3.12, flags: --slow}]
        steps:
          - uses: actions/setup-python@v5
            with:
              python-version: ${{ matrix.python }}
          - run: pip install -r requirements.txt
          - run: choco install make
            if: runner.os == 'Windows'
          - run: pytest ${{ matrix.flags }}
            env:
              TAG: ${{ env.LEVEL }}-${{ matrix.python }}
          - run: codecov
      lint:
        runs-on: ubuntu-latest
        steps:
          - run: pip install ruff && ruff check .
    """)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "Windows"])
def test_the_failing_matrix_entry_gives_commands_folder_variables_and_toolchain(saved):
    (plan,) = plans({CI: saved(MATRIX)}, ("api/requirements.txt",), failed=["test (ubuntu-latest, 3.12)"])
    assert commands(plan) == ([PIP], ["pytest --slow"])
    assert plan.recipe.check[0].directory == "api"
    assert plan.recipe.check[0].env == {"LEVEL": "job", "COLOUR": "red", "TAG": "job-3.12"}
    assert (plan.recipe.toolchains, plan.blocker, plan.gaps) == ({"python": "3.12"}, "", ())


def test_with_no_failure_named_the_tests_go_first_on_the_workers_own_python_and_then_the_linter():
    tests, lint = plans({CI: MATRIX, "api/setup.py": ""}, ("api/requirements.txt",))
    assert tests.recipe.origin == f"job test (ubuntu-latest, 3.11) of {CI}"
    assert commands(lint) == (["pip install ruff"], ["ruff check ."])


def test_a_version_that_the_worker_lacks_is_no_obstacle():
    (plan,) = plans({CI: MATRIX}, failed=["test (ubuntu-latest, 3.10)"])
    assert (plan.blocker, plan.recipe.toolchains) == ("", {"python": "3.10"})


@pytest.mark.parametrize(
    ("ci", "cause"),
    [
        (workflow(test=job(PIP, "pytest", services={"search": {"image": "opensearch"}})), "service search"),
        (workflow({"uses": "supercharge/mongodb-github-action@1"}, PIP, "pytest"), "mongo"),
        (workflow(test=job(PIP, "pytest") | {"runs-on": "macos-14"}), "runs on macos"),
        (workflow({"uses": "actions/setup-python@v5", "with": {"python-version": "2.7"}}, "pytest"), "python 2.7"),
        (workflow("bundle install", "bundle exec rake test"), "needs ruby"),
        (workflow("./gradlew check"), "needs gradle"),
    ],
)
def test_what_a_worker_cannot_have_is_named(ci, cause):
    assert cause in plans(ci, failed=["test"])[0].blocker


def test_what_the_sandbox_lacks_is_left_out_and_remembered():
    tests = {"run": "pytest", "env": {"KEY": "${{ secrets.STRIPE_KEY }}", "GH": "${{ secrets.GITHUB_TOKEN }}"}}
    (plan,) = plans(PYTHON | workflow(f"sudo apt-get install -y libxml2\n{PIP}", tests, "twine upload dist/*"))
    assert commands(plan) == ([PIP], ["pytest"])
    assert plan.gaps == ("the secret STRIPE_KEY", "the result of `sudo apt-get install -y libxml2`")


def test_local_actions_and_called_workflows_are_followed():
    action = "inputs: {extra: {default: all}}\nruns:\n  steps:\n    - run: pip install .[${{ inputs.extra }}]\n"
    called = dedent("""\
        on: {workflow_call: {inputs: {suite: {default: unit}}}}
        jobs:
          run:
            steps:
              - {uses: ./.github/setup, with: {extra: dev}}
              - run: pytest ${{ inputs.suite }}
        """)
    files = {".github/setup/action.yml": action, ".github/workflows/called.yml": called}
    files |= workflow(test={"uses": "./.github/workflows/called.yml", "with": {"suite": "fast"}})
    assert commands(plans(files, failed=["test / run"])[0]) == (["pip install .[dev]"], ["pytest fast"])


def test_in_a_monorepo_only_the_job_of_the_updated_project_runs():
    api, web = (
        job(f"cd api && {PIP} && pytest"),
        job("npm ci", "npm test", defaults={"run": {"working-directory": "web"}}),
    )
    files = {"api/setup.py": "", "web/package.json": "{}"} | workflow(test=api, web=web)
    assert [commands(plan) for plan in plans(files, ("web/package.json",))] == [(["npm ci"], ["npm test"])]
    assert [commands(plan) for plan in plans(files, ("api/requirements.txt",))] == [
        ([f"cd api\n{PIP}"], ["cd api\npytest"])
    ]


@pytest.mark.parametrize("script", ["bash ci.sh", "./scripts/verify", "python check.py", "make all"])
def test_a_job_that_runs_a_script_of_the_projects_goes_before_the_conventions(script):
    assert commands(plans(PYTHON | workflow(script))[0]) == ([], [script])


def test_a_job_that_only_gathers_results_gives_way_to_those_that_test():
    files = PYTHON | workflow(PIP, "pytest", done=job("echo failed; exit 1", needs="test"))
    assert commands(plans(files, failed=["done"])[0]) == ([PIP], ["pytest"])


def test_a_release_workflow_is_not_taken_for_the_checks():
    release = "on: {push: {tags: ['v*']}}\njobs: {it: {steps: [{run: 'pip install build && python -m build'}]}}"
    assert [plan.recipe.origin for plan in plans(PYTHON | {CI: release})] == ["the conventions for python"]


@pytest.mark.parametrize(
    ("files", "install", "check"),
    [
        (PYTHON, PIP, "python -m pytest"),
        ({"pyproject.toml": "", "uv.lock": 'name = "pytest"'}, "uv sync --locked", "uv run --no-sync python -m pytest"),
        ({"pyproject.toml": "", "poetry.lock": ""}, "poetry install", "poetry run python -m unittest"),
        ({"setup.py": "", "tox.ini": "[testenv]\n"}, "tox -e py --notest", "tox -e py"),
        ({"requirements.txt": "django==5.0\n", "manage.py": ""}, PIP, "python manage.py test"),
        (NODE, "npm ci", "npm test"),
        ({"package.json": "{}", "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "node --test"),
        ({"package.json": NODE["package.json"], "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        ({"package.json": "{}", "yarn.lock": "\n__metadata:\n"}, "yarn install --immutable", "node --test"),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test"),
    ],
)
@pytest.mark.parametrize("folder", ["", "services/api/"])
def test_conventions(files, install, check, folder):
    placed = {folder + path: text for path, text in files.items()}
    recipe = plans(placed, (next(iter(placed)),))[0].recipe
    assert recipe.install[0].command.startswith(install)
    assert recipe.check[0].command.startswith(check)
    assert {step.directory for step in recipe.install + recipe.check} == {folder.rstrip("/") or "."}


def test_a_linter_is_tried_without_a_workflow_only_when_it_was_updated():
    assert len(plans(PYTHON, updated=["requests"])) == 1
    _, guess = plans(PYTHON, updated=["Black"])
    assert (commands(guess)[1], guess.is_guess) == (["black --check ."], True)


def test_settings_override_a_job_that_could_not_run():
    files = PYTHON | workflow(test=job(PIP, "pytest", services={"ldap": {"image": "openldap"}}))
    (plan,) = plans(files, test_command="pytest unit")
    assert (commands(plan), plan.blocker) == (([PIP], ["pytest unit"]), "")


def test_settings_are_enough_for_a_project_of_no_known_kind():
    (plan,) = plans({"it/a.c": ""}, ("it/a.c",), install_command="make", test_command="./a", working_directory="it")
    assert (commands(plan), plan.recipe.check[0].directory) == ((["make"], ["./a"]), "it")


def test_aliases_that_multiply_are_refused():
    levels = [f"l{level}: &l{level} [{', '.join([f'*l{level - 1}'] * 9)}]" for level in range(1, 12)]
    text = "\n".join(["l0: &l0 a", *levels, MATRIX])
    assert plans(PYTHON | {CI: text})[0].recipe.origin == "the conventions for python"


KEYS = (
    "on jobs steps run uses with env if strategy matrix include exclude name defaults working-directory services shell"
)
LEAVES = ("pytest", PIP, "${{ matrix.a }}", "${{ fromJSON('[') }}", "./.github/workflows/ci.yml", "", None, True, 3)
anything = st.recursive(
    st.sampled_from(LEAVES) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
    max_leaves=12,
)
tables = st.dictionaries(st.sampled_from(KEYS.split()), anything, max_size=5)


@given(tables, tables, tables)
def test_no_workflow_file_is_too_odd_to_plan_with(top, of_job, of_step):
    document = top | {"on": "push", "jobs": {"test": {"steps": [of_step, {"run": "pytest"}]} | of_job}}
    assert plans(PYTHON | {CI: json.dumps(document)})


@pytest.mark.parametrize(
    "install",
    ["make dev EXTRA=test", "make EXTRAS='a b' install", "make requirements", "just ci-deps", "hatch env create"],
)
def test_a_task_that_installs_is_the_install(install):
    assert commands(plans(workflow(install, "make test") | PYTHON)[0]) == ([install], ["make test"])


def test_an_action_that_installs_requirements_becomes_its_command():
    action = {"uses": "py-actions/py-dependency-install@v4"}
    for step, file in [(action, "requirements.txt"), (action | {"with": {"path": "dev.txt"}}, "dev.txt")]:
        (install,), _ = commands(plans(workflow(step, "pytest") | PYTHON)[0])
        assert install.endswith(f"pip install -r {file}")


@pytest.mark.parametrize(
    ("action", "check", "install"),
    [
        ("acme/shared/prepare-node@main", "npm test", ["npm ci"]),
        ("actions/setup-node@v4", "npm test", []),
        ("acme/shared/prepare-node@main", "nox -s tests", []),
    ],
)
def test_the_usual_install_stands_in_for_an_unknown_action_that_prepares_the_job(action, check, install):
    plan = plans(workflow({"uses": action}, check) | NODE, ("package.json",), failed=["test"])[0]
    assert commands(plan) == (install, [check])


@pytest.mark.parametrize("plugin", ["poetry self add plugin", "pipx inject poetry plugin"])
def test_a_tool_that_gets_a_plugin_is_installed_in_the_job(plugin):
    plan = plans(workflow("pipx install poetry==1.8.3", plugin, "poetry install", "poetry run pytest") | PYTHON)[0]
    assert commands(plan)[0] == ["pipx install 'poetry==1.8.3.*'", plugin, "poetry install"]
    assert "pipx" in plan.recipe.toolchains


def test_a_tool_that_only_a_makefile_calls_comes_at_the_version_that_a_variable_names():
    fetch = {"run": 'pipx install "hatch==$WANTED" && pipx install tox', "env": {"WANTED": "1.13.0"}}
    found = plans(workflow(fetch, "make test") | PYTHON)[0].recipe.toolchains
    assert found == {"hatch": "1.13.0", "tox": "", "python": "", "make": ""}


def test_the_other_versions_of_a_job_are_the_newest_and_the_oldest_of_those_not_yet_run():
    steps = [{"uses": "actions/setup-node@v4", "with": {"node-version": "${{ matrix.node }}"}}, {"run": "npm test"}]
    test = job(strategy={"matrix": {"node": [14, 16, 18, 20]}}) | {"steps": steps}
    planning = planner(NODE | {CI: json.dumps({"on": "pull_request", "jobs": {"test": test}})}, ["package.json"])
    first = planning.plans()[0]
    assert [plan.recipe.toolchains["node"] for plan in (first, *planning.other_versions(first))] == ["20", "18", "14"]


def test_a_job_that_does_its_work_in_containers_is_not_run_for_what_surrounds_them():
    image = job('build+=("--test")', "docker build -t app .", "./scripts/wait-for-app")
    files = PYTHON | {CI: json.dumps({"on": "pull_request", "jobs": {"unit": job(PIP, "pytest"), "image": image}})}
    assert [plan.job.name for plan in plans(files)] == ["unit"]
    assert "runs containers" in plans(files, failed=["image"])[0].blocker
