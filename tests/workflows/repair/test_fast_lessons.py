"""How a repair uses lessons, waits for them and shares its own."""

from datetime import timedelta

import pytest

from activities.faults import Refused
from regreen.packages.changes import DiffAccount, PackageChange
from regreen.records.lessons import LessonsFound
from regreen.records.messages import Outcome, Remedy
from tests.support.fake_repair import FAILS, FakeRepair
from tests.support.lessons import RULE, UPDATE, lesson
from tests.support.views import NOW

CHANGE = PackageChange(**dict(UPDATE), ecosystem="python")
PULL = {"diff": DiffAccount(changes=(CHANGE, CHANGE.but(name="jinja2")))}
FOUND = LessonsFound(seen=("a",), rules=(RULE,))
WAIT = LessonsFound(should_wait=True)
RENAMED = Remedy(patch="the renames", summary="Renamed.")


async def test_a_repair_waits_for_the_lesson_and_then_needs_no_model(fake):
    fake.script(find_lessons=[WAIT, WAIT, FOUND], apply_lessons=[RENAMED])
    result = await fake.run(pull=PULL)
    assert (result.outcome, result.is_reused, result.patch) == (Outcome.FIXED, True, RENAMED.patch)
    assert [each.patch for each in fake.calls_to("verify")] == [RENAMED.patch]
    assert fake.calls_to("attempt_fix") + fake.calls_to("draw_lessons") == []


async def test_what_the_rules_leave_goes_to_the_model_with_them_as_hints(fake):
    fake.script(find_lessons=[FOUND], apply_lessons=[RENAMED], verify=[FAILS])
    result = await fake.run(pull=PULL)
    [assignment] = fake.calls_to("attempt_fix")
    assert (assignment.patch, assignment.number, result.is_reused) == (RENAMED.patch, 1, False)
    assert str(RULE) in assignment.brief
    assert fake.calls_to("find_lessons")[-1].seen == FOUND.seen


async def test_the_wait_has_a_deadline(fake):
    fake.script(find_lessons=[WAIT] * 100, attempt_fix=[Refused("It stops here.")])
    await fake.run({"lesson_wait": "10m"}, PULL)
    assert (len(fake.calls_to("attempt_fix")), fake.now - NOW) == (1, timedelta(minutes=10))


async def test_a_lesson_is_shared_before_the_fix_is_pushed(fake):
    fake.script(draw_lessons=[(lesson(),)])
    await fake.run(pull=PULL)
    order = [name for name, _ in fake.calls if name in ("review_patch", "end_turn", "push")]
    assert (order, fake.calls_to("end_turn")[0].learnt) == (["review_patch", "end_turn", "push"], (lesson(),))


async def test_a_repair_that_gives_up_teaches_nothing_and_ends_its_turn(fake):
    fake.script(verify=[FAILS] * 3)
    assert (await fake.run(pull=PULL)).outcome == Outcome.GAVE_UP
    assert (fake.calls_to("draw_lessons"), [each.learnt for each in fake.calls_to("end_turn")]) == ([], [()])


@pytest.mark.parametrize("activity", ["find_lessons", "apply_lessons", "draw_lessons", "end_turn"])
async def test_trouble_with_lessons_costs_no_fix(fake, activity):
    fake.script(**{activity: [Refused("It broke.")]})
    fake.script(find_lessons=[FOUND])
    assert (await fake.run(pull=PULL)).outcome == Outcome.FIXED
    assert fake.calls_to(activity)


async def test_a_group_asks_about_its_culprits_alone(fake):
    fake.script(reproduce=[FakeRepair.reproduce.but(culprits=("jinja2",))])
    await fake.run(pull=PULL)
    assert [update.name for update in fake.calls_to("find_lessons")[0].updates] == ["jinja2"]


async def test_an_update_in_another_language_waits_for_nothing(fake):
    await fake.run(pull={"diff": DiffAccount(changes=(CHANGE.but(ecosystem="go"),))})
    assert (fake.calls_to("find_lessons"), len(fake.calls_to("push"))) == ([], 1)
