"""What is kept about an owner, each kind in a Schedule that never fires.

Unlike a workflow's state, that is read and changed with no worker.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from temporalio.client import Client, Schedule, ScheduleActionStartWorkflow, ScheduleDescription, ScheduleSpec

from activities.temporal.pause import describe_schedule
from activities.temporal.runs import PASS_TIME_LIMIT
from activities.temporal.schedule_changes import change_schedule
from activities.temporal.schedule_input import trusted_input
from regreen.names import breakages_id, lessons_id, outbox_id
from regreen.records.alerts import Outbox
from regreen.records.breakages import Breakages
from regreen.records.lessons import Lessons

_Record = TypeVar("_Record", Breakages, Lessons, Outbox)
_ID_OF = {Breakages: breakages_id, Lessons: lessons_id, Outbox: outbox_id}


async def read_record(client: Client, kind: type[_Record], owner: str) -> _Record:
    return await _record_in(kind, client, await describe_schedule(client, _ID_OF[kind](owner)))


async def change_record(
    client: Client, kind: type[_Record], owner: str, change: Callable[[_Record], _Record]
) -> _Record:
    """Returns the record as it was. Applying `change` twice must give the same as once."""
    name = _ID_OF[kind](owner)
    return await change_schedule(client, name, change, partial(_record_in, kind), partial(_holding, name))


async def _record_in(kind: type[_Record], client: Client, found: ScheduleDescription | None) -> _Record:
    return (trusted_input(client, found, kind) if found else None) or kind()


def _holding(name: str, record: Breakages | Lessons | Outbox) -> Schedule:
    """Nothing polls its queue."""
    action = ScheduleActionStartWorkflow(name, record, id=name, task_queue=name, execution_timeout=PASS_TIME_LIMIT)
    return Schedule(action=action, spec=ScheduleSpec())
