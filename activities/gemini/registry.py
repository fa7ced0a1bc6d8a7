"""This package's activities, by task queue."""

from activities.gemini.attempt import attempt_fix
from activities.gemini.review import review_patch

REPAIR_QUEUE = [attempt_fix, review_patch]
