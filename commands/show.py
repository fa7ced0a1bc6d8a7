"""`show`: one pull request's repair, in full."""

from contextlib import suppress
from datetime import timedelta

from temporalio.client import WorkflowExecution, WorkflowExecutionStatus, WorkflowQueryFailedError
from temporalio.service import RPCError

from activities.temporal.pause import if_found
from activities.temporal.runs import REPAIR, count_workers, find_runs
from commands.runtime.connection import Temporal, open_temporal
from commands.runtime.session import Session
from commands.status import read_run
from commands.terminal.output import print_json, warn
from commands.terminal.reports import print_repair
from regreen.fleet.targets import Target
from regreen.names import repair_id
from regreen.records.messages import RepairResult
from regreen.values import UserError

QUERY_TIMEOUT = timedelta(seconds=15)


async def show(session: Session, pull: Target, *, transcripts: bool, as_json: bool) -> None:
    async with open_temporal(session) as temporal:
        run = await _latest_run(temporal, pull)
        result = await _result_of(temporal, run)
        if not result.trials and (earlier := await _last_with_model_calls(temporal, pull, run)):
            # A later run may only have recalled a dry run, or found the attempts spent.
            paid_for = await _result_of(temporal, earlier)
            result = result.but(trials=paid_for.trials, brief=paid_for.brief, usage=paid_for.usage)
        link = temporal.link(run.id, run.run_id)
    state = run.status.name.lower() if run.status else "unknown"
    if as_json:
        print_json({**dict(result), "workflow_status": state, "workflow_url": link})
    else:
        print_repair(result, state=state, link=link, transcripts=transcripts)


async def _latest_run(temporal: Temporal, pull: Target) -> WorkflowExecution:
    run = await if_found(temporal.client.get_workflow_handle(repair_id(pull.path, pull.number)).describe())
    if run is None:
        raise UserError(
            f"Temporal has no repair of {pull}: there was none, or it is older than the history that is kept. "
            f"`regreen explain {pull}` says what a pass makes of it."
        )
    return run


async def _last_with_model_calls(
    temporal: Temporal, pull: Target, latest: WorkflowExecution
) -> WorkflowExecution | None:
    for listed in await find_runs(temporal.client, pull, f"WorkflowType = '{REPAIR}' AND WorkflowId = '{latest.id}'"):
        summary = (await read_run(temporal, listed)).repair
        if latest.close_time and listed.run_id != latest.run_id and summary and summary.usage.calls:
            return listed
    return None


async def _result_of(temporal: Temporal, run: WorkflowExecution) -> RepairResult:
    handle = temporal.client.get_workflow_handle(run.id, run_id=run.run_id, result_type=RepairResult)
    if run.status == WorkflowExecutionStatus.COMPLETED:
        result: RepairResult = await handle.result()
        return result
    if await count_workers(temporal.client, run.task_queue):
        with suppress(RPCError, WorkflowQueryFailedError):
            return RepairResult.model_validate(await handle.query("progress", rpc_timeout=QUERY_TIMEOUT))
    warn("Only a worker can give the attempts of a repair that has not completed, and none answers.")
    seen = await read_run(temporal, run)
    repo, _, number = seen.subject.partition("#")
    return seen.repair or RepairResult(repo=repo, number=int(number), reason=seen.trouble)
