"""The entries of a job's matrix, and the names that GitHub gives their checks."""

import itertools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from regreen.packages.tree import mapping
from regreen.recipe.expressions import Context, PartlyKnown, Unknown, as_text, resolve
from regreen.recipe.workflow_files import as_list

MAX_ENTRIES = 256  # GitHub allows no more
_SLOT = re.compile(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}")
_MAX_SLOTS = 4


class Entry(NamedTuple):
    values: dict[str, Any]
    shown: list[str]  # in the check's name


def flattened(value: object) -> list[str]:
    if isinstance(value, dict):
        return [text for member in value.values() for text in flattened(member)]
    return [as_text(value)] if as_text(value) else []


def entries_of(written: object, context: Context) -> list[Entry]:
    """What another job works out, and we have not, is one unknown value."""
    whole = resolve(written, context)
    matrix = {key: _resolved(value, context) for key, value in mapping(whole).items()}
    is_open = any(isinstance(part, Unknown) for part in (whole, matrix.get("include")))
    included, excluded = (
        [row for row in as_list(matrix.pop(key, None)) if isinstance(row, dict)] for key in ("include", "exclude")
    )
    axes = {key: as_list(values) for key, values in matrix.items() if values}
    rows = itertools.islice(itertools.product(*axes.values()), MAX_ENTRIES) if axes else ()
    crossed = [dict(zip(axes, row, strict=True)) for row in rows]
    entries = [Entry(row, flattened(row)) for row in crossed if not any(_has(row, part) for part in excluded)]
    added = []
    for extra in included:
        shared = axes.keys() & extra.keys()
        fitting = [entry.values for entry in entries if all(entry.values[key] == extra[key] for key in shared)]
        for values in fitting:
            values.update(extra)
        if not fitting:
            added.append(Entry(extra, flattened(extra)))
    return entries + added or [Entry(PartlyKnown() if is_open else {}, [])]


def _resolved(value: object, context: Context, depth: int = 0) -> Any:
    if isinstance(value, list) and depth < 3:
        return [_resolved(item, context, depth + 1) for item in value]
    if isinstance(value, dict) and depth < 3:
        return {key: _resolved(item, context, depth + 1) for key, item in value.items()}
    return resolve(value, context)


def _has(row: object, part: object) -> bool:
    return all(_has(mapping(row).get(key), part[key]) for key in part) if isinstance(part, dict) else row == part


def as_ci_ran(entry: Entry, title: str, check_names: Iterable[str]) -> list[Entry]:
    """An entry with unknown values becomes those that CI's checks are named after, if there are any."""
    is_open = isinstance(entry.values, PartlyKnown)
    if not is_open and not any(isinstance(value, Unknown) for value in entry.values.values()):
        return [entry]
    found = []
    for name in check_names:
        named, shown = _read_name(name, title, list(entry.values))
        agrees = all(
            isinstance(entry.values.get(key, Unknown()), Unknown) or as_text(entry.values[key]) == value
            for key, value in named.items()
        )
        if shown and agrees:
            values = entry.values | named
            found.append(Entry(PartlyKnown(values) if is_open else values, shown))
    return found or [entry]


def _read_name(name: str, title: str, axes: list[str]) -> tuple[dict[str, str], list[str]]:
    """The values that a check's name gives away, by axis, and all that it shows."""
    parts = _SLOT.split(title)
    slots, pattern = parts[1::2], "(.+?)".join(map(re.escape, parts[::2]))
    if not slots:
        listed = re.fullmatch(rf"{pattern} \((.+)\)", name)
        shown = listed[1].split(", ") if listed else []
        return dict(zip(axes, shown, strict=False)), shown
    filled = re.fullmatch(pattern, name[:100]) if len(slots) <= _MAX_SLOTS else None
    return (dict(zip(slots, filled.groups(), strict=True)), list(filled.groups())) if filled else ({}, [])
