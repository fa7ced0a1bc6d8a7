"""One HTTP exchange with GitHub, through PyGithub, with its faults sorted."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import requests
from github import Github
from github.Requester import Requester
from temporalio import activity

from activities.context import worker_meter
from activities.faults import Outage, Wait

TIMEOUT_SECONDS = 15  # GitHub itself gives up on a request after ten
_LONGEST_WAIT = 3_660  # primary limits renew every hour
_TRIES_IN_AN_OUTAGE = 4
_this_thread = threading.local()
_limited_until: dict[tuple[str, str, str], datetime] = {}  # by server, token and resource


class Unavailable(Exception):
    """A 5xx, a time-out or a broken reply. A write may have happened all the same."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: Any

    @property
    def ok(self) -> bool:
        return self.status < 300

    @property
    def errors(self) -> list[dict[str, Any]]:
        found = self.body.get("errors") if isinstance(self.body, dict) else None
        return [error for error in found or () if isinstance(error, dict)]

    @property
    def message(self) -> str:
        parts = [self.body, *self.errors] if isinstance(self.body, dict) else []
        return "; ".join(dict.fromkeys(str(part["message"]) for part in parts if part.get("message")))[:1_000]


def requester(api_url: str) -> Requester:
    """A client is not thread-safe, so each thread keeps its own, and with it an open connection."""
    if getattr(_this_thread, "api_url", None) != api_url:
        # PyGithub's own retries repeat writes, and its waits block a thread. Temporal does both better.
        _this_thread.requester = Github(
            base_url=api_url.rstrip("/"),
            user_agent="regreen",
            api_version="2022-11-28",
            timeout=TIMEOUT_SECONDS,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        _this_thread.api_url = api_url
    kept: Requester = _this_thread.requester
    return kept


def exchange(
    api_url: str, token: str, verb: str, path: str, body: object = None, params: dict[str, Any] | None = None
) -> Reply:
    """Raises Wait for a rate limit and Unavailable for an outage. Every other reply is the caller's to read."""
    resource = "graphql" if path.endswith("/graphql") else "core"
    _raise_if_limited(api_url, token, resource)
    headers = {"Accept": "application/vnd.github+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        status, reply_headers, text = requester(api_url).requestJson(verb, path, params, headers, body)
    except requests.RequestException as error:
        raise Unavailable(f"GitHub at {api_url} did not answer ({type(error).__name__}).") from None
    try:
        reply = Reply(status, reply_headers, json.loads(text or "null"))
    except ValueError:
        if status < 300:
            raise Unavailable(f"The reply from {api_url} is not JSON. Is that GitHub's API?") from None
        reply = Reply(status, reply_headers, None)
    _record_quota(reply.headers)
    if _is_rate_limited(reply):
        delay = _time_to_wait(reply.headers)
        is_primary = reply.headers.get("x-ratelimit-remaining") == "0"  # REST and GraphQL each have their own
        for limited in (resource,) if is_primary else ("core", "graphql"):
            _limited_until[api_url, token, limited] = datetime.now(UTC) + delay
        raise _wait_for(delay)
    if status >= 500 or status == 408:
        raise Unavailable(f"GitHub answered {status}.")
    return reply


def attempt_number() -> int:
    return activity.info().attempt if activity.in_activity() else 1


@contextmanager
def giving_up_on_outage() -> Iterator[None]:
    """For a triage pass, which the next one makes up for: a reason soon is worth more than hours of retries."""
    try:
        yield
    except Unavailable as outage:
        if attempt_number() < _TRIES_IN_AN_OUTAGE:
            raise
        raise Outage(f"{str(outage).rstrip('.')}. The next pass tries again.") from None


def _raise_if_limited(api_url: str, token: str, resource: str) -> None:
    """One refusal speaks for all who use the credential: GitHub may ban one that keeps asking."""
    now = datetime.now(UTC)
    if (until := _limited_until.get((api_url, token, resource), now)) > now:
        raise _wait_for(until - now)


def _wait_for(delay: timedelta) -> Wait:
    return Wait(f"GitHub's rate limit was reached; waiting until {datetime.now(UTC) + delay:%H:%M} UTC.", delay)


def _is_rate_limited(reply: Reply) -> bool:
    if reply.status == 429 or any(error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") for error in reply.errors):
        return True
    if reply.status == 403 and ("retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0"):
        return True
    # GraphQL reports a limit with status 200, and REST reports hasty comments with 422.
    complained = reply.status in (403, 422) or bool(reply.errors)
    signs = ("rate limit", "abuse detection", "submitted too quickly")
    return complained and any(sign in reply.message.lower() for sign in signs)


def _time_to_wait(headers: Mapping[str, str]) -> timedelta:
    if headers.get("retry-after", "").isdecimal():
        seconds = float(headers["retry-after"])
    elif headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        seconds = int(headers["x-ratelimit-reset"]) - time.time() + 1
    else:
        seconds = 60 * 2 ** min(attempt_number() - 1, 4)
    return timedelta(seconds=min(max(seconds, 1), _LONGEST_WAIT))


def _record_quota(headers: Mapping[str, str]) -> None:
    left = headers.get("x-ratelimit-remaining", "")
    if left.isdecimal():
        gauge = worker_meter().create_gauge("regreen_github_rate_limit_left", "Requests or points left")
        gauge.set(int(left), {"resource": headers.get("x-ratelimit-resource", "core")})
