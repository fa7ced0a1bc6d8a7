"""One log on stderr, for our code, the libraries and Temporal's core: readable on a terminal, and JSON elsewhere."""

import logging
import sys
from collections.abc import Callable, Iterable
from typing import Any

import structlog
from structlog.typing import EventDict
from temporalio import activity, workflow

from commands.terminal.output import tell
from regreen.fleet.targets import target_of
from regreen.text.redaction import redact
from regreen.text.terminal import printable

_CHATTY = ("github", "git", "urllib3", "httpx", "httpx2", "httpcore", "google_genai", "asyncio", "temporalio.worker")


def configure_logging(level: str, secrets: Callable[[], Iterable[str]] = tuple, *, is_worker: bool = False) -> None:
    """`secrets` is asked for each line, as a worker's credentials can change while it runs."""

    def scrub(_: object, __: str, event: EventDict) -> EventDict:
        known = tuple(secrets())
        return {key: _scrubbed(value, known) for key, value in event.items()}

    first: list[Any] = [structlog.stdlib.filter_by_level, _drop_replayed]
    shared: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        _bind_temporal,
    ]
    last: list[Any] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        scrub,
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=[*first, *shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    handler = _CurrentStderr()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=last, foreign_pre_chain=shared))
    handler.addFilter(_shorten_activity_failure)
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))
    # A first run installs programs, and would seem to hang if it did not say so. A command says it in plain words.
    installer = logging.getLogger("activities.programs")
    installer.setLevel(min(logging.INFO, logging.root.level))
    installer.propagate, installer.handlers = is_worker, [] if is_worker else [_PlainWords()]
    activity.logger.activity_info_on_message = workflow.logger.workflow_info_on_message = False


class _CurrentStderr(logging.Handler):
    """A live display replaces sys.stderr, to print lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")


class _PlainWords(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.msg["event"] if isinstance(record.msg, dict) else record.getMessage())


def _drop_replayed(_: object, __: str, event: EventDict) -> EventDict:
    if workflow.in_workflow() and workflow.unsafe.is_replaying():
        raise structlog.DropEvent
    return event


def _bind_temporal(_: object, __: str, event: EventDict) -> EventDict:
    if activity.in_activity():
        info = activity.info()
        bound = {"workflow": info.workflow_id, "activity": info.activity_type, "activity_try": info.attempt}
    elif workflow.in_workflow():
        bound = {"workflow": workflow.info().workflow_id}
    else:
        return event
    target = target_of(str(bound["workflow"]))
    subject = {"repo": target.name and target.path, "pr": target.number}
    return {**bound, **{key: value for key, value in subject.items() if value}, **event}


def _shorten_activity_failure(record: logging.LogRecord) -> bool:
    """The SDK logs a traceback for each failed activity, though a rate limit or a pause is routine."""
    if record.name == "temporalio.activity" and record.exc_info and logging.root.level > logging.DEBUG:
        record.msg, record.args, record.exc_info = "Activity failed: %s", (record.exc_info[1],), None
    return True


def _scrubbed(value: object, secrets: tuple[str, ...]) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [_scrubbed(item, secrets) for item in value]
    return redact(printable(str(value)), secrets)
