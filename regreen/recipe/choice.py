"""Which recipes are worth trying for a case, the likeliest first."""

import re
from dataclasses import dataclass, replace

from regreen.packages.ecosystems import LANGUAGES
from regreen.packages.files import is_test
from regreen.packages.tree import Tree, join, upwards
from regreen.recipe import toolchains
from regreen.recipe.candidates import RecipeCandidate, fit_to_worker, plan_job
from regreen.recipe.commands import Role, roles_in
from regreen.recipe.conventions import Project, convention_for, projects_in, projects_touched, steps_in
from regreen.recipe.jobs import ActionStep, CiJob, read_jobs
from regreen.records.messages import Case, CiFailure, Recipe, Step

MAX_PLANS = 5
_SCRIPT_CALL = re.compile(r"^(?:\./|make\b|(?:ba)?sh |(?:python3?|node) \w)", re.MULTILINE)


def is_named_by(job: CiJob, failure: CiFailure) -> bool:
    """GitHub cuts long names short, and shows only some of an entry's matrix values."""
    if failure.workflow and failure.workflow not in (job.workflow, job.file):
        return False
    if failure.name.endswith("..."):
        return job.name.startswith(failure.name.removesuffix("..."))
    shown = re.fullmatch(rf"{re.escape(job.title)} \((.*)\)", failure.name)
    return failure.name == job.name or bool(shown and set(shown[1].split(", ")) <= set(job.matrix))


