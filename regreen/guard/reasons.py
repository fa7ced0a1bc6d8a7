"""Whether a comment gives an upstream reason. Only a person can tell if it is true, so it earns a concern."""

import re
from itertools import takewhile

from regreen.guard.changes import FileChange, Hit, Patch
from regreen.text.patterns import any_of
from regreen.text.source import SourceFile

GIVE_REASON = "Fix the cause, or add a comment beside it that names the dependency and what changed in it"

_FEWEST_WORDS = 3
_REACH = 8  # lines of code between a comment and what it explains
_DIRECTIVE = any_of(
    r"(?:type|pyright|ty): ?ignore(?:\[[^\]]*\])?|noqa(?::[ A-Z\d,]+\b)?|pylint: ?[\w-]+=[\w,-]+",
    r"@ts-[a-z-]+|(?:eslint-disable|biome-ignore)[a-z-]*(?: +[@\w]+[/-][\w/-]+,?)*",
    r"nolint(?::[\w,]+)?",
)
_ABOUT_UPSTREAM = any_of(
    r"upstream|https?://",
    r"\bv\d|\d\.[\dx]",  # a version
    r"\b(?:stubs?|typings|typeshed|untyped|type (?:definitions?|declarations?))\b",
    r"\b(?:removed|renamed|deprecated|dropped|no longer|new (?:version|release|API))\b",
    flags=re.IGNORECASE,
)


def gives_reason(comment: str, patch: Patch) -> bool:
    prose = _DIRECTIVE.sub("", comment)
    is_sentence = len(re.findall(r"\w[\w.'-]*", prose)) >= _FEWEST_WORDS
    return is_sentence and (patch.names_upstream(prose) or bool(_ABOUT_UPSTREAM.search(prose)))


def comment_on(change: FileChange, hit: Hit) -> str:
    """What the patch writes in comments on the hit's own lines, above them, or first in the block that they open."""
    source, first, last = change.new, hit.line - 1, max(hit.line, hit.last_line) - 1
    top = first
    while top and first - top < _REACH and _leads_on(source, top - 1):
        top -= 1
    below = range(last + 1, len(source.lines) if source.code_lines[last].endswith((":", "{")) else 0)
    above = _comment_block(source, range(top - 1, -1, -1))[::-1]
    comments = [*above, *source.comment_lines[first : last + 1], *_comment_block(source, below)]
    return _unwritten_before(comments, change)


def _leads_on(source: SourceFile, index: int) -> bool:
    """Whether a comment above this line speaks of the next too: one statement, or a run of suppressions."""
    code, comment = source.code_lines[index], source.comment_lines[index]
    return code.endswith(("(", "[", ",")) or code.startswith("@") or bool(code and _DIRECTIVE.search(comment))


def _comment_block(source: SourceFile, indices: range) -> list[str]:
    without_code = takewhile(lambda index: source.comment_lines[index] and not source.code_lines[index], indices)
    return [source.comment_lines[index] for index in without_code]


def new_comments(change: FileChange) -> str:
    return _unwritten_before(change.new.comment_lines, change)


def _unwritten_before(comments: list[str], change: FileChange) -> str:
    written_before = {"", *change.old.comment_lines}
    return " ".join(text for text in comments if text not in written_before)
