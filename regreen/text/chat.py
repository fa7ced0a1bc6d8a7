"""Makes outside text inert in a chat message or a mail, whose markup depends on a service that we do not know."""

import re

from regreen.text.terminal import printable

_JOINER = "\u2060"
# A mention, a channel, an address, and a bare domain, which Slack and mail programs turn into a link too.
_TRIGGER = re.compile(r"(?<=@)|(?<=#)(?=[^\W\d])|(?<=:)(?=/)|(?<=\w\.)(?=[^\W\d]{2})|(?<=\d\.)(?=\d+\.\d+\.\d)")
# Escapes differ between services, so markup gives way to look-alikes.
_MARKUP = str.maketrans("<>[]`*~|", "\u2039\u203a()'\u2217\u223c\u00a6")


def plain(text: str) -> str:
    """One line that mentions nobody and links nowhere."""
    return _TRIGGER.sub(_JOINER, " ".join(printable(text).split())).translate(_MARKUP)
