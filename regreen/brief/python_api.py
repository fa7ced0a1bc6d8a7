"""The part of the difference between two versions of a Python package that a repository touches."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import griffe

from regreen.brief import signatures
from regreen.brief.evidence import ApiChange, Reference, Relevance
from regreen.brief.failure import Place, absent_in, classes_in, names_in
from regreen.brief.python_package import Absent, Found, PythonPackage
from regreen.brief.python_usage import PythonUsage
from regreen.brief.quoting import on_one_line, without_markup
from regreen.brief.versions import VERSION, brings_in
from regreen.packages.updates import Update

_BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)}
_VERSION_NOTE = re.compile(
    rf"^( *)\.\. (?:versionchanged|deprecated|versionremoved):: *({VERSION}).*(?:\n(?:\1 +.*)?$)*", re.MULTILINE
)
_DEPRECATION = re.compile(r"deprecat|will be removed", re.IGNORECASE)
_MOST_NAMES = 25  # that are listed in full


@dataclass(frozen=True)
class _Subject:
    """One name, as the two versions have it and as the repository uses it."""

    name: str
    old: Found
    new: Found
    owner: Found  # in the new version
    uses: Sequence[Reference]

    @property
    def leaf(self) -> str:
        return self.name.rpartition(".")[2]


class ApiComparison:
    def __init__(self, update: Update, old: PythonPackage, new: PythonPackage, failure: str) -> None:
        self.update = update
        self.old = old
        self.new = new
        self.failure = failure
        self.blamed = names_in(failure)

    def changes(self, usage: PythonUsage, failing: Collection[Place]) -> list[ApiChange]:
        """What the failure points at is looked up first, in case time runs out."""
        named = _by_name(usage.references, also=absent_in(self.failure))
        members = _by_name(usage.members, also=self.blamed)
        order = sorted(named, key=lambda name: not any(use.is_at(failing) for use in named[name]))
        subjects = [self._named(name, named[name]) for name in order]
        classes = [subject.name for subject in subjects if isinstance(subject.old, griffe.Class)]
        classes += [path for name in classes_in(self.failure) for path in self.old.homes_of(name)[:1]]
        subjects += [subject for name in classes for subject in self._members(name, members)]
        subjects += self._telling_methods(members, {*usage.own_names, *(subject.leaf for subject in subjects)})
        return _merged(change for subject in subjects if (change := self._change(subject, failing)))

    def _named(self, name: str, uses: Sequence[Reference]) -> _Subject:
        """Of a name inside a module that is gone, the module is the news."""
        parent = name.rpartition(".")[0]
        if self.new.find(parent) is Absent.MISSING:
            return self._named(parent, uses)
        return _Subject(name, self.old.find(name), self.new.find(name), self.new.find(parent), uses)

    def _members(self, name: str, members: dict[str, list[Reference]]) -> Iterator[_Subject]:
        old, new = self.old.find(name), self.new.find(name)
        if isinstance(old, griffe.Class) and isinstance(new, griffe.Class):
            for member in self.old.names_of(old):
                if member in members and (member not in _BUILT_IN or member in self.blamed):
                    before, after = self.old.member(old, member), self.new.member(new, member)
                    yield _Subject(f"{name}.{member}", before, after, new, members[member])

    def _telling_methods(self, members: dict[str, list[Reference]], known: set[str]) -> Iterator[_Subject]:
        """A method with an unusual name, which just one class has, is that class's wherever it is called."""
        for name, uses in members.items():
            is_unusual = (len(name) >= 10 or "_" in name) and name not in _BUILT_IN and name not in known
            if is_unusual and any(use.last_line for use in uses) and len(homes := self.old.homes_of(name)) == 1:
                subject = self._named(homes[0], uses)
                if isinstance(subject.new, griffe.Function) or not self.new.homes_of(name):
                    yield subject

    def _change(self, subject: _Subject, failing: Collection[Place]) -> ApiChange | None:
        """What still exists can make a line fail only where it is called."""
        is_gone = subject.new is Absent.MISSING
        at_fault = [use for use in subject.uses if (is_gone or use.last_line) and use.is_at(failing)]
        is_blamed = subject.leaf in self.blamed or bool(at_fault)
        change = self._removal(subject) if is_gone else self._alteration(subject, is_blamed)
        return replace(change, relevance=Relevance.BLAMED) if change and is_blamed else change

    def _removal(self, subject: _Subject) -> ApiChange | None:
        name, old, owner, is_named = subject.leaf, subject.old, subject.owner, subject.leaf in self.blamed
        if isinstance(old, Absent) and not is_named:
            return None  # the old version lacked it too: it is made at run time, or its import is guarded
        present = [] if isinstance(owner, Absent) else self.new.names_of(owner)
        warning = self._last_warning(name, old)
        is_top_level = not isinstance(owner, griffe.Class)
        if "__getattr__" in present and not (is_named or warning or is_top_level):
            return None  # most likely it is served at run time now
        public = [item for item in present if not item.startswith("_" if is_top_level else "__")]
        facts = {
            "was": signatures.spell(old) if isinstance(old, griffe.Function) else "",
            "the old version said:": warning,
            "now defined as": ", ".join(self.new.homes_of(name, top_level=True)[:3]) if is_top_level else "",
            "similar names now:": ", ".join(difflib.get_close_matches(name, public, n=4, cutoff=0.75)),
            "beside it now:": ", ".join(public) if is_named and len(public) <= _MOST_NAMES else "",
        }
        lines = [f"{subject.name}: removed", *(f"{label} {fact}" for label, fact in facts.items() if fact)]
        return ApiChange(name, Relevance.BROKEN, "\n  ".join(lines), _places(subject.uses))

    def _alteration(self, subject: _Subject, is_blamed: bool) -> ApiChange | None:
        before, after = self.old.callable_of(subject.old), self.new.callable_of(subject.new)
        notes = list(dict.fromkeys([*self._version_notes(subject.new), *self._version_notes(after)]))
        points, broken = _clashes(before, after, subject.uses) if before and after else ([], [])
        spelt = {"was": before and signatures.spell(before), "now": after and signatures.spell(after)}
        is_suspect = is_blamed and after and spelt["was"] != spelt["now"]
        if not (points or notes or is_suspect):
            return None
        lines = [f"{subject.name.removesuffix('.__init__')}: {'; '.join(points) or 'changed'}"]
        lines += [f"{label} {text}" for label, text in spelt.items() if text and (points or is_suspect)]
        relevance = Relevance.BROKEN if broken else Relevance.CHANGED
        return ApiChange(subject.leaf, relevance, "\n  ".join(lines + notes[:3]), _places(broken or subject.uses))

    def _version_notes(self, item: Found | None) -> list[str]:
        text = item.docstring.value if isinstance(item, griffe.Class | griffe.Function) and item.docstring else ""
        notes = (found[0] for found in _VERSION_NOTE.finditer(text) if brings_in(self.update, found[2]))
        return [on_one_line(without_markup(note), 240) for note in notes]

    def _last_warning(self, name: str, old: Found) -> str:
        """The old version's warning usually names the replacement, and the new version no longer has it."""
        if not isinstance(old, Absent):
            lines = self.old.source_of(old)[:60]
            start = next((number for number, line in enumerate(lines) if _DEPRECATION.search(line)), len(lines))
            start -= 0 < start < len(lines) and lines[start - 1].strip().endswith('"')  # a message in two pieces
            return _as_said(lines[start : start + 4])
        for lines in (text.split("\n") for text in self.old.sources.values() if name in text):
            for number, line in enumerate(lines):
                if re.search(rf"['\"]{name}['\"]", line) and _DEPRECATION.search("".join(lines[number : number + 8])):
                    return _as_said(lines[number : number + 8])
        return ""


