"""A repository's files, read through a function that the caller supplies."""

import json
import posixpath
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any


@dataclass(frozen=True)
class Tree:
    paths: frozenset[str]
    read: Callable[[str], str | None]

    def has(self, folder: str, *names: str) -> bool:
        """Any of them."""
        return any(join(folder, name) in self.paths for name in names)

    def text(self, folder: str, name: str) -> str:
        return normalised(self.read(join(folder, name)) or "") if self.has(folder, name) else ""

    def table(self, folder: str, name: str, *keys: str) -> dict[str, Any]:
        """A table within a JSON or TOML file."""
        found = table_in(self.text(folder, name), tomllib.loads if name.endswith(".toml") else json.loads)
        return reduce(lambda table, key: mapping(table.get(key)), keys, found)

    def under(self, folder: str) -> list[str]:
        """Paths within the folder, relative to it."""
        prefix = "" if folder == "." else f"{folder}/"
        return sorted(path.removeprefix(prefix) for path in self.paths if path.startswith(prefix))


def normalised(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def table_in(text: str, parse: Callable[[str], object] = json.loads) -> dict[str, Any]:
    """A broken file has none: the package manager will say what is wrong."""
    try:
        return mapping(parse(normalised(text)))
    except (ValueError, RecursionError):
        return {}


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def upwards(folder: str) -> list[str]:
    """The folder, then each one above it as far as the repository's root."""
    parts = [] if folder == "." else folder.split("/")
    return ["/".join(parts[:depth]) or "." for depth in range(len(parts), -1, -1)]
