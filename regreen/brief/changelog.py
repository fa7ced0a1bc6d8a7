"""The few passages of a changelog that concern a repository. A whole changelog makes repairs worse, not better."""

import html
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from regreen.brief.evidence import Document
from regreen.brief.versions import VERSION, brings_in
from regreen.updates import Update

PASSAGE_CHARS = 600
NOTES_PATH = re.compile(
    r"(?:^|/)[_-]?(?:change(?:s|[-_]?logs?)|history|news|release(?:s|[-_ ]?notes?)|whats[-_]?new|deprecations?"
    r"|breaking[-_]changes|(?:v?[\d.]+[-_])?(?:migrat(?:e|ion|ing)|upgrad(?:e|ing)))(?:[-_./]|$)",
    re.IGNORECASE,
)
_NOTES_HEADING = re.compile(
    r"^#{0,4} ?(?:change ?log|changes|(?:release )?history|release (?:notes|information)|upgrading)\b.{0,30}$",
    re.IGNORECASE | re.MULTILINE,
)
_PROSE_FILE = re.compile(r"(?:\.(?:md|mdx|markdown|rst|txt|adoc)|(?:^|/)[^./]+)$", re.IGNORECASE)
_UNDERLINE = re.compile(r"([-=~^+*#\"'`])\1{2,}+\s*")
_BULLET = re.compile(r" {0,3}(?:[-*+•]|\d{1,3}\.) ")
_BREAKING = re.compile(
    r"remov|renam|no longer|incompatib|breaking|instead|replac|dropped|\bmoved\b|\bnow\b|\brequire[ds]\b|\bmust\b",
    re.IGNORECASE,
)
_WARNING_HEADING = re.compile(r"incompatib|breaking|remov", re.IGNORECASE)
_HTML = {r"<li\b[^<>]*>": "\n- ", r"<h\d\b[^<>]*>": "\n\n## ", r"</h\d>|</?(?:p|ul|pre)>": "\n\n", r"</?code>": "`"}


class Passage(NamedTuple):
    release: str
    heading: str
    text: str

    def __str__(self) -> str:
        return f"[{', '.join(filter(None, [self.release, self.heading[:80]])) or 'notes'}] {self.text}"


def holds_notes(path: str, update: Update) -> bool:
    """Whether a file of the package may say what this update changed."""
    version = re.search(VERSION, path.rpartition("/")[2])
    in_range = not version or brings_in(update, version[0])
    return bool(NOTES_PATH.search(path) and _PROSE_FILE.search(path)) and in_range and "test" not in path.split("/")[0]


def notes_in_description(body: str) -> Document:
    """Dependabot quotes notes as HTML and Renovate as Markdown. Lists of commits and the bots' own help are noise."""
    sections = re.split(r"(?=<details)", body)
    text = "".join(part for part in sections if not re.match(r"<details>\s*<summary>(?:Commits|Dependabot)", part))
    for tag, replacement in _HTML.items():
        text = re.sub(tag, replacement, text)
    return Document("the pull request", html.unescape(re.sub(r"</?[a-z!][^<>]*>", "", text)))


def notes_in_readme(text: str) -> Document:
    """A small package often keeps its changelog at the end of its description."""
    start = _NOTES_HEADING.search(text)
    return Document("the description", text[start.start() :] if start else "")


def passages(documents: Sequence[Document], update: Update) -> list[Passage]:
    """Those of the releases that the update brings in, and those under no release, as in a migration guide."""
    found = (passage for document in documents for passage in _split(document.text, update.name))
    unique = {re.sub(r"\W", "", passage.text)[:200]: passage for passage in reversed(list(found))}
    return [item for item in reversed(unique.values()) if not item.release or brings_in(update, item.release)]


