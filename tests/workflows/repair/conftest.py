"""Real repairs: Temporal, git, the sandbox and the installs are real, and GitHub and Gemini are the stand-ins."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

import pytest
from temporalio.client import Client

from activities.settings.loading import LocalSettings
from regreen.names import Queues, repair_id, triage_id
from regreen.records.messages import RepairRequest, RepairResult
from regreen.settings.policy import parse_flags
from regreen.triage.report import TriageRequest
from tests.support.broken_update import REPO
from tests.support.fake_repair import FakeRepair
from worker import running_workers
from workflows.repair.pull_request import RepairPullRequest
from workflows.triage import TriageRepository


@pytest.fixture(scope="session")
def _package_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def settings(_package_cache):
    return LocalSettings(cache_dir=_package_cache, write_interval=timedelta(0))


@dataclass
class Regreen:
    client: Client

    async def start(self, **request):
        """Starts a repair of PR 1 as `retry` would, without asking triage."""
        flags = parse_flags(request.pop("flags", {}))
        return await self.client.start_workflow(
            RepairPullRequest.run,
            RepairRequest(repo=REPO, number=1, flags=flags, **request),
            id=repair_id(REPO, 1),
            task_queue=Queues().triage,
        )

    async def repair(self, **request):
        return await (await self.start(**request)).result()

    async def scan(self, **flags):
        """What a pass decides about PR 1. It does not wait for a repair."""
        request = TriageRequest(repo=REPO, flags=parse_flags(flags))
        report = await self.client.execute_workflow(
            TriageRepository.run, request, id=triage_id(REPO), task_queue=Queues().triage
        )
        assert not report.problem
        return report.pulls[0]

    async def scan_and_repair(self, **flags):
        decided = await self.scan(**flags)
        assert decided.repair_id, decided.reason
        return await self.running.result()

    @property
    def running(self):
        return self.client.get_workflow_handle(repair_id(REPO, 1), result_type=RepairResult)

    async def reaches(self, doing):
        while doing not in (progress := await self.running.query(RepairPullRequest.progress)).reason:
            assert progress.outcome is None, progress.reason
            await asyncio.sleep(0.1)


@pytest.fixture
async def regreen(temporal, stand_ins):
    stand_ins.set_policy(settle_time="0")
    async with running_workers(temporal, lambda: stand_ins.settings, Queues()):
        yield Regreen(temporal)


@pytest.fixture
def fake(monkeypatch):
    return FakeRepair(monkeypatch)
