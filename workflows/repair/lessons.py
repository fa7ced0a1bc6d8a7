"""Pays for a breaking change once: a repair tries what others have learnt, and shares what it learns itself."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from activities.github.lessons import end_turn, find_lessons
from activities.repair.lessons import apply_lessons, draw_lessons
from regreen.lessons.sharing import REUSED, with_hints
from regreen.records.lessons import FixOrigin, Lesson, LessonsWanted, ProvenFix, RenameRule, Reuse, TurnEnded
from regreen.records.messages import Problem, Remedy, Trial
from regreen.repair.endings import Stop
from regreen.repair.trials import foundation
from workflows.calls import growing_delays, heavy, quick
from workflows.repair.steps import Repair

_FIRST_LOOK = timedelta(seconds=2)
_TRIES = 3


async def fix_with_lessons(
    repair: Repair, problem: Problem, origin: FixOrigin, ask_the_model: Callable[[Problem], Awaitable[Trial]]
) -> Trial:
    if fix := await _reuse(repair, problem, origin):
        repair.result = repair.result.but(is_reused=True)
        return fix
    try:
        fix = await ask_the_model(problem)
    except Stop:
        await _share(repair, ())
        raise
    await repair.step("Drawing lessons from the fix.")
    proven = ProvenFix(origin=origin, problem=problem, failure=repair.result.failure, patch=fix.patch)
    learnt: tuple[Lesson, ...] = ()
    with _optional():
        learnt = await heavy(draw_lessons, proven, origin.repo, "Draw lessons", _TRIES)
    await _share(repair, learnt)
    return fix


async def _reuse(repair: Repair, problem: Problem, asker: FixOrigin) -> Trial | None:
    """None when it is this repair's turn with the model, or the wait is over. The rules are then in its brief."""
    case, rules = problem.case, list[RenameRule]()
    delays = growing_delays(_FIRST_LOOK, case.policy.lesson_wait)
    seen: tuple[str, ...] = ()
    with _optional():
        while True:
            until = workflow.now() + case.policy.lesson_wait
            wanted = LessonsWanted(asker=asker, updates=case.suspects, seen=seen, turn_until=until)
            found = await quick(find_lessons, wanted, "Look for lessons")
            seen = found.seen
            if found.rules:
                rules += found.rules
                if fix := await repair.try_remedy(problem, await _applied(repair, problem, rules), REUSED):
                    return fix
            elif found.should_wait and (delay := next(delays, None)):
                await repair.step("Waiting to learn from another repair of this update.")
                await workflow.sleep(delay, summary="Wait for a lesson")
            else:
                break
    repair.result = repair.result.but(brief=with_hints(repair.result.brief, rules))
    return None


async def _applied(repair: Repair, problem: Problem, rules: list[RenameRule]) -> Remedy | None:
    await repair.step("Applying what another repair has learnt.")
    kept = foundation(repair.trials, repair.result.on_update)
    reuse = Reuse(problem=problem, patch=kept.patch if kept else "", rules=tuple(dict.fromkeys(rules)))
    remedy = await heavy(apply_lessons, reuse, repair.result.repo, "Apply lessons", _TRIES)
    if not remedy or any(remedy.patch == trial.patch for trial in repair.trials):
        return None
    return remedy.but(summary=f"{kept.change} {remedy.summary}") if kept else remedy


async def _share(repair: Repair, learnt: tuple[Lesson, ...]) -> None:
    with _optional():
        await quick(end_turn, TurnEnded(repo=repair.result.repo, learnt=learnt), "Share the lessons")


@contextmanager
def _optional() -> Iterator[None]:
    """Lessons only save tokens, so trouble with them costs no repair its fix."""
    try:
        yield
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise
