"""One order for the versions of every ecosystem, which is enough for registries' lists and advisories' ranges."""

import re

_VERSION = re.compile(r"[vV]?(\d{1,20}(?:\.\d{1,20})*+)([^+\s]*)(?:\+\S*)?")
_PART = re.compile(r"\d{1,20}|[a-z]+")
_BEFORE, _FINAL, _AFTER = range(3)
_STAGES = dict.fromkeys(("final", "release", "ga"), _FINAL) | dict.fromkeys(("post", "sp", "p", "jre"), _AFTER)
_SPELLINGS = {"dev": "", "alpha": "a", "beta": "b", "c": "rc", "cr": "rc"}

Position = tuple[tuple[int, ...], int, tuple[tuple[bool, int, str], ...]]


def position(version: str) -> Position | None:
    """Equal for two spellings of one version, such as `v1.2` and `1.2.0`. None for what is no version."""
    if not (found := _VERSION.fullmatch(version.strip())):
        return None
    numbers = tuple(map(int, re.sub(r"(?:\.0+)+$", "", found[1]).split(".")))
    parts = _PART.findall(found[2].lower())
    stage = _STAGES.get(parts[0], _BEFORE) if parts else _FINAL
    rest = (
        (False, int(part), "") if part.isdigit() else (True, 0, _SPELLINGS.get(part, part))
        for part in parts[stage == _FINAL :]
    )
    return numbers, stage, tuple(rest)


def is_prerelease(version: str) -> bool:
    return (found := position(version)) is None or found[1] == _BEFORE
