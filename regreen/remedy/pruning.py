"""Keeps, of a codemod's edits to a file, those that the update calls for."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from keyword import kwlist

from regreen.records.messages import ApiName

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_MODULE = re.compile(r"""^\s*from [\w.]+(?= import)|(?<=from )["'][^"'\n]*["']""", re.MULTILINE)
_TELLS_NOTHING = {*kwlist, "type", "const", "undefined", "null", "self"}


@dataclass(frozen=True)
class _Edit:
    lines: range  # of the old text, from 0
    written: tuple[str, ...]
    lost: frozenset[str]  # names
    gained: frozenset[str]


def called_for(before: str, after: str, names: Collection[str], lines: Collection[int]) -> str:
    """The edits that take out one of the names or change one of the lines, and whatever goes with those.

    Edits go together if they add or remove the same name, as an import and its uses do.
    """
    old = before.splitlines(keepends=True)
    edits = list(_edits(old, after.splitlines(keepends=True)))
    kept = [edit for edit in edits if edit.lost.intersection(names) or any(line - 1 in edit.lines for line in lines)]
    for edit in kept:  # it grows
        changed = edit.lost | edit.gained
        kept += [other for other in edits if other not in kept and changed & (other.lost | other.gained)]
    for edit in sorted(kept, key=lambda edit: -edit.lines.start):
        old[edit.lines.start : edit.lines.stop] = edit.written
    return "".join(old)


def _edits(old: list[str], new: list[str]) -> Iterable[_Edit]:
    for action, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if action != "equal":
            was, now = (_names(lines) for lines in (old[start:end], new[new_start:new_end]))
            yield _Edit(range(start, end), tuple(new[new_start:new_end]), frozenset(was - now), frozenset(now - was))


def _names(lines: list[str]) -> Counter[str]:
    """Less the modules that an import names, which unrelated edits have in common."""
    words = _WORD.findall(_MODULE.sub("", "".join(lines)))
    return Counter(word for word in words if word not in _TELLS_NOTHING)


def without_dead_imports(code: str, removed: Iterable[ApiName]) -> str:
    """A codemod may rename every use of a name and leave its import, which fails as before."""
    dead = [each.name.rpartition(".") for each in removed if not each.keyword and "." in each.name]
    if not any(re.search(rf"from {re.escape(module)} import\b", code) and name in code for module, _, name in dead):
        return code
    import libcst  # here, as it takes most of a second
    from libcst.codemod import CodemodContext
    from libcst.codemod.visitors import RemoveImportsVisitor

    aliases = [
        (module, name, alias)
        for module, _, name in dead
        for alias in (None, *re.findall(rf"\b{re.escape(name)} as (\w+)", code))
    ]
    with suppress(libcst.ParserSyntaxError, UnicodeError):
        return RemoveImportsVisitor(CodemodContext(), aliases).transform_module(libcst.parse_module(code)).code
    return code
