"""What the base branch's CI says of a merge of ours, and what follows from that."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from regreen.records.ledger import AfterMerge
from regreen.settings.policy import Policy
from regreen.text.wording import listing, shorten, spell_duration
from regreen.triage.ci import latest, state_among
from regreen.triage.evidence import deployments_after, is_deployment, is_evidence
from regreen.triage.report import Stop
from regreen.triage.snapshot import Check, PullSummary, State, WorkflowFile
from regreen.triage.workflow_jobs import jobs_behind
from regreen.values import Frozen

_VERDICTS = (State.PASSED, State.FAILED)
_OF_THE_BRANCH = ("push", "merge_group", "")  # events; only Actions names one
_IF_IT_STAYS_RED = "If that check is meant to stay red, add it to ignored_checks."


class MergeView(Frozen):
    pull: PullSummary
    branch: str
    merged_at: datetime
    merged_by: str = ""
    checks: tuple[Check, ...] = ()  # on the merge commit
    parent_checks: tuple[Check, ...] = ()
    later_checks: tuple[tuple[Check, ...], ...] = ()  # of each commit that the branch has gained since
    has_all_later: bool = True
    workflows: tuple[WorkflowFile, ...] = Field(default=(), exclude=True)  # of the branch's tip
    record: AfterMerge = AfterMerge()
    policy: Policy
    now: datetime


class Step(StrEnum):
    """Where several merges stop one branch, the first of these speaks for it."""

    REVERT = "revert"
    REVERTED = "reverted"  # or GitHub refused to
    RERUN = "rerun"
    WAIT = "wait"
    HAND_OVER = "hand_over"
    # Merging goes on.
    WATCH = "watch"  # CI is running
    UNDECIDED = "undecided"  # until some commit's checks change
    CLEARED = "cleared"


class Verdict(Frozen):
    step: Step
    reason: str = ""
    failed: tuple[Check, ...] = ()
    reruns: tuple[Check, ...] = ()

    @property
    def stops_merging(self) -> bool:
        return self.step not in (Step.WATCH, Step.UNDECIDED, Step.CLEARED)


def judge_merge(merge: MergeView) -> Verdict:
    """A check that has passed on the branch since has no more to say about this merge."""
    open_checks = [each for each in _evidence(merge, merge.checks) if not _has_passed(merge, each)]
    failed = [each for each in open_checks if each.state == State.FAILED or _name(each) in merge.record.failures]
    if new := [each for each in failed if _state_in(merge.parent_checks, each) != State.FAILED]:
        return _after_failure(merge, new).but(failed=tuple(new))
    if any(_is_running(merge, each) for each in open_checks):
        return Verdict(step=Step.WATCH)
    if suspects := _failed_untested(merge, open_checks):
        problem = f"{_names(suspects)} fails on {merge.branch} since #{merge.pull.number}, which CI did not judge."
        return _hand_over(f"{problem} It may not be the cause, so nothing is reverted.")
    return Verdict(step=Step.UNDECIDED if open_checks or not _evidence(merge, merge.checks) else Step.CLEARED)


def with_failures(merge: MergeView, verdict: Verdict) -> AfterMerge:
    """A check's first failure is recorded, since GitHub may list only its latest run."""
    return merge.record.but(
        failures={_name(each): _start(merge, each) for each in verdict.failed} | merge.record.failures
    )


def stop_of(merge: MergeView, verdict: Verdict) -> Stop:
    pull, revert = merge.pull, merge.record.revert
    return Stop(
        branch=merge.branch,
        number=pull.number,
        node_id=pull.node_id,
        url=f"{pull.url.rpartition('/')[0]}/{revert}" if revert else pull.url,
        reason=f"Merging into {merge.branch} has stopped. {verdict.reason}",
        revert=revert,
        needs_person=verdict.step not in (Step.RERUN, Step.WAIT),
        is_due=verdict.step in (Step.REVERT, Step.RERUN) or with_failures(merge, verdict) != merge.record,
    )


def stops_among(merges: Iterable[MergeView]) -> list[Stop]:
    """The most telling first."""
    judged = sorted(((each, judge_merge(each)) for each in merges), key=lambda pair: list(Step).index(pair[1].step))
    return [stop_of(merge, verdict) for merge, verdict in judged if verdict.stops_merging]


def _after_failure(merge: MergeView, failed: list[Check]) -> Verdict:
    twice = [each for each in failed if _has_failed_again(merge, each)]
    proven = [each for each in twice if _state_in(merge.parent_checks, each) == State.PASSED]
    problem = f"{_names(proven or failed)} failed on the merge of #{merge.pull.number}"
    if merge.record.revert or merge.record.refusal or (proven and merge.has_all_later):
        return _blame(merge, f"{problem}, twice, and had passed before it.")
    awaited = [each for each in (*failed, *latest(merge.parent_checks)) if _is_running(merge, each)]
    if any(_state_in(awaited, each) for each in failed):
        return Verdict(step=Step.WAIT, reason=f"{problem}. A run that will tell whether it is the cause is under way.")
    untried = [each for each in failed if each.state == State.FAILED and each not in twice]
    if possible := [each for each in untried if not _why_no_rerun(merge, each)]:
        return _rerun(merge, possible, problem)
    if untried:
        why = _why_no_rerun(merge, untried[0])
        return _hand_over(f"{problem}. {why}, so run it again by hand. {_IF_IT_STAYS_RED}")
    if not twice:
        limit = spell_duration(merge.policy.ci_timeout)
        return _hand_over(f"{problem}, and its re-run gave no verdict within {limit}. Run it again by hand.")
    doubt = "Too many commits have followed it" if proven else "The commit before it has no verdict"
    return _hand_over(f"{problem}, twice. {doubt}, so nothing is reverted. Mend {merge.branch}. {_IF_IT_STAYS_RED}")


