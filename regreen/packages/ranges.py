"""The reader of versions, and of ranges as Python, Poetry, npm and Ruby write them."""

import re

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.version import Version

_NUMBERS = r"\d{1,20}(?:\.\d{1,20})*"
BOUND = re.compile(  # a version, alone or as one end of a range
    rf"(?P<operator>===?|~>|[<>~!]?=|[<>^~]|)[ \t]{{0,9}}v?(?P<numbers>{_NUMBERS})"
    r"(?P<suffix>(?P<wildcard>(?:\.?[xX*])*)[^\s,|<>]*)"
)
_BETWEEN_BOUNDS = re.compile(r"(?:\s-|[\s,|]|[<>=^~]*+\s*+[xX*](?:\.[xX*])*+)*+")
_EXACT = re.compile(r"={0,3}\s*v?(\d(?!.*\.[xX]\b)[\w.+!-]*)")
_HYPHEN = re.compile(r"^(\S+) +- +(\S+)$")


def exact_version(wanted: str) -> str | None:
    """`2.0.1` for `==2.0.1`; None for a range."""
    return found[1] if (found := _EXACT.fullmatch(wanted.strip())) else None


def as_version(text: str) -> Version | None:
    try:
        return Version(text)
    except ValueError:
        return None


def lowest_named(wanted: str) -> Version | None:
    """The version at which the range starts, if it names one."""
    bounds = (found for found in BOUND.finditer(wanted) if not found["operator"].startswith(("<", "!")))
    return min((Version(found["numbers"]) for found in bounds), default=None)


def floor_of(wanted: str) -> Version:
    return lowest_named(wanted) or Version("0")


def admits(wanted: str, version: str, *, npm: bool = False) -> bool:
    """What is no range (a URL, a tag, `workspace:*`) rules nothing out. A prerelease counts as its release."""
    numbers = re.match(_NUMBERS, version.removeprefix("v"))
    if not numbers:
        return True
    release = Version(numbers[0])
    for written in re.split(r"\|\|?", wanted):
        alternative = _HYPHEN.sub(r">=\1 <=\2", written.strip())
        if not is_range(alternative) or all(_holds(found, release, npm=npm) for found in BOUND.finditer(alternative)):
            return True
    return False


def _holds(comparison: re.Match[str], version: Version, *, npm: bool) -> bool:
    operator, numbers = comparison["operator"], comparison["numbers"]
    bound = Version(numbers)
    parts = bound.release
    if operator == "^":
        kept = next((index + 1 for index, part in enumerate(parts) if part), len(parts))
        return bound <= version < _after(parts[:kept])
    if operator in ("~", "~>"):  # outside npm, `~>` is Ruby's and Terraform's, where only the last number may rise
        return bound <= version < _after(parts[:2] if npm or operator == "~" else parts[:-1] or parts)
    # To npm, `1.2` means every 1.2.x.
    if comparison["wildcard"] or (npm and len(parts) < 3):
        is_within = bound <= version < _after(parts)
        is_below = version < bound
        answers = {"<": is_below, "<=": is_below or is_within, ">": not (is_below or is_within), ">=": not is_below}
        return answers.get(operator, is_within != (operator == "!="))
    try:
        return version in Specifier(("==" if operator in ("", "=", "===") else operator) + numbers)
    except InvalidSpecifier:
        return True


def _after(parts: tuple[int, ...]) -> Version:
    return Version(".".join(map(str, (*parts[:-1], parts[-1] + 1))))


def moved_to(wanted: str, version: str, *, npm: bool = False) -> str:
    """A range in the same style that starts at `version`."""
    comparisons = list(BOUND.finditer(wanted))
    if len(comparisons) == 1 and not comparisons[0]["wildcard"] and not wanted.startswith(("<", ">", "!")):
        return wanted[: comparisons[0].start("numbers")] + version
    return f"^{version}" if npm else f">={version},<{_after(Version(version).release[:1])}"


def is_range(wanted: str) -> bool:
    """As opposed to a URL, a path or a tag."""
    return not re.search(r"[^\w\s.,+*|<>=~^!-]|\d!", wanted) and bool(_BETWEEN_BOUNDS.fullmatch(BOUND.sub("", wanted)))


def has_cap(wanted: str) -> bool:
    return not admits(wanted, "9" * 20)


def single_release(version: str) -> Version | None:
    """Of `2.0.3`, `v4` or `^17.1.1`. None for a range with two ends, which does not say what was installed."""
    return lowest_named(version) if len(BOUND.findall(version)) == 1 else None


def first_release(text: str) -> Version | None:
    """The first version in any text. A prerelease counts as its release."""
    return Version(found["numbers"]) if (found := BOUND.search(text)) else None


def version_in_file(text: str, name: str) -> str:
    """From a file that holds just the version, or from .tool-versions, go.mod, pyproject.toml or package.json."""
    label = rf"""(?:v?|{name}(?:js|lang)? +|requires-{name} *= *["']| *"{name}": *")"""
    found = re.search(rf"^{label}([>^~=]*\d[\d.]*|lts/[\w*-]+)", text, re.MULTILINE)
    return found[1] if found else ""
