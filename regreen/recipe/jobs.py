"""The jobs of a repository's GitHub Actions workflows, one for each matrix entry, with their expressions filled in."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import yaml

from regreen.packages.tree import Tree, join, mapping
from regreen.recipe.expressions import Context, as_text, holds, interpolate, resolve
from regreen.records.messages import Step

WORKSPACE = "${GITHUB_WORKSPACE}"
RUNNER_TEMP = "${RUNNER_TEMP}"
MAX_FILE_CHARS = 200_000
MAX_VALUES = 20_000  # in one file, with its aliases written out
MAX_JOBS = 256  # of one workflow; GitHub allows no more in a matrix
MAX_STEPS = 100
MAX_NESTING = 3

_WORKFLOW_FILE = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_EVENTS = ("pull_request", "merge_group", "push", "pull_request_target")
_SECRET = re.compile(r"\bsecrets\.(?!GITHUB_TOKEN|CODECOV|COVERALLS)(\w+)", re.IGNORECASE)
_ENV_REFERENCE = re.compile(r"\$\{\{\s*env\.(\w+)\s*\}\}")
_REPOSITORY = {"full_name": "owner/repository", "default_branch": "main"}
_BOT = "dependabot[bot]"


@dataclass(frozen=True)
class ActionStep:
    """A `uses:` step whose code is not in the repository."""

    name: str  # in lower case, without its version
    inputs: dict[str, str]
    env: dict[str, str]


@dataclass(frozen=True)
class CiJob:
    file: str
    workflow: str
    event: str  # empty if no pull request would start it
    paths: tuple[str, ...]  # the trigger's filter
    key: str = ""  # its id, which the entries of a matrix share
    title: str = ""  # the check's name, without the matrix values that GitHub appends
    name: str = ""
    matrix: tuple[str, ...] = ()
    is_optional: bool = False  # it may fail, or its condition does not hold for a pull request
    runs_on: str = ""
    container: str = ""
    services: tuple[str, ...] = ()
    secrets: set[str] = field(default_factory=set)
    steps: tuple[Step | ActionStep, ...] = ()

    def starts_for(self, changed: tuple[str, ...]) -> bool:
        globs = [glob.replace("**/", "*") for glob in self.paths]
        passes_filter = not globs or not changed or any(fnmatchcase(path, glob) for path in changed for glob in globs)
        return bool(self.event) and passes_filter and not self.is_optional


class _Loader(yaml.SafeLoader):
    """Only true, false and null are typed, so `on` stays a key and Python 3.10 does not become 3.1."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"(?i:true|false)$"), list("tTfF"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"(?:null|~|)$"), ["n", "~", ""])
# An escape can spell half of a surrogate pair, which no history could hold.
_Loader.add_constructor("tag:yaml.org,2002:str", lambda _, node: str(node.value).encode(errors="replace").decode())


def _load(tree: Tree, path: str) -> dict[str, Any]:
    return read_document(tree.text(".", path))


