"""Lists, counts, durations and long text, as they appear in messages."""

from collections.abc import Callable, Iterable
from datetime import timedelta

MAX_NAME_CHARS = 60


def shorten(text: str, limit: int = MAX_NAME_CHARS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listing(names: Iterable[str], limit: int = 5, spell: Callable[[str], str] = shorten) -> str:
    """`a, b and c`. A reason travels in workflow history, so a long list ends in a count."""
    distinct = list(dict.fromkeys(names))
    shown = [*map(spell, distinct[:limit]), *([f"{len(distinct) - limit:,} more"] if distinct[limit:] else [])]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, cut from the middle: output tends to open with the cause and end with the totals."""
    gap = "\n[...]\n"
    if len(text) <= limit:
        return text
    if limit <= len(gap) + 1:
        return text[:limit]
    tail = (limit - len(gap)) // 2
    return text[: limit - len(gap) - tail] + gap + text[-tail:]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def spell_duration(length: timedelta) -> str:
    """As it would be typed: `15m`, `1h30m`."""
    seconds, parts = int(length.total_seconds()), []
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)):
        amount, seconds = divmod(seconds, size)
        if amount:
            parts.append(f"{amount}{unit}")
    return "".join(parts) or "0s"
