import pytest

from regreen.packages.results import Result, Status
from regreen.recipe.candidates import RecipeCandidate
from regreen.records.messages import Baseline, Case, CiFailure, FailureKind, Problem, Recipe, Source, Step, Verdict
from regreen.repair.ci_only import as_judged_without_the_job, main_kind, what_a_patch_must_keep
from regreen.settings.policy import Policy
from regreen.verification.proof import UNLISTED
from regreen.verification.reports import CheckRun

PLAN = RecipeCandidate(Recipe(install=(), check=(Step(command="pytest"),), origin="job test"))


def run(passed="", failed="", **more):
    tests = [*(Result(name, Status.PASSED) for name in passed), *(Result(name, Status.FAILED) for name in failed)]
    return CheckRun(**{"ok": not failed, "tests": tuple(tests), "failed_steps": (0,) * bool(failed)} | more)


@pytest.mark.parametrize(
    ("base", "update", "is_kept"),
    [
        (run("ab"), run("ab"), True),
        (run("ab"), run("a", "b"), True),
        (run("a", "b"), run("a", "b"), True),
        (run("", "ab"), run("", "ab"), False),
        (run("ab"), run("a", "b", log="Could not resolve host: example.com"), False),
        (run("ab"), run(ok=False, failed_steps=None), False),
    ],
    ids=["green", "broken here too", "partly red here", "all red here", "needs a host", "too slow"],
)
def test_checks_are_kept_only_if_a_patch_can_pass_them(base, update, is_kept):
    assert bool(what_a_patch_must_keep(PLAN, base, update).recipe.check) == is_kept


def test_a_gate_job_does_not_hide_a_failure_in_code():
    failures = [CiFailure(name="all green"), CiFailure(name="windows", kind=FailureKind.CODE)]
    assert (main_kind(failures), main_kind([])) == (FailureKind.CODE, FailureKind.UNKNOWN)


def test_the_concern_comes_first_and_nothing_is_said_of_checks_that_did_not_run():
    case = Case(source=Source(repo="a/b", head="1", base="2"), policy=Policy(), failures=(CiFailure(name="windows"),))
    problem = Problem(case=case, recipe=PLAN.recipe.but(check=()), baseline=Baseline(), ci_only=True)
    first, *others = as_judged_without_the_job(Verdict(concerns=("Another.", UNLISTED)), problem).concerns
    assert ("proved by CI only" in first, "windows" in first, others) == (True, True, ["Another."])
