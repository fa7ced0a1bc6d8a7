"""`worker` and `serve`: a worker that runs until it is told to stop, and then drains."""

import asyncio
import re
import signal
from contextlib import AsyncExitStack, suppress
from datetime import timedelta
from typing import NamedTuple

import structlog
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from activities.temporal.codec import codec_of
from activities.temporal.runs import release_stranded
from activities.temporal.sealing import seal_namespace
from commands.runtime.connection import Temporal, cluster_config, open_temporal
from commands.runtime.embedded import USUAL_PORTS
from commands.runtime.health import serving_health
from commands.runtime.keys import NO_KEY
from commands.runtime.server import LOOPBACK, Ports
from commands.runtime.session import Session, duration_option
from commands.runtime.ui import serving_ui
from commands.runtime.webhooks import NO_SECRET, receiving_webhooks
from commands.runtime.workers import runnable_kinds
from commands.terminal.output import Failure, say
from regreen.names import Kind, Queues
from regreen.values import UserError
from worker import running_workers

RELEASE_SECONDS = 120
log = structlog.get_logger()


class WorkerOptions(NamedTuple):
    kind: str | None
    drain: str
    metrics_address: str
    health_address: str
    webhook_address: str


async def serve(session: Session, options: WorkerOptions, ports: Ports) -> None:
    if config := cluster_config(session):
        raise UserError(
            f"Temporal at {config['target_host']} is configured, so the other commands would not find an embedded "
            "server. Run `regreen worker` for that one, or unset TEMPORAL_ADDRESS."
        )
    await work(session, options, ports)


async def work(session: Session, options: WorkerOptions, ports: Ports = USUAL_PORTS) -> None:
    drain = duration_option(options.drain, "--drain")
    metrics = _listen_address(options.metrics_address, "--metrics-address")
    health = _listen_address(options.health_address, "--health-address")
    webhooks = _listen_address(options.webhook_address, "--webhook-address")
    if webhooks and session.settings.github_webhook_secret is None:
        raise UserError(NO_SECRET)
    kinds = runnable_kinds(session.settings, [Kind(options.kind)] if options.kind else list(Kind), {})
    if not session.has_github:
        log.warning("There are no GitHub credentials, so every pass will fail. Set GITHUB_TOKEN in .env.")
    stopping = _stop_on_signal()
    async with AsyncExitStack() as stack:
        opening = open_temporal(session, ports=ports.but(ui=None), metrics=metrics)  # the UI's port is for ours
        temporal = await stack.enter_async_context(opening)
        await seal_namespace(temporal.client)
        ui_link = ""
        if (codec := codec_of(temporal.client.data_converter)) is None:
            log.warning(NO_KEY)
        elif server := temporal.embedded:
            ui_url, ui_link = await stack.enter_async_context(serving_ui(server.ports.ui_url, codec, ports.ui or 0))
            stack.enter_context(server.ui_moved_to(ui_url))
        if health:
            await stack.enter_async_context(serving_health(health, lambda: _is_ready(temporal.client, stopping)))
        if webhooks:
            await stack.enter_async_context(receiving_webhooks(webhooks, temporal.client, session.read_settings))
        async with running_workers(temporal.client, session.read_settings, Queues(), kinds, drain):
            _announce(temporal, kinds, ui_link)
            await _until_stopped(temporal, stopping)
            log.info("Draining; a second signal stops at once", seconds=drain.total_seconds())
    log.info("Stopped")


def _listen_address(written: str, option: str) -> str:
    found = re.fullmatch(r"(?:([\d.]+|\[[\da-f:]+\]|localhost)?:)?(\d{1,5})", written.strip().lower())
    if found and 0 < int(found[2]) < 65_536:
        return f"{LOOPBACK if found[1] in (None, 'localhost') else found[1]}:{found[2]}"
    if written:
        raise UserError(f"{option} must be PORT or IP:PORT, such as 9464 or 0.0.0.0:9464.")
    return ""


def _stop_on_signal() -> asyncio.Event:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    signals = (signal.SIGTERM, signal.SIGINT)

    def stop() -> None:
        stopping.set()
        for number in signals:
            signal.signal(number, signal.SIG_DFL)

    for number in signals:
        loop.add_signal_handler(number, stop)
    return stopping


def _announce(temporal: Temporal, kinds: list[Kind], ui_link: str) -> None:
    log.info("Worker started", temporal=temporal.address, namespace=temporal.client.namespace, kinds=kinds)
    if temporal.embedded:
        say(f"Regreen is running. Temporal is at {temporal.address}, and its UI at {ui_link}", "bold")
        say("Keep that link to yourself: it shows your source code in the UI, and lets the UI direct the workers.")
        say("In another terminal: regreen watch OWNER/REPO --dry-run, then regreen status. Ctrl-C stops.")


async def _until_stopped(temporal: Temporal, stopping: asyncio.Event) -> None:
    tasks = [asyncio.create_task(stopping.wait()), asyncio.create_task(_keep_releasing(temporal.client))]
    if temporal.embedded:
        tasks.append(asyncio.create_task(temporal.embedded.ended()))
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    if not stopping.is_set():
        raise Failure("The embedded Temporal server has stopped. Its database is intact: start Regreen again.")


async def _keep_releasing(client: Client) -> None:
    while True:
        with suppress(RPCError):
            await release_stranded(client)
        await asyncio.sleep(RELEASE_SECONDS)


async def _is_ready(client: Client, stopping: asyncio.Event) -> bool:
    """Temporal Cloud refuses gRPC's own health check to an API key that is for one namespace."""
    request = DescribeNamespaceRequest(namespace=client.namespace)
    with suppress(RPCError):
        await client.workflow_service.describe_namespace(request, timeout=timedelta(seconds=2))
        return not stopping.is_set()
    return False
