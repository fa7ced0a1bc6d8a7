"""What a workflow shows of itself in Temporal's lists."""

from temporalio import workflow
from temporalio.common import TypedSearchAttributes

from activities.temporal.attributes import DEPENDENCY, OUTCOME, PULL, REPO, first_labels

_KEYWORD_LIMIT = 200


def label(*, repo: str = "", number: int = 0, dependency: str = "", outcome: str = "") -> None:
    """Sets the search attributes that are given, if whoever started this workflow found them registered."""
    present = workflow.info().typed_search_attributes
    wanted = {REPO: repo.lower(), PULL: number, DEPENDENCY: dependency[:_KEYWORD_LIMIT], OUTCOME: str(outcome)}
    changes = [key.value_set(value) for key, value in wanted.items() if value and value != present.get(key)]
    if REPO in present and changes:
        workflow.upsert_search_attributes(changes)


def child_labels(repo: str) -> TypedSearchAttributes:
    """For `start_child_workflow(search_attributes=...)`: children inherit none."""
    return first_labels(repo, registered=REPO in workflow.info().typed_search_attributes)
