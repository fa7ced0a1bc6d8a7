"""Lists the callables whose keyword was renamed like a given one's: `python keyword_siblings.py QUESTION ANSWER`.

It runs in the sandbox, on the project's own Python, which may be an old one.
"""

import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))
from absent_names import look_up  # type: ignore[import-not-found]

sys.path.pop(0)


def keywords_of(function: Any) -> "set[str]":
    """A class may hand `**kwargs` on to its bases."""
    steps = [function]
    if inspect.isclass(function):
        steps = [vars(base)["__init__"] for base in function.__mro__[:-1] if "__init__" in vars(base)]
    found: set[str] = set()
    for step in steps:
        parameters = inspect.signature(step).parameters
        found.update(parameters)
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            break
    return found


def siblings(callee: "list[str]", old: str, new: str) -> "list[list[str]]":
    """The callee by each of its names, and then what is beside it, in the module that defines it, and at the top."""
    function, package = look_up(".".join(callee))[0], callee[0]
    modules = {place: module for place, module in list(sys.modules.items()) if place.split(".")[0] == package}
    found = [
        [*place.split("."), name]
        for place, module in modules.items()
        for name, value in list(vars(module).items())
        if value is function and [*place.split("."), name] != callee
    ]
    home = str(getattr(function, "__module__", ""))
    for place in dict.fromkeys([".".join(callee[:-1]), home if home in modules else "", package]):
        for name, value in list(vars(look_up(place)[0]).items()) if place else ():
            try:
                if not name.startswith("_") and keywords_of(value) & {old, new} == {new}:
                    found.append([*place.split("."), name])
            except (TypeError, ValueError):  # it has no signature
                continue
    return found


def main(question: str, answer: str) -> None:
    answers = []
    for rule in json.loads(Path(question).read_text()):
        try:
            answers.append(siblings(rule["new"], rule["old_keyword"], rule["new_keyword"]))
        except BaseException:  # importing a package can do anything, even exit
            answers.append([])
    Path(answer).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # without waiting for threads that an import has started
