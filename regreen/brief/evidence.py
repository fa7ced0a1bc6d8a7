"""What is found out about one updated package."""

from dataclasses import dataclass, field
from enum import IntEnum

from regreen.brief.failure import Place
from regreen.brief.references import Reference
from regreen.updates import Update


class Relevance(IntEnum):
    BLAMED = 0  # the failure names it, or a failing line uses it
    BROKEN = 1  # the repository uses it in a way that is gone
    CHANGED = 2  # the repository uses it, and may be unaffected


@dataclass(frozen=True)
class ApiChange:
    name: str  # without its dotted prefix
    relevance: Relevance
    description: str
    uses: tuple[Place, ...] = ()


@dataclass(frozen=True)
class Document:
    """Release notes, a changelog or a migration guide."""

    origin: str
    text: str


@dataclass
class Evidence:
    """`update` holds the versions that are really installed, where they could be read."""

    update: Update
    references: list[Reference] = field(default_factory=list)
    changes: list[ApiChange] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
