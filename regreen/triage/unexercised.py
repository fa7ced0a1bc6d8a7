"""A major in a workflow, a Dockerfile or a Compose file, which green checks say nothing of unless one runs it."""

import json
import re
from collections.abc import Iterator

from regreen.diff.announced import same_package
from regreen.packages.changes import PackageChange
from regreen.packages.files import name_of
from regreen.packages.interface import named
from regreen.packages.tree import folder_of, mapping, normalised
from regreen.recipe.expressions import as_text
from regreen.recipe.workflow_files import read_document
from regreen.triage.ci import latest
from regreen.triage.conditions import Trigger, condition_of, may_hold
from regreen.triage.report import Decision, hold
from regreen.triage.sizes import crosses_a_major
from regreen.triage.snapshot import PullView, State
from regreen.triage.updates import diff_of
from regreen.triage.workflow_jobs import jobs_behind, jobs_in

_WORKFLOW = re.compile(r"^\.github/workflows/[^/]+\.ya?ml$")
_ACTION = re.compile(named("action.yml action.yaml"))
_DOCKERFILE = re.compile(named("*dockerfile* *containerfile*"))
_COMPOSE_FILE = re.compile(named("*compose*.yml *compose*.yaml docker-stack*.yml docker-stack*.yaml"))
_USUAL_NAME = re.compile(r"(?:Docker|Container)file|(?:docker-)?compose(?:\.override)?\.ya?ml")
_BUILDS = re.compile(
    r"(?:docker|podman|buildah)(?: buildx| image)? (?:build|bake|bud)\b|(?:build-push|bake)-action|buildah-build|kaniko"
)
_COMPOSES = re.compile(r"(?:docker|podman)[ -]compose\b(?:(?!\\n).){0,300}? (?:up|run)\b|compose-action")
_FILE_OPTION = r"""(?:build|compose) (?:(?!\\n)[^"&;]){0,200}?(?<![\w-])(?:-f|--file)[ =]"""
_OTHER_CONTEXT = r"""(?:docker|podman)(?: buildx| image)? build\b(?!(?:\\.|[^"\\]){0,1000}? \./?[\s"\\;])"""
_CHOOSES_A_FILE = re.compile(
    rf"""{_FILE_OPTION}|{_OTHER_CONTEXT}|"(?:(?:compose-)?file|context|working-directory)": ?"(?!\.?/?")"""
)


def unexercised_major(view: PullView) -> Decision | None:
    majors = [change for change in diff_of(view.pull).changes if change.is_direct and _is_major(view, change)]
    ran = list(dict.fromkeys(_definitions_that_ran(view))) if majors else []
    for change in majors:
        if path := next((path for path in change.paths if _is_left_out(view, path, change, ran)), None):
            problem = f"Green, but {change} is a major update in {path}, where no check of this pull request runs it."
            return hold(f"{problem} Review and merge it by hand.")
    return None


def _is_major(view: PullView, change: PackageChange) -> bool:
    """Where a commit or a digest is pinned, only the bot says which release it is."""
    announced = (update for update in view.pull.updates if same_package(update.name, change.name))
    return any(map(crosses_a_major, (change, *announced)))


def _definitions_that_ran(view: PullView) -> Iterator[tuple[str, str]]:
    """The file and the JSON of each job that passed, and of the repository's own actions that it uses."""
    actions = {
        file.path: read_document(normalised(file.text)) for file in view.base.workflows if _ACTION.search(file.path)
    }
    for check in (check for check in latest(view.pull.checks) if check.state == State.PASSED):
        trigger, unused = Trigger(check.event, view.pull.author.login, view.pull.branch), dict(actions)
        ran = [
            (file if trigger.runs_its_own_commit else "", _without_skipped_steps(json.loads(text), trigger))
            for job in jobs_behind(check, view.base.workflows)
            if trigger.runs_its_own_commit or job.checks_out_the_update(trigger)
            for file, text in job.gated_definitions
        ]
        for _, text in ran:  # which grows, as one action can use another
            used = [path for path in unused if _uses(text, path)]
            ran += [(path, _without_skipped_steps(unused.pop(path).get("runs"), trigger)) for path in used]
        yield from ran


def _without_skipped_steps(body: object, trigger: Trigger) -> str:
    written = mapping(body).get("steps")
    steps = map(mapping, written if isinstance(written, list) else ())
    return as_text(mapping(body) | {"steps": [step for step in steps if may_hold(condition_of(step), trigger)]})


def _is_left_out_of_workflow(view: PullView, path: str, change: PackageChange, ran: list[tuple[str, str]]) -> bool:
    texts = [text for file, text in ran if file == path]
    if change.ecosystem:
        reference = re.compile(rf"(?<![\w-]){re.escape(change.name)}(?:/[\w./-]*)?[@:]", re.IGNORECASE)
        return not any(map(reference.search, texts))
    # A version in an input or a matrix has no name to look for. One that is in no job is a variable of them all.
    version = re.compile(rf"(?<![\w.])v?{re.escape(change.old)}(?!\.?\d)")
    jobs = (text for job in jobs_in(view.base.workflows) for file, text in job.definitions if file == path)
    return not texts or (any(map(version.search, jobs)) and not any(map(version.search, texts)))


def _is_left_out(view: PullView, path: str, change: PackageChange, ran: list[tuple[str, str]]) -> bool:
    if _WORKFLOW.search(path):
        return _is_left_out_of_workflow(view, path, change, ran)
    if _ACTION.search(path):
        return not any(_uses(text, path) for _, text in ran)
    if _COMPOSE_FILE.search(path):
        return not any(_COMPOSES.search(text) and _picks(text, path) for _, text in ran)
    if _DOCKERFILE.search(path):
        return not any((_BUILDS.search(text) and _picks(text, path)) or _uses(text, path) for _, text in ran)
    return False


def _uses(text: str, path: str) -> bool:
    """Whether a step uses the action in the file's folder."""
    folder = "" if folder_of(path) == "." else re.escape(folder_of(path))
    return bool(re.search(rf"""uses"?: ?["']?[.$]/{folder}/?(?:["'\s]|$)""", text))


def _picks(text: str, path: str) -> bool:
    """By its path, or as the file that Docker takes unasked in a folder."""
    if _names(text, path):
        return True
    if not _USUAL_NAME.fullmatch(name_of(path)):
        return False
    return not _CHOOSES_A_FILE.search(text) if folder_of(path) == "." else _names(text, folder_of(path))


def _names(text: str, path: str) -> bool:
    return bool(re.search(rf"""[\s"'=](?:\./)?{re.escape(path)}/?(?:[\s"'\\]|$)""", text))
