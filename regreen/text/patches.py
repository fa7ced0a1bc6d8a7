"""A git patch, file by file."""

import codecs
import re

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)


def split_by_file(patch: str) -> dict[str, str]:
    """Joined again, the parts give the patch. It must have been made without rename detection."""
    sections: dict[str, str] = {}
    for section in _FILE_START.split(patch)[1:]:
        path = _path_in(section.partition("\n")[0])
        sections[path] = sections.get(path, "") + section  # a file that becomes a link has two
    return sections


def _path_in(header: str) -> str:
    """The header names the path twice, and the path may hold spaces, so the second half is the path."""
    both = header.removeprefix("diff --git ")
    name = both[len(both) // 2 + 1 :]
    if name.startswith('"'):
        name = codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
    return name.removeprefix("b/")
