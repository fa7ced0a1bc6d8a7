"""The brief: all that the model is told about one failure, in a fixed amount of room."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from regreen.brief import changelog, code
from regreen.brief.evidence import Evidence, Relevance
from regreen.brief.failure import Place, error_lines, jargon_in, names_in, places_in, warnings_in, without_warnings
from regreen.brief.quoting import quote, word
from regreen.brief.reading import is_source
from regreen.digest.log import digest_text
from regreen.packages.files import is_manifest, is_test, name_of
from regreen.records.messages import Case, Recipe, Step
from regreen.text.wording import clip, listing, shorten

BRIEF_CHARS = 16_000
_USED = 1  # how much a name counts in the search for upstream's notes
_WEIGHTS = {Relevance.CHANGED: 2, Relevance.BROKEN: 6, Relevance.BLAMED: 10}
_WAY_TO_PACKAGES = re.compile(r"(?<![\w~./-])[\w~./-]*/(?=site-packages/)")
_FRAME_CHARS = 40  # around a section's title and its quoted text


@dataclass(frozen=True)
class Material:
    case: Case
    recipe: Recipe
    failure: str
    paths: Sequence[str] = ()  # every tracked file
    files: Mapping[str, str] = field(default_factory=dict)  # the text of those that could be read
    evidence: Sequence[Evidence] = ()
    other_packages: Mapping[str, str] = field(default_factory=dict)  # the versions of other packages in the traceback


class Section(NamedTuple):
    title: str
    weight: int
    fill: Callable[[int], str]  # given the room that there is


def compose(material: Material) -> str:
    """Each section gets its share of the room, and then, in order, what the others left unused."""
    head = _head(material)
    sections = [section for section in _sections(material) if section.fill(BRIEF_CHARS)]
    room = BRIEF_CHARS - len(head) - sum(len(section.title) + _FRAME_CHARS for section in sections)
    total = sum(section.weight for section in sections)
    texts = [section.fill(room * section.weight // total) for section in sections]
    for position, section in enumerate(sections):
        texts[position] = section.fill(room - sum(map(len, texts)) + len(texts[position]))
    bodies = (f"## {section.title}\n{quote(text)}" for section, text in zip(sections, texts, strict=True) if text)
    return "\n\n".join([head, *bodies])


def _head(material: Material) -> str:
    case, source = material.case, material.case.source
    updates = [f"{word(item.name)} {word(item.old) or '?'} → {word(item.new) or '?'}" for item in case.updates]
    named = shorten(listing(updates, 20, str), 1_500)
    repo = word(name_of(source.repo) if source.is_local else source.repo)
    lines = [f"# Repair {repo} at {word(source.head)[:12]}" + (f": {named}" if named else "")]
    if source.head == source.base:
        lines.append("The base branch itself fails, which blocks this update. The update is not applied here.")
    if case.conflicts:
        lines.append("The branch conflicts with its base. Resolve every conflict, keeping the intent of both sides.")
    if case.policy.hint:
        lines.append(f"The maintainers' hint: {case.policy.hint}")
    return "\n\n".join(lines)


def _sections(material: Material) -> Iterator[Section]:
    case, failure, evidence, files = material.case, material.failure, material.evidence, material.files
    broken = code.uses_of_what_broke(failure, files, evidence)
    conflicts = list(code.conflict_windows(case.conflicts, files))
    windows = list(code.windows(failure, files, evidence, broken))
    changes = sorted((change for item in evidence for change in item.changes), key=lambda change: change.relevance)
    mentioned = [place for place in places_in(failure, material.paths) if not _is_test_code(place)]
    changed = [place for change in changes for place in change.uses if not _is_test_code(place)]
    users = sorted({Place(use.place.path) for item in evidence for use in item.references}, key=_sources_first)

    yield Section("The update", 2, partial(_fitting, _about_the_update(material), 1_200))
    yield Section("How it is installed and checked", 2, partial(_fitting, _commands(material.recipe), 1_500))
    yield Section("Conflicted files", 2, partial(_fitting, case.conflicts, 2_000))
    yield Section("The conflicts", 12, partial(code.excerpts, conflicts, files))
    yield Section("The failure", 9, partial(_shortened, without_warnings(failure)))
    yield Section("Its warnings", 1, partial(_fitting, warnings_in(failure), 800))
    yield Section("Other errors in CI", 2, partial(_fitting, _only_in_ci(case, failure), 1_500))
    yield Section(
        "The failing lines, and uses of what broke", 10, lambda room: code.excerpts(windows, files, min(room, 8_500))
    )
    yield Section("API changes that it touches", 5, partial(_fitting, [item.description for item in changes], 3_500))
    yield Section("Upstream's notes on those names", 5, partial(_fitting, _notes(failure, evidence), 3_500))
    yield Section(
        "Lines that fail or name what changed (some may be namesakes), and other files that import the package",
        5,
        partial(_fitting, code.index([*broken, *mentioned, *changed, *users]), 3_500),
    )


def _fitting(items: Sequence[str], most: int, room: int) -> str:
    """Whole items, in order of rank, for as long as they fit."""
    room, kept = min(room, most) - len("(999,999 more)"), []
    for item in items:
        if len(item) < room:
            kept.append(item)
            room -= len(item) + 1
    left_out = len(items) - len(kept)
    return "\n".join([*kept, *([f"({left_out:,} more)"] if kept and left_out else [])])


def _shortened(failure: str, room: int) -> str:
    room, failure = min(room, 5_000), _WAY_TO_PACKAGES.sub("", failure)
    return failure if len(failure) <= room else digest_text(failure, room)


def _is_test_code(place: Place) -> bool:
    return is_test(place.path) and is_source(place.path)


def _sources_first(place: Place) -> tuple[bool, str]:
    return is_test(place.path), place.path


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
    notes: list[str] = []
    for item in evidence:
        weights = {name: _USED for use in item.references for name in (use.name.rpartition(".")[2], *use.keywords)}
        weights.pop(item.update.name.lower(), None)
        weights |= {change.name: _WEIGHTS[change.relevance] for change in reversed(item.changes)}
        weights |= dict.fromkeys([*names_in(failure), *jargon_in(failure)], _WEIGHTS[Relevance.BLAMED])
        passages = changelog.passages(item.documents, item.update)
        notes += map(str, changelog.select(passages, weights) or ([] if item.changes else changelog.breaking(passages)))
    if evidence and not notes:
        return ["None were found. Behaviour may have changed all the same."]
    return notes
