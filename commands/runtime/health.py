"""A worker's health over HTTP: /livez while its event loop turns, and /readyz while it can take work."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from http import HTTPStatus

from regreen.values import UserError

REQUEST_SECONDS = 5


@asynccontextmanager
async def serving_health(address: str, is_ready: Callable[[], Awaitable[bool]]) -> AsyncIterator[None]:
    async def status_of(path: bytes) -> HTTPStatus:
        if path == b"/readyz":
            return HTTPStatus.OK if await is_ready() else HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.OK if path == b"/livez" else HTTPStatus.NOT_FOUND

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            _, path, _ = (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), REQUEST_SECONDS)).split(maxsplit=2)
            status = await status_of(path)
            writer.write(f"HTTP/1.0 {status.value} {status.phrase}\r\n\r\n{status.phrase}\n".encode())
            await writer.drain()

    host, _, port = address.rpartition(":")
    try:
        server = await asyncio.start_server(answer, host.strip("[]"), int(port))
    except OSError as error:
        raise UserError(
            f"Cannot serve health on {address}: {error.strerror}. Choose another --health-address."
        ) from None
    with closing(server):
        yield
