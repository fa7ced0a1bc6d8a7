"""Whose turn it is when pull requests want the same thing."""

from collections.abc import Iterable

from regreen.triage.projects import projects_of
from regreen.triage.report import Action, Assessment, Cause, Decision, wait
from regreen.triage.snapshot import PullView

MAX_PROJECTS = 8  # each pull request's are stored in the pass's history
_MAX_PROJECT_CHARS = 60
_WANTS_A_TURN = (Cause.BEHIND, Cause.STALE)


def project_names(view: PullView) -> tuple[str, ...]:
    """Those nearest the root first: members of a workspace have its lock file in common."""
    names = sorted(map(str, projects_of(file.path for file in view.pull.files)), key=lambda name: (len(name), name))
    return tuple(name[-_MAX_PROJECT_CHARS:] for name in names[:MAX_PROJECTS] if view.policy.fresh_checks)


def take_turns(pulls: Iterable[Assessment]) -> dict[int, Decision]:
    """Those that must wait. One at a time is brought up to date, and one speaks for a red base.

    Every merge puts the others behind again, so rebasing all of ten each time would cost 45 CI runs instead of 9.
    """
    oldest_first = sorted(pulls, key=lambda pull: pull.number)
    ahead = [pull for pull in oldest_first if _has_the_turn(pull.decision)]
    speaker: dict[str, int] = {}
    waiting = {}
    for pull in oldest_first:
        decision, branch = pull.decision, pull.base_branch
        if decision.cause in _WANTS_A_TURN:
            if rival := next((other for other in ahead if _would_undo(other, pull)), None):
                waiting[pull.number] = wait(
                    f"It is behind {branch}, and is brought up to date after #{rival.number}, which is next in line."
                )
            else:
                ahead.append(pull)
        if decision.cause == Cause.BASE_RED:
            first = speaker.setdefault(branch, pull.number)
            if first != pull.number and decision.action == Action.FIX_BASE:
                waiting[pull.number] = wait(f"{decision.reason} The repair of {branch} is reported on #{first}.")
    return waiting


def _has_the_turn(decision: Decision) -> bool:
    is_about_to_merge = decision.action in (Action.MERGE, Action.VERIFY) and decision.cause not in _WANTS_A_TURN
    return is_about_to_merge or decision.cause == Cause.NEXT_IN_LINE


def _would_undo(merging: Assessment, refreshed: Assessment) -> bool:
    """Where branches must be up to date any merge does, and elsewhere only one in the same project."""
    is_strict = refreshed.decision.cause == Cause.BEHIND and merging.base_branch == refreshed.base_branch
    return is_strict or merging.shares_a_project_with(refreshed)


def under_repair(assessment: Assessment, workflow_id: str) -> Assessment:
    """It keeps its turn: no second repair of a red base starts, and no merge puts a verified branch behind."""
    before = assessment.decision
    is_next = before.action in (Action.MERGE, Action.VERIFY)
    cause = Cause.NEXT_IN_LINE if is_next else Cause.BASE_RED if before.cause == Cause.BASE_RED else Cause.OTHER
    return assessment.but(decision=wait("A repair is running.", cause), repair_id=workflow_id, is_notice_due=False)
