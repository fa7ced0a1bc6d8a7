"""What each step offers to the digest, best first, and how large a share of the room each offer deserves."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile, zip_longest
from typing import NamedTuple

from regreen.digest.frames import FILE_NAME, FOREIGN, LEADING_FRAME, LOCATION
from regreen.digest.line_kinds import LineKind, unwrap
from regreen.digest.shapes import NO_DIGITS, message_of
from regreen.digest.steps import STEP_SETTINGS, Event, Line, LogStep

Passage = Sequence[Line]  # shown whole or not at all

_NEAR = 10
_MANY = 30
_SHORT_STEP = 100  # lines
_MOST_ALIKE = 3
_MESSAGE_GOES_ON = re.compile(r"E |[-+@?]|\s")
_SUMMARY_LINE = re.compile(r"((?:FAILED|ERROR) \S.*?) - (.+)")


class Ranking(NamedTuple):
    share: float  # of the room, against the other rankings' shares
    passages: Iterable[Passage]


def rankings_for(steps: Sequence[LogStep]) -> Iterator[Ranking]:
    """The steps most to blame count as failed. If none is, as in a log that was cut off, the last one does."""
    with_output = [step for step in steps if step.script] or steps
    worst = max(step.blame for step in steps)
    failed = [step for step in steps if step.blame == worst] if worst else [with_output[-1]]
    is_terse = all(map(_is_terse, failed))
    yield Ranking(100, _singly(steps[0].facts))
    for position, step in enumerate(steps):
        if step in failed:
            yield from _rankings_of_failure(step)
        elif step.blame or step.script:
            is_neighbour = any(other in failed for other in steps[max(position - 1, 0) : position + 2])
            yield from _rankings_of_other_step(step, with_tail=is_terse and is_neighbour)


def _rankings_of_failure(step: LogStep) -> Iterator[Ranking]:
    command = list(takewhile(lambda line: not line.text.startswith(STEP_SETTINGS), step.script))
    yield Ranking(100, _singly([*filter(None, [step.verdict]), *command[:1]]))
    yield Ranking(1, _singly(command[1:] if len(command) > 2 else []))
    if _is_terse(step):
        yield Ranking(0.3, _singly(step.script[len(command) :]))

    totals = _events(step, LineKind.TOTAL)[::-1]
    yield Ranking(3, _singly(event.line for event in totals))
    yield Ranking(0.5, chain.from_iterable(_singly(reversed(event.before)) for event in totals[:3]))
    yield Ranking(2, chain.from_iterable(_singly(event.after[:_NEAR]) for event in totals if _opens_a_list(event)))

    errors = _varied(_events(step, LineKind.ERROR))
    distinct = _first_of_each_message(errors)
    yield Ranking(5, map(_with_location, distinct))
    yield Ranking(2.5, map(_with_location, errors))
    yield Ranking(4, chain.from_iterable(map(_surroundings, distinct)))
    yield Ranking(1, chain.from_iterable(_singly(event.after[_NEAR:]) for event in distinct[:3] if _is_diff(event)))

    tests = _varied(_events(step, LineKind.TEST))
    headings = _varied(_events(step, LineKind.HEADING))
    yield Ranking(5, _singly(_without_repeated_reasons(event.line for event in tests)))
    yield Ranking(0.4, _singly(event.line for event in headings[:_NEAR]))
    yield Ranking(1, chain.from_iterable(_singly(_novel(event.after[:_NEAR])) for event in tests[:_MANY]))
    yield Ranking(0.3, chain.from_iterable(_singly(event.after[_NEAR:]) for event in tests[:_NEAR] if _is_diff(event)))
    yield from _rankings_of_last_resort(step, is_explained=bool(errors))


def _rankings_of_last_resort(step: LogStep, *, is_explained: bool) -> Iterator[Ranking]:
    """For failures in a form that no pattern knows."""
    hints = _varied(_events(step, LineKind.HINT))
    warnings = _varied(_events(step, LineKind.WARNING))
    head, tail = _novel(step.head), _novel(reversed(step.tail))
    is_short = len(step.tail) < _SHORT_STEP
    if is_explained and not is_short:
        warnings, head, tail = _first_of_each_message(warnings)[:_NEAR], head[:3], tail[: 4 * _NEAR]
    yield Ranking(1.5, _singly(tail[: 2 * _NEAR]))
    yield Ranking(1, _singly(event.line for event in hints))
    yield Ranking(0.3, map(_with_location, warnings))
    yield Ranking(0.3, _singly(tail))
    yield Ranking(0.3, _singly(head))


def _is_terse(step: LogStep) -> bool:
    """Such a step only passes on a failure from elsewhere."""
    return len(step.tail) <= _NEAR and not step.groups[LineKind.TEST].all() and not step.groups[LineKind.ERROR].all()


def _opens_a_list(event: Event) -> bool:
    return _uncounted(event).endswith(":")


def _uncounted(event: Event) -> str:
    return event.line.text.partition(" [x")[0]


def _is_diff(event: Event) -> bool:
    """Whether what follows an error is still its message, rather than whatever was printed next."""
    return any(_MESSAGE_GOES_ON.match(line.text) for line in event.after[_NEAR - 3 : _NEAR + 3])


def _novel(lines: Iterable[Line]) -> list[Line]:
    """Without repeats, or the kinds of line that have rankings of their own."""
    alike: dict[str, dict[str, Line]] = {}
    novel = []
    for line in lines:
        seen = alike.setdefault(line.text.translate(NO_DIGITS), {})
        has_own_ranking = line.kind in (LineKind.ERROR, LineKind.TEST, LineKind.HEADING, LineKind.WARNING)
        if not has_own_ranking and len(seen) < _MOST_ALIKE and seen.setdefault(line.text, line) is line:
            novel.append(line)
    return novel


def _rankings_of_other_step(step: LogStep, *, with_tail: bool) -> Iterator[Ranking]:
    """A step that passed may still hold the cause: it ignored its own failure, or it prints a server's log."""
    found = [_first_of_each_message(_varied(_events(step, kind)))[:_NEAR] for kind in (LineKind.TEST, LineKind.ERROR)]
    lines = [event.line for event in chain(*found)] + (list(reversed(step.tail))[:_NEAR] if with_tail else [])
    yield Ranking(1 if step.blame else 0.1, ([*step.script[:1], line] for line in lines))


