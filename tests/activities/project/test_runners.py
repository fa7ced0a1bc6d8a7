"""Real test runners, started as projects start them: each test is listed by a name that holds from run to run."""

import pytest

from activities.project.workbench import open_workbench
from regreen.records.messages import Recipe, Step
from tests.support.projects import NODE_UPDATE, Project, package_json

PYTEST_CASES = """\
import pytest

@pytest.mark.parametrize("number", [1, 2])
def test_cases(number):
    assert number == 1

@pytest.mark.xfail
def test_expected():
    assert False

def test_with_tests_of_its_own(pytester):
    pytester.makepyfile("def test_inner(): assert False")
    pytester.runpytest().assert_outcomes(failed=1)
    pytester.runpytest_subprocess().assert_outcomes(failed=1)
    pytester.getitems("def test_collected(): pass")
"""
PYTEST_RESULTS = {
    "test_it.py::test_cases[1]": "passed",
    "test_it.py::test_cases[2]": "failed",
    "test_it.py::test_expected": "skipped",
    "test_it.py::test_with_tests_of_its_own": "passed",
}
FORGING_HOOK = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
UNITTEST_CASES = """\
import unittest

class Suite(unittest.TestCase):
    def test_passes(self):
        pass

    def test_one_part_fails(self):
        for number in (1, 2):
            with self.subTest(number):
                self.assertEqual(number, 2)

    @unittest.skip("not today")
    def test_skipped(self):
        pass
"""
JS_CASES = """\
describe("group", () => {
  it("passes", () => {});
  it("fails", () => { throw new Error("no"); });
  it.skip("is skipped", () => {});
});
"""
TAPE_CASES = 'require("tape")("sums", (t) => { t.ok(true, "first"); t.ok(false, "second"); t.end(); });'


def checked(bench, command):
    bench.recipe = bench.recipe.but(check=(Step(command=command),))
    return bench.check()


def statuses(run):
    return {test.id: test.status for test in run.tests}


@pytest.fixture(scope="module")
def python_bench(worker, tmp_path_factory):
    files = {"test_it.py": PYTEST_CASES, "forged/conftest.py": FORGING_HOOK, "forged/it.py": "def test_it(): 1 / 0"}
    project = Project(tmp_path_factory.mktemp("python") / "project", NODE_UPDATE, files | {"suite.py": UNITTEST_CASES})
    install = Step(command="uv pip install pytest==8.3.4 pytest-xdist==3.6.1 pytest-cov==6.0.0")
    with open_workbench(
        project.case(), Recipe(install=(install,), check=(), origin="", toolchains={"python": ""})
    ) as bench:
        assert bench.install().ok
        yield bench


@pytest.mark.parametrize(
    "command",
    [
        "PYTHONPATH=src pytest -p pytester --junitxml=own.xml",
        pytest.param("pytest -p pytester -n 2", marks=pytest.mark.slow),
    ],
)
def test_pytest_lists_its_tests_but_not_those_that_they_run(python_bench, command):
    assert statuses(checked(python_bench, command)) == PYTEST_RESULTS


def test_a_hook_cannot_turn_a_failure_into_a_pass(python_bench):
    run = checked(python_bench, "pytest forged/it.py")
    assert run.ok
    assert statuses(run) == {"forged/it.py::test_it": "failed"}


def test_the_probe_stays_out_of_the_coverage_report(python_bench):
    run = checked(python_bench, "pytest suite.py -k passes --cov")
    assert "suite.py  " in run.log
    assert "probe" not in run.log


def test_unittest(python_bench):
    assert statuses(checked(python_bench, "python -m unittest suite")) == {
        "suite.py::Suite::test_passes": "passed",
        "suite.py::Suite::test_one_part_fails": "failed",
        "suite.py::Suite::test_skipped": "skipped",
    }


def run_node(folder, packages, script, cases):
    files = {"package.json": package_json("8.3.2", script, devDependencies=packages), "it.test.js": cases}
    recipe = Recipe(install=(Step(command="npm install"),), check=(Step(command="npm test"),), origin="")
    with open_workbench(Project(folder, NODE_UPDATE, files).case(), recipe) as bench:
        return bench.install_and_check()


@pytest.mark.parametrize(
    ("packages", "script"),
    [
        ({"mocha": "10.8.2"}, "mocha --reporter dot it.test.js"),
        pytest.param({"jest": "29.7.0"}, "jest --json --outputFile own.json", marks=pytest.mark.slow),
        pytest.param({"vitest": "2.1.9"}, "vitest --globals", marks=pytest.mark.slow),
    ],
    ids=["mocha", "jest", "vitest"],
)
def test_node_runners(folder, packages, script):
    assert statuses(run_node(folder, packages, script, JS_CASES)) == {
        "it.test.js::group::passes": "passed",
        "it.test.js::group::fails": "failed",
        "it.test.js::group::is skipped": "skipped",
    }


@pytest.mark.slow
def test_tape_counts_each_assertion_as_a_case(folder):
    run = run_node(folder, {"tape": "4.17.0"}, "node it.test.js > /dev/null", TAPE_CASES)
    assert statuses(run) == {"sums[first]": "passed", "sums[second]": "failed"}
