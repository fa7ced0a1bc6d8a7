"""What the names in a Python file stand for, scope by scope, and how it writes an import."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import TypeGuard

from regreen.imports.mentions import FileNames, ImportedName, KeywordArgument, Mention
from regreen.records.lessons import CALLED, Name
from regreen.text.source import SourceFile, Span

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_OWN_SCOPE = _Function | ast.Lambda | ast.ClassDef | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Located = ast.expr | ast.stmt | ast.alias | ast.keyword
_QUOTED_WORD = re.compile(r"""["'](\w+)["']""")
_LONGEST_CHAIN = 20  # of aliases, which may also form a circle


@dataclass(frozen=True)
class _Assigned:
    value: ast.expr
    scope: "_Scope"
    is_instance: bool = False  # `value` is an annotation


@dataclass
class _Scope:
    parent: "_Scope | None" = None
    is_class: bool = False
    bindings: dict[str, list[ImportedName | _Assigned | ast.ClassDef | None]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def owner_of(self, word: str) -> "_Scope | None":
        """A method does not see the names of its class."""
        scope: _Scope | None = self
        while scope and (word not in scope.bindings or (scope.is_class and scope is not self)):
            scope = scope.parent
        return scope


def python_names(source: SourceFile) -> FileNames:
    return _Reader(source.text, source.tree).names() if source.tree else FileNames()


def python_specifier(member: str, local: str) -> str:
    return member if local == member.partition(".")[0] else f"{member} as {local}"


def python_import(module: str, member: str, local: str) -> str:
    if member:
        return f"from {module} import {python_specifier(member, local)}"
    return f"import {python_specifier(module, local)}"


def _assigned_by(statement: ast.AST, scope: _Scope) -> _Assigned | None:
    match statement:
        case ast.Assign(value=value) | ast.withitem(context_expr=value):
            return _Assigned(value, scope)
        case ast.AnnAssign(annotation=annotation, value=value):
            return _Assigned(value or annotation, scope, is_instance=not value)
    return None


def _is_placeholder(binding: object) -> bool:
    """`name = None`, as after an import that failed."""
    return isinstance(binding, _Assigned) and isinstance(binding.value, ast.Constant) and binding.value.value is None


def _is_on_self(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self"


class _Reader:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self.text = text
        self.line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text)), len(text)]
        self.top = _Scope()
        self.imports: list[ImportedName] = []
        self.scopes: dict[ast.AST, _Scope] = {}
        self.parents: dict[ast.AST, ast.AST] = {}
        self.quoted: dict[ast.AST, int] = {}  # the parts of annotations in quotes, and where each one's text starts
        self._enter(tree, self.top)

    def names(self) -> FileNames:
        heads = (node for node in self.scopes if isinstance(node, ast.Name | ast.Call) or _is_on_self(node))
        words = filter(str.isidentifier, self.top.bindings)
        exports = {word: name for word in words if (name := self._callable(word, self.top))}
        return FileNames(self.imports, list(filter(None, map(self._mention, heads))), exports)

    def _enter(self, node: ast.AST, scope: _Scope) -> None:
        self.scopes[node] = scope
        self._bind(node, scope)
        inner = _Scope(scope, isinstance(node, ast.ClassDef)) if isinstance(node, _OWN_SCOPE) else scope
        for role, value in ast.iter_fields(node):
            is_outside = role in ("decorator_list", "bases", "returns", "defaults", "kw_defaults", "annotation")
            around = scope.parent if isinstance(node, ast.arguments | ast.arg) else scope
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    entered = self._unquoted(child) if role in ("annotation", "returns") else child
                    self.parents[entered] = node
                    self._enter(entered, (around or scope) if is_outside else inner)

    def _unquoted(self, annotation: ast.AST) -> ast.AST:
        if isinstance(annotation, ast.Constant) and isinstance(text := annotation.value, str):
            start, end = self._span(annotation)
            is_plain = self.text[start + 1 : end - 1] == text and re.fullmatch(r"[\w.,|\[\] ]+", text, re.ASCII)
            if is_plain and (tree := SourceFile("annotation.py", text).tree) and tree.body:
                self.quoted |= dict.fromkeys(ast.walk(tree), start + 1)
                return tree.body[0]
        return annotation

    def _bind(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for imported in (self._imported(node, alias) for alias in node.names):
                    self.imports.append(imported)
                    scope.bindings[imported.local].append(imported)
            case ast.Name(id=word, ctx=ast.Store() | ast.Del()):
                scope.bindings[word].append(_assigned_by(self.parents[node], scope))
            case ast.Attribute(ctx=ast.Store() | ast.Del()) if _is_on_self(node):
                self.top.bindings[self._member(node)].append(_assigned_by(self.parents[node], scope))
            case ast.arg(arg=word, annotation=annotation):
                scope.bindings[word].append(_Assigned(annotation, scope.parent or scope, True) if annotation else None)
            case ast.ClassDef(name=word):
                scope.bindings[word].append(node)
            case ast.Global(names=words) | ast.Nonlocal(names=words):
                for word in words:
                    self.top.bindings[word].append(None)
            case _ if not isinstance(node, ast.alias) and isinstance(name := getattr(node, "name", None), str):
                scope.bindings[name].append(None)  # a function, a caught error or a captured pattern

    def _imported(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> ImportedName:
        is_from = isinstance(node, ast.ImportFrom)
        module = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
        path = (*module.split("."), alias.name) if is_from else tuple(module.split("."))
        name = path if is_from or alias.asname else path[:1]
        local, member = alias.asname or name[-1], alias.name if is_from else ""
        return ImportedName(local, name, path, module, member, self._span(alias), self._span(node))

    def _meaning(self, node: ast.expr, scope: _Scope, depth: int = 0) -> Name:
        match node:
            case ast.Name(id=word):
                return self._look_up(word, scope, depth)
            case ast.Attribute() if _is_on_self(node):
                return self._look_up(word, scope, depth) if (word := self._member(node)) in self.top.bindings else ()
            case ast.Attribute(value=owner, attr=word) if name := self._meaning(owner, scope, depth):
                return (*name, word)
            case ast.Call(func=ast.Name(id="super")) if depth < _LONGEST_CHAIN:
                return self._base_around(node, depth + 1)
            case ast.Call(func=callee) if name := self._meaning(callee, scope, depth):
                return (*name, CALLED)
        return ()

    def _class_around(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.ClassDef) and node in self.parents:
            node = self.parents[node]
        return node

    def _member(self, node: ast.Attribute) -> str:
        """A word for an attribute of `self`, which is the same in all the methods of a class."""
        return f"{id(self._class_around(node))}.{node.attr}"

    def _base_around(self, node: ast.AST, depth: int) -> Name:
        match owner := self._class_around(node):
            case ast.ClassDef(bases=[base]):
                return self._meaning(base, self.scopes[owner], depth)
        return ()

    def _look_up(self, word: str, scope: _Scope, depth: int = 0) -> Name:
        """Nothing, unless every binding of the word in its scope agrees."""
        if not (owner := scope.owner_of(word)):
            stars = [each for each in self.imports if each.member == "*"]
            return (*stars[0].name[:-1], word) if len(stars) == 1 and not hasattr(builtins, word) else ()
        meanings: set[Name] = set()
        for binding in filterfalse(_is_placeholder, owner.bindings[word]):
            if isinstance(binding, _Assigned) and depth < _LONGEST_CHAIN:
                name = self._meaning(binding.value, binding.scope, depth + len(owner.bindings[word]))
                meanings.add((*name, CALLED) if name and binding.is_instance else name)
            else:
                meanings.add(binding.name if isinstance(binding, ImportedName) else ())
            if () in meanings:
                return ()
        return meanings.pop() if len(meanings) == 1 else ()

    def _callable(self, word: str, scope: _Scope) -> Name:
        """A subclass with no constructor of its own takes the keywords of its base."""
        match (owner := scope.owner_of(word)) and owner.bindings[word]:
            case [ast.ClassDef(bases=[base], body=body) as subclass]:
                has_own = any(getattr(each, "name", "") in ("__init__", "__new__") for each in body)
                name = () if has_own else self._meaning(base, self.scopes[subclass])
                return (*name, "__init__") if name else ()
        return self._look_up(word, scope)

    def _mention(self, head: ast.Name | ast.Call | ast.Attribute) -> Mention | None:
        scope = self.scopes[head]
        if not isinstance(head, ast.Call) and not isinstance(head.ctx, ast.Load):
            return None
        name = self._callable(head.id, scope) if isinstance(head, ast.Name) else self._meaning(head, scope)
        start, end = self._span(head)
        if not name or (isinstance(head, ast.Name) and self.text[start:end] != head.id):  # misplaced in an f-string
            return None
        node: ast.expr = head
        ends = [end]
        while isinstance(parent := self.parents[node], ast.Attribute):
            node, name = parent, (*name, parent.attr)
            ends.append(self._span(parent)[1])
        mention = Mention(name, start, tuple(ends), self._import_behind(head, name))
        if isinstance(parent, ast.Call) and self._callee_of(parent) is node:
            return replace(mention, end_of_call=self._span(parent)[1], keywords=tuple(self._keywords(parent, name[0])))
        return mention

    def _keywords(self, call: ast.Call, package: str) -> Iterator[KeywordArgument]:
        for each in call.keywords:
            match each if each.arg else self._options(each.value, package):
                case ast.keyword(arg=str(word)):
                    yield KeywordArgument(word, *self._span(each))
                case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
                    yield from (KeywordArgument(inner.arg, *self._span(inner)) for inner in keywords if inner.arg)
                case ast.Dict(keys=keys, values=values):
                    for key, value in zip(keys, values, strict=True):
                        if key and (found := _QUOTED_WORD.fullmatch(self.text, *self._span(key))):
                            yield KeywordArgument(found[1], found.start(1), self._span(value)[1])

    def _options(self, node: ast.expr, package: str) -> ast.expr:
        """The value of a variable, if nothing is done with it but to unpack it into calls of the package."""
        if not isinstance(node, ast.Name) or not (owner := self.scopes[node].owner_of(node.id)):
            return node
        for use, scope in self.scopes.items():
            if isinstance(use, ast.Name) and use.id == node.id and isinstance(use.ctx, ast.Load):
                call = self.parents.get(holder := self.parents[use])
                is_unpacked = isinstance(holder, ast.keyword) and not holder.arg
                callee = self._meaning(call.func, scope) if is_unpacked and isinstance(call, ast.Call) else ()
                if callee[:1] != (package,) and scope.owner_of(node.id) is owner:
                    return node
        first, *others = owner.bindings[node.id]
        return first.value if isinstance(first, _Assigned) and not others else node

    def _callee_of(self, call: ast.Call) -> ast.expr:
        is_partial = call.args and self._meaning(call.func, self.scopes[call]) == ("functools", "partial")
        return call.args[0] if is_partial else call.func

    def _import_behind(self, head: ast.expr, name: Name) -> ImportedName | None:
        """After `import a.b` and `import a.c`, it is the one that loads most of the name."""
        if not isinstance(head, ast.Name):
            return None
        owner = self.scopes[head].owner_of(head.id)
        bindings = owner.bindings[head.id] if owner else self.top.bindings.get("*", [])
        imports = [each for each in bindings if isinstance(each, ImportedName)]
        return max(imports, key=lambda each: len(each.path) * (name[: len(each.path)] == each.path), default=None)

    def _span(self, node: _Located) -> Span:
        if start := self.quoted.get(node):
            return start + node.col_offset, start + (node.end_col_offset or 0)
        return self._at(node.lineno, node.col_offset), self._at(node.end_lineno or 1, node.end_col_offset or 0)

    def _at(self, line: int, column: int) -> int:
        """The parser counts a column in bytes."""
        start, end = self.line_starts[line - 1 : line + 1]
        return start + len(self.text[start:end].encode()[:column].decode(errors="ignore"))
