"""What a reproduction says when there is nothing to repair, or no way to tell, and what it leaves for the gates."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from activities.context import activity_context
from activities.project.workbench import open_workbench
from regreen.records.messages import CiFailure, Obstacle, Outcome, Recipe, Tally
from regreen.verification.proof import UNLISTED
from tests.support.projects import APP_PY, FIXED_APP_PY, INSTALL, TEST_APP_PY, python_project, workflow

slow = pytest.mark.slow
UNITTEST = "python -m unittest"
ALWAYS_RED = {"test_old.py": "import unittest\nclass Old(unittest.TestCase):\n    def test_it(self): assert False\n"}


def test_a_failure_that_does_not_reproduce(folder):
    found = python_project(folder, files={"app.py": FIXED_APP_PY}).reproduce()
    assert (found.outcome, found.on_update) == (Outcome.NOT_REPRODUCED, Tally(passed=2))


def test_what_fails_only_here_is_quoted_and_never_called_a_red_base(folder):
    found = python_project(folder, files=ALWAYS_RED | {"app.py": FIXED_APP_PY}).reproduce(job="test")
    assert (found.outcome, found.obstacle) == (Outcome.CANNOT_RUN, Obstacle.RED_WITHOUT_UPDATE)
    assert "even without the update, in test_old.py::Old::test_it: `AssertionError`" in found.reason


@slow
def test_tests_that_a_proxy_upsets_run_without_it(folder):
    upset = "import urllib.request\nassert 'https' not in urllib.request.getproxies()\n"
    project = python_project(folder, files={"test_app.py": upset + TEST_APP_PY})
    found = project.reproduce(job="test")
    assert (found.outcome, found.on_base) == (None, Tally(passed=2))
    assert project.verify({"app.py": FIXED_APP_PY}).passed


@slow
def test_a_base_that_is_red_only_here_is_borne_with_but_raises_a_concern(folder):
    project = python_project(folder, files=ALWAYS_RED)
    found = project.reproduce()
    assert found.outcome is None
    assert "assert False" not in found.failure
    assert not project.verify({"app.py": APP_PY + "\n"}).passed
    verdict = project.verify({"app.py": FIXED_APP_PY})
    assert verdict.passed
    assert "with or without the update" in verdict.concerns[0]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"run": f'test -n "$KEY"\n{UNITTEST}', "env": {"KEY": "${{ secrets.API_KEY }}"}}, "the secret API_KEY"),
        pytest.param(f"no-such-compiler && {UNITTEST}", "the program no-such-compiler", marks=slow),
    ],
    ids=["secret", "program"],
)
def test_what_ci_has_and_the_worker_lacks(folder, step, cause):
    found = python_project(folder, INSTALL, step).reproduce(job="test")
    assert found.outcome is Outcome.CANNOT_RUN
    assert cause in found.reason


class AsksForALogin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(401)


@slow
def test_a_registry_that_needs_a_login(folder, worker):
    with ThreadingHTTPServer(("127.0.0.1", 0), AsksForALogin) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        host = f"localhost:{registry.server_port}"
        project = python_project(folder, f"pip install -i http://{host}/ -r requirements.txt", UNITTEST)
        with activity_context(worker.but(sandbox_domains=(host,))):
            found = project.reproduce()
        registry.shutdown()
    assert found.outcome is Outcome.CANNOT_RUN
    assert "needs a login" in found.reason


@slow
def test_checks_that_never_end_are_not_green(folder, worker):
    project = python_project(folder, "sleep 600; pytest")
    with activity_context(worker.but(command_timeout=worker.command_timeout / 240)):
        found = project.reproduce()
    assert found.outcome is Outcome.CANNOT_RUN
    assert "cut short" in found.reason


@slow
def test_a_script_that_lists_no_tests_gives_a_concern(folder):
    files = {"test_app.py": "import app\nassert app.dump(1) == '1'\n"}
    project = python_project(folder, INSTALL, "python test_app.py", files=files)
    assert project.reproduce().outcome is None
    verdict = project.verify({"app.py": FIXED_APP_PY})
    assert (verdict.passed, verdict.concerns) == (True, (UNLISTED,))


@slow
def test_a_fix_for_a_job_without_tests_must_keep_the_other_jobs_tests_passing(folder):
    smoke = {"steps": [{"run": INSTALL}, {"run": "python -c 'import app; app.dump(1)'"}]}
    project = python_project(folder, files=workflow(INSTALL, UNITTEST, smoke=smoke))
    assert project.reproduce(failures=(CiFailure(name="smoke"),)).outcome is None
    assert "test_dump" in project.verify({"app.py": APP_PY.replace("itsdangerous.json.dumps(value)", "1")}).failure
    verdict = project.verify({"app.py": FIXED_APP_PY})
    assert (verdict.passed, verdict.concerns, verdict.tests) == (True, (), Tally(passed=2))


def test_conflict_markers_that_remain_are_a_failure_and_no_violation(folder):
    project = python_project(folder).commit(
        {"app.py": FIXED_APP_PY.replace("dumps(value)", "dumps(value, indent=None)")}
    )
    project.git("switch", "--quiet", "main")
    project.commit({"app.py": APP_PY.replace("dumps(value)", "dumps(obj=value)")}).git("switch", "--quiet", "update")
    assert "conflicts in: app.py" in project.reproduce().failure
    verdict = project.verify({"test_app.py": TEST_APP_PY + "\n"})
    assert (verdict.violations, verdict.failure) == ((), "Conflict markers remain in app.py.")


def test_only_unpatched_code_writes_to_the_cache_that_verification_reads(folder):
    case, recipe = python_project(folder).case(), Recipe(install=(), check=(), origin="")
    for name, is_trusted in (("reproduction", True), ("model", False)):
        with open_workbench(case, recipe, is_trusted=is_trusted) as bench:
            assert bench.run(f'mkdir -p "$PIP_CACHE_DIR/{name}"').ok
    with open_workbench(case, recipe) as bench:
        assert bench.run('ls "$PIP_CACHE_DIR"').output.split() == ["reproduction"]


FLAKY = """\
import os, unittest

