"""The jobs of a commit's workflow files, as far as is needed to tell which one made a check and what that ran."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from regreen.packages.tree import join, mapping, normalised
from regreen.recipe.expressions import as_text
from regreen.recipe.jobs import MAX_JOBS, MAX_STEPS
from regreen.recipe.workflow_files import MAX_NESTING, read_document
from regreen.text.patterns import matches
from regreen.triage import proving
from regreen.triage.conditions import Trigger, condition_of
from regreen.triage.secret_gates import Bereft, bereft_in, bereft_in_workflow, gated
from regreen.triage.snapshot import Check, WorkflowFile

_Document = dict[str, Any]
_EXPRESSION = re.compile(r"\$\{\{.{0,2000}?\}\}")
_SECRET = re.compile(r"\bsecrets\.(?!GITHUB_TOKEN\b)(\w+)", re.IGNORECASE)
_SCRIPT_INPUTS = ("run", "command", "script", "cmd", "runCmd", "coverageCommand")  # of actions that wrap a command
_FOREIGN_WORKFLOW = re.compile(r"\w[\w-]*/[\w.-]+/\.github/workflows/[^/]+")
_OF_THE_PULL = re.compile(r"head(?!s/)|merge|pull/")
_OF_ANOTHER_BRANCH = re.compile(r"[^$]+$|.*(?:base[._]|default_branch)")


@dataclass(frozen=True)
class WorkflowJob:
    path: str  # of the workflow that is triggered
    workflow: str
    title: str = ""  # the check's name without matrix values, and with `*` for each expression
    proofs: tuple[str, ...] = ()  # the condition of each step that runs the project's commands
    refs: tuple[str, ...] = ()  # what it checks out; an empty one is the event's own commit
    foreign: str = ""  # the workflow of another repository that it calls
    may_fail: bool = False
    has_environment: bool = False  # it deploys
    ships: bool = False  # one of its steps releases or deploys
    keys: tuple[str, ...] = ()  # its callers' and its own, such as `ci` and `ci/test`
    needs: tuple[str, ...] = ()  # the keys of all the jobs that come before it
    secrets: tuple[str, ...] = ()
    file: str = ""  # the workflow that holds it, where that is one which `path` calls
    definitions: tuple[tuple[str, str], ...] = ()  # its own and its callers': each one's file, and its text as JSON
    gated_definitions: tuple[tuple[str, str], ...] = ()  # the same, where each `if` shows its need of secrets

    def checks_out_the_update(self, trigger: Trigger) -> bool:
        if any(map(_OF_THE_PULL.search, self.refs)):
            return True
        others = [ref for ref in self.refs if _OF_ANOTHER_BRANCH.match(ref) and not _is_branch(ref, trigger.branch)]
        return trigger.runs_its_own_commit and not (self.refs and len(others) == len(self.refs))


def _is_branch(ref: str, branch: str) -> bool:
    return ref.removeprefix("refs/heads/") == branch


def jobs_behind(check: Check, files: tuple[WorkflowFile, ...]) -> tuple[WorkflowJob, ...]:
    """Those whose names fit best. It is one job, unless names are shared."""
    return _jobs_named(check.workflow, check.name, files)


@lru_cache(maxsize=10_000)
def _jobs_named(workflow: str, name: str, files: tuple[WorkflowFile, ...]) -> tuple[WorkflowJob, ...]:
    fitting = [
        job
        for job in jobs_in(files)
        if job.workflow == workflow and matches(name, (job.title, f"{job.title} (*", *_called(job)))
    ]
    best = max(map(_precision, fitting), default=0)
    return tuple(job for job in fitting if _precision(job) == best)


def _called(job: WorkflowJob) -> tuple[str, ...]:
    return (f"{job.title} / *",) if job.foreign else ()


def _precision(job: WorkflowJob) -> int:
    return len(job.title.replace("*", ""))


@lru_cache(maxsize=2_000)
def jobs_in(files: tuple[WorkflowFile, ...]) -> tuple[WorkflowJob, ...]:
    documents = {file.path: read_document(normalised(file.text)) for file in files}
    return tuple(
        job
        for path, document in documents.items()
        if path.startswith(".github/workflows/")
        for caller in [WorkflowJob(path, as_text(document.get("name")).strip() or path)]
        for job in itertools.islice(_jobs_of(documents, document, caller, {}, depth=0), MAX_JOBS)
    )


def _jobs_of(
    documents: dict[str, _Document], document: _Document, caller: WorkflowJob, inputs: Bereft, depth: int
) -> Iterator[WorkflowJob]:
    prefix = f"{caller.keys[-1]}/" if caller.keys else ""
    shared = bereft_in_workflow(document, inputs)
    for key, written in mapping(document.get("jobs")).items():
        body = mapping(written)
        with_gates, bereft = gated(body, shared)
        title = _EXPRESSION.sub("*", " ".join(as_text(body.get("name") or key).split()))
        job = replace(
            caller,
            title=f"{caller.title} / {title}" if caller.title else title,
            may_fail=body.get("continue-on-error") is True,
            has_environment="environment" in body,
            keys=(*caller.keys, f"{prefix}{key}"),
            needs=(*caller.needs, *(f"{prefix}{each}" for each in _needed_by(key, document))),
            definitions=(*caller.definitions, (caller.file or caller.path, as_text(body))),
            gated_definitions=(*caller.gated_definitions, (caller.file or caller.path, as_text(with_gates))),
            secrets=tuple(dict.fromkeys((*caller.secrets, *_SECRET.findall(as_text([document.get("env"), body]))))),
        )
        uses = as_text(body.get("uses")).partition("@")[0]
        if not uses:
            yield _with_steps(job, list(itertools.islice(_steps_of(documents, with_gates, bereft, depth=0), MAX_STEPS)))
        elif _FOREIGN_WORKFLOW.fullmatch(uses):
            yield replace(job, foreign=uses)
        elif _is_local(uses) and depth < MAX_NESTING:
            with_values = replace(job, title=f"{job.title}*" if "strategy" in body else job.title, file=_path_of(uses))
            given = bereft_in("inputs", body.get("with"), bereft)
            yield from _jobs_of(documents, documents.get(_path_of(uses), {}), with_values, given, depth + 1)


def _needed_by(key: str, document: _Document) -> list[str]:
    found = [key]
    for each in itertools.islice(found, MAX_JOBS):  # it grows on the way
        written = mapping(mapping(document.get("jobs")).get(each)).get("needs") or []
        found += sorted(set(map(as_text, written if isinstance(written, list) else [written])) - set(found))
    return found[1:]


def _is_local(uses: str) -> bool:
    return uses == "." or uses.startswith(("./", "$/"))


def _path_of(uses: str, name: str = ".") -> str:
    return join(uses.removeprefix("$/"), name)


def _steps_of(
    documents: dict[str, _Document], body: _Document, bereft: Bereft, depth: int, outer: str = ""
) -> Iterator[_Document]:
    """With the steps of the repository's own composite actions in their place. Each `if` is the whole condition."""
    written = body.get("steps")
    for step in map(mapping, written if isinstance(written, list) else ()):
        uses = as_text(step.get("uses"))
        found = (documents.get(_path_of(uses, name)) for name in ("action.yml", "action.yaml"))
        action = mapping(next(filter(None, found), {}).get("runs")) if _is_local(uses) else {}
        if "steps" in action and depth < MAX_NESTING:
            given = bereft_in("inputs", step.get("with"), bereft_in("env", step.get("env"), bereft))
            yield from _steps_of(documents, *gated(action, given), depth + 1, condition_of(step, outer))
        else:
            yield step | {"if": condition_of(step, outer)}


