"""Takes some of a group's updates back out of the files that it changed."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from regreen.packages.ecosystems import declared_in, locked_in
from regreen.packages.interface import Lock, package_key
from regreen.packages.python import is_requirements_file
from regreen.packages.ranges import exact_version
from regreen.packages.updates import Update
from regreen.remedy.editing import with_wanted
from regreen.remedy.locking import versions_in

_HASHED_ENTRY = re.compile(r"^([\w.-]++)(?:[^\n]*\\\r?\n)++[^\r\n]*+", re.MULTILINE)


def versions_before(base: Lock, updates: Sequence[Update]) -> dict[str, str]:
    """What the base's lock file holds of these. Of several copies, the one that the update started from."""
    started_from = {package_key(update.name): exact_version(update.old) for update in updates}
    copies = locked_in(base.path, base.text)
    return {
        name: old if (old := started_from[package_key(name)]) and old in copies.get(name, ()) else version
        for name, version in versions_in(base).items()
        if version and package_key(name) in started_from
    }


def without_updates(path: str, base: str, text: str, left_out: Sequence[Update], kept: Sequence[Update]) -> str:
    """`text` is the file with the whole group in it, and `base` with none of it."""
    keys = {package_key(update.name) for update in left_out}
    if is_requirements_file(path):
        entries = {key: found[0] for found in _HASHED_ENTRY.finditer(base) if (key := package_key(found[1])) in keys}
        text = _HASHED_ENTRY.sub(lambda found: entries.get(package_key(found[1]), found[0]), text)
    before, after = declared_in(path, base), declared_in(path, text)
    for key in keys:
        gone = [found for found in before if found.key == key and found not in after]
        arrived = [found for found in after if found.key == key and found not in before]
        for old, new in zip(gone, arrived, strict=False):
            text = with_wanted(text, new, old.wanted)
    return _with_old_lines(base, text, left_out, kept)


def _with_old_lines(base: str, text: str, left_out: Sequence[Update], kept: Sequence[Update]) -> str:
    """For a version that stands apart from its package's name, as in a Maven property or a catalogue."""

    def is_left_out(old: str, new: str) -> bool:
        """Where several members take the line's step, only its words can tell whose it is."""
        fitting = [each for each in (*left_out, *kept) if each.old and old.replace(each.old, each.new) == new]
        named = [each for each in fitting if package_key(each.name) in package_key(new)]
        owners = [max(named, key=lambda each: len(each.name))] if named else fitting
        return bool(owners) and all(each in left_out for each in owners)

    old_lines, lines = base.split("\n"), text.split("\n")
    for action, start, end, new_start, new_end in SequenceMatcher(None, old_lines, lines).get_opcodes():
        if action == "replace" and end - start == new_end - new_start:
            pairs = zip(old_lines[start:end], lines[new_start:new_end], strict=True)
            lines[new_start:new_end] = [old if is_left_out(old, new) else new for old, new in pairs]
    return "\n".join(lines)
