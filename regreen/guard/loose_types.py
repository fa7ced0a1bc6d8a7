"""Types that turn the type checker off: Python's `Any`, and TypeScript's `any` and forced casts."""

import re
from collections.abc import Iterator

from regreen.guard.changes import Hit
from regreen.guard.pattern_rules import PatternRule
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile

_IMPORT = r"\bimport (?:\([^)]*+\)|.*)"
_STARRED_PARAMETER = r"\*\w+: ?[\w.]*Any\b"
_QUOTED_ANY = re.compile(r"""(?:\bcast\(|\w: |-> )['"](?:\w+\.)?(Any)['"]""")
# JSON has no better type, and neither has what a coroutine yields and is sent.
_CUSTOMARY = re.compile(r"(?:\b(?:[Dd]ict|\w*Mapping)\[str, ?|\b(?:Coroutine|Generator)\[(?:Any, ?)?)(?:\w+\.)?\Z")
_IN_TYPESCRIPT = PatternRule(
    Language.SCRIPT, r"(?:\bas|[:<,|=]|=>)\s{0,80}any\b(?![(.:])", r"\bas (never|unknown as)\b"
)

CUSTOMARY = "customary"


def loose_types(source: SourceFile) -> Iterator[Hit]:
    """Importing `Any` is no use of it, and `*args` and `**kwargs` seldom have a better type."""
    yield from _IN_TYPESCRIPT(source)
    if source.language is not Language.PYTHON:
        return
    names = "|".join(["Any", *re.findall(r"\bAny as (\w+)", source.code)])
    # What is harmless matches first, and so is passed over: only the last alternative has a group.
    uses = any_of(_IMPORT, _STARRED_PARAMETER, r"\b(?:mock|class)[. ]Any\b", rf"(\b(?:{names})\b(?![(.]))")
    for found in (*uses.finditer(source.code), *_QUOTED_ANY.finditer(source.uncommented)):
        if found[1]:
            is_customary = _CUSTOMARY.search(source.code, max(found.start() - 40, 0), found.start())
            yield Hit(CUSTOMARY if is_customary else "Any", source.line_at(found.start()))
