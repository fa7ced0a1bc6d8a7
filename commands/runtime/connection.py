"""Reaches the Temporal that the SDK's standard settings name, or else the embedded one."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import quote

from pydantic import SecretStr
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    PrometheusConfig,
    Runtime,
    TelemetryConfig,
    TelemetryFilter,
)
from temporalio.service import RPCError, RPCStatusCode

from activities.temporal.codec import client_options
from activities.temporal.sealing import key_in_use, seal_namespace
from commands.runtime.embedded import USUAL_PORTS, Embedded, embedded_server
from commands.runtime.keys import check_key, embedded_key, make_embedded_key
from commands.runtime.server import Ports
from commands.runtime.session import Session
from commands.terminal.output import Failure
from regreen.names import Kind
from regreen.values import UserError

CONNECT_SECONDS = 20


class Temporal(NamedTuple):
    client: Client
    ui_url: str
    embedded: Embedded | None = None

    @property
    def address(self) -> str:
        return self.client.service_client.config.target_host

    def link(self, workflow_id: str, run_id: str) -> str:
        path = f"namespaces/{self.client.namespace}/workflows/{quote(workflow_id, safe='')}/{run_id}/history"
        return self.ui_url and f"{self.ui_url}/{path}"

    def no_worker(self, kinds: Iterable[Kind]) -> str:
        command = "serve" if self.embedded else "worker"
        return f"No {' or '.join(kinds)} worker is polling. Start `regreen {command}` and leave it running."


def cluster_config(session: Session) -> ClientConnectConfig | None:
    """None when no server is configured."""
    try:
        config = ClientConfig.load_client_connect_config(override_env_vars=session.variables())
    except (RuntimeError, ValueError, OSError) as error:
        raise UserError(f"Temporal's settings (TEMPORAL_* or temporal.toml) cannot be read: {error}") from None
    if "target_host" in config:
        return config
    if config.get("api_key") or config.get("namespace", "default") != "default":
        raise UserError("A Temporal namespace or API key is set, but no server. Set TEMPORAL_ADDRESS too.")
    return None


@asynccontextmanager
async def open_temporal(
    session: Session, *, ports: Ports = USUAL_PORTS, metrics: str = "", with_any_key: bool = False
) -> AsyncIterator[Temporal]:
    """`with_any_key` is for a command that reads nothing sealed, and must not fail for want of the history key."""
    runtime, key = _runtime(metrics), session.settings.history_key
    try:
        if config := cluster_config(session):
            client = await _connect(config, runtime, key)
            if not with_any_key:
                await check_key(client, None)
            yield Temporal(client, session.settings.temporal_ui_url)
        else:
            async with embedded_server(session.settings, ports) as server:
                client = await _connect({"target_host": server.ports.address}, runtime, key)
                client = await _with_embedded_key(client, server, key, with_any_key=with_any_key)
                # A link would be dead by the time it is read if the server ends with this command.
                yield Temporal(client, server.ui_url if server.was_running else "", server)
    except RPCError as error:
        raise Failure(f"Temporal could not answer ({error.status.name}): {error.message}") from None


async def _with_embedded_key(client: Client, server: Embedded, key: SecretStr | None, *, with_any_key: bool) -> Client:
    try:
        if not (key or embedded_key(server.folder) or await key_in_use(client)):
            make_embedded_key(server.folder)
        client = Client(client.service_client, **client_options(key or embedded_key(server.folder)))
        await check_key(client, server.folder)
        await seal_namespace(client)
    except UserError:
        if not with_any_key:
            raise
    return client


def _runtime(metrics: str) -> Runtime:
    core_log = LoggingConfig(
        TelemetryFilter("WARN", "ERROR"), LogForwardingConfig(logging.getLogger("temporalio.core"))
    )
    prometheus = PrometheusConfig(metrics, durations_as_seconds=True) if metrics else None
    try:
        return Runtime(telemetry=TelemetryConfig(logging=core_log, metrics=prometheus, metric_prefix=None))
    except (RuntimeError, ValueError) as error:
        raise UserError(f"Cannot serve metrics on {metrics}: {error}. Choose another --metrics-address.") from None


async def _connect(config: ClientConnectConfig, runtime: Runtime, key: SecretStr | None) -> Client:
    address = config["target_host"]
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            client = await Client.connect(**config, **client_options(key), runtime=runtime)
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except RPCError as error:
        is_missing = error.status == RPCStatusCode.NOT_FOUND
        advice = "TEMPORAL_NAMESPACE" if is_missing else "TEMPORAL_API_KEY and the TLS settings"
        raise UserError(f"Temporal at {address} says: {error.message.rstrip('.')}. Check {advice}.") from None
    except (RuntimeError, ValueError, TimeoutError) as error:
        logging.getLogger(__name__).debug("Connecting failed: %s", error)
        raise UserError(
            f"Cannot reach Temporal at {address}. Check that it runs, and that TEMPORAL_ADDRESS (HOST:PORT) and the "
            "TLS settings are right; without that variable Regreen starts a server of its own."
        ) from None
    return client
