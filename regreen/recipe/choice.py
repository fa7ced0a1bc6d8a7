"""Which recipes are worth running for a case, the likeliest first."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from regreen.packages.ecosystems import LANGUAGES
from regreen.packages.files import is_test
from regreen.packages.tree import Tree, join, upwards
from regreen.recipe import purposes, toolchains
from regreen.recipe.candidates import RecipeCandidate, fit_to_worker, plan_job
from regreen.recipe.commands import Role, roles_in
from regreen.recipe.conventions import Project, convention_for, projects_in, projects_touched, steps_in
from regreen.recipe.job_names import is_called, is_named_by, no_such_job
from regreen.recipe.jobs import CiJob, Surroundings, read_jobs
from regreen.records.messages import Case, Recipe, Step

MAX_PLANS = 20
MAX_ENTRIES = 6  # of one job
MAX_COMPARING = 2
MAX_PREREQUISITES = 3
_VERSION = re.compile(r"(?:pypy|py|cp|node)[-_]?\d[\d.]*t?|\d+\.[\dx.]+t?|\b[12]\d\b")


@dataclass(frozen=True)
class Planner:
    tree: Tree  # of the base branch, so that a pull request cannot choose its own checks
    case: Case
    available: toolchains.Available
    surroundings: Surroundings = field(default_factory=Surroundings)

    def plans(self) -> list[RecipeCandidate]:
        """The jobs that failed, and those that they held up; if none is known, all that check a pull request."""
        if self.case.job:
            chosen = [job for job in self._jobs if is_called(job, self.case.job)]
            return (self._from_named(chosen) or [no_such_job(self.case.job, self._jobs, chosen)])[:MAX_PLANS]
        failed = self._from_named([job for job in self._failed if not purposes.delivers(job)] or self._failed)
        if not failed:
            return self._usual[:MAX_PLANS]
        keys = tuple(job.key for job in self._failed)
        held_up = [job for job in self._started if job.key not in keys and _waits_for(job, self._failed)]
        red = [replace(plan, is_red_in_ci=not plan.is_guess) for plan in failed]
        return _distinct([*red, *(plan for plan in self._from_jobs(held_up) if self._distance(plan) < 2)])[:MAX_PLANS]

    def test_plan(self) -> RecipeCandidate | None:
        """What runs the tests, whether or not it failed."""
        return next((plan for plan in self._usual if plan.runs_tests and not plan.blocker), None)

    def comparing_plans(self) -> list[RecipeCandidate]:
        """Jobs that a fix may break by leaving a generated file stale, whether or not they failed."""
        comparing = [plan for plan in self._usual if purposes.compares_files(plan.recipe) and not plan.blocker]
        return comparing[:MAX_COMPARING]

    def other_versions(self, plan: RecipeCandidate) -> list[RecipeCandidate]:
        """The newest and the oldest of the job's other entries, since an update may break only those."""
        siblings = (self._from_job(job) for job in self._started if plan.job and job.key == plan.job.key)
        others = (each for each in siblings if each and each.recipe.toolchains != plan.recipe.toolchains)
        entries = sorted((each for each in others if not each.blocker), key=self._age)
        versions = {str(each.recipe.toolchains): each for each in (*entries[:1], *entries[-1:])}
        return [replace(each, is_guess=True) for each in versions.values()]

    def conventions(self) -> list[RecipeCandidate]:
        """For when CI's own jobs tell nothing here."""
        return [replace(plan, is_guess=True) for plan in self._from_conventions() if not plan.blocker]

    def prerequisites(self) -> list[RecipeCandidate]:
        """Jobs that work out a matrix or a command for others. Running them gives `Surroundings.outputs`."""
        checking = [job for job in self._started if not purposes.only_gathers(job)]
        read = tuple(key for job in checking for key in job.reads)
        makers = {job.key: job for job in self._jobs if job.outputs and job.is_among(read)}
        plans = (fit_to_worker(plan_job(job, self.tree), self.tree) for job in makers.values())
        return [plan for plan in plans if not plan.blocker and not _is_long(plan)][:MAX_PREREQUISITES]

    @cached_property
    def _jobs(self) -> list[CiJob]:
        names = (*(failure.name for failure in self.case.failures), self.case.job)
        jobs = read_jobs(self.tree, replace(self.surroundings, check_names=names))
        return [purposes.with_what_it_needs(job, jobs) for job in jobs]

    @cached_property
    def _failed(self) -> list[CiJob]:
        """Of namesakes, those that a pull request starts."""
        named = [job for job in self._jobs if any(is_named_by(job, failure) for failure in self.case.failures)]
        return [job for job in named if job.trigger.event and not job.trigger.is_after_merge] or named

    @cached_property
    def _started(self) -> list[CiJob]:
        return [job for job in self._jobs if job.starts_for(self.case.changed_files) and not purposes.delivers(job)]

    @property
    def _projects(self) -> list[Project]:
        chosen = self.case.policy.working_directory
        touched = projects_touched(self.tree, self.case.changed_files)
        if not chosen:
            return touched
        present = projects_in(self.tree, join(".", chosen))
        return [project for project in present if project in touched] or present

    @cached_property
    def _usual(self) -> list[RecipeCandidate]:
        """What runs only after a merge counts where nothing tests a pull request."""
        before = [job for job in self._started if not job.trigger.is_after_merge]
        from_ci = [plan for plan in self._from_jobs(before) if self._distance(plan) < 2]
        if not any(plan.runs_tests for plan in from_ci):
            after = self._from_jobs([job for job in self._started if job.trigger.is_after_merge])
            wanted = [plan for plan in after if self._distance(plan) < 2 and (plan.runs_tests or not from_ci)]
            from_ci = _distinct([*wanted, *from_ci])
        usual = self._from_conventions()
        if any(plan.runs_tests for plan in from_ci):
            is_partly_unread = any(job.unread and not job.steps for job in before)
            return _distinct([*from_ci, *(plan for plan in usual if plan.is_guess and is_partly_unread)])
        if any(map(self._hides_tests, before)):
            return _distinct([*usual[:1], *from_ci, *usual[1:]])
        if from_ci and not any(map(is_test, self.tree.paths)):
            return from_ci
        # Either those jobs run the tests from within a script, or some other CI does.
        return _distinct([*from_ci[: MAX_PLANS - 1], *usual])

    def _hides_tests(self, job: CiJob) -> bool:
        """Whether the project's conventions come closer to this job than what could be read of it."""
        is_like_tests = plan_job(job, self.tree).runs_tests if job.steps else re.search("(?i)test|ci", job.name)
        return bool(purposes.what_is_unread(job) and is_like_tests)

    def _from_named(self, jobs: list[CiJob]) -> list[RecipeCandidate]:
        """A job that works through containers gives a plan that says so, since no other job can stand for it."""
        plans = self._from_jobs(jobs)
        planned = {job.key for job in jobs if self._from_job(job)}
        for job in {job.key: job for job in jobs if job.key not in planned}.values():
            if not purposes.what_is_unread(job):
                blocker = "" if self.case.policy.test_command else purposes.why_no_commands(job)
                plans += [replace(plan_job(job, self.tree), blocker=blocker)] * bool(blocker)
            elif not planned or self._hides_tests(job):
                plans += [replace(plan, job=job) for plan in self._from_conventions()]
        return _distinct(plans)

    def _from_job(self, job: CiJob) -> RecipeCandidate | None:
        draft = plan_job(job, self.tree)
        if purposes.what_is_unread(job) or not purposes.checks_something(draft.recipe.install, draft.recipe.check):
            return None
        if purposes.runs_containers(job) and not (draft.recipe.install or draft.runs_tests):
            return None  # what is left without them only prepares for them, or waits for them
        if job.outputs and not _is_long(draft):  # it only works something out for other jobs
            return None
        return self._finish(self._in_chosen_folder(draft))

    def _from_jobs(self, jobs: list[CiJob]) -> list[RecipeCandidate]:
        """Matrix entries that differ only in versions or in the system count as one. Each job has a turn first."""
        entries: dict[str, list[RecipeCandidate]] = {}
        for plan in sorted(filter(None, map(self._from_job, jobs)), key=self._rank):
            kept = entries.setdefault(plan.job.key if plan.job else "", [])
            if not kept or not (plan.blocker or any(_are_alike(plan.recipe, other.recipe) for other in kept)):
                kept += [plan] * (len(kept) < MAX_ENTRIES)
        turns = [(turn, plan) for kept in entries.values() for turn, plan in enumerate(kept)]
        return _distinct([plan for _, plan in sorted(turns, key=lambda pair: (bool(pair[1].blocker), pair[0]))])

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
        return fit_to_worker(self._overridden(plan), self.tree)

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
        return (
            not plan.runs_tests,
            bool(plan.blocker),
            self._distance(plan),
            -purposes.bearing_on(plan.recipe, self.case.updates),
            len(plan.gaps + plan.stand_ins),
            unusual,
            self._age(plan),
        )

    def _age(self, plan: RecipeCandidate) -> list[int]:
        wanted = sorted(plan.recipe.toolchains.items())
        return [-number for name, version in wanted for number in toolchains.release(name, version)]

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


