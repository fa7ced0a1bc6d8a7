"""One installed version of a Python package, read with griffe and never imported.

griffe's own loader would parse the whole package, which takes many seconds for pandas, and would follow links. Here a
module is parsed only when a name leads to it, from text that the caller reads.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path

import griffe

_MODULE_FILE = re.compile(r"([\w/]+?)(?:/__init__)?(?:\.pyi?|(?:\.[\w-]+)?\.so)")
_NOT_INDEXED = re.compile(r"/(?:tests/|conftest)|\.pyi$")
_DEFINITION = re.compile(r"\n( {4})?(?:class|def|async def) (\w+)")
_REFERS_ON = re.compile(r"([A-Za-z_][\w.]*)(\(.*\)|\[.*\])?", re.DOTALL)
_KWARGS = griffe.ParameterKind.var_keyword


class Absent(Enum):
    MISSING = "missing"
    UNKNOWN = "unknown"  # compiled, made at run time, in another package, or past the deadline


Found = griffe.Object | Absent


class PythonPackage:
    def __init__(self, paths: Iterable[str], read: Callable[[str], str | None]) -> None:
        """`paths` are relative to site-packages, and are what `read` takes."""
        self.modules = _by_module(paths)
        self.roots = {name for name in self.modules if name.rpartition(".")[0] not in self.modules}
        self.read = read
        self.sources: dict[str, str] = {}
        self._parsed: dict[str, griffe.Module | None] = {}
        self._members: dict[tuple[str, str], Found] = {}

    def find(self, name: str) -> Found:
        parts = name.split(".")
        start = next((end for end in range(1, len(parts) + 1) if ".".join(parts[:end]) in self.modules), None)
        if start is None:
            return Absent.UNKNOWN
        # Going straight to the deepest module saves parsing its parents.
        while start < len(parts) - 1 and ".".join(parts[: start + 1]) in self.modules:
            start += 1
        return self._descend(self._module(".".join(parts[:start])), parts[start:])

    def homes_of(self, name: str, *, top_level: bool = False) -> list[str]:
        """The dotted names of all classes, functions and methods that are called `name`."""
        return [home for home in self._index.get(name, []) if not top_level or home.rpartition(".")[0] in self.modules]

    def callable_of(self, item: Found) -> griffe.Function | None:
        found = self.member(item, "__init__") if isinstance(item, griffe.Class) else item
        return found if isinstance(found, griffe.Function) else None

    def constructors_of(self, item: griffe.Class) -> list[griffe.Function]:
        """Its own, and those of its bases for as long as `**kwargs` hands keywords on."""
        found = [
            own for owner in self._lineage(item) if isinstance(own := owner.members.get("__init__"), griffe.Function)
        ]
        closed = (at for at, own in enumerate(found) if not any(p.kind is _KWARGS for p in own.parameters))
        return found[: next(closed, len(found)) + 1]

    def result_of(self, item: Found) -> Found:
        """The class that a function says it returns."""
        named = re.search(r"[A-Z]\w*", str(item.returns)) if isinstance(item, griffe.Function) else None
        return self._named_in(item.module, named[0]) if named and not isinstance(item, Absent) else Absent.UNKNOWN

    def source_of(self, item: Found) -> str:
        if isinstance(item, Absent):
            return ""
        lines = self.sources.get(item.module.path, "").split("\n")
        return "\n".join(lines[(item.lineno or 1) - 1 : item.endlineno])

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """By pattern, which is far faster than parsing."""
        index: dict[str, list[str]] = {}
        for module in [name for name, path in self.modules.items() if not _NOT_INDEXED.search(path)]:
            outer = ""
            for indent, name in _DEFINITION.findall(f"\n{self.text_of(module) or ''}"):
                outer = outer if indent else name
                homes, home = index.setdefault(name, []), f"{module}.{outer}" + (f".{name}" if indent else "")
                homes += [] if home in homes[-1:] else [home]  # an overload repeats it
        return index

    def text_of(self, module: str) -> str | None:
        path = self.modules[module]
        return self.read(path) if path.endswith((".py", ".pyi")) else None

    def member(self, owner: griffe.Object, name: str) -> Found:
        key = (owner.path, name)
        if key not in self._members:
            self._members[key] = Absent.MISSING  # ends a cycle of imports
            self._members[key] = self._look_up(owner, name)
        return self._members[key]

    def names_of(self, owner: griffe.Object) -> list[str]:
        """Inherited ones too, but not what a module merely imports from other packages."""
        return list(
            dict.fromkeys(
                name
                for item in self._lineage(owner)
                for name, member in item.members.items()
                if name.isidentifier() and not self._is_foreign(member)
            )
        )

    def _lineage(self, owner: griffe.Object) -> list[griffe.Object]:
        lineage = [owner]
        for item in lineage:
            lineage += [donor for donor in self._donors(item) if not isinstance(donor, Absent) and donor not in lineage]
        return lineage

    def _is_foreign(self, member: griffe.Object | griffe.Alias) -> bool:
        return isinstance(member, griffe.Alias) and not any(
            f"{member.target_path}.".startswith(f"{root}.") for root in self.roots
        )

    def _look_up(self, owner: griffe.Object, name: str) -> Found:
        submodule = f"{owner.path}.{name}"
        own = owner.members.get(name)
        if own is not None and not (isinstance(own, griffe.Alias) and own.target_path == submodule):
            return self._follow(own)
        if submodule in self.modules:
            return self._module(submodule)
        if not isinstance(owner, griffe.Module | griffe.Class):
            return Absent.UNKNOWN
        absent = Absent.MISSING
        for donor in self._donors(owner):
            found = donor if isinstance(donor, Absent) else self.member(donor, name)
            if not isinstance(found, Absent):
                return found
            if found is Absent.UNKNOWN and owner.is_module:
                absent = Absent.UNKNOWN
        return absent

    def _donors(self, owner: griffe.Object) -> Iterator[Found]:
        """Where else its members come from: base classes, and `from x import *`."""
        for base in owner.bases if isinstance(owner, griffe.Class) else ():
            yield self._named_in(owner.module, str(base).partition("[")[0])
        for name, member in owner.members.items():
            if name.endswith("*") and isinstance(member, griffe.Alias):
                yield self.find(member.target_path.removesuffix(".*"))

    def _follow(self, member: griffe.Object | griffe.Alias) -> Found:
        if isinstance(member, griffe.Alias):
            target = self.find(member.target_path)
            # The name is imported, so it exists, even where its definition cannot be seen.
            return Absent.UNKNOWN if isinstance(target, Absent) else target
        # `encode = _default.encode` and `_default = Encoder()` lead on to a method and a class.
        refers = _REFERS_ON.fullmatch(str(member.value)) if isinstance(member, griffe.Attribute) else None
        if refers and member.parent and member.parent.is_module:
            target = self._named_in(member.module, refers[1])
            if isinstance(target, griffe.Class) or (isinstance(target, griffe.Function) and not refers[2]):
                return target
        return member

    def _named_in(self, module: griffe.Module, name: str) -> Found:
        return self._descend(module, name.split("."))

    def _descend(self, found: Found, names: list[str]) -> Found:
        for name in names:
            found = found if isinstance(found, Absent) else self.member(found, name)
        return found

    def _module(self, name: str) -> Found:
        if name not in self._parsed:
            self._parsed[name] = self._parse(name)
        module = self._parsed[name]
        return Absent.UNKNOWN if module is None else module

    def _parse(self, name: str) -> griffe.Module | None:
        text = self.text_of(name)
        if text is None:
            return None
        self.sources[name] = text
        *packages, leaf = name.split(".")
        parent = None
        for package in packages:  # griffe needs these to make relative imports absolute
            parent = griffe.Module(package, filepath=Path(package, "__init__.py"), parent=parent)
        try:
            with warnings.catch_warnings(action="ignore"):
                return griffe.visit(leaf, Path(self.modules[name]), text, parent=parent)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def _by_module(paths: Iterable[str]) -> dict[str, str]:
    """Source wins over a stub, and a stub over a compiled module, which cannot be read."""
    ranked = sorted(paths, key=lambda path: (path.endswith(".py"), path.endswith(".pyi")))
    return {found[1].replace("/", "."): path for path in ranked if (found := _MODULE_FILE.fullmatch(path))}
