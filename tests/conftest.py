"""Fixtures for all tests. One real Temporal server serves the session, and each test gets a namespace of its own."""

import os
import uuid
from datetime import timedelta

import hypothesis
import pytest
import pytest_asyncio
from google.protobuf.duration_pb2 import Duration
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client

from activities.settings.loading import LocalSettings
from activities.temporal.key import new_key
from regreen.names import Queues

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

_DEVELOPERS_OWN = ("REGREEN_", "GITHUB_", "GH_", "GEMINI_", "GOOGLE_", "TEMPORAL_")
_HISTORY_KEY = new_key()


@pytest.fixture(scope="session", autouse=True)
def _without_the_developers_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_DEVELOPERS_OWN)]:
            patch.delenv(name)
        patch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
        patch.setenv("REGREEN_HISTORY_KEY", _HISTORY_KEY.get_secret_value())
        yield


@pytest.fixture
def settings(tmp_path):
    """No credentials, and no state from another test."""
    return LocalSettings(cache_dir=tmp_path / "cache", write_interval=timedelta(0))


@pytest.fixture
def stand_ins(settings):
    """Both stand-ins, empty, and the settings that point at them."""
    from rehearsal.stand_ins import open_stand_ins

    with open_stand_ins(settings) as opened:
        yield opened


@pytest.fixture
def gemini():
    from rehearsal.gemini import GeminiStandIn

    with GeminiStandIn() as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def history_key():
    """Every test's client and `regreen` process seals with it."""
    return _HISTORY_KEY


@pytest.fixture
def queues():
    return Queues()


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def temporal_server(history_key):
    """A client for the namespace `default`, the only one that has our search attributes."""
    from commands.runtime.server import throwaway_server

    async with throwaway_server(LocalSettings(history_key=history_key)) as client:
        yield client


@pytest.fixture
async def temporal(temporal_server):
    """A client for an empty namespace, so ids and Schedules never clash between tests."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    request = RegisterNamespaceRequest(namespace=name, workflow_execution_retention_period=Duration(seconds=86_400))
    await temporal_server.workflow_service.register_namespace(request)
    return Client(**{**temporal_server.config(), "namespace": name})


@pytest.fixture
def temporal_environ(temporal):
    """The variables that point a `regreen` process at this test's namespace."""
    return {"TEMPORAL_ADDRESS": temporal.service_client.config.target_host, "TEMPORAL_NAMESPACE": temporal.namespace}