def _waits_for(job: CiJob, others: list[CiJob]) -> bool:
    return any(other.is_among(job.needs) for other in others)


def _is_long(plan: RecipeCandidate) -> bool:
    """Asking tox or nox for a list of its sessions is no test run."""
    steps = [step for step in plan.recipe.install + plan.recipe.check if "GITHUB_OUTPUT" not in step.env]
    return bool(roles_in(steps) & {Role.TEST, Role.LINT})


def _are_alike(one: Recipe, other: Recipe) -> bool:
    """An entry for another version often has an option or a step more, such as for coverage."""
    ours, theirs = _checks_of(one), _checks_of(other)
    if one.toolchains == other.toolchains:
        return ours == theirs
    ours, theirs = ({re.sub(r" +-\S*", "", check).strip() for check in checks} for checks in (ours, theirs))
    return ours <= theirs or theirs <= ours


def _checks_of(recipe: Recipe) -> set[str]:
    """Each with its folder and the variables that choose what it does, but without versions."""
    checks = [step for step in recipe.check if roles_in([step]) & {Role.TEST, Role.LINT}] or recipe.check
    chosen = (
        [step.directory, *(value for name, value in step.env.items() if name in f"{step.command} TOXENV NOXSESSION")]
        for step in checks
    )
    return {_VERSION.sub("", " ".join([*words, step.command])) for words, step in zip(chosen, checks, strict=True)}


def _distinct(plans: list[RecipeCandidate]) -> list[RecipeCandidate]:
    first: dict[str, RecipeCandidate] = {}
    for plan in plans:
        first.setdefault(plan.recipe.model_dump_json(include={"install", "check"}) + plan.blocker, plan)
    return list(first.values())
