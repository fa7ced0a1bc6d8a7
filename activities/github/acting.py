"""Merges, rebase requests, re-runs and notices. Each reads the pull request anew, and acts only if it is still due."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.faults import DryRunBegan, Refused
from activities.github.client import GitHub, connect
from activities.github.documents import document
from activities.github.gate import may_write
from activities.github.ledger import put_ledger
from activities.github.reading import Reading, read_one, read_summary
from activities.github.releases import offers_to_record, with_releases
from activities.github.scanning import SECONDS_TO_COMPUTE, nudge
from activities.github.transport import Reply, Unavailable, attempt_number, giving_up_on_outage
from regreen.packages.updates import budget_key
from regreen.records.ledger import Record, Request, story_of
from regreen.text.markdown import inline
from regreen.triage.accounts import DEPENDABOT
from regreen.triage.ci import Light, interrupted, judge_ci, latest
from regreen.triage.freshness import update_id
from regreen.triage.merging import merge_method, wants_approval
from regreen.triage.notices import notice_due
from regreen.triage.rebases import DEPENDABOT_COMMAND, with_box_ticked
from regreen.triage.refusals import explain_refusal, is_race
from regreen.triage.repairs import is_old_enough
from regreen.triage.report import MERGES, Action, Cause, Decision, hold, wait
from regreen.triage.rules import decide
from regreen.triage.snapshot import Check, Permit, PullAt, PullRef, PullView, Rerun

_MAX_LOOKS = 4  # at a pull request whose mergeability GitHub is still working out
_HEAD_MOVED = wait("Its head moved just now, so it is judged again on the next pass.")
_QUEUED = "Regreen added this pull request to the merge queue."
_MERGED = "Regreen merged this pull request."
_RELEASED = "Regreen no longer holds this pull request."
_KEPT_UP_TO_DATE = "<sub>Regreen keeps this comment up to date. Editing it stops Regreen here.</sub>"


@activity.defn
def merge_pull(order: PullAt) -> Decision:
    """Merges, or joins the merge queue, if and only if the rules say so now. Otherwise returns what they say."""
    return _carry_out(order, _merge)


@activity.defn
def request_rebase(order: PullAt) -> Decision:
    return _carry_out(order, _request_rebase)


@activity.defn
def rerun_interrupted(order: PullAt) -> Decision:
    return _carry_out(order, _rerun_interrupted)


@activity.defn
def update_notice(order: PullAt) -> Decision:
    return _carry_out(order, _update_notice)


@activity.defn
def rerun_failed(rerun: Rerun) -> None:
    """A check that a re-run has replaced is passed over, so asking twice runs nothing twice."""
    with connect(rerun.permit.repo) as github:
        pull = read_one(github, PullRef(repo=rerun.permit.repo, number=rerun.permit.number)).view.pull
        if pull.unreadable:
            raise (Refused if pull.stays_unreadable else Unavailable)(pull.unreadable)
        if may_write(rerun.permit, pull):
            _rerun(github, [check for check in latest(pull.checks) if check.id in rerun.checks])


def _carry_out(order: PullAt, act: Callable[[GitHub, PullAt, Reading], Decision]) -> Decision:
    with connect(order.repo) as github, giving_up_on_outage():
        try:
            reading = _read_for_action(github, order)
            if reading.view.pull.head != order.head:
                return _HEAD_MOVED
            if reading.view.policy.dry_run and not order.flags.get("dry_run"):
                raise DryRunBegan  # or the caller would report as done what was only decided
            return act(github, order, reading)
        except Refused as refusal:
            return hold(refusal.message)


def _read_for_action(github: GitHub, order: PullAt) -> Reading:
    reading = read_one(github, order)
    for looks in range(1, _MAX_LOOKS):
        if decide(reading.view).cause != Cause.MERGEABILITY_UNKNOWN:
            break
        if looks == 2:
            nudge(github, order.number)
        time.sleep(SECONDS_TO_COMPUTE * looks)
        reading = read_one(github, order)
    return reading


def _may_write(view: PullView) -> bool:
    permit = Permit(repo=view.repo, number=view.pull.number, head=view.pull.head, policy=view.policy)
    if not may_write(permit, view.pull, is_fresh=True) and not view.policy.dry_run:
        raise DryRunBegan
    return not view.policy.dry_run


def _note(github: GitHub, reading: Reading, purpose: str, story: str, **more: str) -> None:
    """Records what was asked for this head."""
    view, record = reading.view, reading.ledger.record or Record()
    aged = budget_key(view.pull.updates) if view.policy.min_age and is_old_enough(view) else ""
    noted = record.but(**{purpose: Request(head=view.pull.head, at=view.now, aged=aged)}, notice="", **more)
    if purpose == "rebase":
        noted = noted.but(offers=offers_to_record(github, view))
    put_ledger(
        github, view.pull.number, reading.ledger, noted, _story(reading, story, ends_review=purpose == "enqueue")
    )


def _story(reading: Reading, news: str, *, ends_review: bool = False) -> str:
    """That of a repair outranks the `news`, except where it asks for a review that is no longer needed."""
    record = reading.ledger.record or Record()
    if not record.head:
        return news
    story = story_of(reading.ledger.body)
    return story.replace(inline(record.reason), news, 1) if ends_review and record.reason else story


def _update_notice(github: GitHub, order: PullAt, reading: Reading) -> Decision:
    decision = decide(reading.view)
    notice = notice_due(reading.view, decision)
    if notice is not None and _may_write(reading.view):
        record = (reading.ledger.record or Record()).but(notice=notice)
        story = _story(reading, _KEPT_UP_TO_DATE if notice else _RELEASED)
        put_ledger(github, order.number, reading.ledger, record, story)
    return decision


def _note_merge(github: GitHub, reading: Reading) -> None:
    """So that the comment no longer asks for a person. Nothing here may hide from the caller that it has merged."""
    view, record = reading.view, reading.ledger.record
    if not record or not (record.notice or view.pull.head in record.commits):
        return
    permit = Permit(repo=view.repo, number=view.pull.number, head="", policy=view.policy)
    with suppress(ApplicationError, Unavailable):
        if may_write(permit, view.pull, is_fresh=True):
            story = _story(reading, _MERGED, ends_review=True)
            put_ledger(github, view.pull.number, reading.ledger, record.but(notice=""), story)


def _merge(github: GitHub, order: PullAt, reading: Reading) -> Decision:
    view = reading.view
    if attempt_number() > 1 and (view.pull.is_merged or view.pull.in_merge_queue):
        return _after_lost_reply(github, reading)
    if decide(view).action in MERGES:  # a release can be withdrawn at any moment
        [view] = with_releases(github, [view], is_fresh=True)
    decision = decide(view)
    if decision.action not in MERGES or not _may_write(view):
        return decision
    if wants_approval(view) and (objection := _approve(github, order, view)):
        return objection
    if decision.action == Action.ENQUEUE:
        github.graphql(document("enqueue"), {"id": view.pull.node_id, "head": order.head})
        _note(github, reading, "enqueue", _QUEUED)
        return decision
    if objection := _merge_now(github, view):
        return objection
    _note_merge(github, reading)
    return decision


def _approve(github: GitHub, order: PullAt, view: PullView) -> Decision | None:
    """What still stands in the way: ours may not be the review that was wanted, yet an administrator could merge."""
    review = {"commit_id": order.head, "event": "APPROVE"}
    github.rest("POST", f"/repos/{order.repo}/pulls/{order.number}/reviews", review)
    if not view.pull.needs_review and view.pull.merge_state != "BLOCKED":
        return None
    approved = read_one(github, order).view
    if approved.pull.head != order.head:
        return _HEAD_MOVED
    decision = decide(approved.but(pull=approved.pull.but(approved_by_us=True, arrivals=view.pull.arrivals)))
    return None if decision.action in MERGES else decision


def _merge_now(github: GitHub, view: PullView) -> Decision | None:
    """None when it is merged."""
    path = f"/repos/{view.repo}/pulls/{view.pull.number}/merge"
    try:
        reply = github.request("PUT", path, {"sha": view.pull.head, "merge_method": merge_method(view)})
    except Unavailable:
        if read_summary(github, view.pull.number).is_merged:
            return None
        raise
    if _says_merged(reply) or (reply.status not in (403, 409) and read_summary(github, view.pull.number).is_merged):
        return None
    if reply.ok or is_race(reply.message):
        raise Unavailable(f"GitHub did not merge it: {reply.message}")  # the retry reads and decides anew
    return explain_refusal(reply.status, reply.message)


def _says_merged(reply: Reply) -> bool:
    return reply.ok and isinstance(reply.body, dict) and reply.body.get("merged") is True


def _after_lost_reply(github: GitHub, reading: Reading) -> Decision:
    view = reading.view
    if view.pull.in_merge_queue and _may_write(view):
        _note(github, reading, "enqueue", _QUEUED)
    if view.pull.is_merged:
        _note_merge(github, reading)
    return Decision(action=Action.MERGE if view.pull.is_merged else Action.ENQUEUE, reason=judge_ci(view).reason)


def _request_rebase(github: GitHub, order: PullAt, reading: Reading) -> Decision:
    """Each kind of request can be seen on the pull request, so a retry that finds it only completes the ledger."""
    view, pull = reading.view, reading.view.pull
    decision = decide(view)
    if decision.action != Action.REBASE or not _may_write(view):
        return decision
    issue = f"/repos/{order.repo}/issues/{order.number}"
    if pull.author.login == DEPENDABOT:
        if not pull.rebase_commanded:
            github.as_user().rest("POST", f"{issue}/comments", {"body": DEPENDABOT_COMMAND})
    elif ticked := with_box_ticked(pull.body):
        if ticked != pull.body:
            github.rest("PATCH", f"/repos/{order.repo}/pulls/{order.number}", {"body": ticked})
    elif view.policy.rebase_label.lower() not in map(str.lower, pull.labels):
        github.rest("POST", f"{issue}/labels", {"labels": [view.policy.rebase_label]})
    once = {"rebased_while_red": update_id(view)} if decision.cause == Cause.BASE_MENDED else {}
    _note(github, reading, "rebase", f"Regreen asked for a rebase of {pull.head[:7]}.", **once)
    return decision


def _rerun_interrupted(github: GitHub, order: PullAt, reading: Reading) -> Decision:
    view, story = reading.view, f"Regreen asked for one re-run of the interrupted checks on {order.head[:7]}."
    decision, ci = decide(view), judge_ci(view)
    has_begun = attempt_number() > 1 and ci.light == Light.PENDING and bool(ci.checks)  # the reply was lost
    if not (decision.action == Action.RERUN or has_begun) or not _may_write(view):
        return decision
    _rerun(github, interrupted(view))  # those that were re-run already are queued now
    _note(github, reading, "rerun", story)
    return Decision(action=Action.RERUN, reason="It was interrupted, and gets one re-run.") if has_begun else decision


def _rerun(github: GitHub, checks: Iterable[Check]) -> None:
    for run in sorted({check.run_id for check in checks}):
        if not run:
            raise Refused("Regreen can re-run only GitHub Actions, so run the check again by hand.")
        github.rest("POST", f"/repos/{github.target}/actions/runs/{run}/rerun-failed-jobs")
