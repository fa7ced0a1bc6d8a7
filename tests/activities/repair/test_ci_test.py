"""What runs here in place of a job that cannot."""

import pytest

from activities.repair.ci_only import prepare_ci_test
from regreen.records.messages import CiFailure, FailureKind, Obstacle, Problem, Tally
from tests.support.projects import APP_PY, FIXED_APP_PY, INSTALL, python_project, workflow

LOG = "File \"D:\\a\\app\\app.py\", line 5, in dump\nAttributeError: module 'itsdangerous' has no attribute 'json'"
FAILURES = (CiFailure(name="test", digest=LOG, kind=FailureKind.CODE),)


def only_job(*commands, system="ubuntu-latest"):
    return workflow(test={"runs-on": system, "steps": [{"run": command} for command in commands]})


def prepared(project, obstacle):
    assert project.reproduce(failures=FAILURES).obstacle is obstacle
    found = prepare_ci_test(case := project.case(failures=FAILURES))
    project.problem = Problem(case=case, recipe=found.recipe, baseline=found.baseline, ci_only=True)
    return found


@pytest.mark.slow
def test_the_commands_of_a_job_for_macos_are_tried_here_and_a_patch_must_pass_them(folder):
    project = python_project(folder, files=only_job(INSTALL, "python -m unittest", system="macos-14"))
    found = prepared(project, Obstacle.SYSTEM)
    assert (found.on_base, "itsdangerous.json" in map(str, found.baseline.removed)) == (Tally(passed=2), True)
    assert not project.verify({"app.py": APP_PY + "\n"}).passed
    assert project.verify({"app.py": FIXED_APP_PY}).passed


@pytest.mark.slow
def test_where_no_check_runs_the_install_still_shows_an_unfinished_migration(folder):
    project = python_project(folder, files=only_job(INSTALL, "msbuild test.proj && pytest", system="windows-2025"))
    assert prepared(project, Obstacle.SYSTEM).recipe.check == ()
    assert "itsdangerous.json" in project.verify({"app.py": APP_PY + "\n"}).failure
    assert project.verify({"app.py": FIXED_APP_PY}).passed


def test_where_nothing_runs_the_brief_has_the_code_and_the_guard_still_judges(folder):
    gone = {"requirements.txt": None}
    project = python_project(folder, files=only_job("docker build ."))
    project.git("switch", "--quiet", "main")
    project.commit(gone | {"Dockerfile": "FROM python:3.11\n"}).git("branch", "--delete", "--force", "update")
    project.bump({"Dockerfile": "FROM python:3.13\n"})

    found = prepared(project, Obstacle.MACHINE)

    assert (found.recipe.install, "def dump" in found.brief) == ((), True)
    assert project.verify({"test_app.py": None}).violations
    verdict = project.verify({"app.py": FIXED_APP_PY})
    assert (verdict.passed, "proved by CI only" in verdict.concerns[0]) == (True, True)
