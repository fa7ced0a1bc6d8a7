import pytest

from tests.activities.github.harness import triaging


@pytest.fixture
def github(stand_ins):
    return stand_ins.github


@pytest.fixture
async def triage(temporal, stand_ins):
    async with triaging(temporal, stand_ins) as running:
        yield running
