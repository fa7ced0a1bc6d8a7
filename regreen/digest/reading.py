"""Turns a log's bytes into lines, without ever holding a whole one that is huge."""

import codecs
import io
from collections.abc import Iterator

LONGEST_LINE = 100_000
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell saves output


def lines_of(log: io.BufferedReader) -> Iterator[str]:
    """Of a line that is longer, the start and the end are kept."""
    encoding = "utf-16" if log.peek(2).startswith(_UTF_16) else "utf-8-sig"
    text = io.TextIOWrapper(log, encoding=encoding, errors="replace")
    while line := text.readline(LONGEST_LINE):
        ending = ""
        while not (ending or line).endswith("\n") and (more := text.readline(LONGEST_LINE)):
            ending = (ending + more)[-LONGEST_LINE:]
        yield line + ending
