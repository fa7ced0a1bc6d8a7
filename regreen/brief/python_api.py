"""The part of the difference between two versions of a Python package that a repository touches."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import griffe

from regreen.brief.evidence import ApiChange, Relevance
from regreen.brief.failure import classes_in, names_in, places_in
from regreen.brief.python_package import Absent, Found, PythonPackage
from regreen.brief.references import Reference, places_of
from regreen.brief.versions import VERSION, brings_in
from regreen.updates import Update

_BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)} - {"__init__"}
_MEMBER_USE = re.compile(r"(?:\.|\bdef )([A-Za-z_]\w*)")
_VERSION_NOTE = re.compile(
    rf"^( *)\.\. (?:versionchanged|deprecated|versionremoved):: *({VERSION}).*(?:\n(?:\1 +.*)?$)*", re.MULTILINE
)
_DEPRECATION = re.compile(r"deprecat|will be removed", re.IGNORECASE)
_VARIADIC = (griffe.ParameterKind.var_positional, griffe.ParameterKind.var_keyword)


@dataclass
class ApiComparison:
    update: Update
    old: PythonPackage
    new: PythonPackage
    files: Mapping[str, str]
    references: Sequence[Reference]
    failure: str

    def __post_init__(self) -> None:
        self.blamed_names = set(names_in(self.failure))
        self.failing_places = set(places_in(self.failure, self.files))
        self.users = {reference.place.path: self.files[reference.place.path] for reference in self.references}
        self.members_used = {name for text in self.users.values() for name in _MEMBER_USE.findall(text)} - _BUILT_IN

    def changes(self) -> list[ApiChange]:
        """What the failure points at is looked up first, in case time runs out."""
        uses = defaultdict(list)
        for reference in self.references:
            uses[reference.name].append(reference)
        names = sorted(uses, key=lambda name: not self._is_blamed(name, uses[name]))
        changes = [change for name in names for change in self._of_reference(name, uses[name])]
        for name in classes_in(self.failure):
            if not any(used.endswith(f".{name}") for used in uses):
                changes += self._of_members(name, self.old.find_class(name), self.new.find_class(name))
        return _merged(changes)

    def _is_blamed(self, name: str, uses: Sequence[Reference]) -> bool:
        return _leaf(name) in self.blamed_names or any(use.place in self.failing_places for use in uses)

    def _of_reference(self, name: str, uses: Sequence[Reference]) -> Iterator[ApiChange]:
        parts = name.split(".")
        prefixes = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
        if self.new.find(name) is Absent.MISSING:
            name = next(prefix for prefix in prefixes if self.new.find(prefix) is Absent.MISSING)
        old, new = self.old.find(name), self.new.find(name)
        owner = self.new.find(name.rpartition(".")[0]) if new is Absent.MISSING else Absent.UNKNOWN
        keywords = {keyword for use in uses for keyword in use.keywords}
        if difference := self._difference(name, old, new, owner, self._is_blamed(name, uses), keywords):
            yield ApiChange(_leaf(name), *difference, tuple(use.place for use in uses))
        yield from self._of_members(name, old, new)

    def _of_members(self, name: str, old: Found, new: Found) -> Iterator[ApiChange]:
        """Instances cannot be traced statically, so a member counts as used wherever its name follows a dot."""
        if not isinstance(old, griffe.Class) or not isinstance(new, griffe.Class):
            return
        for member in self.old.names_of(old):
            is_blamed = member in self.blamed_names
            if member == "__init__" or not (is_blamed or member in self.members_used):
                continue
            before, after = self.old.member(old, member), self.new.member(new, member)
            difference = self._difference(f"{name}.{member}", before, after, new, is_blamed, set())
            if difference:
                uses = places_of(rf"(?:\.|\bdef ){member}\b", self.files if is_blamed else self.users)
                yield ApiChange(member, *difference, tuple(uses))

    def _difference(
        self, name: str, old: Found, new: Found, owner: Found, is_blamed: bool, keywords: set[str]
    ) -> tuple[Relevance, str] | None:
        if new is Absent.MISSING:
            # A name that the old version lacked too is made at run time, or its import is guarded.
            if isinstance(old, Absent) and _leaf(name) not in self.blamed_names:
                return None
            return Relevance.BLAMED if is_blamed else Relevance.BROKEN, self._removal(name, old, owner)
        if isinstance(old, Absent) or isinstance(new, Absent):
            return None
        before, after = self._callable(self.old, old), self._callable(self.new, new)
        lost, altered = _parameter_changes(before, after) if before and after else (set(), [])
        notes = [*self._version_notes(new), *(self._version_notes(after) if after and after is not new else ())]
        returns_otherwise = before and after and after.returns and str(before.returns) != str(after.returns)
        is_broken = bool(lost & keywords)
        if not (altered or notes or (is_blamed and returns_otherwise)):
            return None
        lines = [f"{name}: {'; '.join(altered) or 'changed'}"]
        if before and after and (is_blamed or is_broken or _signature(before) != _signature(after)):
            lines += [f"  was {_signature(before)}", f"  now {_signature(after)}"]
        relevance = Relevance.BLAMED if is_blamed else Relevance.BROKEN if is_broken else Relevance.CHANGED
        return relevance, "\n".join([*lines, *(f"  {note}" for note in notes[:4])])

    def _removal(self, name: str, old: Found, owner: Found) -> str:
        lines = [f"{name}: removed"]
        if isinstance(old, griffe.Function):
            lines.append(f"  was {_signature(old)}")
        if warning := _deprecation(_leaf(name), old, self.old.sources):
            lines.append(f"  the old version said: {warning}")
        if not isinstance(owner, Absent):
            present = [item for item in self.new.names_of(owner) if not item.startswith("__")]
            similar = difflib.get_close_matches(_leaf(name), present, n=4, cutoff=0.7)
            if owner.is_class and len(present) <= 20 and _leaf(name) in self.blamed_names:
                lines.append(f"  {owner.name} now has: {', '.join(present)}")
            elif similar:
                lines.append(f"  similar names now: {', '.join(similar)}")
        return "\n".join(lines)

    def _version_notes(self, item: griffe.Object) -> list[str]:
        text = item.docstring.value if item.docstring and not item.is_module else ""
        notes = (found[0] for found in _VERSION_NOTE.finditer(text) if brings_in(self.update, found[2]))
        return [_on_one_line(note, 300) for note in notes]

    @staticmethod
    def _callable(package: PythonPackage, item: griffe.Object) -> griffe.Function | None:
        found = package.member(item, "__init__") if item.is_class else item
        return found if isinstance(found, griffe.Function) else None


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _on_one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[:limit]} ..."


def _merged(changes: list[ApiChange]) -> list[ApiChange]:
    """One removal can be reached by many names: an inherited member, or anything inside a module that is gone."""
    merged: dict[tuple[str, str], ApiChange] = {}
    for change in sorted(changes, key=lambda change: change.relevance):
        key = (change.name, change.description.partition(":")[2])
        first = merged.setdefault(key, change)
        uses = tuple(dict.fromkeys(first.uses + change.uses))
        merged[key] = ApiChange(first.name, first.relevance, first.description, uses)
    return list(merged.values())


def _parameter_changes(old: griffe.Function, new: griffe.Function) -> tuple[set[str], list[str]]:
    """The names that can no longer be passed, and all the changes that can break a caller."""
    before, after = (
        {item.name: item for item in function.parameters if item.kind not in _VARIADIC and item.name != "self"}
        for function in (old, new)
    )
    kept = [(before[name], after[name]) for name in before if name in after]
    groups = {
        "no longer takes": [name for name in before if name not in after],
        "now requires": [
            name for name, item in after.items() if item.required and not (name in before and before[name].required)
        ],
        "takes only by keyword": [
            now.name for was, now in kept if was.kind != now.kind and now.kind is griffe.ParameterKind.keyword_only
        ],
        "has a new default for": [
            now.name for was, now in kept if not (was.required or now.required) and str(was.default) != str(now.default)
        ],
    }
    return set(groups["no longer takes"]), [
        f"{verb} {', '.join(names[:12])}" for verb, names in groups.items() if names
    ]


def _signature(function: griffe.Function) -> str:
    stars = dict(zip(_VARIADIC, ("*", "**"), strict=True))
    parameters = [
        stars[item.kind] + item.name
        if item.kind in stars
        else item.name + ("" if item.required else f"={item.default}")
        for item in function.parameters
        if item.name not in ("self", "cls")
    ]
    return f"({_on_one_line(', '.join(parameters), 240)})" + (f" -> {function.returns}" if function.returns else "")


def _deprecation(name: str, old: Found, sources: Mapping[str, str]) -> str:
    """The old version's warning usually names the replacement, and the new version no longer has it."""
    if not isinstance(old, Absent):
        lines = sources.get(old.module.path, "").split("\n")[(old.lineno or 1) - 1 : old.endlineno][:60]
        start = next((number for number, line in enumerate(lines) if _DEPRECATION.search(line)), None)
        return "" if start is None else _on_one_line(" ".join(lines[start : start + 4]), 300)
    for lines in (text.split("\n") for text in sources.values() if name in text):
        for number, line in enumerate(lines):
            if re.search(rf"['\"]{name}['\"]", line) and _DEPRECATION.search("".join(lines[number : number + 8])):
                return _on_one_line(" ".join(lines[number : number + 8]), 300)
    return ""
