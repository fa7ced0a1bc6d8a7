"""The git activities, by the queue that runs them."""

from collections.abc import Callable
from typing import Any

from activities.git.checkout import clone
from activities.git.delivery import make_commits, push, recover_patch

REPAIR_QUEUE: list[Callable[..., Any]] = [clone, make_commits, push, recover_patch]
