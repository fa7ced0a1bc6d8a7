"""Temporal's UI with a codec server beside it, which opens and seals payloads for whoever has the link.

The UI takes its codec server from a setting that everyone can read, or from the browser's storage. Only a page of the
same origin can fill that, so this passes the whole UI through.
"""

import re
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import aiohttp
from aiohttp import web
from google.protobuf import json_format
from temporalio.api.common.v1 import Payload, Payloads
from temporalio.converter import WorkflowSerializationContext
from yarl import URL

from activities.temporal.codec import SealingCodec, WrongKey
from commands.runtime.server import LOOPBACK, free_port

MAX_REQUEST_BYTES = 16 << 20
_OF_ONE_CONNECTION = ("connection", "keep-alive", "transfer-encoding", "content-length")
# The secret is in the link's fragment, which a browser sends nowhere.
_UNLOCK_PAGE = """<!doctype html><title>Regreen</title><script>
localStorage.setItem("endpoint", JSON.stringify(`${location.origin}/codec/${location.hash.slice(1)}`));
location.replace("/");
</script>"""


class OperatorsUi(NamedTuple):
    url: str
    link: str


@asynccontextmanager
async def serving_ui(temporal_ui: str, codec: SealingCodec, preferred_port: int) -> AsyncIterator[OperatorsUi]:
    """The link is good for as long as this lasts."""
    secret, port = secrets.token_urlsafe(24), free_port(preferred_port)

    async def unlock(_: web.Request) -> web.Response:
        return web.Response(text=_UNLOCK_PAGE, content_type="text/html")

    async def convert(request: web.Request) -> web.Response:
        if not secrets.compare_digest(request.match_info["secret"].encode(errors="replace"), secret.encode()):
            raise web.HTTPForbidden(reason="Open the link that Regreen printed when it last started")
        return await _convert(request, codec)

    async def forward(request: web.Request) -> web.Response:
        return await _forward(request, upstream, temporal_ui)

    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.router.add_get("/unlock", unlock)
    app.router.add_post("/codec/{secret}/{direction:encode|decode}", convert)
    app.router.add_route("*", "/{path:.*}", forward)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    async with aiohttp.ClientSession(
        auto_decompress=False, skip_auto_headers=["Accept-Encoding"], cookie_jar=aiohttp.DummyCookieJar()
    ) as upstream:
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
            yield OperatorsUi(url := f"http://{LOOPBACK}:{port}", f"{url}/unlock#{secret}")
        finally:
            await runner.cleanup()


def workflow_on(page: str) -> str:
    """The id of the workflow or Schedule that a page of the UI is about; empty if there is none."""
    url = URL(page)
    if re.fullmatch(r"/namespaces/[^/]+/workflows/start-workflow", url.raw_path):
        return url.query.get("workflowId", "")
    return url.parts[4] if re.match(r"/namespaces/[^/]+/(workflows|schedules)/[^/]+", url.raw_path) else ""


async def _convert(request: web.Request, codec: SealingCodec) -> web.Response:
    try:
        given = json_format.Parse(await request.read(), Payloads(), ignore_unknown_fields=True).payloads
        # The UI names no workflow, and a payload that was sealed for all could be copied to any.
        workflow_id = workflow_on(request.headers.get("Referer", ""))
    except (json_format.ParseError, ValueError):
        raise web.HTTPBadRequest(reason="This is not a list of payloads") from None
    if request.match_info["direction"] == "decode":
        converted = [_opened(codec, payload) for payload in given]
    elif workflow_id:
        sealing = codec.with_context(WorkflowSerializationContext(namespace="", workflow_id=workflow_id))
        converted = [sealing.seal(payload) for payload in given]
    else:
        raise web.HTTPBadRequest(reason="Send this from the page of its workflow, and let the browser send a Referer")
    return web.json_response(json_format.MessageToDict(Payloads(payloads=converted)))


def _opened(codec: SealingCodec, payload: Payload) -> Payload:
    with suppress(WrongKey):
        return codec.open(payload)
    return payload


async def _forward(request: web.Request, upstream: aiohttp.ClientSession, temporal_ui: str) -> web.Response:
    url = URL(temporal_ui + request.rel_url.raw_path_qs, encoded=True)  # an id's slashes must stay escaped
    headers, body = _end_to_end(request.headers), await request.read()
    try:
        async with upstream.request(
            request.method, url, headers=headers, data=body or None, allow_redirects=False
        ) as reply:
            return web.Response(status=reply.status, headers=_end_to_end(reply.headers), body=await reply.read())
    except (aiohttp.ClientError, TimeoutError):
        raise web.HTTPBadGateway(reason="Temporal's UI does not answer") from None


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _OF_ONE_CONNECTION]
