"""What belongs to no pull request: an owner's tokens for the day, and the results of its dry runs."""

from datetime import date, datetime, timedelta

from regreen.records.messages import Outcome, RepairResult
from regreen.values import Frozen

# The state passes to the next run as one payload, and Temporal allows 2 MB.
MAX_REMEMBERED_BYTES = 1_000_000
_RECHECK_AFTER = timedelta(hours=4)


class Reservation(Frozen):
    repo: str
    id: str  # the same on a retry, and when settling
    tokens: int
    pause_of: str = ""  # the repository whose pause holds the attempt


class Claim(Frozen):
    reservation: Reservation
    daily_budget: int


class DryRunKey(Frozen):
    repo: str
    number: int
    key: str  # whatever would change the result
    at: datetime | None = None
    model_key: str = ""  # its fingerprint

    @property
    def pull(self) -> str:
        return f"{self.repo}#{self.number}".lower()


class DryRun(DryRunKey):
    result: RepairResult

    def may_be_mended(self, now: DryRunKey) -> bool:
        """A new key shows, but new credit or a new toolchain does not."""
        is_old = bool(now.at and (not self.at or now.at - self.at >= _RECHECK_AFTER))
        if self.result.outcome == Outcome.NEEDS_MODEL:
            return self.model_key != now.model_key or (is_old and bool(self.model_key))
        return self.result.outcome == Outcome.CANNOT_RUN and is_old

    def abridged(self) -> "DryRun":
        """Without what only explains the result; the repair's own history keeps that."""
        return self.but(result=self.result.but(trials=(), brief=""))


class OwnerUsage(Frozen):
    day: date = date.min
    held: dict[str, int] = {}  # tokens by reservation: granted, then as settled
    dry_runs: dict[str, DryRun] = {}  # the latest of each PR, oldest first

    def on(self, day: date) -> "OwnerUsage":
        return self if day == self.day else self.but(day=day, held={})

    def reserving(self, claim: Claim) -> "OwnerUsage":
        wanted = claim.reservation
        left = max(0, claim.daily_budget - sum(self.held.values()))
        granted = self.held.get(wanted.id) or min(wanted.tokens, left)
        return self.settling(wanted.but(tokens=granted))

    def settling(self, spent: Reservation) -> "OwnerUsage":
        held = self.held | {spent.id: spent.tokens}
        return self.but(held={name: tokens for name, tokens in held.items() if tokens})

    def recall(self, wanted: DryRunKey) -> RepairResult | None:
        found = self.dry_runs.get(wanted.pull)
        return found.result if found and found.key == wanted.key and not found.may_be_mended(wanted) else None

    def remembering(self, newest: DryRun) -> "OwnerUsage":
        """When room runs out, the largest patches go first: an outcome alone still saves paying again."""
        runs = {pull: run for pull, run in self.dry_runs.items() if pull != newest.pull} | {newest.pull: newest}
        excess = sum(map(_size, runs.values())) - MAX_REMEMBERED_BYTES
        for run in sorted(runs.values(), key=lambda run: -len(run.result.patch)):
            if excess > 0 and run.result.patch:
                runs[run.pull] = run.but(result=run.result.but(patch=""))
                excess -= _size(run) - _size(runs[run.pull])
        while excess > 0:
            excess -= _size(runs.pop(next(iter(runs))))
        return self.but(dry_runs=runs)


def _size(run: DryRun) -> int:
    return len(run.model_dump_json().encode())
