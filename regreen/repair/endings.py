"""Which findings end a repair, and with what outcome."""

from regreen.records.messages import Outcome
from regreen.text.wording import listing
from regreen.triage.ci import Ci, Light
from regreen.values import Frozen


class Stop(Exception):
    """Ends a repair from any depth, with an outcome and its reason."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.outcome, self.reason = outcome, reason


class Overtaken(Stop):
    """Our fix was pushed, and the pull request has moved on since. Nobody need look at it."""

    def __init__(self, reason: str) -> None:
        super().__init__(Outcome.FIXED, reason)


class PullStatus(Frozen):
    head: str
    is_open: bool
    is_merged: bool
    has_conflict: bool
    merges_itself: bool  # GitHub's own auto-merge is on
    ci: Ci
    recorded_commits: tuple[str, ...]
    base_fails_alike: bool = False
    passed: tuple[str, ...] = ()  # the names of those checks, once CI is green

    def stop_unless_safe_to_push(self) -> None:
        if self.merges_itself:
            raise Stop(Outcome.REFUSED, "GitHub's auto-merge would merge the fix unreviewed. Turn it off, then retry.")

    def stop_if_overtaken(self, commit: str) -> None:
        if not self.is_open:
            raise Overtaken(f"The pull request has been {'merged' if self.is_merged else 'closed'}.")
        if self.head != commit:
            raise Overtaken(f"The branch has moved on to {self.head[:7]}.")
        if self.has_conflict:
            raise Overtaken("The branch now conflicts with its base.")

    def stop_unless_fix_failed(self, *, fixes_base: bool) -> None:
        if self.ci.light != Light.RED:
            raise Stop(Outcome.FIXED, f"CI has not judged the fix. {self.ci.reason}")
        if self.base_fails_alike and not fixes_base:
            raise Stop(Outcome.FIXED, f"CI has not judged the fix. {self.ci.reason} The same fails on the base.")

    def stop_unless_passed(self, names: tuple[str, ...]) -> None:
        """A filter on paths or on the actor can keep a job from running for our push."""
        if absent := [name for name in names if name not in self.passed]:
            raise Stop(
                Outcome.FIXED, f"CI has not judged the fix: {listing(absent)} did not run on it. Run that by hand."
            )


class Found(Frozen):
    """What exists of a pull request of our own."""

    number: int = 0
    is_open: bool = False
    tip: str = ""  # of a branch that was pushed and has no pull request yet

    def stop_if_in_the_way(self, branch: str, our_commits: tuple[str, ...]) -> None:
        if self.number and not self.is_open:
            raise Stop(Outcome.GAVE_UP, f"The fix was in #{self.number}, which is closed, so no other is opened.")
        if self.tip and self.tip not in our_commits:
            raise Stop(Outcome.REFUSED, f"The branch {branch} is in the way. Delete it, then retry.")
