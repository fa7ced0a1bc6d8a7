"""The tests in a file and what they check, without layout or comments, so that reformatting changes nothing."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from regreen.guard.swallowing import Function, hides_failed_assertions, swallowed_exceptions
from regreen.packages.files import is_test
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile, Span, blank

_TEST_CALL = re.compile(r"(?:[xf]?it|x?test|specify|tape|(?:t|tap|Deno|QUnit)\.test)(?:\s*\.\w+)*+")
# A grammar would miss the tests inside Rust's macros, and there is none for Kotlin.
_ANNOTATED_TEST = {
    Language.RUST: re.compile(r"#\[(?:\w+::)?(?:rs)?test\b[^{]{0,500}?\bfn (\w++)[^{]{0,300}\{"),
    Language.JVM: re.compile(r"@(?:[A-Z]\w+)?Test\b[^;]{0,500}?\b(?:void|fun) (\w++)[^{;]{0,300}\{"),
}
_TITLE = re.compile(r"""\(\s*+(['"`])((?:\\.|(?!\1).)*+)\1""")
_DEEPEST_TEST = 10  # one that is nested deeper is only part of the tests around it
CHECK_NAME = re.compile(r"(?i:_?(?:assert|expect|check|verify|should|raises|warns|fail|deprecated_call)|eq_$|ok_$)")
_CHECK_START = any_of(
    rf"{CHECK_NAME.pattern}\w*+(?=[!(.])",
    r"require\.(?=[A-Z])",  # testify
    r"t\.(?!end|plan|Log|Parallel|Helper)",  # tape, ava, Go
    r"panic!|throw\b",
)
_CHECK = re.compile(rf"(?<![\w$])(?:{_CHECK_START.pattern})[^\n;]{{0,300}}")
_ASSERTS = r"(?:expect|assert\w*!?(?:\.\w+)?|t\.\w+)\("
_LITERAL = r"(?:true|false|\d+|'')"
_CANNOT_FAIL = any_of(
    rf"{_ASSERTS}(?:{_LITERAL}[,)](?:{_LITERAL}\)|\.|$)|true\b)",
    rf"{_ASSERTS}([\w.]++)(?:,|\)\.to\w+\()\1\)",  # compares a thing with itself
    r"t\.pass\(|.*\|\|true\)",
)
_LEAVES_EARLY = any_of(
    r"\breturn(?: t\.end\(\)| done\(\)| Ok\(\(\)\))?[ \t]*+(?:[;}]|$)",
    r"\bif ?\(?(?:false|0)\)? ?\{",
    flags=re.MULTILINE,
)
_REQUIRE = re.compile(r"(?:const|let|var) [^=;]++= require\(")


@dataclass(frozen=True)
class Body:
    text: str
    checks: tuple[str, ...]  # those that are reached, and can fail
    vacuous: int  # checks that cannot fail
    evasions: int  # early returns, and handlers that hide a failure
    acts: bool  # it calls something


@dataclass(frozen=True)
class Outline:
    tests: dict[str, Body] = field(default_factory=dict)  # by `Class::name` or title
    helpers: dict[str, Body] = field(default_factory=dict)
    imports: frozenset[str] = frozenset()
    rest: str = ""  # fixtures, helpers and data


def outline_of(source: SourceFile) -> Outline:
    if source.tree and is_test(source.path):
        return _python_outline(source.tree)
    if source.language in Language.CODE & ~Language.PYTHON and (
        is_test(source.path) or source.language is Language.RUST
    ):
        return _parsed_outline(source)
    return Outline(rest=source.text if is_test(source.path) else "")


def functions_in(scope: ast.Module | ast.ClassDef, prefix: str = "") -> dict[str, Function]:
    """As in Python, the last of two with one name wins."""
    functions: dict[str, Function] = {}
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            functions |= functions_in(node, f"{prefix}{node.name}::")
        elif isinstance(node, Function):
            functions[prefix + node.name] = node
    return functions


def _python_outline(tree: ast.Module) -> Outline:
    functions = functions_in(tree)
    asserting = {node.name for node in functions.values() if any(_python_checks(node.body, set()))}
    tests = {name: node for name, node in functions.items() if _is_python_test(node)}
    bodies = {name: _python_body(node, asserting) for name, node in functions.items()}
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return Outline(
        tests={name: body for name, body in bodies.items() if name in tests},
        helpers={name: body for name, body in bodies.items() if name not in tests},
        imports=frozenset(
            f"{getattr(node, 'module', '')} {ast.unparse(name)}" for node in imports for name in node.names
        ),
        rest="\n".join(_support(tree, {*imports, *tests.values()})),
    )


def _is_python_test(function: Function) -> bool:
    return function.name.startswith("test") and "fixture" not in " ".join(map(ast.unparse, function.decorator_list))


def _support(scope: ast.Module | ast.ClassDef, apart: set[ast.stmt]) -> Iterator[str]:
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield " ".join([node.name, *map(ast.unparse, [*node.decorator_list, *node.bases, *node.keywords])])
            yield from _support(node, apart)
        elif node not in apart and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield ast.unparse(node)


def _python_body(function: Function, asserting: set[str]) -> Body:
    reached = list(_reached(function.body))
    checks = list(_python_checks(function.body, asserting))
    real = tuple(ast.unparse(check) for check in checks if not _cannot_fail(check))
    inner = {node for nested in reached if isinstance(nested, Function) for node in ast.walk(nested)}
    returns = sum(isinstance(node, ast.Return) and node not in inner for node in reached)
    acts = any(isinstance(node, ast.Call) for node in reached)
    return Body(ast.unparse(function), real, len(checks) - len(real), returns, acts)


def _python_checks(body: list[ast.stmt], asserting: set[str]) -> Iterator[ast.AST]:
    for node in _reached(body):
        match node:
            case ast.Assert() | ast.Raise():
                yield node
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                if name in asserting or CHECK_NAME.match(name):
                    yield node


def _reached(nodes: list[ast.stmt] | list[ast.AST]) -> Iterator[ast.AST]:
    """Every node that can run and whose failure would fail the test."""
    for node in nodes:
        yield node
        match node:
            case ast.If(test=ast.Constant(value=value)) | ast.While(test=ast.Constant(value=value)):
                yield from _reached(node.body if value else node.orelse)
            case ast.FunctionDef(name=name, decorator_list=[]) if not _is_used(name, nodes):
                continue
            case ast.Try(handlers=handlers) if any(map(hides_failed_assertions, handlers)):
                yield from _reached([*handlers, *node.orelse, *node.finalbody])
            case _:
                for _, children in ast.iter_fields(node):
                    listed = children if isinstance(children, list) else [children]
                    yield from _reached([child for child in listed if isinstance(child, ast.AST)])
        if isinstance(node, ast.Return):
            return


def _is_used(name: str, block: list[ast.stmt] | list[ast.AST]) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for statement in block for node in ast.walk(statement))


def _cannot_fail(check: ast.AST) -> bool:
    match check:
        case (
            ast.Assert(test=claim) | ast.Call(func=ast.Attribute(attr="assertTrue") | ast.Name("ok_"), args=[claim, *_])
        ):
            return _is_always_true(claim)
        case ast.Call(func=ast.Attribute(attr="assertEqual" | "assertIs") | ast.Name(id="eq_"), args=[left, right, *_]):
            return ast.dump(left) == ast.dump(right)
    return False


def _is_always_true(claim: ast.expr) -> bool:
    match claim:
        case ast.Constant(value=value) | ast.Tuple(elts=value):
            return bool(value)
        case ast.UnaryOp(op=ast.Not(), operand=ast.Constant(value=value)):
            return not value
        case ast.BoolOp(op=ast.Or(), values=choices):
            return any(map(_is_always_true, choices))
        case ast.Compare(left=ast.Name() | ast.Constant() as left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
            return ast.dump(left) == ast.dump(right)
    return False


def _parsed_outline(source: SourceFile) -> Outline:
    tests: dict[str, Body] = {}
    silent_catches = [hit.line for hit in swallowed_exceptions(source)]
    spans, open_ends, seen = list(_test_spans(source)), list[int](), Counter[str]()
    for title, (start, end) in spans:
        open_ends = [*(other for other in open_ends[:_DEEPEST_TEST] if other > start), end]
        seen[title] += 1  # titles repeat from one `describe` to the next
        if len(open_ends) <= _DEEPEST_TEST:
            tests[title + " " * (seen[title] - 1)] = _parsed_body(source, start, end, silent_catches)
    if not is_test(source.path):
        return Outline(tests)
    imports = [node.byte_range for node in source.nodes("import_statement", "import_declaration")]
    declarations = source.nodes("lexical_declaration", "variable_declaration")
    imports += [node.byte_range for node in declarations if _REQUIRE.match(source.code, *node.byte_range)]
    rest = blank(source.uncommented, sorted([*imports, *(span for _, span in spans)]))
    return Outline(
        tests, {}, frozenset(_compact(source.uncommented[start:end]) for start, end in imports), _compact(rest)
    )


def _test_spans(source: SourceFile) -> Iterator[tuple[str, Span]]:
    if source.language in _ANNOTATED_TEST:
        for opening in _ANNOTATED_TEST[source.language].finditer(source.code):
            yield opening[1], (opening.start(), source.past_bracket(opening.end() - 1))
    elif source.language is Language.GO:
        for function in source.nodes("function_declaration", "method_declaration"):
            if (name := source.field(function, "name")).startswith(("Test", "Example", "Fuzz")):
                yield name, function.byte_range
    else:
        for call in source.nodes("call_expression"):
            callee = call.children[0].child_by_field_name("function") or call.children[0]  # `it.each(cases)(title)`
            title = _TITLE.match(source.uncommented, call.children[-1].start_byte)
            if title and _TEST_CALL.fullmatch(source.code, *callee.byte_range):
                yield title[2].replace("\\", ""), call.byte_range


def _parsed_body(source: SourceFile, start: int, end: int, silent_catches: list[int]) -> Body:
    code = source.code[start:end]
    spans = [found.span() for found in _CHECK.finditer(source.code, start, end)]
    real = [span for span in spans if not _CANNOT_FAIL.match(_compact(source.uncommented[slice(*span)]))]
    checks = tuple(_compact(source.uncommented[slice(*span)]) for span in real)
    hiding = sum(source.line_at(start) <= line <= source.line_at(end) for line in silent_catches)
    evasions = len(_LEAVES_EARLY.findall(code)) + hiding
    acts = bool(re.search(r"\w!?\(", code.partition("{")[2] or code.partition("=>")[2]))
    return Body(_compact(source.uncommented[start:end]), checks, len(spans) - len(real), evasions, acts)


def _compact(code: str) -> str:
    """Without what formatters change: spaces between tokens, the kind of quote, semicolons and trailing commas."""
    tokens = re.findall(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|[^\s;]""", code)
    return re.sub(r",(?=[)\]}])|\((\w+)\)(?==>)", r"\1", "".join(tokens).replace('"', "'"))
