"""What a fleet costs: `./run benchmark fleet`. Temporal and the workers are real; GitHub and Gemini are stand-ins."""

import asyncio
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from enum import StrEnum
from typing import Annotated

import typer

from activities.settings.loading import LocalSettings
from activities.temporal.runs import a_few_at_once
from benchmarks.harness import HISTORY_KEY, Figure, FleetBenchmark, cpu_seconds, peak_bytes, timed
from benchmarks.watching import delivery_burst, delivery_to_merge, idle_owner
from commands.runtime.server import free_port, throwaway_server
from commands.runtime.session import run
from commands.terminal.output import Failure, print_json, say, tell
from regreen.names import repair_id, triage_id
from regreen.records.messages import MAX_PATCH_BYTES, RepairResult
from rehearsal import replies
from rehearsal.stand_ins import open_stand_ins

IN_FLIGHT = 50


class Part(StrEnum):
    DELIVERIES = "deliveries"
    IDLE = "idle"
    PASSES = "passes"
    HISTORY = "history"
    RECOVERY = "recovery"


async def idle_passes(bench: FleetBenchmark, repos: list[str], worker: subprocess.Popen[bytes]) -> list[Figure]:
    async def over(some: list[str], workflow: Callable[[str], Awaitable[None]]) -> float:
        return await timed(a_few_at_once(map(workflow, some), IN_FLIGHT))

    tenth = repos[: len(repos) // 10]
    with bench.process("benchmarks/empty.py"):
        await over(tenth, bench.empty)  # to warm both workers up
        await over(tenth, bench.triage)
        # The baseline runs before and after, so that a server that slows as it fills favours neither.
        before, few = await over(repos, bench.empty), await over(tenth, bench.triage)
        requests, busy = len(bench.stand_ins.github.requests), cpu_seconds(worker)
        whole = await over(repos, bench.triage)
        requests, busy = len(bench.stand_ins.github.requests) - requests, cpu_seconds(worker) - busy
        baseline = (before + await over(repos, bench.empty)) / 2
    history = await bench.history_bytes(triage_id(repos[0]))
    return [
        Figure(f"A pass over {len(repos):,} idle repositories", whole, "s"),
        Figure(f"  against {len(repos):,} workflows of one empty activity", whole / baseline, "x", 2),
        Figure(f"  against {len(tenth):,} repositories", whole / few, "x", 12),
        Figure("  GitHub requests per repository", requests / len(repos), "", 1),
        Figure("  the worker's CPU time per repository", 1_000 * busy / len(repos), "ms"),
        Figure("  history per repository", history / 1e3, "kB"),
    ]


async def repair_history(bench: FleetBenchmark, patch_kb: int, limit_mb: float | None = None) -> list[Figure]:
    """A real breakage, and a scripted model that reads, runs the tests and fails, for all three attempts."""
    repo = f"broken/pilkit-{patch_kb}"
    await asyncio.to_thread(bench.stand_ins.github.add_case, repo, "pilkit-pillow")
    await asyncio.to_thread(bench.stand_ins.github.actions.wait)
    looking = [replies.read("pilkit/processors/resize.py"), replies.search("Image"), replies.run_checks()] * 4
    patches = [replies.write("pilkit/attempt.py", f"# {str(number) * 996}\n" * patch_kb) for number in range(3)]
    bench.stand_ins.gemini.script(attempts=[[*looking, patch + replies.finish()] for patch in patches])
    await bench.triage(repo)
    handle = bench.client.get_workflow_handle(repair_id(repo, 1), result_type=RepairResult)
    result = await handle.result()
    if result.attempts != 3:
        raise Failure(f"The repair ended early: {result.reason}")
    size = await bench.history_bytes(handle.id)
    name = f"History of 3 attempts, {result.usage.calls} model calls, {patch_kb} kB patches"
    return [Figure(name, size / 1e6, "MB", limit_mb)]


async def recovery(bench: FleetBenchmark, repo: str, worker: subprocess.Popen[bytes]) -> list[Figure]:
    """The worker is killed inside an activity, and another is started in its place."""
    hold = bench.stand_ins.github.faults.hold("/graphql")
    scan = asyncio.create_task(bench.triage(repo))
    await asyncio.to_thread(hold.reached.wait)
    worker.kill()
    with bench.process("worker.py", "--kind=triage"):
        return [Figure("From kill -9 of the worker to the end of its pass", await timed(scan), "s", 30)]


async def figures_of(bench: FleetBenchmark, size: int, parts: list[Part]) -> AsyncIterator[list[Figure]]:
    repos = [bench.stand_ins.github.add(f"fleet/repo-{number}").name for number in range(size)]
    port, kinds = free_port(), [] if Part.HISTORY in parts else ["--kind=triage"]
    with bench.process("worker.py", f"--webhook-address={port}", *kinds) as worker:
        await bench.triage(repos[0])  # it has started
        if Part.DELIVERIES in parts:
            yield await delivery_to_merge(bench, port)
            yield await delivery_burst(bench, port)
        if Part.PASSES in parts:
            yield await idle_passes(bench, repos, worker)
        if Part.HISTORY in parts:
            yield await repair_history(bench, patch_kb=10, limit_mb=1)
            yield await repair_history(bench, patch_kb=MAX_PATCH_BYTES // 1_000 - 6)
        if Part.IDLE in parts:
            yield await idle_owner(bench, "fleet", size)
        yield [Figure("The worker's peak memory", peak_bytes(worker) / 1e6, "MB", 400)]
        if Part.RECOVERY in parts:
            if Part.IDLE in parts:
                await bench.command("unwatch", "fleet")  # or another pass could be the one that is cut off
            yield await recovery(bench, repos[0], worker)


async def measure(size: int, parts: list[Part], *, as_json: bool) -> int:
    tell("GitHub is a stand-in on loopback, whose own time is included, and the model is scripted.")
    figures: list[Figure] = []
    with tempfile.TemporaryDirectory() as folder, open_stand_ins(LocalSettings()) as stand_ins:
        async with throwaway_server(stand_ins.settings.but(history_key=HISTORY_KEY)) as client:
            async for more in figures_of(FleetBenchmark(client, stand_ins, folder), size, parts):
                figures += more
                if not as_json:
                    say("\n".join(map(str, more)))
    if as_json:
        print_json([figure._asdict() for figure in figures])
    return int(not all(figure.is_met for figure in figures))


def main(
    repositories: Annotated[int, typer.Option(min=10)] = 1_000,
    only: Annotated[list[Part] | None, typer.Option(help="Repeatable.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    run(measure(repositories, only or list(Part), as_json=as_json))


if __name__ == "__main__":
    typer.run(main)