def read_document(text: str) -> dict[str, Any]:
    """A file that GitHub could not run either, or that is past our limits, has no jobs."""
    try:
        document = yaml.load(text, _Loader) if len(text) <= MAX_FILE_CHARS else None
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}
    values = [document]
    for value in values:
        if not isinstance(value, dict | list | str | bool | None) or len(values) > MAX_VALUES:
            return {}
        values += [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ()
    return mapping(document)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(value: object, context: Context) -> dict[str, str]:
    return {as_text(name): interpolate(text, context) for name, text in mapping(value).items()}


def read_jobs(tree: Tree) -> list[CiJob]:
    jobs: list[CiJob] = []
    for path in sorted(filter(_WORKFLOW_FILE.fullmatch, tree.paths)):
        document = _load(tree, path)
        triggers = mapping(document.get("on")) or dict.fromkeys(map(as_text, _listed(document.get("on"))))
        event = next((event for event in _EVENTS if event in triggers and not _is_for_tags(triggers[event])), "")
        paths = tuple(map(as_text, _listed(mapping(triggers.get(event)).get("paths"))))
        workflow = CiJob(path, as_text(document.get("name")) or path, event, paths)
        jobs += itertools.islice(_jobs_of(tree, document, workflow, _context_for(event), depth=0), MAX_JOBS)
    return jobs


def _is_for_tags(trigger: object) -> bool:
    return "tags" in mapping(trigger) and not {"branches", "branches-ignore"} & mapping(trigger).keys()


def _context_for(event: str) -> Context:
    pull = {"draft": False, "user": {"login": _BOT}, "head": {"repo": _REPOSITORY}, "base": {"repo": _REPOSITORY}}
    github = {"event_name": event, "actor": _BOT, "workspace": WORKSPACE, "repository": _REPOSITORY["full_name"]}
    return {
        "github": github | {"ref": "refs/pull/1/merge", "event": {"pull_request": pull, "repository": _REPOSITORY}},
        "runner": {"os": "Linux", "arch": "X64", "temp": RUNNER_TEMP},
    }


def _jobs_of(tree: Tree, document: dict[str, Any], caller: CiJob, outer: Context, depth: int) -> Iterator[CiJob]:
    for key, written in mapping(document.get("jobs")).items():
        body = mapping(written)
        for entry, shown in _matrix_entries(mapping(body.get("strategy")).get("matrix"), outer):
            context = {**outer, "matrix": entry}
            job = replace(_named(caller, as_text(body.get("name") or key), shown, context), key=f"{caller.key}/{key}")
            if holds(body.get("continue-on-error", False), context) or _is_ruled_out(body.get("if"), context):
                job = replace(job, is_optional=True)
            if "uses" not in body:
                yield _with_steps(tree, job, document, body, context)
            elif depth < MAX_NESTING:
                called = _load(tree, as_text(body["uses"]))
                declared = mapping(mapping(called.get("on")).get("workflow_call")).get("inputs")
                inputs = _inputs(declared, body.get("with"), context)
                yield from _jobs_of(tree, called, job, {**outer, "inputs": inputs}, depth + 1)


def _is_ruled_out(condition: object, context: Context) -> bool:
    """A condition on other jobs' outputs or on the repository's name cannot be judged here, and is taken to hold."""
    return not re.search(r"needs\.|vars\.|github\.repository", as_text(condition)) and not holds(condition, context)


def _named(caller: CiJob, written: str, shown: list[str], context: Context) -> CiJob:
    title = interpolate(written, context)
    name = f"{title} ({', '.join(shown)})" if shown and "matrix." not in written else title
    prefix = f"{caller.name} / " if caller.name else ""
    values = caller.matrix + tuple(_flattened(context["matrix"]))
    return replace(caller, title=prefix + title, name=prefix + name, matrix=values)


def _flattened(value: object) -> list[str]:
    if isinstance(value, dict):
        return [text for member in value.values() for text in _flattened(member)]
    return [as_text(value)] if as_text(value) else []


def _matrix_entries(written: object, context: Context) -> list[tuple[dict[str, Any], list[str]]]:
    """Each entry, with the values that GitHub shows in the check's name."""
    matrix = {key: resolve(value, context) for key, value in mapping(resolve(written, context)).items()}
    included, excluded = ([*map(mapping, _listed(matrix.pop(key, None)))] for key in ("include", "exclude"))
    axes = {key: [resolve(value, context) for value in _listed(values)] for key, values in matrix.items() if values}
    rows = itertools.islice(itertools.product(*axes.values()), MAX_JOBS) if axes else ()
    crossed = [dict(zip(axes, row, strict=True)) for row in rows]
    entries = [
        (entry, _flattened(entry))
        for entry in crossed
        if not any(all(entry.get(key) == value for key, value in exclusion.items()) for exclusion in excluded)
    ]
    added = []
    for extra in included:
        fitting = [entry for entry, _ in entries if all(entry[key] == extra[key] for key in axes.keys() & extra.keys())]
        for entry in fitting:
            entry.update(extra)
        if not fitting:
            added.append((extra, _flattened(extra)))
    return entries + added or [({}, [])]


def _inputs(declared: object, given: object, context: Context) -> dict[str, Any]:
    defaults = {name: mapping(declaration).get("default") for name, declaration in mapping(declared).items()}
    return {name: resolve(value, context) for name, value in (defaults | mapping(given)).items()}


def _with_steps(tree: Tree, job: CiJob, document: dict[str, Any], body: dict[str, Any], context: Context) -> CiJob:
    env = _texts(document.get("env"), context)
    env |= _texts(body.get("env"), {**context, "env": env})
    defaults = [mapping(mapping(level.get("defaults")).get("run")) for level in (document, body)]
    secrets = set(_SECRET.findall(as_text([document.get("env"), body.get("env")])))
    steps = _steps_of(tree, body.get("steps"), defaults[0] | defaults[1], {**context, "env": env}, secrets, depth=0)
    return replace(
        job,
        steps=tuple(itertools.islice(steps, MAX_STEPS)),
        secrets=secrets,
        runs_on=interpolate(body.get("runs-on"), context),
        container=interpolate(mapping(body.get("container")).get("image", body.get("container")), context),
        services=tuple(map(as_text, mapping(body.get("services")))),
    )


def _steps_of(
    tree: Tree, written: object, defaults: dict[str, Any], outer: Context, secrets: set[str], depth: int
) -> Iterator[Step | ActionStep]:
    """Also adds to `secrets` those that the run steps are given."""
    for step in map(mapping, _listed(written)):
        env = outer["env"] | _texts(step.get("env"), outer)
        context = {**outer, "env": env}
        uses = as_text(step.get("uses"))
        if not holds(step.get("if"), context):
            continue
        if "run" in step:
            secrets.update(_SECRET.findall(as_text(step)))
            yield _run_step(defaults | step, context)
        elif not uses.startswith("./"):
            yield ActionStep(uses.partition("@")[0].lower(), _texts(step.get("with"), context), env)
        elif depth < MAX_NESTING:
            action = _load(tree, join(uses, "action.yml")) or _load(tree, join(uses, "action.yaml"))
            inputs = {
                name: as_text(value) for name, value in _inputs(action.get("inputs"), step.get("with"), context).items()
            }
            github = context["github"] | {"action_path": join(WORKSPACE, uses)}
            inner = {**context, "inputs": inputs, "github": github}
            yield from _steps_of(tree, mapping(action.get("runs")).get("steps"), {}, inner, secrets, depth + 1)


def _run_step(step: dict[str, Any], context: Context) -> Step:
    env = context["env"]
    # A variable that no `env:` sets was written to GITHUB_ENV by an earlier step, so the shell has it.
    script = _ENV_REFERENCE.sub(lambda found: found[0] if found[1] in env else f"${{{found[1]}}}", as_text(step["run"]))
    command = interpolate(script, context).strip()
    shell = interpolate(step.get("shell"), context)
    if shell.startswith(("python", "node")):
        command = f"{shell.split()[0]} - <<'END_OF_SCRIPT'\n{command}\nEND_OF_SCRIPT"
    elif (shell == "bash" or "pipefail" in shell) and "|" in command:
        command = f"set -o pipefail\n{command}"
    directory = interpolate(step.get("working-directory"), context).replace(WORKSPACE, ".")
    may_fail = holds(step.get("continue-on-error", False), context)
    return Step(command=command, directory=join(".", directory), env=env, may_fail=may_fail)
