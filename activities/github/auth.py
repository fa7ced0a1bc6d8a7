"""Credentials: a token, or a GitHub App whose installation tokens are renewed before they expire."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from github.Auth import AppAuth
from jwt import PyJWTError

from activities.faults import Refused
from activities.github.transport import Reply, exchange
from regreen.names import owner_of
from regreen.settings.worker import Settings

_RENEW_BEFORE = timedelta(minutes=15)  # a clone or a push must fit in what is left


@dataclass(frozen=True)
class Installation:
    token: str = field(repr=False)
    expires_at: datetime
    permissions: dict[str, str]


_installations: dict[tuple[str, str, str], Installation] = {}


def is_app(settings: Settings) -> bool:
    return bool(settings.github_app_id and settings.github_app_private_key)


def token_for(settings: Settings, target: str, *, renew: bool = False) -> str:
    """`target` is OWNER or OWNER/REPO."""
    if is_app(settings):
        return installation_for(settings, target, renew=renew).token
    if settings.github_token is None:
        raise Refused("No GitHub credentials: set GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
    return settings.github_token.get_secret_value()


def installation_for(settings: Settings, target: str, *, renew: bool = False) -> Installation:
    key = (settings.github_api_url, settings.github_app_id, owner_of(target))
    known = _installations.get(key)
    if renew or known is None or known.expires_at - datetime.now(UTC) < _RENEW_BEFORE:
        known = _installations[key] = _new_installation_token(settings, target)
    return known


def _new_installation_token(settings: Settings, target: str) -> Installation:
    found = _ask_as_app(settings, "GET", f"/{'repos' if '/' in target else 'orgs'}/{target}/installation")
    if found.status == 404 and "/" not in target:
        found = _ask_as_app(settings, "GET", f"/users/{target}/installation")
    if found.status == 404:
        raise Refused(f"GitHub App {settings.github_app_id} is not installed on {target}, or that does not exist.")
    reply = _ask_as_app(settings, "POST", f"/app/installations/{found.body['id']}/access_tokens") if found.ok else found
    if not reply.ok:
        raise Refused(f"GitHub gave App {settings.github_app_id} no token ({reply.message}). Check its id and key.")
    expires_at = datetime.fromisoformat(reply.body["expires_at"])
    return Installation(reply.body["token"], expires_at, reply.body.get("permissions", {}))


def _ask_as_app(settings: Settings, verb: str, path: str) -> Reply:
    assert settings.github_app_private_key
    try:
        signed = AppAuth(settings.github_app_id, settings.github_app_private_key.get_secret_value()).token
    except (PyJWTError, ValueError, TypeError):
        raise Refused("The GitHub App's private key is not a PEM private key. Use the file that GitHub made.") from None
    return exchange(settings.github_api_url, signed, verb, path)
