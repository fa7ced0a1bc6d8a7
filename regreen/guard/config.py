"""Reads a configuration file of any format as a flat list of settings."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from regreen.guard.changes import FileChange
from regreen.packages.files import name_of
from regreen.text.source import SourceFile

_SECTION = re.compile(r"\[([\w:.*, {}-]+)\]")
_KEYED = re.compile(r"""["']?([\w.@/-]++)["']?[ \t]*+(?::(?!:)|=(?!=))(.*)|<([\w.-]+)[^>]*>([^<]*).*""")
_DEEPEST = 12


class Setting(NamedTuple):
    key: str  # from the outermost table inwards, with dots
    value: str  # each item of a list is a setting of its own

    def __str__(self) -> str:
        return f"{self.key} = {self.value}" if self.key else self.value


class Difference(NamedTuple):
    removed: list[Setting]
    added: list[Setting]


def settings_in(source: SourceFile) -> list[Setting]:
    with suppress(ValueError, RecursionError):
        if source.path.endswith(".toml") or name_of(source.path) == "Pipfile":
            return list(_flatten(tomllib.loads(source.text), ""))
        return list(_flatten(json.loads(source.uncommented), ""))
    return list(_by_indentation(source.uncommented))


def difference(change: FileChange) -> Difference:
    before, after = dict.fromkeys(settings_in(change.old)), dict.fromkeys(settings_in(change.new))
    return Difference([old for old in before if old not in after], [new for new in after if new not in before])


def _flatten(value: object, key: str) -> Iterator[Setting]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(item, key)
    else:
        yield Setting(key, value if isinstance(value, str) else json.dumps(value, default=str))


def _by_indentation(text: str) -> Iterator[Setting]:
    """INI, YAML, XML, Makefiles and JavaScript all indent a value below its key."""
    parents: list[tuple[int, str]] = []
    for line in filter(str.strip, text.split("\n")):
        depth, value = len(line) - len(line.lstrip()), line.strip()
        if depth == 0 and (section := _SECTION.fullmatch(value)):
            parents = [(-1, section[1])]
            continue
        parents = [parent for parent in parents[:_DEEPEST] if parent[0] < depth]
        if keyed := _KEYED.fullmatch(value):
            parents.append((depth, keyed[1] or keyed[3]))
            value = keyed[2] or keyed[4] or ""
        if re.search(r"[\w*]", value) and not value.startswith("</"):
            yield Setting(".".join(name for _, name in parents), value.replace('"', "'").strip(" \t,;'"))
