"""Failures that only mean that GitHub withheld something from a run that Dependabot started."""

import re
from collections.abc import Iterable

from regreen.text.wording import listing, shorten

_STARTED_BY_DEPENDABOT = "Secret source: Dependabot"
_SECRET = r"\b[A-Z0-9_]{0,60}(?:TOKEN|SECRET|PASSWORD|(?:API|ACCESS|PRIVATE)_KEY|CREDENTIALS)\b"
_ABSENT = r"(?i:missing|not (?:been )?(?:set|defined|provided|supplied)|is (?:required|empty|unset)|must be set)"
_NO_SECRET = re.compile(
    rf"{_SECRET}.{{0,40}}{_ABSENT}|(?:{_ABSENT}|KeyError).{{0,40}}{_SECRET}"
    # What much-used actions say when an input that should hold a secret is empty.
    r"|(?i:Input required and not supplied: [\w-]{0,40}(?:token|secret|password|key|credentials|app[-_]id))"
    r"|(?:Username and password|Password|Token) required|Missing project token|ENEEDAUTH"
    r"|Could not load credentials from any providers|The ssh-private-key argument is empty"
    # What package managers say of a private registry.
    r"|\bE401\b|ERR_PNPM_FETCH_401|YN0041|Authentication is required for|Bad username or password for"
    r"|\b401\b.{0,30}Unauthorized.{0,200}(?i:registry|pkg\.github|/simple\b|maven|nuget|artifact)"
    r"|(?i:registry|pkg\.github|/simple\b|maven|nuget|artifact).{0,200}\b401\b.{0,30}Unauthorized"
    r"|could not read Username for|authentication failed for (?:the )?registry"
)
_READ_ONLY_TOKEN = re.compile("Resource not accessible by integration")
_ADVICE = {
    _NO_SECRET: "Runs that Dependabot starts get no Actions secrets. Add {} under Settings, Secrets and "
    "variables, Dependabot",
    _READ_ONLY_TOKEN: "Runs that Dependabot starts get a read-only token. Give the job the `permissions` that it needs",
}


def what_to_configure(digests: Iterable[str], secrets: Iterable[str] = ()) -> str:
    """Empty unless every log that was read fails for such a cause: another failure may be the update's.

    `secrets` are those that the failed jobs use.
    """
    missing = listing(secrets) or "the secret"
    advice = [_advice(digest, missing) for digest in digests if digest]
    return advice[0] if advice and all(advice) else ""


def is_about_a_secret(line: str) -> bool:
    """Or about a permission that the job's token lacks."""
    return any(sign.search(line) for sign in _ADVICE)


def _advice(digest: str, missing: str) -> str:
    if _STARTED_BY_DEPENDABOT not in digest:
        return ""
    for sign, advice in _ADVICE.items():
        if line := next(filter(sign.search, digest.splitlines()), ""):
            said = shorten(line.strip().removeprefix("##[error]"), 200)
            return f'CI says "{said}". {advice.format(missing)}, or skip the step for Dependabot. Then run CI again.'
    return ""
