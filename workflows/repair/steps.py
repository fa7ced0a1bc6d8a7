"""What every repair keeps track of, and the steps that need no model.

A further step is a function that takes the `Repair`, in a file of its own, as in attempts.py.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from activities.faults import BUGS, Bug, CannotRun, Final, NeedsModel, Refused, Superseded
from activities.git.checkout import clone
from activities.repair.remedies.find import find_remedy
from activities.repair.reproduce import reproduce
from activities.repair.verify import verify
from regreen.records.ledger import Budget
from regreen.records.messages import (
    Candidate,
    Case,
    Outcome,
    Problem,
    Remedy,
    RepairResult,
    Reproduction,
    Symptom,
    Trial,
)
from regreen.repair.endings import Stop
from regreen.repair.trials import abridged, is_accepted
from workflows.calls import HEAVY_TRIES, explain, failed_with, heavy
from workflows.repair.pause import Pause

_In = TypeVar("_In")
_Out = TypeVar("_Out")
ENDINGS = (Stop, ActivityError, asyncio.CancelledError, *BUGS)
_OUTCOME_OF: dict[type[Final], Outcome] = {
    Superseded: Outcome.SUPERSEDED,
    Refused: Outcome.REFUSED,
    CannotRun: Outcome.CANNOT_RUN,
    NeedsModel: Outcome.NEEDS_MODEL,
    Bug: Outcome.INTERNAL_ERROR,
}


def ending_after(error: BaseException) -> Stop:
    if isinstance(error, Stop):
        return error
    if is_cancelled_exception(error):
        return Stop(Outcome.CANCELLED, "An operator cancelled the repair.")
    if not isinstance(error, ActivityError):
        return Stop(Outcome.INTERNAL_ERROR, Bug(error).message)
    known = (outcome for kind, outcome in _OUTCOME_OF.items() if failed_with(error, kind))
    return Stop(next(known, Outcome.DEFERRED), explain(error))


class Repair:
    """A workflow that extends this says what a step waits for, and where the budget is recorded."""

    tries = HEAVY_TRIES
    case: Case  # known once it has been cloned

    def __init__(self, result: RepairResult) -> None:
        self.result = result
        self.budget = Budget()
        self.trials: list[Trial] = []
        self.reproduction = Reproduction()
        self.pausing = Pause(result.repo)
        self.pause_of = ""  # the repository whose pause keeps the model from being asked

    @workflow.query
    def progress(self) -> RepairResult:
        return self.result.but(trials=tuple(map(abridged, self.trials)))

    async def step(self, doing: str) -> None:
        self.result = self.result.but(reason=doing)
        workflow.set_current_details(doing)

    async def record(self, budget: Budget) -> None:
        self.budget = budget

    async def work(self, activity: Callable[[_In], _Out], argument: _In, summary: str) -> _Out:
        return await heavy(activity, argument, self.result.repo, summary, self.tries)

    async def reproduce(self, case: Case) -> Problem:
        """Stops unless the failure shows here too."""
        await self.step("Cloning the head, merged with its base.")
        cloned = await self.work(clone, case.source, "Clone")
        self.case = case.but(changed_files=cloned.changed_files, conflicts=cloned.conflicts)
        await self.step("Reproducing the failure.")
        return self.take_up(await self.work(reproduce, self.case, "Reproduce the failure"))

    def take_up(self, found: Reproduction) -> Problem:
        self.result = self.result.but(
            brief=found.brief, failure=found.failure, on_base=found.on_base, on_update=found.on_update
        )
        self.result, self.reproduction = self.result.but(culprits=found.culprits), found
        if found.outcome or not found.recipe:
            raise Stop(found.outcome or Outcome.CANNOT_RUN, found.reason)
        return Problem(case=self.case.but(culprits=found.culprits), recipe=found.recipe, baseline=found.baseline)

    async def fix_without_the_model(self, problem: Problem) -> Trial | None:
        await self.step("Looking for a fix that needs no model.")
        symptom = Symptom(problem=problem, failure=self.result.failure)
        remedy = await self.work(find_remedy, symptom, "Fix without the model")
        return await self.try_remedy(problem, remedy, "without the model")

    async def try_remedy(self, problem: Problem, remedy: Remedy | None, author: str) -> Trial | None:
        """Through the same gates as the model's work, but with no self-review, and at no cost to the budget."""
        if remedy is None:
            return None
        trial = await self.test(problem, Trial(author=author, patch=remedy.patch, change=remedy.summary))
        self.trials.append(trial)
        return trial if is_accepted(trial) else None

    async def test(self, problem: Problem, trial: Trial) -> Trial:
        await self.step(f"Testing a patch ({trial.author}) in a fresh checkout.")
        candidate = Candidate(problem=problem, patch=trial.patch)
        return trial.but(verdict=await self.work(verify, candidate, f"Test: {trial.author}"))

    def finish(self, stop: Stop) -> None:
        self.result = self.result.but(outcome=stop.outcome, reason=stop.reason.strip())
        workflow.set_current_details(f"Ended: {stop.outcome}.")
