"""The steps of one job that would run for a pull request, with their expressions filled in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from regreen.packages.tree import join, mapping
from regreen.recipe.commands import Role, roles_in
from regreen.recipe.expressions import (
    Context,
    PartlyKnown,
    Unknown,
    as_text,
    holds,
    interpolate,
    resolve,
    texts,
    truth_of,
    variable,
)
from regreen.recipe.script import as_variable, output_prefix
from regreen.recipe.triggers import OWN_NAME, RUNNER_TEMP, WORKSPACE
from regreen.recipe.workflow_files import WorkflowFiles, as_list
from regreen.records.messages import Step

SECRET = re.compile(r"\bsecrets\.(?!GITHUB_TOKEN|CODECOV|COVERALLS)(\w+)", re.IGNORECASE)
_SET_OUTPUT = re.compile(r"^(\s*echo [\"']?)::set-output name=([\w-]+)::(.*)", re.MULTILINE)
_WORKED_OUT_LATER = re.compile(r"\$\{(?!GITHUB_WORKSPACE|RUNNER_TEMP)\w+\}")
_FAILS = re.compile(r"\bexit [1-9]|^false$")
_CHECKS = {Role.TEST, Role.LINT}


@dataclass(frozen=True)
class ActionStep:
    """A `uses:` step whose code is not followed."""

    name: str  # in lower case, without its version
    inputs: dict[str, str]
    env: dict[str, str]
    is_certain: bool = True  # if not, its condition depends on what only a real run knows
    ref: str = ""


def inputs_for(declared: object, given: object, context: Context) -> dict[str, Any]:
    defaults = {name: mapping(declaration).get("default") for name, declaration in mapping(declared).items()}
    return {name: resolve(value, context) for name, value in (defaults | mapping(given)).items()}


def would_run(condition: object, context: Context) -> bool | Unknown:
    """Other jobs' outputs stay unknown here: they mostly say what changed, which their run in the sandbox cannot."""
    needs = {key: {**job, "outputs": PartlyKnown()} for key, job in mapping(context.get("needs")).items()}
    return truth_of(condition, {**context, "needs": needs})


