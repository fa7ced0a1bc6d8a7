"""Real breaking updates through the workflow of `regreen fix`: `./run benchmark repair [CASE]...`."""

import re
import shlex
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import typer
from temporalio.client import Client

from activities.git.local import read_local
from activities.sandbox.job import Job, RunResult, check_sandbox
from commands.runtime.server import throwaway_server
from commands.runtime.session import Session, run
from commands.terminal.output import explain_failure, print_json, say, tell
from regreen.names import Queues
from regreen.packages.updates import Update
from regreen.records.messages import Case, LocalRepair, Outcome, RepairResult, Usage
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings
from regreen.values import Frozen, UserError
from rehearsal.cases import RealCase, build_case, real_cases
from worker import running_workers
from workflows.repair.local import RepairCheckout

MAX_RATIO = 1.5
MAX_MEDIAN_BRIEF_CHARS = 6_000
MIN_SHARE_NAMING_THE_REPLACEMENT = 14 / 16
NEEDS_NO_MODEL = "jinja2-time-markupsafe"


class Row(Frozen):
    case: str
    reproduced: bool
    brief_chars: int
    names_a_file: bool
    names_the_replacement: bool
    fixed_without_model: bool
    seconds: float
    bare_seconds: float
    outcome_with_model: Outcome | None = None
    usage: Usage = Usage()

    @property
    def ratio(self) -> float:
        return self.seconds / self.bare_seconds if self.bare_seconds else float("inf")


@contextmanager
def timing_commands() -> Iterator[list[float]]:
    """Collects how long each command takes by a clock inside its sandbox, so the sandbox's own start is overhead."""
    seconds: list[float] = []
    run_untimed = Job.run

    def run_timed(job: Job, command: str, **options: Any) -> RunResult:
        clock = job.tmp / "clock"
        script = f"TIMEFORMAT=%R; {{ time bash -c {shlex.quote(command)} 2>&1; }} 2>{shlex.quote(str(clock))}"
        ran = run_untimed(job, script, **options)
        seconds.extend(map(float, clock.read_text().split()))
        return ran

    with mock.patch.object(Job, "run", run_timed):
        yield seconds


async def repair(
    client: Client, settings: Settings, case: Case, patch: str | None = None
) -> tuple[RepairResult, float]:
    """The result, and the seconds from the workflow's start to its end."""
    queues = Queues()
    async with running_workers(client, lambda: settings, queues):
        start = time.monotonic()
        result = await client.execute_workflow(
            RepairCheckout.run, LocalRepair(case=case, patch=patch), id=case.source.repo, task_queue=queues.triage
        )
        return result, time.monotonic() - start


def names_a_file_to_change(real: RealCase, brief: str) -> bool:
    """Where another package must be raised and no code changes, that file is the manifest."""
    return any(path in brief for path in real.files_to_change or (real.manifest,))


def names_the_replacement(real: RealCase, brief: str) -> bool:
    """The repository's own lines do not count, since they may hold the word by chance."""
    told = re.sub(r"(?m)^\d+:.*", "", brief)
    return any(words in " ".join(told.split()) for words in real.replacement)


async def measure_case(client: Client, settings: Settings, name: str, folder: Path) -> Row:
    real = build_case(name, folder / name)
    local = read_local(folder / name, "main")
    update = Update(name=real.dependency, old=real.old, new=real.new)
    case = Case(source=local.source, policy=Policy(), updates=(update,), description=local.messages[0])
    with timing_commands() as commands:
        result, seconds = await repair(client, settings.but(gemini_api_key=None, vertex=False), case)
    (folder / f"{name}.json").write_text(result.model_dump_json(indent=2))
    row = Row(
        case=name,
        reproduced=bool(result.brief),
        brief_chars=len(result.brief),
        names_a_file=names_a_file_to_change(real, result.brief),
        names_the_replacement=names_the_replacement(real, result.brief),
        fixed_without_model=result.outcome is Outcome.FIXED,
        seconds=seconds,
        bare_seconds=sum(commands),
    )
    if not settings.has_model:
        return row
    result, _ = await repair(client, settings, case.but(policy=settings.policy_for(case.source.repo, {})))
    return row.but(outcome_with_model=result.outcome, usage=result.usage)


