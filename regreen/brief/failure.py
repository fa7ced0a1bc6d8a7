"""What a failure's digest points at: places in the repository, and names."""

import keyword
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from regreen.files import name_of

# `a.py:12`, `File "a.py", line 12`, `a.ts(12,3)`, `A.java:[12,3]`, or a path with no line
_MENTION = re.compile(r"(?<![\w@./+-])([\w@./+-]{1,400}+)(?:(?::\[?|\", line |\()(\d{1,7}))?")
_ERROR_LINE = re.compile(r"^\W{0,3}E {2,}|(?:Error|Exception|Warning)\b|(?i:\berror\b|\bundefined\b|\bpanic)")
_NAME = r"[A-Za-z_$][\w$]{1,60}+(?:\.[A-Za-z_$][\w$]{0,60}+){0,8}+"
_BLAMED = re.compile(
    rf"[`'\"]({_NAME})(?:\(\))?[`'\"]"
    rf"|(?<![\w$.])({_NAME})(?:\(\)|\)? (?:is|are|was|has been) (?:not an? |not defined|removed|deprecated|no longer))"
    rf"|(?:undefined|symbol: +\w+|AttributeError):? ({_NAME})(?:\s*$|\()"
)
_CLASS_AT_FAULT = re.compile(r"'(\w+)' object has no attribute|type object '(\w+)' has no attribute")
_EXPECTATION = re.compile(r"\bassert\b|AssertionError|^\W{0,3}E {2,}[-+?]")
_EVERYDAY = {*keyword.kwlist, "str", "int", "bytes", "list", "dict", "tuple", "bool", "float", "NoneType", "object"}
_EVERYDAY |= {"string", "number", "boolean", "undefined", "null", "any", "self", "this", "type", "__init__"}


class Place(NamedTuple):
    path: str
    line: int = 0  # 0 for the file as a whole


def places_in(failure: str, paths: Iterable[str]) -> list[Place]:
    """The repository's files that the failure mentions, however the tool spelt their paths."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[name_of(path)].append(path)
    places = []
    for written, line in _MENTION.findall(failure):
        mention = written.rstrip(".")
        if ("." in mention or line) and (path := _resolve(mention, by_name.get(name_of(mention), []))):
            places.append(Place(path, int(line or 0)))
    return list(dict.fromkeys(places))


def _resolve(mention: str, namesakes: list[str]) -> str | None:
    if "node_modules/" in mention:
        return None
    # A project can be installed as a copy, and then its own files show under site-packages.
    _, installed, relative = mention.rpartition("site-packages/")
    relative = "/" + re.sub(r"^(?:\.{0,2}/)+", "", relative)
    whole = [path for path in namesakes if relative.endswith(f"/{path}") and not installed]
    partial = [path for path in namesakes if f"/{path}".endswith(relative)]
    return max(whole, key=len, default=None) or min(partial, key=len, default=None)


def error_lines(failure: str) -> list[str]:
    return list(dict.fromkeys(line.strip() for line in failure.splitlines() if _ERROR_LINE.search(line)))


def names_in(failure: str) -> list[str]:
    """The identifiers that errors blame, without their dotted prefixes. A failed comparison quotes data, not names."""
    lines = [line for line in error_lines(failure) if not _EXPECTATION.search(line)]
    names = ("".join(groups).rpartition(".")[2] for line in lines for groups in _BLAMED.findall(line))
    return list(dict.fromkeys(name for name in names if len(name) > 1 and name not in _EVERYDAY))


def classes_in(failure: str) -> list[str]:
    """Classes that lack an attribute. The repository may get their instances without ever naming them."""
    names = ("".join(groups) for groups in _CLASS_AT_FAULT.findall(failure))
    return list(dict.fromkeys(name for name in names if name not in _EVERYDAY))
