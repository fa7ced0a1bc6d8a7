"""The stretches of a source file that make sense by themselves: a statement, a function, the imports."""

import ast
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from regreen.brief.failure import Place
from regreen.packages.files import is_test
from regreen.text.javascript import imports_in
from regreen.text.source import Language, SourceFile

_STATEMENT_LINES, _FUNCTION_LINES, _TEST_LINES, _IMPORT_LINES = 10, 28, 45, 30
_PART_OF_A_FUNCTION = 7  # lines on each side, where the whole is too long
# Node types of tree-sitter's grammars.
_FUNCTIONS = """
    function_declaration function_expression arrow_function method_definition function_item method_declaration
"""
_STATEMENTS = """
    expression_statement return_statement lexical_declaration variable_declaration import_statement let_declaration
    short_var_declaration local_variable_declaration
"""
_IMPORTS = "import_statement import_declaration use_declaration"


class Span(NamedTuple):
    path: str
    first: int
    last: int
    keeps_prose: bool = False


def around(place: Place, lines: int = 0) -> Span:
    return Span(place.path, place.line - lines, place.line + lines)


def statement_at(source: SourceFile, line: int) -> Span:
    inmost = _inmost(_spans(source, (ast.stmt,), _STATEMENTS), line)
    return inmost if inmost and inmost.last - inmost.first < _STATEMENT_LINES else around(Place(source.path, line), 1)


def function_at(source: SourceFile, line: int) -> Span:
    """A function of a line or two, such as a callback, says too little without the one around it."""
    spans = _spans(source, (ast.FunctionDef, ast.AsyncFunctionDef), _FUNCTIONS)
    inmost = _inmost((span for span in spans if span.last - span.first > 1 or source.tree), line)
    if inmost is None:
        return around(Place(source.path, line), 2)
    code = source.without_prose.split("\n")[inmost.first - 1 : inmost.last]
    if sum(bool(text.strip()) for text in code) <= (_TEST_LINES if is_test(source.path) else _FUNCTION_LINES):
        return inmost
    return Span(
        source.path, max(inmost.first, line - _PART_OF_A_FUNCTION), min(inmost.last, line + _PART_OF_A_FUNCTION)
    )


def import_block(source: SourceFile) -> Span:
    """Of a long one, the end, which is where an import would be added."""
    spans = set(_spans(source, (ast.Import, ast.ImportFrom), _IMPORTS))
    if source.language is Language.SCRIPT:
        spans |= {around(Place(source.path, found.line)) for found in imports_in(source)}
    outmost = sorted(span for span in spans if not source.lines[span.first - 1][:1].isspace()) or [Span("", 1, 0)]
    last = next(
        (one.last for one, other in pairwise(outmost) if other.first - one.last > _IMPORT_LINES), outmost[-1].last
    )
    return Span(source.path, max(outmost[0].first, last - _IMPORT_LINES), last)


def _spans(source: SourceFile, in_python: tuple[type[ast.stmt], ...], elsewhere: str) -> Iterator[Span]:
    if source.tree:
        for node in (node for node in ast.walk(source.tree) if isinstance(node, in_python)):
            first = min(item.lineno for item in (node, *getattr(node, "decorator_list", ())))
            yield Span(source.path, first, node.end_lineno or first)
    else:
        for found in source.nodes(*elsewhere.split()):
            yield Span(source.path, source.line_at(found.start_byte), source.line_at(found.end_byte - 1))


def _inmost(spans: Iterable[Span], line: int) -> Span | None:
    holding = (span for span in spans if span.first <= line <= span.last)
    return min(holding, key=lambda span: span.last - span.first, default=None)
