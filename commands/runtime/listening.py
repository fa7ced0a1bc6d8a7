"""Serves HTTP beside a worker."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from regreen.values import UserError

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_SECONDS_TO_FINISH = 5


@asynccontextmanager
async def listening(handler: Handler, address: str, option: str) -> AsyncIterator[None]:
    """`address` is IP:PORT, and `option` is where the user gave it. A body arrives as it was sent, never unpacked."""
    host, _, port = address.rpartition(":")
    server = web.Server(handler, access_log=None, auto_decompress=False)
    runner = web.ServerRunner(server, shutdown_timeout=_SECONDS_TO_FINISH)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host.strip("[]"), int(port)).start()
        except OSError as error:
            raise UserError(f"Cannot listen on {address}: {error.strerror}. Choose another {option}.") from None
        yield
    finally:
        await runner.cleanup()
