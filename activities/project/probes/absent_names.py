"""Says which of some names an installed package lacks: `python absent_names.py QUESTION ANSWER`.

It runs in the sandbox, on the project's own Python, which may be an old one. A name that cannot be judged is in
neither list of the answer.
"""

import importlib
import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any


def look_up(dotted: str) -> "tuple[Any, str]":
    """The object, or else the first part of the name that is missing."""
    parts = dotted.split(".")
    found = None
    for end, part in enumerate(parts, 1):
        path = ".".join(parts[:end])
        try:
            if end > 1:
                found = getattr(found, part)
                continue
        except (AttributeError, ImportError):
            if not hasattr(found, "__path__"):
                return None, path
        try:
            found = importlib.import_module(path)
        except ModuleNotFoundError as error:
            if error.name != path:
                raise
            return None, path
    return found, ""


def refuses(function: Any, keyword: str) -> bool:
    """A class may hand `**kwargs` on to its bases, and anything may take a keyword out of them by name."""
    steps = [function]
    if inspect.isclass(function):
        if type(function).__call__ is not type.__call__ or function.__new__ is not object.__new__:
            return False
        steps = [vars(base)["__init__"] for base in function.__mro__[:-1] if "__init__" in vars(base)]
    for step in steps:
        parameters = inspect.signature(step, follow_wrapped=False).parameters
        if keyword in parameters:
            return False
        rest = [name for name, each in parameters.items() if each.kind is each.VAR_KEYWORD]
        if not rest:
            return True
        source = inspect.getsource(step.__code__)
        if source.count(rest[0]) != source.count("**" + rest[0]) or "__init__(" not in source.partition("\n")[2]:
            return False
    return False


def main(question: str, answer: str) -> None:
    present: list[dict[str, str]] = []
    absent: list[dict[str, str]] = []
    for name in json.loads(Path(question).read_text()):
        try:
            found, missing = look_up(name["name"])
            if missing:
                absent.append({"name": missing})
            else:
                (absent if name["keyword"] and refuses(found, name["keyword"]) else present).append(name)
        except BaseException:  # importing a package can do anything, even exit
            continue
    Path(answer).write_text(json.dumps({"present": present, "absent": absent}))


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # without waiting for threads that an import has started
