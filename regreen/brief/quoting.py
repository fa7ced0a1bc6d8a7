"""Text that others wrote, made fit for the model: tidy, and marked apart from its instructions."""

import re

from regreen.text.terminal import printable

TAG = "outside-text"
_TAG_START = re.compile(rf"<(?=[\s/]{{0,80}}{TAG})", re.IGNORECASE)
_MARKUP = {
    r"``": "`",
    r"\[([^\[\]]{0,200})\]\(http[^\s()]*\)": r"\1",
    r" ?<http[^\s<>]*>(`?)_{0,2}": r"\1",
    r":(?:issue|pr|pull):`(\d+)`": r"#\1",
    r":(?:py:)?\w{2,12}:`[~.]{0,2}": "`",
    r" by\s+@[\w-]+(?: in \S+)?|\.\. change::|:(?:tags|tickets): .*": "",
    r"(?m)^(?:[ =]{20,}|[ -]{20,})$\n?": "",  # the rules of a table
    r"\s*-- by `[\w-]+`|\s*\*Related issues.*\n.*": "",  # towncrier
    r" {2,}": " ",
}


def quote(text: str) -> str:
    """Invisible characters go first, since removing them later could put a closing tag together."""
    inert = _TAG_START.sub("&lt;", printable(text)).strip("\n")
    return f"<{TAG}>\n{inert}\n</{TAG}>"


def word(text: str) -> str:
    """A name or a version from outside, fit for a heading: it cannot hold a sentence, a line break or a tag."""
    return re.sub(r"[^\w@/.:+*^~=!-]", "", text)[:100]


def on_one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[:limit]} ..."


def without_markup(text: str) -> str:
    """Links, credits and Sphinx's roles cost tokens, and the model can follow none of them."""
    for pattern, replacement in _MARKUP.items():
        text = re.sub(pattern, replacement, text)
    return text
