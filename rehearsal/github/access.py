"""Who is asking, and what they may do: personal tokens, an App, and its installation tokens."""

import base64
import secrets
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rehearsal.github.state import APP, TOKEN_USER, Actor, Repository, id_of, now
from rehearsal.http_server import HttpRequest, Refusal

APP_ID = id_of("regreen")
INSTALLATION_ID = 4242
HOURLY_LIMIT = 5_000
APP_PERMISSIONS = {
    "actions": "write",
    "checks": "read",
    "contents": "write",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
    "workflows": "write",
}


@dataclass(frozen=True)
class Credential:
    account: Actor
    expires: datetime | None = None
    is_app_jwt: bool = False

    def may(self, repo: Repository, permission: str) -> bool:
        """Whoever may not read may not write either."""
        if permission == "administration:read":
            return repo.role_of(self.account) == "admin"
        return not {permission, permission.replace(":write", ":read")} & set(repo.spec.denied)

    def need(self, repo: Repository, permission: str) -> None:
        if not self.may(repo, permission):
            raise self.refusal()

    def refusal(self) -> Refusal:
        holder = "integration" if self.account.is_bot else "personal access token"
        return Refusal(403, f"Resource not accessible by {holder}")

    def need_for_workflows(self, repo: Repository, paths: list[str]) -> None:
        workflows = [path for path in paths if path.startswith(".github/workflows/")]
        if workflows and not self.may(repo, "workflows:write"):
            holder = "a GitHub App" if self.account.is_bot else "a Personal Access Token"
            needed = "`workflows` permission" if self.account.is_bot else "`workflow` scope"
            message = f"refusing to allow {holder} to create or update workflow `{workflows[0]}` without {needed}"
            raise Refusal(403, message)


class Access:
    def __init__(self) -> None:
        self.token = f"ghp_{secrets.token_hex(18)}"
        self.credentials = {self.token: Credential(TOKEN_USER)}
        self.scopes: str | None = None  # a classic token announces its own; a fine-grained one does not
        self.token_lifetime = timedelta(hours=1)
        self.app_permissions = dict(APP_PERMISSIONS)
        self.is_app_installed = True
        self.not_installed_on: set[str] = set()  # public repositories, which the App can read all the same
        self.used: Counter[tuple[str, str]] = Counter()  # by login and resource
        self.reset = now().replace(microsecond=0) + timedelta(hours=1)

    def identify(self, request: HttpRequest) -> Credential:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if not secret:
            raise Refusal(401, "Requires authentication")
        if scheme.lower() == "basic":
            secret = base64.b64decode(secret).decode(errors="replace").partition(":")[2]
        if secret.startswith("eyJ"):
            return _identify_app(secret)
        credential = self.credentials.get(secret)
        if credential is None or (credential.expires and credential.expires <= now()):
            raise Refusal(401, "Bad credentials")
        return credential

    def issue_installation_token(self) -> tuple[str, datetime]:
        """In the long form, with dots and hyphens, that redaction must cope with."""
        token = f"ghs_{APP_ID}_" + ".".join(f"eyJ{secrets.token_urlsafe(90)}" for _ in range(3))
        expires = now() + self.token_lifetime
        self.credentials[token] = Credential(APP, expires)
        return token, expires

    def spend(self, account: Actor, resource: str) -> dict[str, int | str]:
        """The quota counts down but never runs out: a refusal is an injected fault."""
        self.used[account.login, resource] += 1
        used = min(self.used[account.login, resource], HOURLY_LIMIT - 1)
        reset = int(self.reset.timestamp())
        return {
            "limit": HOURLY_LIMIT,
            "used": used,
            "remaining": HOURLY_LIMIT - used,
            "reset": reset,
            "resource": resource,
        }


def app_private_key() -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return _app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode().strip()


@cache
def _app_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65_537, key_size=2_048)


def _identify_app(token: str) -> Credential:
    try:
        claims = jwt.decode(token, _app_key().public_key(), ["RS256"], options={"require": ["exp", "iat", "iss"]})
    except jwt.InvalidTokenError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if claims["exp"] > (now() + timedelta(minutes=10)).timestamp():
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    if str(claims["iss"]) != str(APP_ID):
        raise Refusal(404, "Integration not found")
    return Credential(APP, is_app_jwt=True)
