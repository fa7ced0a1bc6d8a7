"""A major in a workflow, a Dockerfile or a Compose file, which green checks say nothing of unless one runs it."""

import re

from regreen.packages.changes import PackageChange
from regreen.packages.files import name_of
from regreen.packages.interface import named
from regreen.packages.tree import folder_of
from regreen.triage.ci import latest
from regreen.triage.report import Decision, hold
from regreen.triage.sizes import Size, size_of
from regreen.triage.snapshot import PullView, State
from regreen.triage.updates import diff_of
from regreen.triage.workflow_jobs import jobs_behind

_WORKFLOW = re.compile(r"^\.github/workflows/[^/]+\.ya?ml$")
_ACTION = re.compile(named("action.yml action.yaml"))
_DOCKERFILE = re.compile(named("*dockerfile* *containerfile*"))
_COMPOSE_FILE = re.compile(named("compose*.yml compose*.yaml docker-compose*.yml docker-compose*.yaml"))
_USUAL_NAME = re.compile(r"(?:Docker|Container)file|(?:docker-)?compose(?:\.override)?\.ya?ml")
_BUILDS = re.compile(
    r"(?:docker|podman|buildah)(?: buildx| image)? (?:build|bake|bud)\b|(?:build-push|bake)-action|buildah-build|kaniko"
)
_COMPOSES = re.compile(r"(?:docker|podman)[ -]compose\b(?:(?!\\n).){0,300}? (?:up|run|build)\b|compose-action")
_FILE_OPTION = r"""(?:build|compose) (?:(?!\\n)[^"&;]){0,200}?(?<![\w-])(?:-f|--file)[ =]"""
_CHOOSES_A_FILE = re.compile(rf"""{_FILE_OPTION}|"(?:compose-)?(?:file|context)": ?"(?!\.?/?")""")


def unexercised_major(view: PullView) -> Decision | None:
    majors = [change for change in diff_of(view.pull).changes if change.is_direct and size_of(change) == Size.MAJOR]
    ran = _definitions_that_ran(view) if majors else []
    for change in majors:
        if path := next((path for path in change.paths if _is_left_out(path, change, ran)), None):
            problem = f"Green, but {change} is a major update in {path}, where no check of this pull request runs it."
            return hold(f"{problem} Review and merge it by hand.")
    return None


def _definitions_that_ran(view: PullView) -> list[tuple[str, str]]:
    """The file and the text of each job that passed, and of the repository's own actions that they use."""
    passed = (check for check in latest(view.pull.checks) if check.state == State.PASSED)
    jobs = (job for check in passed for job in jobs_behind(check, view.base.workflows))
    ran = list(dict.fromkeys(definition for job in jobs for definition in job.definitions))
    unused = {file.path: file.text for file in view.base.workflows if _ACTION.search(file.path)}
    for _, text in ran:  # which grows, as one action can use another
        ran += [(path, unused.pop(path)) for path in list(unused) if _uses(text, path)]
    return ran


def _is_left_out(path: str, change: PackageChange, ran: list[tuple[str, str]]) -> bool:
    if _WORKFLOW.search(path):
        # A version in a variable or a matrix does not stand beside a name that could be looked for.
        name = change.name.lower() if change.ecosystem else ""
        return not any(file == path and name in text.lower() for file, text in ran)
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
