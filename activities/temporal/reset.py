"""Whether an operator reset a workflow."""

from temporalio import activity


@activity.defn
async def was_reset(first_run_id: str) -> bool:
    """An activity, so that the answer is in the history: a run reset to a later point replays with a new run id."""
    return activity.info().workflow_run_id != first_run_id
