"""What a failure's digest points at: places in the repository, names, and other packages."""

import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from regreen.packages.files import name_of
from regreen.text.patterns import any_of

# `a.py:12`, `File "a.py", line 12`, `a.ts(12,3)`, `A.java:[12,3]`, or a path with no line
_MENTION = re.compile(r"(?<![\w@./+-])([\w@./+-]{1,400}+)(?:(?::\[?|\", line |\()(\d{1,7}))?")
_FRAME_BELOW_ITS_ERROR = re.compile(r"\s*(?:at |--> |\u276f )")
_ERROR_LINE = any_of(
    r"^\W{0,3}E {2,}|^[\w.]*Warning: ",  # pytest's mark, and a warning raised as an error
    r"^\s*(?:Cannot find module |expect\(.*\)\.|thrown: )",  # Jest
    r"(?:Error|Exception)\b|(?i:\berror\b|\bundefined\b|\bpanic)",
)
_MAX_FINDINGS = 500
_FINDING = re.compile(
    r"^(?: *--> |\[ERROR\] |##\[error\])?[\w@./+-]{1,400}+(?:[:(]\[?\d+[:,]\d+|:\d+(?=: error))", re.MULTILINE
)
_WARNINGS = re.compile(r"^=+ warnings summary.*\n((?:(?!={3}|!{3}|\d+ \w+.* in \d).*\n)*)", re.MULTILINE)
_NAME = r"[A-Za-z_$][\w$]{1,60}+(?:\.[A-Za-z_$][\w$]{0,60}+){0,8}+"
_BLAMED = any_of(
    rf"[`'\"]({_NAME})(?:\(\))?[`'\"]",  # quoted
    rf"(?<![\w$.])({_NAME})\(\)",  # `load() got an unexpected argument`
    rf"(?<![\w$.])({_NAME})\)? (?:is|are|was|has been) (?:not an? |not defined|removed|deprecated|no longer)",
    rf"(?:undefined|symbol: +\w+|AttributeError):? ({_NAME})(?:\s*$|\()",  # Go, Java, a bare AttributeError
)
# Where something was looked for, as opposed to what was not found.
_SETTING = any_of(
    r"'(?:str|bytes|int|float|list|tuple|dict|set|NoneType)' object .*",  # a built-in type never lost an attribute
    r"'[\w.]+' (?:object )?has no|(?:from|test module|on type) '[^']*'",
    r"Did you mean.*",
    r"[\w.]+\(\)(?= got an unexpected keyword)",
)
_ABSENT = any_of(
    r"module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'",
    r"cannot import name '(?P<imported>\w+)' from '(?P<source>[\w.]+)'",
    r"No module named '(?P<module>[\w.]+)'",
)
_REFUSED_CALL = re.compile(
    r"([\w.]{1,200})\(\) (?:got an unexpected keyword argument '(\w+)'|missing \d+ required|takes .{1,40} argument)"
)
_CLASS_AT_FAULT = re.compile(r"'(\w+)' object has no attribute|type object '(\w+)' has no attribute")
_EXPECTATION = re.compile(r"\bassert\b|^\s*expect\(|AssertionError|^\W{0,3}E {2,}[-+?]")
_JARGON = re.compile(r"(?<![\w/.-])[A-Za-z]{2,20}+(?:[-_/][A-Za-z]{2,20}+){1,3}+(?![\w/]|\.\w)")
_PACKAGE_FOLDER = re.compile(r"(?:site-packages|node_modules)/((?:@[\w.-]+/)?[A-Za-z][\w-]*)")
_WINDOWS_PATH = re.compile(r"(?<![\w@.+\\-])(?:[\w@.+-]{1,200}+:?\\{1,2}){1,40}+[\w@.+-]{1,200}\.[A-Za-z]")
_EVERYDAY = {*keyword.kwlist, "str", "int", "bytes", "list", "dict", "tuple", "bool", "float", "NoneType", "object"}
_EVERYDAY |= {"string", "number", "boolean", "undefined", "null", "any", "self", "this", "type", "__init__"}


class Place(NamedTuple):
    path: str
    line: int = 0  # 0 for the file as a whole


def with_forward_slashes(failure: str) -> str:
    """A log from Windows, with its paths as git spells them."""
    return _WINDOWS_PATH.sub(lambda path: re.sub(r"\\+", "/", path[0]), failure)


def without_warnings(failure: str) -> str:
    """Most warnings were there before the update, and their places would draw the eye from the error's."""
    return _WARNINGS.sub("", failure)


def warnings_in(failure: str) -> list[str]:
    """Each message once. They often foretell the next failure."""
    said = re.findall(r"(?m)(?:\.py:\d+: \w+: |^ +\* )(.*?)(?: \[x\d+\])?$", "".join(_WARNINGS.findall(failure)))
    return [message[:200] for message in dict.fromkeys(said) if "escape sequence" not in message]


