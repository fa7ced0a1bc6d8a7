"""Each package manager, really installing: the break is reproduced, the fix passes, and the version is proven."""

import json

import pytest

from regreen.packages.updates import Update
from regreen.records.messages import Tally
from tests.support.projects import (
    APP_JS,
    APP_PY,
    FIXED_APP_JS,
    FIXED_APP_PY,
    NODE_TEST_JS,
    NODE_UPDATE,
    PYTHON_UPDATE,
    TEST_APP_PY,
    Project,
    package_json,
    workflow,
)

slow = pytest.mark.slow


def assert_is_repairable(project, fix):
    found = project.reproduce()
    assert found.outcome is None, found.reason + found.failure
    assert (found.on_base, found.on_update) == (Tally(passed=2), Tally(passed=1, failed=1))
    assert found.baseline.versions == {project.update.name: project.update.new}
    verdict = project.verify(fix)
    assert (verdict.violations, verdict.failure, verdict.concerns) == ((), "", ())
    assert verdict.tests == Tally(passed=2)
    return found


def python_sources(place=""):
    return {f"{place}app.py": APP_PY, f"{place}test_app.py": TEST_APP_PY}


def test_pip_in_a_subfolder_with_no_workflow(folder):
    pins = "pytest==8.3.4\nitsdangerous=={}\n"
    files = python_sources("api/") | {"api/requirements.txt": pins.format("2.0.1"), "package.json": "{}"}
    project = Project(folder, PYTHON_UPDATE, files).bump({"api/requirements.txt": pins.format("2.1.2")})
    found = assert_is_repairable(project, {"api/app.py": FIXED_APP_PY})
    assert found.recipe.origin == "the conventions for python in api"


@pytest.mark.parametrize(
    "ci",
    [
        pytest.param(workflow({"uses": "astral-sh/setup-uv@v6"}, "uv run --locked python -m unittest"), id="uv run"),
        pytest.param({}, id="no workflow", marks=slow),
        pytest.param(
            workflow(
                {"uses": "astral-sh/setup-uv@v6", "with": {"activate-environment": True}},
                "uv sync",
                "python -m unittest",
            ),
            id="activated",
            marks=slow,
        ),
    ],
)
def test_uv(folder, ci):
    manifest = (
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["itsdangerous=={}"]\n'
    )
    project = Project(folder, PYTHON_UPDATE, python_sources() | ci | {"pyproject.toml": manifest.format("2.0.1")})
    project.lock("uv lock", "uv.lock").bump({"pyproject.toml": manifest.format("2.1.2")}).lock("uv lock", "uv.lock")
    assert_is_repairable(project, {"app.py": FIXED_APP_PY})


def install_poetry(**inputs):
    return {"uses": "snok/install-poetry@v1", "with": {name.replace("_", "-"): value for name, value in inputs.items()}}


@slow
@pytest.mark.parametrize(
    ("version", "ci"),
    [
        ("2", {}),
        ("1.8", workflow("pipx install poetry==1.8.5", "poetry install", "poetry run python -m unittest")),
        (
            "2",
            workflow(install_poetry(virtualenvs_in_project=True), "poetry install", "source $VENV\npython -m unittest"),
        ),
        ("2", workflow("poetry config virtualenvs.create false && poetry install", "python -m unittest")),
    ],
    ids=["no workflow", "1.8", "in the project", "in the runner's Python"],
)
def test_poetry(folder, version, ci):
    manifest = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.9"\nitsdangerous = "{}"\n'
    project = Project(folder, PYTHON_UPDATE, python_sources() | ci | {"pyproject.toml": manifest.format("2.0.1")})
    project.lock("poetry lock", "poetry.lock", python="", poetry=version)
    project.bump({"pyproject.toml": manifest.format("2.1.2")}).lock(
        "poetry lock", "poetry.lock", python="", poetry=version
    )
    assert_is_repairable(project, {"app.py": FIXED_APP_PY})


