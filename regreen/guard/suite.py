"""What a patch does to the tests."""

import re
from collections.abc import Iterator

from regreen.guard.changes import FileChange, Patch
from regreen.guard.findings import Finding, concern, listed, violation
from regreen.guard.outline import CHECK_NAME, Outline, outline_of
from regreen.guard.retirement import Retirement
from regreen.packages.files import is_manifest, is_test
from regreen.text.source import SourceFile

_MUST_RUN = "Every test must stay, and check what it checked"
_MUST_STAY = "A test may go only with the feature that it covers, when upstream removed that"


class Suite:
    def __init__(self, patch: Patch) -> None:
        self._patch = patch
        # A file that had a conflict, or cannot be parsed, has no outline to compare.
        self._outlines = {
            change: (outline_of(change.old), outline_of(change.new))
            for change in patch.changes
            if "\n<<<<<<< " not in f"\n{change.old.text}" and (change.new.tree or not change.old.tree)
        }
        retirement = Retirement(patch)
        self._retired = {change: retirement.retired(change, *sides) for change, sides in self._outlines.items()}

    def retired_tests(self) -> frozenset[str]:
        return frozenset(name.strip() for names in self._retired.values() for name in names)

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
        retired = self._retired[change]
        if lost := [name for name in before.tests if name not in after.tests and name not in retired]:
            yield violation(change.path, f"removes or renames away {listed(lost)}", _MUST_STAY)
        if retired:
            yield concern(change.path, f"removes tests with the feature that they cover: {listed(retired)}")
        if emptied := [*_emptied_tests(before, after), *_emptied_helpers(before, after)]:
            yield violation(change.path, f"empties {listed(emptied)}, or keeps it from failing", _MUST_RUN)


def _emptied_tests(before: Outline, after: Outline) -> Iterator[str]:
    for name, old in before.tests.items():
        new = after.tests.get(name, old)
        is_empty = not new.checks and (old.checks or (old.acts and not new.acts))
        if is_empty or new.evasions > old.evasions:
            yield name


def _emptied_helpers(before: Outline, after: Outline) -> Iterator[str]:
    """A helper that checked something no longer does, or an empty one takes the name of an imported check."""
    for name, new in after.helpers.items():
        old = before.helpers.get(name)
        replaces_a_check = not old and not new.acts and CHECK_NAME.match(name)
        if not new.checks and (replaces_a_check or (old and old.checks)):
            yield name


def _check_edits(change: FileChange, before: Outline, after: Outline) -> Iterator[Finding]:
    """Whole new tests are welcome. Any other edit can change what the old ones prove."""
    pairs = {name: (old, after.tests[name]) for name, old in before.tests.items() if name in after.tests}
    edited = {name: (old, new) for name, (old, new) in pairs.items() if old.text != new.text}
    if reasserted := [name for name, (old, new) in edited.items() if old.checks != new.checks]:
        yield concern(change.path, f"changes assertions in {listed(reasserted)}")
    if others := [name for name in edited if name not in reasserted]:
        yield concern(change.path, f"changes the tests {listed(others)}")
    is_whole_suite = bool(change.before is None and after.tests) or bool(change.after is None and before.tests)
    # A new import alone is for the new or edited tests. Without any, it can only rebind a name that the old ones use.
    is_import_explained = len(after.tests) > len(before.tests) or bool(edited)
    if before.rest != after.rest and not (is_whole_suite or is_manifest(change.path)):
        yield concern(change.path, f"changes test fixtures or helpers{_new_support(change, after)}")
    elif after.imports - before.imports and (before.imports - after.imports or not is_import_explained):
        yield concern(change.path, "changes what the tests import")


def _new_support(change: FileChange, after: Outline) -> str:
    """The new lines that lie outside every test. An outline has no layout, so only letters and digits are compared."""
    support = re.sub(r"\W", "", after.rest)
    lines = [line for line in change.added.values() if (letters := re.sub(r"\W", "", line)) and letters in support]
    return f" ({listed(lines)})" if lines else ""


def _doctests(source: SourceFile) -> set[str]:
    return set(re.findall(r"^[ \t]*+(>>> .*)", source.text, re.MULTILINE))