def _singly(lines: Iterable[Line]) -> Iterator[Passage]:
    return ([line] for line in lines)


def _events(step: LogStep, kind: LineKind) -> list[Event]:
    """In the log's order. The first of several alike says how many there were."""
    events = []
    for group in step.groups[kind].all():
        first, *others = group.examples
        if group.count > len(group.examples) and kind is not LineKind.TOTAL:
            counted = first.line._replace(text=f"{first.line.text} [x{group.count}]")
            first = Event(counted, first.frames, first.before, first.after)
        events += [first, *others]
    return sorted(events, key=lambda event: event.line.number)


def _varied(events: Sequence[Event]) -> list[Event]:
    """One of each message and one of each file before any second, taken from both ends in turn."""
    seen: Counter[str] = Counter()
    ranks: dict[tuple[int, int], list[Event]] = {}
    for event in events:
        file = FILE_NAME.search(event.line.text)
        traits = [_message(event), file[0] if file else _message(event)]
        rank = (min(seen[trait] for trait in traits), min(seen[traits[0]], 1))
        ranks.setdefault(rank, []).append(event)
        seen.update(set(traits))
    return [event for rank in sorted(ranks) for event in _from_both_ends(ranks[rank])]


def _from_both_ends(events: list[Event]) -> Iterator[Event]:
    half = (len(events) + 1) // 2
    return filter(None, chain.from_iterable(zip_longest(events[:half], reversed(events[half:]))))


def _message(event: Event) -> str:
    return message_of(unwrap(_uncounted(event)))


def _first_of_each_message(events: Sequence[Event]) -> list[Event]:
    firsts: dict[str, Event] = {}
    for event in events:
        firsts.setdefault(_message(event), event)
    return list(firsts.values())


def _with_location(event: Event) -> Passage:
    """The line, the rest of its sentence, and the nearest places in the project's own code."""
    continuation = event.after[:1] if _opens_a_list(event) else []
    if LOCATION.search(event.line.text):
        return [event.line, *continuation]
    below = next(filter(_is_own_place, event.after), None)
    culprit = [line for line in event.before[-1:] if line.text.startswith(">")]  # pytest's long form
    above = culprit if below and culprit else event.frames[-2:]
    return [*above, event.line, *continuation, *filter(None, [below])]


def _is_own_place(line: Line) -> bool:
    is_of_next_error = line.kind is LineKind.WARNING or LEADING_FRAME.match(unwrap(line.text))
    return bool(LOCATION.search(line.text)) and not FOREIGN.search(line.text) and not is_of_next_error


def _surroundings(event: Event) -> Iterator[Passage]:
    yield [event.line]
    yield from _singly([*event.after[:_NEAR], *reversed(event.before), *reversed(event.frames)])


def _without_repeated_reasons(lines: Iterable[Line]) -> Iterator[Line]:
    """pytest's summary gives the same long reason for test after test."""
    reasons = set()
    for line in lines:
        summary = _SUMMARY_LINE.match(line.text)
        yield line._replace(text=summary[1]) if summary and summary[2][:40] in reasons else line
        reasons.add(summary[2][:40] if summary else "")