def _split(text: str, package: str) -> Iterator[Passage]:
    opener = rf"version|release|what.s new in|changes in|new in|(?:upgrading|migrating) to|{re.escape(package)}"
    release_line = re.compile(
        rf"[#\[`*:=]{{0,8}} ?[\[`*]{{0,3}}(?:(?:{opener})[:@ -]{{1,2}}){{0,3}}v?({VERSION})", re.IGNORECASE
    )
    release = heading = ""
    for block, is_heading in _blocks(text):
        version = release_line.match(block.strip())
        if version and (is_heading or len(block) < 60):
            release, heading = version[1], ""
        elif is_heading:
            heading = block.strip("#*: \n")
        else:
            yield Passage(release, heading, block)


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Headings, list items and paragraphs. What is indented or fenced stays with the text that it follows."""
    block: list[str] = []
    in_fence = after_gap = False
    for line in text.splitlines():
        is_code = in_fence or line.lstrip().startswith("```")
        in_fence ^= line.lstrip().startswith("```")
        if not line.strip() or (not is_code and not block and _UNDERLINE.fullmatch(line)):
            after_gap = True
            continue
        if not is_code and not after_gap and _UNDERLINE.fullmatch(line) and len(block) == 1:
            yield block.pop(), True
            continue
        is_heading = not is_code and bool(re.match(r"#{1,6} |\*\*[^*]{1,60}\*\*:?\s*$|\s*:version: ", line))
        is_sphinx_entry = line.lstrip().startswith(".. change::")
        begins = is_heading or is_sphinx_entry or _BULLET.match(line) or (after_gap and not line[0].isspace())
        if block and begins and not is_code:
            yield "\n".join(block), False
            block = []
        if is_heading:
            yield line, True
        else:
            block.append(line.rstrip())
        after_gap = False
    if block:
        yield "\n".join(block), False


def select(candidates: Sequence[Passage], broken: Collection[str], used: Collection[str]) -> list[Passage]:
    """Best first. A name counts for less the more passages have it, and far more when it broke than when it is used."""
    mentions = {name: _mentions(name, candidates) for name in sorted({*broken, *used}) if name}
    scores: dict[Passage, float] = {}
    for name, found in mentions.items():
        for passage in found:
            warns = _BREAKING.search(passage.text) or _WARNING_HEADING.search(passage.heading)
            if name in broken or warns:
                weight = (10 if name in broken else 1) * (2 if warns else 1) / len(found) ** 0.5
                scores[passage] = scores.get(passage, 0) + weight * (
                    2 if _WARNING_HEADING.search(passage.heading) else 1
                )
    ranked = sorted(scores, key=lambda passage: -scores[passage] / max(len(passage.text) / PASSAGE_CHARS, 1) ** 0.5)
    worthwhile = [passage for passage in ranked if scores[passage] >= max(scores.values()) / 8]
    return [_shortened(passage, [*broken, *used]) for passage in worthwhile[:10]]


def _mentions(name: str, candidates: Sequence[Passage]) -> list[Passage]:
    """An ordinary word counts only where it is written as code."""
    word = re.escape(name)
    is_ordinary = name.isalpha() and name[1:].islower()
    pattern = re.compile(rf"[`.]{word}\b|\b{word}[`(=]" if is_ordinary else rf"\b{word}\b")
    return [item for item in candidates if name in item.text and pattern.search(item.text)]


def _shortened(passage: Passage, names: Sequence[str]) -> Passage:
    text = re.sub(
        r":(?:py:)?\w{2,12}:`[~.]{0,2}|\]\(http[^\s()]*\)", lambda found: found[0][0].replace(":", "`"), passage.text
    )
    text = re.sub(r" {2,}", " ", text).replace("``", "`")
    if len(text) > PASSAGE_CHARS:
        first = next((text.index(name) for name in names if name and name in text), 0)
        start = text.rfind("\n", 0, max(first - PASSAGE_CHARS // 3, 0)) + 1
        start = start if first - start < PASSAGE_CHARS * 2 // 3 else first - PASSAGE_CHARS // 3
        text = f"{'... ' if start else ''}{text[start : start + PASSAGE_CHARS]} ..."
    return passage._replace(text=text.strip())
