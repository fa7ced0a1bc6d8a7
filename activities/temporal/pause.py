"""A Schedule's paused state is the one truth about a pause, so the UI's own Pause button works too."""

import asyncio

from temporalio import activity
from temporalio.client import Client, ScheduleDescription
from temporalio.service import RPCError, RPCStatusCode

from activities.context import ask_temporal
from regreen.names import discovery_id, owner_of, triage_id


async def describe_schedule(client: Client, schedule_id: str) -> ScheduleDescription | None:
    try:
        return await client.get_schedule_handle(schedule_id).describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


async def pause_note(client: Client, repo: str) -> str | None:
    """Why the repository or its owner is paused; None when neither is."""
    schedules = await asyncio.gather(
        describe_schedule(client, triage_id(repo)), describe_schedule(client, discovery_id(owner_of(repo)))
    )
    states = (found.schedule.state for found in schedules if found)
    return next((state.note or "No reason was given." for state in states if state.paused), None)


@activity.defn
def check_pause(repo: str) -> str | None:
    return ask_temporal(lambda client: pause_note(client, repo))
