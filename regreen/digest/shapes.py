"""All that the patterns say about a line, worked out once for all the lines that differ only in their numbers."""

from functools import lru_cache
from typing import NamedTuple

from regreen.digest.frames import FOREIGN, LEADING_FRAME, TRAILING_FRAME
from regreen.digest.line_kinds import LineKind, kind_of
from regreen.text.patterns import any_of

NO_DIGITS = str.maketrans("", "", "0123456789")
_ONES = str.maketrans("23456789", "1" * 8)  # zero stays, since `0 failed` is no failure
_INCIDENTAL = any_of(
    r"0x[0-9a-f]+|\b[0-9a-f-]{12,}| \(?\d[\d.]* ?m?s\)?$",  # addresses, ids and durations
    r" while importing test module .*",  # pytest names the module twice more
)
_PARTICULARS = any_of(
    r"""'[^']{0,80}'|"[^"]{0,80}"|`[^`]{0,80}`""",  # names
    r"(?<!\S)[^\s/\\]*+[/\\]\S*|\d+",  # paths and numbers
)


class Shape(NamedTuple):
    kind: LineKind
    key: str = ""  # equal for lines that are alike
    is_own_leading_frame: bool = False
    is_trailing_frame: bool = False
    is_foreign_frame: bool = False


def shape_of(words: str) -> Shape:
    return _shape_of(words.translate(_ONES))


@lru_cache(maxsize=16_384)
def _shape_of(words: str) -> Shape:
    kind = kind_of(words)
    if kind is LineKind.NOISE:
        return Shape(kind)
    if kind is not LineKind.PLAIN:
        return Shape(kind, without_incidentals(words).translate(NO_DIGITS))
    is_leading, is_trailing = bool(LEADING_FRAME.match(words)), bool(TRAILING_FRAME.match(words))
    is_foreign = (is_leading or is_trailing) and bool(FOREIGN.search(words))
    return Shape(kind, words.translate(NO_DIGITS), is_leading and not is_foreign, is_trailing, is_foreign)


def message_of(words: str) -> str:
    """What the line says, whatever it says it about."""
    return _PARTICULARS.sub("", words)


def without_incidentals(text: str) -> str:
    return _INCIDENTAL.sub("", text.strip())
