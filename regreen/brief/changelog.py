"""The few passages of a changelog that concern a repository. A whole changelog makes repairs worse, not better."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from regreen.brief.evidence import Document
from regreen.brief.failure import is_ordinary
from regreen.brief.quoting import without_markup
from regreen.brief.versions import VERSION, brings_in, version_in_name
from regreen.packages.updates import Update

PASSAGE_CHARS = 700
MAX_PASSAGES = 8
NOTES_PATH = re.compile(
    r"(?:^|/)[_-]?(?:change(?:s|[-_]?logs?)|history|news|release(?:s|[-_ ]?notes?)|whats[-_]?new|deprecations?"
    r"|breaking[-_]changes|(?:v?[\d.]+[-_])?(?:migrat(?:e|ion|ing)|upgrad(?:e|ing)))(?:[-_./]|$)",
    re.IGNORECASE,
)
_GUIDE = re.compile(r"migrat|upgrad|breaking|deprecat|pull request", re.IGNORECASE)
_DIRECTIVE = re.compile(rf"\.\. (?:deprecated|versionchanged|versionremoved):: *({VERSION})")
_PROSE_FILE = re.compile(r"(?:\.(?:md|mdx|markdown|rst|txt|adoc)|(?:^|/)[^./]+)$", re.IGNORECASE)
_UNDERLINE = re.compile(r"([-=~^+*#\"'`])\1{2,}+\s*")
_BULLET = re.compile(r" {0,3}(?:[-*+•]|\d{1,3}\.) ")
_BREAKING = re.compile(
    r"remov|renam|no longer|incompatib|breaking|instead|replac|dropped|\bmoved\b|\bnow\b|\brequire[ds]\b|\bmust\b",
    re.IGNORECASE,
)
_WARNING_HEADING = re.compile(r"incompatib|breaking|remov|no longer", re.IGNORECASE)
_TRIVIAL = re.compile(
    r"\W{0,6}(?:docs?\b|document|bump |chore|ci\b|build\(|tests?[:(]|(?:fix|update) .{0,60}\b(?:typo|docs))",
    re.IGNORECASE,
)
_HTML = {r"<li\b[^<>]*>": "\n- ", r"<h\d\b[^<>]*>": "\n\n## ", r"</h\d>|</?(?:p|ul|pre)>": "\n\n", r"</?code>": "`"}


class Passage(NamedTuple):
    release: str
    heading: str
    text: str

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
    """Those of the releases that the update brings in, and those of a migration guide, which are under no release."""
    unique: dict[str, Passage] = {}
    for document in documents:
        for release, heading, text in _split(document, update.name):
            if brings_in(update, release) if release else _GUIDE.search(f"{document.path} {heading}"):
                passage = Passage(release, without_markup(heading), without_markup(text).strip())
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


def select(candidates: Sequence[Passage], weights: Mapping[str, int]) -> list[Passage]:
    """Best first, by the weights of the names that they hold. A name counts for less the more passages have it."""
    texts = {passage: str(passage) for passage in candidates if not _TRIVIAL.match(passage.text)}
    shares: dict[Passage, dict[str, float]] = defaultdict(dict)
    for name, weight in weights.items():
        found = _mentions(name, texts) if name else []
        # A guide covers many releases, so it counts only for a name that is known to have changed.
        for passage in (passage for passage in found if passage.release or weight > 1):
            if alarm := _alarm(passage) + (weight > 1) + 2 * (name in passage.heading and weight > 1):
                shares[passage][name] = weight * alarm / len(found) ** 0.5
    scores = {passage: sum(names.values()) for passage, names in shares.items()}
    ranked = sorted(scores, key=lambda passage: -scores[passage] / max(len(passage.text) / PASSAGE_CHARS, 1) ** 0.5)
    worthwhile = [passage for passage in ranked if scores[passage] >= scores[ranked[0]] / 8][:MAX_PASSAGES]
    # The best one is often a long entry that lists a whole redesign.
    return [
        _around(passage, max(shares[passage], key=weights.__getitem__), PASSAGE_CHARS * (1 if rank else 2))
        for rank, passage in enumerate(worthwhile)
    ]


def breaking(candidates: Sequence[Passage]) -> list[Passage]:
    """The start of upstream's own list of breaking changes, for a failure that names nothing."""
    listed = [passage for passage in candidates if _WARNING_HEADING.search(passage.heading)]
    return [_around(passage, "", PASSAGE_CHARS) for passage in listed[: MAX_PASSAGES // 2]]


def _alarm(passage: Passage) -> int:
    return bool(_BREAKING.search(passage.text)) + 2 * bool(_WARNING_HEADING.search(passage.heading))


def _mentions(name: str, texts: Mapping[Passage, str]) -> list[Passage]:
    """An ordinary word counts where it is written as code, and failing that, in a list of breaking changes."""
    word = re.escape(name)
    having = [item for item, text in texts.items() if name in text and re.search(rf"\b{word}\b", text)]
    as_code = [
        item for item in having if not is_ordinary(name) or re.search(rf"[`.]{word}\b|\b{word}[`(=]", texts[item])
    ]
    return as_code or [item for item in having if _WARNING_HEADING.search(item.heading)]


def _around(passage: Passage, name: str, size: int) -> Passage:
    text = passage.text
    if len(text) <= size:
        return passage
    start = max(text.find(name) - size // 2, 0)
    part = text[start : start + size]
    part = re.sub(r"^\S*+\s", "... ", part) if start else part
    return passage._replace(text=f"{part.rsplit(maxsplit=1)[0]} ..." if start + size < len(text) else part)
