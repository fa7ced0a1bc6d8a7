"""`digest LOG`: what the model would see of a CI log."""

import json
import sys
from collections.abc import Iterator
from typing import TextIO

from regreen.digest.log import LIMIT, digest
from regreen.values import UserError

_LONGEST_LINE = 1_000_000
_PACKED = ("PK\x03\x04", "\x1f\ufffd\x08")  # zip and gzip, once read as text


def print_digest(log: str, *, as_json: bool) -> None:
    try:
        with open(sys.stdin.fileno() if log == "-" else log, encoding="utf-8-sig", errors="replace") as stream:  # noqa: PTH123
            text = digest(_read_lines(stream, log), LIMIT - len("\n"))
    except OSError as error:
        raise UserError(f"Cannot read {log}: {error.strerror}. Give a log file, or - for standard input.") from None
    print(json.dumps({"digest": text, "characters": len(text)}, indent=2) if as_json else text)


def _read_lines(stream: TextIO, log: str) -> Iterator[str]:
    """Of an endless line, only the start is kept."""
    line = stream.readline(_LONGEST_LINE)
    if line.startswith(_PACKED):
        raise UserError(f"{log} is an archive. Unpack it, and give the failed job's log.")
    if "\0" in line[:8]:
        raise UserError(f"{log} is not UTF-8 text. If it was saved as UTF-16, save it as UTF-8.")
    while line:
        yield line
        while line and not line.endswith("\n"):
            line = stream.readline(_LONGEST_LINE)
        line = stream.readline(_LONGEST_LINE)
