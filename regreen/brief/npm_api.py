"""The part of the difference between two versions of an npm package that a repository touches."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from regreen.brief.evidence import ApiChange, Reference, Relevance
from regreen.brief.failure import Place
from regreen.values import Frozen

_SCRIPT = re.compile(r"\.(?:[cm]?[jt]sx?|vue|svelte|astro)$")
_WORD = r"[A-Za-z_$][\w$]*+"
_ITSELF = "the module itself"
_MODIFIERS = "export|declare|default|abstract|async|static|readonly|function|class|interface|type|const|let|var|enum"


class Surface(Frozen):
    """What one version offers."""

    exports: dict[str, str] = {}  # what each export is, with the module itself under ""; empty if it would not load
    entry_points: str = ""  # the fields of package.json that decide how it loads
    declarations: str = ""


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


def npm_changes(
    old: Surface, new: Surface, references: Sequence[Reference], blamed: Collection[str], failing: Collection[Place]
) -> list[ApiChange]:
    uses: dict[str, list[Place]] = defaultdict(list, {name: [] for name in blamed})
    for reference in references:
        uses[reference.name].append(reference.place)
    changes = []
    for name, places in uses.items():
        is_gone = name in old.exports and bool(new.exports) and old.exports[name] != new.exports.get(name)
        if lines := [*(_export_change(name, old, new) if is_gone else ()), *_declared_change(name, old, new)]:
            is_blamed = name in blamed or any(place in failing for place in places)
            relevance = Relevance.BLAMED if is_blamed else Relevance.BROKEN if is_gone else Relevance.CHANGED
            changes.append(ApiChange(name, relevance, "\n  ".join([f"{name or _ITSELF}:", *lines]), tuple(places)))
    if new.exports and any(change.relevance <= Relevance.BROKEN for change in changes):
        changes.append(ApiChange("", Relevance.BROKEN, f"exports now: {', '.join(filter(None, new.exports))[:800]}"))
    if old.entry_points != new.entry_points:
        description = f"how it loads, and what it requires:\n  was {old.entry_points}\n  now {new.entry_points}"
        changes.append(ApiChange("", Relevance.CHANGED, description))
    return sorted(changes, key=lambda change: change.relevance)


def _export_change(name: str, old: Surface, new: Surface) -> Iterator[str]:
    yield f"was {old.exports[name]}"
    yield f"now {new.exports.get(name, 'not exported')}"


def _declared_change(name: str, old: Surface, new: Surface) -> Iterator[str]:
    before, after = _declarations(name, old.declarations), _declarations(name, new.declarations)
    yield from [f"was declared: {line}" for line in before if line not in after][:3]
    yield from [f"now declared: {line}" for line in after if line not in before][:3]


def _declarations(name: str, text: str) -> list[str]:
    """Each statement or member that declares the name, up to its end or the first 400 characters."""
    declared = (
        rf"(?:(?:{_MODIFIERS}) ){{0,5}}{re.escape(name)}(?=\??[ \t]?[(<:={{]| extends )"
        if name
        else r"export (?:=|default) "
    )
    found = re.findall(rf"^[ \t]{{0,40}}({declared}(?:[^;\n]|;(?!\n)|\n(?=[ \t)}}])){{0,400}})", text, re.MULTILINE)
    return list(dict.fromkeys(" ".join(re.sub(r"/\*.*?\*/", "", item, flags=re.DOTALL).split()) for item in found[:50]))
