"""What a patch does to the tests, and which of those that it removes went with the feature that they cover."""

import re
from collections.abc import Iterator
from functools import cached_property

from regreen.guard.changes import FileChange, Patch
from regreen.guard.findings import Finding, concern, listed, violation
from regreen.guard.outline import CHECK_NAME, Outline, outline_of
from regreen.guard.reasons import new_comments
from regreen.packages.files import is_manifest, is_test, module_name
from regreen.text.patterns import any_of
from regreen.text.source import SourceFile

_MUST_RUN = "Every test must stay, and check what it checked"
_MUST_STAY = "A test may go only with the feature that it covers, when upstream removed that"
_DEFINITION = any_of(
    r"\b(?:def|class|function|func|fn|struct|interface|type|enum)\s+(?:\([^()\n]*\) )?(\w+)",
    r"^(?:export )?(?:const |let |var |(?:module\.)?exports\.)?(\w+) ?=(?!=)",  # at the top level
    r"^[ \t]*+(?:public|protected) [\w<>\[\], ]{1,99} (\w+)\(",  # Java's methods
    r"^[ \t]*+(?:static |async )*(\w+)(?:\([^()\n]*+\) ?\{|: ?(?:async )?(?:function|\())",  # JavaScript's
    r"\b([A-Za-z]++_\w++|[a-z]++[A-Z]\w++)",  # a compound is no ordinary word, so it may name an option
    flags=re.MULTILINE,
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
        retirement = _Retirement(patch)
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
        # AVA demands a `t.pass()` of a test whose checks are another library's, so one may come with a real check.
        is_padded = new.vacuous > old.vacuous and len(new.checks) <= len(old.checks)
        if is_empty or is_padded or new.evasions > old.evasions:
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


class _Retirement:
    def __init__(self, patch: Patch) -> None:
        self._patch = patch
        self._product = [change for change in patch.changes if change.is_product_code]

    def retired(self, change: FileChange, before: Outline, after: Outline) -> list[str]:
        """Tests that are gone, and that name something which the product lost too."""
        missing = {name: body for name, body in before.tests.items() if name not in after.tests}
        if len(after.tests) >= len(before.tests):
            return []  # they were renamed
        is_named_for_it = any(name in _squeezed(module_name(change.path)) for name in self._lost)
        if (change.after is None and is_named_for_it) or self._is_explained(change):
            return list(missing)
        helpers = (name for name, body in before.helpers.items() if self._lost & _words(body.text))
        lost = self._lost | {_squeezed(name.rpartition("::")[2]) for name in helpers}
        return [name for name, body in missing.items() if lost & _words(f"{name} {body.text}")]

    def _is_explained(self, change: FileChange) -> bool:
        """A feature that the product only passed through leaves no name behind, so a comment must say it."""
        comments = new_comments(change)
        return bool(self._product and self._patch.names_upstream(comments) and _SAYS_REMOVED.search(comments))

    @cached_property
    def _lost(self) -> set[str]:
        """The names that leave the product. A file that does not shrink has only renamed them."""
        shrunk = [change for change in self._product if _size(change.new) < _size(change.old)]
        had = {name for change in shrunk for name in _names_in(change.old.code)}
        had |= {module_name(change.path) for change in shrunk if change.after is None}
        kept = {_squeezed(word) for change in self._product for word in re.findall(r"\w+", change.new.code)}
        return {_squeezed(name) for name in had if len(name) >= _SHORTEST_FEATURE and name[:2] != "__"} - kept


def _size(source: SourceFile) -> int:
    return sum(map(bool, source.code_lines))


def _names_in(code: str) -> set[str]:
    defined = {name for groups in _DEFINITION.findall(code) for name in groups if name}
    return defined | {name for names in _IMPORTED.findall(code) for name in re.findall(r"\w+", names)}


def _words(text: str) -> set[str]:
    """Each identifier, also without the `test` that names the test of it."""
    names = {_squeezed(word) for word in re.findall(r"\w+", text)}
    return names | {name.removeprefix("test").removesuffix("test") for name in names}


def _squeezed(name: str) -> str:
    return name.lower().replace("_", "")