@dataclass(frozen=True)
class Planner:
    tree: Tree  # of the base branch, so that a pull request cannot choose its own checks
    case: Case
    available: toolchains.Available

    def plans(self) -> list[RecipeCandidate]:
        """The jobs that failed; if none is known, what tests a pull request, and then what lints it."""
        jobs = read_jobs(self.tree)
        failed = [job for job in jobs if any(is_named_by(job, failure) for failure in self.case.failures)]
        return (self._from_jobs(failed) or self._usual(jobs))[:MAX_PLANS]

    def test_plan(self) -> RecipeCandidate | None:
        """What runs the tests, whether or not it failed."""
        return next((plan for plan in self._usual(read_jobs(self.tree)) if plan.runs_tests and not plan.blocker), None)

    @property
    def _projects(self) -> list[Project]:
        chosen = self.case.policy.working_directory
        touched = projects_touched(self.tree, self.case.changed_files)
        if not chosen:
            return touched
        present = projects_in(self.tree, join(".", chosen))
        return [project for project in present if project in touched] or present

    def _usual(self, jobs: list[CiJob]) -> list[RecipeCandidate]:
        started = [job for job in jobs if job.starts_for(self.case.changed_files)]
        from_ci = [plan for plan in self._from_jobs(started) if self._distance(plan) < 2]
        tests_a_build = any(_needs_another_job(job) and plan_job(job, self.tree).runs_tests for job in started)
        if tests_a_build:
            return _distinct([*self._from_conventions(), *from_ci])
        if any(plan.runs_tests for plan in from_ci) or (from_ci and not any(map(is_test, self.tree.paths))):
            return from_ci
        # Either those jobs run the tests from within a script, or some other CI does.
        return _distinct([*from_ci[: MAX_PLANS - 1], *self._from_conventions()])

    def _from_jobs(self, jobs: list[CiJob]) -> list[RecipeCandidate]:
        """The best matrix entry of each job that checks something."""
        entries: dict[tuple[str, str], list[RecipeCandidate]] = {}
        for job in jobs:
            if not _needs_another_job(job) and _checks_something(draft := plan_job(job, self.tree)):
                entries.setdefault((job.file, job.key), []).append(self._finish(self._in_chosen_folder(draft)))
        return _distinct(sorted((min(plans, key=self._rank) for plans in entries.values()), key=self._rank))

    def _from_conventions(self) -> list[RecipeCandidate]:
        updated = {update.name.lower() for update in self.case.updates}
        plans = []
        for project in self._projects:
            usual = convention_for(self.tree, project, self.case.changed_files, updated)
            origin = f"the conventions for {project.ecosystem}" + (f" in {project.folder}" * (project.folder != "."))
            install = steps_in(usual.install_in or project.folder, usual.install)
            install += steps_in(project.folder, usual.optional_install, may_fail=True)
            recipe = Recipe(install=install, check=steps_in(usual.test_in or project.folder, usual.test), origin=origin)
            linting = (recipe.but(check=(step,)) for step in steps_in(project.folder, usual.lint))
            plans += [RecipeCandidate(recipe), *(RecipeCandidate(lint, is_guess=True) for lint in linting)]
        if not plans and self.case.policy.test_command:
            plans = [RecipeCandidate(Recipe(install=(), check=(), origin=""))]
        return [self._finish(plan) for plan in plans]

    def _finish(self, plan: RecipeCandidate) -> RecipeCandidate:
        return fit_to_worker(self._overridden(plan), self.tree, self.available)

    def _in_chosen_folder(self, plan: RecipeCandidate) -> RecipeCandidate:
        """Moves a job's steps from the root to `working_directory`, unless its checks go there by themselves."""
        folder, recipe = join(".", self.case.policy.working_directory), plan.recipe
        if any(folder in step.directory or folder in step.command for step in recipe.check):
            return plan
        install, check = (
            tuple(step.but(directory=folder) if step.directory == "." else step for step in steps)
            for steps in (recipe.install, recipe.check)
        )
        return replace(plan, recipe=recipe.but(install=install, check=check))

    def _overridden(self, plan: RecipeCandidate) -> RecipeCandidate:
        policy, recipe = self.case.policy, plan.recipe
        folder = join(".", policy.working_directory)

        def steps(command: str, found: tuple[Step, ...]) -> tuple[Step, ...]:
            return (Step(command=command, directory=folder, env=found[-1].env if found else {}),) if command else found

        install, check = steps(policy.install_command, recipe.install), steps(policy.test_command, recipe.check)
        if not policy.test_command:
            return replace(plan, recipe=recipe.but(install=install, check=check))
        kept = {name: version for name, version in recipe.toolchains.items() if name not in toolchains.UNSUPPORTED}
        return RecipeCandidate(
            Recipe(install=install, check=check, origin="the repository's settings", toolchains=kept)
        )

    def _rank(self, plan: RecipeCandidate) -> tuple[object, ...]:
        """Among equals, the worker's default version goes first, then the newest."""
        wanted = [(name, version) for name, version in plan.recipe.toolchains.items() if self.available.get(name)]
        unusual = sum(not toolchains.satisfies(name, self.available[name][0], version) for name, version in wanted)
        age = [-number for name, version in wanted for number in toolchains.release(name, version)]
        return (
            not plan.runs_tests,
            bool(plan.blocker),
            self._distance(plan),
            len(plan.gaps + plan.stand_ins),
            unusual,
            age,
        )

    def _distance(self, plan: RecipeCandidate) -> int:
        """0 if the plan works in a project that the update touched, 1 if it may, 2 if it is about something else."""
        every_step = plan.recipe.install + plan.recipe.check
        steps = [step for step in every_step if roles_in([step]) != {Role.OTHER}] or every_step
        languages = plan.recipe.toolchains.keys() & LANGUAGES.keys()

        def from_project(project: Project) -> int:
            if languages and project.ecosystem not in languages:
                return 2
            if any(
                project.folder == step.directory or (project.folder != "." and project.folder in step.command)
                for step in steps
            ):
                return 0
            is_related = any(
                step.directory in upwards(project.folder) or project.folder in upwards(step.directory) for step in steps
            )
            return 1 if is_related else 2

        return min(map(from_project, self._projects), default=0)


def _needs_another_job(job: CiJob) -> bool:
    """It works on what another job built, so the project's conventions come closer than its own steps would."""
    return any(isinstance(step, ActionStep) and step.name == "actions/download-artifact" for step in job.steps)


def _checks_something(plan: RecipeCandidate) -> bool:
    """A job that installs and then runs a script counts; one that only gathers other jobs' results does not."""
    recipe = plan.recipe
    runs_a_script = any(_SCRIPT_CALL.search(step.command) for step in recipe.check)
    return bool(recipe.check and (recipe.install or runs_a_script or roles_in(recipe.check) & {Role.TEST, Role.LINT}))


def _distinct(plans: list[RecipeCandidate]) -> list[RecipeCandidate]:
    first: dict[str, RecipeCandidate] = {}
    for plan in plans:
        first.setdefault(plan.recipe.model_dump_json(include={"install", "check"}), plan)
    return list(first.values())
