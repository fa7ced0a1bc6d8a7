"""Turns a log's bytes into printable lines of bounded length, without ever holding a whole one that is huge."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

from regreen.text.patterns import any_of
from regreen.text.redaction import KEY_START, MASK, redact
from regreen.text.terminal import printable

# `gh run view --log` puts the job and step before the stamp, and writes the escape character as `^[`.
_STAMP = re.compile(r"(?:[^\t]{1,200}\t[^\t]{1,200}\t)?\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?: |$)")
_SPELT_COLOUR = re.compile(r"\^\[\[[0-9;?]{0,64}[A-Za-z]")
_KEY_BODY = any_of(
    r"(?:^|\s)[A-Za-z0-9+/=]{16,}+\W{0,3}$",
    r"^\s*[\w+/]*=$|-----END ",  # its short last line, and its end
    r"(?:Proc-Type|DEK-Info): |^$",  # the headers of an encrypted key
)
_LONGEST_SECRET = 2_000
LONGEST_LINE = 100_000
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell saves output


def clean(lines: Iterable[str]) -> Iterator[str]:
    """Drops stamps, colours and the bodies of private keys. Secrets within one line are left to `redact`."""
    in_key = False
    for raw in lines:
        stamp = _STAMP.match(raw)
        line = (raw[stamp.end() :] if stamp else raw).rstrip()
        if "^[" in line:
            line = _SPELT_COLOUR.sub("", line).rstrip()
        if not line.isprintable():
            line = printable(line).rstrip()
        if in_key and _KEY_BODY.search(line):
            in_key = "-----END " not in line
            continue
        in_key = "PRIVATE KEY" in line and bool(KEY_START.search(line)) and "-----END " not in line
        yield KEY_START.sub(MASK, redact(line)) if in_key else line


def shorten(line: str, limit: int) -> str:
    """Redacts before it cuts, since half a token would no longer be recognised."""
    reach = limit + _LONGEST_SECRET
    line = redact(line if len(line) <= 2 * reach else f"{line[:reach]} {line[-reach:]}")
    tail = limit // 4
    return line if len(line) <= limit else f"{line[: limit - tail - 5]} ... {line[-tail:]}"


def lines_of(log: io.BufferedReader) -> Iterator[str]:
    """Of a line that is longer, the start and the end are kept."""
    encoding = "utf-16" if log.peek(2).startswith(_UTF_16) else "utf-8-sig"
    text = io.TextIOWrapper(log, encoding=encoding, errors="replace")
    while line := text.readline(LONGEST_LINE):
        ending = ""
        while not (ending or line).endswith("\n") and (more := text.readline(LONGEST_LINE)):
            ending = (ending + more)[-LONGEST_LINE:]
        yield line + ending
