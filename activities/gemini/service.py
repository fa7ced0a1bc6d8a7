"""The connection to Gemini, and what its errors mean."""

import random
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from typing import TypeVar

import google.auth
from google import genai
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.genai import errors, types
from temporalio import activity

from activities.faults import Final, NeedsModel, Wait
from regreen.names import PRIVATE_PREFIX
from regreen.repair.wording import FREE_TIER_NOTICE
from regreen.settings.worker import Settings
from regreen.text.wording import spell_duration

CALL_TIMEOUT = timedelta(minutes=10)
LONGEST_WAIT_IN_PLACE = timedelta(minutes=1)
BACKOFF_SECONDS = (1, 2, 4, 8, 16, 30, 30, 30)
QUOTA_RESET = time(8, tzinfo=UTC)  # daily quotas renew at midnight Pacific time, which is never later than this
_NO_CREDIT, _RATE_LIMITED = 402, 429
_PASSING_CLIENT_ERRORS = {408, 409, 499}
_CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_T = TypeVar("_T")


@contextmanager
def connect(settings: Settings) -> Iterator[genai.Client]:
    """Turns the service's refusals into our faults. Time-outs and garbled replies are left for Temporal to retry."""
    if not settings.has_model:
        raise NeedsModel(f"There is no model key. Set GEMINI_API_KEY, or configure Vertex AI. {FREE_TIER_NOTICE}")
    try:
        with _client(settings) as client:
            yield client
    except errors.ClientError as error:
        if error.code == _RATE_LIMITED:
            raise Wait(_trouble(error), delay_for(error, datetime.now(UTC)) or LONGEST_WAIT_IN_PLACE) from None
        if error.code in _PASSING_CLIENT_ERRORS:
            raise
        advice = "Add credit to the key's project." if error.code == _NO_CREDIT else "Check the key and `model`."
        raise NeedsModel(f"Gemini refused the request ({error.code}): {error.message} {advice}") from None
    except (DefaultCredentialsError, RefreshError) as error:
        if error.retryable:
            raise
        raise NeedsModel(f"Vertex AI needs GEMINI_API_KEY or GOOGLE_APPLICATION_CREDENTIALS: {error}") from None


def send(request: Callable[[], _T]) -> _T:
    """Sits out short trouble, since a retry by Temporal would have to check out and install all over again."""
    backoff = iter(BACKOFF_SECONDS)
    while True:
        try:
            return _interruptibly(request)
        except errors.APIError as error:
            if isinstance(error, errors.ClientError) and error.code not in (_RATE_LIMITED, *_PASSING_CLIENT_ERRORS):
                raise
            told, seconds = delay_for(error, datetime.now(UTC)), next(backoff, None)
            if seconds is None or told > LONGEST_WAIT_IN_PLACE:
                if _is_in_the_foreground():
                    raise Final(
                        f"{_trouble(error)} Try again {f'in {spell_duration(told)}' if told else 'later'}."
                    ) from None
                raise
            # The jitter keeps repairs that were turned away together from coming back together.
            activity.wait_for_cancelled_sync(told + timedelta(seconds=seconds * random.uniform(0.5, 1)))


def delay_for(error: errors.APIError, now: datetime) -> timedelta:
    """Zero if none is named. A daily quota comes with a delay of seconds too, after which it is still used up."""
    if "PerDay" in _quotas(error):
        return (datetime.combine(now.date(), QUOTA_RESET) - now) % timedelta(days=1) + timedelta(minutes=1)
    told = re.search(r"'retryDelay': '(\d{1,6}(?:\.\d+)?)s'", str(error.details))
    header = error.response.headers.get("Retry-After", "") if error.response is not None else ""
    return timedelta(seconds=float(told[1]) if told else int(header) if re.fullmatch(r"\d{1,6}", header) else 0)


def raise_if_account_disabled(response: types.GenerateContentResponse) -> None:
    """That comes as an ordinary reply, and no other request would fare better."""
    if any(item.finish_reason is types.FinishReason.PUP_LIMITED_DISABLED for item in response.candidates or ()):
        raise NeedsModel("Google has limited or disabled this key's account, under its Prohibited Use Policy.")


def _trouble(error: errors.APIError) -> str:
    if error.code != _RATE_LIMITED:
        return f"Gemini is unavailable ({error.code}): {error.message}"
    quotas = _quotas(error)
    tier = f" This key is on the free tier. {FREE_TIER_NOTICE}" if "FreeTier" in quotas else ""
    return f"Gemini's {'daily ' if 'PerDay' in quotas else ''}quota is used up: {error.message}{tier}"


def _quotas(error: errors.APIError) -> str:
    return " ".join(re.findall(r"'quotaId': '([\w-]*)", str(error.details)))


def _is_in_the_foreground() -> bool:
    """Whether this worker belongs to a command that someone is waiting for."""
    info = activity.info()
    return info.workflow_type == "RepairCheckout" or info.task_queue.startswith(PRIVATE_PREFIX)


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
    credentials, own_project = _credentials(settings) if in_a_project and not key else (None, None)
    try:
        return genai.Client(
            enterprise=settings.vertex,  # always given, or the environment would choose
            api_key=key,
            credentials=credentials,
            project=(settings.vertex_project or own_project) if in_a_project else None,
            location=settings.vertex_location if in_a_project else None,
            http_options=types.HttpOptions(
                base_url=settings.gemini_base_url or None,
                timeout=int(CALL_TIMEOUT / timedelta(milliseconds=1)),
                retry_options=types.HttpRetryOptions(attempts=1),  # its own retries ignore the delay that it is told
            ),
        )
    except ValueError as error:  # default credentials that name no project
        raise NeedsModel(f"{error} Set `vertex_project`.") from None


def _credentials(settings: Settings) -> tuple[Credentials | None, str | None]:
    """With their project. Google's library looks for the file's name only in the environment, never in `.env`."""
    if settings.vertex_credentials_file is None:
        return None, None
    load: Callable[..., tuple[Credentials, str | None]] = google.auth.load_credentials_from_file
    with warnings.catch_warnings(action="ignore"):  # that such a file must be trusted; this one is the operator's
        return load(str(settings.vertex_credentials_file), scopes=[_CLOUD_SCOPE])
