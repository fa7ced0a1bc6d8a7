"""After a push: waits, on durable timers, for what CI and reviewers have to say about it."""

from temporalio import workflow

from activities.github.logs import FailedChecks, fetch_logs
from activities.github.pull_status import PullStatus, read_pull_status
from activities.github.reviews import ReviewsWanted, read_remarks
from regreen.records.messages import Outcome
from regreen.settings.policy import Policy
from regreen.text.wording import spell_duration
from regreen.triage.ci import Light
from regreen.triage.snapshot import PullRef
from workflows.calls import growing_delays, quick
from workflows.repair.steps import Stop


class CiWait:
    """Whatever is not a verdict on the fix ends the repair as fixed, and is left to the next scan."""

    def __init__(self, pull: PullRef, policy: Policy, *, fixes_base: bool = False) -> None:
        self.pull, self.policy, self.fixes_base = pull, policy, fixes_base
        self._heard: tuple[str, ...] = ()

    async def ci_failures(self, commit: str, earlier: tuple[str, ...] = ()) -> tuple[str, ...]:
        """Empty when CI is green."""
        for delay in growing_delays(self.policy.poll_interval, self.policy.ci_timeout):
            status = await quick(read_pull_status, self.pull, "Look at CI")
            if status.head == commit or status.head not in earlier:  # GitHub can show an earlier head for a moment
                _stop_if_overtaken(status, commit)
                if status.ci.light != Light.PENDING:
                    return await self._failures_in(status)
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
            _stop_if_overtaken(await quick(read_pull_status, self.pull, "Look at the pull request"), commits[-1])
            if remarks := await quick(read_remarks, wanted, "Read review comments"):
                self._heard += tuple(remark.id for remark in remarks)
                return tuple(remark.text for remark in remarks)
        return ()

    async def _failures_in(self, status: PullStatus) -> tuple[str, ...]:
        if status.ci.light == Light.GREEN:
            return ()
        if status.ci.light != Light.RED:
            raise Stop(Outcome.FIXED, f"CI has not judged the fix. {status.ci.reason}")
        if status.base_fails_alike and not self.fixes_base:
            raise Stop(Outcome.FIXED, f"CI has not judged the fix. {status.ci.reason} The same fails on the base.")
        failures = await quick(fetch_logs, FailedChecks(repo=self.pull.repo, checks=status.ci.checks), "Fetch logs")
        return tuple(f"After this patch was pushed, {each.name} failed in CI.\n{each.digest}" for each in failures)


def _stop_if_overtaken(status: PullStatus, commit: str) -> None:
    if not status.is_open:
        raise Stop(Outcome.FIXED, f"The pull request has been {'merged' if status.is_merged else 'closed'}.")
    if status.head != commit:
        raise Stop(Outcome.FIXED, f"The branch has moved on to {status.head[:7]}.")
    if status.has_conflict:
        raise Stop(Outcome.FIXED, "The branch now conflicts with its base.")
