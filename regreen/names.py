"""Names in Temporal and on GitHub. Ids act as locks and GitHub ignores case, so ids are lower-case."""

import re
from enum import StrEnum
from typing import Self

from regreen.values import Frozen

OUR_BRANCH_PREFIX = "regreen/"
PRIVATE_PREFIX = "regreen-private-"  # of the task queues that one command serves for itself


def owner_of(repo: str) -> str:
    return repo.partition("/")[0].lower()


def triage_id(repo: str) -> str:
    """The repository's Schedule, and the workflow id of a pass that has none."""
    return f"triage/{repo}".lower()


def repair_id(repo: str, number: int) -> str:
    return f"repair/{repo}/{number}".lower()


def discovery_id(owner: str) -> str:
    return f"discover/{owner}".lower()


def trigger_id(target: str) -> str:
    return f"trigger/{target}".lower()


def owner_state_id(owner: str) -> str:
    return f"owner/{owner}".lower()


def breakages_id(owner: str) -> str:
    return f"breakages/{owner}".lower()


def outbox_id(owner: str) -> str:
    return f"outbox/{owner}".lower()


def alerts_id(owner: str) -> str:
    return f"alerts/{owner}".lower()


def lessons_id(owner: str) -> str:
    return f"lessons/{owner}".lower()


def revert_branch(number: int, branch: str) -> str:
    """As GitHub names it."""
    return f"revert-{number}-{branch}"


def is_revert_branch(branch: str) -> bool:
    return bool(re.match(r"revert-\d+-", branch))


class Kind(StrEnum):
    """A kind of worker, named for the queue that it polls."""

    TRIAGE = "triage"
    REPAIR = "repair"


class Queues(Frozen):
    """Quick calls go to one task queue and sandbox work to another, so a long repair never delays a merge."""

    prefix: str = "regreen"

    @classmethod
    def beside(cls, task_queue: str) -> Self:
        return cls(prefix=task_queue.rpartition("-")[0])

    def of(self, kind: Kind) -> str:
        return f"{self.prefix}-{kind}"

    @property
    def triage(self) -> str:
        return self.of(Kind.TRIAGE)

    @property
    def repair(self) -> str:
        return self.of(Kind.REPAIR)
