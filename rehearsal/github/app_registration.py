"""The manifest flow: the form that registers an App, the code that is traded for its key, and its installation."""

import json
import re
import secrets
from typing import Any
from urllib.parse import parse_qs, urlencode

from rehearsal.github.access import APP_ID, Access, app_private_key
from rehearsal.http_server import REST_ROOT, HttpReply, HttpRequest, refusal

_FORM = re.compile(r"(/organizations/[^/]+)?/settings/apps/new")
_CONVERSION = re.compile(rf"{REST_ROOT}/app-manifests/([^/]+)/conversions")
_INSTALLATION = re.compile(r"/apps/[^/]+/installations/new")
_LONGEST_NAME = 34


class AppRegistration:
    """It stands for the person too, who agrees to whatever GitHub's pages ask."""

    def __init__(self, site: str, access: Access) -> None:
        self.site, self.access = site, access
        self.manifest: dict[str, Any] = {}
        self.webhook_secret = secrets.token_hex(20)
        self._unused_code = ""

    def serves(self, request: HttpRequest) -> bool:
        return any(path.fullmatch(request.path) for path in (_FORM, _CONVERSION, _INSTALLATION))

    def answer(self, request: HttpRequest) -> HttpReply:
        if _INSTALLATION.fullmatch(request.path):
            self.access.is_app_installed = True
            return HttpReply(200, b"Installed")
        if request.verb != "POST":
            return refusal(404, "Not Found")
        conversion = _CONVERSION.fullmatch(request.path)
        return self._convert(request, conversion[1]) if conversion else self._register(request)

    def _register(self, request: HttpRequest) -> HttpReply:
        manifest = json.loads(parse_qs(request.body.decode())["manifest"][0])
        lacks_hook = manifest.get("default_events") and not manifest.get("hook_attributes", {}).get("url")
        if lacks_hook or not manifest.get("url") or len(manifest.get("name", "")) > _LONGEST_NAME:
            return refusal(422, "Invalid GitHub App configuration")
        self.manifest, self._unused_code = manifest, secrets.token_hex(20)
        self.access.app_permissions, self.access.is_app_installed = manifest["default_permissions"], False
        query = urlencode({"code": self._unused_code, "state": request.query.get("state", "")})
        return HttpReply(302, None, {"Location": f"{manifest['redirect_url']}?{query}"})

    def _convert(self, request: HttpRequest, code: str) -> HttpReply:
        if "authorization" in request.headers:  # nobody has credentials yet, so these are wrong
            return refusal(401, "Bad credentials")
        if code != self._unused_code:
            return refusal(404, "Not Found")
        self._unused_code = ""
        app = {
            "id": APP_ID,
            "html_url": f"{self.site}/apps/{self.manifest['name']}",
            "pem": app_private_key() + "\n",
            "webhook_secret": self.webhook_secret if "hook_attributes" in self.manifest else None,
            "client_secret": secrets.token_hex(20),
        }
        return HttpReply(201, app)
