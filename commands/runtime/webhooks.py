"""Takes GitHub's webhook deliveries, and asks for a run of the Schedule that each one concerns."""

import asyncio
import hmac
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import structlog
from aiohttp import web
from temporalio.client import Client
from temporalio.service import RPCError

from activities.temporal.triggers import controls_of, request_run
from commands.runtime.listening import listening
from regreen.fleet.deliveries import Delivery, read_delivery, signature_of, why_ignored
from regreen.fleet.targets import Target
from regreen.settings.worker import Settings
from regreen.values import UserError

MAX_BODY_BYTES = 25 << 20  # GitHub sends nothing larger
MAX_UNVERIFIED_BYTES = 64 << 20  # of all requests together, since anyone can send them
MAX_REMEMBERED = 50_000
SECONDS_PER_STEP = 4  # to read the body, and then to reach Temporal; GitHub waits ten in all
SECONDS_BETWEEN_BATCHES = 1
NO_SECRET = "--webhook-address needs the webhook's secret, or anyone could start passes. Set GITHUB_WEBHOOK_SECRET."
log = structlog.get_logger()


@dataclass
class _Batch:
    deliveries: dict[str, Delivery]  # by signature
    sending: asyncio.Task[web.Response]


@asynccontextmanager
async def receiving_webhooks(
    address: str, client: Client, read_settings: Callable[[], Settings]
) -> AsyncIterator[None]:
    receiver = Receiver(client, read_settings)
    async with listening(receiver.answer, address, "--webhook-address"):
        yield
    await asyncio.gather(*receiver.sending)


class Receiver:
    def __init__(self, client: Client, read_settings: Callable[[], Settings]) -> None:
        self.client, self.read_settings = client, read_settings
        self.settings = read_settings()
        self.sending: set[asyncio.Task[web.Response]] = set()
        self._settings_read = time.monotonic()
        self._unverified_bytes = 0
        # By signature, oldest first. A delivery's id is not signed, so a replay could change it.
        self._seen: dict[str, None] = {}
        self._gathering: dict[Target, _Batch] = {}
        self._next_batch: dict[Target, float] = {}

    async def answer(self, request: web.BaseRequest) -> web.Response:
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"], text="GitHub's deliveries are POST requests.")
        signature = request.headers.get("X-Hub-Signature-256", "")
        body = await self._verified_body(request, signature)
        try:
            payload = json.loads(body)
        except (ValueError, RecursionError):
            raise web.HTTPUnsupportedMediaType(text="Set the webhook's content type to application/json.") from None
        try:
            delivery = read_delivery(request.headers.get("X-GitHub-Event", ""), payload)
        except UserError:
            raise web.HTTPBadRequest(text="The delivery names no repository.") from None
        if delivery is None:
            return _ignored("Regreen has no use for this event.")
        return _ignored("It was delivered before.") if signature in self._seen else await self._add(signature, delivery)

    async def _verified_body(self, request: web.BaseRequest, signature: str) -> bytearray:
        secret = self._secret()
        if not signature:
            raise web.HTTPUnauthorized(text="There is no X-Hub-Signature-256. Give the webhook a secret.")
        body = bytearray()
        try:
            _refuse_past_limit(request.content_length or 0)
            async with asyncio.timeout(SECONDS_PER_STEP):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._unverified_bytes += len(chunk)
                    _refuse_past_limit(len(body))
                    if self._unverified_bytes > MAX_UNVERIFIED_BYTES:
                        raise web.HTTPServiceUnavailable(text="Too many large deliveries are arriving at once.")
        except (TimeoutError, ConnectionError):
            raise web.HTTPRequestTimeout(text="The body did not arrive in time.") from None
        finally:
            self._unverified_bytes -= len(body)
        if not (signature.isascii() and hmac.compare_digest(signature, signature_of(body, secret))):
            raise web.HTTPUnauthorized(text="The signature is wrong. The webhook's secret must be the worker's.")
        return body

    def _secret(self) -> str:
        """An edit counts without a restart, but a flood of requests does not read the files for each."""
        try:
            if time.monotonic() - self._settings_read > 1:
                self.settings, self._settings_read = self.read_settings(), time.monotonic()
        except UserError:
            raise web.HTTPServiceUnavailable(text="The worker's settings are broken. See `regreen status`.") from None
        if self.settings.github_webhook_secret is None:
            raise web.HTTPServiceUnavailable(text=NO_SECRET)
        return self.settings.github_webhook_secret.get_secret_value()

    async def _add(self, signature: str, delivery: Delivery) -> web.Response:
        """The first delivery of a burst is sent at once, and the others together, since Temporal bills each signal."""
        self._seen[signature] = None
        if len(self._seen) > MAX_REMEMBERED:
            del self._seen[next(iter(self._seen))]
        target = delivery.target
        delay = self._next_batch.get(target, 0) - time.monotonic()
        if batch := self._gathering.get(target):
            batch.deliveries[signature] = delivery
        else:
            sending = asyncio.create_task(self._send(target, delay))
            self._gathering[target] = _Batch({signature: delivery}, sending)
            self.sending.add(sending)
            sending.add_done_callback(self.sending.discard)
            if delay <= 0:
                return await asyncio.shield(sending)
        return web.Response(status=202, text=f"It is taken together with the other deliveries for {target}.")

    async def _send(self, target: Target, delay: float) -> web.Response:
        await asyncio.sleep(delay)
        self._next_batch[target] = time.monotonic() + SECONDS_BETWEEN_BATCHES
        deliveries = self._gathering.pop(target).deliveries
        try:
            async with asyncio.timeout(SECONDS_PER_STEP):
                controls = await controls_of(self.client, target)
                reasons = [why_ignored(each, controls, self.settings) for each in set(deliveries.values())]
                if None in reasons:
                    await request_run(self.client, target)
                    return web.Response(status=202, text=f"Regreen will look at {target}.")
            reply = _ignored(str(reasons[0]))
        except (RPCError, TimeoutError, UserError) as error:
            log.warning("A delivery was lost; the Schedule makes up for it", repo=target.path, reason=repr(error))
            reply = web.Response(status=503, text="Regreen cannot start a pass now. The worker's log says why.")
        for signature in deliveries:  # so that they can be delivered again
            self._seen.pop(signature, None)
        return reply


def _ignored(reason: str) -> web.Response:
    return web.Response(text=f"Ignored. {reason}")


def _refuse_past_limit(size: int) -> None:
    if size > MAX_BODY_BYTES:
        text = f"A delivery has at most {MAX_BODY_BYTES >> 20} MB."
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, size, text=text)
