"""Which of the repository's lines the model is shown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from regreen.brief.evidence import Evidence, Relevance
from regreen.brief.failure import Place, names_in, places_in
from regreen.brief.reading import is_source
from regreen.brief.references import places_of
from regreen.files import is_test

LINE_CHARS = 160
MAX_USES_OF_A_WORD = 30  # a word that is used more often is too ordinary to say anything
_IMPORT = re.compile(r"\s*(?:from|import) |.*\brequire\(")


class Window(NamedTuple):
    place: Place
    before: int = 0
    after: int = 0


def uses_of_what_broke(failure: str, files: Mapping[str, str], evidence: Sequence[Evidence]) -> list[Place]:
    changes = [change for item in evidence for change in item.changes if change.relevance <= Relevance.BROKEN]
    places = [place for change in changes for place in change.uses]
    sources = {path: text for path, text in files.items() if is_source(path)}
    explained = {change.name for change in changes if change.uses}
    for name in [name for name in names_in(failure) if name not in explained][:8]:
        found = places_of(rf"(?<![\w$]){re.escape(name)}(?![\w$])", sources)
        if len(found) <= MAX_USES_OF_A_WORD:
            places += found
    return _sources_first(places)


def windows(
    failure: str, files: Mapping[str, str], evidence: Sequence[Evidence], broken: Sequence[Place]
) -> Iterator[Window]:
    """Most telling first."""
    used = _sources_first(reference.place for item in evidence for reference in item.references)
    suspect = {*broken, *used}
    # The imports that merely lead to a failing module are in the traceback already.
    failing = [
        place
        for place in places_in(failure, files)
        if place.line and place.path in files and (place in suspect or not _IMPORT.match(_line_at(place, files)))
    ]
    failing.sort(key=lambda place: (place not in suspect, is_test(place.path)))
    changed = _sources_first(place for item in evidence for change in item.changes for place in change.uses)
    yield from (Window(place, 8, 6) for place in failing[:3])
    yield from (Window(place) for place in broken[:30])
    yield from (Window(place, 4, 2) for place in failing[3:8])
    yield from (Window(place, 2, 3) for place in broken[:30] if not _IMPORT.match(_line_at(place, files)))
    yield from (Window(place, 1, 1) for place in changed[:12])
    if not broken:  # nothing is known to be gone, so behaviour has changed, and any use may be the cause
        yield from (Window(place, 3, 5) for place in used[:12] if not is_test(place.path))


def conflict_windows(paths: Iterable[str], files: Mapping[str, str]) -> Iterator[Window]:
    for path in paths:
        start = 0
        for place in places_of(r"(?m)^(?:<{7}|>{7}) ", {path: files.get(path, "")}):
            if _line_at(place, files).startswith("<"):
                start = place.line
            elif start:
                yield Window(Place(path, start), 3, min(place.line - start + 3, 60))


def excerpts(wanted: Iterable[Window], files: Mapping[str, str], room: int) -> str:
    """As many windows as fit, merged and numbered file by file."""
    shown: dict[str, dict[int, str]] = {}
    for (path, line), before, after in wanted:
        lines, present = files[path].split("\n"), shown.get(path, {})
        numbers = range(max(line - before, 1), min(line + after, len(lines)) + 1)
        added = {number: f"{number}: {lines[number - 1].rstrip()[:LINE_CHARS]}" for number in numbers}
        cost = sum(len(text) + 1 for number, text in added.items() if number not in present) + len("...\n")
        cost += 0 if present else len(path) + 6
        if added.keys() - present.keys() and cost <= room:
            room -= cost
            shown[path] = present | added
    return "\n\n".join(f"--- {path}\n{_with_gaps(lines)}" for path, lines in shown.items())


def index(places: Iterable[Place]) -> list[str]:
    """One line a file: `src/a.py: 3, 14`."""
    lines = defaultdict(set)
    for place in places:
        lines[place.path].add(place.line)
    numbers = {path: [str(line) for line in sorted(found - {0})] for path, found in lines.items()}
    return [
        path + (f": {', '.join(found[:10])}" if found else "") + (", ..." if found[10:] else "")
        for path, found in numbers.items()
    ]


def _with_gaps(lines: Mapping[int, str]) -> str:
    first = min(lines)
    return "\n".join(
        lines[number] if number == first or number - 1 in lines else f"...\n{lines[number]}" for number in sorted(lines)
    )


def _line_at(place: Place, files: Mapping[str, str]) -> str:
    return "".join(files[place.path].split("\n")[place.line - 1 : place.line])


def _sources_first(places: Iterable[Place]) -> list[Place]:
    return sorted(dict.fromkeys(places), key=lambda place: is_test(place.path))
