"""Trouble on demand. Each method takes a regular expression, which is searched for in `HttpRequest.line`."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from rehearsal.http_server import HangUp, HeldRequest, HttpReply, HttpRequest, refusal

Proceed = Callable[[], HttpReply]
RateLimitForm = Literal["primary", "secondary", "secondary_without_delay"]
ALWAYS = 10**9


@dataclass
class _Fault:
    pattern: str
    times: int
    act: Callable[[HttpRequest, Proceed], HttpReply]


class Faults:
    def __init__(self) -> None:
        self._faults: list[_Fault] = []
        self._holds: list[HeldRequest] = []
        self._lock = threading.Lock()

    def apply(self, request: HttpRequest, proceed: Proceed) -> HttpReply:
        with self._lock:
            fault = next((f for f in self._faults if f.times and re.search(f.pattern, request.line)), None)
            if fault:
                fault.times -= 1
        return fault.act(request, proceed) if fault else proceed()

    def clear(self) -> None:
        self._faults.clear()
        for hold in self._holds:
            hold.released.set()

    def fail(
        self, pattern: str, status: int = 502, message: str = "Server Error", *, after: bool = False, times: int = 1
    ) -> None:
        """With `after`, the request takes effect first. Status 0 hangs up without a reply."""

        def act(_: HttpRequest, proceed: Proceed) -> HttpReply:
            if after:
                proceed()
            if not status:
                raise HangUp
            return refusal(status, message)

        self._faults.append(_Fault(pattern, times, act))

    def before(self, pattern: str, event: Callable[[], object], times: int = 1) -> None:
        """Lets something else happen just ahead of a request, to make a race."""

        def act(_: HttpRequest, proceed: Proceed) -> HttpReply:
            event()
            return proceed()

        self._faults.append(_Fault(pattern, times, act))

    def hold(self, pattern: str, *, after: bool = True) -> HeldRequest:
        """Withholds one reply until `released` is set. Without `after`, the request is lost and has no effect."""
        hold = HeldRequest()

        def act(_: HttpRequest, proceed: Proceed) -> HttpReply:
            reply = proceed() if after else None
            hold.reached.set()
            hold.released.wait()
            if reply is None:
                raise HangUp
            return reply

        self._holds.append(hold)
        self._faults.append(_Fault(pattern, 1, act))
        return hold

    @contextmanager
    def outage(self) -> Iterator[None]:
        fault = _Fault("", ALWAYS, lambda *_: HttpReply(503, b"<html>No server is currently available.</html>"))
        self._faults.insert(0, fault)
        try:
            yield
        finally:
            fault.times = 0

    def rate_limit(
        self, pattern: str, form: RateLimitForm = "primary", status: int = 0, seconds: int = 1, times: int = 1
    ) -> None:
        """REST refuses with 403 (the default) or 429, and GraphQL with 200 (the default) or 403."""

        def act(request: HttpRequest, _: Proceed) -> HttpReply:
            reset = str(int(time.time()) + (seconds if form == "primary" else 3_600))
            remaining = "0" if form == "primary" else "4000"
            headers = {"x-ratelimit-limit": "5000", "x-ratelimit-remaining": remaining, "x-ratelimit-reset": reset}
            if form == "secondary":
                headers["retry-after"] = str(seconds)
            message = "API rate limit exceeded." if form == "primary" else "You have exceeded a secondary rate limit."
            if request.is_graphql and status in (0, 200):
                kind = "RATE_LIMITED" if form == "primary" else "RATE_LIMIT"
                return HttpReply(200, {"errors": [{"type": kind, "message": message}]}, headers)
            return refusal(status or 403, message, **headers)

        self._faults.append(_Fault(pattern, times, act))

    def lack_field(self, name: str) -> None:
        """An older Enterprise Server refuses every GraphQL document that asks for this field."""

        def act(request: HttpRequest, proceed: Proceed) -> HttpReply:
            error = {"message": f"Field '{name}' doesn't exist on type 'PullRequest'", "locations": []}
            return HttpReply(200, {"errors": [error]}) if name in request.json["query"] else proceed()

        self._faults.append(_Fault("/graphql", ALWAYS, act))

    def resource_limit(self, most: int) -> None:
        """A query for more nodes than this gets status 200, and null for each of them."""

        def act(request: HttpRequest, proceed: Proceed) -> HttpReply:
            reply, asked = proceed(), len((request.json.get("variables") or {}).get("ids", ()))
            if asked > most:
                error = {"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded."}
                reply.body["data"]["nodes"] = [None] * asked
                reply.body["errors"] = [error | {"path": ["nodes", position]} for position in range(asked)]
            return reply

        self._faults.append(_Fault("/graphql", ALWAYS, act))

    def partial(self, key: str, pattern: str = "/graphql", times: int = ALWAYS) -> None:
        """Every value under this key of a GraphQL reply becomes null, with an entry in `errors`."""

        def act(_: HttpRequest, proceed: Proceed) -> HttpReply:
            reply = proceed()
            for path in _blank(reply.body.get("data"), key, []):
                error = {"type": "SERVICE_UNAVAILABLE", "path": path, "message": "Something went wrong."}
                reply.body.setdefault("errors", []).append(error)
            return reply

        self._faults.append(_Fault(pattern, times, act))


def _blank(data: Any, key: str, path: list[str | int]) -> Iterator[list[str | int]]:
    entries = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for name, value in list(entries):
        if name == key:
            data[name] = None
            yield [*path, name]
        else:
            yield from _blank(value, key, [*path, name])
