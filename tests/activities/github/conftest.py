import pytest

from tests.activities.github.harness import triaging


@pytest.fixture
def github(stage):
    return stage.github


@pytest.fixture
async def triage(temporal, stage):
    async with triaging(temporal, stage) as running:
        yield running
