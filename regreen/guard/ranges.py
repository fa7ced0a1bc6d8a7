"""Version ranges as pip, Poetry, npm and Cargo write them. A pre-release counts as its release."""

import re

Release = tuple[int, ...]

_PARTS = 4
_CLAUSE = r"(===?|[<>]=?|[~!]=|[=^~])? ?v?(\d{1,18}(?:\.\d{1,18}){0,3}+)((?:\.[*xX])*+)[\w.+-]*+"
_CLAUSES = re.compile(rf"(?:{_CLAUSE}[ ,]*+)*+")
_ANY_VERSION = ("*", "x", "latest")


def floor_of(wanted: str) -> Release | None:
    """The lowest release that the range names."""
    lower = (_release(digits) for sign, digits, _ in _clauses(wanted) if sign not in ("<", "<=", "!="))
    return min(lower, default=None)


def single_release(version: str) -> Release | None:
    """Of `2.0.3`, `v4` or `^17.1.1`. None for a range with two ends, which does not say what was installed."""
    return floor_of(version) if len(_clauses(version)) == 1 else None


def has_cap(wanted: str) -> bool:
    return allows(wanted, (10**20,)) is False


def allows(wanted: str, release: Release) -> bool | None:
    """None if this is no range at all, such as a URL or a path."""
    choices = ["" if choice in _ANY_VERSION else choice for choice in map(str.strip, _plain(wanted).split("||"))]
    if not all(map(_CLAUSES.fullmatch, choices)):
        return None
    return any(all(_holds(*clause, release) for clause in _clauses(choice)) for choice in choices)


def _plain(wanted: str) -> str:
    """npm writes a closed range as `1 - 2`."""
    return re.sub(r"(?<!\S)(\d\S*+) - ", r">=\1 <=", " ".join(wanted.split()))


def _clauses(wanted: str) -> list[tuple[str, str, str]]:
    return re.findall(_CLAUSE, _plain(wanted))


def _release(digits: str) -> Release:
    return (*map(int, digits.split(".")), *[0] * _PARTS)[:_PARTS]


def _holds(sign: str, digits: str, wildcard: str, release: Release) -> bool:
    bound, given = _release(digits), digits.count(".") + 1
    if sign in ("^", "~", "~="):
        first_nonzero = next((index for index, part in enumerate(bound[:given], 1) if part), given)
        fixed = {"^": first_nonzero, "~": min(given, 2), "~=": given - 1}[sign]
        return release >= bound and release[:fixed] == bound[:fixed]
    is_equal = release[:given] == bound[:given] if wildcard or sign in ("", "=") else release == bound
    comparisons = {"<": release < bound, "<=": release <= bound, ">": release > bound, ">=": release >= bound}
    return comparisons.get(sign, is_equal != (sign == "!="))
