"""Requests and replies, and the HTTP server that carries them."""

import asyncio
import json
import re
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aiohttp import web

REST_ROOT = "/api/v3"
GRAPHQL_PATH = "/api/graphql"
_OPERATION = re.compile(r"\b(?:query|mutation)\s+(\w+)")


class Refusal(Exception):
    """GitHub says no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


@dataclass
class HttpRequest:
    verb: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # by lower-case name
    body: bytes

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.body or b"{}") or {}
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None

    @property
    def is_graphql(self) -> bool:
        return self.path == GRAPHQL_PATH

    @property
    def line(self) -> str:
        """How it is recorded, and what faults match: `PUT /repos/acme/api/pulls/1/merge`, `POST /graphql OpenPulls`."""
        if self.is_graphql:
            operation = _OPERATION.search(self.body.replace(b"\\n", b" ").decode(errors="replace"))
            return f"POST /graphql {operation[1] if operation else ''}".strip()
        return f"{self.verb} {self.path.removeprefix(REST_ROOT)}"


@dataclass
class HttpReply:
    status: int = 200
    body: Any = None  # bytes are sent as they are, and anything else as JSON
    headers: dict[str, str] = field(default_factory=dict)


def refusal(status: int, message: str, **headers: str) -> HttpReply:
    return HttpReply(status, {"message": message, "status": str(status)}, headers)


class HangUp(Exception):
    """The connection closes with no reply."""


@dataclass
class HeldRequest:
    """Keeps back the reply to one request, so that a test can act while the worker waits for it."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def release(self) -> None:
        self.released.set()


class Server:
    """Each request is answered in a thread of its own, since an answer may wait for a lock or be held back."""

    def __init__(self, answer: Callable[[HttpRequest], HttpReply]) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._answer = answer
        self._threads = ThreadPoolExecutor(256)
        self._stopped: Future[None] = Future()
        self._serving = threading.Thread(target=asyncio.run, args=(self._listen(listener),), daemon=True)
        self._serving.start()

    def stop(self) -> None:
        if not self._stopped.done():
            self._stopped.set_result(None)
        self._serving.join()

    async def _listen(self, listener: socket.socket) -> None:
        runner = web.ServerRunner(web.Server(self._serve, access_log=None), shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.wrap_future(self._stopped)
        await runner.cleanup()

    async def _serve(self, asked: web.BaseRequest) -> web.Response:
        headers = {name.lower(): value for name, value in asked.headers.items()}
        try:
            request = HttpRequest(asked.method, asked.path, dict(asked.query), headers, await asked.content.read())
            reply = await asyncio.wrap_future(self._threads.submit(self._answer, request))
        except (HangUp, ConnectionError):  # clients get killed on purpose here, so a broken connection is no news
            asked.protocol.force_close()
            return web.Response()
        is_raw = reply.body is None or isinstance(reply.body, bytes)
        kind = {"Content-Type": "text/plain" if is_raw else "application/json; charset=utf-8"}
        body = reply.body if is_raw else json.dumps(reply.body).encode()
        return web.Response(status=reply.status, body=body, headers=kind | reply.headers)
