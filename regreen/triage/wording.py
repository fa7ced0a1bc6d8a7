"""Small helpers for reasons and for the names that a policy lists."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

MAX_NAME_CHARS = 60


def listing(names: Iterable[str], limit: int = 5) -> str:
    """`a, b and c`. A reason travels in workflow history, so a long list ends in a count."""
    distinct = [shorten(name, MAX_NAME_CHARS) for name in dict.fromkeys(names)]
    shown = distinct if len(distinct) <= limit else [*distinct[:limit], f"{len(distinct) - limit:,} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Only `*` is a wildcard: check names are full of brackets."""
    literal = str.maketrans({"[": "[[]", "?": "[?]"})
    return any(fnmatchcase(name.strip().lower(), pattern.strip().lower().translate(literal)) for pattern in patterns)
