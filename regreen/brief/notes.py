"""The few passages of upstream's notes that concern a repository. A whole changelog makes repairs worse, not better."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from regreen.brief.changelog import Passage
from regreen.brief.evidence import Evidence, Relevance
from regreen.brief.failure import is_ordinary, jargon_in, names_in

PASSAGE_CHARS = 600
MAX_PASSAGES = 6
_BREAKING = re.compile(
    r"remov|renam|no longer|incompatib|breaking|deprecat|dropped|\bmoved\b|\bnow\b|\b(?:require[ds]|must|returns?)\b",
    re.IGNORECASE,
)
_RETIRED = re.compile(r"remov|renam|no longer|deprecat|dropped", re.IGNORECASE)
_ADVICE = re.compile(r"instead|replace|in favou?r|renamed|\bmoved\b|\buse\b|→|->", re.IGNORECASE)
_WARNING_HEADING = re.compile(r"incompatib|breaking|remov(?!al in)|no longer|expired", re.IGNORECASE)
_TRIVIAL = re.compile(
    r"\W{0,6}(?:docs?\b|document|bump |chore|ci\b|build\(|tests?[:(]|(?:fix|update) .{0,60}\b(?:typo|docs))",
    re.IGNORECASE,
)
_FIX = re.compile(r"\W{0,6}(?:fix|add|improve|correct)", re.IGNORECASE)


class Topic(NamedTuple):
    name: str
    owner: str = ""  # the class or module that has it, which tells an ordinary word from its namesakes
    is_broken: bool = True  # as opposed to merely used


def topics(failure: str, evidence: Evidence) -> list[Topic]:
    """Most telling first. Names that are merely used count only where nothing is known to be gone."""
    changes = sorted(evidence.changes, key=lambda change: change.relevance)
    broken = [
        topic
        for item in changes
        if item.relevance <= Relevance.BROKEN
        for topic in [Topic(keyword, item.name) for keyword in item.lost] or [Topic(item.name, item.owner)]
    ]
    blamed = [Topic(name) for name in (*names_in(failure), *jargon_in(failure))]
    used = [Topic(item.name, item.owner, is_broken=False) for item in changes]
    for use in evidence.references:
        *_, owner, name = ["", *use.name.split(".")]
        used += [Topic(name, owner, False), *(Topic(keyword, name, False) for keyword in use.keywords)]
    is_explained = any(item.is_removed or item.lost for item in changes)
    found: dict[str, Topic] = {}
    for topic in (*broken, *blamed, *([] if is_explained else used)):
        if topic.name and topic.name.lower() != evidence.update.name.lower():
            found.setdefault(topic.name, topic)
    return list(found.values())[:40]


def select(candidates: Sequence[Passage], wanted: Sequence[Topic], most: int = MAX_PASSAGES) -> list[Passage]:
    """Each broken name's best passage, then each one's second best, and then the best about names in use."""
    candidates = [passage for passage in candidates if not _TRIVIAL.match(passage.text)]
    names = [topic.name for topic in wanted]
    ranked = [
        (rank if topic.is_broken else 2, -score if not topic.is_broken else 0, _excerpt(passage, topic.name, names))
        for topic in wanted
        for rank, (score, passage) in enumerate(_best(candidates, topic, 2))
    ]
    return _distinct(passage for *_, passage in sorted(ranked, key=lambda found: found[:2]))[:most]


def lookup(candidates: Sequence[Passage], words: Sequence[str]) -> list[Passage]:
    """For the model's own question: every passage that has one of the words whole, best first."""
    words = [word.strip() for word in words if word.strip()]
    if not words:
        current = (passage for passage in candidates if not passage.is_earlier)
        return sorted(current, key=lambda passage: not _WARNING_HEADING.search(passage.heading))
    scores: dict[Passage, float] = {}
    for word in words:
        having = [item for item in candidates if re.search(_whole(word), str(item), re.IGNORECASE)]
        for passage in having:
            cut = _excerpt(passage, word, words, 2 * PASSAGE_CHARS)
            scores[cut] = scores.get(cut, 0) + (3 + max(_score(passage, Topic(word)), 0)) / len(having) ** 0.5
    return _distinct(sorted(scores, key=lambda passage: -scores[passage])[:40])


