"""Our GraphQL documents. They live in files, so that a test can hold every one against GitHub's schema."""

import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("queries")
_FRAGMENT = re.compile(r"^fragment (\w+) .*?^}\n", re.MULTILINE | re.DOTALL)
_SPREAD = re.compile(r"\.\.\.(\w+)")


@cache
def document(name: str) -> str:
    """The text of `queries/NAME.graphql` with the fragments that it uses; GitHub refuses unused ones."""
    unused = {found[1]: found[0] for found in _FRAGMENT.finditer(_read("fragments"))}
    text = _read(name)
    while wanted := sorted(unused.keys() & _SPREAD.findall(text)):
        text += "".join(unused.pop(fragment) for fragment in wanted)
    return text


def without_optional(text: str, complaint: str) -> str:
    """Drops the lines marked optional whose field GitHub's complaint names."""
    named = set(re.findall(r"Field '(\w+)' doesn't exist", complaint))
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if not (line.endswith("# optional\n") and named & set(line.split())))


def _read(name: str) -> str:
    return (FOLDER / f"{name}.graphql").read_text(encoding="utf-8")
