"""Finds the renames in a fix, by comparing its files word by word with every imported name written out in full."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, product
from typing import Literal

from pydantic import ValidationError

from regreen.guard.changes import FileChange
from regreen.imports.languages import ReExports, ecosystem_of, names_in
from regreen.imports.mentions import ImportedName, KeywordArgument, Mention
from regreen.lessons.rewriting import rewrite
from regreen.records.lessons import CALLED, Name, RenameRule, is_within
from regreen.text.source import SourceFile, blank

MAX_FILE_CHARS = 300_000
_MAX_COMPARED_WORDS = 3_000  # of one run of changed lines
_WORD = re.compile(r"[\w$]+|[^\s,;]")  # formatters add and drop commas
_BUILT_IN_TYPES = ("bool", "bytes", "complex", "dict", "float", "int", "list", "object", "set", "str", "tuple")


@dataclass(frozen=True)
class _Word:
    text: str
    start: int = field(compare=False)
    reach: int = field(default=0, compare=False)  # the end of its arguments or its value
    mention: Mention | None = field(default=None, compare=False)
    keyword: KeywordArgument | None = field(default=None, compare=False)  # of a call to `mention`


_Line = tuple[_Word, ...]


def renames_in(changes: Iterable[FileChange], re_exports: ReExports | None = None) -> list[RenameRule]:
    """Those that the fix made everywhere and in one way. They may still be anyone's names."""
    found: dict[tuple[Name, str], dict[tuple[Name, str], RenameRule]] = defaultdict(dict)
    remaining: set[tuple[Name, str]] = set()
    for change in changes:
        before, after = (SourceFile(change.path, _clean(text)) for text in (change.before, change.after))
        if (ecosystem := ecosystem_of(after)) and before.text and after.text:
            old_words, new_words = _words(before, re_exports), _words(after, re_exports)
            remaining |= {(w.mention.callee, _key(w.keyword, w.text)) for w in new_words if w.mention}
            pairs = [*_swapped(_by_line(before, old_words), _by_line(after, new_words)), *_passed_on(before, after)]
            for rule in filter(None, (_rule(ecosystem, *pair) for pair in pairs)):
                found[rule.old, rule.old_keyword].setdefault((rule.new, rule.new_keyword), rule)
    return [rule for old, ways in found.items() if len(ways) == 1 and old not in remaining for rule in ways.values()]


def is_only_renames(changes: Iterable[FileChange], rules: Sequence[RenameRule], re_exports: ReExports) -> bool:
    """Whether the rules would have made the whole fix."""

    def is_explained(change: FileChange) -> bool:
        before, after = (SourceFile(change.path, _clean(text)) for text in (change.before, change.after))
        text, used = rewrite(before, rules, re_exports)
        return bool(used) and _words(SourceFile(change.path, text), re_exports) == _words(after, re_exports)

    return all(map(is_explained, changes))


def shortened(rule: RenameRule) -> Iterator[RenameRule]:
    """The wider rules that it may be a case of, widest first: `a.json.dumps` to `json.dumps` is `a.json` to `json`."""
    for cut in range(min(len(rule.old) - 2, len(rule.new) - 1), 0, -1):
        old, new = rule.old[:-cut], rule.new[:-cut]
        is_moved_or_renamed = old[-1] == new[-1] or old[:-1] in (new[:-1], new)
        if rule.old[-cut:] == rule.new[-cut:] and is_moved_or_renamed and old != new:
            module = tuple(rule.module.split(".")) if rule.ecosystem == "python" else (rule.module,)
            if is_within(new, (*module, rule.member) if rule.member else module):
                yield rule.but(old=old, new=new)
            else:
                yield rule.but(old=old, new=new, module=".".join(new), member="")


def _clean(text: str | None) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n") if text and len(text) <= MAX_FILE_CHARS else ""


