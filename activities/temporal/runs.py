"""Finds, signals and ends running workflows, and tells whether anyone works on them."""

import asyncio
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import structlog
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.failure.v1 import Failure
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecution, WorkflowFailureError, WorkflowHandle, WorkflowQueryFailedError
from temporalio.common import Priority
from temporalio.exceptions import FailureError
from temporalio.service import RPCError

from activities.temporal.attributes import first_labels
from activities.temporal.codec import WrongKey
from activities.temporal.pause import if_found
from activities.temporal.unsealed import Unsealed
from regreen.fleet.overview import MEMO_KEY
from regreen.fleet.targets import Target, target_of
from regreen.names import PRIVATE_PREFIX, Queues, triage_id
from regreen.records.messages import RepairResult
from regreen.triage.report import TriageReport, TriageRequest

TRIAGE, REPAIR, DISCOVERY = "TriageRepository", "RepairPullRequest", "DiscoverRepositories"
# A live worker polls anew every minute, while the server remembers a dead one for five.
_POLLED_WITHIN = timedelta(seconds=80)
_TIME_TO_POLL = timedelta(seconds=10)
_WORTH_WAITING = timedelta(minutes=10)
# A pass that never ended would keep out all later ones. This is time enough to sit out a rate limit.
PASS_TIME_LIMIT = timedelta(hours=2)
CALLS_AT_ONCE = 8
_T = TypeVar("_T")


async def start_pass(
    client: Client, request: TriageRequest, queues: Queues, *, labelled: bool = True, workflow_id: str = ""
) -> WorkflowHandle[Any, TriageReport]:
    return await client.start_workflow(
        TRIAGE,
        request,
        id=workflow_id or triage_id(request.repo),
        task_queue=queues.triage,
        result_type=TriageReport,
        execution_timeout=PASS_TIME_LIMIT,
        search_attributes=first_labels(request.repo, registered=labelled),
        static_summary=f"Triage `{request.repo}`",
        priority=Priority(fairness_key=request.repo[-64:]),
    )


async def count_workers(client: Client, queue: str) -> int:
    return len(await worker_identities(client, queue))


async def worker_identities(client: Client, queue: str) -> list[str]:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    reply = await client.workflow_service.describe_task_queue(request, retry=True)
    recently = datetime.now(UTC) - _POLLED_WITHIN
    return [poller.identity for poller in reply.pollers if poller.last_access_time.ToDatetime(UTC) > recently]


async def find_runs(client: Client, within: Target | None, condition: str) -> list[WorkflowExecution]:
    """Newest first. A parsed target holds no quote, so it is safe in a query."""
    if within:
        prefixes = (f"WorkflowId STARTS_WITH '{kind}/{within.path}'" for kind in ("triage", "repair", "discover"))
        condition = f"({condition}) AND ({' OR '.join(prefixes)})"
    found = [run async for run in client.list_workflows(condition) if not within or within.covers(target_of(run.id))]
    return sorted(found, key=lambda run: run.start_time, reverse=True)


async def running(client: Client, within: Target | None, *types: str) -> list[WorkflowExecution]:
    names = ", ".join(f"'{name}'" for name in types)
    return await find_runs(client, within, f"ExecutionStatus = 'Running' AND WorkflowType IN ({names})")


async def unless_ended(call: Awaitable[None]) -> bool:
    """For a signal or a cancellation, which may lose the race with the workflow's end. False if it did."""
    return await if_found(asyncio.gather(call)) is not None


async def release_stranded(client: Client, *, sparing: str = "") -> None:
    """An interrupted `triage` leaves workflows on its private queue, and their ids would lock everyone else out."""
    types = f"WorkflowType IN ('{TRIAGE}', '{REPAIR}')"
    private = f"ExecutionStatus = 'Running' AND {types} AND TaskQueue STARTS_WITH '{PRIVATE_PREFIX}'"
    for run in await find_runs(client, None, private):
        if run.task_queue != sparing and datetime.now(UTC) - run.start_time > _TIME_TO_POLL:
            await end_if_unserved(client, run, "The command that started it has ended.")


async def end_if_unserved(client: Client, run: WorkflowExecution, reason: str) -> None:
    if not await count_workers(client, run.task_queue):
        await unless_ended(client.get_workflow_handle(run.id, run_id=run.run_id).terminate(reason=reason))
        structlog.get_logger().info("Ended a workflow that no worker serves", workflow=run.id, reason=reason)


async def summary_of(run: WorkflowExecution, kind: type[_T]) -> _T | None:
    """Its memo. A worker reads none that is not sealed, such as one from before there was a key."""
    with suppress(Unsealed, WrongKey):
        return await run.memo_value(MEMO_KEY, None, type_hint=kind)
    return None


async def awaited_patch(run: WorkflowExecution) -> str:
    """The hash of the fix that a repair waits to have approved, if it does. It needs no worker."""
    summary = None if run.close_time else await summary_of(run, RepairResult)
    return summary.patch_id if summary else ""


async def result_so_far(handle: WorkflowHandle[Any, Any]) -> RepairResult | None:
    """Of a repair that awaits approval. Only the query knows whether it has just been woken."""
    if await awaited_patch(await handle.describe()):
        with suppress(RPCError, WorkflowQueryFailedError):
            result: RepairResult = await handle.query("progress", result_type=RepairResult)
            return result if result.awaits_approval else None
    return None


async def patch_of(client: Client, workflow_id: str, run_id: str) -> str | None:
    """What an earlier repair ended with, while Temporal still has it."""
    with suppress(RPCError, WorkflowFailureError, Unsealed):
        handle = client.get_workflow_handle(workflow_id, run_id=run_id, result_type=RepairResult)
        if (await handle.describe()).close_time:
            return str((await handle.result()).patch)
    return None


async def long_wait_of(client: Client, handle: WorkflowHandle[Any, Any]) -> str:
    """Why the workflow will do nothing for a long while, if a service has told it to wait."""
    for pending in (await handle.describe()).raw_description.pending_activities:
        resumes = pending.next_attempt_schedule_time.ToDatetime(UTC)
        if resumes > datetime.now(UTC) + _WORTH_WAITING:
            return f"{await message_of(client, pending.last_failure)} The workers carry on at {resumes:%H:%M} UTC."
    return ""


async def message_of(client: Client, failure: Failure) -> str:
    """As the server hands a failure over, its message is still sealed."""
    if failure.HasField("encoded_attributes"):
        with suppress(WrongKey):
            [attributes] = await client.data_converter.decode([failure.encoded_attributes])
            return str(attributes["message"])
    return failure.message


def cause_of(error: BaseException) -> str:
    """The innermost message of a workflow's failure."""
    if error.__cause__:
        return cause_of(error.__cause__)
    return error.message if isinstance(error, FailureError) else str(error)


async def a_few_at_once(calls: Iterable[Awaitable[_T]], limit: int = CALLS_AT_ONCE) -> list[_T]:
    """In no particular order. `calls` is drawn on lazily, and a failure stops the rest."""
    pending, results = iter(calls), []

    async def work_through() -> None:
        for call in pending:
            results.append(await call)  # noqa: PERF401 (the list is shared)

    lanes = [asyncio.create_task(work_through()) for _ in range(limit)]
    try:
        await asyncio.gather(*lanes)
    finally:
        for lane in lanes:
            lane.cancel()
    return results
