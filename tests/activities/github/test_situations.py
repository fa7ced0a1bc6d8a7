"""Two passes over every situation, judged by what the stand-in saw written."""

import asyncio

import pytest
import pytest_asyncio

from activities.settings.loading import LocalSettings
from rehearsal.stand_ins import open_stand_ins
from tests.activities.github.harness import actions_taken, triaging
from tests.activities.github.situations import SITUATIONS


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def results(temporal_server, tmp_path_factory):
    with open_stand_ins(LocalSettings(cache_dir=tmp_path_factory.mktemp("cache"))) as stand_ins:
        async with triaging(temporal_server, stand_ins) as triage:

            async def play(name, situation):
                repo = stand_ins.github.add(f"situations/{name}", **situation["repo"])
                reports = [await triage(repo.name, **situation["policy"]) for _ in range(2)]
                await triage.end_repairs(reports)
                return name, (reports, [write for write in stand_ins.github.writes if write.repo == repo.name])

            return dict(await asyncio.gather(*(play(*each) for each in SITUATIONS.items())))


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(results, name):
    reports, writes = results[name]
    assert [report.problem for report in reports] == ["", ""]
    [pull] = reports[0].pulls
    assert actions_taken(reports, writes) == SITUATIONS[name]["expect"], pull.reason
    assert pull.reason
    assert SITUATIONS[name]["words"] in pull.reason
