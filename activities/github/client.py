"""The GitHub client that every activity uses."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from requests.utils import parse_header_links

from activities.context import current_settings
from activities.faults import Refused
from activities.github.auth import is_app, token_for
from activities.github.documents import document, without_optional
from activities.github.transport import Reply, Unavailable, exchange, requester
from regreen.settings.worker import Settings

Json = dict[str, Any]
_FINAL_ERRORS = {"NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES", "UNPROCESSABLE"}

_logins: dict[tuple[str, str], str] = {}  # by server and credential
_trimmed: dict[tuple[str, str], str] = {}  # documents cut down for an older server


class _Pacer:
    """GitHub's secondary limits count the writes of all threads together."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.last_turn = float("-inf")

    def wait_for_turn(self, interval: float) -> None:
        with self.lock:
            turn = self.last_turn = max(time.monotonic(), self.last_turn + interval)
        time.sleep(max(turn - time.monotonic(), 0))


_pacer = _Pacer()


@dataclass(frozen=True)
class GitHub:
    settings: Settings
    target: str  # OWNER or OWNER/REPO, which selects an App's installation

    def request(self, verb: str, path: str, body: object = None, *, params: Json | None = None) -> Reply:
        """For callers that read a refusal or a redirect themselves. Rate limits and outages still raise."""
        if verb != "GET":
            self._pace()
        reply = self._send(verb, path, body, params)
        if reply.status == 307:  # a renamed repository; PyGithub would pass this off as success
            reply = self._send(verb, reply.headers["location"], body, params)
        return reply

    def rest(self, verb: str, path: str, body: object = None, *, params: Json | None = None) -> Any:
        """The reply's JSON. Raises Refused for any status but 2xx."""
        return _accepted(self.request(verb, path, body, params=params), f"{verb} {path}").body

    def pages(self, path: str, *, key: str = "", params: Json | None = None) -> Iterator[Json]:
        """Every item of a list. `key` names it where the reply wraps it in an object."""
        reply = self.request("GET", path, params={"per_page": 100, **(params or {})})
        while True:
            body = _accepted(reply, f"GET {path}").body
            yield from body[key] if key else body
            links = {link.get("rel"): link["url"] for link in parse_header_links(reply.headers.get("link", ""))}
            if "next" not in links:
                return
            reply = self.request("GET", links["next"])

    def graphql(self, text: str, variables: Json) -> Json:
        """The reply's data, whole: any error raises."""
        reply = self.partial_graphql(text, variables)
        if reply.errors:
            raise fault_of(reply.errors)
        data: Json = reply.body["data"]
        return data

    def partial_graphql(self, text: str, variables: Json) -> Reply:
        """A reply that has data, and perhaps errors about parts of it."""
        if "\nmutation " in f"\n{text}":
            self._pace()
        api_url = self.settings.github_api_url
        sent = _trimmed.get((api_url, text), text)
        reply = self._send("POST", requester(api_url).graphql_url, {"query": sent, "variables": variables}, None)
        if (_accepted(reply, "a GraphQL request").body or {}).get("data"):
            return reply
        trimmed = without_optional(sent, reply.message)
        if trimmed == sent:
            raise fault_of(reply.errors)
        _trimmed[api_url, text] = trimmed
        return self.partial_graphql(text, variables)

    @property
    def repository(self) -> Json:
        """The variables that name the target in a document."""
        owner, _, name = self.target.partition("/")
        return {"owner": owner, "name": name}

    @property
    def login(self) -> str:
        if self._credential not in _logins:
            self.remember_login(self.graphql(document("viewer"), {}))
        return _logins[self._credential]

    def remember_login(self, data: Json) -> None:
        """Spares the request for `login` when another query has asked for the viewer."""
        if data.get("viewer"):
            _logins[self._credential] = data["viewer"]["login"].lower()

    @property
    def identities(self) -> frozenset[str]:
        """Our logins, in lower case."""
        return frozenset({self.login, self.as_user().login})

    def as_user(self) -> "GitHub":
        """The client for Dependabot commands: with the user token, if there is one."""
        token = self.settings.github_user_token
        return GitHub(self.settings.but(github_token=token, github_app_id=""), self.target) if token else self

    @property
    def _credential(self) -> tuple[str, str]:
        app_or_token = self.settings.github_app_id if is_app(self.settings) else token_for(self.settings, self.target)
        return self.settings.github_api_url, app_or_token

    def _pace(self) -> None:
        _pacer.wait_for_turn(self.settings.write_interval.total_seconds())

    def _send(self, verb: str, path: str, body: object, params: Json | None) -> Reply:
        api_url = self.settings.github_api_url
        reply = exchange(api_url, token_for(self.settings, self.target), verb, path, body, params)
        if reply.status == 401 and is_app(self.settings):
            reply = exchange(api_url, token_for(self.settings, self.target, renew=True), verb, path, body, params)
        if reply.status == 401:
            is_users = self.settings.github_user_token and self.settings.github_user_token == self.settings.github_token
            name = "GITHUB_USER_TOKEN" if is_users else "the token"
            raise Refused(f"GitHub does not accept {name} ({reply.message}). It may have expired; set a new one.")
        return reply


@contextmanager
def connect(target: str) -> Iterator[GitHub]:
    """`target` is OWNER or OWNER/REPO."""
    yield GitHub(current_settings(), target)


def git_remote(settings: Settings, repo: str) -> tuple[str, str]:
    """The repository's URL, and the token that git gives as the password of `x-access-token`."""
    return git_url(settings, repo), token_for(settings, repo)


def git_url(settings: Settings, repo: str) -> str:
    return f"{site_of(settings)}/{repo}.git"


def site_of(settings: Settings) -> str:
    """Where the pages and the repositories are."""
    api = urlsplit(settings.github_api_url)
    host = api.netloc if api.path.strip("/") else api.netloc.removeprefix("api.")
    return f"{api.scheme}://{host}"


def fault_of(errors: list[Json]) -> Exception:
    """GraphQL gives a refusal a type, and a faulty document a place in it but no path. The rest is GitHub's trouble."""
    message = "; ".join(dict.fromkeys(str(error.get("message")) for error in errors))[:1_000] or "an empty reply"
    if any(error.get("type") in _FINAL_ERRORS or ("locations" in error and not error.get("path")) for error in errors):
        return Refused(f"GitHub refused: {message}")
    return Unavailable(f"GitHub failed: {message}")


def _accepted(reply: Reply, what: str) -> Reply:
    if reply.ok:
        return reply
    needs = reply.headers.get("x-accepted-github-permissions") if reply.status == 403 else None
    raise Refused(
        f"GitHub refused {what} ({reply.status}): {reply.message}" + (f". It needs {needs}." if needs else "")
    )
