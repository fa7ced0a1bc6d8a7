"""Temporal's dev server, as a process that never outlives the commands that use it."""

import asyncio
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from temporalio.client import Client

from activities.programs import ensure_temporal
from activities.temporal.attributes import ATTRIBUTES
from activities.temporal.codec import client_options
from activities.temporal.key import new_key
from regreen.settings.worker import Settings
from regreen.text.wording import clip
from regreen.values import Frozen, UserError

LOOPBACK = "127.0.0.1"
START_SECONDS = 90

# A killed parent would leave the server running, so a shell ends it once nobody holds its standard input open.
_TETHER = """
exec 3<&0 </dev/null
(read _ <&3; exec 3<&-; kill 0) &
exec 3<&-
"$@"
kill 0
"""
_DYNAMIC_CONFIG = (
    "frontend.enableServerVersionCheck=false",
    # Fairness keys alternate exactly only within one partition.
    "matching.enableFairness=true",
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
)


class Ports(Frozen):
    service: int
    ui: int | None = None

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.service}"

    @property
    def ui_url(self) -> str:
        return f"http://{LOOPBACK}:{self.ui}" if self.ui else ""


def free_port(preferred: int = 0) -> int:
    """`preferred`, unless something listens there: it would be taken for our server."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, preferred))
        except OSError:
            probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def launch(
    settings: Settings, ports: Ports, lifeline: int, log: Path, options: Sequence[str] = (), keep: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """The server runs until the pipe `lifeline` has no writer, and holds the descriptors in `keep` until then."""
    command = [
        str(ensure_temporal(settings)),
        *("server", "start-dev", "--ip", LOOPBACK, "--port", str(ports.service), "--log-level", "error"),
        *(("--ui-port", str(ports.ui)) if ports.ui else ("--headless",)),
        *(f"--dynamic-config-value={value}" for value in _DYNAMIC_CONFIG),
        *(f"--search-attribute={key.name}={kind}" for key, kind in ATTRIBUTES.items()),
        *options,
    ]
    with log.open("wb") as output:
        # In a session of its own, so that Ctrl-C lets the worker drain before the server goes.
        return subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *command],
            stdin=lifeline,
            stdout=output,
            stderr=output,
            env={"HOME": str(log.parent), "USER": "regreen"},  # it asks for both when our uid has no account
            pass_fds=keep,
            start_new_session=True,
        )


async def wait_until_ready(server: subprocess.Popen[bytes], log: Path) -> None:
    """The server prints its addresses last, after it has registered the search attributes."""
    deadline = time.monotonic() + START_SECONDS
    while "Metrics:" not in (said := await asyncio.to_thread(log.read_text, errors="replace")):
        if server.poll() is not None or time.monotonic() > deadline:
            raise UserError(
                f"Temporal's dev server did not start in {log.parent}. It said:\n{clip(said.strip(), 1_000)}"
            )
        await asyncio.sleep(0.05)


@asynccontextmanager
async def throwaway_server(settings: Settings, *, ui_port: int | None = None) -> AsyncIterator[Client]:
    """A server that keeps everything in memory. For a UI, pass `ui_port=free_port()`."""
    ports = Ports(service=free_port(), ui=ui_port)
    reader, writer = os.pipe()
    with tempfile.TemporaryDirectory(prefix="regreen-temporal-") as folder, os.fdopen(reader), os.fdopen(writer, "w"):
        log = Path(folder, "temporal.log")
        server = launch(settings, ports, reader, log)
        try:
            await wait_until_ready(server, log)
            yield await Client.connect(ports.address, **client_options(settings.history_key or new_key()))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()
