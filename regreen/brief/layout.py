"""The brief: all that the model is told about one failure, in a fixed amount of room."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from regreen.brief import changelog, code, notes
from regreen.brief.evidence import Evidence, Relevance
from regreen.brief.failure import Place, error_lines, findings_in, places_in, warnings_in
from regreen.brief.quoting import TAG, quote, word
from regreen.brief.reading import is_source
from regreen.packages.files import is_manifest, is_test, name_of
from regreen.records.messages import Case, Recipe, Step
from regreen.text.wording import clip, listing, shorten

BRIEF_CHARS = 12_000
_CODE_CHARS, _CONFLICT_CHARS = 3_000, 6_000
_COMMANDS = "How it is installed and checked"
_FRAME_CHARS = 40  # around a section's title and its quoted text


@dataclass(frozen=True)
class Material:
    case: Case
    recipe: Recipe
    failure: str  # condensed
    paths: Sequence[str] = ()  # every tracked file
    files: Mapping[str, str] = field(default_factory=dict)  # the text of those that could be read
    evidence: Sequence[Evidence] = ()
    other_packages: Mapping[str, str] = field(default_factory=dict)  # the versions of other packages in the traceback
    log: str = ""  # which has the warnings, and the places of repeated errors


def compose(material: Material) -> str:
    case = material.case
    sources = code.Sources(material.files)
    conflicts = code.shown_lines(code.conflict_spans(case.conflicts, sources), sources, _CONFLICT_CHARS)
    sections = {
        "The update": _fitting(_about_the_update(material), 700),
        _COMMANDS: _fitting(_commands(material.recipe), 1_000),
        "Conflicted files": _fitting(case.conflicts, 2_000),
        "The conflicts": code.excerpts(conflicts),
        **dict(_about_the_failure(material, sources)),
        "Other errors in CI": _fitting(_only_in_ci(case, f"{material.failure}\n{material.log}"), 1_000),
    }
    return _joined(_head(material), sections)


def compose_follow_up(material: Material, said: str) -> str:
    """For a failure that shows once another is mended. It leaves out what the model has been told."""
    sections = dict(_about_the_failure(material, code.Sources(material.files), said))
    return _joined("The checks fail in a new way. Line numbers are those of the patched files.", sections)


def without_commands(brief: str) -> str:
    """For the review, which runs nothing."""
    return re.sub(rf"\n\n## {_COMMANDS}\n<{TAG}>.*?</{TAG}>", "", brief, count=1, flags=re.DOTALL)


def _joined(head: str, sections: Mapping[str, str]) -> str:
    """Each section has a limit of its own, and few briefs fill them all."""
    parts, room = [head], BRIEF_CHARS - len(head)
    for title, text in sections.items():
        if text and len(text) + len(title) + _FRAME_CHARS <= room:
            parts.append(f"## {title}\n{quote(text)}")
            room -= len(parts[-1]) + 2
    return "\n\n".join(parts)


def _about_the_failure(material: Material, sources: code.Sources, said: str = "") -> Iterator[tuple[str, str]]:
    failure, evidence = material.failure, material.evidence
    broken = code.uses_of_what_broke(failure, material.files, evidence)
    shown = code.shown_lines(code.spans(failure, sources, evidence, broken), sources, _CODE_CHARS)
    flagged = findings_in(material.log, material.paths)
    unshown = [*flagged, *broken]
    if not unshown:  # a change of behaviour may lie in any use, or call for new expected output
        unshown += [place for place in places_in(failure, material.paths) if not is_source(place.path)]
        unshown += [
            Place(use.place.path) for item in evidence for use in item.references if not is_test(use.place.path)
        ]

    def news(items: Sequence[str]) -> list[str]:
        return [item for item in items if item not in said]

    yield "The failure", clip(failure, 4_000)
    yield "The failing lines, and uses of what broke", code.excerpts(shown)
    yield "API changes that it touches", _fitting(news(_api_changes(evidence)), 2_200)
    yield "Upstream's notes on those names", _fitting(news(_notes(failure, evidence)), 1_700)
    yield "Further uses, by file and line", _fitting(code.index(unshown, shown), 700)
    yield "Warnings", _fitting(news(_warnings(material)), 500)


def _api_changes(evidence: Sequence[Evidence]) -> list[str]:
    """Once something is known to be gone, a mere note on another name is not worth the room."""
    changes = sorted((change for item in evidence for change in item.changes), key=lambda change: change.relevance)
    is_explained = any(change.is_removed or change.lost for change in changes)
    return [change.description for change in changes if not (is_explained and change.relevance is Relevance.NOTED)]


def _warnings(material: Material) -> list[str]:
    """Python's own were there before the update."""
    return [message for message in warnings_in(material.log) if not re.search(r"\bPython 3\.\d", message)]


