"""`triage`: start a pass now, wait for it and its repairs, and say what happened."""

import asyncio
import sys
import uuid
from contextlib import suppress
from typing import Any

from temporalio.client import (
    Client,
    ScheduleActionExecution,
    ScheduleActionExecutionStartWorkflow,
    ScheduleOverlapPolicy,
    WorkflowFailureError,
    WorkflowHandle,
)
from temporalio.exceptions import WorkflowAlreadyStartedError

from activities.github.owners import list_repositories
from activities.temporal.attributes import are_registered
from activities.temporal.mode import read_controls
from activities.temporal.pause import describe_schedule, if_found
from activities.temporal.runs import a_few_at_once, cause_of, end_if_unserved, start_pass
from activities.temporal.schedules import read_owner
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.runtime.workers import Workers, workers_for
from commands.terminal.output import Exit, Failure, confirm, print_json, say, tell, warn, working
from commands.terminal.progress import LOOK_SECONDS
from commands.terminal.reports import print_pass, repositories, spent
from regreen.fleet.fleet import OwnerWatch
from regreen.fleet.mode import mode_of
from regreen.fleet.overview import need_of
from regreen.fleet.targets import Target
from regreen.names import Kind, triage_id
from regreen.records.messages import RepairResult, Usage
from regreen.settings.policy import Flags
from regreen.triage.report import TriageReport, TriageRequest
from regreen.values import Frozen

PASSES_AT_ONCE = 16
TRIGGER_SECONDS = 120
_PassHandle = WorkflowHandle[Any, TriageReport]


class Pass(Frozen):
    report: TriageReport
    repairs: dict[int, RepairResult] = {}

    @property
    def failed(self) -> bool:
        return bool(self.report.problem) and not self.report.paused

    @property
    def needs_person(self) -> bool:
        report = self.report
        is_held = any(pull.needs_person for pull in report.pulls) or any(stop.needs_person for stop in report.stops)
        return is_held or any(map(need_of, self.repairs.values()))

    def as_json(self) -> dict[str, Any]:
        pulls = [{**dict(pull), "repair": self.repairs.get(pull.number)} for pull in self.report.pulls]
        return {**dict(self.report), "pulls": pulls}


async def triage(session: Session, target: Target, flags: Flags, *, yes: bool, check: bool, as_json: bool) -> int:
    async with open_temporal(session) as temporal:
        repos = [target.path] if target.name else await _repositories(session, temporal.client, target)
        requests = [TriageRequest(repo=repo, flags=session.with_dry_run(repo, flags)) for repo in repos]
        writing = sum(not request.flags.get("dry_run") for request in requests)
        if writing and not target.name and not yes and sys.stdin.isatty():
            confirm(f"Regreen will merge and push in {repositories(writing)} of {target}.")
        async with workers_for(session, temporal, target, session.with_dry_run(target.path, flags)) as workers:
            reports = await _all_passes(session, workers, target, requests)
            passes = await asyncio.gather(*(_with_repairs(workers, report) for report in reports))
    if as_json:
        print_json({"repositories": [each.as_json() for each in passes]})
    else:
        _print_passes(passes)
    if any(each.failed for each in passes):
        return Exit.FAILED
    return Exit.NEEDS_PERSON if check and any(each.needs_person for each in passes) else 0


async def _repositories(session: Session, client: Client, owner: Target) -> tuple[str, ...]:
    """A watched owner's filters hold here too."""
    watch = (await read_owner(client, owner.owner)).watch or OwnerWatch(owner=owner.owner)
    with working(f"Listing the repositories of {owner}"):
        selection = watch.select(await session.ask_github(list_repositories, owner.owner))
    if not selection.repos:
        warn(f"{owner} has no repository that these credentials can see, forks and archived ones aside.")
    return selection.repos


async def _all_passes(
    session: Session, workers: Workers, target: Target, requests: list[TriageRequest]
) -> list[TriageReport]:
    labelled = await are_registered(workers.client)
    reports: list[TriageReport] = []

    async def one_pass(request: TriageRequest) -> None:
        try:
            reports.append(await _pass(session, workers, request, labelled, explains=bool(target.name)))
        except (WorkflowFailureError, Failure) as error:
            reports.append(TriageReport(repo=request.repo, problem=cause_of(error)))
        if not target.name:
            workers.progress.step(target.owner, f"{len(reports):,} of {repositories(len(requests))} done")

    await a_few_at_once(map(one_pass, requests), PASSES_AT_ONCE)
    workers.progress.done(target.owner)
    return sorted(reports, key=lambda report: report.repo)


