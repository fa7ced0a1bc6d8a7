"""What is found out about one updated package."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from regreen.brief.failure import Place
from regreen.packages.updates import Update


class Reference(NamedTuple):
    """One use of a package's name. For npm the name is an export's, or "" for the module itself."""

    name: str
    place: Place
    keywords: tuple[str, ...] = ()  # of the call, if it is one
    last_line: int = 0  # likewise
    is_override: bool = False

    def is_at(self, places: Iterable[Place]) -> bool:
        path, first = self.place
        return any(place.path == path and first <= place.line <= max(first, self.last_line) for place in places)


class Relevance(IntEnum):
    BLAMED = 0  # the failure names it, or a failing line uses it
    BROKEN = 1  # the repository uses it in a way that is gone
    CHANGED = 2  # the repository uses it, and may be unaffected
    NOTED = 3  # likewise, and only its documentation tells of a change


@dataclass(frozen=True)
class ApiChange:
    name: str  # without its dotted prefix
    relevance: Relevance
    description: str
    uses: tuple[Place, ...] = ()
    is_removed: bool = False
    owner: str = ""  # the class or module that has it
    lost: tuple[str, ...] = ()  # the keywords that the repository passes and that it no longer takes


@dataclass(frozen=True)
class Document:
    """Release notes, a changelog or a migration guide."""

    path: str
    text: str


@dataclass
class Evidence:
    """`update` holds the versions that are really installed, where they could be read."""

    update: Update
    references: list[Reference] = field(default_factory=list)
    changes: list[ApiChange] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
