"""What a worker provides to each activity: its settings, its Temporal client and a heartbeat."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from json import JSONDecodeError
from typing import Any, TypeVar

import structlog
from temporalio import activity, worker
from temporalio.client import Client
from temporalio.common import MetricMeter
from temporalio.exceptions import ApplicationError, CancelledError

from activities.faults import BUGS, Bug, Final
from regreen.records.messages import Assignment, Usage
from regreen.settings.worker import Settings
from regreen.text.redaction import redact
from regreen.text.wording import clip
from regreen.values import UserError

_T = TypeVar("_T")
_DESPITE_MISTAKES = ("post_alerts", "send_alerts")  # broken settings stop a fleet, and people must hear of that


@dataclass
class _Context:
    settings: Settings
    temporal: tuple[Client, asyncio.AbstractEventLoop] | None = None
    read_settings: Callable[[], Settings] | None = None
    checkpoint: tuple[Any, ...] = ()
    failure_details: tuple[Usage, ...] = ()


_context: ContextVar[_Context] = ContextVar("context")


def current_settings() -> Settings:
    return _context.get().settings


def fresh_settings() -> Settings:
    """As the files have them now, and not as this activity found them when it began."""
    context = _context.get()
    return context.read_settings() if context.read_settings else context.settings


def has_temporal() -> bool:
    context = _context.get(None)
    return bool(context and context.temporal)


def ask_temporal(question: Callable[[Client], Coroutine[Any, Any, _T]]) -> _T:
    """Lets an activity that runs in a thread use the worker's client."""
    temporal = _context.get().temporal
    if temporal is None:
        raise RuntimeError("This activity has no Temporal client.")
    client, loop = temporal
    return asyncio.run_coroutine_threadsafe(question(client), loop).result()


def worker_meter() -> MetricMeter:
    """For a gauge. An activity's own meter would split it by activity, and leave stale values behind."""
    context = _context.get(None)
    runtime = context and context.temporal and context.temporal[0].service_client.config.runtime
    return runtime.metric_meter if runtime else MetricMeter.noop


def save_checkpoint(state: object) -> None:
    """A retry of this activity finds `state` in `activity.info().heartbeat_details`."""
    if (state,) != _context.get().checkpoint:
        _context.get().checkpoint = (state,)
        activity.heartbeat(state)


def report_on_failure(usage: Usage) -> None:
    """Should this activity fail, the workflow finds `usage` in the error's details."""
    _context.get().failure_details = (usage,)


@contextmanager
def activity_context(settings: Settings, client: Client | None = None) -> Iterator[None]:
    token = _context.set(_Context(settings, (client, asyncio.get_running_loop()) if client else None))
    try:
        yield
    finally:
        _context.reset(token)


class ActivityContextInterceptor(worker.Interceptor):
    """Reads the settings anew for every activity, so an edit takes effect without a restart."""

    def __init__(self, read_settings: Callable[[], Settings], client: Client) -> None:
        self.read_settings = read_settings
        self.client = client
        self._last_read = read_settings()

    def settings_for(self, activity_type: str) -> Settings:
        try:
            self._last_read = self.read_settings()
        except UserError as error:
            if activity_type not in _DESPITE_MISTAKES:
                raise Final(str(error)) from None
        return self._last_read

    def intercept_activity(self, next: worker.ActivityInboundInterceptor) -> worker.ActivityInboundInterceptor:  # noqa: A002
        return _Inbound(next, self)


class _Inbound(worker.ActivityInboundInterceptor):
    def __init__(self, following: worker.ActivityInboundInterceptor, owner: ActivityContextInterceptor) -> None:
        super().__init__(following)
        self.owner = owner

    def init(self, outbound: worker.ActivityOutboundInterceptor) -> None:
        self.outbound = outbound
        super().init(outbound)

    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:  # noqa: A002
        settings = self.owner.settings_for(activity.info().activity_type)
        if input.args and isinstance(assignment := input.args[0], Assignment):
            structlog.contextvars.bind_contextvars(attempt=assignment.number)  # each activity has a context of its own
        with activity_context(settings, self.owner.client):
            _context.get().read_settings = self.owner.read_settings
            _context.get().checkpoint = tuple(activity.info().heartbeat_details)
            pulse = asyncio.create_task(_keep_beating(self.outbound))
            try:
                return await super().execute_activity(input)
            except CancelledError:
                raise
            except Exception as error:
                raise _fit_for_history(error, settings) from None
            finally:
                pulse.cancel()


async def _keep_beating(outbound: worker.ActivityOutboundInterceptor) -> None:
    """Heartbeats tell Temporal that the worker lives, and are the only way that a cancellation arrives.

    Temporal bills each one, so a quick activity sends none. It keeps only the details of the latest, so one that is
    needed while a checkpoint stands still has to repeat it.
    """
    context = _context.get()
    while timeout := activity.info().heartbeat_timeout:
        before = context.checkpoint
        await asyncio.sleep(timeout.total_seconds() / 4)
        if context.checkpoint and context.checkpoint is before:
            await asyncio.sleep(timeout.total_seconds() / 4)
        if context.checkpoint is before:
            # For an activity in a thread, `activity.heartbeat` waits for this very event loop.
            outbound.heartbeat(*context.checkpoint)


def _fit_for_history(error: Exception, settings: Settings) -> ApplicationError:
    """A library's exception can quote a URL or a header, so only its redacted message is stored."""
    if isinstance(error, BUGS) and not isinstance(error, (OSError, JSONDecodeError)):  # those are broken replies
        error = Bug(error)
    known = error if isinstance(error, ApplicationError) else None
    cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    message = known.message if known else cause
    return ApplicationError(
        clip(redact(message, settings.secrets()), 4_000),
        *_context.get().failure_details,
        type=known.type if known else type(error).__name__,
        non_retryable=known.non_retryable if known else isinstance(error, UserError),
        next_retry_delay=known.next_retry_delay if known else None,
    )
