"""Pairs the lines of two texts that are the same but for versions and checksums."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from regreen.diff.references import reference_in

CHECKSUM = re.compile(r"(?:sha\d{1,3}[:-]|h1:)[A-Za-z0-9+/]{32,}+={0,2}|[0-9a-fA-F]{32,}+")
_SHORT_COMMIT = r"(?=[0-9a-f]{0,30}\d)[a-f][0-9a-f]{6,30}+(?![\w.])"
_NUMBER = r"\d(?:[\w+*]|[.-](?=[\w*]))*+"
_OPERATOR = r"(?:[<>~!=]=|~>|[<^~]|(?<=\")=)[ ]?"
# A lone `>` or `=` is more often XML or an assignment than the start of a range.
_BOUND = rf"(?:{_OPERATOR}|(?<![A-Za-z0-9.]))v?{_NUMBER}|(?<=[a-z])(?=\d+\.\d|\d{{8}}){_NUMBER}"
_FURTHER_BOUND = rf"""(?:(?:, ?| |["'], ["'])(?:{_OPERATOR}|> ?)|(?: ?\|\|? ?| or )(?:{_OPERATOR})?)v?{_NUMBER}"""
_TOKEN = re.compile(
    rf"(?<![A-Za-z0-9])(?:(?:{CHECKSUM.pattern})(?![A-Za-z0-9])|{_SHORT_COMMIT})|(?:{_BOUND})(?:{_FURTHER_BOUND})*+"
)
_LINES_OF_CONTEXT = 6


@dataclass(frozen=True)
class Step:
    """One version or checksum that differs."""

    old: str
    new: str
    lead: str  # what stands before it on its line

    @property
    def is_checksum(self) -> bool:
        return bool(CHECKSUM.fullmatch(self.old) and CHECKSUM.fullmatch(self.new))


@dataclass(frozen=True)
class Edit:
    number: int
    before: str
    after: str
    above: tuple[str, ...]  # nearest first

    def steps(self) -> Iterator[Step]:
        for old, new in zip(_TOKEN.finditer(self.before), _TOKEN.finditer(self.after), strict=True):
            if old[0] != new[0]:
                yield Step(old[0], new[0], self.after[: new.start()][-300:])


def without_versions(line: str) -> str:
    return _TOKEN.sub("\0", line)


def pair_lines(before: list[str], after: list[str], *, realign: bool) -> tuple[list[Edit], list[str]]:
    """The edited lines, and those of either side that have no counterpart. A line that moves has none.

    Without `realign`, which is slow for a large file, either every line has its counterpart or none has.
    """
    pairs = []
    if len(before) == len(after) and all(a == b or _shape(a) == _shape(b) for a, b in zip(before, after, strict=True)):
        pairs = [(number, number) for number in range(len(after))]
    elif realign:
        blocks = SequenceMatcher(None, [*map(_shape, before)], [*map(_shape, after)]).get_matching_blocks()
        pairs = [(old + offset, new + offset) for old, new, size in blocks for offset in range(size)]
    edits = [
        Edit(new, before[old], after[new], tuple(reversed(after[max(new - _LINES_OF_CONTEXT, 0) : new])))
        for old, new in pairs
        if before[old] != after[new]
    ]
    paired_before, paired_after = {old for old, _ in pairs}, {new for _, new in pairs}
    unpaired = [line for number, line in enumerate(before) if number not in paired_before]
    return edits, unpaired + [line for number, line in enumerate(after) if number not in paired_after]


def _shape(line: str) -> tuple[str, ...]:
    reference = reference_in(line)
    return (reference.name, reference.rest) if reference else (without_versions(line),)
