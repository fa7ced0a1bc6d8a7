"""What each step offers to the digest, best first, and how large a share of the room each offer deserves."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile, zip_longest
from typing import NamedTuple

from regreen.digest.signs import FILE_NAME, FOREIGN, LOCATION, Sign, unwrap
from regreen.digest.steps import STEP_SETTINGS, Event, Line, Step

Passage = Sequence[Line]  # shown whole or not at all

_NEAR = 10
_TERSE_STEP = 12  # lines; such a step only passes on a failure from elsewhere
_PARTICULARS = re.compile(r"""'[^']{0,80}'|"[^"]{0,80}"|`[^`]{0,80}`|(?<!\S)[^\s/\\]*+[/\\]\S*|\d+""")
_SUMMARY_LINE = re.compile(r"((?:FAILED|ERROR) \S.*?) - (.+)")


class Lane(NamedTuple):
    share: float
    passages: Iterable[Passage]


def lanes_for(steps: Sequence[Step]) -> Iterator[Lane]:
    with_output = [step for step in steps if step.script] or steps
    worst = max(step.blame for step in steps)
    failed = [step for step in steps if step.blame == worst] if worst else [with_output[-1]]
    is_terse = all(len(step.tail) <= _TERSE_STEP for step in failed)
    yield Lane(100, _singly(steps[0].facts))
    for position, step in enumerate(steps):
        if step in failed:
            yield from _lanes_of_failure(step)
        elif step.blame or step.script:
            is_neighbour = any(other in failed for other in steps[max(position - 1, 0) : position + 2])
            yield from _lanes_of_bystander(step, with_tail=is_terse and is_neighbour)


def _lanes_of_failure(step: Step) -> Iterator[Lane]:
    errors, tests, hints = (_varied(_events(step, sign)) for sign in (Sign.ERROR, Sign.TEST, Sign.HINT))
    command = list(takewhile(lambda line: not line.text.startswith(STEP_SETTINGS), step.script))
    # Errors and tests have lanes of their own, where repeats are folded.
    tail = [line for line in reversed(step.tail) if line.sign not in (Sign.ERROR, Sign.TEST, Sign.WARNING)]
    head = [line for line in step.head if line.sign not in (Sign.ERROR, Sign.TEST, Sign.WARNING)]
    yield Lane(100, _singly([*filter(None, [step.verdict]), *command[:1]]))
    yield Lane(1, _singly(command[1:] if len(command) > 2 else []))
    yield Lane(3, _singly(event.line for event in reversed(_events(step, Sign.TOTAL))))
    yield Lane(6, map(_with_location, errors))
    yield Lane(5, _singly(_without_repeated_reasons(event.line for event in tests)))
    yield Lane(4, chain.from_iterable(map(_surroundings, _first_of_each_message(errors))))
    yield Lane(1, chain.from_iterable(_singly(event.after[:_NEAR]) for event in tests[:_NEAR]))
    yield Lane(1, chain.from_iterable(_singly(event.after[_NEAR:]) for event in _first_of_each_message(errors)[:3]))
    yield Lane(1.5, _singly(tail[:25]))
    yield Lane(1, _singly(event.line for event in hints))
    yield Lane(0.3, map(_with_location, _first_of_each_message(_varied(_events(step, Sign.WARNING)))[:_NEAR]))
    if not errors or len(step.head) == len(step.tail) < _NEAR**2:
        yield Lane(0.3, _singly(tail[25:]))
        yield Lane(0.3, _singly(head))
    if len(step.tail) <= _TERSE_STEP:
        yield Lane(0.3, _singly(step.script[len(command) :]))


def _lanes_of_bystander(step: Step, *, with_tail: bool) -> Iterator[Lane]:
    """A step that passed may still hold the cause: it ignored its own failure, or it prints a server's log."""
    found = [_first_of_each_message(_varied(_events(step, sign)))[:_NEAR] for sign in (Sign.TEST, Sign.ERROR)]
    lines = [event.line for event in chain(*found)] + (list(reversed(step.tail))[:_NEAR] if with_tail else [])
    yield Lane(1 if step.blame else 0.1, ([*step.script[:1], line] for line in lines))


def _singly(lines: Iterable[Line]) -> Iterator[Passage]:
    return ([line] for line in lines)


def _events(step: Step, sign: Sign) -> list[Event]:
    """In the log's order. The first of several alike says how many there were."""
    events = []
    for group in step.groups[sign].all():
        first, *others = group.examples
        if group.count > len(group.examples) and sign is not Sign.TOTAL:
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
    return _PARTICULARS.sub("", unwrap(event.line.text.partition(" [x")[0]))


def _first_of_each_message(events: Sequence[Event]) -> list[Event]:
    firsts: dict[str, Event] = {}
    for event in events:
        firsts.setdefault(_message(event), event)
    return list(firsts.values())


def _with_location(event: Event) -> Passage:
    """The line, the rest of its sentence, and the nearest places in the project's own code."""
    continuation = event.after[:1] if event.line.text.partition(" [x")[0].endswith(":") else []
    if LOCATION.search(event.line.text):
        return [event.line, *continuation]
    places = [line for line in event.after if LOCATION.search(line.text) and not FOREIGN.search(line.text)]
    if event.frames:
        places = [line for line in places if line in event.after[:_NEAR] and line.sign is Sign.PLAIN]
    return [*event.frames[-2:], event.line, *continuation, *places[:1]]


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