async def _pass(
    session: Session, workers: Workers, request: TriageRequest, labelled: bool, *, explains: bool
) -> TriageReport:
    controls = await read_controls(workers.client, request.repo, beside_fleet=not workers.is_fleet)
    mode = mode_of(request.repo, session.settings.but(repo_errors={}), controls, request.flags)
    watch, is_dry = controls.repository.watch, mode.policy.dry_run
    if mode.pause and not is_dry:
        return TriageReport(repo=request.repo, paused=True, problem=f"Paused: {mode.pause.reason}")
    if is_dry and explains and not request.flags.get("dry_run"):
        tell(f"This is a dry run, because of {mode.source_of('dry_run')}.")
    if watch and not is_dry:
        await _scheduled_pass_ends(workers, request.repo)
    # A Schedule runs only with its own flags, and only on the fleet's queue.
    if watch and workers.is_fleet and request.flags.items() <= watch.flags.items():
        return await workers.follow(await _trigger(workers.client, request.repo), Kind.TRIAGE)
    request = request.but(flags=request.flags | {"dry_run": True}) if is_dry else request
    return await workers.follow(await _start(workers, request, labelled), Kind.TRIAGE)


async def _scheduled_pass_ends(workers: Workers, repo: str) -> None:
    found = await describe_schedule(workers.client, triage_id(repo))
    for action in found.info.running_actions if found else ():
        await _wait_for_end(workers, _handle_of(workers.client, action), repo)


async def _wait_for_end(workers: Workers, other: _PassHandle, repo: str) -> None:
    """A pass is safe to repeat, so one that waits for workers that have gone need not hold us up."""
    while (run := await if_found(other.describe())) and not run.close_time:
        workers.progress.step(repo, "Waiting for the pass that is already running")
        await asyncio.sleep(LOOK_SECONDS)
        await end_if_unserved(workers.client, run, "A newer pass takes over.")


async def _trigger(client: Client, repo: str) -> _PassHandle:
    """The Schedule's next run, which starts at once or after the one that is running."""
    schedule = client.get_schedule_handle(triage_id(repo))
    before = (await schedule.describe()).info.num_actions
    await schedule.trigger(overlap=ScheduleOverlapPolicy.BUFFER_ONE)
    for _ in range(TRIGGER_SECONDS * 10):
        if (info := (await schedule.describe()).info).num_actions > before:
            return _handle_of(client, info.recent_actions[-1].action)
        await asyncio.sleep(0.1)
    raise Failure("The Schedule has not started the pass yet. `regreen status` will have its result.")


async def _start(workers: Workers, request: TriageRequest, labelled: bool) -> _PassHandle:
    """The fixed id keeps out other passes by hand, and scheduled ones stop writing while it runs."""
    workflow_id = triage_id(request.repo)
    if request.flags.get("dry_run"):
        workflow_id += f"/dry-run-{uuid.uuid4().hex[:8]}"
    while True:
        with suppress(WorkflowAlreadyStartedError):
            return await start_pass(workers.client, request, workers.queues, labelled=labelled, workflow_id=workflow_id)
        await _wait_for_end(workers, workers.client.get_workflow_handle(workflow_id), request.repo)


def _handle_of(client: Client, action: ScheduleActionExecution) -> _PassHandle:
    assert isinstance(action, ScheduleActionExecutionStartWorkflow)
    run_id = action.first_execution_run_id
    return client.get_workflow_handle(action.workflow_id, run_id=run_id, result_type=TriageReport)


async def _with_repairs(workers: Workers, report: TriageReport) -> Pass:
    started = {pull.number: pull.repair_id for pull in report.pulls if pull.repair_id}
    results = zip(started, await asyncio.gather(*(_result_of(workers, name) for name in started.values())), strict=True)
    return Pass(report=report, repairs={number: result for number, result in results if result})


async def _result_of(workers: Workers, repair_id: str) -> RepairResult | None:
    """None for a repair that is someone else's, or that nobody works on."""
    handle = workers.client.get_workflow_handle(repair_id, result_type=RepairResult)
    if (await handle.describe()).task_queue != workers.queues.triage:
        return None
    try:
        return await workers.follow_repair(handle)
    except Failure as error:
        warn(str(error))
        return None


def _print_passes(passes: list[Pass]) -> None:
    shown = [
        each for each in passes if each.report.pulls or each.report.stops or each.report.problem or len(passes) == 1
    ]
    for position, each in enumerate(shown):
        if position:
            say()
        print_pass(each.report, each.repairs)
    if idle := len(passes) - len(shown):
        say(f"\n{repositories(idle)} had no pull request to look after.", "dim")
    usage = sum((result.usage for each in passes for result in each.repairs.values()), Usage())
    if usage.calls:
        say(f"\nSpent: {spent(usage)}. `regreen show OWNER/REPO#N` gives each attempt.", "dim")
