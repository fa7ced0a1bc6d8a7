"""How an activity fails. Any other exception is a passing fault, and Temporal retries it."""

from datetime import timedelta

from temporalio.exceptions import ApplicationError


class Wait(ApplicationError):
    """A service said when to come back. Temporal holds the timer, so no worker slot does."""

    def __init__(self, message: str, delay: timedelta) -> None:
        super().__init__(message, type="Wait", next_retry_delay=delay)


class Final(ApplicationError):
    """Trying again would not help. A workflow sees the subclass's name as the error's `type`."""

    def __init__(self, message: str) -> None:
        super().__init__(message, type=type(self).__name__, non_retryable=True)


class Paused(Final):
    """The repository's Schedule, or its owner's, is paused."""


class Superseded(Final):
    """The pull request was closed, or its head is no longer the commit that was judged."""


class Refused(Final):
    """GitHub or the write gate said no."""


class CannotRun(Final):
    """The repository needs a toolchain, service or secret that this worker lacks."""


class NeedsModel(Final):
    """There is no model key, or Gemini does not accept the key or the model's name."""
