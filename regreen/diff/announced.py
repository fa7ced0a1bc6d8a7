"""Whether something in a diff is what the bot says that it updates."""

import re
from collections.abc import Iterable

from regreen.diff.lines import Step
from regreen.packages.interface import package_key
from regreen.packages.updates import Update

_COMMIT = re.compile(r"[0-9a-f]{7,}")
_SHORTEST_NAME = 2
_UNMISTAKABLE = 8  # a version of so many characters, such as a date, is not there by chance


def same_package(one: str, other: str) -> bool:
    """Bots drop an image's registry, an action's folder and a Go module's major version, and add Python's extras."""
    shorter, longer = sorted((f"/{package_key(name.partition('[')[0])}/" for name in (one, other)), key=len)
    is_scoped = "/@" in longer  # `@types/node` is not `node`
    return shorter == longer or (shorter in longer and not is_scoped)


def resembles(label: str, name: str) -> bool:
    """Whether a variable or a key, such as `GOLANGCI_LINT_VERSION`, may stand for the package."""
    stem = re.sub("versions?", "", _letters(label))
    return len(stem) >= _SHORTEST_NAME and (stem in _letters(name) or is_mentioned(name, [label]))


def is_mentioned(name: str, lines: Iterable[str]) -> bool:
    """By the last part of its name."""
    last = _letters(re.split("[/:]", re.sub(r"/v\d+$", "", name))[-1])
    return len(last) >= _SHORTEST_NAME and any(last in _letters(line[:500]) for line in lines)


def as_announced(step: Step, update: Update, *, is_named: bool) -> tuple[str, str] | None:
    """The old and the new version in a step to the announced one.

    Near the package's name, the old version may be another, and the new one cut short: `3.13` for `3.13.1`.
    """
    old, new = _bare(update.old), _bare(update.new)
    if not new:
        return None
    if _COMMIT.fullmatch(new) and _bare(step.new).startswith(new):
        is_from_old = _bare(step.old).startswith(old)
        return (_bare(step.old), _bare(step.new)) if is_from_old or is_named else None
    if found := re.search(rf"(?<![\d.]){re.escape(new)}(?!\.?\d)", step.new):
        start, end = step.new[: found.start()], step.new[found.end() :]
        was = step.old.removeprefix(start).removesuffix(end)
        if step.old == start + was + end and was[:1].isdigit() and (is_named or old in ("", was)):
            return was, new
    written = _bare(step.new)
    is_cut_short = new.startswith(f"{written}.") and (
        is_named or ("." in written and old.startswith(f"{_bare(step.old)}."))
    )
    is_title_short = not old and re.match(rf"{re.escape(new)}\D", written)  # Renovate's "to v7"
    return (
        (step.old, step.new)
        if is_cut_short or ((is_named or len(new) >= _UNMISTAKABLE) and (is_title_short or written == new))
        else None
    )


def _bare(version: str) -> str:
    return re.sub(r"^sha256:|^[\s<>=~^!]*v?(?=\d)", "", version)


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
