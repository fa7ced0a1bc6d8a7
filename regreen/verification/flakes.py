"""What to run again after a failure, and what the second run says about the first."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from regreen.packages.results import Result, Status
from regreen.recipe.commands import Role, roles_in
from regreen.recipe.obstacles import is_network_fault
from regreen.records.messages import Step
from regreen.text.wording import shorten
from regreen.verification.reports import CheckRun

MAX_REMEMBERED = 20
_FILE = re.compile(r"[^:\s]+\.(?:py|[cm]?[jt]sx?)|unittest\.loader\..*")
_NOTHING = Step(command=":")


def may_be_chance(run: CheckRun, steps: Sequence[Step]) -> bool:
    """An install, a linter and a test file that does not load fail every time, unless the network is at fault."""
    if not run.is_installed or not run.failed_steps:
        return False
    if failing := run.ids(Status.FAILED):
        return not all(map(_FILE.fullmatch, failing))
    unlisted_tests = not run.tests and Role.TEST in roles_in(steps[position] for position in run.failed_steps)
    return unlisted_tests or is_network_fault(run.log)


def steps_to_repeat(run: CheckRun, steps: Sequence[Step], *, failures_only: bool) -> list[Step]:
    """Each keeps its position. Steps that only prepare run again, as one may have started a server."""
    failed = run.failed_steps or ()
    repeated = []
    for position, step in enumerate(steps[: max(failed) + 1]):
        if position in failed:
            repeated.append(_for_failures_only(step) if failures_only else step)
        else:
            is_preparation = roles_in([step]) <= {Role.OTHER, Role.STATE} or re.search(r"[^&]&\s*$", step.command)
            repeated.append(step.but(may_fail=True) if is_preparation else _NOTHING)
    return repeated


def _for_failures_only(step: Step) -> Step:
    """pytest can do that from its cache. Any other runner runs all its tests again."""
    return step.but(env=step.env | {"PYTEST_ADDOPTS": f"{step.env.get('PYTEST_ADDOPTS', '')} --last-failed".strip()})


def fails_again(first: CheckRun, again: CheckRun) -> bool:
    return again.failed_steps == first.failed_steps and set(first.ids(Status.FAILED)) <= set(again.ids(Status.FAILED))


def is_whole(first: CheckRun, again: CheckRun) -> bool:
    """A test that passes by itself may still fail after the others, so only a whole run can clear it."""
    if any(".py::" in test.id for test in first.tests):
        return {test.id for test in first.tests} <= {test.id for test in again.tests}
    return True


def without_flakes(first: CheckRun, again: CheckRun, steps: Sequence[Step]) -> CheckRun:
    """A test that passed in either run counts as passed. The log is the later one, so the model sees no flake."""
    failed_before, failed_again = set(first.ids(Status.FAILED)), set(again.ids(Status.FAILED))
    passed_before, passed_again = set(first.ids(Status.PASSED)), set(again.ids(Status.PASSED))
    recovered = failed_before & passed_again - failed_again
    flaky = recovered | (failed_again & passed_before - failed_before)
    still_failing = tuple(position for position in first.failed_steps or () if position in (again.failed_steps or ()))
    if again.failed_steps is None or not (recovered or (not failed_before and still_failing != first.failed_steps)):
        return first
    known = failed_before | passed_before
    tests = [test for test in first.tests if test.id in known or test.id not in passed_again]
    seen = {test.id for test in tests}
    tests += [test for test in again.tests if test.id not in seen]
    cleared = [steps[position].command for position in first.failed_steps or () if position not in still_failing]
    return replace(
        first,
        ok=not still_failing,
        failure=again.failure,
        log=again.log,
        failed_steps=still_failing,
        tests=tuple(Result(test.id, Status.PASSED) if test.id in flaky else test for test in tests),
        altered=tuple(dict.fromkeys(first.altered + again.altered)),
        flaky=remembered([*first.flaky, *(sorted(flaky) or cleared)]),
    )


def remembered(names: Collection[str]) -> tuple[str, ...]:
    """Few and short enough for workflow history."""
    return tuple(dict.fromkeys(shorten(name, 200) for name in names))[:MAX_REMEMBERED]
