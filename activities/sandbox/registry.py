"""The activities of this package, by task queue."""

from collections.abc import Callable
from typing import Any

from activities.sandbox.remedies import find_remedy
from activities.sandbox.reproduce import reproduce
from activities.sandbox.verify import verify

REPAIR_QUEUE: list[Callable[..., Any]] = [reproduce, find_remedy, verify]
