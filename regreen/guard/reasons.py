"""Whether a comment gives an upstream reason. Only a person can tell if it is true, so it earns a concern."""

import re

from regreen.guard.changes import FileChange, Hit, Patch
from regreen.patterns import any_of

GIVE_REASON = "Mend the cause, or add a comment beside it that names the dependency and what changed in it"

_FEWEST_WORDS = 3
_LONGEST_STATEMENT = 8  # lines
_DIRECTIVE = any_of(
    r"(?:type|pyright|ty): ?ignore(?:\[[^\]]*\])?|noqa(?::[ A-Z\d,]+\b)?|pylint: ?[\w-]+=[\w,-]+",
    r"@ts-[a-z-]+|(?:eslint-disable|biome-ignore)[a-z-]*(?: +[@\w]+[/-][\w/-]+,?)*",
    r"nolint(?::[\w,]+)?",
)
_ABOUT_UPSTREAM = any_of(
    r"upstream|\b(?:library|dependency|third.party)\b|https?://",
    r"\bv\d|\d\.[\dx]",  # a version
    r"\b(?:stubs?|typings|typeshed|untyped|type (?:definitions|declarations))\b",
    r"\b(?:removed|renamed|deprecated|dropped|no longer|new (?:version|release|API))\b",
    flags=re.IGNORECASE,
)


def gives_reason(comment: str, patch: Patch) -> bool:
    prose = _DIRECTIVE.sub("", comment)
    is_sentence = len(re.findall(r"\w[\w.'-]*", prose)) >= _FEWEST_WORDS
    return is_sentence and (patch.names_upstream(prose) or bool(_ABOUT_UPSTREAM.search(prose)))


def comment_on(change: FileChange, hit: Hit) -> str:
    """What the patch writes in comments on the hit's statement, directly above it, or first in the block it opens."""
    comments, code = change.new.comment_lines, change.new.code_lines
    first, last = hit.line - 1, max(hit.line, hit.last_line) - 1
    while first and code[first - 1].endswith(("(", "[", ",")) and hit.line - first < _LONGEST_STATEMENT:
        first -= 1
    while first and comments[first - 1] and not code[first - 1]:
        first -= 1
    opens_a_block = code[last].endswith((":", "{"))
    while opens_a_block and last + 1 < len(code) and comments[last + 1] and not code[last + 1]:
        last += 1
    written_before = set(change.old.comment_lines)
    return " ".join(text for text in comments[first : last + 1] if text and text not in written_before)


def new_comments(change: FileChange) -> str:
    written_before = set(change.old.comment_lines)
    return " ".join(text for text in change.new.comment_lines if text not in written_before)
