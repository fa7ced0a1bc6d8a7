"""Keeps credentials out of text."""

import re
from collections.abc import Iterable

_TOKEN = re.compile(r"gh[pousr]_[\w.-]{20,}|github_pat_\w{20,}|AIza[\w-]{30,}")


def redact(text: str, known: Iterable[str] = ()) -> str:
    for secret in filter(None, known):
        text = text.replace(secret, "***")
    return _TOKEN.sub("***", text)
