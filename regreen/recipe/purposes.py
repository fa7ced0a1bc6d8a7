"""Which jobs check a change, as against releasing it, deploying it, rewriting it or gathering other jobs' results."""

import re
from collections.abc import Iterable
from dataclasses import replace

from regreen.packages.updates import Update
from regreen.recipe.actions import what_is_lost
from regreen.recipe.commands import Role, calls_in, role_of, roles_in, split
from regreen.recipe.jobs import ActionStep, CiJob
from regreen.recipe.triggers import OWN_NAME
from regreen.records.messages import CiFailure, Recipe, Step
from regreen.text.wording import listing

NO_CONTAINERS = "it runs containers, which the sandbox cannot. Set `test_command` to what runs without them"

_DELIVERY_NAME = re.compile(r"releas|deploy|publish|preview|auto[-_ ]?(?:fix|merge|format)|benchmark|codspeed|codeql")
_CHECK_NAME = re.compile(r"test|lint|check|build|verif|valid|\bci\b")
_DELIVERY_ACTION = re.compile(
    r"autofix-ci/|auto-commit|add-and-commit|github-push|create-(?:or-update-)?pull-request|gh-?pages|deploy"
    r"|(?:pypi|npm|js)-publish|changesets/action|release-please|semantic-release|gh-release|codspeed"
)
_DELIVERY_COMMAND = re.compile(
    r"(?!.*--dry-run)(?:git push|(?:gh release|twine upload)\b|.*\b(?:semantic-release|pkg-pr-new|gh-deploy)\b"
    r"|(?:\S+ ){1,3}(?:publish|deploy|release)(?: |$))"
)
_SCRIPT_CALL = re.compile(r"^(?:\./|\w+/\S|(?:make|just|task)\b|(?:ba)?sh |(?:python3?|node) \w)", re.MULTILINE)
_NOT_CODE = re.compile(r"spell|markdown|yaml|\bdocs?\b|zizmor|actionlint|commitlint|licen[cs]e|links?\b")
_COMPARISON = re.compile(r"\bgit (?:--no-pager )?(?:diff|status)\b|\b(?:check|verify)\S{0,20}[-_:](?:dist|generated)\b")
_REGISTRY = re.compile(r"(?i)index[-_]url|default[-_]index|--index\b| -i https?:|--registry|(?:config_|set )registry")
_CONTAINER_RUN = re.compile(r"(?:sudo )?(?:docker|podman)(?:[ -]compose)?\b.* (?:run|exec|build|buildx|up)\b")


def run_steps(job: CiJob) -> list[Step]:
    return [step for step in job.steps if isinstance(step, Step)]


def actions_of(job: CiJob, name: str = "") -> list[ActionStep]:
    return [step for step in job.steps if isinstance(step, ActionStep) and name in step.name]


def delivers(job: CiJob) -> bool:
    """A job that also tests is a check, and only its publishing is left out."""
    if Role.TEST in roles_in(run_steps(job)):
        return False
    own_names = f"{job.key.rpartition('/')[2]} {job.title.rpartition(' / ')[2]}".lower()
    names = own_names if _CHECK_NAME.search(job.workflow.lower()) else f"{own_names} {job.workflow.lower()}"
    return bool(
        (not _CHECK_NAME.search(own_names) and (job.environment or _DELIVERY_NAME.search(names)))
        or any(step.is_certain and _DELIVERY_ACTION.search(step.name) for step in actions_of(job))
        or any(map(_DELIVERY_COMMAND.match, calls_in(step for step in run_steps(job) if not step.only_if)))
    )


def checks_something(install: tuple[Step, ...], check: tuple[Step, ...]) -> bool:
    """A job that installs and then runs a script counts; one that only gathers other jobs' results does not."""
    runs_a_script = any(_SCRIPT_CALL.search(step.command) for step in check)
    return bool(check and (install or runs_a_script or roles_in(check) & {Role.TEST, Role.LINT}))


def only_gathers(job: CiJob) -> bool:
    """Whether it has neither a checkout nor a command that could check one."""
    return not actions_of(job) and roles_in(run_steps(job)) <= {Role.OTHER, Role.STATE}


