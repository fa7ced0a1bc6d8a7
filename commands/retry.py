"""`retry`: a repair of one pull request now, with a fresh budget. It also releases held versions."""

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError

from activities.faults import Wait
from activities.temporal.attributes import are_registered, first_labels
from activities.temporal.mode import read_controls
from activities.temporal.owner_records import change_record, read_record
from activities.temporal.runs import REPAIR, awaited_patch, message_of, unless_ended
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.runtime.workers import RepairHandle, Workers, workers_for
from commands.terminal.output import Exit, Failure, print_json, say
from commands.terminal.reports import print_repair
from regreen.fleet.mode import Mode, mode_of
from regreen.fleet.targets import Target
from regreen.names import repair_id
from regreen.records.breakages import Breakages
from regreen.records.messages import Outcome, RepairRequest, RepairResult
from regreen.settings.policy import Flags
from regreen.text.wording import listing
from regreen.values import UserError

FIRST_STEP_TRIES = 5  # about 15 seconds


async def retry(session: Session, pull: Target, flags: Flags, *, as_json: bool) -> int:
    async with open_temporal(session) as temporal:
        flags = session.with_dry_run(pull.path, flags)
        mode = mode_of(pull.path, session.settings, await read_controls(temporal.client, pull.path), flags)
        if released := await release_versions(temporal.client, pull, mode):
            _print_release(released, as_json=as_json)
            return 0
        request = _request(pull, mode, flags)
        async with workers_for(session, temporal, pull, request.flags, needs_repairs=True) as workers:
            handle = await _start(workers, pull, request)
            result = await workers.follow_repair(handle, lambda: _give_up_if_github_is_down(workers.client, handle))
    if as_json:
        print_json(result)
    else:
        print_repair(result)
    return 0 if result.outcome == Outcome.FIXED or result.awaits_approval else Exit.FAILED


async def release_versions(client: Client, pull: Target, mode: Mode) -> RepairResult | None:
    """A result if it is a merge that broke its base, of which nothing is left to repair."""
    name, is_dry = str(pull).lower(), mode.policy.dry_run
    before = await read_record(client, Breakages, pull.owner)
    merge = next((each for each in before.merges if each.pull == name), None)
    if not is_dry:
        await change_record(
            client, Breakages, pull.owner, lambda held: held.without(name) if merge else held.sparing(name)
        )
    if merge is None:
        return None
    versions = listing(f"{each.name} {each.new}" for each in merge.versions) or "its update"
    reason = f"{'A dry run, so it did not release' if is_dry else 'Released'} {versions} for all of {pull.owner}."
    return RepairResult(repo=pull.path, number=pull.number, outcome=Outcome.SUPERSEDED, reason=reason, dry_run=is_dry)


def _print_release(result: RepairResult, *, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(result.reason)


def _request(pull: Target, mode: Mode, flags: Flags) -> RepairRequest:
    if not mode.policy.sandbox:
        raise UserError(f"The sandbox is off for {pull.path} (--no-sandbox), so nothing in it is repaired.")
    if mode.pause and not mode.policy.dry_run:
        raise UserError(f"{pull.path} is paused ({mode.pause.reason}). Resume it first.")
    return RepairRequest(repo=pull.path, number=pull.number, flags=flags, fresh_budget=True)


async def _start(workers: Workers, pull: Target, request: RepairRequest) -> RepairHandle:
    workflow_id = repair_id(pull.path, pull.number)
    try:
        return await workers.client.start_workflow(
            REPAIR,
            request,
            id=workflow_id,
            task_queue=workers.queues.triage,
            result_type=RepairResult,
            search_attributes=first_labels(pull.path, registered=await are_registered(workers.client)),
            static_summary=f"Retry `{pull}`",
        )
    except WorkflowAlreadyStartedError:
        handle = workers.client.get_workflow_handle(workflow_id, result_type=RepairResult)
        if await awaited_patch(run := await handle.describe()):
            await unless_ended(handle.terminate(reason="`regreen retry` asks for another fix."))
            return await _start(workers, pull, request)
        if not workers.is_fleet and run.task_queue == workers.queues.triage:
            return handle  # this same command was interrupted
        raise UserError(f"A repair of {pull} is running. Wait for it, or cancel it in the Temporal UI.") from None


async def _give_up_if_github_is_down(client: Client, handle: RepairHandle) -> None:
    """A repair waits out an outage for hours, which suits no one at a prompt. It reads before it writes."""
    for step in (await handle.describe()).raw_description.pending_activities:
        is_rate_limit = step.last_failure.application_failure_info.type == Wait.__name__
        if step.activity_type.name == "read_pull" and step.attempt >= FIRST_STEP_TRIES and not is_rate_limit:
            said = await message_of(client, step.last_failure)
            await unless_ended(handle.terminate(reason=said))
            raise Failure(f"{said.removeprefix('Unavailable: ')} Nothing was done.")
