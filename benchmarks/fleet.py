"""What a fleet costs: `./run benchmark fleet`. Temporal and the workers are real; GitHub and Gemini are stand-ins."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from temporalio.client import Client

from activities.settings.loading import LocalSettings
from activities.temporal.runs import a_few_at_once, start_pass
from benchmarks import empty
from commands.runtime.server import throwaway_server
from commands.runtime.session import run
from commands.terminal.output import Failure, print_json, say, tell
from regreen.names import Queues, repair_id, triage_id
from regreen.records.messages import MAX_PATCH_BYTES, RepairResult
from regreen.triage.report import TriageRequest
from rehearsal import replies
from rehearsal.stand_ins import StandIns, open_stand_ins

ROOT = Path(__file__).parent.parent
IN_FLIGHT = 50
_OPERATORS_OWN = ("REGREEN_", "GITHUB_", "GH_", "GEMINI_", "GOOGLE_", "TEMPORAL_")


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    limit: float | None = None

    @property
    def is_met(self) -> bool:
        return self.limit is None or self.value <= self.limit

    def __str__(self) -> str:
        verdict = "" if self.limit is None else f"at most {self.limit:g}: {'met' if self.is_met else 'MISSED'}"
        return f"{self.name:<56}{self.value:>9,.2f} {self.unit:<4}{verdict}"


@dataclass
class FleetBenchmark:
    client: Client
    stand_ins: StandIns
    folder: str  # empty, so that no `.env` is read

    @contextmanager
    def process(self, script: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        environ = {name: value for name, value in os.environ.items() if not name.startswith(_OPERATORS_OWN)}
        environ |= self.stand_ins.environ | {
            "TEMPORAL_ADDRESS": self.client.service_client.config.target_host,
            "TEMPORAL_CONFIG_FILE": os.devnull,
            "REGREEN_LOG_LEVEL": "error",
        }
        command = [sys.executable, str(ROOT / script), *arguments]
        with subprocess.Popen(command, cwd=self.folder, env=environ, stdout=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()

    async def command(self, *arguments: str) -> None:
        with self.process("starter.py", *arguments) as process:
            if await asyncio.to_thread(process.wait):
                raise Failure(f"`regreen {' '.join(arguments)}` failed.")

    async def triage(self, repo: str) -> None:
        report = await (await start_pass(self.client, TriageRequest(repo=repo), Queues())).result()
        if report.problem:
            raise Failure(f"The pass over {repo} failed: {report.problem}")

    async def history_bytes(self, workflow_id: str) -> int:
        return (await self.client.get_workflow_handle(workflow_id).describe()).raw_info.history_size_bytes

    async def empty(self, _: str) -> None:
        await self.client.execute_workflow(empty.Empty.run, id=str(uuid.uuid4()), task_queue=empty.QUEUE)


async def timed(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_bytes(process: subprocess.Popen[bytes]) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) << 10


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
        Figure("  the worker's peak memory", peak_bytes(worker) / 1e6, "MB", 400),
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


async def commands(bench: FleetBenchmark, owner: str, size: int) -> list[Figure]:
    watch = await timed(bench.command("watch", owner, "--every=1d", "--no-sandbox", "--yes"))
    return [
        Figure(f"`watch OWNER`, creating {size:,} Schedules", watch, "s"),
        Figure("`status` over them", await timed(bench.command("status")), "s"),
    ]


async def measure(size: int, *, as_json: bool) -> int:
    tell("GitHub is a stand-in on loopback, whose own time is included, and the model is scripted.")
    with tempfile.TemporaryDirectory() as folder, open_stand_ins(LocalSettings()) as stand_ins:
        repos = [stand_ins.github.add(f"fleet/repo-{number}").name for number in range(size)]
        async with throwaway_server(stand_ins.settings) as client:
            bench = FleetBenchmark(client, stand_ins, folder)
            with bench.process("worker.py") as worker:
                figures = await idle_passes(bench, repos, worker)
                figures += await repair_history(bench, patch_kb=10, limit_mb=1)
                figures += await repair_history(bench, patch_kb=MAX_PATCH_BYTES // 1_000 - 6)
                figures += await recovery(bench, repos[0], worker)
            with bench.process("worker.py", "--kind=triage"):
                figures += await commands(bench, "fleet", size)
    if as_json:
        print_json([figure._asdict() for figure in figures])
    else:
        say("\n".join(map(str, figures)))
    return int(not all(figure.is_met for figure in figures))


def main(
    repositories: Annotated[int, typer.Option(min=10)] = 1_000,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    run(measure(repositories, as_json=as_json))


if __name__ == "__main__":
    typer.run(main)