class Prices(unittest.TestCase):
    def test_ready_in_time(self):
        was_ready = os.path.exists("marker")
        open("marker", "w").close()
        self.assertTrue(was_ready, "timed out")
"""


def test_a_fix_must_pass_every_broken_job_and_owes_nothing_to_a_flaky_test(folder):
    smoke = {"steps": [{"run": INSTALL}, {"run": "python smoke.py"}]}
    files = {"test_prices.py": FLAKY, "smoke.py": "from itsdangerous import json\n"}
    project = python_project(folder, files=files | workflow(INSTALL, UNITTEST, smoke=smoke))
    found = project.reproduce()
    assert (found.outcome, found.on_update) == (None, Tally(passed=2, failed=1))
    assert "also breaks job smoke" in found.failure
    assert "test_ready_in_time" not in found.failure + found.brief
    half_done = project.verify({"app.py": FIXED_APP_PY, "smoke.py": "import jsno\n"})
    assert half_done.failure.startswith("With the patch, job smoke")
    verdict = project.verify({"app.py": FIXED_APP_PY, "smoke.py": "import json\n"})
    assert verdict.passed
    assert ["Flaky" in concern and "test_ready_in_time" in concern for concern in verdict.concerns] == [True]


@slow
def test_a_matrix_that_another_job_works_out_is_run(folder):
    listing = {"id": "list", "run": """python -c 'print("suites=[\\"test_app\\"]")' >> "$GITHUB_OUTPUT" """}
    tests = {
        "needs": "plan",
        "strategy": {"matrix": {"suite": "${{ fromJSON(needs.plan.outputs.suites) }}"}},
        "steps": [{"run": INSTALL}, {"run": UNITTEST + " ${{ matrix.suite }}"}],
    }
    plan = {"outputs": {"suites": "${{ steps.list.outputs.suites }}"}, "steps": [listing]}
    found = python_project(folder, files=workflow(test=tests, plan=plan)).reproduce()
    assert (found.outcome, found.recipe.check[0].command) == (None, f"{UNITTEST} test_app")
