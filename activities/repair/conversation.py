"""An attempt's whole state, which is also its checkpoint."""

import json
import zlib
from collections.abc import Iterator
from typing import Self

from google.genai import types
from pydantic import BaseModel

from activities.gemini.model import Answer, calls_in, estimate_tokens, text_of, user_turn
from regreen.records.messages import MAX_TRANSCRIPT_CHARS, Usage
from regreen.text.wording import clip


class Conversation(BaseModel):
    """Turns are only ever appended, the model's untouched: Gemini's cache and its thought signatures need both."""

    turns: list[types.Content]
    patch: str
    evidence: list[str] = []  # the briefs of later failures, and what was read of upstream's
    sent_back: str = ""  # the last patch that `finish` refused
    usage: Usage = Usage()
    flaws: list[str] = []  # of the replies since the last sound one
    counted_turns: int = 0  # how many turns the last request held
    counted_tokens: int = 0  # and what Gemini counted for them

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls.model_validate_json(zlib.decompress(packed))

    def pack(self) -> bytes:
        return zlib.compress(self.model_dump_json(exclude_none=True).encode())

    @property
    def pending_calls(self) -> list[types.FunctionCall]:
        return calls_in(self.turns[-1])

    def prompt_tokens(self, config: types.GenerateContentConfig) -> int:
        return (self.counted_tokens or estimate_tokens(config)) + estimate_tokens(*self.turns[self.counted_turns :])

    def hear(self, answer: Answer) -> None:
        """A flawed reply is left out: half a tool call must not run, and the service refuses an empty turn."""
        self.usage += answer.usage
        self.counted_turns, self.counted_tokens = len(self.turns), answer.usage.input_tokens
        if answer.content:
            self.turns.append(answer.content)
        if not self.pending_calls:
            self.flaws.append(answer.flaw or "text without a tool call")
            self.turns.append(
                user_turn(f"Your reply was {self.flaws[-1]}. Go on with a small tool call, or with finish or give_up.")
            )

    def respond(self, results: list[dict[str, str]], flaw: str) -> None:
        self.flaws = [*self.flaws, flaw] if flaw else []
        parts = [
            types.Part(function_response=types.FunctionResponse(id=call.id, name=call.name, response=result))
            for call, result in zip(self.pending_calls, results, strict=True)
        ]
        self.turns.append(types.Content(role="user", parts=parts))

    def transcript(self) -> str:
        """For people. The brief is left out, since the repair's result has it."""
        entries = [entry for turn in self.turns[1:] for entry in _entries(turn)]
        room = max(MAX_TRANSCRIPT_CHARS // (len(entries) + 1) - 1, 200)
        return clip("\n".join(clip(entry, min(room, 3_000)) for entry in entries), MAX_TRANSCRIPT_CHARS)


def _entries(turn: types.Content) -> Iterator[str]:
    if text := text_of(turn).strip():
        yield f"{'model' if turn.role == 'model' else 'regreen'}: {text}"
    for part in turn.parts or ():
        if call := part.function_call:
            yield f"> {call.name} {json.dumps(call.args or {}, ensure_ascii=False)}"
        if result := part.function_response:
            yield from (f"< {result.name} {kind}:\n{text}" for kind, text in (result.response or {}).items())
