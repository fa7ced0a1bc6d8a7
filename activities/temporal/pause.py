"""A Schedule's paused state is the one truth about a pause, so the UI's own Pause button works too."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from temporalio import activity
from temporalio.client import Client, ScheduleDescription
from temporalio.service import RPCError, RPCStatusCode

from activities.context import ask_temporal
from activities.faults import Paused
from regreen.fleet.notes import read_note
from regreen.names import discovery_id, owner_of, triage_id

_T = TypeVar("_T")


async def if_found(call: Awaitable[_T]) -> _T | None:
    try:
        return await call
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


async def describe_schedule(client: Client, schedule_id: str) -> ScheduleDescription | None:
    return await if_found(client.get_schedule_handle(schedule_id).describe())


async def pause_note(client: Client, repo: str) -> str | None:
    """Why the repository or its owner is paused; None when neither is."""
    schedules = await asyncio.gather(
        describe_schedule(client, triage_id(repo)), describe_schedule(client, discovery_id(owner_of(repo)))
    )
    states = (found.schedule.state for found in schedules if found)
    return next((read_note(state.note or "").reason for state in states if state.paused), None)


@activity.defn
def check_pause(repo: str) -> str | None:
    """Why the calling workflow may not write now; None when it may."""
    return rival_pass(repo) or ask_temporal(lambda client: pause_note(client, repo))


def rival_pass(repo: str) -> str | None:
    """A scheduled pass gives way to one that was started by hand."""
    is_scheduled_pass = activity.in_activity() and str(activity.info().workflow_id).startswith(f"{triage_id(repo)}-")
    if is_scheduled_pass and ask_temporal(lambda client: is_running(client, triage_id(repo))):
        return "A pass that was started by hand is running."
    return None


def raise_if_paused(repo: str) -> None:
    if repo and (note := check_pause(repo)) is not None:
        raise Paused(note)


async def is_running(client: Client, workflow_id: str) -> bool:
    found = await if_found(client.get_workflow_handle(workflow_id).describe())
    return found is not None and found.close_time is None
