"""When and how a bot is asked to rebase."""

import re
from datetime import timedelta

from regreen.text.wording import spell_duration
from regreen.triage.accounts import DEPENDABOT
from regreen.triage.ci import head_age
from regreen.triage.contents import our_commits
from regreen.triage.report import Action, Cause, Decision, hold, wait
from regreen.triage.snapshot import PullView

DEPENDABOT_COMMAND = "@dependabot rebase"
DEPENDABOT_REFUSAL = "only users with push access can use that command"
DEPENDABOT_SKIP = re.compile(r"\[(?:dependabot[ -]skip|skip[ -]dependabot)\]", re.IGNORECASE)
_EMPTY_BOX, _TICKED_BOX = "- [ ] <!-- rebase-check -->", "- [x] <!-- rebase-check -->"


def ask_bot_to_rebase(view: PullView, problem: str, cause: Cause) -> Decision:
    """For a branch of the bot's commits alone. A bot may take a request and do nothing; only a new head counts."""
    pull, deadline = view.pull, view.policy.rebase_deadline
    bot, request = pull.author.login, pull.ledger and pull.ledger.rebase
    if pull.rebase_refused:
        advice = "Dependabot refused our command. Give it yourself, or set a GITHUB_USER_TOKEN with push access."
        return hold(f"{problem} {advice}", Cause.REPOSITORY)
    if request and request.head == pull.head:
        if view.now - request.at > deadline:
            return hold(
                f"{problem} {bot} has not rebased within {spell_duration(deadline)} of being asked. See its log."
            )
        in_turn = cause in (Cause.BEHIND, Cause.STALE)
        return wait(f"{problem} Waiting for {bot} to rebase.", Cause.NEXT_IN_LINE if in_turn else cause)
    if not can_ask_bot(view):
        advice = "Dependabot takes no commands from an App: set GITHUB_USER_TOKEN, or ask it yourself."
        return hold(f"{problem} {advice}", Cause.REPOSITORY)
    return Decision(action=Action.REBASE, reason=f"{problem} It is for {bot} to rebase.", cause=cause)


def can_ask_bot(view: PullView) -> bool:
    return not view.pull.rebase_refused and (view.pull.author.login != DEPENDABOT or view.can_command_dependabot)


def is_behind(view: PullView) -> bool:
    """Only where that stops a merge. BLOCKED can hide BEHIND, so the rule is applied here too."""
    pull = view.pull
    breaks_rule = view.base.must_be_up_to_date and pull.fork_point != view.base.tip and not our_commits(pull)
    return not pull.has_merge_queue and (pull.merge_state == "BEHIND" or breaks_rule)


def is_rebased_for_its_turn(view: PullView) -> bool:
    """Without the up-to-date rule, it keeps its turn while other projects' updates merge."""
    was_asked = bool(view.pull.ledger and view.pull.ledger.rebase)
    is_current = view.pull.fork_point == view.base.tip if view.base.must_be_up_to_date else was_asked
    is_recent = (head_age(view) or timedelta(0)) <= view.policy.ci_timeout  # so that none holds up the line for days
    return is_current and is_recent


def with_box_ticked(body: str) -> str | None:
    """None when Renovate's body has no rebase box. Its own is the last; release notes above may quote one."""
    start = max(body.rfind(_EMPTY_BOX), body.rfind(_TICKED_BOX))
    return None if start < 0 else body[:start] + _TICKED_BOX + body[start + len(_EMPTY_BOX) :]