def _head(material: Material) -> str:
    case, source = material.case, material.case.source
    updates = [f"{word(item.name)} {word(item.old) or '?'} → {word(item.new) or '?'}" for item in case.suspects]
    named = shorten(listing(updates, 20, str), 1_500)
    repo = word(name_of(source.repo) if source.is_local else source.repo)
    lines = [f"# Repair {repo} at {word(source.head)[:12]}" + (f": {named}" if named else "")]
    if source.head == source.base:
        lines.append("The base branch itself fails, which blocks this update. The update is not applied here.")
    if len(case.suspects) < len(case.updates):
        lines.append("The update is a group, whose other members pass the checks. Leave them as they are.")
    if case.conflicts:
        lines.append("The branch conflicts with its base. Resolve every conflict, keeping the intent of both sides.")
    if case.policy.hint:
        lines.append(f"The maintainers' hint: {case.policy.hint}")
    return "\n\n".join(lines)


def _fitting(items: Sequence[str], room: int) -> str:
    """Whole items, in order of rank, for as long as they fit."""
    kept = []
    for item in items:
        if len(item) < room:
            kept.append(item)
            room -= len(item) + 1
    left_out = len(items) - len(kept)
    return "\n".join([*kept, *([f"({left_out:,} more)"] if kept and left_out else [])])


def _about_the_update(material: Material) -> list[str]:
    case, evidence = material.case, material.evidence
    lines = [f"Installed: {item.update}" for item in evidence if item.update not in case.updates]
    if case.changed_files:
        lines.append(clip(f"It changed: {', '.join(case.changed_files)}", 400))
    lines += [f"Also in the traceback: {name} {version}" for name, version in material.other_packages.items()]
    manifests = {path: text for path, text in material.files.items() if is_manifest(path)}
    for package in (*(item.update.name for item in evidence), *material.other_packages):
        name = re.sub(r"\\?[-_.]", "[-_.]", re.escape(package))
        for path, line in code.places_of(rf"(?im)(?:^\s*|['\"]){name}(?![\w./-]|['\"]? [a-uw-z])", manifests)[:6]:
            text = manifests[path].split("\n")[line - 1]
            lines.append(f"{path}:{line}: {text.strip()[: code.LINE_CHARS]}")
    return lines


def _commands(recipe: Recipe) -> list[str]:
    def spelt(step: Step) -> str:
        return ("" if step.directory == "." else f"(in {step.directory}) ") + clip(step.command.strip(), 400)

    install, check = ([spelt(step) for step in steps] for steps in (recipe.install, recipe.check))
    return [*(f"install: {step}" for step in install), *(f"check: {step}" for step in check)]


def _only_in_ci(case: Case, failure: str) -> list[str]:
    """CI may have run jobs that the recipe does not."""
    known = _letters(failure)
    lines = []
    for check in case.failures:
        if new := [line for line in error_lines(check.digest) if _letters(line)[-40:] not in known]:
            lines += [f"{check.name[:100]}:", *(f"  {line[:240]}" for line in new[:6])]
    return lines


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z]", "", text)


def _notes(failure: str, evidence: Sequence[Evidence]) -> list[str]:
    found: list[str] = []
    for item in evidence:
        passages = changelog.passages(item.documents, item.update)
        is_explained = any(change.relevance <= Relevance.BROKEN for change in item.changes)
        on_the_names = notes.select(passages, notes.topics(failure, item))
        listed = [] if is_explained and on_the_names else notes.breaking(passages)[: notes.MAX_PASSAGES]
        found += map(str, dict.fromkeys([*on_the_names, *listed]))
    return found or (["None were found. Behaviour may have changed all the same."] if evidence else [])
