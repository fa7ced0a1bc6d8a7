"""The jobs that a push may start, each with the secrets and the token that GitHub would give it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from regreen.exposure.events import ON_THE_BRANCH, BranchPush, Event, first_events
from regreen.packages.tree import join, mapping, normalised
from regreen.recipe.expressions import Unknown, as_text
from regreen.recipe.triggers import events_of
from regreen.recipe.workflow_files import MAX_NESTING, as_list, read_document
from regreen.text.patterns import matches
from regreen.triage.snapshot import State, WorkflowFile

EVERY_SECRET = "*"
TOKEN = "GITHUB_TOKEN"
MAX_JOBS = 2_000
_MAX_CHAIN = 3  # GitHub follows `workflow_run` no further
_EXPRESSION = re.compile(r"\$\{\{((?:'[^']*+'|[^'}$]|\}(?!\})|\$(?!\{\{))*+)")
_SECRET = re.compile(
    r"'[^']*+'|(?<![\w.-])(secrets)(?![\w-])\s*+(?:\.\s*+([\w-]+)|\[\s*+'([\w-]+)'\s*+\])?", re.IGNORECASE
)
_OVERRIDES_NEEDS = re.compile(r"\b(?:always|failure|cancelled|success)\s*\(", re.IGNORECASE)
_CONTENT = re.compile(r"^[ \t]*[^\s#-]", re.MULTILINE)

Document = dict[str, Any]
ReadForeign = Callable[[str, str, str], str | None]
"""Gives a file of another repository, by OWNER/REPO, ref and path; None if it cannot be had."""


@dataclass(frozen=True)
class Workflows:
    """GitHub takes the files from another commit for each kind of event."""

    on_branch: Sequence[WorkflowFile]
    merged: Sequence[WorkflowFile]
    default: Sequence[WorkflowFile]
    read_foreign: ReadForeign = lambda *_: None

    def for_event(self, name: str) -> Sequence[WorkflowFile]:
        return self.merged if name == "pull_request" else self.on_branch if name in ON_THE_BRANCH else self.default


@dataclass(frozen=True)
class StartedJob:
    event: Event
    path: str  # of the workflow that the event starts
    workflow: str = ""  # its name
    check_names: tuple[str, ...] = ()  # as patterns
    environment: str = ""
    key: str = ""
    steps: tuple[Document, ...] = ()
    unread: str = ""  # a workflow that it calls, and that could not be read
    secrets: frozenset[str] = frozenset()
    permissions: object = None  # as written; None leaves it to the repository's default
    has_default_token: bool = True  # a called workflow can only narrow what its caller gives it

    @property
    def place(self) -> str:
        return f"job {self.key} of {self.path}"

    @property
    def states(self) -> set[State]:
        """Of its checks, and of those of the jobs that it calls. Two workflows can name a job alike."""
        checks, names = self.event.push.checks, (*self.check_names, *(f"{name} / *" for name in self.check_names))
        own = [check for check in checks if check.workflow == self.workflow]
        return {check.state for check in own or checks if matches(check.name, names)}

    @cached_property
    def live_steps(self) -> list[Document]:
        return [step for step in self.steps if not self.event.rules_out(step.get("if"))]


def started_jobs(push: BranchPush, workflows: Workflows) -> list[StartedJob]:
    """A job is left out only if it is sure not to run."""
    events = first_events(push)
    jobs: list[StartedJob] = []
    for _ in range(1 + _MAX_CHAIN):
        started = [(event, *each) for event in events for each in _started_by(event, workflows)]
        for event, path, document in started:
            jobs += _jobs_of(event, path, document, workflows)
        ran = {(_name_of(path, document), event.name) for event, path, document in started}
        events = [Event("workflow_run", push, after=name, after_event=cause) for name, cause in sorted(ran)]
    return jobs


def scheduled_jobs(push: BranchPush, workflows: Workflows) -> Iterator[StartedJob]:
    event = Event("schedule", push)
    for path, document in _started_by(event, workflows):
        yield from _jobs_of(event, path, document, workflows)


def unreadable(workflows: Workflows) -> list[str]:
    """GitHub may make sense of a file that our parser refuses."""
    files = _only_workflows([*workflows.on_branch, *workflows.merged, *workflows.default])
    return sorted({file.path for file in files if not parsed(file.text) and _CONTENT.search(normalised(file.text))})


def secrets_in(value: object) -> frozenset[str]:
    """`toJSON(secrets)` and `secrets[name]` can reach any."""
    uses = (use for text in texts_in(value) for found in _EXPRESSION.findall(text) for use in _SECRET.finditer(found))
    return frozenset((use[2] or use[3] or EVERY_SECRET).upper() for use in uses if use[1]) - {TOKEN}


def texts_in(value: object) -> list[str]:
    values = [value]
    for each in values:
        values += each.values() if isinstance(each, dict) else each if isinstance(each, list | tuple) else ()
    return [each for each in values if isinstance(each, str)]


@lru_cache(maxsize=256)
def parsed(text: str) -> Document:
    return read_document(normalised(text))


def _only_workflows(files: Iterable[WorkflowFile]) -> list[WorkflowFile]:
    return [file for file in files if file.path.startswith(".github/workflows/")]


def _started_by(event: Event, workflows: Workflows) -> Iterator[tuple[str, Document]]:
    for file in _only_workflows(workflows.for_event(event.name)):
        if event.starts(parsed(file.text)):
            yield file.path, parsed(file.text)


def _name_of(path: str, document: Document) -> str:
    return as_text(document.get("name")).strip() or path


def _jobs_of(event: Event, path: str, document: Document, workflows: Workflows) -> Iterator[StartedJob]:
    caller = StartedJob(event, path, _name_of(path, document))
    return islice(_Reader(workflows, event).jobs(caller, document), MAX_JOBS)


def _named(caller: StartedJob, key: str, body: Document) -> StartedJob:
    """A matrix adds its values in brackets, and a caller's name comes first."""
    title = re.sub(r"\$\{\{.*?\}\}", "*", as_text(body.get("name") or key))
    starts = [f"{name} / " for name in caller.check_names] or [""]
    names = tuple(start + title + end for start in starts for end in ("", " (*"))
    return replace(caller, key=caller.key or key, check_names=names)


