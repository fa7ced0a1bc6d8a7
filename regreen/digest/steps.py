"""Reads a log in one pass, keeping a bounded memory of each step. Output with no steps is one step."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from regreen.digest.cleaning import shorten
from regreen.digest.signs import FOREIGN, LEADING_FRAME, TRAILING_FRAME, Sign, sign_of, unwrap

_LONGEST_LINE = 1_000
_STEPS_KEPT = 16
_EDGE_LINES = 250  # at the start and at the end of a step
_GROUPS_AT_EACH_END = 150
_EXAMPLES = 6
_LINES_AFTER = 40

_STEP_START = "##[group]Run "
STEP_SETTINGS = ("shell: ", "with:", "env:")
_CLEAN_UP = ("Post job cleanup.", "Cleaning up orphan processes")
_STEP_FAILED = re.compile(r"##\[error\](?:Process completed with|The (?:operation was|job|runner|action)\b)")
_SOURCE_FOLLOWS = re.compile(r'^File "|:\d+: in ')
_JOB_FACTS = ("Complete job name: ", "Secret source: Dependabot", "Secret source: None")
_NO_DIGITS = str.maketrans("", "", "0123456789")
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|\b[0-9a-f-]{12,}| \(?\d[\d.]* ?m?s\)?$")  # addresses, ids and durations


class Line(NamedTuple):
    number: int
    text: str
    sign: Sign = Sign.PLAIN


@dataclass
class Event:
    """A line that tells of trouble, with its surroundings."""

    line: Line
    frames: tuple[Line, ...]  # the project's own, that led here
    before: tuple[Line, ...]  # the test's heading, and the lines just above
    after: list[Line] = field(default_factory=list)

    @cached_property
    def gist(self) -> list[str]:
        return [_INCIDENTAL.sub("", line.text.strip()) for line in (*self.frames[-2:], self.line)]


@dataclass
class Group:
    """Lines that differ only in their numbers."""

    examples: list[Event] = field(default_factory=list)
    count: int = 0


class Groups:
    """When there are too many, those in the middle go: the first tend to be the cause, and the last the verdict."""

    def __init__(self) -> None:
        self._first: dict[str, Group] = {}
        self._last: dict[str, Group] = {}

    def group_for(self, key: str) -> Group:
        has_room = key in self._first or len(self._first) < _GROUPS_AT_EACH_END
        group = (self._first if has_room else self._last).setdefault(key, Group())
        if len(self._last) > _GROUPS_AT_EACH_END:
            del self._last[next(iter(self._last))]
        return group

    def all(self) -> list[Group]:
        return [*self._first.values(), *self._last.values()]


class Step:
    def __init__(self, first_number: int) -> None:
        self.number = first_number  # of the next line; noise takes none, so it leaves no gap in the digest
        self.script: list[Line] = []  # the command, then its settings
        self.facts: list[Line] = []  # about the job
        self.verdict: Line | None = None  # the runner's word that this step failed
        self.has_annotation = False
        self.head: list[Line] = []
        self.tail: deque[Line] = deque(maxlen=_EDGE_LINES)
        self.groups = {sign: Groups() for sign in Sign}
        self._recent: deque[Line] = deque(maxlen=4)
        self._frames: deque[Line] = deque(maxlen=6)
        self._heading: list[Line] = []
        self._open: Event | None = None
        self._previous = ""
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
        words = unwrap(text)
        line = Line(self.number, text, sign_of(words))
        if line.sign is Sign.NOISE or self._is_deep_frame(words):
            return
        self.number += 1
        if text.startswith(_JOB_FACTS):
            self.facts = [*self.facts[:2], line]
        elif _STEP_FAILED.match(text):
            self.verdict = line._replace(sign=Sign.TOTAL)
        else:
            self._follow(self._in_context(line, words), words)
        self._previous = words

    def _in_context(self, line: Line, words: str) -> Line:
        if line.text.startswith("##[error]"):
            self.has_annotation = True
            return line if line.sign in (Sign.TEST, Sign.TOTAL) else line._replace(sign=Sign.ERROR)
        if words.startswith("E  "):  # pytest marks every line of a message, and only the first is the headline
            is_headline = not self._previous.startswith("E  ")
            has_own_error = sign_of(words[1:].lstrip()) is Sign.ERROR
            return line._replace(sign=Sign.ERROR if is_headline or has_own_error else Sign.PLAIN)
        return line

    def _follow(self, line: Line, words: str) -> None:
        key = words.translate(_NO_DIGITS)
        self._alike = self._alike + 1 if key == self._previous.translate(_NO_DIGITS) else 0
        if line.sign is not Sign.PLAIN:
            self._note(line, words)
        if self._alike >= _EXAMPLES:
            return
        if self._open and self._open.line is not line and len(self._open.after) < _LINES_AFTER:
            self._open.after.append(line)
        self._trace(line, words)
        self._recent.append(line)
        self.tail.append(line)
        if len(self.head) < _EDGE_LINES:
            self.head.append(line)

    def _is_deep_frame(self, words: str) -> bool:
        """Of a library's frames, only the one that threw is of use."""
        return bool(TRAILING_FRAME.match(words) and TRAILING_FRAME.match(self._previous) and FOREIGN.search(words))

    def _trace(self, line: Line, words: str) -> None:
        if line.sign in (Sign.TEST, Sign.HEADING):
            self._heading = [line]
            self._frames.clear()
        elif words.startswith("Traceback"):
            self._frames.clear()
        elif LEADING_FRAME.match(words) and not FOREIGN.search(words):
            if self._recent and self._recent[-1].text.startswith(">"):  # pytest's long form puts the source first
                self._frames.append(self._recent[-1])
            self._frames.append(line)
        elif self._frames and self._frames[-1].number == line.number - 1 and _SOURCE_FOLLOWS.search(self._previous):
            self._frames.append(line)

    def _note(self, line: Line, words: str) -> None:
        group = self.groups[line.sign].group_for(_INCIDENTAL.sub("", words).translate(_NO_DIGITS))
        group.count += 1
        event = Event(line, tuple(self._frames), (*self._heading, *self._recent))
        is_new = len(group.examples) < _EXAMPLES and event.gist not in (seen.gist for seen in group.examples)
        if is_new:
            group.examples.append(event)
        elif line.sign is Sign.TOTAL:
            group.examples[-1] = event  # a running count ends with the true one
        if line.sign in (Sign.TEST, Sign.HEADING, Sign.ERROR) or (line.sign is Sign.TOTAL and is_new):
            self._open = event if is_new else None


def read_steps(lines: Iterable[str]) -> list[Step]:
    steps = [Step(0)]
    in_script = False
    filled = (line if len(line) <= _LONGEST_LINE else shorten(line, _LONGEST_LINE) for line in lines if line)
    for text, following in pairwise(chain(filled, [""])):
        if text in _CLEAN_UP or _starts_step(text, following):
            number = steps[-1].number + 1
            if len(steps) == _STEPS_KEPT:
                steps.remove(min(steps[1:], key=lambda step: step.blame))
            steps.append(Step(number))
            in_script = text not in _CLEAN_UP
        in_script = in_script and not text.startswith(("##[endgroup]", "##[error]"))
        if in_script:
            steps[-1].read_script(text)
        else:
            steps[-1].read(text)
    return steps


def _starts_step(text: str, following: str) -> bool:
    """A script can open a group called `Run …` as well, but only the runner goes on to echo the command or its settings."""
    return text.startswith(_STEP_START) and (
        following.startswith((*STEP_SETTINGS, "##[endgroup]")) or following.strip() == text[len(_STEP_START) :].strip()
    )
