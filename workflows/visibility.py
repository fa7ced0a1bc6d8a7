"""What a workflow shows of itself: search attributes for Temporal's lists, a memo for `status`, logs, metrics."""

from collections import Counter
from typing import Any

import structlog
from temporalio import workflow
from temporalio.common import SearchAttributeKey, TypedSearchAttributes

from activities.temporal.attributes import DEPENDENCY, OUTCOME, PULL, REPO, first_labels
from regreen.fleet.overview import MEMO_KEY, pass_summary, repair_summary
from regreen.records.messages import RepairResult
from regreen.triage.report import LEFT_AS_IS, Stop, TriageReport

_KEYWORD_LIMIT = 200
_COUNTERS = {
    "passes": "Triage passes, by result",
    "pulls": "Decisions about pull requests, by action",
    "repairs": "Repairs that ended, by outcome",
    "attempts": "Fix attempts by the model",
}

log = structlog.get_logger()


def label(*, number: int = 0, dependency: str = "", outcome: str = "") -> None:
    """Sets the search attributes that are given, if whoever started this workflow found them registered."""
    present = workflow.info().typed_search_attributes
    wanted: dict[SearchAttributeKey[Any], Any] = {
        PULL: number,
        DEPENDENCY: dependency[:_KEYWORD_LIMIT],
        OUTCOME: str(outcome),
    }
    changes = [key.value_set(value) for key, value in wanted.items() if value and value != present.get(key)]
    if present.get(REPO) and changes:
        workflow.upsert_search_attributes(changes)


def child_labels(repo: str) -> TypedSearchAttributes:
    """For `start_child_workflow(search_attributes=...)`: children inherit none."""
    return first_labels(repo, registered=bool(workflow.info().typed_search_attributes.get(REPO)))


def publish_pass(report: TriageReport) -> TriageReport:
    """Called once, as a pass ends. One with nothing to tell adds nothing to its history."""
    summary = pass_summary(report)
    if summary.pulls or summary.problem or summary.paused or summary.warnings or summary.stops:
        workflow.upsert_memo({MEMO_KEY: summary})
    for pull in report.pulls:
        if pull.action not in LEFT_AS_IS:  # those would be logged again at every pass
            log.info("Acted", pr=pull.number, action=pull.action, reason=pull.reason, dry_run=report.dry_run)
    _count("passes", 1, result="paused" if report.paused else "failed" if report.problem else "completed")
    for action, pulls in Counter(pull.action for pull in report.pulls).items():
        _count("pulls", pulls, action=action, dry_run=str(report.dry_run).lower())
    return report


def publish_stop(stop: Stop | None) -> Stop | None:
    """Only when something was written about it, or every pass would log it again."""
    if stop:
        log.info("Merging has stopped", pr=stop.number, reason=stop.reason)
    return stop


def publish_discovery(owner: str, warnings: tuple[str, ...]) -> None:
    if warnings:
        workflow.upsert_memo({MEMO_KEY: pass_summary(TriageReport(repo=owner, warnings=warnings))})


def publish_repair(result: RepairResult) -> RepairResult:
    """Called whenever a repair has news. Metrics grow by what has changed since the last call."""
    before = workflow.memo_value(MEMO_KEY, RepairResult(repo=result.repo), type_hint=RepairResult)
    if (summary := repair_summary(result)) == before:
        return result
    workflow.upsert_memo({MEMO_KEY: summary})
    label(number=result.number, outcome=result.outcome or "")
    if result.outcome and result.outcome != before.outcome:
        spent = {"attempts": result.attempts, "tokens": result.usage.tokens}
        log.info("Repair ended", outcome=result.outcome, reason=summary.reason, **spent)
        _count("repairs", 1, outcome=result.outcome)
    _count("attempts", result.attempts - before.attempts)
    return result


def _count(name: str, amount: int, **labels: str) -> None:
    if amount > 0:
        counter = workflow.metric_meter().create_counter(f"regreen_{name}", _COUNTERS[name])
        counter.add(amount, {key: str(value) for key, value in labels.items()})