@dataclass
class StepReader:
    """For a job's own steps, or those of one composite action."""

    files: WorkflowFiles
    context: Context
    defaults: dict[str, Any]
    secrets: set[str]  # gains those that the run steps are given
    scripts: list[str] = field(default_factory=list)  # that have written to GITHUB_ENV
    done: dict[str, Any] = field(default_factory=dict)  # the `steps` context
    root: str = "."  # the folder into which the job checks the repository out

    def read(self, written: object) -> Iterator[Step | ActionStep]:
        steps = [*map(mapping, as_list(written))]
        failing_later = " ".join(as_text(step.get("if")) for step in steps if _FAILS.search(as_text(step.get("run"))))
        for step in steps:
            name = as_text(step.get("id"))
            context = self._context_with(texts(step.get("env"), self._context_with({})))
            runs = would_run(step.get("if"), context)
            outputs: Context = {}
            if runs and "run" in step:
                is_judged_later = bool(name) and f"steps.{name}.outcome" in failing_later
                yield from self._run(step | {"continue-on-error": False} if is_judged_later else step, runs, context)
                outputs = _outputs_of(name)
            elif runs:
                found, outputs = self._uses(step, runs, context)
                yield from found
            result = "success" if runs else "skipped"
            self.done[name] = {"outputs": outputs, "outcome": result, "conclusion": result}

    def outputs(self, written: Context) -> dict[str, Any]:
        """Of the job or the action, once its steps are read."""
        return {name: resolve(value, self._context_with({})) for name, value in written.items()}

    def _context_with(self, env: dict[str, str]) -> Context:
        return {**self.context, "env": PartlyKnown(self.context["env"] | env, self._variable), "steps": self.done}

    def _variable(self, name: str) -> Unknown:
        """A variable that no `env:` sets is left to the shell, which has it if an earlier step wrote it."""
        found = variable(as_variable(name))
        return found if any(name in script for script in self.scripts) else Unknown(found.text)

    def _run(self, written: dict[str, Any], runs: bool | Unknown, context: Context) -> Iterator[Step]:
        """In doubt a step runs, unless it publishes or is there to fail the job."""
        step = _run_step(self.defaults | written, context)
        if self.root != "." and f"{step.directory}/".startswith(f"{self.root}/"):
            step = step.but(directory=join(".", step.directory.removeprefix(self.root).lstrip("/")))
        if isinstance(runs, Unknown) and not (roles := roles_in([step])) & _CHECKS:
            if runs.test:
                step = step.but(only_if=runs.test)
            elif Role.PUBLISH in roles or (Role.INSTALL not in roles and _FAILS.search(step.command)):
                return
            elif Role.INSTALL not in roles:
                step = step.but(may_fail=True)
        self.secrets.update(SECRET.findall(as_text(written)))
        self.scripts += [step.command] * ("GITHUB_ENV" in step.command)
        yield step

    def _uses(
        self, step: dict[str, Any], runs: bool | Unknown, context: Context
    ) -> tuple[Iterator[Step | ActionStep], Context]:
        uses = as_text(step.get("uses"))
        files, action = self.files.action(uses)
        if "steps" not in mapping(action.get("runs")):
            given = texts(step.get("with"), context)
            given |= {name: _WORKED_OUT_LATER.sub("", text) for name, text in given.items() if "version" in name}
            action_name, _, ref = uses.partition("@")
            found = ActionStep(action_name.lower(), given, dict(context["env"]), runs is True, ref)
            if found.name == "actions/checkout" and given.get("repository", "") in ("", OWN_NAME):
                self.root = join(".", given.get("path", ""))
            return iter([found]), PartlyKnown({"cache-hit": ""})
        inputs = inputs_for(action.get("inputs"), step.get("with"), context)
        inputs = {name: value if isinstance(value, Unknown) else as_text(value) for name, value in inputs.items()}
        github = context["github"] | {"action_path": join(WORKSPACE, uses[2:])}
        inner = StepReader(files, {**context, "inputs": inputs, "github": github}, {}, self.secrets, self.scripts)
        declared = {name: mapping(output).get("value") for name, output in mapping(action.get("outputs")).items()}
        return inner.read(action["runs"]["steps"]), PartlyKnown(other=lambda name: inner.outputs(declared).get(name))


def _outputs_of(step_id: str) -> PartlyKnown:
    return PartlyKnown(other=lambda name: variable(output_prefix(step_id) + as_variable(name)))


def _run_step(step: dict[str, Any], context: Context) -> Step:
    command = _SET_OUTPUT.sub(r'\1\2=\3 >> "$GITHUB_OUTPUT"', interpolate(step["run"], context)).strip()
    command = re.sub(r"(?m)^([ \t]*mkdir) (?!-)", r"\1 -p ", command)  # checks run more than once in a checkout
    shell = interpolate(step.get("shell"), context)
    if shell.startswith(("python", "node")):
        command = f"{shell.split()[0]} - <<'END_OF_SCRIPT'\n{command}\nEND_OF_SCRIPT"
    elif (shell == "bash" or "pipefail" in shell) and "|" in command:
        command = f"set -o pipefail\n{command}"
    env = dict(context["env"])
    if step.get("id"):
        env["GITHUB_OUTPUT"] = f"{RUNNER_TEMP}/{output_prefix(as_text(step['id']))}"
    directory = interpolate(step.get("working-directory"), context).replace(WORKSPACE, ".")
    found = Step(command=command, directory=join(".", directory), env=env)
    # Such a step tends to ask git or GitHub about the pull request, which the sandbox cannot answer.
    only_informs = (
        "GITHUB_OUTPUT" in command and not _FAILS.search(command) and roles_in([found]) <= {Role.OTHER, Role.STATE}
    )
    return found.but(may_fail=only_informs or holds(step.get("continue-on-error", False), context))
