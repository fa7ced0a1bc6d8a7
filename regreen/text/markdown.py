"""Makes outside text inert in a GitHub comment, a PR body or a commit message."""

import re

from regreen.text.terminal import printable

# Bots read a comment's source, where code spans and escapes mean nothing, so an unseen character breaks each trigger.
_JOINER = "\u2060"
_MENTION = re.compile(r"(?<=@)(?=\w)")
_BOT_COMMAND = re.compile(r"(?<![\w/]@)(?<=@)(?=[\w-]{1,39}(?:\[bot\])?(?:\s|$))|(?<=^/)(?=\w)", re.MULTILINE)
_HTML_COMMENT = re.compile(r"(?<=<)(?=!--)")
_REFERENCE = re.compile(r"(?<=#)(?=\d)|(?<=\bGH-)(?=\d)|(?<=:)(?=//)|(?<=\bwww)(?=\.)|(?<=^/)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*~\[\]|$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_LIST_NUMBER = re.compile(r"^(\d{1,9})([.)])(?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def inline(text: str) -> str:
    """One line of plain prose, fit for a sentence, a list item or a table cell."""
    line = " ".join(printable(text).split())
    defused = _REFERENCE.sub(_JOINER, _MENTION.sub(_JOINER, line))
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", defused))
    return escaped.translate(_ENTITIES)


def block(text: str, language: str = "") -> str:
    """A code block whose fence is longer than any inside it. It must start at the start of a line."""
    body = _HTML_COMMENT.sub(_JOINER, _BOT_COMMAND.sub(_JOINER, printable(text))).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"
