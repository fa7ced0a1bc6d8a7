"""This package's activities, by task queue."""

from collections.abc import Callable
from typing import Any

from activities.gemini.attempt import attempt_fix
from activities.gemini.review import review_patch

REPAIR_QUEUE: list[Callable[..., Any]] = [attempt_fix, review_patch]
