"""What an owner's repairs have learnt about its dependencies, and which repair goes first for an update."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import StringConstraints

from regreen.packages.interface import package_key
from regreen.packages.ranges import floor_of
from regreen.packages.updates import Update
from regreen.records.messages import Problem
from regreen.values import Frozen

MAX_STORED_BYTES = 250_000
MAX_RULES = 30  # of one lesson
MAX_SIBLINGS = 60
MAX_TURNS = 200
MAX_MISSES = 2  # turns in a row that teach nothing, after which no repair waits for another
CALLED = "()"  # as a part of a name: what the part before it returns

# A rule is written into other repositories' code, so it can hold nothing but names.
Word = Annotated[str, StringConstraints(pattern=r"^(?:[\w$@:./-]{0,200}|\(\))$")]
Name = tuple[Word, ...]  # ("PIL", "Image", "LANCZOS"), or a JavaScript module and then its export


def dotted(name: Name) -> str:
    return ".".join(name).replace(f".{CALLED}", CALLED)


def is_within(name: Name, prefix: Name) -> bool:
    return name[: len(prefix)] == prefix


class RenameRule(Frozen):
    """A name that was renamed or moved, or else a keyword that was renamed."""

    ecosystem: Literal["python", "node"]
    old: Name
    new: Name  # equal to `old` for a keyword
    module: Word = ""  # what is imported to reach `new`
    member: Word = ""  # and what is taken from it, if anything
    has_no_default: bool = False  # the module's default export does not lead to `new`
    old_keyword: Word = ""  # in JavaScript, after the keys of the objects around it: `queries.cacheTime`
    new_keyword: Word = ""
    siblings: tuple[Name, ...] = ()  # other callables whose keyword changed alike

    def __str__(self) -> str:
        if self.old_keyword:
            return f"`{dotted(self.old)}({self.old_keyword}=)` is now `{self.new_keyword}=`"
        return f"`{dotted(self.old)}` is now `{dotted(self.new)}`"


class FixOrigin(Frozen):
    """Where a fix went. It is kept to learn what became of the fix, and never shown in another repository."""

    repo: str
    number: int
    branch: str = ""  # of our own pull request, if the fix is in one


class Lesson(Frozen):
    origin: FixOrigin
    update: Update
    rules: tuple[RenameRule, ...]

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    def covers(self, update: Update) -> bool:
        """The change came somewhere between the lesson's two versions, most likely as the newer one's series began."""
        is_far_enough = _series(update) == _series(self.update) or floor_of(update.new) >= floor_of(self.update.new)
        began_before = floor_of(update.old) < floor_of(self.update.new)
        return package_key(update.name) == package_key(self.update.name) and is_far_enough and began_before


class ModelTurn(Frozen):
    """The repair that asks the model about a release, while others wait for what it learns."""

    repair_id: str  # empty once it has taught nothing
    until: datetime
    misses: int = 0


class Lessons(Frozen):
    lessons: tuple[Lesson, ...] = ()  # oldest first
    turns: dict[str, ModelTurn] = {}  # by release

    def about(self, updates: tuple[Update, ...]) -> list[Lesson]:
        return [lesson for lesson in self.lessons if any(map(lesson.covers, updates))]

    def leaders(self, updates: tuple[Update, ...], now: datetime) -> set[str]:
        """The repairs whose turn it is."""
        turns = (self.turns[release] for release in map(_release, updates) if release in self.turns)
        return {turn.repair_id for turn in turns if turn.repair_id and turn.until > now}

    def taking_turn(self, updates: tuple[Update, ...], turn: ModelTurn, now: datetime) -> Self:
        """For all of the updates or for none, so that two repairs never wait for each other."""
        if self.leaders(updates, now):
            return self
        turns = {release: each for release, each in self.turns.items() if each.until > now}
        for release in map(_release, updates):
            if (misses := turns.get(release, turn).misses) < MAX_MISSES:
                turns[release] = turn.but(misses=misses)
        return self.but(turns=dict([*turns.items()][-MAX_TURNS:]))

    def without_turns_of(self, repair_ids: set[str]) -> Self:
        return self.but(turns={key: turn for key, turn in self.turns.items() if turn.repair_id not in repair_ids})

    def ending_turn(self, repair_id: str, learnt: tuple[Lesson, ...]) -> Self:
        """When room runs out, the oldest lessons go."""
        known = {rule for lesson in self.about(tuple(each.update for each in learnt)) for rule in lesson.rules}
        if any(rule not in known for lesson in learnt for rule in lesson.rules):
            turns = self.without_turns_of({repair_id}).turns
        else:
            turns = {
                release: turn.but(repair_id="", misses=turn.misses + 1) if turn.repair_id == repair_id else turn
                for release, turn in self.turns.items()
            }
        origins = {lesson.origin for lesson in learnt}
        kept = [lesson for lesson in self.lessons if lesson.origin not in origins or lesson in learnt]
        kept += [lesson for lesson in learnt if lesson not in kept]
        size = sum(len(lesson.model_dump_json()) for lesson in kept)
        while size > MAX_STORED_BYTES:
            size -= len(kept.pop(0).model_dump_json())
        return self.but(lessons=tuple(kept), turns=turns)

    def dropping(self, origins: set[FixOrigin]) -> Self:
        return self.but(lessons=tuple(lesson for lesson in self.lessons if lesson.origin not in origins))


def _series(update: Update) -> tuple[int, ...]:
    version = floor_of(update.new)
    return (version.major,) if version.major else (0, version.minor)


def _release(update: Update) -> str:
    return f"{package_key(update.name)[:100]} {'.'.join(map(str, _series(update)))}"


# Messages


class LessonsWanted(Frozen):
    asker: FixOrigin
    updates: tuple[Update, ...]
    seen: tuple[str, ...] = ()  # the ids of lessons that have been offered already
    turn_until: datetime  # should this repair be the one to go first


class LessonsFound(Frozen):
    seen: tuple[str, ...] = ()
    rules: tuple[RenameRule, ...] = ()  # of lessons that had not been offered
    should_wait: bool = False


class Reuse(Frozen):
    problem: Problem
    patch: str  # earlier work to build on
    rules: tuple[RenameRule, ...]


class ProvenFix(Frozen):
    origin: FixOrigin
    problem: Problem
    failure: str
    patch: str


class TurnEnded(Frozen):
    repo: str
    learnt: tuple[Lesson, ...] = ()