def _blame(merge: MergeView, problem: str) -> Verdict:
    record = merge.record
    if record.revert:
        return Verdict(step=Step.REVERTED, reason=f"{problem} Merge #{record.revert}, which reverts it, or mend that.")
    if record.refusal:
        return Verdict(step=Step.REVERTED, reason=f"{problem} Revert it by hand. {record.refusal}")
    return Verdict(step=Step.REVERT, reason=f"{problem} A pull request to revert it is due.")


def _rerun(merge: MergeView, checks: list[Check], problem: str) -> Verdict:
    """GitHub re-runs one job of a run at a time, and none before the run has ended."""
    unfinished = [each for each in latest(merge.checks) if each.state in (State.RUNNING, State.NEEDS_APPROVAL)]
    in_the_way = [each for each in unfinished if each.run_id in {check.run_id for check in checks}]
    ready = {each.run_id: each for each in checks if each.run_id not in {other.run_id for other in in_the_way}}
    if ready:
        return Verdict(step=Step.RERUN, reason=f"{problem}, and gets one re-run.", reruns=tuple(ready.values()))
    if any(_is_running(merge, each) for each in in_the_way):
        return Verdict(step=Step.WAIT, reason=f"{problem}, and gets one re-run when its workflow has ended.")
    return _hand_over(f"{problem}, and cannot be re-run until {_names(in_the_way)} has ended. End that by hand.")


def _why_no_rerun(merge: MergeView, check: Check) -> str:
    """A re-run also starts the jobs that need this one. A deployment may start only as the merge itself would have."""
    if not check.run_id:
        return "Regreen can re-run only GitHub Actions"
    if is_deployment(check, merge.workflows):
        return "Regreen never re-runs a job that deploys or releases"
    after = deployments_after(check, merge.workflows)
    ran = [each for each in merge.checks if each.run_id == check.run_id and each.state != State.SKIPPED]
    has_run = any(job in after for each in ran for job in jobs_behind(each, merge.workflows))
    if after and (has_run or merge.later_checks or not merge.has_all_later):
        return "A re-run could deploy or release that commit again, or over a newer one"
    return ""


def _failed_untested(merge: MergeView, open_checks: list[Check]) -> list[Check]:
    """A later push cancels the run of the one before it, and a merge queue pushes several commits at once."""
    is_untested = not _evidence(merge, merge.checks)
    return [
        check
        for checks in merge.later_checks
        for check in _evidence(merge, checks)
        if check.state == State.FAILED
        and (is_untested or _state_in(open_checks, check) not in (None, *_VERDICTS))
        and _state_in(merge.parent_checks, check) != State.FAILED
        and not _has_passed(merge, check)
    ]


def _evidence(merge: MergeView, checks: tuple[Check, ...]) -> list[Check]:
    return [
        check
        for check in latest(checks)
        if check.state != State.SKIPPED
        and check.event in _OF_THE_BRANCH
        and is_evidence(check, merge.workflows, merge.policy, merge.merged_by, merge.branch)
        and not any(job.may_fail for job in jobs_behind(check, merge.workflows))
    ]


def _state_in(checks: Iterable[Check], check: Check) -> State | None:
    """For the same event: a job can pass in the merge queue, and do more on a push."""
    return state_among((each for each in checks if each.event == check.event), check)


def _has_passed(merge: MergeView, check: Check) -> bool:
    return check.state == State.PASSED or any(_state_in(each, check) == State.PASSED for each in merge.later_checks)


def _has_failed_again(merge: MergeView, check: Check) -> bool:
    """By its start: when one job is re-run, the others of its run get new ids too."""
    first = merge.record.failures.get(_name(check))
    return check.state == State.FAILED and first is not None and _start(merge, check) > first


def _is_running(merge: MergeView, check: Check) -> bool:
    since = check.started_at or check.updated_at or merge.merged_at
    return check.state == State.RUNNING and merge.now - since <= merge.policy.ci_timeout


def _start(merge: MergeView, check: Check) -> datetime:
    return check.started_at or merge.merged_at


def _name(check: Check) -> str:
    return shorten(f"{check.event} {check.workflow} / {check.name}", 200)


def _names(checks: Iterable[Check]) -> str:
    return listing((check.name for check in checks), 3)


def _hand_over(reason: str) -> Verdict:
    return Verdict(step=Step.HAND_OVER, reason=reason)
