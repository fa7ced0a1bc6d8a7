"""Failures that only mean that GitHub withheld something from a run that Dependabot started."""

import re
from collections.abc import Iterable

from regreen.text.wording import shorten

_STARTED_BY_DEPENDABOT = "Secret source: Dependabot"
_SECRET = r"\b[A-Z0-9_]{0,60}(?:TOKEN|SECRET|PASSWORD|(?:API|ACCESS|PRIVATE)_KEY|CREDENTIALS)\b"
_ABSENT = r"(?i:missing|not (?:been )?(?:set|defined|provided|supplied)|is (?:required|empty|unset)|must be set)"
_NO_SECRET = re.compile(
    rf"{_SECRET}.{{0,40}}{_ABSENT}|(?:{_ABSENT}|KeyError).{{0,40}}{_SECRET}"
    # What much-used actions say when an input that should hold a secret is empty.
    r"|(?i:Input required and not supplied: [\w-]{0,40}(?:token|secret|password|key|credentials|app[-_]id))"
    r"|(?:Username and password|Password|Token) required|Missing project token|ENEEDAUTH"
    r"|Could not load credentials from any providers|The ssh-private-key argument is empty"
)
_READ_ONLY_TOKEN = re.compile("Resource not accessible by integration")
_ADVICE = {
    _NO_SECRET: "Runs that Dependabot starts get no Actions secrets. Add the secret under Settings, Secrets and "
    "variables, Dependabot",
    _READ_ONLY_TOKEN: "Runs that Dependabot starts get a read-only token. Give the job the `permissions` that it needs",
}


def what_to_configure(digests: Iterable[str]) -> str:
    """Empty unless every log that was read fails for such a cause: another failure may be the update's."""
    advice = [_advice(digest) for digest in digests if digest]
    return advice[0] if advice and all(advice) else ""


def _advice(digest: str) -> str:
    if _STARTED_BY_DEPENDABOT not in digest:
        return ""
    for sign, advice in _ADVICE.items():
        if line := next(filter(sign.search, digest.splitlines()), ""):
            said = shorten(line.strip().removeprefix("##[error]"), 200)
            return f'CI says "{said}". {advice}, or skip the step for Dependabot. Then run CI again.'
    return ""
