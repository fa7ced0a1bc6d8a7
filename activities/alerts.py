"""Sends alerts to the addresses in `notify`. Those are secret, so they are read here and go nowhere else."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

import structlog
from pydantic import SecretStr
from temporalio import activity
from temporalio.client import Client

from activities.context import current_settings
from activities.temporal.owner_records import change_record, read_record
from regreen.fleet.alerts import message_of
from regreen.names import PRIVATE_PREFIX, Queues, alerts_id
from regreen.records.alerts import Outbox, Posting, Sending
from regreen.settings.worker import Settings
from regreen.text.redaction import redact

if TYPE_CHECKING:
    from apprise import NotifyBase

GATHERS_FOR = timedelta(seconds=30)

log = structlog.get_logger()


@activity.defn
async def post_alerts(posting: Posting) -> None:
    """Only to the outbox, so that no pass or repair waits for a delivery."""
    client, now, queue = activity.client(), datetime.now(UTC), activity.info().task_queue
    if not (places := len(current_settings().notify)):
        return
    before = await change_record(client, Outbox, posting.owner, lambda outbox: outbox.posting(posting.alerts, now))
    after = before.posting(posting.alerts, now)
    has_news = after != before or activity.info().attempt > 1
    # A command with a worker of its own sends them as it ends.
    if has_news and any(after.due_at(place, now) for place in range(places)) and not queue.startswith(PRIVATE_PREFIX):
        await client.start_workflow(
            "SendAlerts",
            Sending(owner=posting.owner, gathers_for=GATHERS_FOR),
            id=alerts_id(posting.owner),
            task_queue=Queues.beside(queue).triage,
            start_signal="posted",
            static_summary=f"Send the alerts about `{posting.owner}`",
        )


@activity.defn
async def send_alerts(owner: str) -> bool:
    return await empty_outbox(activity.client(), current_settings(), owner)


async def empty_outbox(client: Client, settings: Settings, owner: str) -> bool:
    """One message to each address. False if one of them did not take it."""
    outbox, is_empty = await read_record(client, Outbox, owner), True
    for place, address in enumerate(settings.notify):
        if not (due := outbox.due_at(place, datetime.now(UTC))):
            continue
        safe = [alert.but(reason=redact(alert.reason, settings.secrets())) for alert in due]
        if await asyncio.to_thread(_deliver, address, *message_of(owner, safe)):
            keys = {alert.key for alert in due}
            await change_record(
                client, Outbox, owner, partial(Outbox.sent, keys=keys, place=place, places=len(settings.notify))
            )
        else:
            log.warning("An address in notify did not take the alerts", address_number=place + 1, alerts=len(due))
            is_empty = False
    return is_empty


def service_at(address: SecretStr) -> "NotifyBase | None":
    """None for an address that apprise cannot use."""
    import apprise  # with its plugins it takes a second and 40 MB

    # It logs addresses, and their tokens in forms that no mask would know.
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)
    logging.getLogger("apprise").propagate = False
    return apprise.Apprise.instantiate(address.get_secret_value())


def _deliver(address: SecretStr, title: str, body: str) -> bool:
    import apprise

    if (service := service_at(address)) is None:
        return False
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # or a service would refuse a long batch for ever
        service.overflow_mode = apprise.OverflowMode.SPLIT
    return bool(apprise.Apprise(service).notify(body, title, apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT))
