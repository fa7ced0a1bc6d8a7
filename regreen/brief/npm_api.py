"""The part of the difference between two versions of an npm package that a repository touches."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from regreen.brief.evidence import ApiChange, Reference, Relevance
from regreen.brief.failure import Place
from regreen.brief.quoting import on_one_line
from regreen.text.javascript import imports_in
from regreen.text.source import Language, SourceFile
from regreen.values import Frozen

_ITSELF = "the module itself"
_DEPRECATED = re.compile(r"@deprecated((?:(?!\*/).){0,600}+)\*/\s*(.{0,100})", re.DOTALL)
_LOADS = re.compile(r"import .* from ['\"]|(?:const|let|var) .*= require\(")
_SUBPATH = re.compile(r'"\./[^"]+"')
_MOST_DEFAULTS = 2
_MOST_EXPORTS, _MOST_ADDED = 60, 8
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier")
_DECLARATIONS = """
    function_signature function_declaration class_declaration abstract_class_declaration interface_declaration
    type_alias_declaration enum_declaration variable_declarator method_signature property_signature
    public_field_definition
"""


class Surface(Frozen):
    """What one version offers."""

    exports: dict[str, str] = {}  # what each export is, with the module itself under ""; empty if it would not load
    entry_points: str = ""  # the fields of package.json that decide how it loads
    declarations: str = ""
    readme: str = ""


def npm_references(files: Mapping[str, str], package: str) -> list[Reference]:
    sources = (SourceFile(path, text) for path, text in files.items() if package in text)
    return [found for source in sources if source.language is Language.SCRIPT for found in _in_script(source, package)]


def _in_script(source: SourceFile, package: str) -> Iterator[Reference]:
    imports = [found for found in imports_in(source) if f"{found.module}/".startswith(f"{package}/")]
    exports = {found.local: found.export for found in imports}
    uses = [(found.export, found.line) for found in imports]
    members = source.nodes("member_expression", "nested_type_identifier")
    member_of = {node.children[0].byte_range: source.text_of(node.children[-1]) for node in members}
    named = ((node, exports[name]) for node in source.nodes(*_NAMES) if (name := source.text_of(node)) in exports)
    uses += [(export or member_of.get(node.byte_range, ""), source.line_at(node.start_byte)) for node, export in named]
    return (Reference(export, Place(source.path, line)) for export, line in dict.fromkeys(uses))


def npm_changes(
    old: Surface, new: Surface, references: Sequence[Reference], blamed: Collection[str], failing: Collection[Place]
) -> list[ApiChange]:
    uses: dict[str, list[Place]] = defaultdict(list, {name: [] for name in blamed})
    for reference in references:
        uses[reference.name].append(reference.place)
    changes, was, now = [], _declarations(old), _declarations(new)
    for name, places in uses.items():
        is_gone = name in old.exports and bool(new.exports) and old.exports[name] != new.exports.get(name)
        lines = [*(_export_change(name, old, new) if is_gone else ()), *_declared_change(was[name], now[name])]
        # A word of the failure may be new by chance, and which default export is the module's own is unsure.
        if lines and (is_gone or ((places or was[name]) and (name or now[name]))):
            is_blamed = name in blamed or any(place in failing for place in places)
            relevance = Relevance.BLAMED if is_blamed else Relevance.BROKEN if is_gone else Relevance.CHANGED
            description = "\n  ".join([f"{name or _ITSELF}:", *lines, *(_deprecation(name, old) if is_gone else ())])
            changes.append(ApiChange(name, relevance, description, tuple(places), is_gone and name not in new.exports))
    fails_to_load = any(not use.name and use.is_at(failing) for use in references)
    if new.exports and (fails_to_load or any(change.relevance <= Relevance.BROKEN for change in changes)):
        changes += [ApiChange("", Relevance.BROKEN, text) for text in _what_is_offered(old, new, now)]
    if old.entry_points != new.entry_points:
        description = f"how it loads, and what it requires:\n  was {old.entry_points}\n  now {new.entry_points}"
        has_lost_paths = set(_SUBPATH.findall(old.entry_points)) - set(_SUBPATH.findall(new.entry_points))
        if has_lost_paths and any(use.is_at(failing) for use in references):
            changes.insert(0, ApiChange("", Relevance.BLAMED, description))
        else:
            changes.append(ApiChange("", Relevance.CHANGED, description))
    return sorted(changes, key=lambda change: change.relevance)


def _what_is_offered(old: Surface, new: Surface, declared: Mapping[str, list[str]]) -> Iterator[str]:
    """A replacement is most likely among the exports that are new."""
    names = list(filter(None, new.exports))
    if len(names) <= _MOST_EXPORTS:
        yield f"its main module exports now: {', '.join(names)}"
    added = [text[:160] for name in names if old.exports and name not in old.exports for text in declared[name][:1]]
    if added:
        yield "\n  ".join(["new exports, as declared:", *added[:_MOST_ADDED]])
    if examples := [line for line in _examples(new) if line not in old.readme][:3]:
        yield "\n  ".join(["its README now has:", *examples])


def _export_change(name: str, old: Surface, new: Surface) -> Iterator[str]:
    yield f"was {old.exports[name]}"
    yield f"now {new.exports.get(name, 'not exported')}"
    if name not in new.exports and len(new.exports) > _MOST_EXPORTS:  # or they are all listed
        yield f"similar names now: {', '.join(difflib.get_close_matches(name, new.exports, n=6, cutoff=0.4))}"


def _deprecation(name: str, old: Surface) -> list[str]:
    """From the comment above its old declaration."""
    for found in _DEPRECATED.finditer(old.declarations) if name else ():
        if re.match(rf"(?:\w+ )*{re.escape(name)}\b", found[2]):
            return [f"the old version said: deprecated {on_one_line(found[1].replace('*', ''), 240)}"]
    return []


def _examples(surface: Surface) -> list[str]:
    """The lines of its README that load it, or call an export."""
    lines = (
        line.strip() for line in surface.readme.splitlines() if len(line) < 160 and not line.lstrip().startswith("//")
    )
    return list(
        dict.fromkeys(
            line
            for line in lines
            if _LOADS.match(line) or set(re.findall(r"\w\.(\w+)\(", line)) & surface.exports.keys()
        )
    )


def _declared_change(before: list[str], after: list[str]) -> Iterator[str]:
    """A formatter's spaces and trailing commas change nothing."""
    was, now = ({re.sub(r"[\s,;]", "", line): line for line in lines} for lines in (before, after))
    yield from [f"was declared: {line}" for key, line in was.items() if key not in now][:3]
    yield from [f"now declared: {line}" for key, line in now.items() if key not in was][:3]
    yield from ["no longer declared"] if was and not now else []


def _declarations(surface: Surface) -> defaultdict[str, list[str]]:
    """By name, the first 400 characters of each statement or member that declares it."""
    source, found = SourceFile("index.d.ts", surface.declarations), defaultdict[str, list[str]](list)
    for node in source.nodes("export_statement", *_DECLARATIONS.split()):
        line_start = source.text.rfind("\n", 0, node.start_byte) + 1  # from there, to show `export const`
        text = source.uncommented[max(line_start, node.start_byte - 40) : node.end_byte]
        text, name = " ".join(text.split())[:400].rstrip(";"), source.field(node, "name")
        if (name or text.startswith(("export =", "export default "))) and text not in found[name][:50]:
            found[name].append(text)
    if len(found[""]) > _MOST_DEFAULTS:  # those are of its inner modules
        del found[""]
    for name, texts in list(found.items()):  # `const glob: typeof glob_` says nothing by itself
        if alias := re.search(rf"const {re.escape(name)}: typeof (\w+)", "".join(texts[:1])):
            found[name] = found.get(alias[1]) or texts
    return found
