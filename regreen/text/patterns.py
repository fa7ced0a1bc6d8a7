"""Long regular expressions, written as lists of short ones, and the wildcards that settings use."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase


def any_of(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(filter(None, patterns)), flags)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Only `*` is a wildcard: check names are full of brackets."""
    literal = str.maketrans({"[": "[[]", "?": "[?]"})
    return any(fnmatchcase(name.strip().lower(), pattern.strip().lower().translate(literal)) for pattern in patterns)
