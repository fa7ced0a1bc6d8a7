"""What a script can have the Gemini stand-in say: tool calls, reviews, bad replies and faults."""

import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class ScriptedReply:
    """One model turn. `edit(...) + finish(...)` makes both calls in the same turn."""

    parts: tuple[Json, ...] = ()
    finish_reason: str = "STOP"
    block_reason: str = ""

    def __add__(self, other: "ScriptedReply") -> "ScriptedReply":
        return ScriptedReply(self.parts + other.parts)


@dataclass(frozen=True)
class Fault:
    """An HTTP answer that is no model turn. Without a status, the connection is dropped."""

    status: int | None
    body: str = ""


def call(tool: str, /, **arguments: object) -> ScriptedReply:
    return ScriptedReply(({"functionCall": {"name": tool, "args": arguments}},))


def say(text: str) -> ScriptedReply:
    return ScriptedReply(({"text": text},))


def search(pattern: str, **options: object) -> ScriptedReply:
    return call("search", pattern=pattern, **options)


def read(path: str, **options: object) -> ScriptedReply:
    return call("read_file", path=path, **options)


def edit(path: str, old: str, new: str, **options: object) -> ScriptedReply:
    return call("edit_file", path=path, old=old, new=new, **options)


def write(path: str, content: str) -> ScriptedReply:
    return call("write_file", path=path, content=content)


def delete(path: str) -> ScriptedReply:
    return call("delete_file", path=path)


def run(command: str) -> ScriptedReply:
    return call("run", command=command)


def run_checks() -> ScriptedReply:
    return call("run_checks")


def finish(cause: str = "A scripted cause.", change: str = "A scripted change.") -> ScriptedReply:
    return call("finish", cause=cause, change=change)


def give_up(diagnosis: str = "A scripted diagnosis.") -> ScriptedReply:
    return call("give_up", diagnosis=diagnosis)


def approve() -> ScriptedReply:
    return say(json.dumps({"objections": [], "approved": True}))


def object_to(problem: str, aspect: str = "correctness") -> ScriptedReply:
    return say(json.dumps({"objections": [{"aspect": aspect, "problem": problem}], "approved": False}))


def empty() -> ScriptedReply:
    return ScriptedReply()


def blocked() -> ScriptedReply:
    return ScriptedReply(block_reason="PROHIBITED_CONTENT")


def cut_off(reply: ScriptedReply) -> ScriptedReply:
    return ScriptedReply(reply.parts, "MAX_TOKENS")


def malformed() -> ScriptedReply:
    return ScriptedReply(finish_reason="MALFORMED_FUNCTION_CALL")


def account_disabled() -> ScriptedReply:
    return ScriptedReply(finish_reason="PUP_LIMITED_DISABLED")


def error(code: int, status: str, message: str, *details: Json) -> Fault:
    return Fault(code, json.dumps({"error": {"code": code, "message": message, "status": status, "details": details}}))


def rate_limited(seconds: float | None = 7, quota: str = "GenerateRequestsPerMinutePerProjectPerModel") -> Fault:
    details: list[Json] = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]}]
    if seconds is not None:
        details.append({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"})
    return error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", *details)


def daily_quota(tier: str = "") -> Fault:
    return rate_limited(quota=f"GenerateRequestsPerDayPerProjectPerModel{tier}")


def out_of_credit() -> Fault:
    return error(402, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted.")


def overloaded() -> Fault:
    return error(503, "UNAVAILABLE", "The model is overloaded. Please try again later.")


def not_json() -> Fault:
    return Fault(200, "<html><body>A proxy answered instead.</body></html>")


def hang_up() -> Fault:
    return Fault(None)
