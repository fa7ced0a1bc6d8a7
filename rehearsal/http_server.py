"""Requests and replies, and the HTTP server that carries them."""

import gzip
import json
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import SHUT_RDWR, socket
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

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


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, answer: Callable[[HttpRequest], HttpReply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connections: set[socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients get killed on purpose here, so a broken connection is no news."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def _serve(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            reply = self.server.answer(
                HttpRequest(self.command, unquote(url.path), dict(parse_qsl(url.query)), headers, self._read_body())
            )
        except HangUp:
            self.close_connection = True
            return
        is_raw = reply.body is None or isinstance(reply.body, bytes)
        body = (reply.body or b"") if is_raw else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        kind = "text/plain" if is_raw else "application/json; charset=utf-8"
        for name, value in ({"Content-Type": kind, "Content-Length": str(len(body))} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def _read_body(self) -> bytes:
        """Git sends large bodies in chunks, and compresses some."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def log_message(self, *_: Any) -> None:
        """The stand-in keeps its own records."""
