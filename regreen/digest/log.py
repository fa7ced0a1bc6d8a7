"""The digest of a log: its most telling lines, in their own order, within a limit."""

import heapq
import io
from collections.abc import Iterable, Iterator
from itertools import chain

from regreen.digest.cleaning import clean, shorten
from regreen.digest.line_kinds import LineKind
from regreen.digest.rankings import Passage, Ranking, rankings_for
from regreen.digest.steps import read_steps
from regreen.text.redaction import redact

LIMIT = 8_000
_GAP = "...\n"
_HEADLINE_WIDTH = 500
_CONTEXT_WIDTH = 260
_SHORTEST_REPEAT = 24  # a shorter line, such as one of a diff, means something else in each place


def digest(lines: Iterable[str], limit: int = LIMIT) -> str:
    """Output that fits is only cleaned, unless it is an Actions log, most of which is the runner's own talk."""
    rest = clean(lines)
    opening = _take(rest, limit)
    whole = redact("\n".join(opening))
    if sum(len(line) + 1 for line in opening) <= limit >= len(whole) and "##[group]" not in whole:
        return whole.strip("\n")
    return _fill(_Page(limit), rankings_for(read_steps(chain(opening, rest))))


def digest_text(text: str, limit: int = LIMIT) -> str:
    return digest(io.StringIO(text, newline=None), limit)


def _take(lines: Iterator[str], size: int) -> list[str]:
    """Lines up to the first that goes past `size`."""
    taken = []
    for line in lines:
        taken.append(line)
        size -= len(line) + 1
        if size < 0:
            break
    return taken


class _Page:
    def __init__(self, limit: int) -> None:
        self.room = limit
        self._widest = max(limit // 3, 20)
        self._texts: dict[int, str] = {}
        self._said: set[str] = set()

    def add(self, passage: Passage) -> int:
        """The room that it took: none if it is there already, or does not fit."""
        if all(line.kind is LineKind.PLAIN and line.text in self._said for line in passage):
            return 0
        new = {
            line.number: shorten(line.text, min(self._widest, _width(line.kind)))
            for line in passage
            if line.number not in self._texts
        }
        gaps = sum((n - 1 not in self._texts and n - 1 not in new) - (n + 1 in self._texts) for n in new)
        cost = sum(len(text) + 1 for text in new.values()) + gaps * len(_GAP)
        if cost > self.room:
            return 0
        self._texts |= new
        self._said.update(line.text for line in passage if len(line.text.strip()) > _SHORTEST_REPEAT)
        self.room -= cost
        return cost

    def __str__(self) -> str:
        texts = self._texts
        shown = "".join(f"{'' if n - 1 in texts else _GAP}{texts[n]}\n" for n in sorted(texts))
        return shown.removeprefix(_GAP).rstrip("\n")


def _width(kind: LineKind) -> int:
    return _HEADLINE_WIDTH if kind in (LineKind.ERROR, LineKind.TEST, LineKind.TOTAL) else _CONTEXT_WIDTH


def _fill(page: _Page, rankings: Iterable[Ranking]) -> str:
    """The ranking that has had least for its share goes next, so what one leaves unused falls to the others."""
    turns = [
        (1 / ranking.share, order, ranking.share, iter(ranking.passages)) for order, ranking in enumerate(rankings)
    ]
    heapq.heapify(turns)
    while turns:
        served, order, share, passages = heapq.heappop(turns)
        if (passage := next(passages, None)) is not None:
            heapq.heappush(turns, (served + page.add(passage) / share, order, share, passages))
    return str(page)
