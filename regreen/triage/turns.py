"""Whose turn it is when pull requests want the same thing."""

from collections.abc import Iterable

from regreen.triage.report import Action, Assessment, Cause, Decision, wait


def take_turns(pulls: Iterable[Assessment]) -> dict[int, Decision]:
    """Those that must wait. Per base branch, one at a time is brought up to date, and one speaks for a red base.

    Every merge puts the others behind again, so rebasing all of ten each time would cost 45 CI runs instead of 9.
    """
    oldest_first = sorted(pulls, key=lambda pull: pull.number)
    next_in_line: dict[str, int] = {}
    speaker: dict[str, int] = {}
    for pull in oldest_first:
        if pull.decision.cause == Cause.NEXT_IN_LINE or pull.decision.action in (Action.MERGE, Action.VERIFY):
            next_in_line.setdefault(pull.base_branch, pull.number)
    waiting = {}
    for pull in oldest_first:
        decision, branch = pull.decision, pull.base_branch
        if decision.cause == Cause.BEHIND and (first := next_in_line.setdefault(branch, pull.number)) != pull.number:
            waiting[pull.number] = wait(
                f"Green, but behind {branch}. It is rebased after #{first}, which is next in line."
            )
        if decision.cause == Cause.BASE_RED:
            first = speaker.setdefault(branch, pull.number)
            if first != pull.number and decision.action == Action.FIX_BASE:
                waiting[pull.number] = wait(f"{decision.reason} The repair of {branch} is reported on #{first}.")
    return waiting


def under_repair(assessment: Assessment, workflow_id: str) -> Assessment:
    """It keeps its turn: no second repair of a red base starts, and no merge puts a verified branch behind."""
    before = assessment.decision
    is_next = before.action in (Action.MERGE, Action.VERIFY)
    cause = Cause.NEXT_IN_LINE if is_next else Cause.BASE_RED if before.cause == Cause.BASE_RED else Cause.OTHER
    return assessment.but(decision=wait("A repair is running.", cause), repair_id=workflow_id)
