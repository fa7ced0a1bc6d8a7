"""Seals every payload with AES-GCM, for one workflow id, so that others on Temporal can neither read nor forge it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import SecretStr
from temporalio import client as sdk
from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import (
    ActivitySerializationContext,
    DataConverter,
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
    SerializationContext,
    WithSerializationContext,
)

from activities.temporal.key import HistoryKey
from regreen.values import UserError

# Names in a payload's metadata.
PUBLIC = "regreen-public"  # it is to be stored as it is
# Inside the seal: what it was made for, unless as a workflow's input. Anyone can copy a sealed payload, and a
# pass's report would otherwise do as a request with no brakes.
PURPOSE = "regreen-purpose"
_WORKFLOW = "regreen-workflow"
_KEY = "encryption-key-id"

_ENCODING = b"binary/encrypted"
_NONCE_BYTES = 12
_SCHEDULED_AT = re.compile(r"-\d{4}-\d\d-\d\dT[\d:]+Z$")  # a Schedule adds this to the id of each run


class WrongKey(UserError):
    def __init__(self) -> None:
        super().__init__(
            "Temporal holds data that this history key does not open: it was sealed with another key, or altered. "
            "Set REGREEN_HISTORY_KEY to the key that sealed it."
        )


def input_of(activity_type: str) -> bytes:
    return f"input of {activity_type}".encode()


def output_of(activity_type: str) -> bytes:
    return f"output of {activity_type}".encode()


def is_sealed(payload: Payload) -> bool:
    return payload.metadata.get("encoding") == _ENCODING


@dataclass(frozen=True)
class SealingCodec(PayloadCodec, WithSerializationContext):
    """It lets unsealed payloads through, so that commands can show what was stored before there was a key."""

    key: HistoryKey
    workflow_id: str = ""  # if empty, it opens the payloads of any workflow
    activity_type: str = ""  # set only where the activity runs

    def with_context(self, context: SerializationContext) -> Self:
        # The workflow's side does not know an activity's id.
        running = isinstance(context, ActivitySerializationContext) and context.activity_id and context.activity_type
        workflow_id = _SCHEDULED_AT.sub("", getattr(context, "workflow_id", None) or "")
        return replace(self, workflow_id=workflow_id, activity_type=running or "")

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [payload if PUBLIC in payload.metadata else self.seal(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self.open(payload) if is_sealed(payload) else payload for payload in payloads]

    def seal(self, payload: Payload) -> Payload:
        purpose = {PURPOSE: output_of(self.activity_type)} if self.activity_type else {}
        inner = Payload(metadata={**payload.metadata, **purpose}, data=payload.data)
        nonce, workflow_id = os.urandom(_NONCE_BYTES), self.workflow_id.encode()
        return Payload(
            metadata={"encoding": _ENCODING, _KEY: self.key.id.encode(), _WORKFLOW: workflow_id},
            data=nonce + AESGCM(self.key.secret).encrypt(nonce, inner.SerializeToString(), workflow_id),
        )

    def open(self, payload: Payload) -> Payload:
        sealed_for = payload.metadata.get(_WORKFLOW, b"")
        if self.workflow_id and sealed_for != self.workflow_id.encode():
            raise WrongKey
        nonce, data = payload.data[:_NONCE_BYTES], payload.data[_NONCE_BYTES:]
        try:
            return Payload.FromString(AESGCM(self.key.secret).decrypt(nonce, data, sealed_for))
        except (InvalidTag, ValueError):
            raise WrongKey from None


def client_options(key: SecretStr | None) -> dict[str, Any]:
    """For `Client.connect`. Without a key nothing is sealed."""
    if key is None:
        return {"data_converter": pydantic_data_converter, "interceptors": []}
    converter = replace(
        pydantic_data_converter,
        payload_codec=SealingCodec(HistoryKey(key)),
        failure_converter_class=DefaultFailureConverterWithEncodedAttributes,  # a message can quote a test's output
    )
    return {"data_converter": converter, "interceptors": [_PublicSummaries()]}


def codec_of(converter: DataConverter) -> SealingCodec | None:
    return converter.payload_codec if isinstance(converter.payload_codec, SealingCodec) else None


class _PublicSummaries(sdk.Interceptor):
    """The SDK would seal a summary like any other payload, unless it is handed one that is encoded already."""

    def intercept_client(self, next: sdk.OutboundInterceptor) -> sdk.OutboundInterceptor:  # noqa: A002
        return _Outbound(next)


class _Outbound(sdk.OutboundInterceptor):
    async def start_workflow(self, input: sdk.StartWorkflowInput) -> sdk.WorkflowHandle[Any, Any]:  # noqa: A002
        _encode_summary(input)
        return await super().start_workflow(input)

    async def start_update_with_start_workflow(
        self,
        input: sdk.StartWorkflowUpdateWithStartInput,  # noqa: A002
    ) -> sdk.WorkflowUpdateHandle[Any]:
        _encode_summary(input.start_workflow_input)
        return await super().start_update_with_start_workflow(input)

    async def create_schedule(self, input: sdk.CreateScheduleInput) -> sdk.ScheduleHandle:  # noqa: A002
        _encode_summary(input.schedule.action)
        return await super().create_schedule(input)


def _encode_summary(start: Any) -> None:
    if isinstance(start.static_summary, str):
        start.static_summary = pydantic_data_converter.payload_converter.to_payload(start.static_summary)
