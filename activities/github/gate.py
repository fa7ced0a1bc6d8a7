"""The one gate that every write to GitHub passes: an allowed bot's PR, the judged head, no pause, no dry run."""

from activities.faults import Refused, Superseded
from activities.github.client import GitHub
from activities.github.reading import read_summary
from activities.temporal.pause import raise_if_paused
from regreen.settings.worker import Settings
from regreen.triage.rules import not_our_business, on_hold
from regreen.triage.snapshot import Permit, PullSummary


def may_write(permit: Permit, pull: PullSummary) -> bool:
    """False in a dry run; every other refusal raises. `pull` must have been read a moment ago."""
    if pull.number != permit.number or not pull.author.is_among(permit.policy.bots) or pull.is_fork:
        raise Refused(f"{permit.repo}#{permit.number} is not a pull request by an allowed bot in this repository.")
    if permit.head:
        if not pull.is_open:
            raise Superseded(f"The pull request was {'merged' if pull.is_merged else 'closed'}.")
        if pull.head != permit.head:
            raise Superseded(f"The head moved from {permit.head[:7]} to {pull.head[:7]}.")
        if objection := not_our_business(pull, permit.policy) or on_hold(pull.labels, permit.policy):
            raise Superseded(objection.reason)
    if permit.policy.dry_run:
        return False
    raise_if_paused(permit.repo)
    return True


def pass_gate(settings: Settings, permit: Permit) -> None:
    """For a write that has no fresh read of its own, and that a dry run should never get as far as."""
    if not may_write(permit, read_summary(GitHub(settings, permit.repo), permit.number)):
        raise Refused("This is a dry run, so nothing is written to GitHub.")