@dataclass(frozen=True)
class _Reader:
    """Reads the jobs of one workflow file, and through them those of the files that it calls."""

    workflows: Workflows
    event: Event
    home: tuple[str, str] | None = None  # the repository and the ref, for a file that is another's
    passed: dict[str, frozenset[str]] | None = None  # what the caller's `secrets:` stand for; None inherits all
    inputs: Document = field(default_factory=dict)
    depth: int = 0

    def jobs(self, caller: StartedJob, document: Document) -> Iterator[StartedJob]:
        written = {as_text(key): mapping(body) for key, body in mapping(document.get("jobs")).items()}
        skipped = self._skipped(caller, written)
        for key, body in written.items():
            own = body.get("permissions", document.get("permissions"))
            job = replace(
                _named(caller, key, body),
                permissions=caller.permissions if own is None else own,
                has_default_token=caller.has_default_token and (own is None or self.depth > 0),
            )
            if key in skipped:
                continue
            if body.get("uses"):
                yield from self._called(job, body)
            else:
                # The runner is sent every secret that a job names, those of skipped steps too.
                named = secrets_in([document.get("env"), body])
                environment = as_text(mapping(body.get("environment")).get("name", body.get("environment")))
                secrets = self._traced(named) | (named if environment else frozenset())
                yield replace(job, secrets=secrets, environment=environment, steps=tuple(self._steps(body, depth=0)))

    def _skipped(self, caller: StartedJob, jobs: dict[str, Document]) -> set[str]:
        states = {key: _named(caller, key, body).states for key, body in jobs.items()}
        skipped = {key for key, body in jobs.items() if self.event.rules_out(body.get("if"), self.inputs)}
        skipped |= {key for key, seen in states.items() if seen and seen <= {State.SKIPPED, State.NEEDS_APPROVAL}}
        failed = {key for key, seen in states.items() if State.FAILED in seen and "continue-on-error" not in jobs[key]}
        waiting = {key: body for key, body in jobs.items() if not _OVERRIDES_NEEDS.search(as_text(body.get("if")))}
        needs = {key: set(map(as_text, as_list(body.get("needs")))) for key, body in waiting.items()}
        while more := {key for key in needs.keys() - skipped if needs[key] & (skipped | failed)}:
            skipped |= more
        return skipped

    def _called(self, job: StartedJob, body: Document) -> Iterator[StartedJob]:
        uses, given = as_text(body["uses"]), body.get("secrets")
        passed = {as_text(name).upper(): self._traced(secrets_in(text)) for name, text in mapping(given).items()}
        callee = replace(self, passed=self.passed if given == "inherit" else passed, depth=self.depth + 1)
        if uses.startswith(("./", "$/")):
            path = join(".", uses[2:])
        else:
            name, _, ref = uses.partition("@")
            parts = name.split("/")
            callee, path = replace(callee, home=("/".join(parts[:2]), ref)), "/".join(parts[2:])
        if document := (callee._load(path) if self.depth < MAX_NESTING else None):
            yield from replace(callee, inputs=self._inputs(body, document)).jobs(job, document)
        else:
            yield replace(job, unread=uses, secrets=callee._traced(frozenset({EVERY_SECRET})))

    def _inputs(self, call: Document, called: Document) -> Document:
        given = {as_text(name).lower(): value for name, value in mapping(call.get("with")).items()}
        inputs: Document = {}
        for name, declared in mapping(mapping(events_of(called).get("workflow_call")).get("inputs")).items():
            kind, default = mapping(declared).get("type"), mapping(declared).get("default")
            value = self.event.value_of(given.get(as_text(name).lower(), default), self.inputs)
            is_known = kind in ("string", "boolean") and not isinstance(value, Unknown)
            inputs[name] = Unknown() if not is_known else as_text(value) if kind == "string" else value
        return inputs

    def _traced(self, names: frozenset[str]) -> frozenset[str]:
        """The repository's secrets behind the names that this file uses."""
        if self.passed is None:
            return names
        return frozenset().union(*(each for name, each in self.passed.items() if {name, EVERY_SECRET} & names))

    def _load(self, path: str) -> Document:
        if self.home:
            return parsed(self.workflows.read_foreign(*self.home, path) or "")
        return parsed(next((file.text for file in self.workflows.for_event(self.event.name) if file.path == path), ""))

    def _steps(self, body: Document, depth: int) -> Iterator[Document]:
        """Those of the repository's own composite actions follow the step that uses them."""
        for step in map(mapping, as_list(body.get("steps"))):
            yield step
            uses = as_text(step.get("uses"))
            if uses.startswith(("./", "$/")) and not self.home and depth == 0:
                action = self._load(join(uses[2:], "action.yml")) or self._load(join(uses[2:], "action.yaml"))
                yield from self._steps(mapping(action.get("runs")), depth + 1)
