"""What the guard says about a patch."""

from collections.abc import Iterable
from typing import NamedTuple

from regreen.text.redaction import redact
from regreen.text.wording import listing
from regreen.values import Frozen

KEEP_THE_UPDATE = "Keep the new version, and adapt the code to it"

_LONGEST_QUOTE = 80
_MOST_NAMED = 4


class Findings(Frozen):
    violations: tuple[str, ...] = ()  # the patch is rejected, and the model is told these
    concerns: tuple[str, ...] = ()  # the patch is accepted, but never merged without a person
    retired_tests: frozenset[str] = frozenset()  # names or titles of those that went with their feature

    def retires(self, test_id: str) -> bool:
        """Whether the test that a runner calls `path::group::name[case]` went with its feature."""
        spellings = {test_id, test_id.partition("[")[0]}
        return any(
            spelling == name or spelling.endswith((f"::{name}", f".{name}", f" {name}")) or f"::{name}/" in spelling
            for spelling in spellings
            for name in self.retired_tests
        )


class Finding(NamedTuple):
    rejects: bool
    text: str


def violation(place: str, fault: str, advice: str) -> Finding:
    return Finding(rejects=True, text=f"{place}: {fault}. {advice}.")


def concern(place: str, matter: str) -> Finding:
    return Finding(rejects=False, text=f"{place}: {matter}.")


def quoted(text: str) -> str:
    words = redact(" ".join(text[: _LONGEST_QUOTE * 20].split()))
    return f"`{words}`" if len(words) <= _LONGEST_QUOTE else f"`{words[:_LONGEST_QUOTE]}...`"


def listed(names: Iterable[object]) -> str:
    return listing(map(str, names), _MOST_NAMED, quoted)
