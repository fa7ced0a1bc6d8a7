"""What a patch does, file by file."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from regreen.packages.files import is_generated_path, is_test
from regreen.packages.python import likely_modules
from regreen.packages.updates import Update
from regreen.text.source import Language, SourceFile

PLAIN_MODE = "100644"
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"

_GENERATED_MARK = re.compile(r"@generated|(?i:generated\b.{0,200}\bdo not (?:edit|modify))", re.DOTALL)


class Hit(NamedTuple):
    """Something that a rule looks for. Hits of one kind are interchangeable, so code that only moved adds none."""

    kind: str
    line: int
    last_line: int = 0


Finder = Callable[[SourceFile], Iterable[Hit]]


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
    def old(self) -> SourceFile:
        return SourceFile(self.path, _plain(self.before))

    @cached_property
    def new(self) -> SourceFile:
        return SourceFile(self.path, _plain(self.after))

    @cached_property
    def added(self) -> dict[int, str]:
        """By number, the lines that are new, whatever was moved or re-indented around them."""
        unmatched = Counter(map(str.strip, self.old.lines))
        added = {}
        for number, line in enumerate(map(str.strip, self.new.lines), 1):
            unmatched[line] -= 1
            if line and unmatched[line] < 0:
                added[number] = line
        return added

    @property
    def is_product_code(self) -> bool:
        return self.new.language in Language.CODE and not is_test(self.path)

    @cached_property
    def is_generated(self) -> bool:
        """Judged by what was there before, since a patch can mark any file as generated."""
        return self.before is not None and bool(
            is_generated_path(self.path) or _GENERATED_MARK.search(self.before[:500])
        )

    def place(self, hit: Hit) -> str:
        return f"{self.path}:{hit.line}"


@dataclass(frozen=True)
class Patch:
    changes: Sequence[FileChange]
    updates: Sequence[Update]
    files: Collection[str]  # the repository's tracked paths

    @cached_property
    def upstream_names(self) -> frozenset[str]:
        """What code and comments may call the updated dependencies, in lower case."""
        return frozenset(name for update in self.updates for name in _names_of(update.name.lower()) if name)

    def names_upstream(self, text: str) -> bool:
        lowered = text.lower()
        return any(re.search(rf"(?<![a-z\d]){re.escape(name)}(?![a-z])", lowered) for name in self.upstream_names)

    def introduced(self, *finders: Finder) -> Iterator[tuple[FileChange, Hit]]:
        """The hits that the patch adds. One that leaves a file may turn up in another, as when a file is renamed."""
        for find in finders:
            found = [(change, _kinds(find(change.old)), list(find(change.new))) for change in self.changes]
            spare = sum((had - _kinds(hits) for _, had, hits in found), Counter[str]())
            for change, had, hits in found:
                for hit in sorted(hits, key=lambda hit: hit.line in change.added):
                    allowance = had if had[hit.kind] > 0 else spare
                    allowance[hit.kind] -= 1
                    if allowance[hit.kind] < 0:
                        yield change, hit


def _plain(text: str | None) -> str:
    return (text or "").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _kinds(hits: Iterable[Hit]) -> Counter[str]:
    return Counter(hit.kind for hit in hits)


def _names_of(package: str) -> set[str]:
    last = re.split(r"[/:]", re.sub(r"/v\d+$", "", package))[-1]
    return {package, last, *likely_modules(last)}
