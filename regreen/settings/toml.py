"""Parses the TOML that people write: settings and scenarios."""

import re
import tomllib
from typing import Any

from regreen.text.redaction import redact
from regreen.values import UserError

MAX_KEY_DEPTH = 20

# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"^[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_DEPTH}}}", re.MULTILINE)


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
