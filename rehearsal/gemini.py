"""A loopback stand-in for Gemini: scripted replies in the real wire format, and the service's refusals.

    gemini.script(
        "acme/api", "pillow",                               # words of the brief's first line; none matches any
        attempts=[[edit(...), finish()], [give_up()]],      # by `Assignment.number`, then one reply per turn
        reviews=[object_to("..."), approve()],              # one per distinct diff
    )

The helpers are in `rehearsal.replies`. The last attempt, turn and review repeat. A reply is chosen by what the request
holds, so a request that is sent again after a crash gets the same reply.
"""

import base64
import hashlib
import json
import re
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self, TypeVar

from rehearsal.http_server import HangUp, HeldRequest, HttpReply, HttpRequest, Server
from rehearsal.replies import Fault, Json, ScriptedReply, approve, error, give_up, object_to, overloaded

CHARS_PER_TOKEN = 4
THINKING_TOKENS = 250
SMALLEST_CACHED_PREFIX = 4_096
_PATH = re.compile(
    r"(?:/v1(?:beta)?|/v1(?:beta1)?(?:/projects/[^/]+/locations/[^/]+)?/publishers/google)"
    r"/models/(gemini-[^/:]+):generateContent"
)
_ATTEMPT = re.compile(r"^# Attempt (\d+)$", re.MULTILINE)
_T = TypeVar("_T")


@dataclass
class ModelCall:
    """One request, and the status that it got (None until then, and when the connection was dropped)."""

    path: str
    body: Json
    status: int | None = None

    @property
    def opening(self) -> str:
        """The first message: the brief, then the attempt's feedback or the diff under review."""
        return "".join(part.get("text", "") for part in self.body["contents"][0]["parts"])

    @property
    def is_review(self) -> bool:
        return "tools" not in self.body

    @property
    def attempt(self) -> int:
        """From 1; 0 for a review."""
        return 0 if self.is_review else int(["1", *_ATTEMPT.findall(self.opening)][-1])

    @property
    def turn(self) -> int:
        """From 1. Every reply, usable or not, is followed by one user turn."""
        return sum(content["role"] == "user" for content in self.body["contents"])

    @property
    def results(self) -> list[Json]:
        """What the tools answered to the previous turn: `{"output": ...}` or `{"error": ...}` each."""
        return [result["response"] for result in _having("functionResponse", self.body["contents"][-1])]

    def is_about(self, *words: str) -> bool:
        """The brief's first line names the repository, the head (12 digits), and each update with its versions."""
        headline = re.split(r"[,:]?\s+", self.opening.partition("\n")[0].lower())
        return all(word.lower() in headline for word in words)


@dataclass
class Script:
    attempts: Sequence[Sequence[ScriptedReply | Fault]]
    reviews: Sequence[ScriptedReply | Fault]
    reviewed: list[str] = field(default_factory=list)

    def __call__(self, call: ModelCall) -> ScriptedReply | Fault:
        if not call.is_review:
            return _nth(_nth(self.attempts, call.attempt), call.turn)
        diff = call.opening.partition("\n")[0] + call.opening.rpartition("\n# The patch\n")[2]
        if diff not in self.reviewed:
            self.reviewed.append(diff)
        return _nth(self.reviews, self.reviewed.index(diff) + 1)


