"""The activities of this package, by task queue."""

from activities.sandbox.remedies import find_remedy
from activities.sandbox.reproduce import reproduce
from activities.sandbox.verify import verify

REPAIR_QUEUE = [reproduce, find_remedy, verify]
