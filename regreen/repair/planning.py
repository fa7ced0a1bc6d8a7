"""What the rules of triage say about a repair. An activity asks, so that changing a rule cannot break a replay."""

import re

from regreen.diff.updates import updates_to_repair
from regreen.packages.ecosystems import lock_format
from regreen.records.messages import Outcome, Purpose
from regreen.repair.plan import Plan, plan_for_base, plan_for_update
from regreen.triage.ci import Light, is_inherited, judge_ci, latest
from regreen.triage.releases import before_installing
from regreen.triage.report import MERGES, Action, Cause
from regreen.triage.rules import decide, leave_alone
from regreen.triage.snapshot import PullView, State
from regreen.triage.updates import diff_of, stale_locks

DCO_FILE = ".github/dco.yml"
_ABOUT_SIGN_OFF = re.compile(r"(?<![a-z])dco(?![a-z])|sign(?:ed)?.?off", re.IGNORECASE)


def plan_for(view: PullView, purpose: Purpose, *, is_fresh: bool = False) -> Plan:
    ci = judge_ci(view)
    # `retry` asks for a fix without knowing what triage found.
    is_base_to_blame = purpose == Purpose.FIX and view.policy.fix_base and decide(view).cause == Cause.BASE_RED
    if purpose == Purpose.FIX_BASE or is_base_to_blame:
        blocking = {check.name for check in ci.checks}
        failed = {check.name: check for check in latest(view.base.checks) if check.state == State.FAILED}
        plan = plan_for_base(view, tuple(check for name, check in failed.items() if name in blocking))
    else:
        plan = _by_the_diff(plan_for_update(view, purpose, ci.checks if ci.light == Light.RED else ()), view, purpose)
        is_the_updates = bool(plan.failing) and not is_inherited(view, ci)
        plan = plan.but(may_prove_in_ci=view.policy.prove_in_ci and is_the_updates)
    return plan.but(obstacle=_obstacle(view, is_fresh=is_fresh) or _release_obstacle(view, plan))


def why_not_push(view: PullView, head: str) -> str:
    """For a fix that has waited: meanwhile the pull request may have come to need something else."""
    if view.pull.unreadable:
        return ""
    if view.pull.head != head:
        return f"The head moved from {head[:7]} to {view.pull.head[:7]}."
    decision = decide(view)
    is_overtaken = decision.action in (*MERGES, Action.REBASE, Action.VERIFY) or leave_alone(view)
    return decision.reason if is_overtaken else ""


def checks_sign_off(view: PullView) -> bool:
    """Whether a check demands the Developer Certificate of Origin's `Signed-off-by`."""
    names = [each.name for each in view.base.required]
    names += [f"{check.name} {check.workflow} {check.app}" for check in view.pull.checks]
    return any(map(_ABOUT_SIGN_OFF.search, names))


def _release_obstacle(view: PullView, plan: Plan) -> tuple[Outcome, str] | None:
    if plan.fixes_base or not (decision := before_installing(view)):
        return None
    return Outcome.SUPERSEDED if decision.action == Action.WAIT else Outcome.REFUSED, decision.reason


def _by_the_diff(plan: Plan, view: PullView, purpose: Purpose) -> Plan:
    pull = view.pull
    stale = (
        stale_locks(pull) if purpose == Purpose.FIX and pull.mergeable != "CONFLICTING" and not plan.awaits_ci else ()
    )
    stale = tuple(path for path in stale if lock_format(path).regenerate)
    updates = updates_to_repair(diff_of(pull), pull.updates)
    plan = plan.but(uses_lessons=any(change.ecosystem in ("python", "node") for change in diff_of(pull).changes))
    return plan.but(updates=updates, stale_locks=stale, is_broken=plan.is_broken or bool(stale))


def _obstacle(view: PullView, *, is_fresh: bool) -> tuple[Outcome, str] | None:
    """Triage has asked too, but `retry` and a reset do not come through triage."""
    if decision := leave_alone(view):
        may_pass = decision.action == Action.WAIT or not view.pull.is_open
        return Outcome.SUPERSEDED if may_pass else Outcome.REFUSED, decision.reason
    if view.pull.ledger_tampered and not is_fresh:
        return Outcome.REFUSED, "Regreen's comment was edited by someone else. `regreen retry` starts afresh."
    return None if view.policy.sandbox else (Outcome.REFUSED, "Repairs are off, since the sandbox is.")
