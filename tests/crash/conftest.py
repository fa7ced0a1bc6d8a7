"""A deployment of real processes that a test can kill: a Temporal server with a database file, and workers."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from inspect import isawaitable
from pathlib import Path

import pytest
from pydantic import SecretStr
from temporalio.client import Client
from temporalio.service import RPCError

import starter
from activities.temporal.codec import client_options
from commands.runtime.server import Ports, free_port, launch, wait_until_ready
from regreen.fleet.fleet import Watch
from regreen.names import repair_id
from regreen.records.ledger import read_comment
from tests.support.broken_update import REPO
from tests.support.schedules import watch_repository

ROOT = Path(starter.__file__).parent
PATIENCE_SECONDS = 280


class Deployment:
    def __init__(self, stand_ins, folder):
        self.stand_ins, self.folder = stand_ins, folder
        self.ports = Ports(service=free_port())
        self.workers = []

    async def start_server(self):
        log, (reader, self.lifeline) = self.folder / "temporal.log", os.pipe()
        database = (f"--db-filename={self.folder}/temporal.db", "--sqlite-pragma=journal_mode=WAL")
        self.server = launch(self.stand_ins.settings, self.ports, reader, log, database)
        os.close(reader)
        await wait_until_ready(self.server, log)
        key = SecretStr(os.environ["REGREEN_HISTORY_KEY"])
        self.client = await Client.connect(self.ports.address, **client_options(key))

    def kill_server(self):
        os.killpg(self.server.pid, signal.SIGKILL)
        self.server.wait()
        os.close(self.lifeline)

    def start_worker(self, *, dies_after=None, wrapper=()):
        """Each has an empty disk of its own."""
        cache = self.folder / f"worker-{len(self.workers)}"
        cache.mkdir()
        script = [Path(__file__).with_name("crashing_worker.py"), dies_after] if dies_after else [ROOT / "worker.py"]
        own = {"TEMPORAL_ADDRESS": self.ports.address, "REGREEN_CACHE_DIR": str(cache), "PYTHONPATH": str(ROOT)}
        with cache.with_suffix(".log").open("w") as log:
            command, environ = [*wrapper, sys.executable, *script], os.environ | self.stand_ins.environ | own
            worker = subprocess.Popen(command, cwd=self.folder, env=environ, stdout=log, stderr=log)
        worker.cache = cache
        self.workers.append(worker)
        return worker

    def replace(self, worker):
        worker.kill()
        worker.wait()
        return self.start_worker()

    async def watch(self):
        """Passes go on through all that happens, as they would in production."""
        await watch_repository(self.client, REPO, Watch(every=timedelta(seconds=5)))

    async def until(self, look):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with suppress(RPCError):
                found = look()
                if found := await found if isawaitable(found) else found:
                    return found
            assert time.monotonic() < deadline, self.logs()[-5_000:]
            await asyncio.sleep(0.1)

    async def pending(self, activity):
        """Temporal's view of an activity of PR 1's repair, while that is under way."""
        repair = await self.client.get_workflow_handle(repair_id(REPO, 1)).describe()
        listed = repair.raw_description.pending_activities
        return next((each for each in listed if each.activity_type.name == activity), None)

    async def ends_with(self, outcome, *, attempts, **writes):
        """Waits for PR 1's outcome and for one more pass. Then the stand-ins' records judge the whole run."""
        github, pull = self.stand_ins.github, self.stand_ins.github.pull(REPO)
        await self.until(lambda: pull.comments and read_comment(pull.comments[0].body).outcome == outcome)
        await self.until(lambda: self._have_ended(repair_id(REPO, 1)))
        await self.one_more_pass()

        judged = (write for write in github.writes if write.kind != "edit_comment")
        made = Counter(("rebase" if write.asks_rebase else write.kind, write.number) for write in judged)
        wanted = Counter((kind, number) for kind, numbers in writes.items() for number in numbers)
        assert made == wanted
        budgets = read_comment(pull.comments[0].body).budgets.values()
        assert sum(budget.attempts for budget in budgets) == attempts
        assert {call.attempt for call in self.stand_ins.gemini.calls} - {0} == set(range(1, attempts + 1))
        await self.until(lambda: not self.strays())
        assert not any(secret in self.logs() for secret in self.stand_ins.settings.secrets())

    async def one_more_pass(self):
        async def passes():
            query = "WorkflowType = 'TriageRepository' AND ExecutionStatus = 'Completed'"
            return (await self.client.count_workflows(query)).count

        async def has_run():
            return await passes() >= before + 2  # one may have been under way

        before = await passes()
        await self.until(has_run)

    def strays(self):
        """Workspaces, and the processes that use one."""
        found = list(self.folder.glob("worker-*/jobs/*"))
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"{self.folder}/worker-" in (process / "cmdline").read_text(errors="replace") and (
                    int(process.name) not in [worker.pid for worker in self.workers]
                ):
                    found.append(process)
        return found

    def logs(self):
        return "".join(log.read_text() for log in sorted(self.folder.glob("worker-*.log")))

    async def _have_ended(self, workflow_id):
        return (await self.client.get_workflow_handle(workflow_id).describe()).close_time


@pytest.fixture
async def deployment(stand_ins, tmp_path):
    stand_ins.set_policy(settle_time="0")
    deployment = Deployment(stand_ins, tmp_path)
    await deployment.start_server()
    yield deployment
    for worker in deployment.workers:
        worker.kill()
        worker.wait()
    deployment.kill_server()
