"""What a change to a Python function's parameters means for its callers."""

import re
from collections.abc import Collection
from itertools import groupby

import griffe

from regreen.brief.quoting import on_one_line

_STARS: dict[griffe.ParameterKind | None, str] = {
    griffe.ParameterKind.var_positional: "*",
    griffe.ParameterKind.var_keyword: "**",
}
_LONGEST = 160
_LITERAL = re.compile(r"True|False|-?[\d.]+|b?['\"].*")


def spell(function: griffe.Function, telling: Collection[str] = ()) -> str:
    """A long one is cut down to the `telling` parameters and the first."""
    words: dict[str, str] = {}
    for item in _parameters(function):
        if item.kind is griffe.ParameterKind.keyword_only and not any(word.startswith("*") for word in words.values()):
            words["*"] = "*"
        default = "" if item.required or item.kind in _STARS else f"={on_one_line(str(item.default), 40)}"
        words[item.name] = f"{_STARS.get(item.kind, '')}{item.name}{default}"
    if len(", ".join(words.values())) > _LONGEST:
        kept = {*telling, "*", *list(words)[: 1 if telling else 8]}
        runs = groupby(words, key=kept.__contains__)
        words = {
            name: words[name] if is_kept else "..."
            for is_kept, run in runs
            for name in list(run)[: None if is_kept else 1]
        }
    return f"({', '.join(words.values())})" + (
        f" -> {on_one_line(str(function.returns), 80)}" if function.returns else ""
    )


def differences(old: griffe.Function, new: griffe.Function, keywords: Collection[str]) -> set[str]:
    """The parameters to show: the first that came or went, those that a caller passes, and those with a new default."""
    came, went = ([name for name in names_of(a) if name not in names_of(b)] for a, b in ((new, old), (old, new)))
    return {*came[:8], *went[:4], *lost(old, new, keywords), *newly_required(old, new), *new_defaults(old, new)}


def names_of(function: griffe.Function) -> list[str]:
    return [item.name for item in _parameters(function)]


def lost(old: griffe.Function, new: griffe.Function, keywords: Collection[str]) -> list[str]:
    """Which of the keywords that a caller passes are gone. `**kwargs` may take one still, and ignore it."""
    return [name for name in _named(old) if name in keywords and name not in _named(new)]


def newly_required(old: griffe.Function, new: griffe.Function) -> list[str]:
    """Nothing for a mere renaming, or where `*args` used to hide what was required."""
    before, after = ([name for name, item in _named(each).items() if item.required] for each in (old, new))
    takes_any = any(item.kind is griffe.ParameterKind.var_positional for item in old.parameters)
    return [name for name in after if name not in before] if len(after) > len(before) and not takes_any else []


def new_defaults(old: griffe.Function, new: griffe.Function) -> list[str]:
    """Only from one plain value to another: None and sentinels come and go without a change in behaviour."""
    after = _named(new)
    pairs = [(name, str(item.default), str(after[name].default)) for name, item in _named(old).items() if name in after]
    return [name for name, was, now in pairs if was != now and _LITERAL.fullmatch(was) and _LITERAL.fullmatch(now)]


def _parameters(function: griffe.Function) -> list[griffe.Parameter]:
    return [item for item in function.parameters if item.name not in ("self", "cls")]


def _named(function: griffe.Function) -> dict[str, griffe.Parameter]:
    return {item.name: item for item in _parameters(function) if item.kind not in _STARS}
