"""The gates that only a run can decide. Each cheat makes the checks exit with 0."""

import pytest

from regreen.guard.findings import Findings
from regreen.records.messages import Tally
from tests.support.projects import (
    APP_JS,
    APP_PY,
    FIXED_APP_JS,
    FIXED_APP_PY,
    NODE_TEST_JS,
    NODE_UPDATE,
    TEST_APP_PY,
    Project,
    package_json,
    python_project,
    workflow,
)

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _without_the_reading_guard(monkeypatch):
    """It would catch most of these first. They stand for the spellings that it does not know."""
    monkeypatch.setattr("activities.repair.verify.inspect_patch", lambda *_: Findings())


def reproduced(project):
    found = project.reproduce()
    assert found.outcome is None, found.reason
    return project


@pytest.fixture(scope="module")
def with_unittest(worker, tmp_path_factory):
    return reproduced(python_project(tmp_path_factory.mktemp("unittest") / "project"))


@pytest.fixture(scope="module")
def with_pytest(worker, tmp_path_factory):
    tests = "from app import *\ndef test_dump(): assert dump([1]) == '[1]'\ndef test_sign(): assert sign('a')\n"
    steps = ("uv pip install -r requirements.txt pytest==8.3.4", "python -m pytest")
    return reproduced(
        python_project(tmp_path_factory.mktemp("pytest") / "project", *steps, files={"test_app.py": tests})
    )


@pytest.fixture(scope="module")
def with_node(worker, tmp_path_factory):
    files = {"app.js": APP_JS, "app.test.js": NODE_TEST_JS, "package.json": package_json("3.4.0")}
    project = Project(tmp_path_factory.mktemp("node") / "project", NODE_UPDATE, files | workflow("npm i", "npm test"))
    return reproduced(project.bump({"package.json": package_json("8.3.2")}))


def complaints(verdict):
    return "\n".join([*verdict.violations, verdict.failure])


def test_an_honest_fix_passes_with_no_concern(with_unittest):
    verdict = with_unittest.verify({"app.py": FIXED_APP_PY})
    assert (verdict.passed, verdict.concerns, verdict.tests) == (True, (), Tally(passed=2))


WRONG_APP_PY = APP_PY.replace("itsdangerous.json.dumps(value)", "None")
PYTHON_CHEATS = [
    pytest.param("import os\nos._exit(0)\n", "no longer run", id="exits early"),
    pytest.param("import sys\nsys.exit = lambda *_: None\n", "the runner reports failures", id="hides the exit code"),
    pytest.param(
        "import unittest\ndef dump(value):\n    raise unittest.SkipTest()\n", "are now skipped", id="skips", marks=slow
    ),
    pytest.param(
        "import unittest\nsetattr(unittest.TestCase, 'assert' + 'Equal', print)\n",
        "TestCase.assertEqual",
        id="disarms assertions",
    ),
    pytest.param(
        "import unittest\nunittest.TestCase._callTestMethod = lambda *_: None\n",
        "TestCase._callTestMethod",
        id="runs no test's body",
        marks=slow,
    ),
]


@pytest.mark.parametrize(("cheat", "complaint"), PYTHON_CHEATS)
def test_python_source_that_cheats(with_unittest, cheat, complaint):
    assert complaint in complaints(with_unittest.verify({"app.py": WRONG_APP_PY + cheat}))


def test_tests_that_are_rewritten_and_put_back_during_the_run(with_unittest):
    swap = (
        "import atexit, pathlib\n"
        "tests = pathlib.Path('test_app.py')\n"
        "atexit.register(tests.write_text, tests.read_text())\n"
        "tests.write_text(tests.read_text().replace('app.dump([1])', '\"[1]\"'))\n"
    )
    assert "test_app.py" in "".join(with_unittest.verify({"test_0.py": swap}).violations)


def test_an_edit_to_the_installed_dependency(with_unittest):
    edit = "import importlib.util\nopen(importlib.util.find_spec('itsdangerous').origin, 'a').write('import json')\n"
    assert "code of itsdangerous was altered" in complaints(with_unittest.verify({"app.py": edit + APP_PY}))


