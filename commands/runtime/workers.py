"""Who does the work of `triage` and `retry`: the fleet's workers if they poll, or else a worker of our own."""

import asyncio
import hashlib
import socket
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple, TypeVar

from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import CancelledError, TerminatedError

from activities.alerts import empty_outbox
from activities.sandbox.job import check_sandbox
from activities.temporal.runs import cause_of, count_workers, long_wait_of, release_stranded, result_so_far
from commands.runtime.connection import Temporal
from commands.runtime.session import Session
from commands.terminal.output import Failure, tell, warn, working
from commands.terminal.progress import Check, Progress
from regreen.fleet.targets import Target, target_of
from regreen.names import PRIVATE_PREFIX, Kind, Queues
from regreen.records.messages import Outcome, RepairResult
from regreen.settings.policy import Flags
from regreen.settings.worker import Settings
from regreen.values import UserError

RepairHandle = WorkflowHandle[Any, RepairResult]
_Result = TypeVar("_Result")


class _LongWait(Exception):
    """The repair stays with the workers, and the command goes on with what it has so far."""

    def __init__(self, result: RepairResult) -> None:
        self.result = result


class Workers(NamedTuple):
    temporal: Temporal
    queues: Queues
    progress: Progress

    @property
    def client(self) -> Client:
        return self.temporal.client

    @property
    def is_fleet(self) -> bool:
        return self.queues == Queues()

    async def follow(self, handle: WorkflowHandle[Any, _Result], *kinds: Kind, also: Check | None = None) -> _Result:
        """Waits for the result, for as long as workers of these kinds poll."""

        async def check() -> None:
            if missing := [kind for kind in kinds if not await self._is_served(kind)]:
                raise Failure(f"{handle.id} has to wait. {self.temporal.no_worker(missing)}")
            if also:
                await also()

        return await self.progress.follow(handle, str(target_of(handle.id)), check)

    async def follow_repair(self, handle: RepairHandle, also: Check | None = None) -> RepairResult:
        async def check() -> None:
            if self.is_fleet and (reason := await long_wait_of(self.client, handle)):
                raise _LongWait(
                    RepairResult(repo=pull.path, number=pull.number, outcome=Outcome.DEFERRED, reason=reason)
                )
            if waiting := await result_so_far(handle):
                raise _LongWait(waiting)
            if also:
                await also()

        pull = target_of(handle.id)
        try:
            return await self.follow(handle, *Kind, also=check)
        except _LongWait as wait:
            return wait.result
        except WorkflowFailureError as error:
            was_stopped = isinstance(error.cause, CancelledError | TerminatedError)
            outcome = Outcome.CANCELLED if was_stopped else Outcome.CANNOT_RUN
            return RepairResult(repo=pull.path, number=pull.number, outcome=outcome, reason=cause_of(error))

    async def _is_served(self, kind: Kind) -> bool:
        return not self.is_fleet or await count_workers(self.client, self.queues.of(kind)) > 0


@asynccontextmanager
async def workers_for(
    session: Session, temporal: Temporal, target: Target, flags: Flags, *, needs_repairs: bool = False
) -> AsyncIterator[Workers]:
    # Running workers would ignore these two options.
    wants_own = session.config or session.concurrency
    has_fleet = not wants_own and await count_workers(temporal.client, Queues().triage)
    queues = Queues() if has_fleet else _private_queues(session, target, flags)
    await release_stranded(temporal.client, sparing=queues.triage)
    async with AsyncExitStack() as stack:
        if has_fleet:
            tell("Using the workers that are running, with their settings.")
        else:
            session.require_github()
            # This import takes seconds, and a command that finds a fleet does not need it.
            from worker import running_workers

            kinds = runnable_kinds(session.settings, list(Kind), flags) if needs_repairs else _any_kinds(session, flags)
            await stack.enter_async_context(running_workers(temporal.client, session.read_settings, queues, kinds))
        try:
            with Progress() as progress:
                yield Workers(temporal, queues, progress)
        except asyncio.CancelledError:
            tell("Interrupted. " + ("The workers carry on." if has_fleet else "Run the same command to carry on."))
            raise
        if session.settings.notify and not has_fleet:
            await empty_outbox(temporal.client, session.settings, target.owner)


def runnable_kinds(settings: Settings, wanted: Collection[Kind], flags: Flags) -> list[Kind]:
    """No repair worker starts without a working sandbox, and none is needed where no policy allows repairs."""
    kinds = [kind for kind in wanted if kind != Kind.REPAIR or settings.allows_repairs(flags)]
    if not kinds:
        raise UserError("A repair worker needs the sandbox. Drop --no-sandbox, or start it with --kind triage.")
    if Kind.REPAIR in kinds:
        with working("Checking the sandbox"):
            check_sandbox(settings)
    return kinds


def _any_kinds(session: Session, flags: Flags) -> list[Kind]:
    """Merges and rebases need no sandbox."""
    try:
        return runnable_kinds(session.settings, list(Kind), flags)
    except UserError as error:
        warn(f"{error}\nThis pass therefore merges and rebases, but repairs nothing.")
        session.overrides = session.overrides | {"sandbox": False}
        return [Kind.TRIAGE]


def _private_queues(session: Session, target: Target, flags: Flags) -> Queues:
    """The same command gets the same queues, and so resumes its own work after a crash, and nobody else's."""
    command = (socket.gethostname(), session.folder, session.config, str(target), sorted(flags.items()))
    return Queues(prefix=PRIVATE_PREFIX + hashlib.sha256(repr(command).encode()).hexdigest()[:12])
