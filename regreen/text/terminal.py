"""Makes outside text safe to print."""

import re

_SEQUENCE = re.compile(
    r"\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)"  # titles, links and the clipboard
    r"|\x1b[ -/]{0,2}[0-~]"
)
# Controls but for tab and newline, marks that reorder or hide text, and halves of surrogate pairs.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub("", _SEQUENCE.sub("", text))
