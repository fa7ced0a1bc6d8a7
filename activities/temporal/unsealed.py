"""What a worker does with a payload that is not sealed: it refuses it, unless it is a pause or older than the key.

The codec marks such a payload, and the converter refuses whatever is marked. Between the two, `_ScreenedWorkflow` lifts
the mark by the times that the server has recorded, which no client can set.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from google.protobuf.message import Message
from temporalio import activity, worker
from temporalio.api.common.v1 import Payload
from temporalio.bridge.proto.workflow_activation import WorkflowActivation, WorkflowActivationJob
from temporalio.bridge.proto.workflow_commands import WorkflowCommand
from temporalio.bridge.proto.workflow_completion import WorkflowActivationCompletion
from temporalio.client import Client
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import DataConverter

from activities.faults import Final
from activities.temporal.codec import PUBLIC, PURPOSE, SealingCodec, WrongKey, codec_of, input_of, is_sealed, output_of

_MARK = "regreen-unsealed"
_FOR_AN_ACTIVITY, _FOR_A_WORKFLOW = b"activity", b"workflow"
_UI_DETAILS = b"temporal.api.sdk.v1.WorkflowMetadata"
_INPUT_TO_A_WORKFLOW = (
    "start_child_workflow_execution",
    "continue_as_new_workflow_execution",
    "signal_external_workflow_execution",
)


class Unsealed(Final):
    def __init__(self) -> None:
        super().__init__(
            "Regreen refused input that was not sealed for this workflow with its history key. Use its commands, with "
            "the workers' REGREEN_HISTORY_KEY; for a Schedule, run `regreen watch` again."
        )


def wary_client(client: Client) -> Client:
    """For a worker and its activities."""
    config = client.config()
    config["data_converter"] = wary_converter(client.data_converter)
    return Client(**config)


def wary_converter(converter: DataConverter) -> DataConverter:
    codec = codec_of(converter)
    if codec is None:
        return converter
    return replace(converter, payload_codec=_MarkingCodec(codec.key), payload_converter_class=_RefusingConverter)


def screening(runner: worker.WorkflowRunner, converter: DataConverter) -> worker.WorkflowRunner:
    codec = codec_of(converter)
    return _ScreeningRunner(runner, codec.key.made) if codec else runner


class _MarkingCodec(SealingCodec):
    """It never raises: one bad signal in a history would stop that workflow for good."""

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._opened_or_marked(payload) for payload in payloads]

    def _opened_or_marked(self, payload: Payload) -> Payload:
        with suppress(WrongKey):
            opened, name = self.open(payload), self.activity_type
            if not name or opened.metadata.get(PURPOSE) in (input_of(name), output_of(name)):  # or its checkpoint
                return opened
        mark = _FOR_AN_ACTIVITY if self.activity_type and not is_sealed(payload) else _FOR_A_WORKFLOW
        return Payload(metadata={**payload.metadata, _MARK: mark}, data=payload.data)


@dataclass
class _Unscreened:
    """An activity's argument or checkpoint. Only the interceptor knows when the activity was scheduled."""

    value: Any


class _RefusingConverter(PydanticPayloadConverter):
    def from_payloads(self, payloads: Sequence[Payload], type_hints: list[type] | None = None) -> list[Any]:
        marks = [payload.metadata.get(_MARK) for payload in payloads]
        if _FOR_A_WORKFLOW in marks:
            raise Unsealed
        values = super().from_payloads(payloads, type_hints)
        return [_Unscreened(value) if mark else value for value, mark in zip(values, marks, strict=True)]


class ScreeningInterceptor(worker.Interceptor):
    """Goes first, so that nothing else meets an activity's unsealed input."""

    def intercept_activity(self, next: worker.ActivityInboundInterceptor) -> worker.ActivityInboundInterceptor:  # noqa: A002
        return _ScreenedActivity(next)


class _ScreenedActivity(worker.ActivityInboundInterceptor):
    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:  # noqa: A002
        checkpoint = activity.info().heartbeat_details
        if any(isinstance(each, _Unscreened) for each in (*input.args, *checkpoint)):
            codec = codec_of(activity.client().data_converter)
            assert codec
            assert isinstance(checkpoint, list)
            if activity.info().scheduled_time < codec.key.made:
                input.args, checkpoint[:] = _values(input.args), _values(checkpoint)
            elif any(isinstance(each, _Unscreened) for each in input.args):
                raise Unsealed
            else:
                checkpoint.clear()
        return await super().execute_activity(input)


