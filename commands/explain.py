"""`explain`: why a repository is treated as it is, and what each rule says of a pull request. It writes nothing."""

import json
from functools import partial

from temporalio.client import Client

from activities.github.client import connect
from activities.github.reading import read_view, tightened
from activities.github.releases import with_releases
from activities.github.renames import identify
from activities.temporal.mode import read_controls
from activities.temporal.pause import if_found
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.terminal.output import print_json, say, text, warn, working
from commands.terminal.reports import badge, print_rows
from regreen.fleet.explanation import Explanation, explanation_of
from regreen.fleet.mode import DEFAULT, Mode, mode_of
from regreen.fleet.targets import Target
from regreen.names import repair_id
from regreen.settings.repository import REPOSITORY_FILE
from regreen.triage.deadlines import unchanged_since
from regreen.triage.report import Action, PullReport
from regreen.triage.rules import decide
from regreen.triage.snapshot import PullRef, PullView
from regreen.triage.verdicts import RuleVerdict, verdicts_on
from regreen.values import UserError


class PullExplanation(PullReport):
    rules: tuple[RuleVerdict, ...]


async def explain(session: Session, target: Target, *, as_json: bool) -> None:
    if not target.name:
        raise UserError(f"Name a repository or a pull request, as {target}/REPO or {target}/REPO#12.")
    async with open_temporal(session) as temporal:
        with working(f"Reading {target}"):
            controls = await read_controls(temporal.client, target.path, beside_fleet=True)
            mode = await _with_own_file(session, target, mode_of(target.path, session.settings, controls, {}))
            ref = PullRef(repo=target.path, number=target.number, flags=controls.fleet_flags)
            pull = await _explain_pull(session, temporal.client, ref) if target.number else None
    found = explanation_of(target.path, mode, controls)
    if as_json:
        print_json({**dict(found), "pull": pull})
        return
    _print_repository(found, with_defaults=pull is None)
    if pull:
        _print_pull(pull)


async def _with_own_file(session: Session, target: Target, mode: Mode) -> Mode:
    if not (session.has_github or target.number):
        warn(f"There are no GitHub credentials, so this leaves out the repository's own {REPOSITORY_FILE}.")
        return mode
    return await session.ask_github(partial(_tightened, mode), target.path)


def _tightened(mode: Mode, repo: str) -> Mode:
    with connect(repo) as github:
        found = identify(github, repo)
    if found is None:
        raise UserError(f"{repo} does not exist, or these credentials cannot see it. `regreen doctor` checks.")
    # Under its old name it would be shown without the brakes of its new one.
    if (name := found["nameWithOwner"]).lower() != repo:
        raise UserError(f"{repo} is now called {name}. Use that name.")
    return tightened(mode, found["config"])


async def _explain_pull(session: Session, client: Client, ref: PullRef) -> PullExplanation:
    view = await session.ask_github(_read, ref, client)
    repair = await if_found(client.get_workflow_handle(repair_id(ref.repo, ref.number)).describe())
    decision = decide(view)
    return PullExplanation(
        number=ref.number,
        title=view.pull.title,
        url=view.pull.url,
        action=decision.action,
        reason=decision.reason,
        needs_person=decision.action == Action.HOLD,
        opened_at=view.pull.opened_at,
        since=unchanged_since(view),
        repair_id=repair.id if repair and not repair.close_time else "",
        rules=tuple(verdicts_on(view)),
    )


def _read(ref: PullRef) -> PullView:
    """With its releases, which a pass looks up only when its decision turns on them."""
    with connect(ref.repo) as github:
        view = read_view(github, ref)
        return with_releases(github, [view])[0] if view.pull.diff and view.pull.arrivals is None else view


def _print_repository(found: Explanation, *, with_defaults: bool) -> None:
    say(f"{found.repo}: {found.mode.replace('_', ' ')}", "bold")
    say(f"  {found.reason}")
    say(f"  It is watched every {found.every}." if found.every else "  It is not watched.")
    ordered = sorted(found.settings.items(), key=lambda each: each[1].source == DEFAULT)
    say("\nSettings" if with_defaults else "\nSettings, other than defaults", "bold underline")
    for name, setting in ordered:
        if with_defaults or setting.source != DEFAULT:
            line = f"  {name} = {json.dumps(setting.value, ensure_ascii=False)}"
            say(f"{line:<50}  # {setting.source}", "dim" if setting.source == DEFAULT else "")


def _print_pull(pull: PullExplanation) -> None:
    say("\nRules, of which the first to answer decides", "bold underline")
    print_rows(
        (rule.rule, badge(rule.verdict), [text(rule.reason + " (This decides.)" * rule.decides)]) for rule in pull.rules
    )
    say("\nDecision", "bold underline")
    running = "A repair is running, and passes leave the pull request to it." if pull.repair_id else ""
    print_rows([(f"#{pull.number}", badge(pull.action), [*map(text, (pull.title, pull.reason, running, pull.url))])])
