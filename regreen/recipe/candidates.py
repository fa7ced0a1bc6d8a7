"""Turns one CI job, or one convention, into a recipe, and says what a worker lacks to run it as CI did."""

import re
from dataclasses import dataclass, replace

from regreen.packages.ecosystems import TOOLS
from regreen.packages.ranges import first_release
from regreen.packages.tree import Tree, upwards
from regreen.recipe import actions, services, toolchains
from regreen.recipe.commands import Role, calls_in, divide, role_of, roles_in, split, without
from regreen.recipe.conventions import convention_for, projects_in, steps_in
from regreen.recipe.jobs import ActionStep, CiJob
from regreen.records.messages import Recipe, Step
from regreen.text.wording import clip, listing

MAX_RECIPE_CHARS = 30_000  # a recipe travels in workflow history

_NO_PROXIES = {
    spell(f"{kind}_PROXY"): "" for kind in ("HTTP", "HTTPS", "ALL", "FTP", "NO") for spell in (str.upper, str.lower)
}
_OUTSIDE_ENVIRONMENT = re.compile(r"(\bpip3? [^\n]{0,500}?) --(?:system|user)(?!\S)")
_POETRY_WITHOUT_ENVIRONMENT = re.compile(r"poetry config (?:--local )?virtualenvs\.create false(?: --local)?")
_NEEDS_NEW_PIP = re.compile(r"pip3? install .*--group\b")
_INSTALLS_AS_IT_RUNS = re.compile(r"(?:uv run|tox|nox|hatch)\b")
_ADDS_A_PLUGIN = re.compile(r"(poetry|pdm|hatch) self (?:add|update)\b|pipx (?:inject|runpip) (?:-\S+ )*(\w+)")
_TOX_RUN = re.compile(r"(?:python3? -m |uvx? [^\n;&|]{0,200} |pipx run )?tox(?: [^\n;&|]*)?")


@dataclass(frozen=True)
class RecipeCandidate:
    recipe: Recipe
    blocker: str = ""  # why it cannot run here at all, and the fix
    gaps: tuple[str, ...] = ()  # what CI has and the sandbox does not, which may explain a red base
    stand_ins: tuple[str, ...] = ()  # toolchain versions that CI has, for which another serves here
    is_guess: bool = False  # CI may not run it, so it counts only if the update breaks it
    job: CiJob | None = None
    is_red_in_ci: bool = False

    @property
    def runs_tests(self) -> bool:
        return Role.TEST in roles_in(self.recipe.check)

    def without_proxy(self) -> "RecipeCandidate":
        """A runner has none, and code that finds one may bypass its tests' mocks. The checks lose the network."""
        check = tuple(step.but(env=_NO_PROXIES | step.env) for step in self.recipe.check)
        return replace(self, recipe=self.recipe.but(check=check))


def plan_job(job: CiJob, tree: Tree) -> RecipeCandidate:
    wanted: dict[str, str] = {}
    written: list[Step] = []
    for step in job.steps:
        wanted |= {name: version or wanted.get(name, "") for name, version in toolchains.set_up_by(step, tree).items()}
        written += [step] if isinstance(step, Step) else actions.as_steps(step, tree)
    kept = (without(step, Role.PUBLISH, Role.PRIVILEGED, Role.PROVISION) for step in written)
    install, check = divide([_for_the_sandbox(step) for step in kept if step and not _is_advisory(step)])
    install = install or _in_place_of_an_action(job, check, tree)
    recipe = Recipe(install=install, check=check, origin=f"job {job.name} of {job.file}", toolchains=wanted)
    return RecipeCandidate(recipe.but(services=services.services_of(job)), _blocker(job), _gaps(job, written), job=job)


def _in_place_of_an_action(job: CiJob, check: tuple[Step, ...], tree: Tree) -> tuple[Step, ...]:
    """The project's usual install, for a job that seems to leave its own to an action."""
    is_left_to_one = any(isinstance(step, ActionStep) and actions.may_install(step, tree) for step in job.steps)
    checks = [step for step in check if roles_in([step]) & {Role.TEST, Role.LINT}]
    if not is_left_to_one or not checks or any(map(_INSTALLS_AS_IT_RUNS.match, calls_in(check))):
        return ()
    steps: tuple[Step, ...] = ()
    for project in projects_in(tree, checks[0].directory):
        usual = convention_for(tree, project)
        steps += steps_in(usual.install_in or project.folder, usual.install)
        steps += steps_in(project.folder, usual.optional_install, may_fail=True)
    return steps


def _is_advisory(step: Step) -> bool:
    """Checks that may fail did not turn CI red, and a fix owes them nothing."""
    roles = roles_in([step])
    return step.may_fail and Role.INSTALL not in roles and bool(roles & {Role.TEST, Role.LINT})


