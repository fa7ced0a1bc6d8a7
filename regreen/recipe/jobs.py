"""The jobs of a repository's GitHub Actions workflows, one for each matrix entry, with their expressions filled in."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from regreen.packages.tree import Tree, mapping
from regreen.recipe import matrix
from regreen.recipe.expressions import (
    Context,
    PartlyKnown,
    Unknown,
    as_text,
    evaluate,
    holds,
    interpolate,
    resolve,
    texts,
)
from regreen.recipe.job_steps import SECRET, ActionStep, StepReader, inputs_for, would_run
from regreen.recipe.script import STEP_OUTPUT
from regreen.recipe.triggers import RUNNER_TEMP, WORKSPACE, Trigger, context_for, triggers_of
from regreen.recipe.workflow_files import Fetch, WorkflowFiles, as_list, fetch_nothing
from regreen.records.messages import Service, Step

__all__ = ["RUNNER_TEMP", "WORKSPACE", "ActionStep", "CiJob", "Surroundings", "read_jobs"]

MAX_JOBS = 1_000  # of one workflow
MAX_STEPS = 100

_WORKFLOW_FILE = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_IGNORES_RESULTS = re.compile(r"\b(?:always|cancelled|failure)\(")


@dataclass(frozen=True)
class Surroundings:
    """What is known from outside the repository's own files."""

    fetch: Fetch = fetch_nothing
    outputs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # of jobs that were run, by key
    check_names: tuple[str, ...] = ()  # as CI reported them


@dataclass(frozen=True)
class CiJob:
    file: str
    workflow: str
    trigger: Trigger
    key: str  # its file and its id, which the entries of a matrix share
    title: str = ""  # the check's name, without the matrix values that GitHub appends
    name: str = ""
    matrix: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # keys; that of a call stands for each job of the called workflow
    reads: tuple[str, ...] = ()  # those of them whose outputs it works with
    outputs: dict[str, str] = field(default_factory=dict)  # those that running it would work out
    is_skipped: bool = False  # its condition does not hold for a pull request, or that of a job that it needs
    may_fail: bool = False
    unread: str = ""  # the part of it that could not be read
    environment: str = ""  # that it deploys to
    runs_on: str = ""
    container: str = ""
    services: tuple[Service, ...] = ()
    secrets: set[str] = field(default_factory=set)
    steps: tuple[Step | ActionStep, ...] = ()

    def starts_for(self, changed: tuple[str, ...]) -> bool:
        """Whether its result counts for a pull request that changes these files, or for the merge of one."""
        return self.trigger.admits(changed) and not self.is_skipped and not self.may_fail

    def is_among(self, keys: tuple[str, ...]) -> bool:
        return any(f"{self.key}/".startswith(f"{key}/") for key in keys)


def read_jobs(tree: Tree, surroundings: Surroundings | None = None) -> list[CiJob]:
    """A job that the first event of its workflow skips is read as the next one would run it."""
    known = surroundings or Surroundings()
    jobs: list[CiJob] = []
    for path in sorted(filter(_WORKFLOW_FILE.fullmatch, tree.paths)):
        files = WorkflowFiles(tree, tree)
        document = files.load(path)
        found: list[CiJob] = []
        for trigger in triggers_of(document) or [Trigger()]:
            is_for_pulls = trigger.event and not trigger.is_after_merge
            reader = _WorkflowReader(replace(files, fetch=known.fetch) if is_for_pulls else files, document, known)
            workflow = CiJob(path, as_text(document.get("name")) or path, trigger, key=path)
            read = list(itertools.islice(reader.jobs(workflow, context_for(trigger, tree)), MAX_JOBS))
            skipped = {job.key for job in found} - {job.key for job in found if not job.is_skipped}
            revived = [job for job in read if job.key in skipped and not job.is_skipped]
            found = [job for job in found if all(job.key != other.key for other in revived)] + revived or read
            if not any(job.is_skipped for job in found):
                break
        jobs += found
    return jobs


