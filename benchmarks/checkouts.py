"""Scores `regreen fix` on a folder of real checkouts: `./run benchmark checkouts FOLDER [NAME]...`."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel, ValidationError
from temporalio.client import Client

from activities.git.local import read_local
from activities.sandbox.job import check_sandbox
from benchmarks.repair import MAX_RATIO, repair, timing_commands
from commands.fix import read_patch, updates_of
from commands.runtime.server import throwaway_server
from commands.runtime.session import Session, run
from commands.terminal.output import explain_failure, print_json, say, tell
from regreen.records.messages import MAX_PATCH_BYTES, Case, Outcome, RepairResult
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings
from regreen.text.wording import clip
from regreen.values import Frozen, UserError

MIN_REPRODUCED = 0.8
MIN_ACCEPTED = 0.9

_REPRODUCED = (Outcome.FIXED, Outcome.REJECTED)
_MEANT_TO_BE_REJECTED = re.compile(r"with no upstream reason|suppresses a check's errors|removes or renames away")


class Description(BaseModel):
    """A case.json. Any other key is for people."""

    repository: str
    failure_mentions: str = ""


class Score(Frozen):
    case: str
    result: RepairResult
    is_diagnosis_right: bool
    seconds: float
    bare_seconds: float

    @property
    def is_reproduced(self) -> bool:
        return self.result.outcome in _REPRODUCED

    @property
    def is_accepted(self) -> bool:
        return self.result.outcome is Outcome.FIXED

    @property
    def is_excused(self) -> bool:
        """Rejected only for unexplained suppressions or removed tests, as the gates intend."""
        violations = [text for trial in self.result.trials if trial.verdict for text in trial.verdict.violations]
        return bool(violations) and all(map(_MEANT_TO_BE_REJECTED.search, violations))


def is_diagnosis_right(result: RepairResult, description: Description) -> bool:
    """The update is at fault in every case. To say that the job cannot run here is a miss, but no wrong diagnosis."""
    if result.outcome in _REPRODUCED:
        return description.failure_mentions.lower() in f"{result.failure}\n{result.brief}".lower()
    return result.outcome is Outcome.CANNOT_RUN


def find_cases(folder: Path, names: list[str]) -> dict[str, Path]:
    files = sorted([*folder.glob("*/case.json"), *folder.glob("*/*/case.json")])
    cases = {file.parent.name: file.parent for file in files if (file.parent / "checkout").is_dir()}
    if not cases:
        raise UserError(f"{folder} holds no NAME/case.json beside a NAME/checkout. See docs/real-repositories.md.")
    if unknown := [name for name in names if name not in cases]:
        raise UserError(f"{folder} has no case {', '.join(unknown)}. It has: {', '.join(cases)}.")
    return {name: cases[name] for name in names or cases}


def read_description(case: Path) -> Description:
    try:
        return Description.model_validate_json((case / "case.json").read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise UserError(f'{case / "case.json"} must be JSON with a "repository", such as "acme/api".') from None


@contextmanager
def _copy_of(case: Path, description: Description, settings: Settings) -> Iterator[Path]:
    """Named as a runner names it, which some tests rely on. Always at one path, since package caches go by that."""
    scratch = settings.cache_dir.resolve() / "checkouts" / case.name
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        name = Path(description.repository).name.strip(".") or case.name
        yield shutil.copytree(case / "checkout", scratch / name, symlinks=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def score_case(client: Client, settings: Settings, folder: Path) -> Score:
    description, patch = read_description(folder), read_patch(str(folder / "reference.patch"))
    with _copy_of(folder, description, settings) as checkout:
        local = read_local(checkout, "main")
        case = Case(source=local.source, policy=Policy(), updates=updates_of(local), description=local.messages[0])
        is_oversized = len(patch.encode()) > MAX_PATCH_BYTES
        with timing_commands() as commands:
            result, seconds = await repair(client, settings, case, "" if is_oversized else patch)
    if is_oversized and result.outcome in _REPRODUCED:
        result = result.but(outcome=Outcome.REJECTED, reason="The patch is oversized.")
    is_right = is_diagnosis_right(result, description)
    return Score(
        case=folder.name, result=result, is_diagnosis_right=is_right, seconds=seconds, bare_seconds=sum(commands)
    )


def describe(score: Score) -> str:
    notes = {"WRONG DIAGNOSIS": not score.is_diagnosis_right, "excused": score.is_excused}
    outcome = ", ".join([str(score.result.outcome), *(note for note, applies in notes.items() if applies)])
    line = f"{score.case:<36} {outcome:<32} {score.seconds:6.1f} s / {score.bare_seconds:6.1f} s bare"
    return line if score.is_accepted else f"{line}\n    {clip(' '.join(score.result.reason.split()), 400)}"


def requirements(scores: list[Score]) -> dict[str, bool]:
    """Each figure in words, and whether it meets its requirement."""
    reproduced = [score for score in scores if score.is_reproduced]
    judged = [score for score in reproduced if not score.is_excused]
    wrong, accepted = sum(not each.is_diagnosis_right for each in scores), sum(each.is_accepted for each in judged)
    ratios = [score.seconds / score.bare_seconds for score in reproduced if score.bare_seconds] or [0.0]
    excused = f"{len(reproduced) - len(judged)} more have unexplained suppressions or remove tests"
    return {
        f"Reproduced: {len(reproduced)} of {len(scores)}": len(reproduced) >= MIN_REPRODUCED * len(scores),
        f"Wrong diagnoses: {wrong}": not wrong,
        f"Reference patches accepted: {accepted} of {len(judged)}; {excused}": accepted >= MIN_ACCEPTED * len(judged),
        f"Wall time: at most {max(ratios):.2f} times the bare commands'": max(ratios) <= MAX_RATIO,
    }


async def measure(cases: dict[str, Path], kept: Path, *, as_json: bool) -> int:
    settings = Session(None).settings.but(gemini_api_key=None, vertex=False)
    check_sandbox(settings)
    scores = []
    async with throwaway_server(settings) as client:
        for name, folder in cases.items():
            file = kept / f"{name}.json"
            if not file.exists():
                file.with_suffix(".part").write_text((await score_case(client, settings, folder)).model_dump_json())
                file.with_suffix(".part").rename(file)
            scores.append(Score.model_validate_json(file.read_text()))
            (tell if as_json else say)(describe(scores[-1]))
    figures = requirements(scores)
    if as_json:
        print_json([score.model_dump() for score in scores])
    else:
        say("\n".join(f"{figure}{'' if is_met else ' (MISSED)'}" for figure, is_met in figures.items()))
    return int(not all(figures.values()))


def main(
    folder: Annotated[Path, typer.Argument(help="Laid out as docs/real-repositories.md says.")],
    names: Annotated[list[str] | None, typer.Argument(help="Only these cases.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder for the results. Those in it are not run again.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            cases, kept = find_cases(folder, names or []), keep or Path(scratch)
            kept.mkdir(parents=True, exist_ok=True)
            run(measure(cases, kept, as_json=as_json))
        except (UserError, OSError) as error:
            raise typer.Exit(explain_failure(error)) from None


if __name__ == "__main__":
    typer.run(main)
