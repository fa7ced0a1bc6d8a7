"""The git activities, by the queue that runs them."""

from activities.git.checkout import clone
from activities.git.delivery import make_commits, push, recover_patch

REPAIR_QUEUE = (clone, make_commits, push, recover_patch)
