"""Turns one CI job, or one convention, into a recipe, and says what a worker lacks to run it as CI did."""

import re
from dataclasses import dataclass, replace

from regreen.recipe import toolchains
from regreen.recipe.commands import Role, calls_in, divide, role_of, roles_in, split, without
from regreen.recipe.conventions import node_install, projects_in
from regreen.recipe.jobs import Action, Job
from regreen.recipe.tree import Tree, join
from regreen.repair.types import Recipe, Step
from regreen.values import clip

MAX_RECIPE_CHARS = 30_000  # a recipe travels in workflow history

_COMMAND_ACTIONS = {  # actions that amount to a command, filled in from their inputs
    "pre-commit/action": "pip install pre-commit\npre-commit run --all-files",
    "actions-rs/cargo": "cargo {command} {args}",
    "borales/actions-yarn": "yarn {cmd}",
    "nick-fields/retry": "{command}",
    "nick-invision/retry": "{command}",
    "coactions/setup-xvfb": "{run}",
    "gabrielbb/xvfb-action": "{run}",
    "paambaati/codeclimate-action": "{coverageCommand}",
}
_SERVICE_ACTION = re.compile(r"postgres|mysql|mariadb|redis|mongo|elasticsearch|rabbitmq|localstack|compose")
_DISPENSABLE_ACTION = re.compile(
    r"^actions/(?!download-artifact)|setup-|-setup|install|toolchain|cache|cov|report|upload|publish|deploy|release"
    r"|harden-runner|annotat|comment|sonar|paths-filter|cancel"
)
_SYSTEM_FLAG = re.compile(r"(uv pip [^\n]{0,500}?) --system\b")


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    blocker: str = ""  # why it cannot run here at all, and the mend
    gaps: tuple[str, ...] = ()  # what CI has and the sandbox does not, which may explain a red base

    @property
    def runs_tests(self) -> bool:
        return Role.TEST in roles_in(self.recipe.check)


def plan_job(job: Job, tree: Tree) -> Plan:
    wanted: dict[str, str] = {}
    written: list[Step] = []
    for step in job.steps:
        wanted |= toolchains.set_up_by(step, tree)
        written += [step] if isinstance(step, Step) else _as_steps(step, tree)
    kept = (without(step, Role.PUBLISH, Role.PRIVILEGED, Role.PROVISION) for step in written)
    install, check = divide([_for_the_sandbox(step) for step in kept if step])
    recipe = Recipe(install=install, check=check, origin=f"job {job.name} of {job.file}", toolchains=wanted)
    return Plan(recipe, _blocker(job), _gaps(job, written))


def _as_steps(action: Action, tree: Tree) -> list[Step]:
    folder = join(".", action.inputs.get("working-directory", "."))
    if action.name == "bahmutov/npm-install" or action.inputs.get("run_install", "false") not in ("false", ""):
        return [node_install(tree, folder).but(env=action.env)]
    command = re.sub(r"\{(\w+)\}", lambda key: action.inputs.get(key[1], ""), _COMMAND_ACTIONS.get(action.name, ""))
    return [Step(command=command.strip(), directory=folder, env=action.env)] if command.strip() else []


def _for_the_sandbox(step: Step) -> Step:
    """There, a virtual environment plays the part of the runner's system Python."""
    env = {name: value for name, value in step.env.items() if name != "UV_SYSTEM_PYTHON"}
    return step.but(command=_SYSTEM_FLAG.sub(r"\1", step.command), env=env)


def _blocker(job: Job) -> str:
    actions = [step.name for step in job.steps if isinstance(step, Action)]
    if services := [*job.services, *filter(_SERVICE_ACTION.search, actions)]:
        return (
            f"it needs the service {', '.join(services)}, which the sandbox does not have. "
            "Set `test_command` to tests that run without it"
        )
    if system := re.search("windows|macos", job.runs_on, re.IGNORECASE):
        return f"it runs on {system[0]}, and workers run Linux. Set `test_command` if it fails on Linux too"
    return ""


def _gaps(job: Job, written: list[Step]) -> tuple[str, ...]:
    privileged = [command for step in written for command in split(step.command) if role_of(command) is Role.PRIVILEGED]
    actions = {step.name for step in job.steps if isinstance(step, Action)} - _COMMAND_ACTIONS.keys()
    return (
        *(f"the secret {name}" for name in sorted(job.secrets)),
        *(
            f"the result of `{clip(command.splitlines()[0], 120)}`"
            for command in privileged
            if "update" not in command[-10:]
        ),
        *(f"the action {name}" for name in sorted(actions) if name and not _DISPENSABLE_ACTION.search(name)),
        *([f"the container {job.container}"] if job.container else []),
    )


def fit_to_worker(plan: Plan, tree: Tree, available: toolchains.Available) -> Plan:
    """Settles the toolchains and their versions."""
    recipe = plan.recipe.but(install=plan.recipe.install + _implied_installs(plan.recipe))
    wanted = _toolchains_for(recipe, tree)
    blockers, gaps = [plan.blocker], list(plan.gaps)
    for name in sorted(wanted.keys() - set(toolchains.SUPPLIED)):
        version = toolchains.pick(name, wanted[name], available.get(name, ()))
        if version is None:
            blockers.append(toolchains.describe_missing(name, wanted[name]))
        elif not toolchains.satisfies(name, version, wanted[name]):
            gaps.append(f"{name} {wanted[name]} (this worker has {version})")
    if len(recipe.model_dump_json()) > MAX_RECIPE_CHARS:
        blockers.append(f"its steps exceed {MAX_RECIPE_CHARS:,} characters. Set `install_command` and `test_command`")
    return replace(
        plan, recipe=recipe.but(toolchains=wanted), blocker=next(filter(None, blockers), ""), gaps=tuple(gaps)
    )


def _toolchains_for(recipe: Recipe, tree: Tree) -> dict[str, str]:
    steps = recipe.install + recipe.check
    folder = recipe.check[-1].directory if recipe.check else "."
    wanted = toolchains.needed_by(steps) | recipe.toolchains
    if not wanted:  # everything happens within a script or a Makefile
        wanted = {project.ecosystem: "" for project in projects_in(tree, folder)}
    pins = toolchains.pinned_in(tree, folder)
    called_by_scripts = {"poetry": "python", "pnpm": "node", "yarn": "node"}
    wanted = {tool: "" for tool, language in called_by_scripts.items() if tool in pins and language in wanted} | wanted
    return {name: version if re.search(r"\d", version) else pins.get(name, "") for name, version in wanted.items()}


def _implied_installs(recipe: Recipe) -> tuple[Step, ...]:
    """`uv run` and tox install as they test. Doing that part first gives the model an environment to work in."""
    has_uv_environment = any(call.startswith(("uv sync", "uv venv", "uv pip")) for call in calls_in(recipe.install))
    for step in recipe.check:
        if step.command.startswith("uv run") and not has_uv_environment and "--no-project" not in step.command:
            return (step.but(command="uv sync --frozen || uv sync", may_fail=True),)
        if re.fullmatch(r"(?:python3? -m )?tox\b[^\n;&|]*", step.command) and " -- " not in step.command:
            return (step.but(command=f"{step.command} --notest", may_fail=True),)
    return ()
