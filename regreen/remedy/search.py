"""Finds a companion's lowest release that passes, in a bounded number of test runs."""

from collections.abc import Callable, Sequence
from enum import IntEnum

MAX_TRIALS = 8


class Effect(IntEnum):
    NONE = 0  # the companion still fails, or does not install
    ON_THE_WAY = 1  # the error is raised elsewhere now, but its traceback still runs through the companion
    PARTIAL = 2  # something else fails
    CURE = 3


def lowest_that_helps(releases: Sequence[str], try_out: Callable[[str], Effect]) -> str | None:
    """`releases` go from old to new. When the trials run out, the best release seen so far is the answer."""
    seen: dict[int, Effect] = {}

    def reaches(index: int, goal: Effect) -> bool:
        if index not in seen and len(seen) < MAX_TRIALS:
            seen[index] = try_out(releases[index])
        return seen.get(index, Effect.NONE) >= goal

    # The next release is the likeliest answer, and if the newest does not help, none will.
    low = 0
    for goal in (Effect.ON_THE_WAY, Effect.PARTIAL, Effect.CURE) if releases else ():
        if reaches(low, goal):
            continue
        high = min((index for index in seen if seen[index] >= goal), default=len(releases) - 1)
        if not reaches(high, goal):
            break
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if reaches(middle, goal) else (middle, high)
        low = high
    best = min(seen, key=lambda index: (-seen[index], index), default=None)
    return None if best is None or seen[best] is Effect.NONE else releases[best]