def _clashes(
    old: griffe.Function, new: griffe.Function, uses: Sequence[Reference]
) -> tuple[list[str], list[Reference]]:
    """What has changed that matters to these uses, and which of them it surely breaks."""
    calls, overrides = [use for use in uses if use.last_line], [use for use in uses if use.is_override]
    lost = signatures.lost(old, new, {keyword for use in calls for keyword in use.keywords})
    missing = [name for name in signatures.newly_required(old, new) if any(name not in use.keywords for use in calls)]
    is_overridden = overrides and signatures.names_of(old) != signatures.names_of(new)
    points = {
        "no longer takes": lost,
        "now requires": missing,
        "has a new default for": signatures.new_defaults(old, new),
        "is overridden, and now takes": signatures.names_of(new) if is_overridden else [],
    }
    broken = [use for use in calls if set(use.keywords) & set(lost)]
    return [f"{verb} {', '.join(names[:12])}" for verb, names in points.items() if names], broken


def _by_name(uses: Iterable[Reference], also: Iterable[str]) -> dict[str, list[Reference]]:
    grouped: dict[str, list[Reference]] = defaultdict(list, {name: [] for name in also})
    for use in uses:
        grouped[use.name].append(use)
    return dict(grouped)


def _places(uses: Iterable[Reference]) -> tuple[Place, ...]:
    return tuple(use.place for use in uses)


def _as_said(lines: Sequence[str]) -> str:
    """Without the quotes between a string's pieces, and without the code after it."""
    text = re.sub(r"\" f?\"", "", " ".join(" ".join(lines).split()))
    return on_one_line(re.sub(r"(?:, \w+Warning\b| \"\"\").*", "", text), 300)


def _merged(changes: Iterable[ApiChange]) -> list[ApiChange]:
    """One change can be reached by many names: an inherited member, or anything inside a module that is gone."""
    merged: dict[tuple[str, str], ApiChange] = {}
    for change in sorted(changes, key=lambda change: change.relevance):
        name, _, news = change.description.partition("\n")[0].partition(":")
        key = (name.rpartition(".")[2], news)
        first = merged.setdefault(key, change)
        merged[key] = replace(first, uses=tuple(dict.fromkeys(first.uses + change.uses)))
    return list(merged.values())