class GeminiStandIn:
    def __init__(self) -> None:
        self.key = f"stand-in-{secrets.token_hex(12)}"
        self.calls: list[ModelCall] = []
        unscripted = "The model is scripted here, and the script has no reply for this update."
        self._scripts: list[tuple[Callable[[ModelCall], bool], Script]] = []
        self.script(attempts=[[give_up(unscripted)]], reviews=[object_to(unscripted)])
        self._faults: list[tuple[Callable[[ModelCall], bool], ScriptedReply | Fault]] = []
        self._holds: list[tuple[Callable[[ModelCall], bool], HeldRequest]] = []
        self._down = False
        self._prefixes: set[bytes] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = Server(self._respond)
        self.url = self._server.url
        return self

    def __exit__(self, *_: object) -> None:
        for _when, hold in self._holds:
            hold.release()
        self._server.stop()

    def _respond(self, request: HttpRequest) -> HttpReply:
        call = ModelCall(request.path, json.loads(request.body))
        self.calls.append(call)
        key = request.headers.get("x-goog-api-key")
        answer = overloaded() if self._down else _refusal(call, key, self.key) or self._answer(call)
        call.status = answer.status if isinstance(answer, Fault) else 200
        if call.status is None:
            raise HangUp
        text = answer.body if isinstance(answer, Fault) else json.dumps(self._on_the_wire(call, answer))
        return HttpReply(call.status, text.encode(), {"Content-Type": "application/json; charset=UTF-8"})

    def script(
        self,
        *about: str,
        attempts: Sequence[Sequence[ScriptedReply | Fault]],
        reviews: Sequence[ScriptedReply | Fault] = (),
    ) -> None:
        """The latest script whose words fit a request answers it."""
        self.script_when(lambda call: call.is_about(*about), attempts, reviews)

    def script_when(
        self,
        fits: Callable[[ModelCall], bool],
        attempts: Sequence[Sequence[ScriptedReply | Fault]],
        reviews: Sequence[ScriptedReply | Fault] = (),
    ) -> None:
        self._scripts.insert(0, (fits, Script(attempts, reviews or [approve()])))

    def fail_once(self, *faults: ScriptedReply | Fault, when: Callable[[ModelCall], bool] = lambda _: True) -> None:
        """The next requests that fit get these, one each, ahead of any script."""
        self._faults += [(when, fault) for fault in faults]

    @contextmanager
    def outage(self) -> Iterator[None]:
        self._down = True
        try:
            yield
        finally:
            self._down = False

    def hold(self, when: Callable[[ModelCall], bool] = lambda _: True) -> HeldRequest:
        self._holds.append((when, hold := HeldRequest()))
        return hold

    def calls_about(self, *words: str) -> list[ModelCall]:
        """The requests that the model answered, which are the ones that Google would bill."""
        return [call for call in self.calls if call.status == 200 and call.is_about(*words)]

    def _answer(self, call: ModelCall) -> ScriptedReply | Fault:
        self._wait_if_held(call)
        with self._lock:
            for position, (when, _) in enumerate(self._faults):
                if when(call):
                    return self._faults.pop(position)[1]
        return next(script for fits, script in self._scripts if fits(call))(call)

    def _wait_if_held(self, call: ModelCall) -> None:
        with self._lock:
            hold = next((hold for when, hold in self._holds if not hold.reached.is_set() and when(call)), None)
            if hold is None:
                return
            hold.reached.set()
        hold.released.wait()

    def _on_the_wire(self, call: ModelCall, reply: ScriptedReply) -> Json:
        usage = self._count_prompt(call.body)
        if reply.block_reason:
            usage["totalTokenCount"] = usage["promptTokenCount"]
            return {"promptFeedback": {"blockReason": reply.block_reason}, "usageMetadata": usage}
        written = _tokens(reply.parts)
        usage |= {
            "candidatesTokenCount": written,
            "thoughtsTokenCount": THINKING_TOKENS,
            "totalTokenCount": usage["promptTokenCount"] + written + THINKING_TOKENS,
        }
        content = {"role": "model"} | ({"parts": _signed(reply.parts, call.turn)} if reply.parts else {})
        return {"candidates": [{"content": content, "finishReason": reply.finish_reason}], "usageMetadata": usage}

    def _count_prompt(self, body: Json) -> dict[str, int]:
        """Like the implicit cache, this discounts only a long enough prefix that was sent before, unchanged."""
        prefix, tokens, cached = hashlib.sha256(), 0, 0
        for piece in (body.get("systemInstruction"), body.get("tools"), *body["contents"]):
            prefix.update(json.dumps(piece, sort_keys=True).encode())
            tokens += _tokens(piece)
            if prefix.digest() in self._prefixes and tokens >= SMALLEST_CACHED_PREFIX:
                cached = tokens
            self._prefixes.add(prefix.digest())
        return {"promptTokenCount": tokens} | ({"cachedContentTokenCount": cached} if cached else {})


def _nth(items: Sequence[_T], number: int) -> _T:
    return items[min(number, len(items)) - 1]


def _tokens(value: object) -> int:
    return len(json.dumps(value)) // CHARS_PER_TOKEN


def _having(kind: str, content: Json) -> list[Json]:
    return [part[kind] for part in content["parts"] if kind in part]


def _signature(function_call: Json) -> bytes:
    # The first bytes are spelt differently in base64's two alphabets, and the client changes alphabet.
    return b"\xfb\xff\xbf" + hashlib.sha512(json.dumps(function_call, sort_keys=True).encode()).digest()


def _signed(parts: Sequence[Json], turn: int) -> list[Json]:
    """Each function call gets an id, and the first of a turn gets the thought signature."""
    sent = [dict(part) for part in parts]
    for position, part in enumerate(part for part in sent if "functionCall" in part):
        part["functionCall"] = part["functionCall"] | {"id": f"call-{turn}-{position}"}
        if position == 0:
            part["thoughtSignature"] = base64.b64encode(_signature(part["functionCall"])).decode()
    return sent


def _refusal(call: ModelCall, key: str | None, valid_key: str) -> Fault | None:
    if not key:
        return error(403, "PERMISSION_DENIED", "Method doesn't allow unregistered callers.")
    if key != valid_key:
        reason = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
        return error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", reason)
    if not _PATH.fullmatch(call.path):
        return error(404, "NOT_FOUND", f"{call.path} is not found, or is not supported for generateContent.")
    flaw = next(_flaws(call.body.get("contents", [])), None)
    return error(400, "INVALID_ARGUMENT", flaw) if flaw else None


def _flaws(contents: list[Json]) -> Iterator[str]:
    if not contents or not all(content.get("parts") for content in contents):
        yield "contents.parts must not be empty."
        return
    if contents[-1]["role"] != "user":
        yield "Requests ending with a model turn are not supported."
    for earlier, later in pairwise([{"parts": []}, *contents]):
        asked = [(item.get("id"), item["name"]) for item in _having("functionCall", earlier)]
        if asked != [(item.get("id"), item["name"]) for item in _having("functionResponse", later)]:
            yield "The function response parts must match the function call parts of the turn before."
        first = next((part for part in later["parts"] if "functionCall" in part), None)
        if first and "thoughtSignature" not in first:
            yield "Function call is missing a thought_signature in functionCall parts."
        elif first and base64.urlsafe_b64decode(first["thoughtSignature"]) != _signature(first["functionCall"]):
            yield "Corrupted thought signature."
