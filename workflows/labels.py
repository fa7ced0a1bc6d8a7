"""What a workflow shows of itself: search attributes for Temporal's lists, a memo for `status`, and metrics."""

from collections import Counter

from temporalio import workflow
from temporalio.common import TypedSearchAttributes

from activities.temporal.attributes import DEPENDENCY, OUTCOME, PULL, REPO, first_labels
from regreen.overview import GIST_KEY, gist_of_pass, gist_of_repair
from regreen.repair.types import RepairResult
from regreen.triage.report import TriageReport

_KEYWORD_LIMIT = 200


def label(*, number: int = 0, dependency: str = "", outcome: str = "") -> None:
    """Sets the search attributes that are given, if whoever started this workflow found them registered."""
    present = workflow.info().typed_search_attributes
    wanted = {PULL: number, DEPENDENCY: dependency[:_KEYWORD_LIMIT], OUTCOME: str(outcome)}
    changes = [key.value_set(value) for key, value in wanted.items() if value and value != present.get(key)]
    if REPO in present and changes:
        workflow.upsert_search_attributes(changes)


def child_labels(repo: str) -> TypedSearchAttributes:
    """For `start_child_workflow(search_attributes=...)`: children inherit none."""
    return first_labels(repo, registered=REPO in workflow.info().typed_search_attributes)


def publish_pass(report: TriageReport) -> TriageReport:
    """Called once, as a pass ends. One with nothing to tell adds nothing to its history."""
    gist = gist_of_pass(report)
    if gist.pulls or gist.problem or gist.paused:
        workflow.upsert_memo({GIST_KEY: gist})
    _count("passes", 1, result="paused" if report.paused else "failed" if report.problem else "completed")
    for action, pulls in Counter(pull.action for pull in report.pulls).items():
        _count("pulls", pulls, action=action, dry_run=str(report.dry_run).lower())
    return report


def publish_repair(result: RepairResult) -> RepairResult:
    """Called whenever a repair has news. Metrics grow by what has changed since the last call."""
    before = workflow.memo_value(GIST_KEY, RepairResult(repo=result.repo), type_hint=RepairResult)
    if (gist := gist_of_repair(result)) == before:
        return result
    workflow.upsert_memo({GIST_KEY: gist})
    label(number=result.number, outcome=result.outcome or "")
    if result.outcome and result.outcome != before.outcome:
        _count("repairs", 1, outcome=result.outcome)
    _count("attempts", result.attempts - before.attempts)
    return result


def _count(name: str, amount: int, **labels: str) -> None:
    if amount > 0:
        counter = workflow.metric_meter().create_counter(f"regreen_{name}")
        counter.add(amount, {key: str(value) for key, value in labels.items()})
