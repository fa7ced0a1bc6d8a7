"""The activities that talk to Temporal itself."""

from collections.abc import Callable
from typing import Any

from activities.temporal.discovery import reconcile_schedules, select_repositories
from activities.temporal.owner import recall_dry_run, remember_dry_run, reserve_tokens, settle_tokens
from activities.temporal.pause import check_pause
from activities.temporal.reset import was_reset

TRIAGE_QUEUE: list[Callable[..., Any]] = [
    check_pause,
    was_reset,
    select_repositories,
    reconcile_schedules,
    reserve_tokens,
    settle_tokens,
    recall_dry_run,
    remember_dry_run,
]
