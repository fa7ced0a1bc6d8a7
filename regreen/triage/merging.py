"""What else must hold before a green pull request merges."""

from collections.abc import Callable, Iterable

from regreen.packages.ecosystems import lock_format
from regreen.records.messages import Outcome
from regreen.text.wording import listing
from regreen.triage.ci import is_verified
from regreen.triage.contents import our_commits
from regreen.triage.deadlines import wait_for_github
from regreen.triage.freshness import stale_evidence
from regreen.triage.rebases import ask_bot_to_rebase, is_behind
from regreen.triage.releases import unsound_release, young_release
from regreen.triage.repairs import ABOUT_RED, record_of, repair, settled_by_ledger, too_young
from regreen.triage.report import Action, Cause, Decision, hold
from regreen.triage.snapshot import PullView, State
from regreen.triage.stops import broken_base, outside_window
from regreen.triage.unexercised import unexercised_major
from regreen.triage.updates import stale_locks, too_large

Rule = Callable[[PullView], Decision | None]


def merge_method(view: PullView) -> str | None:
    allowed = view.base.merge_methods
    return view.policy.merge_method if view.policy.merge_method in allowed else next(iter(allowed), None)


def wants_approval(view: PullView) -> bool:
    return view.policy.approve and not view.pull.approved_by_us


def first_answer(rules: Iterable[Rule], view: PullView) -> Decision | None:
    return next(filter(None, (rule(view) for rule in rules)), None)


def unreviewed_fix(view: PullView) -> Decision | None:
    record, head = record_of(view), view.pull.head
    if not our_commits(view.pull):
        return None
    if not view.policy.auto_merge or record.head != head or record.outcome not in (Outcome.FIXED, Outcome.VERIFIED):
        return hold("Regreen's fix is green and waits for your review.", Cause.UNREVIEWED_FIX)
    if record.concerns:
        return hold(
            f"Regreen's fix is green, but needs your review: {listing(record.concerns, 2)}", Cause.UNREVIEWED_FIX
        )
    return None


def _lock_left_behind(view: PullView) -> Decision | None:
    """CI may never install that project, or may not mind."""
    if not (stale := stale_locks(view.pull)):
        return None
    problem = f"Green, but it changes a manifest without {listing(stale)}."
    if our_commits(view.pull) or not all(lock_format(path).regenerate for path in stale):
        return hold(f"{problem} Regenerate that by hand.")
    return repair(view, problem)


def _needs_review(view: PullView) -> Decision | None:
    if not view.pull.needs_review or wants_approval(view) or _bypasses(view):
        return None
    advice = "Ours is not enough; add yours." if view.policy.approve else "Approve it, or set approve."
    problem = f"Green, but {view.base.name} requires an approving review."
    return hold(f"{problem} {advice}{_bypass_hint(view)}", Cause.REPOSITORY)


def _bypasses(view: PullView) -> bool:
    return view.base.can_bypass and view.policy.bypass_rules


def _bypass_hint(view: PullView) -> str:
    return " Regreen is on a ruleset's bypass list, which it uses only with bypass_rules." * view.base.can_bypass


def _behind(view: PullView) -> Decision | None:
    if not is_behind(view):
        return None
    problem = f"Green, but {view.base.name} requires branches to be up to date."
    if our_commits(view.pull):
        return hold(f"{problem} A rebase by the bot would erase our fix, so update and merge it by hand.")
    return ask_bot_to_rebase(view, problem, Cause.BEHIND)


def _github_objects(view: PullView) -> Decision | None:
    """Heeded although an administrator's token could merge all the same."""
    pull = view.pull
    if pull.merge_state == "BLOCKED" and not (wants_approval(view) or pull.has_merge_queue or _bypasses(view)):
        rules = "a code owner's review, resolved conversations or signed commits"
        return hold(
            f"Green, but a rule on {view.base.name} blocks it, such as {rules}. See the merge box.{_bypass_hint(view)}",
            Cause.REPOSITORY,
        )
    if pull.merge_state == "UNSTABLE" and all(check.state in (State.PASSED, State.SKIPPED) for check in pull.checks):
        return wait_for_github(view, "GitHub says that a check is not passing, but lists none.", "See the merge box.")
    if pull.merge_state not in ("CLEAN", "HAS_HOOKS", "UNSTABLE", "BLOCKED", "BEHIND", ""):
        return hold(f"Green, but Regreen does not know GitHub's merge state {pull.merge_state}. Merge it by hand.")
    return None


def _no_way_to_merge(view: PullView) -> Decision | None:
    earlier = record_of(view).enqueue
    if view.pull.has_merge_queue:
        was_removed = earlier and earlier.head == view.pull.head
        return hold("It was taken out of the merge queue. See why, and add it by hand.") if was_removed else None
    reason = f"Green, but the repository's settings and the rules on {view.base.name} leave no merge method."
    return None if merge_method(view) else hold(reason, Cause.REPOSITORY)


def _unverified(view: PullView) -> Decision | None:
    record, head = record_of(view), view.pull.head
    if not view.policy.verify_all or is_verified(view) or our_commits(view.pull):
        return None
    if not view.policy.sandbox:
        return hold("Green, but verify_all needs the sandbox, which is off. Change one of the two.", Cause.REPOSITORY)
    settled = None if record.outcome in ABOUT_RED else settled_by_ledger(view, head)
    return settled or Decision(action=Action.VERIFY, reason="Green in CI; verify_all tests it in the sandbox too.")


# No rebase and no run of CI changes what these say, so they come before a pull request takes its turn.
ABOUT_THE_UPDATE: tuple[Rule, ...] = (
    unsound_release,  # before any advice to merge it by hand
    unreviewed_fix,
    _lock_left_behind,
    too_large,
    unexercised_major,
    too_young,
    young_release,
    _needs_review,
    broken_base,
    outside_window,
)
BEFORE_MERGING: tuple[Rule, ...] = (
    *ABOUT_THE_UPDATE,
    _behind,
    _github_objects,
    _no_way_to_merge,
    stale_evidence,
    _unverified,
)
