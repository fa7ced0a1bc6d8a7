"""Reads a log in one pass, keeping a bounded memory of each step. Output with no steps is one step."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from regreen.digest.cleaning import shorten
from regreen.digest.line_kinds import LineKind, unwrap
from regreen.digest.shapes import Shape, message_of, shape_of, without_incidentals

_LONGEST_LINE = 1_000
_STEPS_KEPT = 16
_EDGE_LINES = 250  # at the start and at the end of a step
_GROUPS_AT_EACH_END = 150
_MOST_MESSAGES = 400
_EXAMPLES = 6
_LINES_AFTER = 40

_ANNOTATION = "##[error]"
_STEP_START = "##[group]Run "
STEP_SETTINGS = ("shell: ", "with:", "env:")
_CLEAN_UP = ("Post job cleanup.", "Cleaning up orphan processes")
_STEP_FAILED = re.compile(r"##\[error\](?:Process completed with|The (?:operation was|job|runner|action)\b)")
_SOURCE_FOLLOWS = re.compile(r'^File "|:: in ')  # in a shape's key, which has no digits
_JOB_FACTS = ("Complete job name: ", "Secret source: Dependabot", "Secret source: None")


class Line(NamedTuple):
    number: int
    text: str
    kind: LineKind = LineKind.PLAIN


@dataclass
class Event:
    """A line that tells of trouble, with its surroundings."""

    line: Line
    frames: tuple[Line, ...]  # the project's own, that led here
    before: tuple[Line, ...]  # the test's heading, and the lines just above
    after: list[Line] = field(default_factory=list)

    @cached_property
    def gist(self) -> list[str]:
        return [without_incidentals(line.text) for line in (*self.frames[-2:], self.line)]


@dataclass
class Group:
    """Lines that differ only in their numbers."""

    examples: list[Event] = field(default_factory=list)
    count: int = 0


class Groups:
    """Of too many, it keeps the first (the cause), the last (the verdict), and between them one of each message."""

    def __init__(self) -> None:
        self._kept: dict[str, Group] = {}
        self._last: dict[str, Group] = {}
        self._messages: set[str] = set()

    def group_for(self, key: str) -> Group:
        if group := self._kept.get(key) or self._last.get(key):
            return group
        if self._is_new_message(key) or len(self._kept) < _GROUPS_AT_EACH_END:
            return self._kept.setdefault(key, Group())
        if len(self._last) == _GROUPS_AT_EACH_END:
            del self._last[next(iter(self._last))]
        return self._last.setdefault(key, Group())

    def _is_new_message(self, key: str) -> bool:
        known = len(self._messages)
        if known < _MOST_MESSAGES:
            self._messages.add(message_of(key))
        return len(self._messages) > known

    def all(self) -> list[Group]:
        return [*self._kept.values(), *self._last.values()]


class LogStep:
    def __init__(self, first_number: int) -> None:
        self.number = first_number  # of the next line; noise takes none, so it leaves no gap in the digest
        self.script: list[Line] = []  # the command, then its settings
        self.facts: list[Line] = []  # about the job
        self.verdict: Line | None = None  # the runner's word that this step failed
        self.has_annotation = False
        self.head: list[Line] = []
        self.tail: deque[Line] = deque(maxlen=_EDGE_LINES)
        self.groups = {kind: Groups() for kind in LineKind}
        self._recent: deque[Line] = deque(maxlen=4)
        self._frames: deque[Line] = deque(maxlen=6)
        self._heading: list[Line] = []
        self._open: Event | None = None
        self._previous = Shape(LineKind.PLAIN)
        self._alike = 0

    @property
    def blame(self) -> int:
        """An action fails with only an annotation, but so are lines marked in steps that pass."""
        return 2 if self.verdict else int(self.has_annotation)

    def read_script(self, text: str) -> None:
        if len(self.script) < _EDGE_LINES:
            self.script.append(Line(self.number, text.removeprefix("##[group]")))
            self.number += 1

    def read(self, text: str) -> None:
        shape = shape_of(unwrap(text))
        # Of a library's frames, only the one that threw is of use.
        is_deep_frame = shape.is_foreign_frame and shape.is_trailing_frame and self._previous.is_trailing_frame
        if shape.kind is LineKind.NOISE or is_deep_frame:
            return
        line = Line(self.number, text, self._kind_in_context(text, shape))
        self.number += 1
        if text.startswith(_JOB_FACTS):
            self.facts = [*self.facts[:2], line]
        elif _STEP_FAILED.match(text):
            self.verdict = line._replace(kind=LineKind.TOTAL)
        else:
            self.has_annotation |= text.startswith(_ANNOTATION)
            self._follow(line, shape)
        self._previous = shape

    def _kind_in_context(self, text: str, shape: Shape) -> LineKind:
        if text.startswith(_ANNOTATION) and shape.kind not in (LineKind.TEST, LineKind.TOTAL):
            return LineKind.ERROR
        if shape.key.startswith("E  "):  # pytest marks every line of a message, and only the first is the headline
            is_headline = not self._previous.key.startswith("E  ")
            is_error = is_headline or shape_of(unwrap(text)[1:].lstrip()).kind is LineKind.ERROR
            return LineKind.ERROR if is_error else LineKind.PLAIN
        return shape.kind

    def _follow(self, line: Line, shape: Shape) -> None:
        self._alike = self._alike + 1 if shape.key == self._previous.key else 0
        if line.kind is not LineKind.PLAIN:
            self._note(line, shape.key)
        if self._alike >= _EXAMPLES:
            return
        if self._open and self._open.line is not line and len(self._open.after) < _LINES_AFTER:
            self._open.after.append(line)
        self._trace(line, shape)
        self._recent.append(line)
        self.tail.append(line)
        if len(self.head) < _EDGE_LINES:
            self.head.append(line)

    def _trace(self, line: Line, shape: Shape) -> None:
        if line.kind in (LineKind.TEST, LineKind.HEADING):
            self._heading = [line]
            self._frames.clear()
        elif shape.key.startswith("Traceback"):
            self._frames.clear()
        elif shape.is_own_leading_frame:
            if self._recent and self._recent[-1].text.startswith(">"):  # pytest's long form puts the source first
                self._frames.append(self._recent[-1])
            self._frames.append(line)
        elif self._previous.is_own_leading_frame and _SOURCE_FOLLOWS.search(self._previous.key):
            self._frames.append(line)

    def _note(self, line: Line, key: str) -> None:
        group = self.groups[line.kind].group_for(key)
        group.count += 1
        event = Event(line, tuple(self._frames), (*self._heading, *self._recent))
        is_new = len(group.examples) < _EXAMPLES and all(event.gist != seen.gist for seen in group.examples)
        if is_new:
            group.examples.append(event)
        elif line.kind is LineKind.TOTAL:
            group.examples[-1] = event  # a running count ends with the true one
        if line.kind in (LineKind.TEST, LineKind.HEADING, LineKind.ERROR) or (line.kind is LineKind.TOTAL and is_new):
            self._open = event if is_new else None


def read_steps(lines: Iterable[str]) -> list[LogStep]:
    steps = [LogStep(0)]
    in_script = False
    filled = (line if len(line) <= _LONGEST_LINE else shorten(line, _LONGEST_LINE) for line in lines if line)
    for text, following in pairwise(chain(filled, [""])):
        if text in _CLEAN_UP or _starts_step(text, following):
            number = steps[-1].number + 1
            if len(steps) == _STEPS_KEPT:
                steps.remove(min(steps[1:], key=lambda step: step.blame))
            steps.append(LogStep(number))
            in_script = text not in _CLEAN_UP
        in_script = in_script and not text.startswith(("##[endgroup]", _ANNOTATION))
        if in_script:
            steps[-1].read_script(text)
        else:
            steps[-1].read(text)
    return steps


def _starts_step(text: str, following: str) -> bool:
    """A script can open a group called `Run …` too, but only the runner then echoes the command or its settings."""
    return text.startswith(_STEP_START) and (
        following.startswith((*STEP_SETTINGS, "##[endgroup]")) or following.strip() == text[len(_STEP_START) :].strip()
    )
