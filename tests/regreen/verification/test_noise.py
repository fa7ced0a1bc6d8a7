"""Flaky tests, a base that is partly red here and network errors are not the update's failure."""

import pytest

from regreen.guard.findings import Findings
from regreen.packages.results import Result, Status
from regreen.recipe.candidates import RecipeCandidate
from regreen.records.messages import Case, CiFailure, Obstacle, Outcome, Recipe, Reproduction, Source, Step, Tally
from regreen.settings.policy import Policy
from regreen.verification import flakes
from regreen.verification.baseline import baseline_from, blame, cannot_run, own_failure, passing
from regreen.verification.proof import judge_tests
from regreen.verification.reports import CheckRun
from regreen.verification.survey import Survey
from tests.regreen.recipe.test_workflows import planner, with_steps

STEPS = (Step(command="pytest"),)
NO_DNS = "E   socket.gaierror: [Errno -3] Temporary failure in name resolution"


def plan(name="test", command="pytest", **fields):
    return RecipeCandidate(Recipe(install=(), check=(Step(command=command),), origin=f"job {name}"), **fields)


def run(passed="", failed="", log=""):
    named = {Status.PASSED: passed, Status.FAILED: failed}
    tests = tuple(Result(f"t.py::{name}", status) for status, names in named.items() for name in names.split())
    is_red = bool(failed or log)
    return CheckRun(ok=not is_red, tests=tests, failed_steps=(0,) * is_red, log=log, failure=log)


@pytest.mark.parametrize(
    ("again", "failing", "flaky"),
    [
        (run("a b c"), "", "b c"),
        (run("a b", "c"), "c", "b"),
        (run("b", "a c"), "c", "a b"),
        (run("a", "b c"), "b c", ""),
        (run(log="mkdir: File exists"), "b c", ""),
        (run("a"), "b c", ""),
    ],
)
def test_only_a_test_that_is_seen_to_pass_is_cleared(again, failing, flaky):
    settled = flakes.without_flakes(run("a", "b c"), again, STEPS)
    assert settled.ids(Status.FAILED) == [f"t.py::{name}" for name in failing.split()]
    assert (settled.flaky, settled.ok) == (tuple(f"t.py::{name}" for name in flaky.split()), not failing)


def test_a_test_that_passes_by_itself_is_not_yet_cleared():
    assert not flakes.is_whole(run("a", "b"), run("b"))


def test_a_linter_is_not_run_again():
    assert not flakes.may_be_chance(run(log="app.py:1: error: no"), [Step(command="mypy .")])


def test_what_the_base_shares_is_borne_with_and_kept_from_the_model():
    base, update = run("a", "web", NO_DNS), run("", "a web", f"{NO_DNS}\nE   KeyError: 'count'")
    assert blame(plan(), base, update) is None
    assert own_failure(base, update).failure == "E   KeyError: 'count'"


def test_a_linter_that_is_red_on_both_sides_is_compared_by_its_findings():
    old, new = "a.py:3: error: Missing stubs", "b.py:9: error: No attribute"
    base, update = run(log=old), run(log=f"{old}\n{new}")
    assert blame(plan(), base, update) is None
    patched = [run(log=old.replace("3", "5")), update]
    verdicts = [judge_tests(baseline_from(base, update), each, Findings(), edits_tests=False) for each in patched]
    assert [verdict.passed for verdict in verdicts] == [True, False]


@pytest.mark.parametrize(
    ("log", "gaps", "obstacle", "difference"),
    [
        (NO_DNS, (), Obstacle.HOST, "sandbox_domains"),
        ("E   KeyError: 'KEY'", ("the secret KEY",), Obstacle.SECRET, "the secret KEY"),
        ("E   AssertionError: 1 != 2", (), Obstacle.RED_WITHOUT_UPDATE, "not pinned"),
    ],
)
def test_the_sandbox_alone_never_calls_the_base_red(log, gaps, obstacle, difference):
    found = blame(plan(gaps=gaps), run("a", "b", log), run("a", "b", log))
    assert (found.outcome, found.obstacle) == (Outcome.CANNOT_RUN, obstacle)
    assert f"`{log[4:]}`" in found.reason
    assert difference in found.reason


@pytest.mark.parametrize(
    ("log", "obstacle"),
    [
        (NO_DNS, Obstacle.HOST),
        ("TypeError: fetch failed\n  Error: getaddrinfo EAI_AGAIN example.com", Obstacle.HOST),
        (f"{NO_DNS}\nE   AttributeError: no attribute 'escape'", None),
        (f"    except TypeError:\n{NO_DNS}\nE   urllib.error.URLError: <urlopen error>", Obstacle.HOST),
        ("warning: EAI_AGAIN telemetry.example.com\nE   assert 1 == 2", None),
        ("at node_modules/nock/index.js\nError: getaddrinfo ENOTFOUND example.com", None),
        ("Error: expected 200, got 403 Forbidden", None),
    ],
)
def test_a_network_error_is_not_the_breakage(log, obstacle):
    found = blame(plan(), run("a b"), run("a", "b", log))
    assert (found and found.obstacle) is obstacle


@pytest.mark.parametrize(("failed_step", "obstacle"), [("acme/lint-action@v1", Obstacle.MACHINE), ("pytest", None)])
def test_a_job_that_failed_in_a_step_that_was_left_out_has_not_passed(failed_step, obstacle):
    (red,) = planner({"test": with_steps({"uses": "acme/lint-action@v1"}, "pytest")}, failed=["test"]).plans()
    assert passing(red, run("a"), [CiFailure(name="test", digest=f"Run {failed_step}")]).obstacle is obstacle


def conclusion(*results, failures=(), out_of_time=()):
    case = Case(source=Source(repo="/api", head="1", base="0"), policy=Policy(), failures=failures)
    found = [(each, result.but(recipe=each.recipe)) for each, result in results]
    return Survey(case, found, list(out_of_time)).conclusion()


PASSES = Reproduction(outcome=Outcome.NOT_REPRODUCED, reason="It passes.", on_update=Tally(passed=1))
WINDOWS = plan("windows", is_red_in_ci=True)
ON_WINDOWS = (WINDOWS, cannot_run(WINDOWS, Obstacle.SYSTEM, "it runs on Windows"))


def test_a_failed_job_that_cannot_run_outweighs_one_that_passes():
    found = conclusion((plan(is_red_in_ci=True), PASSES), ON_WINDOWS, failures=(CiFailure(name="windows"),))
    assert (found.outcome, found.obstacle, found.recipe.origin) == (Outcome.CANNOT_RUN, Obstacle.SYSTEM, "job windows")


def test_a_fix_keeps_the_tests_and_says_which_jobs_did_not_prove_it():
    lint = (plan("lint", "mypy"), Reproduction(failure="red"))
    found = conclusion((plan(), PASSES), lint, ON_WINDOWS, out_of_time=[plan("docs")])
    assert (found.recipe.origin, [job.recipe.origin for job in found.baseline.jobs]) == ("job lint", ["job test"])
    assert ["job windows" in found.baseline.concerns[0], "job docs" in found.baseline.concerns[1]] == [True, True]
