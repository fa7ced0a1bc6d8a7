"""Marks text that others wrote, so that the model can tell it from its instructions."""

import re

from regreen.terminal import printable

TAG = "outside-text"
_TAG_START = re.compile(rf"<(?=[\s/]{{0,80}}{TAG})", re.IGNORECASE)


def quote(text: str) -> str:
    """Invisible characters go first, since removing them later could put a closing tag together."""
    inert = _TAG_START.sub("&lt;", printable(text)).strip("\n")
    return f"<{TAG}>\n{inert}\n</{TAG}>"


def word(text: str) -> str:
    """A name or a version from outside, fit for a heading: it cannot hold a sentence, a line break or a tag."""
    return re.sub(r"[^\w@/.:+*^~=!-]", "", text)[:100]
