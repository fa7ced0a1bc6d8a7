"""Where a repository uses a package."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from regreen.brief.failure import Place

_SCRIPT = re.compile(r"\.(?:[cm]?[jt]sx?|vue|svelte|astro)$")
_WORD = r"[A-Za-z_$][\w$]*+"


class Reference(NamedTuple):
    """`name` is dotted from the module: `PIL.Image.ANTIALIAS`. For npm it is an export, or "" for the module itself."""

    name: str
    place: Place
    keywords: tuple[str, ...] = ()  # of the call, if it is one


def python_references(files: Mapping[str, str], modules: Collection[str]) -> list[Reference]:
    references: list[Reference] = []
    roots = "|".join(re.escape(module.partition(".")[0]) for module in modules)
    imports_it = re.compile(rf"(?:from|import|,) +(?:{roots})\b")
    for path, text in files.items():
        if path.endswith((".py", ".pyi")) and imports_it.search(text) and (tree := _parse(text)):
            references += _in_python(tree, path)
    prefixes = tuple(f"{module}." for module in modules)
    return [reference for reference in references if f"{reference.name}.".startswith(prefixes)]


def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _in_python(tree: ast.Module, path: str) -> Iterator[Reference]:
    nodes = list(ast.walk(tree))
    bound: dict[str, list[str]] = {}  # a name has two meanings after `try: import ... except: import ...`
    for node in nodes:
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                local = alias.asname or alias.name.partition(".")[0]
                bound.setdefault(local, []).append(prefix + (alias.name if alias.asname else local))
                yield Reference((prefix + alias.name).removesuffix(".*"), Place(path, alias.lineno))
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    keywords = {
        node.func: tuple(item.arg for item in node.keywords if item.arg) for node in nodes if isinstance(node, ast.Call)
    }
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and node not in inner:
            root, *attributes = _chain(node)
            for target in dict.fromkeys(bound.get(root, ())):
                yield Reference(".".join([target, *attributes]), Place(path, node.lineno), keywords.get(node, ()))


def _chain(node: ast.expr) -> list[str]:
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *attributes]


def npm_references(files: Mapping[str, str], package: str) -> list[Reference]:
    specifier = rf"['\"]{re.escape(package)}(?:/[\w./-]*+)?['\"]"
    loading = re.compile(
        rf"(?:(?:import|export)\s([\w$\s,*{{}}]{{1,2000}}?)\bfrom\s*"
        rf"|(?:(?:(?<![\w$])({_WORD})|(\{{[\w$\s,:]{{1,2000}}+\}}))\s*=\s*(?:await )?)?(?:require|import)\(\s*"
        rf"|import\s*){specifier}(?:\s*\)\.({_WORD}))?"
    )
    return [
        reference
        for path, text in files.items()
        if _SCRIPT.search(path) and re.search(specifier, text)
        for found in loading.finditer(text)
        for reference in _in_script(path, text, found)
    ]


def _in_script(path: str, text: str, loading: re.Match[str]) -> Iterator[Reference]:
    clause, picked = "".join(filter(None, loading.groups()[:3])), loading[4] or ""
    outside, _, braced = re.sub(r"\btype\s|\*\s*as\s", "", clause).partition("{")
    bound = dict.fromkeys(re.findall(_WORD, outside), picked)
    for item in braced.split(","):
        if words := re.findall(_WORD, item):
            bound[words[-1]] = words[0]
    place = Place(path, text.count("\n", 0, loading.end()) + 1)
    yield from (Reference(export, place) for export in {picked, *bound.values()})
    for local, export in bound.items():
        use = re.compile(rf"(?<![\w$.'\"/-]){re.escape(local)}(?:\.({_WORD})|(?=\s*[(<,;)/>]))")
        for number, line in enumerate(text.split("\n"), 1):
            yield from (Reference(export or found[1] or "", Place(path, number)) for found in use.finditer(line))


def places_of(pattern: str, files: Mapping[str, str]) -> list[Place]:
    wanted = re.compile(pattern)
    return [
        Place(path, number)
        for path, text in files.items()
        if wanted.search(text)
        for number, line in enumerate(text.split("\n"), 1)
        if wanted.search(line)
    ]
