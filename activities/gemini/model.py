"""The one place that calls Gemini."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from google import genai
from google.genai import errors, types
from temporalio import activity

from activities.context import current_settings
from activities.gemini.configs import FIXING, REVIEWING
from activities.gemini.service import connect, faults_the_request, raise_if_account_disabled, send
from regreen.records.messages import Usage
from regreen.repair.cost import usage_of_call
from regreen.settings.worker import Settings

LONGEST_REPLY = 32_768  # tokens, thinking included
SHORTEST_REPLY = 2_048  # with less room, a reply would only be cut off


@dataclass(frozen=True)
class Answer:
    """Either `content` is a whole reply, or `flaw` says what came instead."""

    usage: Usage
    content: types.Content | None = None
    flaw: str = ""
    is_final: bool = False  # the request itself was turned down, and would be again


class OutOfTokens(Exception):
    """The next call might exceed the allowance, so it was not made."""


def estimate_tokens(*pieces: types.Content | types.GenerateContentConfig) -> int:
    """On the high side: code runs at three to four bytes a token."""
    return sum(len(piece.model_dump_json(exclude_none=True).encode()) for piece in pieces) // 3


@dataclass(frozen=True)
class Model:
    client: genai.Client
    name: str

    def ask(
        self,
        contents: Sequence[types.Content],
        config: types.GenerateContentConfig,
        *,
        prompt_tokens: int,
        allowance: int,
    ) -> Answer:
        """One request. `prompt_tokens` is the caller's estimate, and the reply may use what that leaves."""
        if allowance - prompt_tokens < SHORTEST_REPLY:
            raise OutOfTokens
        limits = {"max_output_tokens": min(LONGEST_REPLY, allowance - prompt_tokens)}
        generate = partial(self.client.models.generate_content, model=self.name, contents=list(contents))
        try:
            response = send(partial(generate, config=config.model_copy(update=limits)))
        except errors.ClientError as error:
            # After a first reply the settings are proven, so the conversation is at fault: it may be too long.
            if len(contents) > 1 and faults_the_request(error):
                return Answer(Usage(), flaw=f"refused ({error.message})", is_final=True)
            raise
        usage = self._usage(response, prompt_tokens)
        self._measure(usage)
        raise_if_account_disabled(response)
        return _judge(response, usage)

    def _usage(self, response: types.GenerateContentResponse, prompt_tokens: int) -> Usage:
        """A reply that comes without counts was not free."""
        counts = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
        written = [candidate.content for candidate in response.candidates or () if candidate.content]
        return usage_of_call(
            self.name,
            datetime.now(UTC),
            input_tokens=counts.prompt_token_count or prompt_tokens,
            cached_tokens=counts.cached_content_token_count or 0,
            output_tokens=(counts.candidates_token_count or estimate_tokens(*written))
            + (counts.thoughts_token_count or 0),
        )

    def _measure(self, usage: Usage) -> None:
        meter = activity.metric_meter().with_additional_attributes({"model": self.name})
        meter.create_counter("regreen_model_calls", "Replies from the model").add(1)
        tokens = meter.create_counter("regreen_model_tokens", "Tokens billed, by kind")
        tokens.add(max(usage.input_tokens - usage.cached_tokens, 0), {"kind": "input"})
        tokens.add(usage.cached_tokens, {"kind": "cached"})
        tokens.add(usage.output_tokens, {"kind": "output"})


@contextmanager
def open_model(name: str) -> Iterator[Model]:
    with connect(current_settings()) as client:
        yield Model(client, name)


def check_model(settings: Settings, model: str) -> None:
    """For `doctor`: only real requests prove the key, the model's name, the quota, our tools and our schema."""
    short = {"max_output_tokens": 16, "http_options": types.HttpOptions(timeout=30_000)}  # milliseconds
    with connect(settings) as client:
        for config in (FIXING, REVIEWING):
            reply = client.models.generate_content(
                model=model, contents="Say OK.", config=config.model_copy(update=short)
            )
            raise_if_account_disabled(reply)


def _judge(response: types.GenerateContentResponse, usage: Usage) -> Answer:
    """The library raises nothing for any of these."""
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        return Answer(usage, flaw=f"blocked ({response.prompt_feedback.block_reason.value})", is_final=True)
    candidate = response.candidates[0] if response.candidates else types.Candidate()
    match candidate.finish_reason:
        case types.FinishReason.STOP if candidate.content and _says_something(candidate.content):
            return Answer(usage, candidate.content)
        case types.FinishReason.STOP | None:
            return Answer(usage, flaw="empty")
        case types.FinishReason.MAX_TOKENS | types.FinishReason.CONTINUATION:
            return Answer(usage, flaw="cut off for its length")
        case types.FinishReason.MALFORMED_FUNCTION_CALL:
            return Answer(usage, flaw="a malformed tool call")
        case reason:
            return Answer(usage, flaw=f"stopped ({reason.value})")


def _says_something(content: types.Content) -> bool:
    return bool(text_of(content).strip() or calls_in(content))


def text_of(content: types.Content) -> str:
    return "".join(part.text or "" for part in content.parts or () if not part.thought)


def calls_in(content: types.Content) -> list[types.FunctionCall]:
    return [part.function_call for part in content.parts or () if part.function_call]


def user_turn(text: str) -> types.Content:
    return types.Content(role="user", parts=[types.Part(text=text)])
