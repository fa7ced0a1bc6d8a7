"""`regreen fix`: a repair of a local checkout, with no GitHub."""

from temporalio import workflow

from regreen.records.messages import LocalRepair, Outcome, Problem, RepairResult, Trial
from regreen.repair.endings import Stop
from regreen.repair.trials import complaints, is_accepted
from workflows.repair.attempts import fix_with_the_model
from workflows.repair.steps import ENDINGS, Repair, ending_after

_LOCAL_OUTCOMES = set(Outcome) - {Outcome.DEFERRED, Outcome.SUPERSEDED, Outcome.REFUSED}


@workflow.defn
class RepairCheckout(Repair):
    tries = 5  # someone waits at the terminal

    @workflow.init
    def __init__(self, request: LocalRepair) -> None:
        super().__init__(RepairResult(repo=request.case.source.repo, head=request.case.source.head))

    @workflow.run
    async def run(self, request: LocalRepair) -> RepairResult:
        try:
            problem = await self.reproduce(request.case)
            if request.brief_only:
                raise Stop(Outcome.BRIEF, "The failure reproduces. This is what the model would be told.")
            if request.patch is None:
                fix = await self.fix_without_the_model(problem) or await fix_with_the_model(self, problem)
            else:
                fix = await self._judge(problem, request.patch)
            self.result = self.result.but(patch=fix.patch, generated=fix.generated, concerns=fix.concerns)
            raise Stop(Outcome.FIXED, f"The patch ({fix.author}) passes every gate.")
        except ENDINGS as ending:
            stop = ending_after(ending)
            # No later scan comes to a local checkout, so a lasting fault is the end.
            self.finish(stop if stop.outcome in _LOCAL_OUTCOMES else Stop(Outcome.CANNOT_RUN, stop.reason))
        return self.progress()

    async def _judge(self, problem: Problem, patch: str) -> Trial:
        trial = await self.test(problem, Trial(author="supplied", patch=patch))
        self.trials.append(trial)
        if not is_accepted(trial):
            self.result = self.result.but(concerns=trial.concerns)
            raise Stop(Outcome.REJECTED, "\n".join(complaints(trial)))
        return trial
