"""After a push: waits, on durable timers, for what CI and reviewers have to say about it."""

from temporalio import workflow

from activities.github.logs import FailedChecks, fetch_logs
from activities.github.pull_status import read_pull_status
from activities.github.reviews import ReviewsWanted, read_remarks
from regreen.records.messages import Outcome
from regreen.repair.ci_only import NOT_THE_CODE, WHY_NOT, main_kind
from regreen.repair.endings import Stop
from regreen.settings.policy import Policy
from regreen.text.wording import spell_duration
from regreen.triage.ci import Light
from regreen.triage.snapshot import PullRef
from workflows.calls import growing_delays, quick


class CiWait:
    """Whatever is not a verdict on the fix ends the repair as fixed, and is left to the next scan."""

    def __init__(self, pull: PullRef, policy: Policy, *, fixes_base: bool = False, proof: tuple[str, ...] = ()) -> None:
        """`proof` names the checks that are the only test of the fix, if there are such."""
        self.pull, self.policy, self.fixes_base, self.proof = pull, policy, fixes_base, proof
        self._heard: tuple[str, ...] = ()

    async def ci_failures(self, commit: str, earlier: tuple[str, ...] = ()) -> tuple[str, ...]:
        """Empty when CI is green."""
        for delay in growing_delays(self.policy.poll_interval, self.policy.ci_timeout):
            status = await quick(read_pull_status, self.pull, "Look at CI")
            if status.head == commit or status.head not in earlier:  # GitHub can show an earlier head for a moment
                status.stop_if_overtaken(commit)
                if status.ci.light == Light.GREEN:
                    status.stop_unless_passed(self.proof)
                    return ()
                if status.ci.light != Light.PENDING:
                    status.stop_unless_fix_failed(fixes_base=self.fixes_base)
                    logs = await quick(
                        fetch_logs, FailedChecks(repo=self.pull.repo, checks=status.ci.checks), "Fetch logs"
                    )
                    if self.proof and (kind := main_kind(logs)) in NOT_THE_CODE:
                        raise Stop(Outcome.FIXED, f"CI has not judged the fix. {status.ci.reason} {WHY_NOT[kind]}")
                    return tuple(f"After this patch was pushed, {log.name} failed in CI.\n{log.digest}" for log in logs)
            await workflow.sleep(delay, summary="Wait for CI")
        raise Stop(Outcome.FIXED, f"CI has not judged the fix within {spell_duration(self.policy.ci_timeout)}.")

    async def review_comments(self, commits: tuple[str, ...]) -> tuple[str, ...]:
        """Empty when `review_wait` passes without a new one."""
        wanted = ReviewsWanted(
            repo=self.pull.repo,
            number=self.pull.number,
            commits=commits,
            review_bots=self.policy.review_bots,
            seen=self._heard,
        )
        for delay in growing_delays(self.policy.poll_interval, self.policy.review_wait):
            await workflow.sleep(delay, summary="Wait for reviews")
            (await quick(read_pull_status, self.pull, "Look at the pull request")).stop_if_overtaken(commits[-1])
            if remarks := await quick(read_remarks, wanted, "Read review comments"):
                self._heard += tuple(remark.id for remark in remarks)
                return tuple(remark.text for remark in remarks)
        return ()