def _with_steps(job: WorkflowJob, steps: list[_Document]) -> WorkflowJob:
    checkouts = [mapping(step.get("with")) for step in steps if _action_of(step) == "actions/checkout"]
    # CodeQL builds the project only to read it.
    is_scanner = any(_action_of(step).startswith("github/codeql-action/init") for step in steps)
    proofs = (step for step in steps if (proving.runs_tests(_script_of(step)) if is_scanner else _is_proof(job, step)))
    return replace(
        job,
        proofs=tuple(as_text(step.get("if")) for step in proofs),
        refs=tuple(as_text(inputs.get("ref")) for inputs in checkouts),
        ships=any(map(_ships, steps)),
    )


def _ships(step: _Document) -> bool:
    pushes_an_image = as_text(mapping(step.get("with")).get("push")).lower() not in ("", "false")
    return pushes_an_image or proving.ships(as_text(step.get("name")), _action_of(step), _script_of(step))


def _action_of(step: _Document) -> str:
    return as_text(step.get("uses")).partition("@")[0].lower()


def _script_of(step: _Document) -> str:
    inputs = {} if _action_of(step) == "actions/github-script" else mapping(step.get("with"))
    if _action_of(step).startswith(("gradle/", "burrunan/gradle")) and inputs.get("arguments"):
        return f"gradle {as_text(inputs['arguments'])}"
    return "\n".join(as_text(text) for text in (step.get("run"), *map(inputs.get, _SCRIPT_INPUTS)) if text)


def _is_proof(job: WorkflowJob, step: _Document) -> bool:
    action, script = _action_of(step), _script_of(step).strip()
    is_the_project = action in (".", "./")  # an action that tries itself out
    is_from_the_matrix = bool(_EXPRESSION.fullmatch(script)) and proving.tells_of_a_build(job.title)
    return is_the_project or is_from_the_matrix or proving.is_build_action(action) or proving.runs_the_project(script)
