"""Changelogs, release notes and migration guides, split into passages."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from regreen.brief.evidence import Document
from regreen.brief.quoting import without_markup
from regreen.brief.versions import VERSION, brings_in, leads_up_to, version_in_name
from regreen.packages.updates import Update

NOTES_PATH = re.compile(
    r"(?:^|/)[_-]?(?:change(?:s|[-_]?logs?)|history|news|release(?:s|[-_ ]?notes?)|whats[-_]?new|deprecations?"
    r"|breaking[-_]changes|(?:v?[\d.]+[-_])?(?:migrat(?:e|ion|ing)|upgrad(?:e|ing)))(?:[-_./]|$)",
    re.IGNORECASE,
)
_GUIDE = re.compile(r"migrat|upgrad|breaking|deprecat|pull request", re.IGNORECASE)
_DEPRECATION = re.compile("deprecat", re.IGNORECASE)
_DIRECTIVE = re.compile(rf"\.\. (?:deprecated|versionchanged|versionremoved):: *({VERSION})")
_PROSE_FILE = re.compile(r"(?:\.(?:md|mdx|markdown|rst|txt|adoc)|(?:^|/)[^./]+)$", re.IGNORECASE)
_UNDERLINE = re.compile(r"([-=~^+*#\"'`])\1{2,}+\s*")
_ANNOUNCES = re.compile(r"(?!\.\. _).*:")
_TABLE = re.compile(r"\||=+ +=|\+[-=]|\.\. (?:list-table|code)")
_BULLET = re.compile(r" {0,3}(?:[-*+•]|\d{1,3}\.) ")
_HTML = {r"<li\b[^<>]*>": "\n- ", r"<h\d\b[^<>]*>": "\n\n## ", r"</h\d>|</?(?:p|ul|pre)>": "\n\n", r"</?code>": "`"}


class Passage(NamedTuple):
    release: str
    heading: str
    text: str
    is_earlier: bool = False  # than the update: a deprecation that it may have carried out

    def __str__(self) -> str:
        return f"[{', '.join(filter(None, [self.release, self.heading[:120]])) or 'notes'}] {self.text}"


def holds_notes(path: str, update: Update) -> bool:
    """Whether a file of the package may say what this update changed."""
    version = version_in_name(path)
    in_range = not version or brings_in(update, version)
    return bool(NOTES_PATH.search(path) and _PROSE_FILE.search(path)) and in_range and "test" not in path.split("/")[0]


def notes_in_description(body: str) -> Document:
    """Dependabot quotes notes as HTML and Renovate as Markdown. Lists of commits and the bots' own help are noise."""
    sections = re.split(r"(?=<details)", body.partition("\nupdated-dependencies:")[0])
    text = "".join(part for part in sections if not re.match(r"<details>\s*<summary>(?:Commits|Dependabot)", part))
    for tag, replacement in _HTML.items():
        text = re.sub(tag, replacement, text)
    return Document("the pull request", html.unescape(re.sub(r"</?[a-z!][^<>]*>", "", text)))


def passages(documents: Sequence[Document], update: Update) -> list[Passage]:
    """Those of the releases that the update brings in, those of a guide, and earlier deprecations."""
    unique: dict[str, Passage] = {}
    for document in documents:
        for release, heading, text, _ in _split(document, update.name):
            is_current = brings_in(update, release) if release else _GUIDE.search(f"{document.path} {heading}")
            is_earlier = not is_current and leads_up_to(update, release)
            if is_current or (is_earlier and _DEPRECATION.search(f"{heading} {text}")):
                passage = Passage(release, without_markup(heading), without_markup(text).strip(), is_earlier)
                unique.setdefault(re.sub(r"\W", "", passage.text)[:200], passage)
    return list(unique.values())


def _split(document: Document, package: str) -> Iterator[Passage]:
    opener = rf"version|release|what.s new in|changes in|new in|(?:upgrading|migrating) to|{re.escape(package)}"
    release_line = re.compile(rf"(?i)[#\[`*:=]{{0,8}} ?[\[`*]{{0,3}}(?:(?:{opener})[:@ -]{{1,2}}){{0,3}}v?({VERSION})")
    release, chapter, heading = version_in_name(document.path), "", ""
    of_section = ""  # a list of deprecations dates each of its sections apart
    for block, is_heading in _blocks(document.text):
        version = release_line.match(block.strip())
        if version and (is_heading or len(block) < 60):
            release, chapter, heading = version[1], "", ""
        elif is_heading and block.startswith("**"):  # `**Synopsis**` says nothing without the heading above it
            heading = f"{chapter}: {block.strip('*: ')}".removeprefix(": ")
        elif is_heading:
            chapter = heading = block.strip("#: \n")
            of_section = ""
        else:
            of_section = [of_section, *_DIRECTIVE.findall(block)][-1]
            yield Passage(release or of_section, heading, block)


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Headings, list items and paragraphs. What is indented, fenced or a table stays with the text that it follows."""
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
        is_announced = bool(block) and bool(_ANNOUNCES.fullmatch(block[-1])) and not (is_heading or _BULLET.match(line))
        if block and begins and not (is_code or is_announced or _TABLE.match(line)):
            yield "\n".join(block), False
            block = []
        if is_heading:
            yield line, True
        else:
            block.append(line.rstrip())
        after_gap = False
    if block:
        yield "\n".join(block), False
