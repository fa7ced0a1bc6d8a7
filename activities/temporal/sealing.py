"""Which key a namespace is sealed with, and the one-time sealing of the Schedules that are older than the key."""

from contextlib import suppress

import structlog
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleSpec,
    ScheduleState,
)

from activities.temporal.codec import codec_of
from activities.temporal.pause import describe_schedule
from activities.temporal.runs import a_few_at_once, find_runs, unless_ended
from activities.temporal.schedules import list_schedules, seal_schedule

KEY_SCHEDULE = "history/key"


async def key_in_use(client: Client) -> str:
    """Its id; empty if no worker has sealed this namespace. It only catches mistakes: no trust rests on it."""
    found = await describe_schedule(client, KEY_SCHEDULE)
    return found.raw_description.schedule.action.start_workflow.workflow_id.rpartition("/")[2] if found else ""


async def seal_namespace(client: Client) -> None:
    """Safe to interrupt and to repeat: a Schedule that was written after the key was made is never taken on trust."""
    codec = codec_of(client.data_converter)
    if codec is None or await key_in_use(client):
        return
    if sealed := sum(
        await a_few_at_once(seal_schedule(client, each.id) for each in await list_schedules(client, None))
    ):
        # These were started with unsealed input, and would each be reported as a failure.
        since = f"StartTime > '{codec.key.made.isoformat()}' AND TemporalScheduledById IS NOT NULL"
        runs = await find_runs(client, None, f"ExecutionStatus = 'Running' AND {since}")
        ours = (run for run in runs if run.id.startswith(("triage/", "discover/")))
        handles = (client.get_workflow_handle(run.id, run_id=run.run_id) for run in ours)
        await a_few_at_once(unless_ended(each.terminate(reason="Its Schedule is being sealed.")) for each in handles)
        structlog.get_logger().info("Sealed the Schedules", schedules=sealed)
    never_run = ScheduleActionStartWorkflow("None", id=f"{KEY_SCHEDULE}/{codec.key.id}", task_queue="none")
    note = ScheduleState(note="This never fires. It names the key that Regreen seals this namespace with.")
    with suppress(ScheduleAlreadyRunningError):
        await client.create_schedule(KEY_SCHEDULE, Schedule(action=never_run, spec=ScheduleSpec(), state=note))
