"""The decision. Each rule either settles a pull request or passes it to the next; only the last one merges."""

from collections.abc import Callable, Iterable

from regreen.packages.ecosystems import lock_format
from regreen.packages.updates import budget_key
from regreen.records.ledger import Record
from regreen.records.messages import Outcome
from regreen.settings.policy import Policy
from regreen.text.wording import listing, spell_duration
from regreen.triage.ci import Ci, Light, head_age, is_inherited, is_verified, judge_ci, settling
from regreen.triage.contents import foreign_commits, may_be_overwritten, our_commits
from regreen.triage.deadlines import wait_for_github, wait_in_merge_queue, wait_to_read
from regreen.triage.evidence import is_bots_own
from regreen.triage.freshness import has_expired, mended_on_base, refresh_expired, stale_evidence
from regreen.triage.rebases import ask_bot_to_rebase, is_behind, is_rebased_for_its_turn
from regreen.triage.releases import before_installing, unsound_release, what_was_not_known, young_release
from regreen.triage.report import Action, Cause, Decision, hold, ignore, wait
from regreen.triage.snapshot import GITHUB, PullSummary, PullView, State
from regreen.triage.unexercised import unexercised_major
from regreen.triage.updates import excluded_dependency, for_a_person, stale_locks, stop_label, stray_files, too_large

_Rule = Callable[[PullView], Decision | None]
# A red head and a green one are different questions, so the answer to one does not settle the other.
_ABOUT_GREEN = {Outcome.VERIFIED, Outcome.FAILS_LOCALLY}
_ABOUT_RED = {Outcome.FIXED, Outcome.GAVE_UP, Outcome.NEEDS_MODEL, Outcome.NOT_REPRODUCED}


def decide(view: PullView) -> Decision:
    return _rebase_over_others(view) or leave_alone(view) or _first(_BEFORE_CI, view) or _by_ci(view, judge_ci(view))


def not_our_business(pull: PullSummary, policy: Policy) -> Decision | None:
    if not pull.author.is_among(policy.bots):
        return ignore(f"Opened by {pull.author.login or 'a deleted account'}, who is not among the allowed bots.")
    if pull.is_fork:
        return ignore("Its branch is in a fork, where the bot is not the only writer.")
    if not pull.is_open:
        return ignore("It is merged already." if pull.is_merged else "It is closed.")
    return ignore("It is a draft.") if pull.is_draft else None


def on_hold(labels: Iterable[str], policy: Policy) -> Decision | None:
    is_held = policy.hold_label.strip().lower() in (label.strip().lower() for label in labels)
    return ignore(f"It has the label {policy.hold_label}. Remove that to let Regreen act.") if is_held else None


def leave_alone(view: PullView) -> Decision | None:
    """Why nothing at all may be done to the pull request, not even a repair that a person asks for."""
    pull, policy = view.pull, view.policy
    return not_our_business(pull, policy) or on_hold(pull.labels, policy) or _unreadable(view) or _foreign_commit(view)


def merge_method(view: PullView) -> str | None:
    allowed = view.base.merge_methods
    return view.policy.merge_method if view.policy.merge_method in allowed else next(iter(allowed), None)


def wants_approval(view: PullView) -> bool:
    return view.policy.approve and not view.pull.approved_by_us


def is_old_enough(view: PullView) -> bool:
    """A rebase that we asked for does not make an update young again."""
    age, rebase = head_age(view), _record(view).rebase
    was_old_enough = bool(rebase and rebase.aged and rebase.aged == budget_key(view.pull.updates))
    return not view.policy.min_age or was_old_enough or (age is not None and age >= view.policy.min_age)


def _first(rules: Iterable[_Rule], view: PullView) -> Decision | None:
    return next(filter(None, (rule(view) for rule in rules)), None)


def _record(view: PullView) -> Record:
    return view.pull.ledger or Record()


# Whatever CI says


def _unreadable(view: PullView) -> Decision | None:
    pull = view.pull
    if pull.unreadable:
        return hold(pull.unreadable) if pull.stays_unreadable else wait_to_read(view)
    if not pull.commits or pull.commits[-1].sha != pull.head:
        return wait_for_github(view, "GitHub's list of its commits does not end at its head yet.", "Merge it by hand.")
    return None


def _foreign_commit(view: PullView) -> Decision | None:
    foreign = foreign_commits(view.pull)
    if not foreign or view.pull.ledger_tampered:
        return None
    commit, bot = foreign[0], view.pull.author.login
    maker = commit.author if commit.author != bot else commit.committer
    origin = "lacks a valid signature" if maker in (bot, GITHUB) else f"is by {maker or 'an unknown person'}"
    return hold(
        f"Commit {commit.sha[:7]} {origin}, so this is not the work of {bot} alone. Review and merge it by hand."
    )


