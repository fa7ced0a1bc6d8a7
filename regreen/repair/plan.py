"""What a repair works on, and where its fix goes."""

import hashlib

from regreen.names import OUR_BRANCH_PREFIX
from regreen.packages.updates import budget_key
from regreen.records.messages import Case, CiFailure, Outcome, Purpose, Source
from regreen.records.owner import DryRunKey
from regreen.repair.wording import commit_message
from regreen.triage.ci import Light, judge_ci, latest
from regreen.triage.report import Action, Cause
from regreen.triage.rules import decide, leave_alone
from regreen.triage.snapshot import Check, PullView, State
from regreen.values import Frozen

_LONGEST_KEY = 200


class OwnPull(Frozen):
    """A pull request of Regreen's, for a fix that does not go onto the bot's branch."""

    branch: str
    family: str  # while a PR whose branch starts with this is open, no other is opened
    base_branch: str
    title: str
    opening: str  # of its body


class Plan(Frozen):
    source: Source
    budget_key: str
    failing: tuple[Check, ...]
    is_broken: bool
    awaits_ci: bool = False  # the head is a fix of ours that CI has not failed
    message: str  # of the commit
    own_pull: OwnPull | None = None

    @property
    def fixes_base(self) -> bool:
        return self.source.head == self.source.base


def obstacle_to(view: PullView, *, is_fresh: bool) -> tuple[Outcome, str] | None:
    """Why no repair may start. Triage has asked too, but `retry` and a reset do not come through triage."""
    if decision := leave_alone(view):
        may_pass = decision.action == Action.WAIT or not view.pull.is_open
        return Outcome.SUPERSEDED if may_pass else Outcome.REFUSED, decision.reason
    if view.pull.ledger_tampered and not is_fresh:
        return Outcome.REFUSED, "Regreen's comment was edited by someone else. `regreen retry` starts afresh."
    return None if view.policy.sandbox else (Outcome.REFUSED, "Repairs are off, since the sandbox is.")


def plan_for(view: PullView, purpose: Purpose) -> Plan:
    # `retry` asks for a fix without knowing what triage found.
    is_base_to_blame = purpose == Purpose.FIX and view.policy.fix_base and decide(view).cause == Cause.BASE_RED
    return _plan_for_base(view) if purpose == Purpose.FIX_BASE or is_base_to_blame else _plan_for_update(view, purpose)


def case_for(view: PullView, plan: Plan, failures: tuple[CiFailure, ...]) -> Case:
    case = Case(source=plan.source, policy=view.policy, failures=failures)
    if plan.source.head != view.pull.head:
        return case
    return case.but(updates=view.pull.updates, description=view.pull.body)


def dry_run_key(view: PullView, plan: Plan) -> DryRunKey:
    facts = (plan.budget_key, plan.is_broken, view.circumstances, view.policy.hint)
    return DryRunKey(repo=view.repo, number=view.pull.number, key=_short_hash(repr(facts)))


def _plan_for_update(view: PullView, purpose: Purpose) -> Plan:
    pull, ci, key = view.pull, judge_ci(view), budget_key(view.pull.updates)
    branch = f"{OUR_BRANCH_PREFIX}pr-{pull.number}-{_short_hash(key)}"
    own_pull = OwnPull(
        branch=branch,
        family=branch,
        base_branch=pull.base_branch,
        title=f"{pull.title[:200]} (with a fix)",
        opening=f"The update of #{pull.number}, with a fix for what it breaks.",
    )
    is_ours = bool(pull.ledger and pull.head in pull.ledger.commits)
    failing = ci.checks if ci.light == Light.RED and purpose == Purpose.FIX else ()
    # A conflict on a branch that holds only the bot's commits is the bot's to rebase.
    is_broken = is_ours if pull.mergeable == "CONFLICTING" else bool(failing)
    return Plan(
        source=Source(repo=view.repo, head=pull.head, base=view.base.tip),
        budget_key=key if len(key) <= _LONGEST_KEY else _short_hash(key),
        failing=failing,
        is_broken=is_broken,
        awaits_ci=is_ours and not is_broken,
        message=commit_message(pull.title, pull.updates),
        own_pull=own_pull if view.policy.standalone_fix and purpose == Purpose.FIX and not is_ours else None,
    )


def _plan_for_base(view: PullView) -> Plan:
    base, family = view.base, f"{OUR_BRANCH_PREFIX}fix-base/{view.base.name}/"
    blocking = {check.name for check in judge_ci(view).checks}
    failed = {check.name: check for check in latest(base.checks) if check.state == State.FAILED}
    failing = tuple(check for name, check in failed.items() if name in blocking)
    message = commit_message(view.pull.title, (), "Fix the failing checks")
    return Plan(
        source=Source(repo=view.repo, head=base.tip, base=base.tip),
        budget_key=f"base {base.name}",
        failing=failing,
        is_broken=bool(failing),
        message=message,
        own_pull=OwnPull(
            branch=family + base.tip[:7],
            family=family,
            base_branch=base.name,
            title=f"{message.splitlines()[0]} on {base.name}",
            opening=f"The base branch is red at {base.tip}, which blocks #{view.pull.number}.",
        ),
    )


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
