"""Where code relies on a package's names, leaving out the uses that are guarded for an older version."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from regreen.guard.swallowing import Function, caught_by
from regreen.records.messages import ApiName
from regreen.text.javascript import imports_in
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile

_ABSENCE = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "Exception", "BaseException"}
_ASKS_WHICH_VERSION = any_of(
    r"\b(?:hasattr|getattr|dir|signature|find_spec|typeof|TYPE_CHECKING)\b",
    r"(?i:version|major|legacy|(?<![a-z])(?:old|new|v\d+)(?![a-z]))|[a-z](?:Old|New|V\d)",
    r"\b_?(?:(?:HAS|HAVE|IS|USE)_\w+|[A-Z_]{2,}\d\w*)",  # a flag that was worked out on import
)
_CHOICES = ("if_statement", "ternary_expression", "binary_expression")
_IDENTIFIERS = ("identifier", "shorthand_property_identifier")


class Use(NamedTuple):
    name: ApiName
    line: int


def unguarded_uses(source: SourceFile) -> Iterator[Use]:
    if source.tree:
        yield from _PythonUses(source.tree).in_block(source.tree.body)
    elif source.language is Language.SCRIPT:
        yield from _in_script(source)


def replaced_names(source: SourceFile) -> set[str]:
    """The names that Python code puts back itself, as in `np.float = float`."""
    if not source.tree:
        return set()
    uses, nodes = _PythonUses(source.tree), ast.walk(source.tree)
    return {uses.meaning(node) for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}


class _PythonUses:
    def __init__(self, tree: ast.Module) -> None:
        meanings = defaultdict(set)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias, name in _imported(node):
                    local = alias.asname or alias.name.partition(".")[0]
                    meanings[local].add(name if alias.asname or isinstance(node, ast.ImportFrom) else local)
        # A name has two meanings after `try: import ... except: import ...`, and then the code has chosen one.
        self._meanings = {local: names.pop() for local, names in meanings.items() if len(names) == 1}

    def meaning(self, node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return f"{owner}.{node.attr}" if (owner := self.meaning(node.value)) else ""
        return self._meanings.get(node.id, "") if isinstance(node, ast.Name) else ""

    def in_block(self, nodes: list[ast.stmt] | list[ast.AST]) -> Iterator[Use]:
        for node in nodes:
            if not _is_python_guard(node):
                yield from self._in_node(node)
            elif isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return | ast.Raise):
                return  # what follows is its other branch

    def _in_node(self, node: ast.AST) -> Iterator[Use]:
        """A bare name is judged where it is imported."""
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (Use(ApiName(name=name), alias.lineno) for alias, name in _imported(node))
        elif isinstance(node, ast.Attribute) and (name := self.meaning(node)):
            yield Use(ApiName(name=name), node.lineno)
            return
        elif isinstance(node, ast.Call) and (name := self.meaning(node.func)):
            yield from (Use(ApiName(name=name, keyword=item.arg), item.lineno) for item in node.keywords if item.arg)
        for _, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            yield from self.in_block([child for child in children if isinstance(child, ast.AST)])


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[ast.alias, str]]:
    prefix = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
    return ((alias, (prefix + alias.name).removesuffix(".*")) for alias in node.names)


def _is_python_guard(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        return any(caught_by(each) & _ABSENCE and not isinstance(each.body[-1], ast.Raise) for each in node.handlers)
    if isinstance(node, ast.With):
        opened = " ".join(map(ast.unparse, node.items))
        return bool(re.search(r"(?i)suppress|raises", opened) and _ABSENCE & set(re.findall(r"\w+", opened)))
    if isinstance(node, Function | ast.ClassDef):
        return any("skip" in ast.unparse(decorator) for decorator in node.decorator_list)
    if isinstance(node, ast.If | ast.IfExp | ast.BoolOp):
        condition = node.values[0] if isinstance(node, ast.BoolOp) else node.test
        return bool(_ASKS_WHICH_VERSION.search(ast.unparse(condition)))
    return False


def _in_script(source: SourceFile) -> Iterator[Use]:
    imports = {found.local: found for found in imports_in(source) if found.local}
    for node in source.nodes(*_IDENTIFIERS):
        if (found := imports.get(source.text_of(node))) and (parent := node.parent):
            is_member = not found.export and parent.type == "member_expression"
            export = source.field(parent, "property") if is_member else found.export
            if export and not _is_guarded(source, parent if is_member else node, export):
                yield Use(ApiName(name=export, module=found.module), source.line_at(node.start_byte))


def _is_guarded(source: SourceFile, use: Node, export: str) -> bool:
    if source.code.startswith("?.", use.end_byte):
        return True
    node = use
    while parent := node.parent:
        condition = source.field(parent, "condition") or source.field(parent, "left")
        is_choice = parent.type in _CHOICES and source.field(parent, "operator") in ("", "&&", "||", "??")
        if is_choice and (_asks_for(export, condition) or _is_fallback(source, parent, use)):
            return True
        if parent.type == "catch_clause" or (parent.type == "try_statement" and _falls_back(source, parent)):
            return True
        if parent.type == "statement_block" and any(_leaves(source, each, use) for each in parent.named_children):
            return True
        node = parent
    return False


def _asks_for(export: str, condition: str) -> bool:
    return bool(_ASKS_WHICH_VERSION.search(condition) or re.search(rf"\b{re.escape(export)}\b(?!\s*\()", condition))


def _is_fallback(source: SourceFile, choice: Node, use: Node) -> bool:
    """The condition looks at the same module without calling it, as in `yaml.load ?? yaml.safeLoad`."""
    condition = source.field(choice, "condition") or source.field(choice, "left")
    module = source.field(use, "object")
    return bool(module and re.search(rf"\b{re.escape(module)}(?:\??\.\w+\b(?!\s*\()|\s*(?:\)|$))", condition))


def _leaves(source: SourceFile, statement: Node, use: Node) -> bool:
    """An earlier `if` has returned for the other version."""
    if statement.type != "if_statement" or statement.end_byte > use.start_byte:
        return False
    asks = _ASKS_WHICH_VERSION.search(source.field(statement, "condition")) or _is_fallback(source, statement, use)
    return bool(asks) and "return" in source.field(statement, "consequence")


def _falls_back(source: SourceFile, statement: Node) -> bool:
    """A `catch` takes every error, so it is a guard only if it turns to a package again."""
    words = set(re.findall(r"[\w$]+", source.field(statement, "handler")))
    return bool(words & {"require", "import", *(found.local for found in imports_in(source))})
