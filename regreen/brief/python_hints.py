"""What a Python package's own source says about a name that is going or gone, which often names the replacement."""

import ast
import re
from collections.abc import Iterator
from textwrap import dedent

import griffe

from regreen.brief.python_package import Absent, Found, PythonPackage
from regreen.brief.quoting import on_one_line, without_markup
from regreen.text.source import SourceFile

MESSAGE_CHARS = 300
BODY_CHARS = 420
_MAX_MODULES = 6  # that are parsed for one name
_RETIRING = re.compile(r"deprecat|removed|renamed|expired|no longer|\bmoved\b|instead", re.IGNORECASE)
_TABLE_MODULE = re.compile(r"deprecat|expired|migrat|removed|compat")
_WARNS = re.compile(r"warn|deprecat", re.IGNORECASE)
_DIRECTIVE = re.compile(r"^( *)\.\. deprecated::.*(?:\n(?:\1 +.*)?$)*", re.MULTILINE)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def deprecation_in(definition: str, keyword: str = "") -> str:
    """What a definition warns of: about itself, or about one of its keywords."""
    node = _parsed(definition)
    if node is None:
        return ""
    if keyword:
        branches = [
            item for item in ast.walk(node) if isinstance(item, ast.If) and _has(keyword, ast.unparse(item.test))
        ]
        guarded = (said for branch in branches for line in branch.body for said in _messages(line))
        return _tidy(next(guarded, "") or next((said for said in _messages(node) if _has(keyword, said)), ""))
    # A warning under a condition is about some argument, and one in another method is about that method.
    parts = [*getattr(node, "decorator_list", ()), *(line for owner in _owners(node) for line in owner.body)]
    direct = (
        said for part in parts if not isinstance(part, ast.If | _Function | ast.ClassDef) for said in _messages(part)
    )
    documented = (
        _DIRECTIVE.search(ast.get_docstring(node) or "") if isinstance(node, _Function | ast.ClassDef) else None
    )
    told = [next(direct, ""), documented[0] if documented else ""]
    return _tidy(max(told, key=lambda text: (bool(re.search(r"(?i)\buse\b|instead|favou?r", text)), len(text))))


def body_of(definition: str) -> str:
    """What a removed function or constant did. A short one mostly hands on to its replacement."""
    node = _parsed(definition)
    if isinstance(node, _Function):
        lines = [line for line in node.body if not _is_talk(line)]
    else:
        lines = [node] if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) else []
    text = "\n".join(map(ast.unparse, lines))
    return text if len(text) <= BODY_CHARS else ""


def imports_in(body: str, item: Found) -> Iterator[str]:
    """Where the names in an old body came from, if that is another package, which may now serve directly."""
    members = {} if isinstance(item, Absent) else item.module.members
    for name in dict.fromkeys(re.findall(r"(?<![\w.])(\w+)\(", body)):
        if isinstance(alias := members.get(name), griffe.Alias) and not alias.target_path.startswith(
            alias.path.split(".")[0]
        ):
            yield f"{alias.target_path} as {name}".replace(f".{name} as {name}", f".{name}")


def said_of(name: str, module: str, package: PythonPackage) -> str:
    """From a table of retired names or a module's `__getattr__`, neither of which a definition leads to."""
    quoted = re.compile(rf"""['"](?:[\w.]+[.:])?{re.escape(name)}['"]""")
    texts = ((other, package.text_of(other) or "") for other in package.modules if _may_hold_table(other, module))
    having = [(other, text) for other, text in texts if name in text and quoted.search(text) and _RETIRING.search(text)]
    having.sort(key=lambda found: found[0] != module)
    trees = (tree for _, text in having[:_MAX_MODULES] if (tree := SourceFile("module.py", text).tree))
    return _tidy(next((said for tree in trees for said in _entries(tree, name, module)), ""))


def _may_hold_table(other: str, module: str) -> bool:
    return other == module or bool(_TABLE_MODULE.search(other) and ".test" not in other)


def _entries(tree: ast.Module, name: str, module: str) -> Iterator[str]:
    def is_key(node: ast.AST | None) -> bool:
        return isinstance(node, ast.Constant) and node.value in (name, f"{module}.{name}", f"{module}:{name}")

    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            yield from (
                f"{name}: {_text(value)}" for key, value in zip(node.keys, node.values, strict=True) if is_key(key)
            )
        elif isinstance(node, ast.If) and any(map(is_key, ast.walk(node.test))):
            yield from (said for line in node.body for said in _messages(line))
    for server in (node for node in tree.body if isinstance(node, _Function) and node.name == "__getattr__"):
        yield from (said for said in _messages(server) if _has(name, said))


def _parsed(definition: str) -> ast.stmt | None:
    tree = SourceFile("definition.py", dedent(definition)).tree
    return tree.body[0] if tree and tree.body else None


def _owners(node: ast.stmt) -> list[_Function]:
    if isinstance(node, ast.ClassDef):
        return [item for item in node.body if isinstance(item, _Function) and item.name in ("__init__", "__new__")]
    return [node] if isinstance(node, _Function) else []


def _messages(node: ast.AST) -> Iterator[str]:
    """A library's own helper may take the replacement as a bare argument, so such a call is quoted whole."""
    if isinstance(node, ast.Call) and _WARNS.search(ast.unparse(node.func)):
        sentences = [text for item in node.args if " " in (text := _text(item)) and _RETIRING.search(text)]
        if sentences or "deprecat" in ast.unparse(node.func).lower():
            yield sentences[0] if sentences else ast.unparse(node)
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.JoinedStr):
        yield from filter(_RETIRING.search, [_text(node.value)])
    else:
        yield from (said for child in ast.iter_child_nodes(node) for said in _messages(child))


def _is_talk(line: ast.stmt) -> bool:
    is_docstring = isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
    return (
        is_docstring
        or bool(re.match(r"import warnings|(?:warnings\.)?warn\(", ast.unparse(line)))
        or (isinstance(line, ast.Expr | ast.Assign) and any(_messages(line)))
    )


def _text(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)


def _has(word: str, text: str) -> bool:
    return bool(re.search(rf"\b{re.escape(word)}\b", text))


def _tidy(text: str) -> str:
    return on_one_line(without_markup(text), MESSAGE_CHARS)
