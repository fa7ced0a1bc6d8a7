"""The digest of a log."""

from collections.abc import Iterable

from regreen.redaction import redact
from regreen.terminal import printable
from regreen.values import clip

LIMIT = 8_000


def digest(lines: Iterable[str], limit: int = LIMIT) -> str:
    return clip(redact(printable("\n".join(line.rstrip("\n") for line in lines))), limit)


def digest_text(text: str, limit: int = LIMIT) -> str:
    return digest(text.split("\n"), limit)
