"""Reads the files that people write: settings and scenarios."""

import re
import tomllib
from pathlib import Path
from typing import Any

from regreen.text.redaction import redact
from regreen.values import UserError

MAX_FILE_BYTES = 2_000_000
MAX_KEY_DEPTH = 20

# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"^[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_DEPTH}}}", re.MULTILINE)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, where: str) -> dict[str, Any]:
    # TOML refuses a no-break space, which text from a web page is full of, and a lone CR.
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\N{NO-BREAK SPACE}", " ")
    too_deep = UserError(f"{where} is nested too deeply. Keep it within {MAX_KEY_DEPTH} levels.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise UserError(
            f"{where} is not valid TOML: {redact(str(error))[-200:]}. Set each key once, put text and "
            'repository names in straight quotes (min_age = "3d"), and write true and false in lower case.'
        ) from None
