"""The one gate that every write to GitHub passes: an allowed bot's PR, the judged head, and the mode as it is now."""

from activities.context import fresh_settings
from activities.faults import DryRunBegan, Paused, Refused, Superseded
from activities.github.client import GitHub
from activities.github.reading import read_summary, tightened
from activities.github.renames import identify, recognise
from activities.temporal.mode import controls_now
from activities.temporal.pause import rival_pass
from regreen.fleet.mode import Mode, mode_of
from regreen.settings.worker import Settings
from regreen.triage.rules import not_our_business, on_hold
from regreen.triage.snapshot import Permit, PullSummary


def may_write(permit: Permit, pull: PullSummary, *, is_fresh: bool = False) -> bool:
    """False in a dry run; every other refusal raises.

    `pull` must have been read a moment ago. With `is_fresh` the permit's policy was too, which saves a request.
    """
    _require_same_pull(permit, pull)
    if permit.policy.dry_run:
        return False
    mode = _read_mode(permit.repo, with_own_file=not is_fresh)
    if mode.policy.dry_run:
        return False
    if note := rival_pass(permit.repo) or (mode.pause and mode.pause.reason):
        raise Paused(note)
    if not is_fresh and permit.head and permit.policy.sandbox and not mode.policy.sandbox:
        raise Superseded(f"Repairs have been turned off by {mode.source_of('sandbox')}.")
    return mode.may_write


def pass_gate(settings: Settings, permit: Permit) -> None:
    """For a write that has no fresh read of its own, and that a dry run should never get as far as."""
    if not may_write(permit, read_summary(GitHub(settings, permit.repo), permit.number)):
        raise DryRunBegan


def _require_same_pull(permit: Permit, pull: PullSummary) -> None:
    if pull.number != permit.number or not pull.author.is_among(permit.policy.bots) or pull.is_fork:
        raise Refused(f"{permit.repo}#{permit.number} is not a pull request by an allowed bot in this repository.")
    if permit.head:
        if not pull.is_open:
            raise Superseded(f"The pull request was {'merged' if pull.is_merged else 'closed'}.")
        if pull.head != permit.head:
            raise Superseded(f"The head moved from {permit.head[:7]} to {pull.head[:7]}.")
        if objection := not_our_business(pull, permit.policy) or on_hold(pull.labels, permit.policy):
            raise Superseded(objection.reason)
    # GitHub would redirect the write, past the brakes of the new name.
    if pull.url and not pull.url.lower().endswith(f"/{permit.repo.lower()}/pull/{pull.number}"):
        raise Superseded(f"{permit.repo} has been renamed.")


def _read_mode(repo: str, *, with_own_file: bool) -> Mode:
    github = GitHub(fresh_settings(), repo)
    if not with_own_file:
        return mode_of(repo, github.settings, controls_now(repo), {})
    if (found := identify(github, repo)) is None:
        raise Superseded(f"{repo} has gone, or these credentials can no longer see it.")
    recognise(github, found["databaseId"])
    return tightened(mode_of(repo, github.settings, controls_now(repo), {}), found["config"])
