"""Tells a file's code from its comments and strings, so that a rule is not fooled by either."""

import ast
import re
import warnings
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath


class Language(Flag):
    PYTHON = auto()
    SCRIPT = auto()  # JavaScript and TypeScript
    GO = auto()
    RUST = auto()
    JVM = auto()  # and C#, which reads alike
    OTHER = auto()
    CODE = PYTHON | SCRIPT | GO | RUST | JVM


_SUFFIXES = {
    Language.PYTHON: ".py .pyi .pyx",
    Language.SCRIPT: ".js .jsx .cjs .mjs .ts .tsx .cts .mts .vue .svelte .astro",
    Language.GO: ".go",
    Language.RUST: ".rs",
    Language.JVM: ".java .kt .kts .scala .groovy .gradle .cs",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# Whatever is left open runs to the end of its line or file, so no text is scanned twice.
_DOUBLE, _SINGLE = r'"(?:[^"\\\n]|\\.)*+"?', r"'(?:[^'\\\n]|\\.)*+'?"
_TRIPLE = r'"""(?:\\.|.)*?(?:"""|\Z)'
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_PATTERN = r"(?:(?<=[(=,:])|(?<=[(=,:] ))/(?![*/>])(?:\\.|\[(?:[^\]\\\n]|\\.){0,99}+\]|[^/\\\n]){1,300}+/"
_SLASHES = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_SYNTAX = {
    language: re.compile(f"(?P<comment>{comment})|{'|'.join(strings)}", re.DOTALL)
    for language, comment, *strings in (
        (Language.PYTHON, r"#[^\n]*+", _TRIPLE, _TRIPLE.replace('"', "'"), _DOUBLE, _SINGLE),
        (Language.SCRIPT, _SLASHES, r"`(?:[^`\\]|\\.)*+`?", _DOUBLE, _SINGLE, _PATTERN),
        (Language.GO, _SLASHES, r"`[^`]*+`?", _DOUBLE, _CHARACTER),
        (Language.RUST, _SLASHES, r'r#+".*?(?:"#|\Z)', r'"(?:[^"\\]|\\.)*+"?', _CHARACTER),
        (Language.JVM, _SLASHES, _TRIPLE, _DOUBLE, _SINGLE),
        (Language.OTHER, r"(?<!\S)(?:#|//)[^\n]*+|<!--.*?(?:-->|\Z)", _DOUBLE),
    )
}
_BRACKET = re.compile(r"[(){}\[\]]")
_DEEPEST = 200  # Python's own parser stops there too


def language_of(path: str) -> Language:
    return _LANGUAGES.get(PurePosixPath(path).suffix.lower(), Language.OTHER)


@dataclass(frozen=True)
class SourceFile:
    """Each view is the text with some parts blanked, so a position means the same in all of them."""

    path: str
    text: str

    @cached_property
    def language(self) -> Language:
        return language_of(self.path)

    @cached_property
    def uncommented(self) -> str:
        return _blank(self.text, (part.span() for part in self._parts if part["comment"]))

    @cached_property
    def code(self) -> str:
        """Without comments, and with nothing between quotes."""
        insides = ((part.start() + 1, part.end() - 1) for part in self._parts if not part["comment"] and part[0][1:])
        return _blank(self.uncommented, insides)

    @cached_property
    def without_prose(self) -> str:
        """Without comments and docstrings."""
        return _blank(self.uncommented, (part.span() for part in self._parts if part[0].startswith(('"""', "'''"))))

    @cached_property
    def comments(self) -> str:
        edges = [0, *(edge for part in self._parts if part["comment"] for edge in part.span()), len(self.text)]
        return _blank(self.text, zip(edges[::2], edges[1::2], strict=True))

    @cached_property
    def tree(self) -> ast.Module | None:
        """None unless this is Python that the worker's interpreter can parse."""
        if self.language is not Language.PYTHON:
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        return tree if _is_shallow(tree) else None

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def comment_lines(self) -> list[str]:
        return [line.strip() for line in self.comments.split("\n")]

    @cached_property
    def code_lines(self) -> list[str]:
        return [line.strip() for line in self.code.split("\n")]

    def line_at(self, position: int) -> int:
        return bisect(self._line_ends, position) + 1

    def past_bracket(self, position: int) -> int:
        """The position after the bracket that closes the one at `position`."""
        return self._closings.get(position, position) + 1

    @cached_property
    def _parts(self) -> list[re.Match[str]]:
        return list(_SYNTAX[self.language].finditer(self.text))

    @cached_property
    def _line_ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self.lines))

    @cached_property
    def _closings(self) -> dict[int, int]:
        closings, opened = {}, []
        for bracket in _BRACKET.finditer(self.code):
            if bracket[0] in "({[":
                opened.append(bracket.start())
            elif opened:
                closings[opened.pop()] = bracket.start()
        return closings


def _blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], "\n".join(" " * len(line) for line in text[start:end].split("\n"))]
        position = end
    return "".join([*pieces, text[position:]])


def _is_shallow(tree: ast.AST) -> bool:
    """A chain of operators can nest deeper than `ast.unparse` can follow."""
    level = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return not level
