"""Reads what a repository's mode rests on. Nothing is cached: a brake counts from the moment that it is set."""

import asyncio

from temporalio import activity
from temporalio.client import Client

from activities.context import ask_temporal, has_temporal
from activities.temporal.owner_records import read_record
from activities.temporal.runs import worker_identities
from activities.temporal.schedules import read_owner, read_repository
from regreen.fleet.mode import Controls, Mode, mode_of
from regreen.names import PRIVATE_PREFIX, Queues, owner_of
from regreen.records.breakages import Breakage, Breakages
from regreen.settings.layers import BRAKES, brakes_in
from regreen.settings.policy import Flags
from regreen.settings.worker import Settings


def mode_now(settings: Settings, repo: str, flags: Flags) -> Mode:
    """Without Temporal, as when a command calls an activity's function itself, there are only flags and settings."""
    return mode_of(repo, settings, controls_now(repo) if has_temporal() else Controls(), flags)


def controls_now(repo: str) -> Controls:
    is_private = activity.in_activity() and activity.info().task_queue.startswith(PRIVATE_PREFIX)
    return ask_temporal(lambda client: read_controls(client, repo, beside_fleet=is_private))


def breakages_now(repo: str) -> tuple[Breakage, ...]:
    return ask_temporal(lambda client: read_record(client, Breakages, owner_of(repo))).merges if has_temporal() else ()


async def read_controls(client: Client, repo: str, *, beside_fleet: bool = False) -> Controls:
    owner, repository = await asyncio.gather(read_owner(client, owner_of(repo)), read_repository(client, repo))
    return Controls(owner=owner, repository=repository, fleet_flags=await fleet_flags(client) if beside_fleet else {})


def worker_identity(client: Client, settings: Settings) -> str:
    """Temporal lists who polls a queue, which is how a command with a worker of its own learns of `serve --dry-run`."""
    return " ".join([client.identity, *(f"brake:{name}" for name in brakes_in(settings.overrides))])


async def fleet_flags(client: Client) -> Flags:
    words = {word for identity in await worker_identities(client, Queues().triage) for word in identity.split()}
    return {name: value for name, value in BRAKES.items() if f"brake:{name}" in words}