def _rebase_over_others(view: PullView) -> Decision | None:
    """A commit marked `[dependabot skip]` does not block a rebase. It blocks all else."""
    pull = view.pull
    is_due = pull.mergeable == "CONFLICTING" or pull.merge_state == "DIRTY" or is_behind(view)
    if not (is_due and foreign_commits(pull) and may_be_overwritten(pull)):
        return None
    as_the_bots = {"author": pull.author.login, "committer": GITHUB, "signature_valid": True}
    decision = decide(view.but(pull=pull.but(commits=tuple(commit.but(**as_the_bots) for commit in pull.commits))))
    is_rebase = decision.action == Action.REBASE or decision.cause in (Cause.CONFLICT, Cause.NEXT_IN_LINE)
    return decision if is_rebase else None


def _tampered_ledger(view: PullView) -> Decision | None:
    reason = "Regreen's comment was edited by someone else, or cannot be read. Merge by hand, or run `regreen retry`."
    return hold(reason) if view.pull.ledger_tampered else None


def _diff_unread(view: PullView) -> Decision | None:
    return hold("Its diff could not be read. Review it by hand.") if view.pull.diff is None else None


def _changes_requested(view: PullView) -> Decision | None:
    return hold("A reviewer requested changes. Resolve or dismiss the review.") if view.pull.changes_requested else None


def _queued(view: PullView) -> Decision | None:
    return wait_in_merge_queue(view) if view.pull.in_merge_queue else None


def _just_pushed(view: PullView) -> Decision | None:
    reason = settling(view)
    return wait(reason, _cause_of_waiting(view)) if reason else None


def _unfinished_repair(view: PullView) -> Decision | None:
    record = _record(view)
    is_unfinished = view.pull.head in record.commits and record.outcome is None
    return _repair(view, "A repair pushed a fix and ended before CI had judged it.") if is_unfinished else None


def _conflict(view: PullView) -> Decision | None:
    """Before CI, which does not start while a pull request conflicts."""
    pull = view.pull
    if pull.mergeable != "CONFLICTING" and pull.merge_state != "DIRTY":
        return None
    if our_commits(pull):
        return _repair(view, f"Our fix conflicts with {pull.base_branch}.")
    return ask_bot_to_rebase(view, f"It conflicts with {pull.base_branch}.", Cause.CONFLICT)


def _mergeability_unknown(view: PullView) -> Decision | None:
    is_known = view.pull.mergeable == "MERGEABLE" and view.pull.merge_state != "UNKNOWN"
    problem, advice = "GitHub has not worked out yet whether it can merge.", "Have the bot rebase it, or merge by hand."
    return None if is_known else wait_for_github(view, problem, advice, Cause.MERGEABILITY_UNKNOWN)


def _expired(view: PullView) -> Decision | None:
    """Before CI, since the checks that are left tell nothing of those that are gone."""
    if not has_expired(view) or is_verified(view):
        return None
    decision = _unreviewed_fix(view) or refresh_expired(view)
    return (before_installing(view) if decision.action == Action.VERIFY else None) or decision


_BEFORE_CI: tuple[_Rule, ...] = (
    _tampered_ledger,
    _diff_unread,
    excluded_dependency,
    stop_label,
    for_a_person,
    stray_files,
    _changes_requested,
    _queued,
    _just_pushed,
    _unfinished_repair,
    _conflict,
    _mergeability_unknown,
    _expired,
)


# By what CI says


def _by_ci(view: PullView, ci: Ci) -> Decision:
    match ci.light:
        case Light.PENDING:
            return wait(ci.reason, _cause_of_waiting(view))
        case Light.BLOCKED:
            return hold(ci.reason)
        case Light.INTERRUPTED:
            return _rerun(view, ci)
        case Light.RED:
            is_base_to_blame = is_inherited(view, ci) and not our_commits(view.pull)
            return _red_base(view, ci) if is_base_to_blame else mended_on_base(view, ci) or _repair(view, ci.reason)
        case Light.GREEN:
            action = Action.ENQUEUE if view.pull.has_merge_queue else Action.MERGE
            return _first(_BEFORE_MERGING, view) or Decision(action=action, reason=ci.reason + what_was_not_known(view))


def _cause_of_waiting(view: PullView) -> Cause:
    """A merge now would waste the CI run that this one is waiting for. One that must wait for more gives way."""
    waits_for_bot = any(is_bots_own(check) and check.state == State.RUNNING for check in view.pull.checks)
    has_turn = is_rebased_for_its_turn(view) and not waits_for_bot and not _first(_ABOUT_THE_UPDATE, view)
    return Cause.NEXT_IN_LINE if has_turn else Cause.OTHER


def _rerun(view: PullView, ci: Ci) -> Decision:
    earlier = _record(view).rerun
    if earlier and earlier.head == view.pull.head:
        return hold(f"{ci.reason} It has had its one re-run. Find out what stops it, then run it again.")
    if not all(check.run_id for check in ci.checks):
        return hold(f"{ci.reason} Regreen can re-run only GitHub Actions, so run it again by hand.")
    return Decision(action=Action.RERUN, reason=f"{ci.reason} It gets one re-run.")


