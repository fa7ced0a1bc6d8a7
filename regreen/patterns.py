"""Long regular expressions, written as lists of short ones."""

import re


def any_of(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(patterns), flags)
