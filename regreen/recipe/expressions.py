"""The `${{ }}` language of GitHub Actions. What only a real run knows, such as a step's output, is null."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from regreen.packages.tree import mapping

Context = Mapping[str, Any]

MAX_TOKENS = 400
MAX_VALUE_CHARS = 100_000
_TOKEN = re.compile(r"'(?:[^']|'')*+'|-?\d[\d.]*|[A-Za-z_][\w-]*|[=!<>]=|&&|\|\||\S")
_EMBEDDED = re.compile(r"\$\{\{((?:'[^']{0,2000}+'|[^'}$]|\$(?!\{\{))*+)\}\}")
_LITERALS = {"true": True, "false": False, "null": None}


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _as_number(value: object) -> float:
    try:
        return float(value or 0) if isinstance(value, str | float | int | None) else math.nan
    except ValueError:
        return math.nan


def _comparing(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def loosely(left: object, right: object) -> bool:
        if isinstance(left, str) and isinstance(right, str):
            return compare(left.lower(), right.lower())
        return compare(_as_number(left), _as_number(right))

    return loosely


def _contains(whole: object, part: object) -> bool:
    if isinstance(whole, list):
        return any(_comparing(operator.eq)(item, part) for item in whole)
    return as_text(part).lower() in as_text(whole).lower()


def _format(template: object, *values: object) -> str:
    return re.sub(r"\{(\d)\}", lambda slot: as_text(values[int(slot[1])]), as_text(template))[:MAX_VALUE_CHARS]


_OPERATORS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (  # loosest first
    {"||": lambda left, right: left or right},
    {"&&": lambda left, right: left and right},
    {"==": _comparing(operator.eq), "!=": _comparing(operator.ne)},
    {
        "<": _comparing(operator.lt),
        "<=": _comparing(operator.le),
        ">": _comparing(operator.gt),
        ">=": _comparing(operator.ge),
    },
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": _contains,
    "startswith": lambda text, start: as_text(text).lower().startswith(as_text(start).lower()),
    "endswith": lambda text, end: as_text(text).lower().endswith(as_text(end).lower()),
    "format": _format,
    "join": lambda items, glue=",": as_text(glue).join(map(as_text, items)) if isinstance(items, list) else items,
    "fromjson": lambda text: json.loads(as_text(text) or "null"),
    "tojson": json.dumps,
    "hashfiles": lambda *_: "hash",
    "success": lambda: True,
    "always": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}


def _member(owner: object, key: object) -> Any:
    if isinstance(owner, list) and isinstance(key, float):
        return owner[int(key)]
    return next(
        (value for name, value in mapping(owner).items() if as_text(name).lower() == as_text(key).lower()), None
    )


class _Parser:
    def __init__(self, tokens: list[str], context: Context) -> None:
        self.ahead = ["", *reversed(tokens)]
        self.context = dict(context)

    def expression(self, level: int = 0) -> Any:
        if level == len(_OPERATORS):
            return self.operand()
        value = self.expression(level + 1)
        while self.ahead[-1] in _OPERATORS[level]:
            value = _OPERATORS[level][self.ahead.pop()](value, self.expression(level + 1))
        return value

    def operand(self) -> Any:
        if self.takes("!"):
            return not self.operand()
        value = self.atom()
        while self.ahead[-1] in (".", "["):
            value = _member(value, self.ahead.pop() if self.ahead.pop() == "." else self.closed_by("]")[0])
        return value

    def atom(self) -> Any:
        token = self.ahead.pop()
        if token == "(":
            return self.closed_by(")")[0]
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if token[0] in "-0123456789":
            return float(token)
        if self.takes("("):
            return _FUNCTIONS[token.lower()](*self.closed_by(")"))
        return _LITERALS.get(token.lower(), _member(self.context, token))

    def closed_by(self, bracket: str) -> list[Any]:
        values = []
        while not self.takes(bracket):
            values.append(self.expression())
            self.takes(",")
        return values

    def takes(self, token: str) -> bool:
        return self.ahead[-1] == token and bool(self.ahead.pop())


def evaluate(expression: str, context: Context) -> Any:
    """The expression's value; null if it is malformed or longer than MAX_TOKENS."""
    tokens = _TOKEN.findall(expression)
    try:
        return _Parser(tokens, context).expression() if len(tokens) <= MAX_TOKENS else None
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        return None


def interpolate(value: object, context: Context) -> str:
    return _EMBEDDED.sub(lambda found: as_text(evaluate(found[1], context)), as_text(value))[:MAX_VALUE_CHARS]


def resolve(value: object, context: Context) -> Any:
    """Like `interpolate`, but a value that is one whole expression keeps its type, and so does any that is not text."""
    if not isinstance(value, str):
        return value
    whole = _EMBEDDED.fullmatch(value.strip())
    return evaluate(whole[1], context) if whole else interpolate(value, context)


def holds(condition: object, context: Context) -> bool:
    """Whether an `if:` lets its step run. It is an expression with or without the braces."""
    if isinstance(condition, str) and "${{" not in condition:
        return bool(evaluate(condition, context))
    return condition is None or bool(resolve(condition, context))
