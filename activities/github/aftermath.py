"""The writes after a merge that failed on its base: one re-run, and then a revert that a person merges."""

from temporalio import activity

from activities.context import ask_temporal
from activities.faults import DryRunBegan, Refused
from activities.github.client import GitHub, connect
from activities.github.diffs import with_diffs
from activities.github.documents import document
from activities.github.gate import may_write
from activities.github.ledger import put_ledger
from activities.github.merges import RecentMerge, read_merges
from activities.github.reading import read_ledger, read_view, tightened
from activities.github.renames import identify
from activities.github.transport import Unavailable, giving_up_on_outage
from activities.temporal.mode import mode_now
from activities.temporal.owner_records import change_record
from regreen.names import owner_of, revert_branch
from regreen.records.breakages import Breakage, Breakages, versions_to_hold
from regreen.records.ledger import Record
from regreen.text.markdown import inline
from regreen.text.wording import listing, shorten
from regreen.triage.aftermath import MergeView, Step, Verdict, judge_merge, stop_of, with_failures
from regreen.triage.report import FailedMerge, Stop
from regreen.triage.snapshot import Permit, PullRef
from regreen.triage.stops import offered


@activity.defn
def see_merge_through(order: FailedMerge) -> Stop | None:
    """Reads and judges the merge anew. None if it no longer stops anything."""
    with connect(order.repo) as github, giving_up_on_outage():
        own_file = (identify(github, order.repo) or {}).get("config")
        policy = tightened(mode_now(github.settings, order.repo, order.flags), own_file).policy
        merges = read_merges(github, [RecentMerge(order.stop.node_id, order.stop.branch)], policy)
        if not merges or not (verdict := judge_merge(merges[0])).stops_merging:
            return None
        merge = merges[0]
        if not may_write(Permit(repo=order.repo, number=merge.pull.number, head="", policy=policy), merge.pull):
            raise DryRunBegan
        if verdict.step == Step.REVERT:
            _hold_versions(github, merge)
            merge = _revert(github, merge, verdict)
            _record(github, merge)
            return stop_of(merge, judge_merge(merge))
        if (noted := with_failures(merge, verdict)) != merge.record:
            merge = merge.but(record=noted)
            _record(github, merge)  # first, so that a re-run whose reply is lost still counts as the one
        return stop_of(merge, _rerun(github, verdict))


def _record(github: GitHub, merge: MergeView) -> None:
    """The story of a repair stays as it is."""
    ledger = read_ledger(github, merge.pull.number)[1]
    record, revert = ledger.record or Record(), merge.record.revert
    story = f"CI failed on {inline(merge.branch)} after this merge." + (f" #{revert} reverts it." if revert else "")
    put_ledger(github, merge.pull.number, ledger, record.but(after_merge=merge.record), None if record.head else story)


def _rerun(github: GitHub, verdict: Verdict) -> Verdict:
    """Job by job: `rerun-failed-jobs` would take a failed deployment of the same run along."""
    for check in verdict.reruns:
        try:
            github.rest("POST", f"/repos/{github.target}/actions/jobs/{check.id}/rerun")
        except Refused as refusal:
            reason = f"{verdict.reason} Start that by hand. {shorten(refusal.message, 200)}"
            return verdict.but(step=Step.HAND_OVER, reason=reason)
    return verdict


def _hold_versions(github: GitHub, merge: MergeView) -> None:
    view = read_view(github, PullRef(repo=github.target, number=merge.pull.number))
    [as_offered] = with_diffs(github, [view.but(pull=view.pull.but(is_open=True))])
    if as_offered.pull.unreadable and not as_offered.pull.stays_unreadable:
        raise Unavailable(as_offered.pull.unreadable)
    breakage = Breakage(
        repo=github.target.lower(),
        number=merge.pull.number,
        node_id=merge.pull.node_id,
        branch=merge.branch,
        versions=versions_to_hold(offered(as_offered.pull)),
    )
    ask_temporal(
        lambda client: change_record(client, Breakages, owner_of(github.target), lambda all_: all_.adding(breakage))
    )


def _revert(github: GitHub, merge: MergeView, verdict: Verdict) -> MergeView:
    """Looks for it first, so a retry finds what a lost reply opened, and so does a person's own revert."""
    pull = merge.pull
    same = {"state": "all", "head": f"{github.repository['owner']}:{revert_branch(pull.number, pull.branch)}"}
    if found := next(github.pages(f"/repos/{github.target}/pulls", params=same), None):
        return merge.but(record=merge.record.but(revert=found["number"]))
    wanted = {
        "id": pull.node_id,
        "title": shorten(f'Revert "{pull.title}"', 250),
        "body": _body(github, merge, verdict),
    }
    try:
        opened = github.graphql(document("revert"), wanted)["revertPullRequest"]["revertPullRequest"]
    except Refused as refusal:  # later commits conflict with it, or a rule forbids its branch
        return merge.but(record=merge.record.but(refusal=shorten(refusal.message, 200)))
    return merge.but(record=merge.record.but(revert=opened["number"]))


def _body(github: GitHub, merge: MergeView, verdict: Verdict) -> str:
    number, branch = merge.pull.number, inline(merge.branch)
    return (
        f"Reverts #{number}, which broke {branch}. Failing there now: "
        f"{inline(listing(check.name for check in verdict.failed))}. CI passed on the commit before the merge, and "
        "failed on the merge and again when it was re-run.\n\n"
        f"Regreen will not merge this pull request, and merges nothing into {branch} until that is green. It holds the "
        f"update's versions in all of this owner's repositories until `regreen retry {github.target}#{number}`."
    )
