"""The connection to Gemini, and what its errors mean."""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from typing import TypeVar

from google import genai
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.genai import errors, types
from temporalio import activity

from activities.faults import NeedsModel, Wait
from regreen.settings.worker import Settings

CALL_TIMEOUT = timedelta(minutes=10)
DEFAULT_WAIT = timedelta(minutes=1)
QUOTA_RESET = time(8, tzinfo=UTC)  # daily quotas renew at midnight Pacific time, which is never later than this
WAITS_IN_PLACE = 2
_RATE_LIMITED = 429
_PASSING_CLIENT_ERRORS = {408, 409, 499}
_T = TypeVar("_T")


@contextmanager
def connect(settings: Settings) -> Iterator[genai.Client]:
    """Turns the service's errors into our faults. Time-outs, 5xx and garbled replies are left for Temporal to retry."""
    if not settings.has_model:
        raise NeedsModel("There is no model key. Set GEMINI_API_KEY, or configure Vertex AI.")
    try:
        with _client(settings) as client:
            yield client
    except errors.ClientError as error:
        if error.code == _RATE_LIMITED:
            raise Wait(f"Gemini's quota is used up: {error.message}", delay_for(error, datetime.now(UTC))) from None
        if error.code in _PASSING_CLIENT_ERRORS:
            raise
        raise NeedsModel(
            f"Gemini refused the request ({error.code}): {error.message} Check the key and the `model` setting."
        ) from None
    except (DefaultCredentialsError, RefreshError) as error:
        if error.retryable:
            raise
        raise NeedsModel(f"Vertex AI needs GEMINI_API_KEY or Google's default credentials: {error}") from None


def send(request: Callable[[], _T]) -> _T:
    """Sits out a short rate limit, since a retry by Temporal would have to check out and install all over again."""
    for _ in range(WAITS_IN_PLACE):
        try:
            return _interruptibly(request)
        except errors.ClientError as error:
            delay = delay_for(error, datetime.now(UTC))
            if error.code != _RATE_LIMITED or delay >= DEFAULT_WAIT:
                raise
            activity.wait_for_cancelled_sync(delay)
    return _interruptibly(request)


def delay_for(error: errors.APIError, now: datetime) -> timedelta:
    """A daily quota comes with a delay of seconds too, after which it is still used up."""
    details = str(error.details)
    if re.search(r"'quotaId': '[\w-]*PerDay", details):
        return (datetime.combine(now.date(), QUOTA_RESET) - now) % timedelta(days=1) + DEFAULT_WAIT
    told = re.search(r"'retryDelay': '(\d{1,6}(?:\.\d+)?)s'", details)
    header = error.response.headers.get("Retry-After", "") if error.response is not None else ""
    seconds = float(told[1]) if told else int(header) if re.fullmatch(r"\d{1,6}", header) else 0
    return timedelta(seconds=seconds) or DEFAULT_WAIT


def faults_the_request(error: errors.ClientError) -> bool:
    """A bad key is a 400 too, told apart only by its details."""
    return error.code in (400, 413) and "API_KEY" not in str(error.details)


def _interruptibly(request: Callable[[], _T]) -> _T:
    """A reply can take minutes, and a cancellation cannot reach a thread that waits on a socket."""
    reply: Future[_T] = Future()

    def fetch() -> None:
        try:
            reply.set_result(request())
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    while not reply.done():
        wait([reply], timeout=0.1)
    return reply.result()


def _client(settings: Settings) -> genai.Client:
    key = settings.gemini_api_key.get_secret_value() if settings.gemini_api_key else None
    in_a_project = settings.vertex and (bool(settings.vertex_project) or not key)
    try:
        return genai.Client(
            enterprise=settings.vertex,  # always given, or the environment would choose
            api_key=key,
            project=(settings.vertex_project or None) if in_a_project else None,
            location=settings.vertex_location if in_a_project else None,
            http_options=types.HttpOptions(
                base_url=settings.gemini_base_url or None,
                timeout=int(CALL_TIMEOUT / timedelta(milliseconds=1)),
                retry_options=types.HttpRetryOptions(attempts=1),  # its own retries ignore the delay that it is told
            ),
        )
    except ValueError as error:  # default credentials that name no project
        raise NeedsModel(f"{error} Set `vertex_project`.") from None