def bearing_on(recipe: Recipe, updates: Iterable[Update]) -> int:
    """2 if the job names an updated package, 1 if it checks code, 0 if it checks prose or settings."""
    text = " ".join([recipe.origin, *(step.command for step in recipe.check)]).lower()
    words = set(re.split(r"[^a-z0-9]+", text))
    if any(update.name.lower().rpartition("/")[2] in words for update in updates):
        return 2
    return 0 if _NOT_CODE.search(text.replace(".yaml", "").replace(".yml", "")) else 1


def compares_files(recipe: Recipe) -> bool:
    """Whether it seems to rebuild files and compare them with those that are committed."""
    return any(_COMPARISON.search(step.command) for step in recipe.check)


def names_a_registry(recipe: Recipe) -> bool:
    return any(_REGISTRY.search(" ".join([step.command, *step.env])) for step in recipe.install + recipe.check)


def runs_containers(job: CiJob) -> bool:
    commands = (command for step in run_steps(job) for command in split(step.command))
    return bool(actions_of(job, "docker/build-push") or actions_of(job, "docker/bake")) or any(
        role_of(command) is Role.PRIVILEGED and _CONTAINER_RUN.search(command) for command in commands
    )


def what_is_unread(job: CiJob) -> str:
    """What the job's own steps cannot do without; empty if they are whole."""
    others = {step.inputs.get("repository", "") for step in actions_of(job, "actions/checkout")} - {"", OWN_NAME}
    lacking = {
        job.unread: job.unread,
        "files that another job built": actions_of(job, "actions/download-artifact"),
        f"a checkout of {listing(sorted(others))}": others and len(actions_of(job, "actions/checkout")) > 1,
        "the repository's own action": not roles_in(run_steps(job)) & {Role.TEST, Role.LINT}
        and any(step.name in ("./", "$/") for step in actions_of(job)),
    }
    return next((what for what, is_needed in lacking.items() if is_needed), "")


def failed_action(job: CiJob, failures: Iterable[CiFailure]) -> str:
    """One that the sandbox leaves out, if CI's log shows it as the step that failed."""
    logs = "\n".join(failure.digest for failure in failures).lower()
    return next((step.name for step in actions_of(job) if what_is_lost(step) and f"run {step.name}@" in logs), "")


def why_no_commands(job: CiJob) -> str:
    """Why a job with no check among its commands cannot be run; empty if it only gathers other jobs' results."""
    if runs_containers(job):
        return NO_CONTAINERS
    lost = list(filter(None, map(what_is_lost, actions_of(job))))
    return (
        f"its work is done by {listing(lost, spell=str)}, and no action's code runs here"
        if lost and not job.needs
        else ""
    )


def with_what_it_needs(job: CiJob, jobs: list[CiJob]) -> CiJob:
    """Where a job takes over files from one that it needs, that job's steps make them in place.

    They come as an artifact, or, for a job that installs nothing, through the cache.
    """
    downloads = actions_of(job, "actions/download-artifact")
    takes_cache = actions_of(job, "actions/cache") and Role.INSTALL not in roles_in(run_steps(job))
    for maker in (other for other in jobs if other.is_among(job.needs)) if downloads or takes_cache else ():
        roles = roles_in(run_steps(maker))
        if Role.TEST in roles or re.search("windows|macos", maker.runs_on, re.IGNORECASE):
            continue
        uploads = {_place_of(step) for step in actions_of(maker, "actions/upload-artifact")}
        taken = [step for step in downloads if _place_of(step) in uploads]
        if (taken and roles) or (takes_cache and Role.INSTALL in roles and actions_of(maker, "actions/cache")):
            rest = tuple(step for step in job.steps if step not in taken)
            return replace(job, steps=maker.steps + rest, secrets=job.secrets | maker.secrets)
    return job


def _place_of(artifact: ActionStep) -> tuple[str, str]:
    """Its name, and the folder that it is taken from or unpacked into."""
    path = re.sub(r"^\./|/?(?:\*[^\n]*)?$", "", artifact.inputs.get("path", "").strip())
    return artifact.inputs.get("name", "artifact"), path
