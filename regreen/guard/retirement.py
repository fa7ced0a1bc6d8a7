"""Which of the tests that a patch removes went with the feature that they cover."""

import re
from functools import cached_property

from regreen.guard.changes import FileChange, Patch
from regreen.guard.outline import Outline
from regreen.guard.reasons import new_comments
from regreen.packages.files import module_name
from regreen.text.patterns import any_of
from regreen.text.source import SourceFile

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


class Retirement:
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
