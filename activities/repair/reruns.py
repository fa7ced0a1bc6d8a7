"""Runs failing tests again, so that neither the update nor a patch is blamed for chance."""

from collections.abc import Collection

from activities.project.workbench import Workbench
from regreen.packages.files import is_lock_file, is_manifest
from regreen.packages.results import Status
from regreen.verification import flakes
from regreen.verification.reports import CheckRun

MAX_WHOLE_RERUNS = 2


def settled(bench: Workbench, run: CheckRun, known_flaky: Collection[str] = (), *, is_edited: bool = False) -> CheckRun:
    """The run, less what failed by chance. A real failure costs one more run, of the failing tests if that can be.

    `is_edited` is for the model's checkout, where a changed file need not be the checks' doing.
    """
    steps = bench.recipe.check
    if not flakes.may_be_chance(run, steps) or (not is_edited and has_rewritten_files(bench)):
        return run
    again = bench.check(flakes.steps_to_repeat(run, steps, failures_only=True))
    if flakes.is_whole(run, again):
        run = flakes.without_flakes(run, again, steps)
    for _ in range(MAX_WHOLE_RERUNS):
        failing = set(flakes.remembered(run.ids(Status.FAILED)))
        is_known_flake = bool(failing) and failing <= set(known_flaky)
        if run.ok or (flakes.fails_again(run, again) and not is_known_flake):
            break
        later = bench.check(flakes.steps_to_repeat(run, steps, failures_only=False))
        run = flakes.without_flakes(run, later, steps)
        if not again.tests:  # the quick run came to nothing
            again = later
    return run


def has_rewritten_files(bench: Workbench) -> bool:
    """A check that mends what it complains of, as a formatter or a snapshot test may, passes the second time."""
    changed = bench.checkout.git.names("ls-files", "--modified")
    return any(not is_lock_file(path) and not is_manifest(path) for path in changed)
