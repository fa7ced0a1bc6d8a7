"""The decision. Each rule either settles a pull request or passes it to the next; only the last one merges."""

from collections.abc import Iterable

from regreen.names import is_revert_branch
from regreen.settings.policy import Policy
from regreen.triage.ci import Ci, Light, is_inherited, is_verified, judge_ci, settling
from regreen.triage.contents import foreign_commits, may_be_overwritten, our_commits
from regreen.triage.deadlines import wait_for_github, wait_in_merge_queue, wait_to_read
from regreen.triage.evidence import is_bots_own
from regreen.triage.freshness import has_expired, mended_on_base, refresh_expired
from regreen.triage.merging import ABOUT_THE_UPDATE, BEFORE_MERGING, Rule, first_answer, unreviewed_fix
from regreen.triage.rebases import ask_bot_to_rebase, is_behind, is_rebased_for_its_turn
from regreen.triage.releases import before_installing, what_was_not_known
from regreen.triage.repairs import record_of, red_base, repair
from regreen.triage.report import Action, Cause, Decision, hold, ignore, wait
from regreen.triage.snapshot import GITHUB, PullSummary, PullView, State
from regreen.triage.stops import held_version
from regreen.triage.updates import excluded_dependency, for_a_person, stop_label, stray_files


def decide(view: PullView) -> Decision:
    return (
        _rebase_over_others(view) or leave_alone(view) or first_answer(BEFORE_CI, view) or by_ci(view, judge_ci(view))
    )


def not_our_business(pull: PullSummary, policy: Policy) -> Decision | None:
    if is_revert_branch(pull.branch):  # a self-hosted bot may share our account
        return ignore("It is a revert, which only a person merges.")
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
    return first_answer(LEAVE_ALONE, view)


# Whatever CI says


def _not_ours(view: PullView) -> Decision | None:
    return not_our_business(view.pull, view.policy)


def _hold_label(view: PullView) -> Decision | None:
    return on_hold(view.pull.labels, view.policy)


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
    if not (foreign_commits(pull) and may_be_overwritten(pull)):
        return None
    is_stuck = pull.mergeable == "CONFLICTING" or pull.merge_state == "DIRTY" or is_behind(view)
    if not (is_stuck or has_expired(view) or judge_ci(view).light == Light.RED):
        return None  # fresh checks would not let it merge
    as_the_bots = {"author": pull.author.login, "committer": GITHUB, "signature_valid": True}
    decision = decide(view.but(pull=pull.but(commits=tuple(commit.but(**as_the_bots) for commit in pull.commits))))
    is_awaited = decision.cause in (Cause.CONFLICT, Cause.NEXT_IN_LINE, Cause.BASE_MENDED)
    return decision if decision.action == Action.REBASE or is_awaited else None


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
    record = record_of(view)
    is_unfinished = view.pull.head in record.commits and record.outcome is None
    return repair(view, "A repair pushed a fix and ended before CI had judged it.") if is_unfinished else None


def _conflict(view: PullView) -> Decision | None:
    """Before CI, which does not start while a pull request conflicts."""
    pull = view.pull
    if pull.mergeable != "CONFLICTING" and pull.merge_state != "DIRTY":
        return None
    if our_commits(pull):
        return repair(view, f"Our fix conflicts with {pull.base_branch}.")
    return ask_bot_to_rebase(view, f"It conflicts with {pull.base_branch}.", Cause.CONFLICT)


def _mergeability_unknown(view: PullView) -> Decision | None:
    is_known = view.pull.mergeable == "MERGEABLE" and view.pull.merge_state != "UNKNOWN"
    problem, advice = "GitHub has not worked out yet whether it can merge.", "Have the bot rebase it, or merge by hand."
    return None if is_known else wait_for_github(view, problem, advice, Cause.MERGEABILITY_UNKNOWN)


def _expired(view: PullView) -> Decision | None:
    """Before CI, since the checks that are left tell nothing of those that are gone."""
    if not has_expired(view) or is_verified(view):
        return None
    decision = unreviewed_fix(view) or refresh_expired(view)
    return (before_installing(view) if decision.action == Action.VERIFY else None) or decision


# `explain` shows each rule by its function's name.
LEAVE_ALONE: tuple[Rule, ...] = (_not_ours, _hold_label, _unreadable, _foreign_commit)
BEFORE_CI: tuple[Rule, ...] = (
    _tampered_ledger,
    _diff_unread,
    excluded_dependency,
    stop_label,
    held_version,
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


def by_ci(view: PullView, ci: Ci) -> Decision:
    match ci.light:
        case Light.PENDING:
            return wait(ci.reason, _cause_of_waiting(view))
        case Light.BLOCKED:
            return hold(ci.reason, Cause.REPOSITORY if ci.is_absent else Cause.OTHER)
        case Light.INTERRUPTED:
            return _rerun(view, ci)
        case Light.RED:
            is_base_to_blame = is_inherited(view, ci) and not our_commits(view.pull)
            return red_base(view, ci) if is_base_to_blame else mended_on_base(view, ci) or repair(view, ci.reason)
        case Light.GREEN:
            action = Action.ENQUEUE if view.pull.has_merge_queue else Action.MERGE
            return first_answer(BEFORE_MERGING, view) or Decision(
                action=action, reason=ci.reason + what_was_not_known(view)
            )


def _cause_of_waiting(view: PullView) -> Cause:
    """A merge now would waste the CI run that this one is waiting for. One that must wait for more gives way."""
    waits_for_bot = any(is_bots_own(check) and check.state == State.RUNNING for check in view.pull.checks)
    has_turn = is_rebased_for_its_turn(view) and not waits_for_bot and not first_answer(ABOUT_THE_UPDATE, view)
    return Cause.NEXT_IN_LINE if has_turn else Cause.OTHER


def _rerun(view: PullView, ci: Ci) -> Decision:
    earlier = record_of(view).rerun
    if earlier and earlier.head == view.pull.head:
        return hold(f"{ci.reason} It has had its one re-run. Find out what stops it, then run it again.")
    if not all(check.run_id for check in ci.checks):
        return hold(f"{ci.reason} Regreen can re-run only GitHub Actions, so run it again by hand.")
    return Decision(action=Action.RERUN, reason=f"{ci.reason} It gets one re-run.")
