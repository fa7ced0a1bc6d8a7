"""`status`: a few list queries, whatever the size of the fleet, and none that needs a worker."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio.client import (
    Client,
    ScheduleActionExecutionStartWorkflow,
    ScheduleListDescription,
    WorkflowExecution,
    WorkflowExecutionStatus,
    WorkflowFailureError,
)

from activities.temporal.codec import WrongKey
from activities.temporal.mode import fleet_flags
from activities.temporal.runs import REPAIR, TRIAGE, a_few_at_once, cause_of, count_workers, find_runs
from activities.temporal.schedules import fires, list_schedules, read_owner, read_repository
from activities.temporal.stalls import MAX_DESCRIBED, find_stalls
from commands.runtime.connection import Temporal, open_temporal
from commands.runtime.session import Session
from commands.terminal.output import Exit, print_json, working
from commands.terminal.reports import print_overview
from regreen.fleet import outlook, overview
from regreen.fleet.mode import Controls
from regreen.fleet.notes import read_note
from regreen.fleet.overview import MEMO_KEY, Item, Need, Overview, WorkflowRun
from regreen.fleet.targets import Target, parse_target, target_of
from regreen.names import Kind, Queues, repair_id
from regreen.records.messages import RepairResult, Usage
from regreen.settings.worker import Settings
from regreen.triage.report import TriageReport

IDS_PER_QUERY = 200
# A pass that merged ran at least two activities, and so has more events than this. Idle passes are never listed.
SCAN_ONLY_EVENTS = 16
_UNFINISHED = (WorkflowExecutionStatus.FAILED, WorkflowExecutionStatus.TIMED_OUT)


async def status(session: Session, target: Target | None, window: timedelta, *, check: bool, as_json: bool) -> int:
    async with open_temporal(session) as temporal:
        with working("Reading the fleet"):
            found = await read_overview(temporal, session.settings, target, datetime.now(UTC) - window)
    if session.mistake:
        mistake = Item(subject="settings", kind=Need.SETTINGS, reason=session.mistake)
        found = found.but(needs_person=overview.by_urgency([mistake, *found.needs_person]))
    if as_json:
        print_json(found)
    else:
        print_overview(found, window)
    return Exit.NEEDS_PERSON if check and found.needs_person else 0


async def read_overview(temporal: Temporal, settings: Settings, target: Target | None, since: datetime) -> Overview:
    client, recent = temporal.client, f"(CloseTime >= '{since.isoformat()}' OR ExecutionStatus = 'Running')"
    schedules = await list_schedules(client, target and Target(owner=target.owner))
    schedules = [each for each in schedules if _concerns(target, target_of(each.id))]
    worth_listing = f"(HistoryLength > {SCAN_ONLY_EVENTS} OR TemporalScheduledById IS NULL)"
    latest, busy, repairs = await asyncio.gather(
        _latest_scheduled(temporal, schedules),
        _runs(temporal, target, f"WorkflowType = '{TRIAGE}' AND {recent} AND {worth_listing}"),
        _runs(temporal, target, f"WorkflowType = '{REPAIR}' AND {recent}"),
    )
    workers = {kind: await count_workers(client, Queues().of(kind)) for kind in Kind}
    watched = [target_of(each.id) for each in schedules if each.schedule and fires(each.schedule.spec)]
    older = await _older_repairs(temporal, overview.needs_in(latest + busy, repairs), repairs)
    notes = _notes(schedules)
    needs = [*overview.needs_in(latest + busy, repairs + older), *await _stalls(temporal, target)]
    needs += [note for note in notes if note.kind == Need.PAUSED]
    if missing := await _unserved(temporal, workers, is_watching=bool(watched)):
        needs.append(Item(subject="workers", kind=Need.NO_WORKER, reason=temporal.no_worker(missing)))
    readings, merges = outlook.last_readings(latest + busy), overview.merges_in(latest + busy + repairs, since)
    return Overview(
        dry_runs=tuple(outlook.dry_runs(readings, await _controls(client, watched), settings)),
        needs_person=overview.by_urgency(needs),
        would=tuple(outlook.would_do(readings)),
        waiting=tuple(
            outlook.waiting(readings, settled={item.subject for item in needs + merges if "#" in item.subject})
        ),
        backlog=outlook.backlog_in(readings),
        merges=tuple(merges),
        repairs=tuple(overview.repairs_in(repairs)),
        reused=tuple(overview.fixed_by_reuse(repairs)),
        resumes=tuple(note for note in notes if note.kind != Need.PAUSED and note.at and note.at >= since),
        usage=sum((run.repair.usage for run in repairs if run.repair), Usage()),
        since=since,
        watched=tuple(sorted(each.path for each in watched if each.name)),
        workers={str(kind): number for kind, number in workers.items()},
        ui_url=temporal.ui_url,
    )


async def _controls(client: Client, watched: list[Target]) -> dict[str, Controls]:
    """By repository. A watched owner's Schedule speaks for all of its own, or a large fleet would take minutes."""
    workers = Controls(fleet_flags=await fleet_flags(client))
    owners = {each.owner: await read_owner(client, each.owner) for each in watched if not each.name}
    found = {each.path: workers.but(owner=owners.get(each.owner, workers.owner)) for each in watched if each.name}

    async def add_its_own(repo: str) -> None:
        found[repo] = found[repo].but(repository=await read_repository(client, repo))

    alone = [
        repo for repo, controls in found.items() if not controls.owner.watch or controls.owner.watch.excludes(repo)
    ]
    await a_few_at_once(map(add_its_own, alone[:MAX_DESCRIBED]))
    return found


