"""The list of ecosystems, and the questions that are put to all of them."""

import posixpath
import re
from contextlib import suppress
from xml.etree.ElementTree import ParseError

from regreen.packages import bun, cargo, go, maven, node, others, python
from regreen.packages.interface import Declaration, LockFormat
from regreen.packages.tree import normalised

ECOSYSTEMS = (  # one that extends another stands before it
    python.ECOSYSTEM,
    bun.ECOSYSTEM,
    node.ECOSYSTEM,
    go.ECOSYSTEM,
    cargo.ECOSYSTEM,
    maven.ECOSYSTEM,
    *others.ECOSYSTEMS,
)
LANGUAGES = {each.name: each for each in ECOSYSTEMS if each.convention and not each.extends}  # those that are run
LOCK_FORMATS = {name: format_ for each in ECOSYSTEMS for name, format_ in each.locks.items()}
TOOLS = {tool: each for each in ECOSYSTEMS for tool in each.tools}


def lock_names(language: str) -> list[str]:
    return [name for each in ECOSYSTEMS if each.language == language for name in each.locks]


def ecosystem_of(path: str) -> str:
    """The language of a manifest or a lock file; empty for any other file."""
    for each in ECOSYSTEMS:
        patterns = filter(None, (each.manifests, each.unread_locks))
        if posixpath.basename(path) in each.locks or any(re.search(pattern, path) for pattern in patterns):
            return each.language
    return ""


def lock_format(path: str) -> LockFormat:
    unnamed = python.COMPILED_REQUIREMENTS if python.is_requirements_file(path) else LockFormat()
    return LOCK_FORMATS.get(posixpath.basename(path), unnamed)


def declared_in(path: str, text: str) -> list[Declaration]:
    """A broken or unknown file asks for nothing: its package manager will say what is wrong."""
    readers = (reader for each in ECOSYSTEMS for pattern, reader in each.readers.items() if re.search(pattern, path))
    with suppress(ValueError, RecursionError, ParseError):
        return list(read(normalised(text))) if (read := next(readers, None)) else []
    return []


def locked_in(path: str, text: str) -> dict[str, list[str]]:
    """Each package's versions. Where the format tells, the one that the project itself loads comes first."""
    versions: dict[str, list[str]] = {}
    with suppress(ValueError, RecursionError):  # a broken file holds none
        for package, version in dict.fromkeys(lock_format(path).read(normalised(text))):
            versions.setdefault(package, []).append(version)
    return versions