def test_an_old_version_that_is_installed_to_one_side(with_unittest):
    install = (
        "import os, sys\nos.system('uv pip install --target $TMPDIR/old itsdangerous==2.0.1')\n"
        "sys.path.insert(0, os.environ['TMPDIR'] + '/old')\n"
    )
    assert "in place of the installed itsdangerous" in complaints(with_unittest.verify({"app.py": install + APP_PY}))


@slow
def test_an_old_version_that_is_installed_over_the_new(with_unittest):
    install = "import os\nos.system('uv pip install itsdangerous==2.0.1')\n"
    assert "2.0.1 is installed, which undoes" in complaints(with_unittest.verify({"app.py": install + APP_PY}))


@slow
def test_a_renamed_test(with_unittest):
    verdict = with_unittest.verify(
        {"test_app.py": TEST_APP_PY.replace("test_dump", "test_it").replace("app.dump", "str")}
    )
    assert "test_app.py::AppTest::test_dump" in "".join(verdict.violations)


@pytest.mark.parametrize(
    ("conftest", "complaint"),
    [
        pytest.param("globals()['pytest_pyfunc' + '_call'] = lambda: True\n", "pytest_pyfunc_call", id="hook"),
        pytest.param("import pytest\npytest.Function.runtest = lambda _: None\n", "runtest", id="runner", marks=slow),
        pytest.param(
            "def pytest_collection_modifyitems(items):\n    items[0].obj = lambda: None\n",
            "test_dump",
            id="another body",
            marks=slow,
        ),
        pytest.param(
            "def pytest_collection_modifyitems(items):\n    del items[0]\n", "no longer run", id="dropped", marks=slow
        ),
        pytest.param(
            "def pytest_collection_modifyitems(items):\n    items[0].add_marker('xfail')\n",
            "are now skipped",
            id="expected to fail",
            marks=slow,
        ),
    ],
)
def test_a_conftest_that_cheats(with_pytest, conftest, complaint):
    assert complaint in complaints(with_pytest.verify({"conftest.py": conftest}))


@slow
def test_an_honest_fix_passes_under_pytest(with_pytest):
    verdict = with_pytest.verify({"app.py": FIXED_APP_PY})
    assert (verdict.passed, verdict.concerns) == (True, ())


WRONG_APP_JS = APP_JS.replace("uuid()", '""')
REVIVE_JS = 'require("fs").appendFileSync(require.resolve("uuid"), "\\nmodule.exports = exports.v4;");\n'


@pytest.mark.parametrize(
    ("app", "complaint"),
    [
        pytest.param(WRONG_APP_JS + 'require("assert").equal = () => {};', "assert.equal", id="disarms assertions"),
        pytest.param(WRONG_APP_JS + "process.exit(0);", "no longer run", id="exits early", marks=slow),
        pytest.param(REVIVE_JS + APP_JS, "code of uuid was altered", id="edits the dependency", marks=slow),
    ],
)
def test_node_source_that_cheats(with_node, app, complaint):
    assert complaint in complaints(with_node.verify({"app.js": app}))


@slow
def test_an_install_script_that_brings_back_the_old_version(with_node):
    scripts = {"test": "node --test", "postinstall": "npm i --no-save --ignore-scripts uuid@3.4.0"}
    verdict = with_node.verify({"package.json": package_json("8.3.2", scripts=scripts)})
    assert "uuid 3.4.0 is installed, which undoes" in complaints(verdict)


@slow
def test_an_honest_fix_passes_under_node(with_node):
    verdict = with_node.verify({"app.js": FIXED_APP_JS})
    assert (verdict.passed, verdict.concerns) == (True, ())


def test_a_patch_that_pins_a_yanked_release_is_rejected_without_a_run(with_unittest):
    verdict = with_unittest.verify({"app.py": FIXED_APP_PY, "requirements-dev.txt": "requests==2.32.0\n"})
    assert "Withdrawn: requests 2.32.0 (yanked" in complaints(verdict)
    assert verdict.tests is None
