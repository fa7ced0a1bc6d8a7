"""How an activity fails. Any other exception but one of BUGS is a passing fault, and Temporal retries it."""

import traceback
from datetime import timedelta
from pathlib import Path

from temporalio.exceptions import ApplicationError

BUGS = (ArithmeticError, AssertionError, AttributeError, ImportError, LookupError, NameError, TypeError, ValueError)


class Wait(ApplicationError):
    """A service said when to come back. Temporal holds the timer, so no worker slot does."""

    def __init__(self, message: str, delay: timedelta) -> None:
        super().__init__(message, type="Wait", next_retry_delay=delay)


class Final(ApplicationError):
    """Trying again would not help. A workflow sees the subclass's name as the error's `type`."""

    def __init__(self, message: str) -> None:
        super().__init__(message, type=type(self).__name__, non_retryable=True)


class Bug(Final):
    """Regreen's own code is at fault."""

    def __init__(self, error: BaseException) -> None:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        super().__init__(f"This is a bug in Regreen. Please report it: {type(error).__name__} at {place}: {error}")


class Outage(Final):
    """GitHub does not answer, and a later pass makes up for this one."""


class Paused(Final):
    """The repository's Schedule, or its owner's, is paused."""


class DryRunBegan(Final):
    def __init__(self) -> None:
        super().__init__("A dry run has begun, so nothing more is written.")


class Superseded(Final):
    """The pull request was closed, or its head is no longer the commit that was judged."""


class Refused(Final):
    """GitHub or the write gate said no."""


class CannotRun(Final):
    """The repository needs a toolchain, service or secret that this worker lacks."""


class NeedsModel(Final):
    """There is no model key, or Gemini does not accept the key or the model's name."""