def _red_base(view: PullView, ci: Ci) -> Decision:
    problem = f"{ci.reason} The same fails on {view.base.name}, so the update is not the cause."
    if not (view.policy.fix_base and view.policy.sandbox):
        return hold(f"{problem} Fix {view.base.name}, or set fix_base.", Cause.BASE_RED)
    settled = _settled(view, view.base.tip)
    return (settled or Decision(action=Action.FIX_BASE, reason=problem)).but(cause=Cause.BASE_RED)


def _repair(view: PullView, problem: str) -> Decision:
    if not view.policy.sandbox:
        return hold(f"{problem} Repairs are off, since the sandbox is. Fix it by hand, or drop --no-sandbox.")
    if _record(view).outcome not in _ABOUT_GREEN and (settled := _settled(view, view.pull.head)):
        return settled
    if view.pull.auto_merge_enabled and not view.policy.standalone_fix:
        return hold(f"{problem} GitHub's auto-merge would merge a fix unreviewed. Turn it off, or set standalone_fix.")
    # Our push makes CI run the new version with every secret, which is just what min_age is there to put off.
    too_young = None if our_commits(view.pull) else _too_young(view)
    return too_young or before_installing(view) or Decision(action=Action.REPAIR, reason=problem)


def _settled(view: PullView, commit: str) -> Decision | None:
    record = _record(view)
    if not record.settles(commit, view.base.tip, view.circumstances, view.now):
        return None
    reason = record.reason or f"The last repair ended as {record.outcome}. `regreen retry` starts another."
    return wait(reason) if record.outcome == Outcome.DEFERRED else hold(reason)


# When it is green


def _unreviewed_fix(view: PullView) -> Decision | None:
    record, head = _record(view), view.pull.head
    if not our_commits(view.pull):
        return None
    if not view.policy.auto_merge or record.head != head or record.outcome not in (Outcome.FIXED, Outcome.VERIFIED):
        return hold("Regreen's fix is green and waits for your review.")
    if record.concerns:
        return hold(f"Regreen's fix is green, but needs your review: {listing(record.concerns, 2)}")
    return None


def _lock_left_behind(view: PullView) -> Decision | None:
    """CI may never install that project, or may not mind."""
    if not (stale := stale_locks(view.pull)):
        return None
    problem = f"Green, but it changes a manifest without {listing(stale)}."
    if our_commits(view.pull) or not all(lock_format(path).regenerate for path in stale):
        return hold(f"{problem} Regenerate that by hand.")
    return _repair(view, problem)


def _too_young(view: PullView) -> Decision | None:
    reason = f"The update is younger than min_age ({spell_duration(view.policy.min_age)})."
    return None if is_old_enough(view) else wait(reason)


def _needs_review(view: PullView) -> Decision | None:
    if not view.pull.needs_review or wants_approval(view) or _bypasses(view):
        return None
    advice = "Ours is not enough; add yours." if view.policy.approve else "Approve it, or set approve."
    return hold(f"Green, but {view.base.name} requires an approving review. {advice}{_bypass_hint(view)}")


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
            f"Green, but a rule on {view.base.name} blocks it, such as {rules}. See the merge box.{_bypass_hint(view)}"
        )
    if pull.merge_state == "UNSTABLE" and all(check.state in (State.PASSED, State.SKIPPED) for check in pull.checks):
        return wait_for_github(view, "GitHub says that a check is not passing, but lists none.", "See the merge box.")
    if pull.merge_state not in ("CLEAN", "HAS_HOOKS", "UNSTABLE", "BLOCKED", "BEHIND", ""):
        return hold(f"Green, but Regreen does not know GitHub's merge state {pull.merge_state}. Merge it by hand.")
    return None


def _no_way_to_merge(view: PullView) -> Decision | None:
    earlier = _record(view).enqueue
    if view.pull.has_merge_queue:
        was_removed = earlier and earlier.head == view.pull.head
        return hold("It was taken out of the merge queue. See why, and add it by hand.") if was_removed else None
    reason = f"Green, but the repository's settings and the rules on {view.base.name} leave no merge method."
    return None if merge_method(view) else hold(reason)


def _unverified(view: PullView) -> Decision | None:
    record, head = _record(view), view.pull.head
    if not view.policy.verify_all or is_verified(view) or our_commits(view.pull):
        return None
    if not view.policy.sandbox:
        return hold("Green, but verify_all needs the sandbox, which is off. Change one of the two.")
    settled = None if record.outcome in _ABOUT_RED else _settled(view, head)
    return settled or Decision(action=Action.VERIFY, reason="Green in CI; verify_all tests it in the sandbox too.")


# No rebase and no run of CI changes what these say, so they come before a pull request takes its turn.
_ABOUT_THE_UPDATE: tuple[_Rule, ...] = (
    unsound_release,  # before any advice to merge it by hand
    _unreviewed_fix,
    _lock_left_behind,
    too_large,
    unexercised_major,
    _too_young,
    young_release,
    _needs_review,
)
_BEFORE_MERGING: tuple[_Rule, ...] = (
    *_ABOUT_THE_UPDATE,
    _behind,
    _github_objects,
    _no_way_to_merge,
    stale_evidence,
    _unverified,
)
