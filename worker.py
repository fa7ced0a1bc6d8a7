"""Hosts the workflows and activities. `python worker.py` is `regreen worker`."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.context import ActivityContextInterceptor
from activities.faults import BUGS
from activities.queues import ACTIVITIES
from activities.temporal.mode import worker_identity
from activities.temporal.unsealed import ScreeningInterceptor, screening, wary_client
from regreen.names import Kind, Queues
from regreen.settings.worker import Settings
from workflows.alerts import SendAlerts
from workflows.discover import DiscoverRepositories
from workflows.owner import OwnerState
from workflows.repair.local import RepairCheckout
from workflows.repair.pull_request import RepairPullRequest
from workflows.triage import TriageRepository
from workflows.trigger import TriggerSchedule

WORKFLOWS: list[type] = [
    TriageRepository,
    SendAlerts,
    RepairPullRequest,
    RepairCheckout,
    DiscoverRepositories,
    OwnerState,
    TriggerSchedule,
]

TRIAGE_SLOTS = 16
# Checkpoints leave and cancellations arrive with heartbeats, which the SDK would otherwise hold back for 16 s.
HEARTBEAT_THROTTLE = timedelta(seconds=1)
# These keep no state, and importing them anew would cost every workflow run more than the run itself.
_PASSED_THROUGH = ("activities", "regreen", "pydantic", "pydantic_core", "structlog")
WORKFLOW_RUNNER = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules(*_PASSED_THROUGH))


@asynccontextmanager
async def running_workers(
    client: Client,
    read_settings: Callable[[], Settings],
    queues: Queues,
    kinds: Collection[Kind] = tuple(Kind),
    drain: timedelta = timedelta(0),
) -> AsyncIterator[None]:
    """On the way out, running activities get `drain` to finish. The rest are left for another worker to resume."""
    client = wary_client(client)
    slots = {Kind.TRIAGE: TRIAGE_SLOTS, Kind.REPAIR: read_settings().concurrency}
    workers = [
        Worker(
            client,
            task_queue=queues.of(kind),
            identity=worker_identity(client, read_settings()),
            # None runs on the repair queue, but polling for them shows that a worker with no free slot is alive.
            workflows=WORKFLOWS,
            activities=ACTIVITIES[kind],
            activity_executor=ThreadPoolExecutor(slots[kind], thread_name_prefix=kind),
            max_concurrent_activities=slots[kind],
            interceptors=[ScreeningInterceptor(), ActivityContextInterceptor(read_settings, client)],
            workflow_runner=screening(WORKFLOW_RUNNER, client.data_converter),
            workflow_failure_exception_types=BUGS,  # or the workflow would hang, and hold its id
            max_heartbeat_throttle_interval=HEARTBEAT_THROTTLE,
            graceful_shutdown_timeout=drain,
        )
        for kind in kinds
    ]
    async with AsyncExitStack() as stack:
        for worker in workers:
            await stack.enter_async_context(worker)
        try:
            yield
        finally:
            # Together, or one would take new work while the other drains.
            await asyncio.gather(*(worker.shutdown() for worker in workers))


if __name__ == "__main__":
    from starter import main

    main(["worker", *sys.argv[1:]])