def _concerns(target: Target | None, scheduled: Target) -> bool:
    """An owner's pause concerns each of its repositories."""
    return target is None or target.covers(scheduled) or scheduled.covers(target)


async def _unserved(temporal: Temporal, workers: dict[Kind, int], *, is_watching: bool) -> list[Kind]:
    """A fleet that only merges has no repair worker, and that is no fault until a repair waits for one."""
    on_fleet = f"ExecutionStatus = 'Running' AND WorkflowType = '{REPAIR}' AND TaskQueue = '{Queues().triage}'"
    repairs = (await temporal.client.count_workflows(on_fleet)).count
    needed = {Kind.TRIAGE: is_watching or repairs, Kind.REPAIR: repairs}
    return [kind for kind in Kind if needed[kind] and not workers[kind]]


def _notes(schedules: list[ScheduleListDescription]) -> list[Item]:
    """Each Schedule's last pause or resume."""
    states = {target_of(each.id).path: each.schedule.state for each in schedules if each.schedule}
    return [
        Item(subject=subject, kind=Need.PAUSED if state.paused else "resumed", **dict(read_note(state.note or "")))
        for subject, state in states.items()
    ]


async def _stalls(temporal: Temporal, target: Target | None) -> list[Item]:
    return [
        Item(
            subject=str(target_of(stall.workflow_id)),
            kind=stall.kind,
            reason=stall.reason,
            workflow_url=temporal.link(stall.workflow_id, stall.run_id),
            at=stall.started,
        )
        for stall in await find_stalls(temporal.client, target)
    ]


async def _latest_scheduled(temporal: Temporal, schedules: list[ScheduleListDescription]) -> list[WorkflowRun]:
    """Each Schedule's last two runs, as the last may not have finished."""
    actions = (done.action for each in schedules if each.info for done in each.info.recent_actions[-2:])
    ids = [action.workflow_id for action in actions if isinstance(action, ScheduleActionExecutionStartWorkflow)]
    return await _runs_of(temporal, ids)


async def _older_repairs(temporal: Temporal, needs: list[Item], recent: list[WorkflowRun]) -> list[WorkflowRun]:
    """A fix can wait for its review far longer than `--since` looks back."""
    pulls = map(parse_target, {item.subject for item in needs} - {run.subject for run in recent})
    return await _runs_of(temporal, [repair_id(pull.path, pull.number) for pull in pulls if pull.number])


async def _runs_of(temporal: Temporal, ids: list[str]) -> list[WorkflowRun]:
    batches = ("', '".join(ids[start : start + IDS_PER_QUERY]) for start in range(0, len(ids), IDS_PER_QUERY))
    found = await a_few_at_once(_runs(temporal, None, f"WorkflowId IN ('{batch}')") for batch in batches)
    return [run for runs in found for run in runs]


async def _runs(temporal: Temporal, target: Target | None, condition: str) -> list[WorkflowRun]:
    runs = []
    for listed in await find_runs(temporal.client, target, condition):
        with suppress(WrongKey):  # left by a key that was lost, or by someone else
            runs.append(await read_run(temporal, listed))
    return runs


async def read_run(temporal: Temporal, listed: WorkflowExecution) -> WorkflowRun:
    is_repair = listed.workflow_type == REPAIR
    return WorkflowRun(
        subject=str(target_of(listed.id)),
        started=listed.start_time,
        closed=listed.close_time,
        trouble=await _trouble(temporal, listed),
        link=temporal.link(listed.id, listed.run_id),
        report=None if is_repair else await listed.memo_value(MEMO_KEY, None, type_hint=TriageReport),
        repair=await listed.memo_value(MEMO_KEY, None, type_hint=RepairResult) if is_repair else None,
    )


async def _trouble(temporal: Temporal, listed: WorkflowExecution) -> str:
    if listed.status in _UNFINISHED:
        try:
            await temporal.client.get_workflow_handle(listed.id, run_id=listed.run_id).result()
        except WorkflowFailureError as error:
            return cause_of(error)
    return ""
