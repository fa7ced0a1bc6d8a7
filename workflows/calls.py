"""How workflows call activities: on which queue, for how long, and with what retries."""

from collections.abc import Awaitable, Callable, Iterator
from datetime import timedelta
from typing import Any, TypeVar, overload

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from regreen.names import Queues

HEARTBEAT_TIMEOUT = timedelta(seconds=20)
HEAVY_TRIES = 15
_MAX_KEY_BYTES = 64  # past it, Temporal refuses the step for ever
_In = TypeVar("_In")
_Out = TypeVar("_Out")


@overload
async def quick(activity: Callable[[_In], Awaitable[_Out]], argument: _In, summary: str = "") -> _Out: ...
@overload
async def quick(activity: Callable[[_In], _Out], argument: _In, summary: str = "") -> _Out: ...
async def quick(activity: Callable[[_In], Any], argument: _In, summary: str = "") -> Any:
    """A call to GitHub or Temporal. Only time bounds its retries: a rate limit can take an hour to lift."""
    return await workflow.execute_activity(
        activity,
        argument,
        summary=summary or None,
        task_queue=Queues.beside(workflow.info().task_queue).triage,
        start_to_close_timeout=timedelta(minutes=10),
        schedule_to_close_timeout=timedelta(hours=2),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=RetryPolicy(maximum_interval=timedelta(minutes=1)),
    )


async def heavy(
    activity: Callable[[_In], _Out], argument: _In, repo: str, summary: str = "", tries: int = HEAVY_TRIES
) -> _Out:
    """Work with a checkout, the sandbox or the model. It may queue for long, so a count bounds its retries."""
    return await workflow.execute_activity(
        activity,
        argument,
        summary=summary or None,
        task_queue=Queues.beside(workflow.info().task_queue).repair,
        start_to_close_timeout=timedelta(hours=3),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=RetryPolicy(maximum_interval=timedelta(minutes=5), maximum_attempts=tries),
        priority=Priority(fairness_key=repo.encode()[-_MAX_KEY_BYTES:].decode(errors="ignore")),
    )


def failed_with(error: ActivityError, kind: type[Exception]) -> bool:
    return isinstance(error.cause, ApplicationError) and error.cause.type == kind.__name__


def explain(error: ActivityError) -> str:
    return error.cause.message if isinstance(error.cause, ApplicationError) else str(error.cause or error)


def growing_delays(first: timedelta, total: timedelta) -> Iterator[timedelta]:
    """For polling: each delay is a fifth of the time waited so far, so even a wait of days leaves a short history."""
    start = workflow.now()
    while (waited := workflow.now() - start) < total:
        yield min(max(first, waited / 5), total - waited)
