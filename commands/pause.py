"""`pause` and `resume`. The Schedule's state is the truth; the signals only make running workflows notice sooner."""

from temporalio.client import Client

from activities.temporal import schedules
from activities.temporal.pause import describe_schedule, pause_note
from activities.temporal.runs import REPAIR, TRIAGE, a_few_at_once, running, unless_ended
from commands.runtime.connection import open_temporal
from commands.runtime.session import Session
from commands.terminal.output import print_json, say, warn
from regreen.fleet.targets import Target, target_of
from regreen.names import discovery_id
from regreen.text.redaction import redact
from regreen.text.terminal import printable
from regreen.text.wording import count

MAX_REASON_CHARS = 500


async def pause(session: Session, target: Target, reason: str, *, as_json: bool) -> None:
    # A long reason is cut, not refused: a pause may be urgent.
    note = redact(" ".join(printable(reason).split()), session.settings.secrets())[:MAX_REASON_CHARS]
    note = note or "Paused from the command line."
    async with open_temporal(session) as temporal:
        client = temporal.client
        await schedules.pause_schedule(client, target, note)
        runs = await running(client, target, TRIAGE, REPAIR)
        await a_few_at_once(unless_ended(client.get_workflow_handle(run.id).signal("pause", note)) for run in runs)
        if not await _is_watched(client, target):
            warn(f"{target} is not watched, so check the spelling. The pause holds for `triage` and a later `watch`.")
    repairs = sum(run.workflow_type == REPAIR for run in runs)
    if as_json:
        print_json({"target": target.path, "paused": True, "reason": note, "repairs": repairs})
        return
    scope = "" if target.name else ", with repositories found later"
    holding = f", and {count(repairs, 'running repair')} will hold" if repairs else ""
    say(f"Paused {target}{scope}. Nothing more is written{holding}.")


async def _is_watched(client: Client, target: Target) -> bool:
    own = await describe_schedule(client, target.schedule_id)
    others = [] if target.name else await schedules.list_schedules(client, target)
    return any(each and each.schedule and schedules.fires(each.schedule.spec) for each in (own, *others))


async def resume(session: Session, target: Target, *, as_json: bool) -> None:
    async with open_temporal(session) as temporal:
        client = temporal.client
        was_paused = await schedules.resume_schedule(client, target)
        released = sum(await a_few_at_once(_release(client, run.id) for run in await running(client, target, REPAIR)))
        still = await _still_paused(client, target)
    if as_json:
        print_json({"target": target.path, "was_paused": was_paused, "repairs": released, "still_paused": still})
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
