"""Where a repository uses a Python package: by name, through its own `compat` modules, and on instances."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from regreen.brief.evidence import Reference
from regreen.brief.failure import Place
from regreen.packages.files import module_name
from regreen.text.source import SourceFile

MAX_FILES = 500  # parsed, in each of the two rounds


@dataclass(frozen=True)
class PythonUsage:
    references: list[Reference]  # dotted from the module: `PIL.Image.ANTIALIAS`
    members: list[Reference]  # bare: instances cannot be traced statically, so any of these may be the package's
    own_names: set[str]  # what those files define themselves


def python_usage(files: Mapping[str, str], modules: Collection[str], failing: Collection[str] = ()) -> PythonUsage:
    roots = tuple(f"{module}." for module in modules)
    direct = _importing(files, {module.partition(".")[0] for module in modules})
    relayed = {
        (module_name(path), local): target
        for path in direct
        for local, targets in direct[path].bound.items()
        for target in targets
        if f"{target}.".startswith(roots)
    }
    rest = {path: text for path, text in files.items() if path not in direct}
    parsed = direct | _importing(rest, {module for module, _ in relayed})
    parsed |= _parsed((path, files[path]) for path in failing if path in files and path not in parsed)

    def in_package(name: str) -> str | None:
        parts = name.split(".")
        for start in range(len(parts) - 1 if not f"{name}.".startswith(roots) else 0):
            if target := relayed.get((parts[start], parts[start + 1])):
                return ".".join([target, *parts[start + 2 :]])
        return name if f"{name}.".startswith(roots) else None

    usage = PythonUsage([], [], set())
    for path, file in parsed.items():
        references = [use._replace(name=name) for use in file.references() if (name := in_package(use.name))]
        if references or path in failing:
            heirs = [node for node in file.classes if any(map(in_package, file.bases_of(node)))]
            usage.references.extend(references)
            usage.members.extend(file.members(heirs))
            usage.own_names.update(node.name for node in file.nodes if isinstance(node, ast.FunctionDef))
    return usage


class _File:
    def __init__(self, path: str, tree: ast.Module) -> None:
        self.path = path
        self.nodes = list(ast.walk(tree))
        self.classes = [node for node in self.nodes if isinstance(node, ast.ClassDef)]
        self.calls = {node.func: node for node in self.nodes if isinstance(node, ast.Call)}
        self.imports: list[Reference] = []
        # A name has two meanings after `try: import ... except: import ...`.
        self.bound: dict[str, list[str]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._bind(node)

    def _bind(self, node: ast.Import | ast.ImportFrom) -> None:
        # The leading dot keeps the repository's own `.yaml` apart from the package `yaml`.
        prefix = "." * bool(node.level) + f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            local = alias.asname or alias.name.partition(".")[0]
            self.bound[local].append(prefix + (alias.name if alias.asname else local))
            self.imports.append(Reference((prefix + alias.name).removesuffix(".*"), Place(self.path, alias.lineno)))

    def references(self) -> Iterator[Reference]:
        yield from self.imports
        inner = {node.value for node in self.nodes if isinstance(node, ast.Attribute)}
        for node in self.nodes:
            if isinstance(node, ast.Name | ast.Attribute) and node not in inner:
                yield from (self._use(name, node) for name in self._meanings(node))

    def bases_of(self, node: ast.ClassDef) -> list[str]:
        return [name for base in node.bases for name in self._meanings(base)]

    def members(self, heirs: Iterable[ast.ClassDef]) -> Iterator[Reference]:
        """`self.x` and `def x` can be the package's only in a class that inherits from one of its own."""
        inheriting = {node for heir in heirs for node in ast.walk(heir)}
        for node in self.nodes:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node in inheriting:
                yield Reference(node.name, Place(self.path, node.lineno), is_override=True)
            elif isinstance(node, ast.Attribute) and not self._meanings(node):
                is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
                if node in inheriting or not is_own:
                    yield self._use(node.attr, node)

    def _meanings(self, node: ast.expr) -> list[str]:
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        targets = self.bound.get(node.id, []) if isinstance(node, ast.Name) else []
        return [".".join([target, *attributes]) for target in dict.fromkeys(targets)]

    def _use(self, name: str, node: ast.expr) -> Reference:
        place, call = Place(self.path, node.end_lineno or node.lineno), self.calls.get(node)
        if call is None:
            return Reference(name, place)
        return Reference(name, place, tuple(item.arg for item in call.keywords if item.arg), call.end_lineno or 0)


def _importing(files: Mapping[str, str], names: Collection[str]) -> dict[str, _File]:
    imports_one = re.compile(rf"(?m)^[ \t]*+(?:from|import) .{{0,200}}?\b(?:{'|'.join(map(re.escape, names))})\b")
    return _parsed((path, text) for path, text in files.items() if names and imports_one.search(text))


def _parsed(files: Iterable[tuple[str, str]]) -> dict[str, _File]:
    parsed = ((path, _File(path, tree)) for path, text in files if (tree := SourceFile(path, text).tree))
    return dict(islice(parsed, MAX_FILES))
