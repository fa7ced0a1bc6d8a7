"""What a patch does to one file."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

PLAIN_MODE = "100644"
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class FileChange:
    """`before` is None for a new file and `after` for a deleted one, so a rename is two changes.

    Modes are git's, as text. A link's content is its target, and a binary file's is empty.
    """

    path: str
    before: str | None
    after: str | None
    old_mode: str = PLAIN_MODE
    new_mode: str = PLAIN_MODE
    binary: bool = False

    @cached_property
    def added(self) -> list[Line]:
        """Lines that are new, whatever was moved or re-indented around them."""
        return _surplus(self.after, self.before)

    @cached_property
    def removed(self) -> list[Line]:
        return _surplus(self.before, self.after)


def lines_of(text: str | None) -> list[Line]:
    return [Line(number, line.strip()) for number, line in enumerate((text or "").split("\n"), 1) if line.strip()]


def _surplus(text: str | None, other: str | None) -> list[Line]:
    unmatched = Counter(line.text for line in lines_of(other))
    surplus = []
    for line in lines_of(text):
        unmatched[line.text] -= 1
        if unmatched[line.text] < 0:
            surplus.append(line)
    return surplus
