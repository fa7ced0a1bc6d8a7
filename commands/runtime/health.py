"""A worker's health over HTTP: /livez while its event loop turns, and /readyz while it can take work."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from http import HTTPStatus

from aiohttp import web

from commands.runtime.listening import listening


def serving_health(address: str, is_ready: Callable[[], Awaitable[bool]]) -> AbstractAsyncContextManager[None]:
    async def answer(request: web.BaseRequest) -> web.Response:
        if request.path == "/readyz":
            status = HTTPStatus.OK if await is_ready() else HTTPStatus.SERVICE_UNAVAILABLE
        else:
            status = HTTPStatus.OK if request.path == "/livez" else HTTPStatus.NOT_FOUND
        return web.Response(status=status, text=f"{status.phrase}\n")

    return listening(answer, address, "--health-address")