def _values(items: Sequence[Any]) -> list[Any]:
    return [each.value if isinstance(each, _Unscreened) else each for each in items]


@dataclass
class _ScreeningRunner(worker.WorkflowRunner):
    runner: worker.WorkflowRunner
    key_made: datetime

    def prepare_workflow(self, defn: Any) -> None:
        self.runner.prepare_workflow(defn)

    def set_worker_level_failure_exception_types(self, types: Sequence[type[BaseException]]) -> None:
        self.runner.set_worker_level_failure_exception_types(types)

    def create_instance(self, det: worker.WorkflowInstanceDetails) -> Any:
        return _ScreenedWorkflow(self.runner.create_instance(det), self.key_made)


class _ScreenedWorkflow:
    """Stands between the codec and one run of a workflow. An interceptor would see values, and no longer payloads."""

    def __init__(self, instance: worker.WorkflowInstance, key_made: datetime) -> None:
        self._instance, self._key_made = instance, key_made
        self._activities: dict[int, tuple[str, bool]] = {}  # by number: its type, and whether it is older than the key

    def __getattr__(self, name: str) -> Any:
        return getattr(self._instance, name)

    def activate(self, activation: WorkflowActivation) -> WorkflowActivationCompletion:
        is_older = activation.timestamp.ToDatetime(UTC) < self._key_made
        for job in activation.jobs:
            self._screen(job, is_older=is_older)
        completion = self._instance.activate(activation)
        for command in completion.successful.commands:
            self._label(command, is_older=is_older)
        return completion

    def _label(self, command: WorkflowCommand, *, is_older: bool) -> None:
        """Tells the codec what each payload is for, and which ones the UI shows to everyone."""
        kind, purpose = str(command.WhichOneof("variant")), output_of("a workflow")
        body = getattr(command, kind)
        if kind in ("schedule_activity", "schedule_local_activity"):
            self._activities[body.seq], purpose = (body.activity_type, is_older), input_of(body.activity_type)
        if kind not in (*_INPUT_TO_A_WORKFLOW, "upsert_workflow_search_attributes"):
            for payload in payloads_in(body):
                payload.metadata[PURPOSE] = purpose
        answer = command.respond_to_query.succeeded.response
        details = [answer] if answer.metadata.get("messageType") == _UI_DETAILS else []
        for payload in (*payloads_in(command.user_metadata), *details):
            payload.metadata[PUBLIC] = b""

    def _screen(self, job: WorkflowActivationJob, *, is_older: bool) -> None:
        _mark_copied_input(job)
        if job.HasField("initialize_workflow"):
            start = job.initialize_workflow
            is_older = start.start_time.ToDatetime(UTC) < self._key_made
            if not is_older and any(_MARK in each.metadata for each in start.last_completion_result.payloads):
                del start.last_completion_result.payloads[:]  # a Schedule's last run before it was sealed
        elif job.HasField("resolve_activity"):
            activity_type, is_older = self._activities.pop(job.resolve_activity.seq, ("", is_older))
            resolution = job.resolve_activity.result
            result = resolution.completed.result
            if resolution.HasField("completed") and result.metadata.get(PURPOSE) != output_of(activity_type):
                result.metadata[_MARK] = _FOR_A_WORKFLOW
        elif job.signal_workflow.signal_name == "pause":
            is_older = True
            _drop_unreadable_reason(job)
        if is_older:
            for payload in payloads_in(job):
                if not is_sealed(payload):
                    payload.metadata.pop(_MARK, None)


def _mark_copied_input(job: WorkflowActivationJob) -> None:
    for payload in (*job.initialize_workflow.arguments, *job.signal_workflow.input, *job.do_update.input):
        if PURPOSE in payload.metadata:
            payload.metadata[_MARK] = _FOR_A_WORKFLOW


def _drop_unreadable_reason(pause: WorkflowActivationJob) -> None:
    """One that was sealed with another key, or for something else. The pause counts all the same."""
    if any(is_sealed(each) or PURPOSE in each.metadata for each in pause.signal_workflow.input):
        del pause.signal_workflow.input[:]


def payloads_in(value: Any) -> Iterator[Payload]:
    if isinstance(value, Payload):
        yield value
    elif isinstance(value, Message):
        for field, inner in value.ListFields():
            if field.message_type:
                is_map = field.message_type.GetOptions().map_entry
                for each in [inner] if isinstance(inner, Message) else inner.values() if is_map else inner:
                    yield from payloads_in(each)
