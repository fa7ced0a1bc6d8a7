"""Which job a failed check, or a person, means."""

import re

from regreen.recipe.candidates import RecipeCandidate
from regreen.recipe.jobs import CiJob
from regreen.records.messages import CiFailure, Recipe
from regreen.text.wording import listing, shorten


def is_named_by(job: CiJob, failure: CiFailure) -> bool:
    """GitHub cuts long names short, and shows only some of an entry's matrix values."""
    if failure.workflow and failure.workflow not in (job.workflow, job.file):
        return False
    if failure.name.endswith("..."):
        return job.name.startswith(failure.name.removesuffix("..."))
    if job.unread and not job.steps:
        return failure.name.startswith(f"{job.name} / ")
    shown = re.fullmatch(rf"{re.escape(job.title)} \((.*)\)", failure.name)
    return failure.name == job.name or bool(shown and set(shown[1].split(", ")) <= set(job.matrix))


def is_called(job: CiJob, typed: str) -> bool:
    """By its id or its check's name, alone or after the workflow's, as GitHub's page shows it."""
    ids = job.key.removeprefix(f"{job.file}/").split("/")
    names = {job.name, job.title, *ids, " / ".join(ids)}
    names |= {f"{prefix} / {name}" for name in names for prefix in (job.workflow, job.file.rpartition("/")[2])}
    wanted = re.sub(r"\((?:pull_request|push)\)$", "", _plain(typed))
    return wanted in map(_plain, names) or is_named_by(job, CiFailure(name=typed.strip()))


def _plain(name: str) -> str:
    return "".join(name.casefold().split())


def no_such_job(typed: str, jobs: list[CiJob], namesakes: list[CiJob]) -> RecipeCandidate:
    ids = (job.key.removeprefix(f"{job.file}/").replace("/", " / ") for job in jobs if job.trigger.event)
    offer = f"Give --job one of {names}" if (names := listing(ids, 30)) else "Leave out --job"
    cause = "it has no commands that check anything" if namesakes else "the base branch's workflows have no such job"
    return RecipeCandidate(Recipe(install=(), check=(), origin=f"job {shorten(typed.strip())}"), f"{cause}. {offer}")
