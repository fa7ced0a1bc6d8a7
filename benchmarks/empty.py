"""The baseline of benchmarks/fleet.py: a worker with the SDK's defaults, and a workflow of one empty activity."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

QUEUE = "empty"
SLOTS = 16


@activity.defn
def nothing() -> None:
    pass


@workflow.defn
class Empty:
    @workflow.run
    async def run(self) -> None:
        await workflow.execute_activity(nothing, start_to_close_timeout=timedelta(minutes=1))


async def main() -> None:
    await Worker(
        await Client.connect(os.environ["TEMPORAL_ADDRESS"]),
        task_queue=QUEUE,
        workflows=[Empty],
        activities=[nothing],
        activity_executor=ThreadPoolExecutor(SLOTS),
        max_concurrent_activities=SLOTS,
    ).run()


if __name__ == "__main__":
    asyncio.run(main())
