"""Whether a Schedule's input can be trusted: anyone who reaches Temporal can write one."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from temporalio.api.common.v1 import Payload
from temporalio.client import Client, ScheduleDescription

from activities.temporal.codec import PURPOSE, WrongKey, codec_of, is_sealed

_Input = TypeVar("_Input")


def trusted_input(client: Client, found: ScheduleDescription, kind: type[_Input]) -> _Input | None:
    """None if it was written without the history key, once there was one."""
    stored, has_key = _stored(found), codec_of(client.data_converter) is not None
    if is_sealed(stored):
        payload = _opened(client, found)
    else:
        payload = stored if not has_key or is_older_than_key(client, found) else None
    return client.data_converter.payload_converter.from_payload(payload, kind) if payload else None


def is_older_than_key(client: Client, found: ScheduleDescription) -> bool:
    codec, written = codec_of(client.data_converter), found.info.last_updated_at or found.info.created_at
    return codec is not None and written < codec.key.made


def has_seal(found: ScheduleDescription) -> bool:
    return is_sealed(_stored(found))


def needs_sealing(client: Client, found: ScheduleDescription) -> bool:
    return codec_of(client.data_converter) is not None and _opened(client, found) is None


def _opened(client: Client, found: ScheduleDescription) -> Payload | None:
    if codec := codec_of(client.data_converter):
        with suppress(WrongKey):
            opened = replace(codec, workflow_id=found.id).open(_stored(found))
            return None if PURPOSE in opened.metadata else opened
    return None


def _stored(found: ScheduleDescription) -> Payload:
    return next(iter(found.raw_description.schedule.action.start_workflow.input.payloads), Payload())
