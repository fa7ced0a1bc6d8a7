"""Whether a pull request that needs a repair gets one now."""

from regreen.packages.updates import budget_key
from regreen.records.ledger import Record
from regreen.records.messages import Outcome
from regreen.text.wording import spell_duration
from regreen.triage.ci import Ci, head_age
from regreen.triage.contents import our_commits
from regreen.triage.releases import before_installing
from regreen.triage.report import Action, Cause, Decision, hold, wait
from regreen.triage.snapshot import PullView

# A red head and a green one are different questions, so the answer to one does not settle the other.
_ABOUT_GREEN = {Outcome.VERIFIED, Outcome.FAILS_LOCALLY}
ABOUT_RED = {Outcome.FIXED, Outcome.GAVE_UP, Outcome.NEEDS_MODEL, Outcome.NOT_REPRODUCED}


def repair(view: PullView, problem: str) -> Decision:
    if not view.policy.sandbox:
        advice = "Repairs are off, since the sandbox is. Fix it by hand, or turn the sandbox on."
        return hold(f"{problem} {advice}", Cause.REPOSITORY)
    if record_of(view).outcome not in _ABOUT_GREEN and (settled := settled_by_ledger(view, view.pull.head)):
        return settled
    if view.pull.auto_merge_enabled and not view.policy.standalone_fix:
        return hold(f"{problem} GitHub's auto-merge would merge a fix unreviewed. Turn it off, or set standalone_fix.")
    # A repair installs the new version, which is just what min_age is there to put off.
    delay = None if our_commits(view.pull) else too_young(view)
    return delay or before_installing(view) or Decision(action=Action.REPAIR, reason=problem)


def red_base(view: PullView, ci: Ci) -> Decision:
    problem = f"{ci.reason} The same fails on {view.base.name}, so the update is not the cause."
    if not (view.policy.fix_base and view.policy.sandbox):
        return hold(f"{problem} Fix {view.base.name}, or set fix_base.", Cause.BASE_RED)
    settled = settled_by_ledger(view, view.base.tip)
    return (settled or Decision(action=Action.FIX_BASE, reason=problem)).but(cause=Cause.BASE_RED)


def settled_by_ledger(view: PullView, commit: str) -> Decision | None:
    record = record_of(view)
    if not record.settles(commit, view.base.tip, view.circumstances, view.now):
        return None
    reason = record.reason or f"The last repair ended as {record.outcome}. `regreen retry` starts another."
    return wait(reason) if record.outcome == Outcome.DEFERRED else hold(reason)


def too_young(view: PullView) -> Decision | None:
    reason = f"The update is younger than min_age ({spell_duration(view.policy.min_age)})."
    return None if is_old_enough(view) else wait(reason)


def is_old_enough(view: PullView) -> bool:
    """A rebase that we asked for does not make an update young again."""
    age, rebase = head_age(view), record_of(view).rebase
    was_old_enough = bool(rebase and rebase.aged and rebase.aged == budget_key(view.pull.updates))
    return not view.policy.min_age or was_old_enough or (age is not None and age >= view.policy.min_age)


def record_of(view: PullView) -> Record:
    return view.pull.ledger or Record()
