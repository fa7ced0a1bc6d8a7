"""Policy values together with the place that set them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from regreen.settings.policy import Flags
from regreen.values import Frozen

BRAKES: Flags = {"dry_run": True, "sandbox": False, "verify_all": True}
"""The values that hold Regreen back. One that any source sets holds, whatever the others say."""


class Layer(Frozen):
    source: str  # for people: `regreen.toml, [repos."acme/*"]`
    values: Flags


def brakes_in(flags: Flags) -> Flags:
    return {name: value for name, value in BRAKES.items() if flags.get(name) is value}


def merged(layers: Iterable[Layer]) -> Flags:
    """A later layer outranks an earlier one."""
    return {name: value for layer in layers for name, value in layer.values.items()}


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def tables_for(tables: Iterable[str], names: tuple[str, ...]) -> list[str]:
    """Weakest first: short patterns, long patterns, and then `names` themselves, in their order."""
    headers = set(tables)
    patterns = (each for each in headers if is_pattern(each) and any(fnmatchcase(name, each) for name in names))
    by_length = sorted(patterns, key=lambda pattern: (len(pattern.replace("*", "")), pattern))
    return by_length + [name for name in names if name in headers]
