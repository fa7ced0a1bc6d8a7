"""Which versions a lock file holds. A broken or unknown file holds none."""

import json
import re
from collections.abc import Iterator
from typing import Any

from regreen.packages.files import name_of

# These files are written by programs and can run to megabytes, so a pattern reads them as well as a parser, and faster.
_TOML_PACKAGE = re.compile(r'^\[\[packages?\]\]\nname = "([^"\n]++)"\nversion = "([^"\n]++)"', re.MULTILINE)
_YARN_PACKAGE = re.compile(r'^"?(@?[^@\s"]++)@[^\n]*+\n  version:? "?(\d[^"\s]*+)', re.MULTILINE)
_PNPM_PACKAGE = re.compile(r"^  '?/?((?:@[^/@\s]++/)?[^/@\s']++)[@/](\d++\.\d++\.[a-zA-Z\d.+-]++)", re.MULTILINE)
_PATTERNS = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Cargo.lock"), _TOML_PACKAGE),
    "yarn.lock": _YARN_PACKAGE,
    "pnpm-lock.yaml": _PNPM_PACKAGE,
}


def locked_in(path: str, text: str) -> dict[str, list[str]]:
    """Each package's versions. Where the format tells, the one that the project itself loads comes first."""
    name, text = name_of(path), text.removeprefix("\ufeff").replace("\r\n", "\n")
    pairs: list[tuple[str, str]] = []
    if name in _PATTERNS:
        pairs = _PATTERNS[name].findall(text)
    elif name in ("package-lock.json", "npm-shrinkwrap.json", "Pipfile.lock"):
        try:
            pairs = list(_in_json(json.loads(text)))
        except (ValueError, RecursionError):
            return {}
    versions: dict[str, list[str]] = {}
    for package, version in dict.fromkeys(pairs):
        versions.setdefault(package, []).append(version)
    return versions


def _in_json(lock: object) -> Iterator[tuple[str, str]]:
    if packages := _entries(lock, "packages"):
        for place in sorted(packages, key=lambda place: place.count("node_modules/")):
            if "node_modules/" in place and isinstance(version := packages[place].get("version"), str):
                yield place.rpartition("node_modules/")[2], version
        return
    # npm's first format nests, and Pipenv's has two sections.
    entries = [pair for section in ("dependencies", "default", "develop") for pair in _entries(lock, section).items()]
    for name, entry in entries:
        if isinstance(version := entry.get("version"), str):
            yield name, version.removeprefix("==")
    for _, entry in entries:
        yield from _in_json(entry)


def _entries(table: object, key: str) -> dict[str, dict[str, Any]]:
    section = table.get(key) if isinstance(table, dict) else None
    return (
        {name: entry for name, entry in section.items() if isinstance(entry, dict)} if isinstance(section, dict) else {}
    )
