"""Handlers that swallow an exception. One that reports it and fails swallows nothing."""

import ast
import re
from collections.abc import Iterator

from regreen.guard.changes import Hit
from regreen.packages.files import is_test
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile, blank

_EVERYTHING = {"Exception", "BaseException"}
_BREAKAGE = {"AttributeError", "TypeError", "NameError", "AssertionError"}  # what a changed API raises
_NOT_INSTALLED = {"ImportError", "ModuleNotFoundError"}
_LOGGING = re.compile(r"(?i)print|log|warn|traceback")
_CATCH = re.compile(r"(?<![.\w])catch\s{0,80}(?:\(([^()]{0,200})\)\s{0,80})?\{")
_PASSES_IT_ON = re.compile(r"\b(?:throw|reject|require|import)\b")
_FAILS = any_of(
    r"(?<![\w$])(?:_?exit|Exit)\((?!\s*+(?:0|None|code=0|[\w.]*(?:OK|SUCCESS))?\s*+\))|\bexitCode ?=(?!=) *+(?!0\b)",
    r"(?<![\w$])(?:fail|setFailed)\(|\babort\([45]\d\d\b|\bparser\.error\(|^assert False\b",
    flags=re.MULTILINE,
)
# These tell the caller of a failure, but a test has no caller.
_RETURNS_A_STATUS = re.compile(
    r"\breturn (?:-?[1-9]\d{0,2}|[\w.]*(?:EX(?:IT)?_|Exit(?:Code|Status)?\.)(?!(?i:ok|success))\w+)[ \t]*+(?:[;}\n]|\Z)"
)
_ANSWERS_WITH_AN_ERROR = re.compile(
    r"(?i:status(?:_?code)?|writeHead) ?[(=:] ?[45]\d\d\b|\bHTTP_[45]\d\d|\breturn .*, [45]\d\d\)"
)
_REPORTS = re.compile(r"(?i)print|log|warn|traceback|console|std(?:err|out)|System\.err|echo")
_HAS_EXIT_STATUS = any_of(
    r"\A[^(]{0,100}\b(?:_?main|cli|run)\b", r"\breturn (?:0|[\w.]*EX(?:IT)?_(?:OK|SUCCESS))[ \t]*+(?:[;}\n]|\Z)"
)
_FUNCTIONS = (
    "function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
    "method_declaration",
)

Function = ast.FunctionDef | ast.AsyncFunctionDef
_LOGGING_CALL = re.compile(
    r"(?i)\b(?:(?:console|log\w*|System|std(?:err|out))\.[\w.]+|debug|log|warn(?:ing)?)\(|\w+\.printStackTrace\("
)
_MERE_LOOK = re.compile(r"\bvoid [\w$]+|\bif \([\w$]+\)")


def swallowed_exceptions(source: SourceFile) -> Iterator[Hit]:
    if source.language in Language.SCRIPT | Language.JVM:
        yield from _silent_catches(source)
    elif source.tree:
        for block, handler in _handlers(source.tree):
            if (kind := _swallows(handler)) and not _fails(source, _code_of(handler), handler.lineno):
                yield Hit(kind, block.lineno, handler.end_lineno or 0)
    elif source.language is Language.PYTHON:
        handlers = re.finditer(r"\bexcept\b[^:\n]*+:(?!\s*+(?:raise|from|import)\b)", source.code)
        yield from (Hit("unparsed", line := source.line_at(found.start()), line + 1) for found in handlers)


def optional_imports(source: SourceFile) -> Iterator[Hit]:
    """`except ImportError: thing = None`, after which the feature is silently absent."""
    for _, handler in _handlers(source.tree):
        if caught_by(handler) & _NOT_INSTALLED and not _swallows(handler) and all(map(gives_up, handler.body)):
            yield Hit("optional", handler.lineno)


def caught_by(handler: ast.ExceptHandler) -> set[str]:
    return set(re.findall(r"\w+", ast.unparse(handler.type))) if handler.type else set(_EVERYTHING)


def hides_failed_assertions(handler: ast.ExceptHandler) -> bool:
    return bool(caught_by(handler) & {*_EVERYTHING, "AssertionError"}) and not (
        _raises(handler) or _FAILS.search(_code_of(handler))
    )


def _fails(source: SourceFile, handler: str, line: int) -> bool:
    """A bare number means failure only where it is an exit status, and says nothing unless the error is reported."""
    if _FAILS.search(handler):
        return True
    returns_failure = _RETURNS_A_STATUS.search(handler) and _HAS_EXIT_STATUS.search(_function_around(source, line))
    is_told = _REPORTS.search(handler) and (returns_failure or _ANSWERS_WITH_AN_ERROR.search(handler))
    return bool(is_told) and not is_test(source.path)


def _code_of(handler: ast.ExceptHandler) -> str:
    """What it always does, without the text of its messages."""
    statements = (statement for statement in handler.body if not hasattr(statement, "body"))
    return SourceFile("handler.py", "\n".join(map(ast.unparse, statements))).code


def _function_around(source: SourceFile, line: int) -> str:
    """In whole lines, since an unnamed function gets its name from what comes before it."""
    nodes = ast.walk(source.tree) if source.tree else ()
    spans = [(node.lineno, node.end_lineno or 0) for node in nodes if isinstance(node, Function)]
    spans += [(source.line_at(node.start_byte), source.line_at(node.end_byte)) for node in source.nodes(*_FUNCTIONS)]
    first, last = max((span for span in spans if span[0] <= line <= span[1]), default=(1, 0))
    return "\n".join(source.code_lines[first - 1 : last])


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
    return "breakage" if caught_by(handler) & _BREAKAGE and all(map(gives_up, handler.body)) else ""


def _raises(handler: ast.ExceptHandler) -> bool:
    """Not if it does so only while someone is debugging."""
    usual = (each for each in handler.body if not (isinstance(each, ast.If) and _is_seldom_true(each)))
    return any(isinstance(node, ast.Raise) for statement in usual for node in ast.walk(statement))


def _is_seldom_true(choice: ast.If) -> bool:
    return not choice.orelse and bool(re.match(r"(?i)(?!not )(?:False$|.*(?:debug|verbose))", ast.unparse(choice.test)))


def _does_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Call) or bool(_LOGGING.search(ast.unparse(statement.value.func)))
    return isinstance(statement, ast.Pass | ast.Continue)


def gives_up(statement: ast.stmt) -> bool:
    """As opposed to trying the other version's API."""
    if isinstance(statement, ast.Return) and isinstance(statement.value, ast.Name | None):
        return True
    if isinstance(statement, ast.Return | ast.Assign) and statement.value:
        return not any(isinstance(node, ast.Name) for node in ast.walk(statement.value))
    return _does_nothing(statement)


def _silent_catches(source: SourceFile) -> Iterator[Hit]:
    for found in _CATCH.finditer(source.code):
        end = source.past_bracket(found.end() - 1)
        handler = source.code[found.end() : end][:2_000]
        calls = (
            (call.start(), source.past_bracket(found.end() + call.end() - 1) - found.end())
            for call in _LOGGING_CALL.finditer(handler)
        )
        unlogged = _MERE_LOOK.sub("", blank(handler, calls))
        names = set(re.findall(r"[\w$]+", found[1] or ""))
        is_passed_on = _PASSES_IT_ON.search(unlogged) or names & set(re.findall(r"[\w$]+", unlogged))
        if not is_passed_on and not _fails(source, handler, source.line_at(found.start())):
            yield Hit("catch", source.line_at(found.start()), source.line_at(end - 1))
