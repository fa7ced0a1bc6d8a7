"""The embedded Temporal server: one per data folder, shared by the commands that run, and gone with the last of them.

Each command holds a named pipe open for writing, and the server's tether reads it. So the pipe opens only while the
server runs, and reaches its end when the last command does, however that ends.
"""

import asyncio
import errno
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, NamedTuple

from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.client import Client

from activities.locks import try_lock
from commands.runtime.server import START_SECONDS, Ports, free_port, launch, wait_until_ready
from regreen.settings.worker import Settings
from regreen.values import UserError

USUAL_PORTS = Ports(service=7233, ui=8233)
RETENTION = timedelta(days=7)
_UI_FILE = "ui.url"
_PRAGMAS = ("--sqlite-pragma=journal_mode=WAL", "--sqlite-pragma=synchronous=NORMAL")


class Embedded(NamedTuple):
    ports: Ports
    lifeline: int
    was_running: bool
    folder: Path

    @property
    def ui_url(self) -> str:
        """That of `serve`, if it runs: there a browser that has opened its link shows sealed payloads."""
        with suppress(FileNotFoundError):
            return (self.folder / _UI_FILE).read_text()
        return self.ports.ui_url

    @contextmanager
    def ui_moved_to(self, url: str) -> Iterator[None]:
        (self.folder / _UI_FILE).write_text(url)
        try:
            yield
        finally:
            (self.folder / _UI_FILE).unlink(missing_ok=True)

    async def ended(self) -> None:
        """Returns if the server dies: a pipe with no reader reports an error to its writers."""
        loop, broken = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self.lifeline, broken.set)
        try:
            await broken.wait()
        finally:
            loop.remove_reader(self.lifeline)


@asynccontextmanager
async def embedded_server(settings: Settings, wanted: Ports = USUAL_PORTS) -> AsyncIterator[Embedded]:
    folder = _private_folder(settings)
    async with _locked(folder / "start.lock"):
        joined = _join(folder / "lifeline")
        lifeline = await _start(settings, folder, wanted) if joined is None else joined
        ports = Ports.model_validate_json((folder / "ports.json").read_bytes())
    try:
        yield Embedded(ports, lifeline, was_running=joined is not None, folder=folder)
    finally:
        os.close(lifeline)


def _private_folder(settings: Settings) -> Path:
    """Only this user may read the database, and the key that seals it."""
    folder = settings.data_dir / "temporal"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.mkfifo(folder / "lifeline")
    except OSError as error:
        raise UserError(
            f"Cannot keep Temporal's database in {folder}: {error.strerror}. Set REGREEN_DATA_DIR."
        ) from None
    return folder


def _join(lifeline: Path) -> int | None:
    try:
        return os.open(lifeline, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return None


async def _start(settings: Settings, folder: Path, wanted: Ports) -> int:
    log, options = folder / "server.log", (f"--db-filename={folder / 'temporal.db'}", *_PRAGMAS)
    # The server inherits this lock, so the next one waits until it has let go of the database and the ports.
    async with _locked(folder / "database.lock") as database:
        ports = Ports(service=free_port(wanted.service), ui=free_port(wanted.ui or 0))
        (folder / "ports.json").write_text(ports.model_dump_json())
        (folder / _UI_FILE).unlink(missing_ok=True)
        reader = os.open(folder / "lifeline", os.O_RDONLY | os.O_NONBLOCK)
        writer = os.open(folder / "lifeline", os.O_WRONLY)
        os.set_blocking(reader, True)
        try:
            server = launch(settings, ports, reader, log, options, keep=[database.fileno()])
            await wait_until_ready(server, log)
            await _extend_retention(await Client.connect(ports.address))
        except BaseException:
            os.close(writer)
            raise
        finally:
            os.close(reader)
    return writer


async def _extend_retention(client: Client) -> None:
    """The dev server would forget a closed workflow after a day."""
    config = NamespaceConfig()
    config.workflow_execution_retention_ttl.FromTimedelta(RETENTION)
    await client.workflow_service.update_namespace(UpdateNamespaceRequest(namespace=client.namespace, config=config))


@asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[IO[bytes]]:
    with path.open("ab") as file:
        for _ in range(START_SECONDS * 20):
            if try_lock(file.fileno()):
                break
            await asyncio.sleep(0.05)
        else:
            raise UserError(f"Another Regreen or its Temporal server does not let go of {path}. End it and try again.")
        yield file
