"""Registers a GitHub App through the manifest flow, whose first step only the person's browser can take."""

import asyncio
import json
import secrets
import webbrowser
from html import escape
from typing import Any

from aiohttp import web

from activities.github.apps import RegisteredApp, convert_manifest
from commands.init.files import save_credentials
from commands.runtime.listening import listening
from commands.runtime.server import LOOPBACK
from commands.runtime.session import Session
from commands.terminal.output import Failure, tell, warn
from regreen.values import UserError

_SECONDS_ALLOWED = 3_600  # by GitHub, for the whole flow
_PAGE = """<!doctype html><meta charset="utf-8"><title>Regreen</title>
<body style="font: 1rem/1.5 system-ui; max-width: 36rem; margin: 4rem auto">
<h1>Create Regreen's GitHub App</h1>
<p>GitHub lets you change the App's name, and then asks which repositories it may reach.
Its key is saved only on this machine.
<form method="post"><input type="hidden" name="manifest" value="{manifest}">
<p><button formaction="{site}/organizations/{owner}/settings/apps/new?state={state}">{owner} is an organisation</button>
<p><button formaction="{site}/settings/apps/new?state={state}">{owner} is my own account</button>
</form>"""


async def register_app(
    session: Session, site: str, owner: str, manifest: dict[str, Any], *, port: int, opens_browser: bool
) -> RegisteredApp:
    """Any account on this machine can reach the page, so each request must show the secret `state`."""
    state, address = secrets.token_urlsafe(), f"{LOOPBACK}:{port}"
    fields = {"manifest": json.dumps(manifest | {"redirect_url": f"http://{address}/"}), "site": site, "owner": owner}
    page = _PAGE.format(state=state, **{name: escape(value) for name, value in fields.items()})
    registered: asyncio.Future[RegisteredApp] = asyncio.get_running_loop().create_future()

    async def answer(request: web.BaseRequest) -> web.Response:
        if not secrets.compare_digest(request.query.get("state", "").encode(), state.encode()) or registered.done():
            return web.Response(status=403, text="Open the address that `regreen init` printed.")
        if "code" not in request.query:
            return web.Response(text=page, content_type="text/html")
        try:
            app = await asyncio.to_thread(convert_manifest, session.settings.github_api_url, request.query["code"])
        except UserError as error:
            warn(str(error))
            return web.Response(status=502, text=str(error))
        save_credentials(app.variables(with_webhook="hook_attributes" in manifest))
        registered.set_result(app)
        return web.Response(status=303, headers={"Location": app.install_url})

    async with listening(answer, address, "--port"):
        url = f"http://{address}/?state={state}"
        tell(f"To create the App, open {url}\nFrom another machine, first run: ssh -L {port}:{address} THIS_MACHINE")
        if opens_browser:
            await asyncio.to_thread(webbrowser.open, url)
        try:
            return await asyncio.wait_for(registered, _SECONDS_ALLOWED)
        except TimeoutError:
            raise Failure("No App was created within an hour. Run `regreen init` again.") from None
