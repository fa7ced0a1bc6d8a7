"""Suppressions that take more than a pattern to see: swallowed exceptions, and Python's `Any`."""

import ast
import re
from collections.abc import Iterator

from regreen.guard.changes import Hit
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile

_EVERYTHING = {"Exception", "BaseException"}
_BREAKAGE = {"AttributeError", "TypeError", "NameError", "AssertionError"}  # what a changed API raises
_NOT_INSTALLED = {"ImportError", "ModuleNotFoundError"}
_LOGGING = re.compile(r"(?i)print|log|warn|traceback")
_CATCH = re.compile(r"(?<![.\w])catch\s{0,80}(?:\(([^()]{0,200})\)\s{0,80})?\{")
_PASSES_IT_ON = re.compile(r"\b(?:throw|reject|require|import|fail|exit|exitCode)\b")
_LOGGING_CALL = re.compile(r"(?i)\b(?:console|log\w*|System)\.[\w.]+\([^;\n]*|\w+\.printStackTrace\(\)")
_IMPORT = r"\bimport (?:\([^)]*+\)|.*)"
_STARRED_PARAMETER = r"\*\w+: ?[\w.]*Any\b"
_QUOTED_ANY = re.compile(r"""(?:\bcast\(|\w: |-> )['"](?:\w+\.)?(Any)['"]""")


def swallowed_exceptions(source: SourceFile) -> Iterator[Hit]:
    if source.language in Language.SCRIPT | Language.JVM:
        yield from _silent_catches(source)
    elif source.tree:
        for block, handler in _handlers(source.tree):
            if kind := _swallows(handler):
                yield Hit(kind, block.lineno, handler.end_lineno or 0)
    elif source.language is Language.PYTHON:
        handlers = re.finditer(r"\bexcept\b[^:\n]*+:(?!\s*+(?:raise|from|import)\b)", source.code)
        yield from (Hit("unparsed", line := source.line_at(found.start()), line + 1) for found in handlers)


def optional_imports(source: SourceFile) -> Iterator[Hit]:
    """`except ImportError: thing = None`, after which the feature is silently absent."""
    for _, handler in _handlers(source.tree):
        if caught_by(handler) & _NOT_INSTALLED and not _swallows(handler) and all(map(_gives_up, handler.body)):
            yield Hit("optional", handler.lineno)


def uses_of_any(source: SourceFile) -> Iterator[Hit]:
    """Importing it is no use of it, and `*args` and `**kwargs` seldom have a better type."""
    if source.language is not Language.PYTHON:
        return
    names = "|".join(["Any", *re.findall(r"\bAny as (\w+)", source.code)])
    # What is harmless matches first, and so is passed over: only the last alternative has a group.
    uses = any_of(_IMPORT, _STARRED_PARAMETER, r"\b(?:mock|class)[. ]Any\b", rf"(\b(?:{names})\b(?![(.]))")
    for found in (*uses.finditer(source.code), *_QUOTED_ANY.finditer(source.uncommented)):
        if found[1]:
            yield Hit("Any", source.line_at(found.start()))


def caught_by(handler: ast.ExceptHandler) -> set[str]:
    return set(re.findall(r"\w+", ast.unparse(handler.type))) if handler.type else set(_EVERYTHING)


def hides_failed_assertions(handler: ast.ExceptHandler) -> bool:
    return bool(caught_by(handler) & {*_EVERYTHING, "AssertionError"}) and not _raises(handler)


def _handlers(tree: ast.Module | None) -> Iterator[tuple[ast.stmt, ast.ExceptHandler]]:
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Try | ast.TryStar):
            yield from ((node, handler) for handler in node.handlers)


def _swallows(handler: ast.ExceptHandler) -> str:
    """The kind of handler, so that naming an exception that upstream renamed is not a new one."""
    if _raises(handler):
        return ""
    if caught_by(handler) & _EVERYTHING:
        return "everything"
    if all(map(_does_nothing, handler.body)):
        return "silently"
    return "breakage" if caught_by(handler) & _BREAKAGE and all(map(_gives_up, handler.body)) else ""


def _raises(handler: ast.ExceptHandler) -> bool:
    return any(isinstance(node, ast.Raise) for node in ast.walk(handler))


def _does_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Call) or bool(_LOGGING.search(ast.unparse(statement.value.func)))
    return isinstance(statement, ast.Pass | ast.Continue)


def _gives_up(statement: ast.stmt) -> bool:
    """As opposed to trying the other version's API."""
    if isinstance(statement, ast.Return) and isinstance(statement.value, ast.Name | None):
        return True
    if isinstance(statement, ast.Return | ast.Assign) and statement.value:
        return not any(isinstance(node, ast.Name) for node in ast.walk(statement.value))
    return _does_nothing(statement)


def _silent_catches(source: SourceFile) -> Iterator[Hit]:
    for found in _CATCH.finditer(source.code):
        end = source.past_bracket(found.end() - 1)
        body = _LOGGING_CALL.sub("", source.code[found.end() : end][:2_000])
        names = re.findall(r"[\w$]+", found[1] or "")
        if not _PASSES_IT_ON.search(body) and not set(names) & set(re.findall(r"[\w$]+", body)):
            yield Hit("catch", source.line_at(found.start()), source.line_at(end - 1))
