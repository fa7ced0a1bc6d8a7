"""What `rehearse` and `demo` share: the real workflows, on a throwaway server, against the stand-ins."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from rich import box
from rich.table import Table
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle

from activities.temporal.pause import if_found
from activities.temporal.runs import a_few_at_once, result_so_far, start_pass
from commands.runtime.server import LOOPBACK, throwaway_server
from commands.terminal.output import Failure, text
from regreen.names import Queues, repair_id
from regreen.records.messages import RepairResult
from regreen.triage.report import TriageReport, TriageRequest
from rehearsal.github.state import Pull, Repository
from rehearsal.stand_ins import StandIns
from rehearsal.totals import PullTotals, Totals, totals_of
from worker import TRIAGE_SLOTS, running_workers

Repair = WorkflowHandle[Any, RepairResult]
_COUNTS = {
    "rebase_requests": "Rebases",
    "reruns": "Re-runs",
    "pushes": "Pushes",
    "reverts": "Reverts",
    "attempts": "Attempts",
}


class Rehearsal:
    def __init__(self, stand_ins: StandIns, client: Client) -> None:
        self.stand_ins = stand_ins
        self.client = client
        self.repos = list(stand_ins.github.repos.values())
        # Of the current scan, and filled in as it goes.
        self.reports: dict[Repository, TriageReport] = {}
        self.running: dict[Pull, Repair] = {}
        self.results: dict[Pull, RepairResult] = {}
        # Of all scans.
        self.repairs: dict[Pull, dict[str, RepairResult]] = defaultdict(dict)  # by run id
        self._reasons: dict[Pull, str] = {}

    @property
    def pulls(self) -> list[Pull]:
        return [pull for repo in self.repos for pull in list(repo.pulls.values())]

    async def scan(self) -> None:
        """One pass over every repository, and then its repairs. CI has ended before it begins."""
        self.reports, self.results = {}, {}
        await asyncio.to_thread(self.stand_ins.github.actions.wait)
        try:
            await a_few_at_once(map(self._triage, self.repos), TRIAGE_SLOTS)
            await asyncio.gather(*map(self._await_repair, list(self.running)))
        except WorkflowFailureError as error:
            raise Failure(f"A workflow failed: {error.cause}") from None

    def totals(self) -> Totals:
        pulls = (
            totals_of(self.stand_ins, pull).but(
                reason=self._reasons.get(pull, ""),
                repairs=len(self.repairs[pull]),
                awaits_approval=any(each.awaits_approval for each in [*self.repairs[pull].values()][-1:]),
            )
            for pull in self.pulls
        )
        return Totals(github_requests=len(self.stand_ins.github.requests), pulls=tuple(pulls))

    async def _triage(self, repo: Repository) -> None:
        report = await (await start_pass(self.client, TriageRequest(repo=repo.name), Queues())).result()
        self._reasons |= dict.fromkeys(repo.open_pulls, report.problem or "The pass did not list it.")
        self._reasons |= {repo.pulls[pull.number]: pull.reason for pull in report.pulls}
        self._reasons |= {repo.pulls[stop.number]: stop.reason for stop in report.stops}
        for pull in list(repo.pulls.values()):
            if repair := await self._new_repair(pull):
                self.running[pull] = repair
        self.reports[repo] = report

    async def _new_repair(self, pull: Pull) -> Repair | None:
        """Asks Temporal, so that a repair counts even if the report leaves it out."""
        workflow_id = repair_id(pull.repo.name, pull.number)
        run = await if_found(self.client.get_workflow_handle(workflow_id).describe())
        if run is None or ((known := self.repairs[pull].get(run.run_id)) and not known.awaits_approval):
            return None
        return self.client.get_workflow_handle(workflow_id, run_id=run.run_id, result_type=RepairResult)

    async def _await_repair(self, pull: Pull) -> None:
        repair = self.running[pull]
        result = self.results[pull] = self.repairs[pull][str(repair.run_id)] = await _result_of(repair)
        self._reasons[pull] = result.reason
        del self.running[pull]


async def _result_of(repair: Repair) -> RepairResult:
    """A scan does not wait for a person's approval."""
    ending = asyncio.create_task(repair.result())
    try:
        while not (await asyncio.wait([ending], timeout=0.5))[0]:
            if waiting := await result_so_far(repair):
                return waiting
        return ending.result()
    finally:
        ending.cancel()


@asynccontextmanager
async def rehearsing(stand_ins: StandIns, ui_port: int | None = None) -> AsyncIterator[Rehearsal]:
    for name in ("no_proxy", "NO_PROXY"):  # an office's proxy could not reach the stand-ins
        os.environ[name] = f"{os.environ.get(name) or os.environ.get(name.swapcase(), 'localhost')},{LOOPBACK}"
    async with (
        throwaway_server(stand_ins.settings, ui_port=ui_port) as client,
        running_workers(client, lambda: stand_ins.settings, Queues()),
    ):
        yield Rehearsal(stand_ins, client)


def totals_table(pulls: tuple[PullTotals, ...]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", collapse_padding=True)
    table.add_column("Pull request", style="bold", overflow="fold")
    for heading in ("Merged", *_COUNTS.values(), "Model\ncalls"):  # so that it fits 80 columns
        table.add_column(heading, justify="right")
    for pull in pulls:
        merged = "yes" if pull.merged else "queued" if pull.queued else ""
        cells = (merged, *(getattr(pull, name) for name in _COUNTS), pull.model_calls)
        table.add_row(text(f"{pull.repo}#{pull.number}"), *(text(cell) if cell else text("·", "dim") for cell in cells))
    return table
