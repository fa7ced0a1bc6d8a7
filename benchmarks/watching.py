"""The parts of the fleet benchmark that need Schedules: what idle repositories cost, and how deliveries are taken."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from statistics import mean, median
from typing import Any

import aiohttp
from temporalio.api.enums.v1 import EventType
from temporalio.client import Client, WorkflowExecution

from activities.temporal.runs import DISCOVERY, TRIAGE, a_few_at_once, find_runs
from activities.temporal.schedules import change_repository
from benchmarks.harness import WEBHOOK_SECRET, Figure, FleetBenchmark, timed
from commands.terminal.output import Failure
from regreen.fleet.fleet import Watch
from regreen.fleet.targets import Target
from regreen.names import triage_id, trigger_id
from rehearsal.github.state import Pull
from rehearsal.github.webhooks import checks_completed, signed
from workflows.calls import HEARTBEAT_TIMEOUT

ROUNDS, ROUNDS_AN_HOUR = 8, 4
SECONDS_PER_THOUSAND = 20  # a round stands for 15 minutes, and must leave the listing time to finish
MERGES = 7
BURST, BURST_SECONDS = 1_000, 10
ACTIONS_PER_SCHEDULED_START = 3
_BILLED = (
    EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED,
    EventType.EVENT_TYPE_TIMER_STARTED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED,
    EventType.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES,
)


async def idle_owner(bench: FleetBenchmark, owner: str, size: int) -> list[Figure]:
    """The targets are for 1,000 repositories, so a smaller owner gets its share of them."""
    client, github, every = bench.client, bench.stand_ins.github, max(1, size * SECONDS_PER_THOUSAND // 1_000)
    watching = await timed(bench.command("watch", owner, f"--every={every}s", "--no-sandbox", "--yes", "--json"))
    # The first listing checks every Schedule, which is no part of the running cost.
    await _until(lambda: find_runs(client, None, f"WorkflowType = '{DISCOVERY}' AND ExecutionStatus = 'Completed'"))
    start, requests = datetime.now(UTC), len(github.requests)
    await asyncio.sleep(ROUNDS * every)
    end, requests = datetime.now(UTC), len(github.requests) - requests
    status = await timed(bench.command("status"))
    runs = await find_runs(
        client, Target(owner=owner), f"StartTime BETWEEN '{start.isoformat()}' AND '{end.isoformat()}'"
    )
    listings, passes = [
        await a_few_at_once(_actions_of(client, run) for run in runs if run.workflow_type == kind)
        for kind in (DISCOVERY, TRIAGE)
    ]
    if len(listings) < ROUNDS - 1 or not passes:
        raise Failure(f"Only {len(listings)} of {ROUNDS} listings ran, and {len(passes)} passes. Is the machine busy?")
    hours = ROUNDS / ROUNDS_AN_HOUR
    actions, unslowed = (sum(listings) + sum(passes)) / hours, ROUNDS_AN_HOUR * (size * min(passes) + min(listings))
    return [
        Figure(f"{size:,} idle repositories at --every 15m: GitHub requests an hour", requests / hours, "", size / 4),
        Figure("  passes an hour", len(passes) / hours, ""),
        Figure("  Temporal actions per listing", mean(listings), ""),
        Figure("  Temporal actions an hour", actions, ""),
        Figure("  against a pass over each at every interval", actions / unslowed, "x", 0.1),
        Figure(f"`watch OWNER`, creating {size:,} Schedules", watching, "s"),
        Figure("`status` over them", status, "s"),
    ]


async def _actions_of(client: Client, run: WorkflowExecution) -> int:
    """As Temporal Cloud would bill a Schedule's run. Heartbeats leave no event, so they are told from its length."""
    history = await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()
    length = (run.close_time or datetime.now(UTC)) - run.start_time
    events = sum(event.event_type in _BILLED for event in history.events)
    return ACTIONS_PER_SCHEDULED_START + events + length // (HEARTBEAT_TIMEOUT / 4)


async def delivery_to_merge(bench: FleetBenchmark, port: int) -> list[Figure]:
    """Each pull request is green and settled. The two ways take turns, and the first turn only warms up."""
    bare, delivered = [], []
    async with aiohttp.ClientSession() as session:
        for turn in range(MERGES + 1):
            by_hand, by_delivery = [await _watched_pull(bench, f"green/{way}-{turn}") for way in ("bare", "delivered")]
            bare.append(await timed(bench.triage(by_hand.repo.name)))
            if not by_hand.merged:
                raise Failure(f"The pass over {by_hand.repo.name} merged nothing.")
            delivered.append(await timed(asyncio.gather(_deliver(session, port, by_delivery), _merge_of(by_delivery))))
            await _passes_end(bench.client, by_delivery.repo.name)
    return [
        Figure("From the delivery for the last check to the merge", median(delivered[1:]), "s"),
        Figure("  against a bare pass that merges", median(delivered[1:]) / median(bare[1:]), "x", 3),
    ]


async def delivery_burst(bench: FleetBenchmark, port: int) -> list[Figure]:
    """Each is sent on time and on a connection of its own, whether or not the earlier ones have been answered."""
    pull = await _watched_pull(bench, "noisy/api", checks=[{"name": "test", "status": "in_progress"}])

    async def answered(number: int) -> float:
        await asyncio.sleep(number * BURST_SECONDS / BURST)
        return await timed(_deliver(session, port, pull))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, force_close=True)) as session:
        seconds = await asyncio.gather(*map(answered, range(BURST)))
    passes = await _passes_end(bench.client, pull.repo.name)
    return [
        Figure(f"{BURST:,} deliveries for one repository in {BURST_SECONDS} s: passes", passes, "", 10),
        Figure("  the slowest answer", max(seconds), "s", 10),
    ]


async def _watched_pull(bench: FleetBenchmark, repo: str, **keys: Any) -> Pull:
    watch = Watch(every=timedelta(days=365), flags={"sandbox": False})
    await change_repository(bench.client, repo, lambda entry: entry.but(watch=watch))
    return bench.stand_ins.github.add(repo, pull=[keys]).pulls[1]


async def _deliver(session: aiohttp.ClientSession, port: int, pull: Pull) -> None:
    delivery = signed("check_suite", checks_completed(pull), WEBHOOK_SECRET)
    async with session.post(f"http://127.0.0.1:{port}/", **delivery) as reply:
        if reply.status != 202:
            raise Failure(f"A delivery was answered with {reply.status}: {await reply.text()}")


async def _merge_of(pull: Pull) -> None:
    await _until(lambda: asyncio.sleep(0, pull.merged), seconds=0.005)


async def _passes_end(client: Client, repo: str) -> int:
    """How many there were."""
    await client.get_workflow_handle(trigger_id(repo)).result()
    await _until(lambda: _is_at_rest(client, repo))
    return (await client.get_schedule_handle(triage_id(repo)).describe()).info.num_actions


async def _is_at_rest(client: Client, repo: str) -> bool:
    return not (await client.get_schedule_handle(triage_id(repo)).describe()).info.running_actions


async def _until(has_happened: Callable[[], Awaitable[object]], seconds: float = 0.5) -> None:
    deadline = time.monotonic() + 600
    while not await has_happened():
        if time.monotonic() > deadline:
            raise Failure("The benchmark has waited ten minutes in vain. Is the worker running?")
        await asyncio.sleep(seconds)
