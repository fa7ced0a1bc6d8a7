"""Changes the versions in a manifest and leaves every other byte as it was."""

import re

from regreen.packages.ecosystems import declared_in, ecosystem_of
from regreen.packages.interface import Declaration, Versions, by_key, package_key
from regreen.packages.python import is_requirements_file
from regreen.packages.ranges import admits, floor_of, lowest_named, moved_to

# What a library accepts from its users is its authors' promise, and not ours to narrow.
_PEERS = re.compile(r'("peerDependencies"\s*:\s*\{[^}]*\})')
_FROM_NAME_TO_VERSION = r"""(?:\[[^\]\n]*\])?[ \t"':=(]*?(?:\{[^}\n]*?\bversion[ \t]*=[ \t]*["'])?"""
_END_OF_VERSION = r"(?![\w.*+-]|[ \t]*,[ \t]*[<>=!~]|[ \t]+[<>|])"


def with_wanted(text: str, declaration: Declaration, wanted: str) -> str:
    name, old = re.escape(declaration.name), re.escape(declaration.wanted)
    pattern = re.compile(rf"((?<![\w./@-]){name}{_FROM_NAME_TO_VERSION}){old}{_END_OF_VERSION}")
    parts = _PEERS.split(text)
    parts[::2] = [pattern.sub(lambda found: found[1] + wanted, part) for part in parts[::2]]
    return "".join(parts)


def making_room(path: str, text: str, moves: Versions, current: Versions) -> str:
    """Moves each range that shuts out a package's new version.

    One that shuts out the current version too is about some other install, such as a test of the oldest versions.
    """
    npm = ecosystem_of(path) == "node"
    targets, present = by_key(moves), by_key(current)
    for declaration in declared_in(path, text):
        version, wanted = targets.get(declaration.key), declaration.wanted
        is_in_use = admits(wanted, present.get(declaration.key, ""), npm=npm)
        if version and is_in_use and not admits(wanted, version, npm=npm):
            text = with_wanted(text, declaration, moved_to(wanted, version, npm=npm))
    return text


def held_at(text: str, versions: Versions) -> str:
    """A package.json that allows nothing but these versions."""
    for declaration in declared_in("package.json", text):
        version = versions.get(declaration.name)
        if version and lowest_named(declaration.wanted) and admits(declaration.wanted, version, npm=True):
            text = text if ":" in declaration.wanted else with_wanted(text, declaration, version)
    return text


def with_pins(text: str, pins: Versions) -> str:
    """A requirements file with these added: in their places if it is sorted, else at its end."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.removesuffix(newline).split(newline)
    for name, version in sorted(pins.items()):
        keys = {at: found[0].key for at, line in enumerate(lines) if (found := declared_in("requirements.txt", line))}
        if package_key(name) not in keys.values():
            is_sorted = list(keys.values()) == sorted(keys.values())
            later = (at for at, key in keys.items() if is_sorted and key > package_key(name))
            lines.insert(next(later, len(lines)), f"{name}=={version}")
    return newline.join(lines) + newline if pins else text


def merge_manifest(path: str, ancestor: str, head: str, base: str) -> str | None:
    """The base's file with the head's versions in it; None unless versions are all that the head changed.

    Git reports a conflict when two neighbouring lines change. Where both sides moved one package, the higher wins.
    """
    before, after = declared_in(path, ancestor), declared_in(path, head)
    moved = [
        (old, new.wanted)
        for old in before
        for new in after
        if old.key == new.key and old not in after and new not in before
    ]
    known = {declaration.key for declaration in before} if is_requirements_file(path) else None
    added = {new.name: new.wanted.removeprefix("==") for new in after if known is not None and new.key not in known}

    replayed = ancestor
    for old, wanted in moved:
        replayed = with_wanted(replayed, old, wanted)
    if sorted(with_pins(replayed, added).splitlines()) != sorted(head.splitlines()):
        return None

    for old, wanted in moved:
        theirs = [found for found in declared_in(path, base) if found.key == old.key]
        for found in [old] if old in theirs else theirs:
            if found == old or floor_of(found.wanted) < floor_of(wanted):
                base = with_wanted(base, found, wanted)
    return with_pins(base, added)