def _for_the_sandbox(step: Step) -> Step:
    """There, a virtual environment plays the part of the runner's system Python."""
    env = {name: value for name, value in step.env.items() if name not in ("UV_SYSTEM_PYTHON", "UV_PYTHON")}
    command = _OUTSIDE_ENVIRONMENT.sub(r"\1", step.command)
    command = _POETRY_WITHOUT_ENVIRONMENT.sub(lambda _: f"{{ {actions.USE_RUNNERS_PYTHON}; }}", command)
    if env.get("POETRY_VIRTUALENVS_CREATE") == "false":
        command = f'export VIRTUAL_ENV="$pythonLocation"\n{command}'
    return step.but(command=command, env=env)


def _blocker(job: CiJob) -> str:
    if lacking := services.lacking(job):
        return (
            f"it needs the service {listing(lacking)}, which the sandbox does not have. "
            "Set `test_command` to tests that run without it"
        )
    if system := re.search("windows|macos", job.runs_on, re.IGNORECASE):
        return f"it runs on {system[0]}, and workers run Linux. Set `test_command` if it fails on Linux too"
    return ""


def _gaps(job: CiJob, written: list[Step]) -> tuple[str, ...]:
    privileged = [command for step in written for command in split(step.command) if role_of(command) is Role.PRIVILEGED]
    headings = [clip(command.splitlines()[0], 120) for command in privileged if not command.endswith(" update")]
    return (
        *filter(None, [job.unread]),
        *(f"the secret {name}" for name in sorted(job.secrets)),
        *(f"the result of `{heading}`" for heading in headings),
        *sorted({actions.what_is_lost(step) for step in job.steps if isinstance(step, ActionStep)} - {""}),
        *([f"the container {job.container}"] if job.container else []),
    )


def fit_to_worker(plan: RecipeCandidate, tree: Tree) -> RecipeCandidate:
    """Settles the toolchains and their versions."""
    recipe = plan.recipe.but(install=_completed_install(plan.recipe, tree))
    recipe = _with_own_copies(recipe, _toolchains_for(recipe, tree))
    wanted = _toolchains_for(recipe, tree)
    blockers = [plan.blocker, toolchains.unsupported(wanted)]
    if len(recipe.model_dump_json()) > MAX_RECIPE_CHARS:
        blockers.append(f"its steps exceed {MAX_RECIPE_CHARS:,} characters. Set `install_command` and `test_command`")
    blocker = next(filter(None, blockers), "")
    return replace(plan, recipe=recipe.but(toolchains=wanted), blocker=blocker)


def _toolchains_for(recipe: Recipe, tree: Tree) -> dict[str, str]:
    steps = recipe.install + recipe.check
    folder = recipe.check[-1].directory if recipe.check else "."
    wanted = toolchains.needed_by(steps) | recipe.toolchains
    if not wanted.keys() - toolchains.HELPERS.keys():  # everything happens within a script or a Makefile
        wanted |= {project.ecosystem: "" for project in projects_in(tree, folder)}
    wanted = {TOOLS[tool].language: "" for tool in wanted.keys() & TOOLS.keys()} | wanted
    if "mvn" in wanted:
        wanted.setdefault("java", "")
    pins = toolchains.pinned_in(tree, folder)
    wanted = {tool: "" for tool in TOOLS if tool in pins and TOOLS[tool].language in wanted} | wanted  # for scripts
    return {
        name: toolchains.settled(name, version, pins.get(name, ""))
        for name, version in wanted.items()
        if name not in toolchains.installed_by(steps)
    }


def _with_own_copies(recipe: Recipe, wanted: dict[str, str]) -> Recipe:
    """The worker's package managers are read-only, so a job that adds a plugin to one installs it for itself."""
    changed = {
        found[1] or found[2] for found in map(_ADDS_A_PLUGIN.match, calls_in(recipe.install + recipe.check)) if found
    }
    copies = (
        Step(
            command=f"pipx install '{name}=={release}.*'"
            if (release := first_release(version))
            else f"pipx install {name}"
        )
        for name, version in wanted.items()
        if name in changed
    )
    return recipe.but(install=(*copies, *recipe.install))


def _completed_install(recipe: Recipe, tree: Tree) -> tuple[Step, ...]:
    """A runner's pip is newer than the one that ships with Python."""
    needs_new_pip = any(map(_NEEDS_NEW_PIP.match, calls_in(recipe.install)))
    before = (Step(command="pip install --upgrade pip"),) if needs_new_pip else ()
    return before + recipe.install + _implied_install(recipe, tree)


def _implied_install(recipe: Recipe, tree: Tree) -> tuple[Step, ...]:
    """`uv run` and tox install as they test. Doing that part first gives the model an environment to work in."""
    has_uv_environment = any(call.startswith(("uv sync", "uv venv", "uv pip")) for call in calls_in(recipe.install))
    for step in recipe.check:
        if _TOX_RUN.fullmatch(step.command) and " -- " not in step.command:
            return (step.but(command=f"{step.command} --notest", may_fail=True),)
        if step.command.startswith("uv run") and not has_uv_environment and "--no-project" not in step.command:
            # Locking anew would hide a stale lock file from `uv run --locked`.
            is_locked = any(tree.has(folder, "uv.lock") for folder in upwards(step.directory))
            return (step.but(command="uv sync --frozen" if is_locked else "uv sync", may_fail=True),)
    return ()
