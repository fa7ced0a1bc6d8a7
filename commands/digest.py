"""`digest LOG`: what the model would see of a CI log."""

import json
import sys

from regreen.digest.cleaning import lines_of
from regreen.digest.log import LIMIT, digest
from regreen.values import UserError

_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b")  # zip, as GitHub offers a run's logs, and gzip


def print_digest(log: str, *, as_json: bool) -> None:
    try:
        with open(sys.stdin.fileno() if log == "-" else log, "rb") as stream:  # noqa: PTH123
            if stream.peek().startswith(_ARCHIVES):
                raise UserError(f"{log} is an archive. Unpack it, and give the failed job's log.")
            text = digest(lines_of(stream), LIMIT - len("\n"))
    except OSError as error:
        raise UserError(f"Cannot read {log}: {error.strerror}. Give a log file, or - for standard input.") from None
    print(json.dumps({"digest": text, "characters": len(text)}, indent=2) if as_json else text)
