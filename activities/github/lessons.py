"""An owner's lessons: finding those that still stand, taking turns with the model, and storing new ones."""

from contextlib import suppress
from datetime import UTC, datetime

from temporalio import activity
from temporalio.client import Client

from activities.context import ask_temporal
from activities.faults import Refused
from activities.github.client import GitHub, Json, connect
from activities.github.documents import document
from activities.temporal.owner_records import change_record, read_record
from activities.temporal.pause import is_running
from regreen.lessons.sharing import is_reverted
from regreen.names import owner_of, revert_branch
from regreen.records.lessons import FixOrigin, Lesson, Lessons, LessonsFound, LessonsWanted, ModelTurn, TurnEnded

MAX_CHECKED = 10  # lessons for one repair, each of which costs a request or two


@activity.defn
def find_lessons(wanted: LessonsWanted) -> LessonsFound:
    """With nothing new to try, the repair takes its turn with the model unless another has it."""
    owner = owner_of(wanted.asker.repo)
    kept = ask_temporal(lambda client: read_record(client, Lessons, owner))
    unseen = _unseen(kept, wanted)
    wanted = wanted.but(seen=(*wanted.seen, *(lesson.id for lesson in unseen)))
    if rules := tuple(rule for lesson in _still_standing(owner, unseen[-MAX_CHECKED:]) for rule in lesson.rules):
        return LessonsFound(seen=wanted.seen, rules=rules)
    return LessonsFound(seen=wanted.seen, should_wait=not ask_temporal(lambda client: _take_turn(client, kept, wanted)))


@activity.defn
async def end_turn(ended: TurnEnded) -> None:
    repair_id = str(activity.info().workflow_id)
    await change_record(
        activity.client(), Lessons, owner_of(ended.repo), lambda now: now.ending_turn(repair_id, ended.learnt)
    )


def _unseen(kept: Lessons, wanted: LessonsWanted) -> list[Lesson]:
    """Not the pull request's own: whoever retries a repair wants more than the same fix again."""
    others = (lesson for lesson in kept.about(wanted.updates) if lesson.origin != wanted.asker)
    return [lesson for lesson in others if lesson.id not in wanted.seen]


async def _take_turn(client: Client, kept: Lessons, wanted: LessonsWanted) -> bool:
    """Whether it may ask the model now, which it may not if a lesson has arrived since they were read."""
    owner, now = owner_of(wanted.asker.repo), datetime.now(UTC)
    turn = ModelTurn(repair_id=str(activity.info().workflow_id), until=wanted.turn_until)
    others = kept.leaders(wanted.updates, now) - {turn.repair_id}
    ended = {each for each in others if not await is_running(client, each)}
    if others - ended:
        return False

    def take(lessons: Lessons) -> Lessons:
        if _unseen(lessons, wanted):
            return lessons
        return lessons.without_turns_of(ended).taking_turn(wanted.updates, turn, now)

    await change_record(client, Lessons, owner, take)
    kept = await read_record(client, Lessons, owner)
    leaders = kept.leaders(wanted.updates, now)
    return turn.repair_id in leaders or not (leaders or _unseen(kept, wanted))


def _still_standing(owner: str, lessons: list[Lesson]) -> list[Lesson]:
    """One whose fix cannot be read is kept, but not used."""
    is_rejected = {}
    for origin in {lesson.origin for lesson in lessons}:
        with suppress(Refused), connect(origin.repo) as github:
            is_rejected[origin] = _was_rejected(github, origin)
    if rejected := {origin for origin, verdict in is_rejected.items() if verdict}:
        ask_temporal(lambda client: change_record(client, Lessons, owner, lambda kept: kept.dropping(rejected)))
    return [lesson for lesson in lessons if is_rejected.get(lesson.origin) is False]


def _was_rejected(github: GitHub, origin: FixOrigin) -> bool:
    """Whether the fix was closed unmerged, or reverted by a pull request or a commit."""
    own_pull = origin.branch and next(iter(_pulls_from(github, origin.branch)), None)
    number = own_pull["number"] if own_pull else origin.number
    pull = github.graphql(document("fix_fate"), {**github.repository, "number": number})["repository"]["pullRequest"]
    if pull["state"] != "MERGED":
        return bool(pull["state"] == "CLOSED")
    commits = [pull["mergeCommit"], *(node["commit"] for node in pull["commits"]["nodes"])]
    later = pull["baseRef"]["target"]["history"]["nodes"] if pull["baseRef"] else []
    if is_reverted([commit["oid"] for commit in commits if commit], [commit["message"] for commit in later]):
        return True
    reverts = _pulls_from(github, revert_branch(number, pull["headRefName"]))
    return any(revert["state"] == "open" or revert["merged_at"] for revert in reverts)


def _pulls_from(github: GitHub, branch: str) -> list[Json]:
    params = {"state": "all", "head": f"{github.repository['owner']}:{branch}"}
    return list(github.pages(f"/repos/{github.target}/pulls", params=params))
