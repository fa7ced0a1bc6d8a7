"""Tells a file's code from its comments and strings, so that a rule is not fooled by either."""

import ast
import re
import warnings
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from tree_sitter import Node

from regreen.text.syntax import parse, walk


class Language(Flag):
    PYTHON = auto()
    SCRIPT = auto()  # JavaScript and TypeScript
    GO = auto()
    RUST = auto()
    JVM = auto()  # and C#, which reads alike
    OTHER = auto()
    CODE = PYTHON | SCRIPT | GO | RUST | JVM


_COMPONENTS = (".vue", ".svelte", ".astro")
_GRAMMARS = {".tsx": "tsx", ".go": "go", ".rs": "rust", ".java": "java"}
_GRAMMARS |= dict.fromkeys((".js", ".jsx", ".cjs", ".mjs"), "javascript")
_GRAMMARS |= dict.fromkeys((".ts", ".cts", ".mts", *_COMPONENTS), "typescript")
_LANGUAGES = dict.fromkeys(_GRAMMARS, Language.SCRIPT) | {".go": Language.GO, ".rs": Language.RUST}
_LANGUAGES |= dict.fromkeys((".py", ".pyi", ".pyx"), Language.PYTHON)
_LANGUAGES |= dict.fromkeys((".java", ".kt", ".kts", ".scala", ".groovy", ".gradle", ".cs"), Language.JVM)

_TEXT_NODE = re.compile(r".*(?:string.*_(?:fragment|content)|escape_sequence|regex_pattern|(?:char.*|rune)_literal)")
_MARKUP = re.compile(r"(?s)(?:\A(?!---)|\n---|</script>).*?(?:<script\b[^>]*+>|\Z)|\A---")  # around a component's code
LONGEST_PARSED = 2_000_000  # characters

# For languages without a grammar. Whatever is left open runs to the end of its line or file.
_DOUBLE, _SINGLE, _TRIPLE = r'"(?:[^"\\\n]|\\.)*+"?', r"'(?:[^'\\\n]|\\.)*+'?", r'"""(?:\\.|.)*?(?:"""|\Z)'
_TOKENS = {
    Language.PYTHON: "|".join([r"(#[^\n]*+)", _TRIPLE, _TRIPLE.replace('"', "'"), _DOUBLE, _SINGLE]),
    Language.JVM: "|".join([r"(//[^\n]*+|/\*.*?(?:\*/|\Z))", _TRIPLE, _DOUBLE, _SINGLE]),
    Language.OTHER: rf"((?<!\S)(?:#|//)[^\n]*+|<!--.*?(?:-->|\Z))|{_DOUBLE}",
}
_BRACKET = re.compile(r"[(){}\[\]]")
_DEEPEST = 200  # Python's own parser stops there too

Span = tuple[int, int]


@dataclass(frozen=True)
class SourceFile:
    """Each view is the text with some parts blanked, so a position means the same in all of them."""

    path: str
    text: str

    @cached_property
    def language(self) -> Language:
        return _LANGUAGES.get(self._suffix, Language.OTHER)

    @cached_property
    def uncommented(self) -> str:
        return blank(self.text, self._comments_and_strings[0])

    @cached_property
    def code(self) -> str:
        """Without comments, and with nothing between quotes."""
        return blank(self.uncommented, self._comments_and_strings[1])

    @cached_property
    def without_prose(self) -> str:
        """Without comments and docstrings."""
        strings = self._comments_and_strings[1]
        return blank(self.uncommented, (span for span in strings if self.text.startswith(('""', "''"), span[0])))

    @cached_property
    def comments(self) -> str:
        edges = [0, *(edge for span in self._comments_and_strings[0] for edge in span), len(self.text)]
        return blank(self.text, zip(edges[::2], edges[1::2], strict=True))

    @property
    def possible_comments(self) -> str:
        """The whole text, where the parser may have missed a comment."""
        return self.text if self._is_in_doubt or self._suffix in _COMPONENTS else self.comments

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

    def nodes(self, *types: str) -> list[Node]:
        return sorted((node for name in types for node in self._nodes[name]), key=lambda node: node.start_byte)

    def text_of(self, node: Node | None) -> str:
        return self.text[node.start_byte : node.end_byte] if node else ""

    def field(self, node: Node, name: str) -> str:
        return self.text_of(node.child_by_field_name(name))

    @cached_property
    def _suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def _is_in_doubt(self) -> bool:
        """The file is broken, too long, or newer than the grammar, so code may have been taken for text."""
        return self._suffix in _GRAMMARS and (len(self.text) > LONGEST_PARSED or bool(self._nodes["ERROR"]))

    @cached_property
    def _nodes(self) -> defaultdict[str, list[Node]]:
        by_type, grammar = defaultdict[str, list[Node]](list), _GRAMMARS.get(self._suffix)
        markup = (found.span() for found in _MARKUP.finditer(self.text)) if self._suffix in _COMPONENTS else ()
        nodes = walk(parse(blank(self.text, markup)[:LONGEST_PARSED], grammar)) if grammar else ()
        for node in (node for node in nodes if node.is_named):
            by_type[node.type].append(node)
        return by_type

    @cached_property
    def _comments_and_strings(self) -> tuple[list[Span], list[Span]]:
        if self._suffix not in _GRAMMARS:
            tokens = list(re.finditer(_TOKENS[self.language], self.text, re.DOTALL))
            insides = [(token.start() + 1, token.end() - 1) for token in tokens if not token[1] and token[0][1:]]
            return [token.span() for token in tokens if token[1]], insides
        strings = [*filter(_TEXT_NODE.fullmatch, self._nodes), *([] if self._is_in_doubt else ["jsx_text"])]
        return self._spans("comment", "line_comment", "block_comment", "html_comment"), self._spans(*strings)

    def _spans(self, *types: str) -> list[Span]:
        """In doubt, only what ends with its line is believed."""
        nodes = self.nodes(*types)
        return [node.byte_range for node in nodes if not self._is_in_doubt or "\n" not in self.text_of(node).rstrip()]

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


def blank(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start < position:  # within the span before
            continue
        pieces += [text[position:start], "\n".join(" " * len(line) for line in text[start:end].split("\n"))]
        position = end
    return "".join([*pieces, text[position:]])


def _is_shallow(tree: ast.AST) -> bool:
    """A chain of operators can nest deeper than `ast.unparse` can follow."""
    level = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return not level
