"""The activities of each task queue: all that its modules define."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from activities import alerts, discovery
from activities.git import checkout, delivery
from activities.github import (
    acting,
    aftermath,
    approvals,
    clearance,
    ledger,
    logs,
    pull_status,
    pulls,
    reviews,
    scanning,
)
from activities.github import lessons as owner_lessons
from activities.repair import attempt, ci_only, generated, lessons, reproduce, review, verify
from activities.repair.remedies import find
from activities.temporal import owner, pause, reset, triggers
from regreen.names import Kind


def _defined_in(*modules: ModuleType) -> list[Callable[..., Any]]:
    own = (each for module in modules for each in vars(module).values() if inspect.getmodule(each) is module)
    return [each for each in own if hasattr(each, "__temporal_activity_definition")]


ACTIVITIES = {
    Kind.TRIAGE: _defined_in(
        alerts,
        pause,
        reset,
        triggers,
        discovery,
        owner,
        scanning,
        acting,
        aftermath,
        ledger,
        logs,
        pull_status,
        reviews,
        pulls,
        approvals,
        clearance,
        owner_lessons,
    ),
    Kind.REPAIR: _defined_in(checkout, delivery, reproduce, ci_only, find, verify, generated, attempt, review, lessons),
}
