"""Which of the repository's lines the model is shown."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from regreen.brief.evidence import Evidence, Relevance
from regreen.brief.failure import Place, findings_in, is_ordinary, names_in, places_in
from regreen.brief.reading import is_source
from regreen.brief.spans import Span, around, function_at, import_block, statement_at
from regreen.packages.files import is_test
from regreen.text.source import SourceFile

LINE_CHARS = 160
SMALL_FILE_CHARS = 1_200
MINIFIED_CHARS = 1_000  # in one line
MAX_USES_OF_A_WORD = 30  # a word that is used more often is too ordinary to say anything
_LONG_PROSE = 4  # lines of comments or of a docstring
_IMPORT = re.compile(r"\s*(?:from|import) |.*\brequire\(")


class Sources(dict[str, SourceFile]):
    """Each file is parsed once, and only if it is asked for."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts

    def __missing__(self, path: str) -> SourceFile:
        return self.setdefault(path, SourceFile(path, self.texts.get(path, "")))

    def line_at(self, place: Place) -> str:
        return "".join(self[place.path].lines[place.line - 1 : place.line])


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
    users = {use.place.path for item in evidence for use in item.references}
    suspects = users and users | {place.path for place in places_in(failure, files)}
    for name in names_in(failure)[:8]:
        if not is_ordinary(name):
            places += _uses_of_word(name, files)
        elif not any(
            name in (change.name, *change.lost) and change.uses for change in changes
        ):  # elsewhere it is a namesake
            places += _uses_of_word(name, {path: files[path] for path in files if path in (suspects or files)})
    return _sources_first(places)


def _uses_of_word(name: str, files: Mapping[str, str]) -> list[Place]:
    word = re.escape(name)
    as_code = rf"[.'\"]{word}\b(?! \w)|(?<!def )\b{word}[(=]|\bimport .*\b{word}\b"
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


def spans(failure: str, sources: Sources, evidence: Sequence[Evidence], broken: Sequence[Place]) -> Iterator[Span]:
    """Most telling first."""
    references = [reference for item in evidence for reference in item.references]

    def is_import(place: Place) -> bool:
        return bool(_IMPORT.match(sources.line_at(place)))

    def is_suspect(place: Place) -> bool:
        is_used_there = any(reference.is_at([place]) for reference in references)
        return place in broken or (is_used_there and not (broken and is_import(place)))

    mentioned = [place for place in places_in(failure, sources.texts) if place.line][:40]
    # Frames that merely lead to the failing one are in the traceback already.
    suspects = _sources_first(filter(is_suspect, mentioned))
    flagged = findings_in(failure, sources.texts)
    failing = suspects[:2] or flagged[:1] or [place for place in mentioned if not is_import(place)][:1]
    tests = [place for place in mentioned if is_test(place.path) and not is_import(place)][:1]
    broken = _one_of_each_wording(broken[:200], sources)
    to_edit = list(dict.fromkeys(place.path for place in (*failing, *flagged, *broken[:20])))

    yield from (statement_at(sources[path], line) for path, line in failing)
    yield from (statement_at(sources[path], line) for path, line in (*flagged[:12], *broken[:12]))
    yield from (function_at(sources[path], line) for path, line in failing[:1])
    yield from (import_block(sources[path]) for path in to_edit[:1])
    yield from (function_at(sources[path], line) for path, line in (*tests, *failing[1:]))
    uses = _sources_first(reference.place for reference in references)
    yield from [around(place) for place in uses if place.path in to_edit[:3] and is_import(place)][:6]
    yield from (statement_at(sources[path], line) for path, line in broken[12:30])
    yield from (import_block(sources[path]) for path in to_edit[1:2])
    yield from [around(place, 2) for place in (*flagged, *broken)[:30] if not is_import(place)][:8]
    if not (broken or flagged):  # nothing is known to be gone, so behaviour has changed, and any use may be the cause
        changed = [place for item in evidence for change in item.changes for place in change.uses]
        others = [place for place in (*changed, *uses)[:200] if not is_test(place.path) and not is_import(place)]
        yield from (function_at(sources[path], line) for path, line in others[:2])
        yield from [around(place, 1) for place in _uses_of_noted_names(evidence, sources.texts)][:6]
        yield from (statement_at(sources[path], line) for path, line in others[2:8])
    for path in to_edit[:2]:
        if len(sources[path].text) <= SMALL_FILE_CHARS:  # which saves a turn to read it
            yield Span(path, 1, len(sources[path].lines))


def _one_of_each_wording(places: Iterable[Place], sources: Sources) -> list[Place]:
    """One edit mends all the like lines of a file, and the brief lists their numbers."""
    first: dict[tuple[str, str], Place] = {}
    for place in places:
        first.setdefault((place.path, sources.line_at(place).strip()), place)
    return list(first.values())


def conflict_spans(paths: Iterable[str], sources: Sources) -> Iterator[Span]:
    for path in paths:
        start = 0
        for place in places_of(r"(?m)^(?:<{7}|>{7}) ", {path: sources[path].text}):
            if sources.line_at(place).startswith("<"):
                start = place.line
            elif start:
                yield Span(path, start - 3, min(place.line + 3, start + 60), keeps_prose=True)


def shown_lines(wanted: Iterable[Span], sources: Sources, room: int) -> dict[str, dict[int, str]]:
    """Those of as many spans as fit, numbered, by file."""
    shown: dict[str, dict[int, str]] = {}
    for span in wanted:
        source, present = sources[span.path], shown.get(span.path, {})
        lines = {number: source.lines[number - 1] for number in _numbers(span, source) if number not in present}
        added = {number: f"{number}: {line.rstrip()[:LINE_CHARS]}".rstrip() for number, line in lines.items()}
        cost = sum(len(text) + 1 + len("...\n") * (number - 1 not in added) for number, text in added.items())
        cost += 0 if present else len(span.path) + 6
        if added and cost <= room and max(map(len, lines.values())) < MINIFIED_CHARS:
            room -= cost
            shown[span.path] = present | added
    return shown


def _numbers(span: Span, source: SourceFile) -> Iterator[int]:
    """Without long docstrings and comments, which take much room and rarely need an edit."""
    numbers = range(max(span.first, 1), min(span.last, source.text.rstrip().count("\n") + 1) + 1)
    code = source.without_prose.split("\n")
    for is_code, group in groupby(numbers, key=lambda number: bool(code[number - 1].strip(" \t\"'"))):
        run = list(group)
        is_margin = (span.first in run or span.last in run) and not any(source.lines[at - 1].strip() for at in run)
        yield from run if is_code or span.keeps_prose or (len(run) < _LONG_PROSE and not is_margin) else ()


def excerpts(shown: Mapping[str, Mapping[int, str]]) -> str:
    return "\n\n".join(f"--- {path}\n{_with_gaps(lines)}" for path, lines in shown.items())


def index(places: Iterable[Place], shown: Mapping[str, Collection[int]]) -> list[str]:
    """Of the places that are not shown, one line a file: `src/a.py: 3, 14`."""
    lines = defaultdict(set)
    for path, line in places:
        if line not in shown.get(path, ()) and (line or path not in shown):
            lines[path].add(line)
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


def _sources_first(places: Iterable[Place]) -> list[Place]:
    return sorted(dict.fromkeys(places), key=lambda place: is_test(place.path))
