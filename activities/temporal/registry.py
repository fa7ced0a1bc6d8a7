"""The activities that talk to Temporal itself."""

from collections.abc import Callable
from typing import Any

from activities.temporal.owner import recall_dry_run, remember_dry_run, reserve_tokens, settle_tokens
from activities.temporal.pause import check_pause

TRIAGE_QUEUE: list[Callable[..., Any]] = [check_pause, reserve_tokens, settle_tokens, recall_dry_run, remember_dry_run]
