"""Real workers on a real Temporal, against the stand-ins, and the figures that the fleet benchmark takes of them."""

import asyncio
import os
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from temporalio.client import Client

from activities.temporal.key import new_key
from activities.temporal.runs import start_pass
from benchmarks import empty
from commands.terminal.output import Failure
from regreen.names import Queues
from regreen.triage.report import TriageRequest
from rehearsal.stand_ins import StandIns

ROOT = Path(__file__).parent.parent
WEBHOOK_SECRET = "benchmark"
HISTORY_KEY = new_key()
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
        return f"{self.name:<64}{self.value:>9,.2f} {self.unit:<4}{verdict}"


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
            "GITHUB_WEBHOOK_SECRET": WEBHOOK_SECRET,
            "REGREEN_HISTORY_KEY": HISTORY_KEY.get_secret_value(),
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
