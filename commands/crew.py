"""Who does the work of `triage` and `retry`: the fleet's workers if they poll, or else a worker of our own."""

import asyncio
import hashlib
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple, TypeVar

from temporalio.client import Client, WorkflowHandle

from activities.faults import Wait
from activities.temporal.runs import count_workers, release_stranded, unless_ended
from commands.connection import Temporal
from commands.output import Failure, tell
from commands.progress import Progress
from commands.session import Session
from regreen.names import PRIVATE_PREFIX, Kind, Queues
from regreen.settings.policy import Flags
from regreen.targets import Target, target_of

FIRST_STEP_ATTEMPTS = 5  # about 15 seconds
_Result = TypeVar("_Result")


class Crew(NamedTuple):
    temporal: Temporal
    queues: Queues
    progress: Progress

    @property
    def client(self) -> Client:
        return self.temporal.client

    @property
    def is_fleet(self) -> bool:
        return self.queues == Queues()

    async def follow(self, handle: WorkflowHandle[Any, _Result], *kinds: Kind, is_ours: bool = False) -> _Result:
        """Waits for the result, for as long as workers of these kinds poll."""

        async def check() -> None:
            if missing := [kind for kind in kinds if not await self._is_served(kind)]:
                raise Failure(f"{handle.id} has to wait. {self.temporal.no_worker(missing)}")
            if is_ours:
                await _give_up_if_github_is_down(handle)

        return await self.progress.follow(handle, str(target_of(handle.id)), check)

    async def _is_served(self, kind: Kind) -> bool:
        return not self.is_fleet or await count_workers(self.client, self.queues.of(kind)) > 0


async def _give_up_if_github_is_down(handle: WorkflowHandle[Any, Any]) -> None:
    """A workflow retries for hours, which suits a fleet but not someone at a prompt. Its first step writes nothing."""
    for step in (await handle.describe()).raw_description.pending_activities:
        is_rate_limit = step.last_failure.application_failure_info.type == Wait.__name__
        if step.activity_id == "1" and step.attempt >= FIRST_STEP_ATTEMPTS and not is_rate_limit:
            await unless_ended(handle.terminate(reason=step.last_failure.message))
            raise Failure(f"{step.last_failure.message.removeprefix('Unavailable: ')} Nothing was done.")


@asynccontextmanager
async def crew_for(session: Session, temporal: Temporal, target: Target, flags: Flags) -> AsyncIterator[Crew]:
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
            # These imports take seconds, and a command that finds a fleet needs none of them.
            from commands.hosting import able_kinds
            from worker import running_workers

            kinds = able_kinds(session.settings, list(Kind), flags)
            await stack.enter_async_context(running_workers(temporal.client, session.read_settings, queues, kinds))
        try:
            with Progress() as progress:
                yield Crew(temporal, queues, progress)
        except asyncio.CancelledError:
            tell("Interrupted. " + ("The workers carry on." if has_fleet else "Run the same command to carry on."))
            raise


def _private_queues(session: Session, target: Target, flags: Flags) -> Queues:
    """The same command gets the same queues, and so resumes its own work after a crash, and nobody else's."""
    command = (socket.gethostname(), session.folder, session.config, str(target), sorted(flags.items()))
    return Queues(prefix=PRIVATE_PREFIX + hashlib.sha256(repr(command).encode()).hexdigest()[:12])
