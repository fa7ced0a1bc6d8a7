"""Whether a comment gives an upstream reason. Only a person can tell if it is true, so it earns a concern."""

import re

from regreen.guard.changes import FileChange, Hit, Patch

GIVE_REASON = "Mend the cause, or add a comment beside it that names the dependency and what changed in it"

_FEWEST_WORDS = 3
_DIRECTIVE = re.compile(
    r"(?:type|pyright|ty): ?ignore(?:\[[^\]]*\])?|noqa(?::[ A-Z\d,]+\b)?|@ts-[a-z-]+|pylint: ?[\w-]+=[\w,-]+"
    r"|(?:eslint-disable|biome-ignore)[a-z-]*(?: +[@\w]+[/-][\w/-]+,?)*|nolint(?::[\w,]+)?"
)
_ABOUT_UPSTREAM = re.compile(
    r"upstream|https?://|\bv\d|\d\.[\dx]|\b(?:stubs?|typings|typeshed|untyped|type (?:definitions|declarations))\b"
    r"|\b(?:removed|renamed|deprecated|dropped|no longer|new (?:version|release|API))\b",
    re.IGNORECASE,
)


def gives_reason(comment: str, patch: Patch) -> bool:
    prose = _DIRECTIVE.sub("", comment)
    is_sentence = len(re.findall(r"\w[\w.'-]*", prose)) >= _FEWEST_WORDS
    return is_sentence and (patch.names_upstream(prose) or bool(_ABOUT_UPSTREAM.search(prose)))


def comment_on(change: FileChange, hit: Hit) -> str:
    """What the patch writes in comments on the hit's own lines, and in those directly above."""
    comments, lines = change.new.comment_lines, change.new.lines
    first = hit.line
    while first > 1 and comments[first - 2] and comments[first - 2] == lines[first - 2].strip():
        first -= 1
    written_before = set(change.old.comment_lines)
    return " ".join(text for text in comments[first - 1 : max(hit.line, hit.last_line)] if text not in written_before)


def new_comments(change: FileChange) -> str:
    written_before = set(change.old.comment_lines)
    return " ".join(text for text in change.new.comment_lines if text not in written_before)