def _words(source: SourceFile, re_exports: ReExports | None) -> list[_Word]:
    """Without comments and imports."""
    names, words = names_in(source, re_exports), []
    taken = [each.statement for each in names.imports]
    for mention in names.mentions:
        start = mention.start if mention.imported else mention.ends[0]
        written = mention.name if mention.imported else mention.name[len(mention.head) :]
        if written and not any(first <= start < last for first, last in (i.statement for i in names.imports)):
            words.append(_Word(" ".join(written), start, mention.end_of_call, mention))
            taken.append((start, mention.ends[-1]))
        for keyword in (each for each in mention.keywords if not each.is_shorthand):
            words.append(_Word(keyword.word, keyword.start, keyword.end_of_value, mention, keyword))
            taken.append((keyword.start, keyword.start + len(keyword.word)))
    rest = _WORD.finditer(blank(source.uncommented, sorted(taken)).replace("'", '"'))
    return sorted([*words, *(_Word(found[0], found.start()) for found in rest)], key=lambda word: word.start)


def _swapped(old_lines: list[_Line], new_lines: list[_Line]) -> Iterator[tuple[_Word, _Word]]:
    """Each word that gave way to one other word, with nothing else changed in its arguments or its value."""
    pairs: list[tuple[_Word, _Word]] = []
    other_changes: list[int] = []
    for kind, *block in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        old = [word for line in old_lines[block[0] : block[1]] for word in line]
        new = [word for line in new_lines[block[2] : block[3]] for word in line]
        following = old_lines[block[1]][0].start if block[1] < len(old_lines) else sys.maxsize
        if kind == "equal" or len(old) + len(new) > _MAX_COMPARED_WORDS:
            continue
        for change, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if change == "replace" and end - start == new_end - new_start and all(w.mention for w in old[start:end]):
                pairs += zip(old[start:end], new[new_start:new_end], strict=True)
            elif change != "equal":
                other_changes.append(old[start].start if start < len(old) else following)
    return (pair for pair in pairs if not any(pair[0].start < at < pair[0].reach for at in other_changes))


def _passed_on(before: SourceFile, after: SourceFile) -> Iterator[tuple[_Word, _Word]]:
    """Changed imports that are there only for other files to take, and so are among no file's words."""

    def unused(source: SourceFile, other: SourceFile) -> list[ImportedName]:
        names, known = names_in(source), {each.path for each in names_in(other).imports}
        used = {mention.imported for mention in names.mentions}
        return [each for each in names.imports if each not in used and each.path not in known and each.member != "*"]

    def word(imported: ImportedName) -> _Word:
        return _Word(imported.local, 0, mention=Mention(imported.name, 0, (0,), imported))

    old, new = unused(before, after), unused(after, before)
    for was, now in product(old, new):
        if was.name != now.name and (was.local == now.local or (len(old + new) == 2 and was.module == now.module)):
            yield word(was), word(now)


def _key(place: KeywordArgument | None, word: str) -> str:
    return place.within + word if place else ""


def _by_line(source: SourceFile, words: Sequence[_Word]) -> list[_Line]:
    return [tuple(line) for _, line in groupby(words, key=lambda word: source.line_at(word.start))]


def _rule(ecosystem: Literal["python", "node"], old: _Word, new: _Word) -> RenameRule | None:
    if not old.mention or bool(old.keyword) != bool(new.keyword):
        return None
    was, now = old.mention, new.mention
    if now and new.keyword:
        fields: dict[str, object] = {"old": now.callee, "new": now.callee, "new_keyword": new.text}
        fields["old_keyword"] = _key(new.keyword, old.text)
    elif now and now.imported and was.imported:
        is_default_gone = was.imported.is_default or len(was.name) == 1
        member = now.imported.member if ecosystem == "python" else "".join(now.name[1:2])
        fields = {"old": was.name, "new": now.name, "module": now.imported.module, "member": member.strip("*")}
        fields["has_no_default"] = ecosystem == "node" and is_default_gone and not now.imported.is_default
    elif now and CALLED in now.head and CALLED in was.head:  # its class may have a new name too
        fields = {"old": (*now.head, *was.name[len(was.head) :]), "new": now.name}
    elif now and now.head == was.head and now.name[1:]:  # through an alias
        fields = {"old": was.name, "new": now.name, "module": now.name[0], "member": now.name[1]}
    elif not now and ecosystem == "python" and new.text in _BUILT_IN_TYPES:
        fields = {"old": was.name, "new": ("builtins", new.text), "module": "builtins"}
    else:
        return None
    try:
        return RenameRule.model_validate({"ecosystem": ecosystem, **fields})
    except ValidationError:  # a module with an odd name
        return None
