"""Schedules as `watch` leaves them, without its checks."""

from activities.temporal.schedules import change_owner, change_repository


async def watch_repository(client, repo, watch):
    await change_repository(client, repo, lambda entry: entry.but(watch=watch))


async def watch_owner(client, watch):
    await change_owner(client, watch.owner, lambda entry: entry.but(watch=watch))
