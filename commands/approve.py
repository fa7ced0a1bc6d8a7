"""`approve`: lets a fix that awaits approval be pushed."""

from activities.temporal.pause import if_found
from activities.temporal.runs import awaited_patch, count_workers, unless_ended
from commands.pause import signed_note
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.terminal.output import print_json, say, warn
from regreen.fleet.targets import Target
from regreen.names import PRIVATE_PREFIX, repair_id
from regreen.records.messages import Approval
from regreen.values import UserError


async def approve(session: Session, pull: Target, patch: str, reason: str, *, as_json: bool) -> None:
    note = signed_note(session, reason, "Approved from the command line.")
    nothing_waits = UserError(f"No fix of {pull} awaits approval. `regreen status` lists those that do.")
    async with open_temporal(session) as temporal:
        handle = temporal.client.get_workflow_handle(repair_id(pull.path, pull.number))
        run = await if_found(handle.describe())
        if not run or not (waiting := await awaited_patch(run)):
            raise nothing_waits
        if patch and patch.strip().lower() != waiting:
            raise UserError(f"The fix that waits is {waiting}, not {patch.strip()}. `regreen show {pull}` prints it.")
        approval = Approval(patch=waiting, by=note.by, reason=note.reason)
        if not await unless_ended(handle.signal("approve", approval)):
            raise nothing_waits
        if not await count_workers(temporal.client, run.task_queue):
            is_private = run.task_queue.startswith(PRIVATE_PREFIX)
            carry_on = "run the `triage` or `retry` that made it again" if is_private else "start `regreen serve`"
            warn(f"No worker is running for this repair. To have the fix pushed, {carry_on}.")
    if as_json:
        print_json({"target": str(pull), **dict(approval)})
    else:
        say(f"Approved the fix {waiting} of {pull}.")
