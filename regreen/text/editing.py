"""Edits that keep a file's line endings, byte order mark and encoding.

The model reads and writes plain Unicode with `\\n`. Text that it leaves alone keeps its bytes.
"""

import difflib
import re

from regreen.text.wording import count
from regreen.values import UserError

_BOM = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SHOWN_OTHERWISE = {"\n": r"(?:\r\n|(?<!\r)\n)", "\ufffd": "[\udc80-\udcff\ufffd]"}


def as_shown(content: bytes) -> str:
    return _plain(_decode(content).removeprefix(_BOM))


def replace(content: bytes, old: str, new: str, *, everywhere: bool = False) -> bytes:
    text, old, new = _decode(content), _plain(old), _plain(new)
    if not old or old == new:
        raise UserError("`old` must be text from the file, and `new` must differ from it.")
    pattern = "".join(_SHOWN_OTHERWISE.get(character) or re.escape(character) for character in old)
    edited, found = re.subn(pattern, lambda match: _spelt_as(text, new, match.start()), text)
    if not found:
        raise UserError(f"`old` is not in the file; white space must match too.{_nearest(as_shown(content), old)}")
    if found > 1 and not everywhere:
        raise UserError(f"`old` occurs {count(found, 'time')}. Give more of the text around it, or set `everywhere`.")
    return edited.encode(errors="surrogateescape")


def rewrite(content: bytes, wanted: str) -> bytes:
    text = _decode(content)
    lines = _LINE.findall(text.removeprefix(_BOM))
    wanted_lines = _LINE.findall(_plain(wanted).removeprefix(_BOM))
    pieces = [_BOM] if text.startswith(_BOM) else []
    matcher = difflib.SequenceMatcher(None, [_plain(line) for line in lines], wanted_lines)
    for action, start, end, wanted_start, wanted_end in matcher.get_opcodes():
        written = "".join(wanted_lines[wanted_start:wanted_end])
        pieces += lines[start:end] if action == "equal" else [_spelt_as(text, written)]
    return "".join(pieces).encode(errors="surrogateescape")


def _spelt_as(text: str, new: str, position: int = 0) -> str:
    """`new` with the ending that the line at `position` has, or else the one before it."""
    if not new.isascii() and _UNDECODED.search(text):
        raise UserError("The file is not UTF-8, so new text must be ASCII. Make this change with `run`.")
    end = text.find("\n", position) + 1 or text.rfind("\n") + 1
    return new.replace("\n", "\r\n") if text.endswith("\r\n", 0, end) else new


def _decode(content: bytes) -> str:
    if b"\0" in content:
        raise UserError("The file is binary or UTF-16. Read or change it with `run`.")
    return content.decode(errors="surrogateescape")


def _plain(text: str) -> str:
    return _UNDECODED.sub("\ufffd", text.replace("\r\n", "\n"))


def _nearest(shown: str, old: str) -> str:
    """Showing the likely place saves the model a turn."""
    lines, first = shown.split("\n"), old.strip().partition("\n")[0]
    place = next((number for number, line in enumerate(lines) if first and first in line), None)
    if place is None:
        return ""
    return f" From line {place + 1} it reads:\n" + "\n".join(lines[place : place + old.count("\n") + 2])
