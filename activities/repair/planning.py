"""Reads the base branch's workflows, with what they take from other repositories and what their jobs work out."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from activities.context import current_settings
from activities.faults import CannotRun
from activities.git.checkout import scratch_repository
from activities.git.foreign import ForeignTrees, tree_at
from activities.project.toolchains import available
from activities.project.workbench import open_workbench
from regreen.recipe.candidates import RecipeCandidate
from regreen.recipe.choice import Planner
from regreen.recipe.jobs import Surroundings
from regreen.recipe.script import outputs_command, read_outputs
from regreen.records.messages import Case


@contextmanager
def open_planner(case: Case) -> Iterator[Planner]:
    settings = current_settings()
    with scratch_repository(settings, case.source) as git:
        foreign = ForeignTrees(settings, case.source, git.git_dir)
        planner = Planner(tree_at(git, case.source.base), case, available(settings), Surroundings(foreign.fetch))
        outputs = {plan.job.key: _outputs_of(case, plan) for plan in planner.prerequisites() if plan.job}
        yield replace(planner, surroundings=Surroundings(foreign.fetch, outputs)) if outputs else planner


def _outputs_of(case: Case, plan: RecipeCandidate) -> dict[str, str]:
    """On the base branch, so that a pull request cannot choose its own checks. Those that fail stay unknown."""
    wanted = plan.job.outputs if plan.job else {}
    recipe = plan.recipe.but(install=plan.recipe.install + plan.recipe.check, check=())
    with suppress(CannotRun), open_workbench(case, recipe, side="base", is_trusted=True) as bench:
        bench.install()
        return read_outputs(wanted, bench.run(outputs_command(wanted)).output)
    return {}
