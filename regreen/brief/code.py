"""Which of the repository's lines the model is shown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from regreen.brief.evidence import Evidence, Relevance
from regreen.brief.failure import Place, is_ordinary, names_in, places_in
from regreen.brief.reading import is_source
from regreen.packages.files import is_test
from regreen.text.source import SourceFile

LINE_CHARS = 160
SMALL_FILE_CHARS = 7_000
MINIFIED_CHARS = 1_000  # in one line
MAX_USES_OF_A_WORD = 30  # a word that is used more often is too ordinary to say anything
_IMPORT = re.compile(r"\s*(?:from|import) |.*\brequire\(")


class Window(NamedTuple):
    place: Place
    before: int = 0
    after: int = 0


def places_of(pattern: str, files: Mapping[str, str]) -> list[Place]:
    wanted = re.compile(pattern)
    return [
        Place(path, number)
        for path, text in files.items()
        if wanted.search(text)
        for number, line in enumerate(text.split("\n"), 1)
        if wanted.search(line)
    ]


def uses_of_what_broke(failure: str, files: Mapping[str, str], evidence: Sequence[Evidence]) -> list[Place]:
    """Those that were traced, and then those found by name alone, which works in any language."""
    changes = [change for item in evidence for change in item.changes if change.relevance <= Relevance.BROKEN]
    places = [place for change in changes for place in change.uses]
    for name in names_in(failure)[:8]:
        places += _uses_of_word(name, files)
    return _sources_first(places)


def _uses_of_word(name: str, files: Mapping[str, str]) -> list[Place]:
    word = re.escape(name)
    as_code = rf"[.'\"]{word}\b(?! \w)|\b{word}[(=]|\bimport .*\b{word}\b"
    code = {
        path: SourceFile(path, text).without_prose for path, text in files.items() if name in text and is_source(path)
    }
    found = places_of(as_code if is_ordinary(name) else rf"(?<![\w$]){word}(?![\w$])", code)
    return found if len(found) <= MAX_USES_OF_A_WORD else []


def _uses_of_noted_names(evidence: Sequence[Evidence], files: Mapping[str, str]) -> Iterator[Place]:
    """A version note names attributes and keys, which are used on instances that cannot be traced."""
    for change in (change for item in evidence for change in item.changes):
        users = {path: files[path] for path, _ in change.uses if not is_test(path)}
        for name in dict.fromkeys(re.findall(r"`(\w{3,})`", change.description)):
            yield from _uses_of_word(name, users)


def windows(
    failure: str, files: Mapping[str, str], evidence: Sequence[Evidence], broken: Sequence[Place]
) -> Iterator[Window]:
    """Most telling first."""
    references = [reference for item in evidence for reference in item.references]
    used = _sources_first(reference.place for reference in references)
    changed = _sources_first(place for item in evidence for change in item.changes for place in change.uses)

    def is_import(place: Place) -> bool:
        return bool(_IMPORT.match(_line_at(place, files)))

    def is_suspect(place: Place) -> bool:
        is_used_there = any(reference.is_at([place]) for reference in references)
        return place in broken or (is_used_there and not (broken and is_import(place)))

    # The imports that merely lead to a failing module are in the traceback already.
    mentioned = [place for place in places_in(failure, files) if place.line][:40]
    failing = [place for place in mentioned if is_suspect(place) or not is_import(place)]
    failing.sort(key=lambda place: (not is_suspect(place), is_test(place.path)))
    to_edit = {place.path for place in (*failing[:2], *broken[:10])}

    yield from (Window(place, 8, 6) for place in failing[:2])
    yield from (Window(place) for place in broken[:30])
    yield from [Window(place) for place in used if place.path in to_edit and is_import(place)][:10]
    yield from (Window(place, 3, 3) for place in broken[:30] if not is_import(place))
    yield from (Window(place, 2, 1) for place in failing[2:5])
    if not broken:  # nothing is known to be gone, so behaviour has changed, and any use may be the cause
        candidates = [place for place in (*changed, *used)[:200] if not is_test(place.path) and not is_import(place)]
        yield from (Window(place, 10, 10) for place in candidates[:4])
        yield from [Window(place, 3, 3) for place in _uses_of_noted_names(evidence, files)][:8]
        yield from (Window(place, 10, 10) for place in candidates[4:8])
    yield from (Window(place, 0, 1) for place in changed[:10] if not is_import(place) and not is_test(place.path))
    yield from (Window(place, 20, 20) for place in failing[:1] if not is_import(place))
    for place in failing[:1]:
        if len(files[place.path]) <= SMALL_FILE_CHARS and not is_test(place.path):  # which saves a turn to read it
            yield Window(place, SMALL_FILE_CHARS, SMALL_FILE_CHARS)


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
        if added.keys() - present.keys() and cost <= room and len(_line_at(Place(path, line), files)) < MINIFIED_CHARS:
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