@dataclass
class _WorkflowReader:
    files: WorkflowFiles
    document: dict[str, Any]
    known: Surroundings
    done: dict[str, Any] = field(default_factory=dict)  # each job's result and outputs, as `needs` gives them

    def jobs(self, caller: CiJob, outer: Context) -> Iterator[CiJob]:
        """As on a day when all is well: each job that runs succeeds."""
        for name, body in _in_order(mapping(self.document.get("jobs"))):
            needs = {need: self.done[need] for need in _needs_of(body) if need in self.done}
            context = {**outer, "needs": needs}
            follows_a_skip = any(need["result"] == "skipped" for need in needs.values())
            is_skipped = not would_run(body.get("if"), context) or (
                follows_a_skip and not _IGNORES_RESULTS.search(as_text(body.get("if")))
            )
            used = re.sub(r'"if": "[^"]*"', "", as_text(body))
            job = replace(
                caller,
                key=f"{caller.key}/{name}",
                needs=(*caller.needs, *(f"{caller.key}/{need}" for need in needs)),
                reads=(*caller.reads, *(f"{caller.key}/{need}" for need in needs if f"needs.{need}.outputs" in used)),
                is_skipped=caller.is_skipped or is_skipped,
            )
            self.done[name] = {"result": "skipped" if is_skipped else "success", "outputs": {}}
            yield from self._entries(job, name, body, context)

    def _entries(self, job: CiJob, name: str, body: dict[str, Any], outer: Context) -> Iterator[CiJob]:
        title, prefix = as_text(body.get("name") or name), f"{job.name} / " if job.name else ""
        checks = [check.removeprefix(prefix) for check in self.known.check_names]
        checks += [check.partition(" / ")[0] for check in checks if "uses" in body]
        for written in matrix.entries_of(mapping(body.get("strategy")).get("matrix"), outer):
            for values, shown in matrix.as_ci_ran(written, title, checks):
                context = {**outer, "matrix": values}
                filled = prefix + interpolate(title, context)
                entry = replace(
                    job,
                    title=filled,
                    name=f"{filled} ({', '.join(shown)})" if shown and "matrix." not in title else filled,
                    matrix=(*job.matrix, *matrix.flattened(values)),
                    may_fail=job.may_fail or holds(body.get("continue-on-error", False), context),
                )
                read = self._called if "uses" in body else self._own
                yield from read(entry, body, context, self.done[name]["outputs"])

    def _called(self, job: CiJob, body: dict[str, Any], context: Context, outputs: dict[str, Any]) -> Iterator[CiJob]:
        uses = as_text(body["uses"])
        files, called = (replace(self.files, fetch=fetch_nothing) if job.is_skipped else self.files).workflow(uses)
        if not called:
            yield replace(job, unread=f"the workflow {uses}, which could not be read")
            return
        declared = mapping(mapping(called.get("on")).get("workflow_call"))
        inputs = inputs_for(declared.get("inputs"), body.get("with"), context)
        reader = _WorkflowReader(files, called, self.known)
        yield from reader.jobs(job, {**context, "inputs": inputs})
        for name, output in mapping(declared.get("outputs")).items():
            outputs[name] = resolve(mapping(output).get("value"), {"jobs": reader.done})

    def _own(self, job: CiJob, body: dict[str, Any], outer: Context, outputs: dict[str, Any]) -> Iterator[CiJob]:
        env = texts(self.document.get("env"), outer)
        env |= texts(body.get("env"), {**outer, "env": env})
        services = _services_of(body, {**outer, "env": env})
        ports = {service.name: {"ports": PartlyKnown(other=str)} for service in services}
        context = {**outer, "env": env, "job": {"status": "success", "services": ports}}
        defaults = [mapping(mapping(level.get("defaults")).get("run")) for level in (self.document, body)]
        secrets = set(SECRET.findall(as_text([self.document.get("env"), body.get("env")])))
        reader = StepReader(self.files, context, defaults[0] | defaults[1], secrets)
        steps = tuple(itertools.islice(reader.read(body.get("steps")), MAX_STEPS))
        declared = reader.outputs(mapping(body.get("outputs")))
        pending = {name: as_text(value) for name, value in declared.items() if STEP_OUTPUT.search(as_text(value))}
        outputs |= {name: value if isinstance(value, Unknown) else as_text(value) for name, value in declared.items()}
        outputs |= dict.fromkeys(pending, Unknown()) | dict(self.known.outputs.get(job.key, {}))
        yield replace(
            job,
            steps=steps,
            secrets=secrets,
            services=services,
            outputs=pending,
            unread=_unknown_in(body, context),
            environment=interpolate(mapping(body.get("environment")).get("name", body.get("environment")), context),
            runs_on=interpolate(body.get("runs-on"), context),
            container=interpolate(mapping(body.get("container")).get("image", body.get("container")), context),
        )


def _needs_of(body: object) -> list[str]:
    return [*map(as_text, as_list(mapping(body).get("needs")))]


def _in_order(written: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each job after those that it needs. GitHub runs none of a workflow with a cycle."""
    bodies = {as_text(name): mapping(body) for name, body in written.items()}
    try:
        order = list(TopologicalSorter({name: _needs_of(body) for name, body in bodies.items()}).static_order())
    except CycleError:
        return []
    return [(name, bodies[name]) for name in order if name in bodies]


def _services_of(body: dict[str, Any], context: Context) -> tuple[Service, ...]:
    """One whose image comes out empty is not started."""
    found = (
        Service(
            name=as_text(name),
            image=interpolate(mapping(written).get("image", written), context),
            env=texts(mapping(written).get("env"), context),
            ports=tuple(interpolate(port, context) for port in as_list(mapping(written).get("ports"))),
            options=interpolate(mapping(written).get("options"), context),
        )
        for name, written in mapping(resolve(body.get("services"), context)).items()
    )
    return tuple(service for service in found if service.image)


def _unknown_in(body: dict[str, Any], context: Context) -> str:
    """An unknown version for a set-up action does no harm, but a hole in a command does."""
    steps = [step for step in map(mapping, as_list(body.get("steps"))) if "run" in step]
    commands = as_text([body.get("env"), body.get("defaults"), *(step | {"name": "", "if": ""} for step in steps)])
    for reference in dict.fromkeys(re.findall(r"\b(?:matrix|inputs|needs\.[\w-]+\.outputs)\.[\w-]+", commands)):
        if evaluate(reference, context) == Unknown():
            return f"the value of `{reference}`, which another job works out"
    return ""
