"""Runs real triage passes against the stand-in. Repairs only start: what they do is tested with them."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.context import ActivityContextInterceptor
from activities.queues import ACTIVITIES
from regreen.names import Kind, Queues
from regreen.records.messages import RepairRequest
from regreen.settings.policy import parse_flags
from regreen.triage.report import TriageReport, TriageRequest
from workflows.triage import TriageRepository

RENOVATE = "renovate[bot]"
REBASE_BOX = " - [ ] <!-- rebase-check -->If you want to rebase/retry this PR, check this box\n"


def check(name="test", conclusion="success", **more):
    return {"name": name, "conclusion": conclusion, **more}


def apart(*pulls):
    """Each in a project of its own, so that no merge makes another's checks stale."""
    return [{"files": [f"service-{number}/requirements.txt"]} | pull for number, pull in enumerate(pulls)]


def renovate(old="1.0.0", new="1.0.1", box=REBASE_BOX, **more):
    body = f"| Package | Change |\n|---|---|\n| left-pad | `{old}` → `{new}` |\n\n---\n\n{box}"
    return {"author": RENOVATE, "title": f"Update dependency left-pad to {new}", "body": body, **more}


@workflow.defn(name="RepairPullRequest")
class EndlessRepair:
    @workflow.run
    async def run(self, request: RepairRequest) -> None:
        await workflow.wait_condition(lambda: False)


@dataclass
class Triage:
    client: Client
    queues: Queues

    async def start(self, repo, **flags):
        request = TriageRequest(repo=repo, flags=parse_flags(flags))
        return await self.client.start_workflow(
            TriageRepository.run, request, id=f"pass-{uuid.uuid4()}", task_queue=self.queues.triage
        )

    async def __call__(self, repo="acme/api", **flags) -> TriageReport:
        return await (await self.start(repo, **flags)).result()

    async def actions(self, repo="acme/api", **flags):
        report = await self(repo, **flags)
        assert not report.problem
        return [str(pull.action) for pull in report.pulls]

    async def end_repairs(self, reports):
        for workflow_id in {pull.repair_id for report in reports for pull in report.pulls} - {""}:
            await self.client.get_workflow_handle(workflow_id).terminate()


@asynccontextmanager
async def triaging(client, stand_ins):
    queues = Queues(prefix=uuid.uuid4().hex)
    with ThreadPoolExecutor(8) as threads:
        async with Worker(
            client,
            task_queue=queues.triage,
            workflows=[TriageRepository, EndlessRepair],
            activities=ACTIVITIES[Kind.TRIAGE],
            activity_executor=threads,
            max_concurrent_activities=8,
            interceptors=[ActivityContextInterceptor(lambda: stand_ins.settings, client)],
            workflow_runner=UnsandboxedWorkflowRunner(),
        ):
            yield Triage(client, queues)


def actions_taken(reports, writes):
    """In order, and without the ledger, which must be one comment."""
    kinds = ["rebase" if write.asks_rebase else {"review": "approve"}.get(write.kind, write.kind) for write in writes]
    started = [pull for report in reports for pull in report.pulls if pull.repair_id and pull.action != "wait"]
    is_held = any(pull.needs_person for report in reports for pull in report.pulls)
    if {"rebase", "rerun", "enqueue"} & set(kinds) or (is_held and "comment" in kinds):
        kinds.remove("comment")
    kinds = [kind for kind in kinds if not (is_held and kind == "edit_comment")]
    return " ".join(kinds + ["repair"] * len(started)) or "nothing"
