"""`pause` and `resume`. The Schedule's state is the truth; the signals only make running workflows notice sooner."""

import getpass
import os
import socket
from contextlib import suppress
from datetime import UTC, datetime

from temporalio.client import Client

from activities.github.renames import current_name
from activities.temporal import schedules
from activities.temporal.pause import describe_schedule, pause_note
from activities.temporal.runs import REPAIR, TRIAGE, a_few_at_once, running, unless_ended
from commands.runtime.connection import Temporal, open_temporal
from commands.runtime.session import Session
from commands.terminal.output import Failure, print_json, say, warn
from regreen.fleet.notes import Note
from regreen.fleet.targets import Target, parse_target, target_of
from regreen.names import discovery_id
from regreen.text.redaction import redact
from regreen.text.terminal import printable
from regreen.text.wording import count
from regreen.values import UserError

MAX_REASON_CHARS = 500


def signed_note(session: Session, reason: str, otherwise: str) -> Note:
    """A long reason is cut, not refused: a pause may be urgent."""
    text = redact(" ".join(printable(reason).split()), session.settings.secrets())[:MAX_REASON_CHARS]
    return Note(reason=text or otherwise, by=f"{_user()}@{socket.gethostname()}", at=datetime.now(UTC))


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


async def pause(session: Session, target: Target, reason: str, *, as_json: bool) -> None:
    note = signed_note(session, reason, "Paused from the command line.")
    async with open_temporal(session, with_any_key=True) as temporal:
        client = temporal.client
        await schedules.pause_schedule(client, target, str(note))
        if not await _is_watched(client, target) and (renamed := await _new_name(session, target)):
            warn(f"{target} is now called {renamed}.")
            await schedules.pause_schedule(client, renamed, str(note))
            await schedules.resume_schedule(client, target, "")
            target = renamed
        runs = await running(client, target, TRIAGE, REPAIR)
        await a_few_at_once(
            unless_ended(client.get_workflow_handle(run.id).signal("pause", note.reason)) for run in runs
        )
        if not runs and not await _is_watched(client, target):
            await _complain_of_unwatched(session, temporal, target)
    if session.mistake:
        warn(session.mistake)
    repairs = sum(run.workflow_type == REPAIR for run in runs)
    if as_json:
        print_json({"target": target.path, "paused": True, "reason": note.reason, "by": note.by, "repairs": repairs})
        return
    scope = "" if target.name else ", with repositories found later"
    holding = f", and {count(repairs, 'running repair')} will hold" if repairs else ""
    say(f"Paused {target}{scope}. Nothing more is written{holding}.")


async def _new_name(session: Session, target: Target) -> Target | None:
    with suppress(UserError, Failure):
        if target.name and (name := await session.ask_github(current_name, target.path)) not in ("", target.path):
            return parse_target(name)
    return None


async def _complain_of_unwatched(session: Session, temporal: Temporal, target: Target) -> None:
    holds = "The pause holds there for `triage` and a later `watch`."
    if await _is_watched(temporal.client, None):
        warn(f"{target} is not watched on this Temporal, so check the spelling. {holds}")
        return
    place = f"the embedded Temporal in {session.settings.data_dir}" if temporal.embedded else temporal.address
    raise UserError(
        f"{target} is not watched, nor is anything else, on {place} (namespace {temporal.client.namespace}). A Regreen "
        "that runs elsewhere is NOT paused: run this with its data_dir, or its TEMPORAL_ADDRESS and "
        f"TEMPORAL_NAMESPACE. {holds} {session.mistake}".strip()
    )


async def _is_watched(client: Client, target: Target | None) -> bool:
    own = await describe_schedule(client, target.schedule_id) if target else None
    others = [] if target and target.name else await schedules.list_schedules(client, target)
    return any(each and each.schedule and schedules.fires(each.schedule.spec) for each in (own, *others))


async def resume(session: Session, target: Target, reason: str, *, as_json: bool) -> None:
    note = signed_note(session, reason, "Resumed from the command line.")
    async with open_temporal(session) as temporal:
        client = temporal.client
        await session.catch_up_with_renames(target, client)
        was_paused = await schedules.resume_schedule(client, target, str(note))
        released = sum(await a_few_at_once(_release(client, run.id) for run in await running(client, target, REPAIR)))
        still = await _still_paused(client, target)
    if as_json:
        facts = {"was_paused": was_paused, "repairs": released, "still_paused": still}
        print_json({"target": target.path, "reason": note.reason, "by": note.by, **facts})
        return
    carrying_on = f", and {count(released, 'repair')} will carry on" if released else ""
    say(f"Resumed {target}{carrying_on}." if was_paused else f"{target} has no pause of its own.")
    for name in still:
        say(f"{name} stays paused until `regreen resume {name}`.", "yellow")


async def _release(client: Client, repair_id: str) -> bool:
    is_free = await pause_note(client, target_of(repair_id).path) is None
    return is_free and await unless_ended(client.get_workflow_handle(repair_id).signal("resume"))


async def _still_paused(client: Client, target: Target) -> list[str]:
    if target.name:
        owner = await describe_schedule(client, discovery_id(target.owner))
        return [target.owner] if owner and owner.schedule.state.paused else []
    listed = await schedules.list_schedules(client, target)
    paused = (target_of(each.id) for each in listed if each.schedule and each.schedule.state.paused)
    return sorted(each.path for each in paused if each.name)
