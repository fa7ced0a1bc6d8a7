"""What a pull request updates, as Dependabot and Renovate announce it."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from regreen.values import Frozen

MAX_TEXT_CHARS = 200_000  # GitHub allows a body 65,536


class Update(Frozen):
    """Versions are as the bot wrote them (`2.0.3`, `^17.1.1`, `v4`), and empty where it did not say."""

    name: str
    old: str = ""
    new: str = ""
    kind: str = ""  # the bot's own word for it: `minor`, `digest`, ...
    successor: str = ""  # another package, which takes its place

    def __str__(self) -> str:
        return f"{self.name} {self.old or '?'} → {self.new or '?'}"


class Announcement(Frozen):
    updates: tuple[Update, ...]
    is_complete: bool  # False when there are signs of updates that could not be read


def budget_key(updates: Iterable[Update]) -> str:
    """Attempts are counted under this key: a rebase keeps it, and a newer target version changes it."""
    return ", ".join(sorted({f"{update.name.lower()} {update.new}" for update in updates}))


_NAME = r"`?(?P<name>[^\s`]{1,200})`?"
# One word, or a range such as `>= 1.2, < 2.0` or `^1 || ^2`.
_BOUND = r"(?:[~^<>=!]{1,3} )?(?=[^\s,`]{0,40}[\d*])[^\s,`]{1,100}"
_VERSION = rf"{_BOUND}(?:(?:,| \|\| | or |,? (?=[<>=!~^])){_BOUND}){{0,9}}"
_SENTENCE = re.compile(
    rf"(?:\b(?:bumps?|updates?|upgrades?|and)|,) {_NAME}(?: requirement)? "
    rf"from `?(?P<old>{_VERSION})`? to `?(?P<new>{_VERSION})",
    re.IGNORECASE,
)
_RENOVATE_TITLE = re.compile(
    r"\b(?:update|pin) (?:dependency |module |rust crate |helm release |pre-commit hook |plugin )?"
    rf"{_NAME}(?: action| docker tag| docker digest| digest)? to (?P<new>{_VERSION})",
    re.IGNORECASE,
)
_NAMES_IN_TITLE = re.compile(r"\bbump ((?:[^\s,]{1,200}, ){0,50}[^\s,]{1,200},? and [^\s,]{1,200})", re.IGNORECASE)
_OTHERS = re.compile(r",? and (\d{1,6}) others?\b", re.IGNORECASE)
_REPLACEMENT = re.compile(
    rf"\breplace (?:[\w-]+ ){{0,3}}?{_NAME}(?: action| docker tag)? with `?(?P<successor>[^\s`]+)", re.IGNORECASE
)
_GROUP_SIZE = re.compile(r"\bwith (\d{1,6}) updates\b", re.IGNORECASE)
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\]\([^()\s]{0,2000}\)")
_NOTES = re.compile(r"^#+ (?:release notes|github vulnerability alerts)", re.IGNORECASE | re.MULTILINE)
_DETAILS = re.compile(r"(</?details\b[^<>]{0,100}>)", re.IGNORECASE)
_RULER = re.compile(r"^ ?\|(?: ?:?-+:? ?\|)+ ?$", re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_ARROW = re.compile(r"→|->|-&gt;")
_TRAILER_FIELD = re.compile(r"^ ?(?:- )?(dependency-name|dependency-version|update-type): (.*)$", re.MULTILINE)


def read_updates(title: str, body: str, commit_messages: Iterable[str]) -> tuple[Update, ...]:
    return read_announcement(title, body, commit_messages).updates


def read_announcement(title: str, body: str, commit_messages: Iterable[str]) -> Announcement:
    """Where the sources disagree, each one's update is kept, so that the largest decides."""
    originals = [*commit_messages, body]
    title, texts = _plain(title), [_without_quoted_notes(_plain(text)) for text in originals]
    rows = [row for text in texts for row in _table_rows(text)]
    prose = [part for text in texts for part in text.split("\n\n")]
    found = [*filter(None, rows), *(update for text in prose for update in _sentences(text))]
    # A title may shorten a name, so it adds only versions that no other text gave.
    found += [update for update in _sentences(title) if not any(_same_step(update, other) for other in found)]
    found = _with_trailers(found, [entry for text in texts for entry in _trailer(text)])
    updates = _distinct([*found, *_only_in_title(title, found)])
    promised = max([1, *map(int, _GROUP_SIZE.findall(title)), *(int(more) + 1 for more in _OTHERS.findall(title))])
    is_cut = any(len(text) > MAX_TEXT_CHARS for text in originals)
    return Announcement(updates=updates, is_complete=None not in rows and len(updates) >= promised and not is_cut)