def places_in(failure: str, paths: Iterable[str]) -> list[Place]:
    """The repository's files that the failure mentions, however their paths are spelt; nearest to an error first."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[name_of(path)].append(path)
    lines = without_warnings(failure).split("\n")
    errors = [number for number, line in enumerate(lines) if _ERROR_LINE.search(line)]
    distances: dict[Place, int] = {}
    for number, line in enumerate(lines):
        for written, line_number in _MENTION.findall(line):
            mention = written.rstrip(".")
            if ("." in mention or line_number) and (file := _resolve(mention, by_name.get(name_of(mention), []))):
                direction = -1 if _FRAME_BELOW_ITS_ERROR.match(line) else 1
                gaps = [gap for error in errors if (gap := (error - number) * direction) >= 0]
                place = Place(file, int(line_number or 0))
                distances[place] = min([*gaps, distances.get(place, len(lines))])
    return sorted(distances, key=distances.__getitem__)


def with_paths(lines: Iterable[str]) -> Iterator[str]:
    """ESLint names a file once, above its findings."""
    path = ""
    for line in lines:
        if finding := path and re.match(r" +(\d+:\d+) +(error|warning) +(.*)", line):
            yield f"{path}:{finding[1]}: {finding[2]}: {' '.join(finding[3].split())}"
        else:
            path = line if re.fullmatch(r"[\w./@-]+\.\w+", line) else ""
            yield line


def findings_in(failure: str, paths: Iterable[str]) -> list[Place]:
    """The places that a compiler or a linter flags. Unlike the frames of a traceback, each needs an edit of its own."""
    findings = _FINDING.findall("\n".join(with_paths(failure.splitlines())))[:_MAX_FINDINGS]
    return [place for place in places_in("\n".join(findings), paths) if place.line]


def _resolve(mention: str, namesakes: list[str]) -> str | None:
    if "node_modules/" in mention:
        return None
    # A project can be installed as a copy, and then its own files show under site-packages.
    _, installed, relative = mention.rpartition("site-packages/")
    relative = "/" + re.sub(r"^(?:\.{0,2}/)+", "", relative)
    whole = [path for path in namesakes if relative.endswith(f"/{path}") and not installed]
    partial = [path for path in namesakes if f"/{path}".endswith(relative) and "site-packages/" not in path]
    return max(whole, key=len, default=None) or min(partial, key=len, default=None)


def error_lines(failure: str) -> list[str]:
    lines = without_warnings(failure).splitlines()
    return list(dict.fromkeys(line.strip() for line in lines if _ERROR_LINE.search(line)))


def is_expectation(error: str) -> bool:
    """A failed comparison quotes data, not names."""
    return bool(_EXPECTATION.search(error))


def _complaints(failure: str) -> list[str]:
    return [line for line in error_lines(failure) if not is_expectation(line)]


def names_in(failure: str) -> list[str]:
    """The identifiers that errors blame, without their dotted prefixes."""
    found = (groups for line in _complaints(failure) for groups in _BLAMED.findall(_SETTING.sub("", line)))
    names = ("".join(groups).rpartition(".")[2] for groups in found)
    return list(dict.fromkeys(name for name in names if len(name) > 1 and name not in _EVERYDAY))


def is_ordinary(name: str) -> bool:
    """Whether a name could just as well be a word in a sentence."""
    return name.isalpha() and name[1:].islower()


def jargon_in(failure: str) -> list[str]:
    """Compounds such as `js/regexp` or `no-unused-vars`: they name no code, but a changelog may know them."""
    return list(dict.fromkeys(word for line in _complaints(failure) for word in _JARGON.findall(line)))


def absent_in(failure: str) -> list[str]:
    """The dotted names that Python could not find, whoever asked for them."""
    names = (
        found["module"] or f"{found['owner'] or found['source']}.{found['name'] or found['imported']}"
        for found in _ABSENT.finditer(failure)
    )
    return list(dict.fromkeys(names))


def classes_in(failure: str) -> list[str]:
    """Classes that lack an attribute. The repository may get their instances without ever naming them."""
    names = ("".join(groups) for groups in _CLASS_AT_FAULT.findall(failure))
    return list(dict.fromkeys(name for name in names if name not in _EVERYDAY))


def packages_in(failure: str) -> list[str]:
    """The installed packages that a traceback passes through."""
    return list(dict.fromkeys(_PACKAGE_FOLDER.findall(without_warnings(failure))))


def refused_calls(failure: str) -> list[tuple[str, str]]:
    """Each function that would not take its arguments, as Python spells it, with the keyword if one was to blame."""
    return list(dict.fromkeys(_REFUSED_CALL.findall(failure)))
