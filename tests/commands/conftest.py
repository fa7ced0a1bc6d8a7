"""The command line as a process of its own (`regreen`), or inside the test's (`inline`), which costs far less."""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import structlog
from google.protobuf.duration_pb2 import Duration
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client

import starter
from activities.settings.loading import LocalSettings
from activities.temporal.pause import describe_schedule
from commands.runtime.server import free_port
from rehearsal.stand_ins import StandIns, open_stand_ins

ROOT = Path(starter.__file__).parent


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Process:
    def __init__(self, arguments, folder, environ, script="starter.py"):
        name = uuid.uuid4().hex[:8]
        self.out, self.err = folder / f"{name}.out", folder / f"{name}.err"
        with self.out.open("w") as out, self.err.open("w") as err:
            command = [sys.executable, ROOT / script, *arguments]
            self.popen = subprocess.Popen(
                command, cwd=folder, env=environ, stdin=subprocess.PIPE, stdout=out, stderr=err
            )

    def says(self, words):
        def is_said():
            assert self.popen.poll() is None or words in self.err.read_text(), self.err.read_text()
            return words in self.err.read_text()

        _eventually(is_said)
        return self

    def ends(self, by_signal=None, typed=""):
        if by_signal:
            self.popen.send_signal(by_signal)
        self.popen.communicate(typed.encode(), timeout=120)
        return Ran(self.popen.returncode, self.out.read_text(), self.err.read_text())


def _eventually(look):
    deadline = time.monotonic() + 90
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return found


@pytest.fixture
def eventually():
    return _eventually


class Regreen:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        # With no GitHub named, a test must still never reach the real one.
        self.environ = {"REGREEN_CACHE_DIR": str(folder / "cache"), "GITHUB_API_URL": "http://127.0.0.1:9"}

    def start(self, *arguments, **options):
        self.started.append(Process(arguments, self.folder, os.environ | self.environ, **options))
        return self.started[-1]

    def __call__(self, *arguments, typed=""):
        return self.start(*arguments).ends(typed=typed)

    def close(self):
        for process in self.started:
            if process.popen.poll() is None:
                process.ends(signal.SIGKILL)


@pytest.fixture
def regreen(tmp_path):
    runner = Regreen(tmp_path)
    yield runner
    runner.close()


@contextmanager
def _process_state_kept():
    """A command takes over the log and the signals of its process."""
    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.getsignal(number))
        restore.callback(structlog.configure, **structlog.get_config())
        restore.callback(logging.root.setLevel, logging.root.level)
        restore.callback(setattr, logging.root, "handlers", logging.root.handlers[:])
        restore.callback(logging.captureWarnings, False)
        yield


@pytest.fixture
def own_log():
    with _process_state_kept():
        yield


@pytest.fixture
def inline(regreen, capsys, monkeypatch):
    """Takes its folder and variables from `regreen`."""

    def call(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as patch, _process_state_kept():
            patch.chdir(regreen.folder)
            for name, value in regreen.environ.items():
                patch.setenv(name, value)
            with pytest.raises(SystemExit) as ending:
                starter.main(list(arguments))
        return Ran(ending.value.code, *capsys.readouterr())

    return call


@dataclass
class Fleet:
    client: Client
    stand_ins: StandIns
    environ: dict
    folder: Path  # the worker's
    webhook_url: str

    def schedules(self, owner):
        """The owner's Schedules by id, each as it is now: the list alone can lag."""

        async def read():
            ids = [each.id async for each in await self.client.list_schedules() if each.id.split("/")[1] == owner]
            return {name: found.schedule for name in ids if (found := await describe_schedule(self.client, name))}

        return asyncio.run(read())


@contextmanager
def running_fleet(temporal_server, folder, *options):
    name = f"fleet-{uuid.uuid4().hex[:8]}"
    request = RegisterNamespaceRequest(namespace=name, workflow_execution_retention_period=Duration(seconds=86_400))
    asyncio.run(temporal_server.workflow_service.register_namespace(request))
    client, runner = Client(**{**temporal_server.config(), "namespace": name}), Regreen(folder)
    with open_stand_ins(LocalSettings(cache_dir=folder / "cache")) as stand_ins:
        address = client.service_client.config.target_host
        runner.environ |= stand_ins.environ | {"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": name}
        runner.environ["GITHUB_WEBHOOK_SECRET"], port = "It may have spaces, and ü", free_port()
        try:
            runner.start(*options, f"--webhook-address={port}", script="worker.py").says("Worker started")
            yield Fleet(client, stand_ins, runner.environ, folder, f"http://127.0.0.1:{port}/webhook")
        finally:
            runner.close()


@pytest.fixture(scope="package")
def _running_fleet(temporal_server, tmp_path_factory):
    with running_fleet(temporal_server, tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture
def fleet(_running_fleet, regreen):
    """One real worker and one stand_ins serve many tests, so each test keeps to an owner of its own."""
    regreen.environ |= _running_fleet.environ
    return _running_fleet
