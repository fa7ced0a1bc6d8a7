"""Checks what people wrote against a model. No message quotes a value, since any value could be a secret."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from regreen.text.redaction import redact
from regreen.values import UserError

_Model = TypeVar("_Model", bound=BaseModel)
AS_WRITTEN = "as written"  # the context of a check that a value stored in a history is spared
_MAX_COMPLAINTS = 5
# A comma inside parentheses belongs to a check's name: `test (3.11, ubuntu-latest)`.
_LIST_ITEM = re.compile(r"(?:\([^()\n]*\)|[^,\n])+")
_ADVICE = {
    "bool": "must be true or false",
    "int": "must be a whole number, such as 3 or 2_000_000",
    "string_type": "must be text, in quotes",
    "path": "must be a path, in quotes",
    "tuple": 'must be a list, such as ["a", "b"]',
    "list": 'must be a list, such as ["a", "b"]',
    "dict": "must be a table",
    "model": "must be a table",
    "time_delta": "must be a duration, such as 90s, 15m, 12h or 3d",
    "missing": "is missing",
}


def field_name(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)), None)


def not_known(key: str, known: Iterable[str]) -> str:
    """The complaint about a misspelt key, with the likely spelling."""
    spellings = {field_name(name): name for name in known}
    guess = closest(field_name(key), spellings)
    advice = f"Did you mean {spellings[guess]}?" if guess else f"Choose from {', '.join(sorted(spellings.values()))}."
    return f"{redact(key)[:100]!r} is not known. {advice}"


def validate(model: type[_Model], data: object, where: str, spelling: Mapping[str, str] = {}) -> _Model:
    """`spelling` gives the name under which the user wrote a field, where that differs."""
    try:
        return model.model_validate(data, context=AS_WRITTEN)
    except ValidationError as error:
        complaints = [_complaint(model, detail, spelling) for detail in error.errors()[:_MAX_COMPLAINTS]]
        raise UserError(f"{where}: {' '.join(complaints)}") from None


def by_field(written: Mapping[str, Any], known: Iterable[str], where: str) -> dict[str, Any]:
    """Forgives letter case and hyphens in keys, and refuses unknown and repeated ones."""
    names = list(known)
    values: dict[str, Any] = {}
    for key, value in written.items():
        name = field_name(key)
        if name not in names:
            raise UserError(f"{where}: {not_known(key, names)}")
        if name in values:
            raise UserError(f"{where}: {name} is set twice. Remove one.")
        values[name] = value
    return values


def read_fields(model: type[_Model], values: Mapping[str, Any], where: str, spelling: Mapping[str, str] = {}) -> _Model:
    """Validates those of `values` that are fields of `model`, as they are typed in a shell or a file."""
    fields = model.model_fields
    tidy = {name: _tidied(value, fields[name].annotation) for name, value in values.items() if name in fields}
    return validate(model, tidy, where, spelling)


def _tidied(value: object, annotation: object) -> object:
    if get_origin(annotation) is tuple:
        items = _split(value) if isinstance(value, str) else value
        if not isinstance(items, list | tuple):
            return items
        return [item for item in (_plain(item) if isinstance(item, str) else item for item in items) if item != ""]
    if isinstance(value, bool) and int in (annotation, *get_args(annotation)):
        return str(value)  # pydantic would read `true` as 1
    if not isinstance(value, str):
        return value
    text = _plain(value)
    return text.lower() if get_origin(annotation) is Literal else text


def _plain(text: str) -> str:
    """A check's name or a command that was copied from a web page can hold no-break spaces."""
    return text.replace("\N{NO-BREAK SPACE}", " ").strip()


def _split(text: str) -> object:
    if not text.lstrip().startswith("["):
        return _LIST_ITEM.findall(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _complaint(model: type[BaseModel], detail: ErrorDetails, spelling: Mapping[str, str]) -> str:
    kind, location = detail["type"], detail["loc"]
    if kind == "extra_forbidden":
        table = f"in {_place(location[:-1], spelling)}, " if location[:-1] else ""
        return table + not_known(str(location[-1]), _keys_at(model, location[:-1]))
    pydantics = re.sub(r"^\w+ should", "must", detail["msg"].removeprefix("Value error, "))
    advice = next((advice for prefix, advice in _ADVICE.items() if kind.startswith(prefix)), pydantics)
    return f"{_place(location, spelling)} {advice.rstrip('.')}.".lstrip()


def _place(location: tuple[int | str, ...], spelling: Mapping[str, str]) -> str:
    steps = (f" #{step + 1}" if isinstance(step, int) else f", {spelling.get(step, step)}" for step in location)
    return redact("".join(steps).removeprefix(", "))


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = _model_within(model.model_fields[step].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_within(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
