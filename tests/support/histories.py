"""What a history holds, for those with its key and those without."""

from temporalio.client import Client

from activities.temporal.codec import client_options
from activities.temporal.unsealed import payloads_in


def with_key(client, key):
    return Client(client.service_client, namespace=client.namespace, **client_options(key))


async def opened_history(client, handle):
    stored = [payload for event in (await handle.fetch_history()).events for payload in payloads_in(event)]
    return b"".join(payload.data for payload in await client.data_converter.payload_codec.decode(stored)).decode()
