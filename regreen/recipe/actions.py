"""What stands in for a `uses:` step. An action's code cannot be fetched, but many amount to a command or two."""

import re

from regreen.packages.tree import Tree, join
from regreen.recipe.conventions import Project, convention_for
from regreen.recipe.jobs import WORKSPACE, ActionStep
from regreen.recipe.toolchains import set_up_by
from regreen.records.messages import Step

# Poetry installs into the active environment, and without one into its own, which is read-only here.
USE_RUNNERS_PYTHON = 'export VIRTUAL_ENV="$pythonLocation"; echo "VIRTUAL_ENV=$pythonLocation" >> "$GITHUB_ENV"'

# A recipe comes from the base branch, so Ruff's version is looked up when the step runs.
_RUFF = """\
given='{version}'; pinned=$(grep -ohEm1 '\\bruff ?[=<>~]=[0-9.,<>=]+' {version-file|pyproject.toml} || echo ruff)
[ -z "$given" ] || pinned=ruff@$given
uvx --from "$pinned" ruff {args|check} {src|.}"""
_INPUT = re.compile(r"\{([\w-]+)(?:\|([^}]*))?\}")
_COMMANDS = {  # filled in from the action's inputs, as {name} or {name|default}
    "pre-commit/action": "pip install pre-commit\npre-commit run {extra_args|--all-files}",
    "j178/prek-action": "pip install pre-commit\npre-commit run {extra-args|--all-files}",
    "py-actions/py-dependency-install": (
        "pip install --upgrade pip setuptools wheel\npip install -r {path|requirements.txt}"
    ),
    "astral-sh/ruff-action": _RUFF,
    "actions-rs/cargo": "cargo {command} {args}",
    "borales/actions-yarn": "yarn {cmd}",
    "nick-fields/retry": "{command}",
    "nick-invision/retry": "{command}",
    "coactions/setup-xvfb": "{run}",
    "gabrielbb/xvfb-action": "{run}",
    "paambaati/codeclimate-action": "{coverageCommand}",
}
_SWITCHES = {  # an input, its value, and what that does for later steps
    ("virtualenvs-in-project", "true"): (
        """printf 'POETRY_VIRTUALENVS_IN_PROJECT=true\\nVENV=.venv/bin/activate\\n' >> "$GITHUB_ENV\""""
    ),
    ("virtualenvs-create", "false"): USE_RUNNERS_PYTHON,
    ("activate-environment", "true"): (
        f'uv venv\necho "{WORKSPACE}/.venv/bin" >> "$GITHUB_PATH"\n'
        f'echo "VIRTUAL_ENV={WORKSPACE}/.venv" >> "$GITHUB_ENV"'
    ),
}
_PREPARES = re.compile(r"install|set-?up|prepare|bootstrap|dependencies|\bdeps\b")
_DISPENSABLE = re.compile(
    r"^actions/|setup-|-setup|install|toolchain|cache|cov|report|upload|publish|deploy|release"
    r"|harden-runner|annotat|comment|sonar|paths-filter|cancel|mise-action|postgres|mysql|redis"
)


def as_steps(action: ActionStep, tree: Tree) -> list[Step]:
    folder = join(".", action.inputs.get("working-directory", "."))
    if action.name == "bahmutov/npm-install" or action.inputs.get("run_install", "false") not in ("false", ""):
        usual = convention_for(tree, Project("node", folder))
        return [Step(command=usual.install[0], directory=usual.install_in, env=action.env)]
    commands = [_INPUT.sub(lambda key: action.inputs.get(key[1]) or key[2] or "", _COMMANDS.get(action.name, ""))]
    commands += [effect for (name, value), effect in _SWITCHES.items() if action.inputs.get(name) == value]
    return [Step(command=command.strip(), directory=folder, env=action.env) for command in commands if command.strip()]


def may_install(action: ActionStep, tree: Tree) -> bool:
    """By its name, as with an owner's shared set-up action. Those that bring only a toolchain are known."""
    return bool(_PREPARES.search(action.name.partition("/")[2])) and not set_up_by(action, tree)


def what_is_lost(action: ActionStep) -> str:
    """What the job goes without; empty if the action is replaced, or does nothing for the checks."""
    if action.name == "actions/checkout":
        special = [
            name
            for name in ("submodules", "lfs", "repository", "path")
            if action.inputs.get(name, "") not in ("", "false", "owner/repository")
        ]
        return f"the checkout option `{special[0]}`" if special else ""
    is_covered = not action.name or action.name in _COMMANDS or _DISPENSABLE.search(action.name)
    return "" if is_covered else f"the action {action.name}"