def breaking(candidates: Sequence[Passage]) -> list[Passage]:
    """Upstream's own list of breaking changes, for a failure that names nothing."""
    listed = [item for item in candidates if _WARNING_HEADING.search(item.heading) and not item.is_earlier]
    return [_excerpt(passage, "", ()) for passage in listed]


def _best(candidates: Sequence[Passage], topic: Topic, most: int) -> list[tuple[float, Passage]]:
    scored = [
        (_score(item, topic), item) for item in candidates if topic.name in item.text or topic.name in item.heading
    ]
    scored.sort(key=lambda found: -found[0])
    least = max(0.5 if topic.is_broken else 4.5, scored[0][0] - 2) if scored else 0
    by_wording: dict[object, tuple[float, Passage]] = {}
    for score, passage in reversed([found for found in scored if found[0] >= least]):
        by_wording[tuple(line for line in passage.text.splitlines() if topic.name in line) or passage] = score, passage
    return sorted(by_wording.values(), key=lambda found: -found[0])[:most]


def _score(passage: Passage, topic: Topic) -> float:
    """Zero unless it means this very name. An ordinary word must be written as code, or stand with its owner."""
    text, name = f"{passage.heading}\n{passage.text}", _whole(topic.name)
    if not re.search(name, text) or (not topic.is_broken and (passage.is_earlier or not passage.release)):
        return 0
    has_owner = bool(topic.owner and re.search(_whole(topic.owner), text))
    is_code = bool(re.search(rf"`{name}(?:\(\)|=[^`]*)?`" + ("" if topic.owner else rf"|[.'\"]{name}|{name}\("), text))
    is_qualified = bool(topic.owner and re.search(rf"\b{re.escape(topic.owner)}\.{name}", text))
    is_plain_word = is_ordinary(topic.name) and topic.name.islower()
    is_listed = bool(_WARNING_HEADING.search(passage.heading))
    is_titled = bool(re.search(rf"{name}[`(]" if is_plain_word else name, passage.heading))
    is_retired = topic.is_broken and (is_listed or _RETIRED.search(text))
    if is_plain_word and not (
        is_titled or is_qualified or (is_code and (has_owner or is_retired)) or (has_owner and is_listed)
    ):
        return 0
    points = [
        (1, True),
        (2, is_qualified or has_owner),
        (2, is_listed),
        (2, _BREAKING.search(text)),
        (2, _ADVICE.search(passage.text)),
        (3, is_titled),
        (-3, _FIX.match(passage.text) and not re.search("deprecat", passage.text, re.IGNORECASE)),
        (-1.5, passage.is_earlier),
    ]
    return sum(worth for worth, holds in points if holds) - min(len(text) / PASSAGE_CHARS / 4, 1)


def _excerpt(passage: Passage, name: str, others: Iterable[str], size: int = PASSAGE_CHARS) -> Passage:
    """Of a long table or list, the opening and the rows about these names. Of long prose, the part about the first."""
    text = passage.text
    if len(text) <= size:
        return passage
    rows = re.split(r"\n(?= *[-*|] |`)", text)
    about = re.compile("|".join(map(_whole, {name, *others})))
    if len(rows) > 4 and name:
        text = "\n".join(
            [rows[0] if len(rows[0]) < size // 3 else rows[0].splitlines()[-1], *filter(about.search, rows[1:])]
        )
    found = re.search(_whole(name), text)
    start = max(min(found.start() - size // 3, len(text) - size), 0) if found else 0
    part = text[start : start + size]
    part = re.sub(r"^\S*+\s", "... ", part) if start else part
    return passage._replace(text=f"{part.rsplit(maxsplit=1)[0]} ..." if start + size < len(text) else part)


def _distinct(passages: Iterable[Passage]) -> list[Passage]:
    """A changelog, a list of deprecations and the release notes often say one thing in nearly the same words."""
    kept: list[Passage] = []
    for passage in passages:
        if not any(SequenceMatcher(None, passage.text.split(), other.text.split()).ratio() > 0.75 for other in kept):
            kept.append(passage)
    return kept


def _whole(word: str) -> str:
    return rf"(?<![\w$]){re.escape(word)}(?![\w$])"
