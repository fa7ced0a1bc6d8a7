"""A live view of long work, on stderr: a line for each workflow, with the step that it is at."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, Self, TypeVar

import structlog
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.client import WorkflowHandle, WorkflowQueryFailedError
from temporalio.service import RPCError

from commands.terminal.output import err, text

LOOK_SECONDS = 1
MAX_LINES = 12
Check = Callable[[], Awaitable[None]]
_Result = TypeVar("_Result")
log = structlog.get_logger()


class Progress:
    """Off a terminal, each new step is logged instead."""

    def __init__(self) -> None:
        self._steps: dict[str, str] = {}
        self._spinner = Spinner("dots", style="cyan")
        self._live = Live(console=err, get_renderable=self._render, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        if err.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def step(self, subject: str, words: str) -> None:
        if words and words != self._steps.get(subject) and not err.is_terminal:
            log.info(words, subject=subject)
        self._steps[subject] = words or self._steps.get(subject, "")

    def done(self, subject: str) -> None:
        self._steps.pop(subject, None)

    async def follow(self, handle: WorkflowHandle[Any, _Result], subject: str, check: Check | None = None) -> _Result:
        """Waits for the workflow's result. `check` is called now and then, and may raise to end the wait."""
        result = asyncio.create_task(handle.result())
        self.step(subject, "")
        try:
            # A fleet's thousand repairs must not cost a thousand queries a second.
            while not (await asyncio.wait([result], timeout=LOOK_SECONDS * max(1, len(self._steps) / MAX_LINES)))[0]:
                if check:
                    await check()
                self.step(subject, await _current_step(handle))
            return result.result()
        finally:
            result.cancel()
            self.done(subject)

    def _render(self) -> Table:
        steps = list(self._steps.copy().items())  # the display has a thread of its own
        table = Table.grid(padding=(0, 1))
        for subject, words in steps[:MAX_LINES]:
            table.add_row(self._spinner, text(subject, "bold"), text(words, "dim"))
        if len(steps) > MAX_LINES:
            table.add_row("", text(f"and {len(steps) - MAX_LINES:,} more", "dim"))
        return table


async def _current_step(handle: WorkflowHandle[Any, Any]) -> str:
    """The first line of the current details, which the Temporal UI shows too."""
    with suppress(RPCError, WorkflowQueryFailedError):
        shown: WorkflowMetadata = await handle.query(
            "__temporal_workflow_metadata", result_type=WorkflowMetadata, rpc_timeout=timedelta(seconds=LOOK_SECONDS)
        )
        return shown.current_details.partition("\n")[0]
    return ""
