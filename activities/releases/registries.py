"""Asks a package registry for a package's releases."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import quote

import requests
from pydantic import TypeAdapter

from activities.releases.addresses import address_of, registry_of
from activities.releases.cache import Cache
from regreen.packages.interface import package_key
from regreen.releases.listings import Listing, Release, from_packument, from_simple_index, from_sparse_index
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings
from regreen.version import VERSION

LISTING_AGE = timedelta(hours=6)
TIMEOUT_SECONDS = 20
NOTHING = Listing(releases=(), is_complete=False)
# A name comes from a pull request and goes into an address.
_NAME = re.compile(r"(?:@\w[\w.-]*/|\w[\w.-]*:)?\w[\w.-]{0,213}", re.ASCII)
_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"

listings = Cache("listings", TypeAdapter(Listing))
_this_thread = threading.local()


class Unanswered(Exception):
    """The registry could not be reached, or is in trouble."""


def list_releases(
    settings: Settings,
    policy: Policy,
    ecosystem: str,
    name: str,
    *,
    version: str = "",
    max_age: timedelta = LISTING_AGE,
) -> Listing | None:
    """None when no registry of this worker's lists the package. A Maven repository dates only the `version` named."""
    kind = registry_of(ecosystem)
    if kind not in _READERS or not _NAME.fullmatch(name) or not (url := address_of(settings, policy, kind, name)):
        return None
    key = (url, name, version if kind == "mvn" else "")
    if (found := listings.get(settings, key, max_age)) is None:
        try:
            found = _READERS[kind](url, name, version)
        except (AttributeError, KeyError, TypeError, ValueError):  # such as an index that serves only HTML
            found = NOTHING
        listings.put(settings, key, found)
    return found if found.releases else None


def _get(url: str, accept: str = "*/*") -> requests.Response | None:
    """None when the registry does not have it, or wants a login."""
    if not hasattr(_this_thread, "session"):
        _this_thread.session = requests.Session()
    headers = {"Accept": accept, "User-Agent": f"regreen/{VERSION}"}
    try:
        reply: requests.Response = _this_thread.session.get(url, headers=headers, timeout=TIMEOUT_SECONDS)
    except requests.RequestException as error:
        raise Unanswered(f"{url} did not answer ({type(error).__name__}).") from None
    if reply.status_code >= 500 or reply.status_code in (408, 429):
        raise Unanswered(f"{url} answered {reply.status_code}.")
    return reply if reply.ok else None


def _python(url: str, name: str, _version: str) -> Listing:
    reply = _get(f"{url}/{package_key(name)}/", f"{_SIMPLE_JSON}, text/html;q=0.1")
    return from_simple_index(reply.json()) if reply else NOTHING


def _node(url: str, name: str, _version: str) -> Listing:
    """Only the full form has dates."""
    reply = _get(f"{url}/{quote(name, safe='@')}", "application/json")
    return from_packument(reply.json()) if reply else NOTHING


def _cargo(url: str, name: str, _version: str) -> Listing:
    folder = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    reply = _get(f"{url}/{f'{folder}/{name}'.lower()}")
    return from_sparse_index(reply.text) if reply else NOTHING


def _maven(url: str, name: str, version: str) -> Listing:
    group, artifact = name.split(":")
    if not _NAME.fullmatch(version):
        return NOTHING
    reply = _get(f"{url}/{group.replace('.', '/')}/{artifact}/{version}/{artifact}-{version}.pom")
    with suppress(KeyError):
        if reply:
            published = parsedate_to_datetime(reply.headers["Last-Modified"]).replace(tzinfo=UTC)
            return Listing(releases=(Release(version=version, published=published),), is_complete=False)
    return NOTHING


_READERS: dict[str, Callable[[str, str, str], Listing]] = {
    "python": _python,
    "node": _node,
    "cargo": _cargo,
    "mvn": _maven,
}
