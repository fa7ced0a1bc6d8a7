"""What a patch does to the tests."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from regreen.files import is_manifest, is_test
from regreen.guard.changes import FileChange, Patch
from regreen.guard.findings import Finding, concern, listed, violation
from regreen.guard.outline import Body, Outline, outline_of
from regreen.guard.reasons import new_comments
from regreen.guard.source import Source

_MUST_RUN = "Every test must stay, and check what it checked"
_MUST_STAY = "A test may go only with the feature that it covers, when upstream removed that"
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|struct|interface|type|enum)\s+(?:\([^()\n]*\) )?(\w+)"
    r"|^(?:export )?(?:const |let |var |(?:module\.)?exports\.)?(\w+) ?=(?!=)"
    r"|^[ \t]*+(?:public|protected) [\w<>\[\], ]{1,99} (\w+)\(",
    re.MULTILINE,
)
_IMPORTED = re.compile(r"^[ \t]*+from \S+ import (\([^)]*+\)|.*)", re.MULTILINE)
_SAYS_REMOVED = re.compile(r"remov|dropp|no longer", re.IGNORECASE)
_SHORTEST_FEATURE = 4


class Suite:
    def __init__(self, patch: Patch) -> None:
        self._patch = patch
        # A file that had a conflict, or cannot be parsed, has no outline to compare.
        self._outlines = {
            change: (outline_of(change.old), outline_of(change.new))
            for change in patch.changes
            if "\n<<<<<<< " not in f"\n{change.old.text}" and (change.new.tree or not change.old.tree)
        }
        self._gone = _names_gone(patch)

    def retired_tests(self) -> frozenset[str]:
        return frozenset(name.strip() for change in self._outlines for name in self._retired(change))

    def check(self) -> Iterator[Finding]:
        for change in self._patch.changes:
            if change in self._outlines:
                yield from self._check_losses(change, *self._outlines[change])
                yield from _check_edits(change, *self._outlines[change])
            elif is_test(change.path):
                yield concern(change.path, "changes tests in a way that the gates cannot compare")
            if change.is_product_code and _doctests(change.old) - _doctests(change.new) and change.after is not None:
                yield concern(change.path, "changes or removes doctests")

    def _check_losses(self, change: FileChange, before: Outline, after: Outline) -> Iterator[Finding]:
        retired = self._retired(change)
        if lost := [name for name in before.tests if name not in after.tests and name not in retired]:
            yield violation(change.path, f"removes or renames away {listed(lost)}", _MUST_STAY)
        if retired:
            yield concern(change.path, f"removes tests with the feature that they cover: {listed(retired)}")
        emptied = [name for name, old in before.tests.items() if _is_emptied(old, after.tests.get(name, old))]
        emptied += [
            name for name, old in before.helpers.items() if old.checks and not after.helpers.get(name, old).checks
        ]
        if emptied:
            yield violation(change.path, f"empties {listed(emptied)}, or keeps it from failing", _MUST_RUN)

    def _retired(self, change: FileChange) -> list[str]:
        """Tests that are gone, and that name something which the product lost too."""
        before, after = self._outlines[change]
        missing = {name: body for name, body in before.tests.items() if name not in after.tests}
        if not missing or len(after.tests) >= len(before.tests):
            return []
        whole_file = f"{change.path} {change.old.text}" if change.after is None else ""
        if self._gone & _words(whole_file) or self._is_explained(change):
            return list(missing)
        return [name for name, body in missing.items() if self._gone & _words(f"{name} {body.text}")]

    def _is_explained(self, change: FileChange) -> bool:
        """A feature that the product only passed through leaves no name behind, so a comment must say it."""
        comments = new_comments(change)
        mends_product = any(other.is_product_code for other in self._patch.changes)
        return mends_product and self._patch.names_upstream(comments) and bool(_SAYS_REMOVED.search(comments))


def _is_emptied(old: Body, new: Body) -> bool:
    return (
        bool(old.checks and not new.checks) or (old.acts and not new.acts and not new.checks) or new.dodges > old.dodges
    )


def _check_edits(change: FileChange, before: Outline, after: Outline) -> Iterator[Finding]:
    """Whole new tests are welcome. Any other edit can change what the old ones prove."""
    pairs = {name: (old, after.tests[name]) for name, old in before.tests.items() if name in after.tests}
    edited = {name: (old, new) for name, (old, new) in pairs.items() if old.text != new.text}
    if reasserted := [name for name, (old, new) in edited.items() if old.checks != new.checks]:
        yield concern(change.path, f"changes assertions in {listed(reasserted)}")
    if others := [name for name in edited if name not in reasserted]:
        yield concern(change.path, f"changes the tests {listed(others)}")
    is_whole_suite = bool(change.before is None and after.tests) or bool(change.after is None and before.tests)
    is_rebound = bool(before.imports - after.imports and after.imports - before.imports)
    if (before.rest != after.rest or is_rebound) and not (is_whole_suite or is_manifest(change.path)):
        yield concern(change.path, "changes test fixtures or helpers")
    elif after.imports - before.imports and len(after.tests) <= len(before.tests) and not edited:
        yield concern(change.path, "changes what the tests import")


def _names_gone(patch: Patch) -> set[str]:
    """The modules and definitions that the patch takes out of the product, in the spelling of `_words`."""
    product = [change for change in patch.changes if change.is_product_code]
    had = {name for change in product for name in _definitions(change.old)}
    had |= {_module_name(change.path) for change in product if change.after is None}
    still_used = {word for change in product for word in re.findall(r"\w+", change.new.code)}
    return {
        _squeezed(name) for name in had - still_used if len(name) >= _SHORTEST_FEATURE and not name.startswith("__")
    }


def _definitions(source: Source) -> set[str]:
    defined = {name for groups in _DEFINITION.findall(source.code) for name in groups if name}
    return defined | {name for names in _IMPORTED.findall(source.code) for name in re.findall(r"\w+", names)}


def _module_name(path: str) -> str:
    place = PurePosixPath(path)
    return place.parent.name if place.stem in ("__init__", "index", "mod") else place.stem


def _words(text: str) -> set[str]:
    """Each identifier, also without the `test` that names the test of it."""
    names = {_squeezed(word) for word in re.findall(r"\w+", text)}
    return names | {name.removeprefix("test").removesuffix("test") for name in names}


def _squeezed(name: str) -> str:
    return name.lower().replace("_", "")


def _doctests(source: Source) -> set[str]:
    return set(re.findall(r"^[ \t]*+(>>> .*)", source.text, re.MULTILINE))
