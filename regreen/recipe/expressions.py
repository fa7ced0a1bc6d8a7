"""The `${{ }}` language of GitHub Actions. What only a real run knows, such as a step's output, is `Unknown`."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from shlex import quote
from typing import Any

from regreen.packages.tree import mapping

Context = Mapping[str, Any]

MAX_TOKENS = 400
MAX_VALUE_CHARS = 100_000
_TOKEN = re.compile(r"'(?:[^']|'')*+'|-?\d[\d.]*|[A-Za-z_][\w-]*|[=!<>]=|&&|\|\||\S")
_EMBEDDED = re.compile(r"\$\{\{((?:'[^']{0,2000}+'|[^'}$]|\$(?!\{\{))*+)\}\}")
_LITERALS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Unknown:
    """Neither true nor false. It spreads through an expression, unless the known part settles the result."""

    text: str = ""  # what stands for it in a command
    test: str = ""  # a shell test of its truth, if the steps before it will have worked it out


class PartlyKnown(dict[str, Any]):
    """A table whose other members are unknown rather than null."""

    def __init__(self, known: Context | None = None, other: Callable[[str], object] = lambda _: Unknown()) -> None:
        super().__init__(known or {})
        self.other = other


class _Filtered(list[Any]):
    """What `*` selects. A member of it is that member of each item."""


def variable(name: str) -> Unknown:
    """A value that the shell will have."""
    return Unknown(f"${{{name}}}", f'[ -n "${{{name}}}" ]')


def as_text(value: object) -> str:
    if isinstance(value, Unknown):
        return value.text
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else value if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    return json.dumps(value, default=as_text)


def _as_number(value: object) -> float:
    try:
        return float(value or 0) if isinstance(value, str | float | int | None) else math.nan
    except ValueError:
        return math.nan


def _comparing(compare: Callable[[Any, Any], bool], in_shell: str = "") -> Callable[[Any, Any], bool | Unknown]:
    def loosely(left: object, right: object) -> bool | Unknown:
        if unknown := [side for side in (left, right) if isinstance(side, Unknown)]:
            words = (f'"{side.text}"' if isinstance(side, Unknown) else quote(as_text(side)) for side in (left, right))
            can_test = in_shell and all(side.text and side.test for side in unknown)
            return Unknown(test=f"[ {f' {in_shell} '.join(words)} ]" if can_test else "")
        if isinstance(left, str) and isinstance(right, str):
            return compare(left.lower(), right.lower())
        return compare(_as_number(left), _as_number(right))

    return loosely


def _both(left: Any, right: Any) -> Any:
    if not isinstance(left, Unknown):
        return left and right
    return _joined(left, "&&", right) if isinstance(right, Unknown) else right and Unknown(test=left.test)


def _either(left: Any, right: Any) -> Any:
    if not isinstance(left, Unknown):
        return left or right
    return _joined(left, "||", right) if isinstance(right, Unknown) else right or left


def _joined(left: Unknown, sign: str, right: Unknown) -> Unknown:
    return Unknown(test=left.test and right.test and f"{{ {left.test} {sign} {right.test}; }}")


def _negated(value: object) -> bool | Unknown:
    return Unknown(test=value.test and f"{{ ! {value.test}; }}") if isinstance(value, Unknown) else not value


def _case(*values: Any) -> Any:
    pairs = zip(values[:-1:2], values[1::2], strict=True)
    return next((value for condition, value in pairs if condition is True), values[-1])


def _contains(whole: object, part: object) -> bool:
    if isinstance(whole, list):
        return any(_comparing(operator.eq)(item, part) is True for item in whole)
    return as_text(part).lower() in as_text(whole).lower()


def _format(template: object, *values: object) -> str:
    return re.sub(r"\{(\d)\}", lambda slot: as_text(values[int(slot[1])]), as_text(template))[:MAX_VALUE_CHARS]


_OPERATORS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (  # loosest first
    {"||": _either},
    {"&&": _both},
    {"==": _comparing(operator.eq, "="), "!=": _comparing(operator.ne, "!=")},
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
    "tojson": _as_json,
    "case": _case,
    "hashfiles": lambda *_: "hash",
    "success": lambda: True,
    "always": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}


def _member(owner: object, key: object) -> Any:
    if isinstance(owner, Unknown):
        return Unknown()
    if isinstance(owner, list) and isinstance(key, float):
        return owner[int(key)]
    if isinstance(owner, _Filtered):
        return _Filtered(_member(item, key) for item in owner)
    if key == "*":
        return _Filtered(owner if isinstance(owner, list) else mapping(owner).values())
    for name, value in mapping(owner).items():
        if as_text(name).lower() == as_text(key).lower():
            return value
    return owner.other(as_text(key)) if isinstance(owner, PartlyKnown) else None


class _Parser:
    def __init__(self, tokens: list[str], context: Context, guesses: bool) -> None:
        self.guesses = guesses
        self.ahead = ["", *reversed(tokens)]
        self.context = dict(context)

    def expression(self, level: int = 0) -> Any:
        if level == len(_OPERATORS):
            return self.operand()
        value = self.expression(level + 1)
        while self.ahead[-1] in _OPERATORS[level]:
            sign, right = self.ahead.pop(), self.expression(level + 1)
            is_open = sign == "||" and isinstance(value, Unknown) and right is not True and not self.guesses
            value = Unknown() if is_open else _OPERATORS[level][sign](value, right)
        return value

    def operand(self) -> Any:
        if self.takes("!"):
            return _negated(self.operand())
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
            return self.call(token.lower(), self.closed_by(")"))
        return _LITERALS.get(token.lower(), _member(self.context, token))

    def call(self, name: str, values: list[Any]) -> Any:
        """The context may supply `hashFiles`, which depends on the repository."""
        is_guessed = self.guesses and name in ("format", "case")
        if not is_guessed and any(isinstance(value, Unknown) for value in values):
            return Unknown()
        return (_member(self.context, name) or _FUNCTIONS[name])(*values)

    def closed_by(self, bracket: str) -> list[Any]:
        values = []
        while not self.takes(bracket):
            values.append(self.expression())
            self.takes(",")
        return values

    def takes(self, token: str) -> bool:
        return self.ahead[-1] == token and bool(self.ahead.pop())


def evaluate(expression: str, context: Context, *, guesses: bool = True) -> Any:
    """The expression's value; null if it is malformed or longer than MAX_TOKENS.

    With `guesses`, what is unknown gives way to its fallback, as in `vars.PYTHON || '3.12'`.
    """
    tokens = _TOKEN.findall(expression)
    try:
        return _Parser(tokens, context, guesses).expression() if len(tokens) <= MAX_TOKENS else None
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


def truth_of(condition: object, context: Context) -> bool | Unknown:
    """Whether an `if:` lets its step run. It is an expression with or without the braces."""
    is_bare = isinstance(condition, str) and "${{" not in condition
    value = evaluate(as_text(condition), context) if is_bare else resolve(condition, context)
    return value if isinstance(value, Unknown) else condition is None or bool(value)


def holds(condition: object, context: Context) -> bool:
    return truth_of(condition, context) is True


def texts(table: object, context: Context) -> dict[str, str]:
    return {as_text(name): interpolate(text, context) for name, text in mapping(table).items()}