def describe(row: Row) -> str:
    facts = (row.reproduced, row.names_a_file, row.names_the_replacement, row.fixed_without_model)
    reproduced, named, replaced, fixed = (("no", "yes")[fact] for fact in facts)
    line = (
        f"{row.case:<35} reproduced {reproduced:<3}  brief {row.brief_chars:>6,}  names a file to change {named:<3}  "
        f"and the replacement {replaced:<3}  fixed without the model {fixed:<3}  "
        f"{row.seconds:5.1f} s / {row.bare_seconds:5.1f} s bare = {row.ratio:.2f}"
    )
    spent = f"  {row.outcome_with_model}, {row.usage.tokens:,} tokens, ${row.usage.dollars:.2f}"
    return line + spent if row.outcome_with_model else line


def requirements(rows: list[Row]) -> dict[str, bool]:
    """Each figure in words, and whether it meets its requirement."""
    reproduced, named = sum(row.reproduced for row in rows), sum(row.names_a_file for row in rows)
    median, slowest = statistics.median(row.brief_chars for row in rows), max(row.ratio for row in rows)
    replaced = sum(row.names_the_replacement for row in rows)
    unaided = [row.case for row in rows if row.fixed_without_model]
    return {
        f"Reproduced: {reproduced} of {len(rows)}": reproduced == len(rows),
        f"Median brief: {median:,.0f} characters; {named} name a file to change": median <= MAX_MEDIAN_BRIEF_CHARS,
        f"Name the replacement (model-labelled): {replaced} of {len(rows)}": (
            replaced >= int(MIN_SHARE_NAMING_THE_REPLACEMENT * len(rows))
        ),
        f"Fixed without the model: {', '.join(unaided) or 'none'}": all(
            row.fixed_without_model for row in rows if row.case == NEEDS_NO_MODEL
        ),
        f"Wall time: at most {slowest:.2f} times the bare commands'": slowest <= MAX_RATIO,
    }


def fix_rate(rows: list[Row]) -> str:
    fixed = sum(row.outcome_with_model is Outcome.FIXED for row in rows)
    usage = sum((row.usage for row in rows), Usage())
    return f"Fixed: {fixed} of {len(rows)}, for {usage.tokens:,} tokens and about ${usage.dollars:.2f}"


async def measure(names: list[str], folder: Path, *, as_json: bool) -> int:
    """Package caches start empty, as they do for a repository's first repair."""
    settings = Session(None).settings.but(cache_dir=folder / "cache")
    check_sandbox(settings)
    rows = []
    async with throwaway_server(settings) as client:
        for name in names:
            rows.append(await measure_case(client, settings, name, folder))
            (tell if as_json else say)(describe(rows[-1]))
    figures = requirements(rows)
    if as_json:
        print_json([row.model_dump() | {"ratio": row.ratio} for row in rows])
    else:
        say("\n".join(f"{figure}{'' if is_met else ' (MISSED)'}" for figure, is_met in figures.items()))
        say(fix_rate(rows) if settings.has_model else "With a Gemini key, this also measures the model's repairs.")
    return int(not all(figures.values()))


def main(
    cases: Annotated[list[str] | None, typer.Argument(help="Ids from rehearsal/breaking-updates.json.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A new folder for the repositories and their results.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if keep:
                keep.mkdir(parents=True)
            run(measure(list(dict.fromkeys(cases or real_cases())), (keep or Path(scratch)).resolve(), as_json=as_json))
        except (UserError, OSError) as error:
            raise typer.Exit(explain_failure(error)) from None


if __name__ == "__main__":
    typer.run(main)
