"""The part of the difference between two versions of a Python package that a repository touches."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import griffe

from regreen.brief import python_hints as hints
from regreen.brief import signatures
from regreen.brief.evidence import ApiChange, Reference, Relevance
from regreen.brief.failure import Place, absent_in, classes_in, is_ordinary, names_in, refused_calls
from regreen.brief.python_package import Absent, Found, PythonPackage
from regreen.brief.python_usage import PythonUsage
from regreen.brief.quoting import on_one_line, without_markup
from regreen.brief.versions import VERSION, brings_in
from regreen.packages.updates import Update

_BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)}
_VERSION_NOTE = re.compile(
    rf"^( *)\.\. (?:versionchanged|deprecated|versionremoved):: *({VERSION}).*(?:\n(?:\1 +.*)?$)*", re.MULTILINE
)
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

    @property
    def owner_name(self) -> str:
        return self.name.rpartition(".")[0].rpartition(".")[2]


class ApiComparison:
    def __init__(self, update: Update, old: PythonPackage, new: PythonPackage, failure: str) -> None:
        self.update = update
        self.old = old
        self.new = new
        self.failure = failure
        self.blamed = names_in(failure)
        self.lacks_a_name = bool(absent_in(failure) or classes_in(failure))
        self.refused = refused_calls(failure)

    def changes(self, usage: PythonUsage, failing: Collection[Place]) -> list[ApiChange]:
        """What the failure points at is looked up first, in case time runs out."""
        named = _by_name(usage.references, also=absent_in(self.failure))
        members = _by_name(usage.members, also=set(self.blamed) - {keyword for _, keyword in self.refused})
        order = sorted(named, key=lambda name: not any(use.is_at(failing) for use in named[name]))
        subjects = [self._named(name, named[name]) for name in order]
        classes = [each.name for each in subjects if griffe.Class in (type(each.old), type(each.new))]
        classes += [made.path for item in subjects if isinstance(made := self.new.result_of(item.new), griffe.Class)]
        classes += [path for name in classes_in(self.failure) for path in self.old.homes_of(name)[:1]]
        subjects += [subject for name in dict.fromkeys(classes) for subject in self._members(name, members)]
        subjects += self._telling_methods(members, {*usage.own_names, *(subject.leaf for subject in subjects)})
        changes = [change for subject in subjects if (change := self._change(subject, failing))]
        untraced = self._refusers({keyword for change in changes for keyword in change.lost})
        refusals = filter(None, (self._alteration(subject, is_blamed=True) for subject in untraced))
        return _merged([*changes, *(replace(change, relevance=Relevance.BLAMED) for change in refusals)])

    def _named(self, name: str, uses: Sequence[Reference]) -> _Subject:
        """Of a name inside a module that is gone, the module is the news."""
        parent = name.rpartition(".")[0]
        if self.new.find(parent) is Absent.MISSING:
            return self._named(parent, uses)
        return _Subject(name, self.old.find(name), self.new.find(name), self.new.find(parent), uses)

    def _members(self, name: str, members: dict[str, list[Reference]]) -> Iterator[_Subject]:
        old, new = _wherever_in(self.old, name), _wherever_in(self.new, name)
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

    def _refusers(self, traced: Collection[str]) -> Iterator[_Subject]:
        """A call may reach a function by way of `**kwargs`, or from another package."""
        for function, keyword in (refusal for refusal in self.refused if refusal[1] not in traced):
            name = function.removesuffix(".__init__")
            homes = [home for home in self.old.homes_of(name.rpartition(".")[2]) if home.endswith(f".{name}")]
            yield from (self._named(home, [Reference(home, Place(""), (keyword,), 1)]) for home in homes[:1])

    def _change(self, subject: _Subject, failing: Collection[Place]) -> ApiChange | None:
        """What still exists can make a line fail only where it is called, and not for want of a name."""
        is_gone = subject.new is Absent.MISSING
        at_fault = [
            use for use in subject.uses if (is_gone or (use.last_line and not self.lacks_a_name)) and use.is_at(failing)
        ]
        is_blamed = subject.leaf in self.blamed or bool(at_fault)
        change = self._removal(subject) if is_gone else self._alteration(subject, is_blamed)
        is_blamed |= bool(change and set(change.lost) & set(self.blamed))
        return replace(change, relevance=Relevance.BLAMED) if change and is_blamed else change

    def _removal(self, subject: _Subject) -> ApiChange | None:
        name, old, owner, is_named = subject.leaf, subject.old, subject.owner, subject.leaf in self.blamed
        if isinstance(old, Absent) and not is_named:
            return None  # the old version lacked it too: it is made at run time, or its import is guarded
        present = [] if isinstance(owner, Absent) else self.new.names_of(owner)
        home, definition = subject.name.rpartition(".")[0], self.old.source_of(old)
        warning = hints.deprecation_in(definition) or hints.said_of(name, home, self.old)
        notice = hints.said_of(name, home, self.new)
        is_top_level = not isinstance(owner, griffe.Class)
        if "__getattr__" in present and not is_named and self._may_be_served(name, owner, was_deprecated=bool(warning)):
            description = f"{subject.name}: still served by `__getattr__`, which says: {notice}"
            return ApiChange(name, Relevance.CHANGED, description, _places(subject.uses)) if notice else None
        public = [item for item in present if not item.startswith("_" if is_top_level else "__")]
        body, similar = hints.body_of(definition), difflib.get_close_matches(name, public, n=4, cutoff=0.75)
        facts = {
            "was": signatures.spell(old) if isinstance(old, griffe.Function) else "",
            "the old version said:": warning,
            "the new version says:": notice if notice != warning else "",
            "its old code:": body.replace("\n", "\n    "),
            "which imports": ", ".join(hints.imports_in(body, old)),
            "now defined as": ", ".join(self.new.homes_of(name, top_level=True)[:3]) if is_top_level else "",
            "similar names now:": ", ".join(similar),
            "beside it now:": ", ".join(public) if is_named and len(public) <= _MOST_NAMES and not warning else "",
        }
        lines = [f"{subject.name}: removed", *(f"{label} {fact}" for label, fact in facts.items() if fact)]
        lines += self._replacements(f"{warning} {notice}", subject) or self._replacements(" ".join(similar), subject)
        return ApiChange(name, Relevance.BROKEN, "\n  ".join(lines), _places(subject.uses), True, subject.owner_name)

    def _may_be_served(self, name: str, owner: Found, *, was_deprecated: bool) -> bool:
        """A module that serves a name mostly spells it out, or else imports whatever it is asked for."""
        if not isinstance(owner, griffe.Module):
            return not was_deprecated
        is_spelt = bool(re.search(rf"['\"]{name}['\"]", self.new.source_of(owner)))
        server = self.new.source_of(self.new.member(owner, "__getattr__"))
        return is_spelt or (not was_deprecated and bool(re.search(r"\bgetattr\(|import_module", server)))

    def _alteration(self, subject: _Subject, is_blamed: bool) -> ApiChange | None:
        before, after = self._callables(subject)
        notes = list(dict.fromkeys([*self._version_notes(subject.new), *self._version_notes(after)]))[:3]
        keywords = {keyword for use in subject.uses for keyword in use.keywords}
        points, broken = _clashes(before, after, subject.uses) if before and after else _as_method(subject)
        lost = signatures.lost(before, after, keywords) if before and after else []
        warnings = [hints.deprecation_in(self.old.source_of(before), keyword) for keyword in lost if before]
        telling = signatures.differences(before, after, keywords) if before and after else set()
        telling |= set(re.findall(r"\w+", " ".join(warnings)))
        spelt = {"was": before and signatures.spell(before, telling), "now": after and signatures.spell(after, telling)}
        is_suspect = is_blamed and after and spelt["was"] != spelt["now"]
        if not (points or notes or is_suspect):
            return None
        lines = [
            f"{subject.name.removesuffix('.__init__')}: {'; '.join(points) or 'changed'}",
            *(f"{label} {text}" for label, text in spelt.items() if text and (points or is_suspect)),
            *(f"the old version said: {warning}" for warning in dict.fromkeys(warnings) if warning),
            *self._replacements(" ".join(warnings), subject),
            *notes,
        ]
        relevance = Relevance.BROKEN if broken else Relevance.CHANGED if points else Relevance.NOTED
        description, uses = "\n  ".join(lines), _places(broken or subject.uses)
        return ApiChange(subject.leaf, relevance, description, uses, owner=subject.owner_name, lost=tuple(lost))

    def _replacements(self, advice: str, subject: _Subject) -> list[str]:
        """How to call what the advice names, if the new version has it beside the old name."""
        owner, found = subject.owner, []
        if isinstance(owner, Absent):
            return []
        for name in dict.fromkeys(re.findall(r"\w{3,}", advice)):
            is_code = not is_ordinary(name) or re.search(rf"[.'\"`]{name}\b|\b{name}\(|(?i:use|or) {name}\b", advice)
            if is_code and name not in subject.name.split("."):
                function = self.new.callable_of(self.new.member(owner, name))
                found += [f"{name} takes {signatures.spell(function)}"] if function else []
        return found[:2]

    def _callables(self, subject: _Subject) -> tuple[griffe.Function | None, griffe.Function | None]:
        """A keyword that a class hands on with `**kwargs` is lost in the constructor of one of its bases."""
        if isinstance(subject.old, griffe.Class) and isinstance(subject.new, griffe.Class):
            keywords = {keyword for use in subject.uses for keyword in use.keywords}
            now = self.new.constructors_of(subject.new)
            keywords -= {name for each in now for name in signatures.names_of(each)}
            for before in self.old.constructors_of(subject.old)[1:]:
                after = next((each for each in now if each.path == before.path), None)
                if after and signatures.lost(before, after, keywords):
                    return before, after
        return self.old.callable_of(subject.old), self.new.callable_of(subject.new)

    def _version_notes(self, item: Found | None) -> list[str]:
        text = item.docstring.value if isinstance(item, griffe.Class | griffe.Function) and item.docstring else ""
        notes = (found[0] for found in _VERSION_NOTE.finditer(text) if brings_in(self.update, found[2]))
        return [on_one_line(without_markup(note), 240) for note in notes]


def _wherever_in(package: PythonPackage, name: str) -> Found:
    """A class that has moved is the one that is left of its name."""
    found = package.find(name)
    homes = package.homes_of(name.rpartition(".")[2], top_level=True) if found is Absent.MISSING else []
    return package.find(homes[0]) if len(homes) == 1 else found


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


def _as_method(subject: _Subject) -> tuple[list[str], list[Reference]]:
    """A decorator may be a library's own kind of property."""
    was_property = isinstance(subject.old, griffe.Attribute) and "property" in subject.old.labels
    is_method = isinstance(subject.new, griffe.Function) and not subject.new.decorators
    broken = [use for use in subject.uses if was_property and is_method and not use.last_line]
    return ["was a property, and is now a method"] if broken else [], broken


def _by_name(uses: Iterable[Reference], also: Iterable[str]) -> dict[str, list[Reference]]:
    grouped: dict[str, list[Reference]] = defaultdict(list, {name: [] for name in also})
    for use in uses:
        grouped[use.name].append(use)
    return dict(grouped)


def _places(uses: Iterable[Reference]) -> tuple[Place, ...]:
    return tuple(use.place for use in uses if use.place.path)


def _merged(changes: Iterable[ApiChange]) -> list[ApiChange]:
    """One change can be reached by many names: an inherited member, or anything inside a module that is gone."""
    merged: dict[tuple[str, str], ApiChange] = {}
    for change in sorted(changes, key=lambda change: change.relevance):
        news = change.description.partition("\n")[0].partition(":")[2]
        key = (change.name, news)
        first = merged.setdefault(key, change)
        merged[key] = replace(first, uses=tuple(dict.fromkeys(first.uses + change.uses)))
    removed = {change.name for change in merged.values() if change.is_removed}
    return [change for change in merged.values() if change.is_removed or change.name not in removed]  # a namesake
