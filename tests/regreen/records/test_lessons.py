from datetime import timedelta

import pytest
from pydantic import ValidationError

from regreen.packages.updates import Update
from regreen.records.lessons import MAX_MISSES, MAX_STORED_BYTES, Lessons, ModelTurn, RenameRule
from tests.support.lessons import RULE, UPDATE, lesson
from tests.support.views import NOW

LATER = NOW + timedelta(minutes=30)
OTHER = Update(name="jinja2", old="2.11.3", new="3.1.0")


def taking(lessons, repair_id, updates=(UPDATE,), now=NOW):
    return lessons.taking_turn(updates, ModelTurn(repair_id=repair_id, until=now + (LATER - NOW)), now)


@pytest.mark.parametrize(
    ("name", "old", "new", "is_covered"),
    [
        ("Marshmallow", "3.20.0", "4.1.2", True),
        ("marshmallow", "2.0", "4.0.0", True),
        ("marshmallow", "^3.0.0", "^5.0.0", True),
        ("marshmallow", "3.20.0", "3.26.1", False),
        ("marshmallow", "4.1.2", "4.2.0", False),
        ("marshmallow-enum", "3.26.1", "4.1.2", False),
    ],
)
def test_a_lesson_is_for_the_updates_that_cross_its_release(name, old, new, is_covered):
    assert lesson(update=UPDATE.but(new="4.1.2")).covers(Update(name=name, old=old, new=new)) == is_covered


def test_one_repair_goes_first_until_its_deadline():
    lessons = taking(taking(Lessons(), "first"), "second", (UPDATE.but(new="4.0.1"), OTHER))
    assert (lessons.leaders((UPDATE,), NOW), lessons.leaders((OTHER,), NOW)) == ({"first"}, set())
    assert taking(lessons, "second", now=LATER).leaders((UPDATE,), LATER) == {"second"}


def test_after_a_turn_that_teaches_nothing_another_goes_first_but_not_for_ever():
    lessons = Lessons()
    for repair_id in map(str, range(MAX_MISSES)):
        lessons = taking(lessons, repair_id)
        assert lessons.leaders((UPDATE,), NOW) == {repair_id}
        lessons = lessons.ending_turn(repair_id, ())
    assert not taking(lessons, "next").leaders((UPDATE,), NOW)


@pytest.mark.parametrize("learnt", [(), (lesson(),), (lesson(), lesson(update=OTHER))])
def test_ending_a_turn_twice_is_the_same_as_once(learnt):
    once = taking(Lessons(), "first").ending_turn("first", learnt)
    assert once.ending_turn("first", learnt) == once
    assert (once.lessons, once.leaders((UPDATE,), NOW)) == (learnt, set())


def test_a_pull_requests_new_fix_replaces_its_lesson():
    better = lesson(rules=(RULE.but(new_keyword="default"),))
    assert Lessons(lessons=(lesson(),)).ending_turn("first", (better,)).lessons == (better,)


def test_the_oldest_lessons_make_room():
    many = tuple(lesson(number=number) for number in range(1_000))
    kept = Lessons(lessons=many[:-1]).ending_turn("last", many[-1:]).lessons
    assert kept == many[-len(kept) :]
    assert 0.99 * MAX_STORED_BYTES < sum(len(each.model_dump_json()) for each in kept) <= MAX_STORED_BYTES


@pytest.mark.parametrize("text", ["a b", "a\n", "f(1)", "a'", "`a`", "a" * 201])
def test_a_rule_can_hold_nothing_but_names(text):
    with pytest.raises(ValidationError):
        RenameRule(ecosystem="python", old=("p", "a"), new=("p", text))