def _plain(text: str) -> str:
    """Without links, and without the zero-width spaces with which Renovate keeps `@scope` from being a mention."""
    lines = (" ".join(line.split()) for line in text[:MAX_TEXT_CHARS].splitlines())
    return _LINK.sub(r"\1", re.sub("&#8203;|[\u200b\ufeff]", "", "\n".join(lines)))


def _without_quoted_notes(text: str) -> str:
    """Release notes are the dependency's own words, and often list the updates of its dependencies."""
    kept, depth = [], 0
    for part in _DETAILS.split(_NOTES.split(text, maxsplit=1)[0]):
        if _DETAILS.fullmatch(part):
            depth = max(0, depth + (-1 if part[1] == "/" else 1))
        elif not depth:
            kept.append(part)
    return "\n".join(kept)


def _sentences(text: str) -> Iterator[Update]:
    for found in _SENTENCE.finditer(" ".join(text.split())):
        yield Update(name=found["name"], old=found["old"], new=found["new"].removesuffix("."))


def _table_rows(text: str) -> Iterator[Update | None]:
    """None stands for a row that cannot be read. Rows are counted in cells, since squashing wraps their lines."""
    for paragraph in text.split("\n\n"):
        if not (ruler := _RULER.search(paragraph)):
            continue
        width = ruler[0].count("|") - 1
        columns = [cell.lower() for cell in _cells(paragraph[: ruler.start()])[-width - 1 : -1]]
        if not {"change", "from", "update"} & set(columns):
            continue
        cells = _cells(paragraph[ruler.end() :])[1:]
        for start in range(0, len(cells), width + 1):
            row = cells[start : start + width + 1]
            is_aligned = len(row) == width + 1 and not row[-1]
            yield _row(dict(zip(columns, row, strict=False))) if is_aligned else None


def _cells(text: str) -> list[str]:
    return [" ".join(cell.replace("\\|", "|").replace("`", "").split()) for cell in _PIPE.split(text)]


def _row(cells: dict[str, str]) -> Update | None:
    name, successor, *_ = (side.strip().partition(" ")[0] for side in [*_ARROW.split(cells.get("package", "")), ""])
    change = _ARROW.split(cells.get("change", ""))
    old, new = change if len(change) == 2 else (cells.get("from", ""), cells.get("to", ""))
    kind = cells.get("update", "").lower()
    return Update(name=name, old=old.strip(), new=new.strip(), kind=kind, successor=successor) if name else None


def _trailer(message: str) -> list[Update]:
    """Read as text and not as YAML, which would turn version 1.10 into 1.1."""
    lines = takewhile(lambda line: line != "...", message.partition("\nupdated-dependencies:")[2].splitlines())
    entries: list[Update] = []
    for key, written in _TRAILER_FIELD.findall("\n".join(lines)):
        value = written.strip("'\"")
        if key == "dependency-name":
            entries.append(Update(name=value))
        elif entries and key == "dependency-version":
            entries[-1] = entries[-1].but(new=value)
        elif entries:
            entries[-1] = entries[-1].but(kind=value.removeprefix("version-update:semver-"))
    return entries


def _with_trailers(found: list[Update], entries: list[Update]) -> list[Update]:
    """A trailer names every update, but after a rebase its versions can be stale, so the prose's are kept."""
    kinds: dict[str, list[str]] = {}
    for entry in entries:
        kinds.setdefault(entry.name.lower(), []).append(entry.kind)
    named = {update.name.lower() for update in found}
    labelled = [
        update.but(kind=max([update.kind, *kinds.get(update.name.lower(), ())], key=_gravity)) for update in found
    ]
    return labelled + [entry for entry in entries if entry.name.lower() not in named]


def _only_in_title(title: str, found: list[Update]) -> list[Update]:
    if not found and (single := _RENOVATE_TITLE.search(title)):
        return [Update(name=single["name"], new=single["new"])]
    if not found and (replaced := _REPLACEMENT.search(title)):
        return [Update(name=replaced["name"], successor=replaced["successor"])]
    several = _NAMES_IN_TITLE.search(title)
    names = re.split(r",? and |, ", several[1]) if several else []
    names = names[:-1] if _OTHERS.search(title) else names
    return [Update(name=name) for name in names if not any(name.lower() in each.name.lower() for each in found)]


def _same_step(one: Update, other: Update) -> bool:
    return (one.old, one.new) == (other.old, other.new) and one.name.lower() in other.name.lower()


def _distinct(updates: list[Update]) -> tuple[Update, ...]:
    kept: dict[tuple[str, str, str], Update] = {}
    for update in updates:
        key = (update.name.lower(), update.old, update.new)
        first = kept.setdefault(key, update)
        kept[key] = first.but(kind=max(first.kind, update.kind, key=_gravity))
    return tuple(kept.values())


def _gravity(kind: str) -> int:
    return {"": 0, "patch": 1, "minor": 2}.get(kind, 3)