@slow
@pytest.mark.parametrize("ci", [{}, workflow("uvx --with tox-uv tox -e py")], ids=["no workflow", "uvx"])
def test_tox(folder, ci):
    tox = "[tox]\nskipsdist = true\n[testenv]\ndeps = -r requirements.txt\ncommands = python -m unittest\n"
    files = python_sources() | ci | {"tox.ini": tox, "requirements.txt": "itsdangerous==2.0.1\n"}
    project = Project(folder, PYTHON_UPDATE, files).bump({"requirements.txt": "itsdangerous==2.1.2\n"})
    assert_is_repairable(project, {"app.py": FIXED_APP_PY})


@slow
@pytest.mark.parametrize(
    ("command", "lock_file", "tool"),
    [
        ("npm install --package-lock-only", "package-lock.json", {}),
        ("pnpm install --no-frozen-lockfile", "pnpm-lock.yaml", {"pnpm": "9"}),
        ("yarn install", "yarn.lock", {"yarn": ""}),
        ("yarn install --no-immutable", "yarn.lock", {"yarn": "4"}),
    ],
    ids=["npm", "pnpm", "yarn 1", "yarn 4"],
)
def test_a_node_workspace_with_no_workflow(folder, command, lock_file, tool):
    root = {"package.json": json.dumps({"name": "root", "private": True, "workspaces": ["packages/*"]})}
    root |= {"pnpm-workspace.yaml": "packages: ['packages/*']\n"} if "pnpm" in tool else {}
    files = {"app.js": APP_JS, "app.test.js": NODE_TEST_JS, "package.json": package_json("3.4.0", version="1.0.0")}
    project = Project(folder, NODE_UPDATE, root | {f"packages/app/{name}": text for name, text in files.items()})
    project.lock(command, lock_file, **tool).bump({"packages/app/package.json": package_json("8.3.2", version="1.0.0")})
    assert_is_repairable(project.lock(command, lock_file, **tool), {"packages/app/app.js": FIXED_APP_JS})


LIB_RS = """\
pub fn two() -> u8 { helper::old() }
#[test] fn is_two() { assert_eq!(two(), 2) }
#[test] fn is_sane() { assert_eq!(1, 1) }
"""
MAIN_GO = 'package app\nimport "example.com/helper"\nfunc Two() int { return helper.Old() }\n'
TEST_GO = """\
package app
import "testing"
func TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }
func TestSane(t *testing.T) {}
"""


@slow
def test_cargo(folder):
    def helper(version, code):
        return {"helper/Cargo.toml": f'[package]\nname = "helper"\nversion = "{version}"\n', "helper/src/lib.rs": code}

    def manifest(version):
        package = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
        return {"Cargo.toml": f'{package}[dependencies]\nhelper = {{ path = "helper", version = "{version}" }}\n'}

    files = (
        {"src/lib.rs": LIB_RS} | workflow("cargo test") | manifest("1") | helper("1.0.0", "pub fn old() -> u8 { 2 }")
    )
    project = Project(folder, Update(name="helper", old="1.0.0", new="2.0.0"), files)
    project.bump(manifest("2") | helper("2.0.0", "pub fn old() -> u8 { 0 }\npub fn new() -> u8 { 2 }"))
    assert_is_repairable(project, {"src/lib.rs": LIB_RS.replace("::old", "::new")})


@slow
def test_go(folder):
    def module(version, code):
        required = f"require example.com/helper {version}\nreplace example.com/helper => ./helper\n"
        return {"go.mod": f"module app\ngo 1.18\n{required}", "helper/helper.go": f"package helper\n{code}\n"}

    files = {"app.go": MAIN_GO, "app_test.go": TEST_GO, "helper/go.mod": "module example.com/helper\n"}
    update = Update(name="example.com/helper", old="v1.0.0", new="v1.1.0")
    project = Project(folder, update, files | module("v1.0.0", "func Old() int { return 2 }"))
    project.bump(module("v1.1.0", "func Old() int { return 0 }\nfunc New() int { return 2 }"))
    assert_is_repairable(project, {"app.go": MAIN_GO.replace("Old", "New")})
