"""Applies rules to a file. Only what resolves to the dependency changes, so a namesake stays as it is."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from regreen.guard.uses import VersionGuards
from regreen.imports.javascript import script_import, script_specifier
from regreen.imports.languages import ReExports, ecosystem_of, names_in, package_of
from regreen.imports.mentions import FileNames, ImportedName, Mention
from regreen.imports.python import python_import, python_specifier
from regreen.records.lessons import CALLED, Name, RenameRule, is_within
from regreen.records.messages import ApiName
from regreen.text.source import SourceFile, Span, blank

_BYTE_ORDER_MARK = "\ufeff"
_LOADER = re.compile(r"""require\(\s*["'](.*)["']\s*\)""")


class _Replacement(NamedTuple):
    start: int
    end: int
    text: str


class _NewImport(NamedTuple):
    module: str
    member: str
    local: str


def rewrite(
    source: SourceFile, rules: Sequence[RenameRule], re_exports: ReExports | None = None, exported: Collection[str] = ()
) -> tuple[str, list[RenameRule]]:
    """The new text, and the rules that changed it. `exported` are the words that other files import from this one."""
    text, used = source.text.removeprefix(_BYTE_ORDER_MARK), []
    for rule in sorted(rules, key=_turn):
        if rule.ecosystem == ecosystem_of(source) and telltale_of(rule) in text:
            current = SourceFile(source.path, text)
            names = names_in(current, re_exports)
            found = (
                _keyword_edits(names, rule) if rule.old_keyword else _Renaming(current, names, rule, exported).edits()
            )
            edits = sorted(set(found))
            if edits and all(first.end <= second.start for first, second in pairwise(edits)):
                used.append(rule)
                for start, end, replacement in reversed(edits):
                    text = text[:start] + replacement + text[end:]
    return _BYTE_ORDER_MARK * source.text.startswith(_BYTE_ORDER_MARK) + text, used


def _turn(rule: RenameRule) -> tuple[int, ...]:
    """The rule for a method or a keyword has the new name of what it belongs to, so that is renamed first."""
    return bool(rule.old_keyword), rule.old_keyword.count("."), rule.old.count(CALLED), -len(rule.old)


def telltale_of(rule: RenameRule) -> str:
    """A file without this text has nothing for the rule."""
    return rule.old_keyword.rpartition(".")[2] or rule.old[-1]


def widened(rules: Sequence[RenameRule], removed: Sequence[ApiName]) -> list[RenameRule]:
    """A package often offers one thing in two of its modules, and then removes it from both."""
    known = {rule.old for rule in rules}
    gone = [(*filter(None, [each.module]), *each.name.split(".")) for each in removed if not each.keyword]
    alike = (
        _for_other_path(rule, name)
        for rule in rules
        for name in gone
        if name not in known and (package_of(name), name[-1]) == (package_of(rule.old), rule.old[-1])
        if not rule.old_keyword and CALLED not in rule.old
    )
    return [*rules, *alike]


def _for_other_path(rule: RenameRule, old: Name) -> RenameRule:
    """A class's attribute is renamed where it stands, whichever module the class came from."""
    is_in_place = rule.old[:-1] == rule.new[:-1] and rule.old[-2:] == old[-2:]
    return rule.but(old=old, new=(*old[:-1], rule.new[-1]), module=old[0]) if is_in_place else rule.but(old=old)


def _keyword_edits(names: FileNames, rule: RenameRule) -> Iterator[_Replacement]:
    for mention in names.mentions:
        words = {each.within + each.word: each for each in mention.keywords}
        is_ours = mention.callee in (rule.old, *rule.siblings)
        if is_ours and (found := words.get(rule.old_keyword)) and found.within + rule.new_keyword not in words:
            text = f"{rule.new_keyword}: {found.word}" if found.is_shorthand else rule.new_keyword
            yield _Replacement(found.start, found.start + len(found.word), text)


class _Renaming:
    """One rule for a name, in one file: its mentions change, and the imports follow."""

    def __init__(self, source: SourceFile, names: FileNames, rule: RenameRule, exported: Collection[str]) -> None:
        self.source, self.names, self.rule, self.exported = source, names, rule, exported
        self.is_python = rule.ecosystem == "python"
        self.replacements: list[_Replacement] = []
        self.dropped: set[ImportedName] = set()
        self.added: dict[Span, list[_NewImport]] = defaultdict(list)  # by the statement that they follow
        self.moved_off: set[Mention] = set()  # which no longer need their import

    def edits(self) -> Iterator[_Replacement]:
        if self.rule.old[1:] and self._serves_both_versions():
            return
        settled = {each for each in self.names.imports if self._is_stale(each) and self._repoint(each)}
        for mention in self.names.mentions:
            if self._is_due(mention) and mention.imported not in settled and not self._edit_in_place(mention):
                self._respell(mention)
        for imported in self.names.imports:
            mentions = self._mentions_of(imported)
            if (
                mentions
                and self.moved_off.issuperset(mentions)
                and imported.member != "*"
                and self._is_private(imported)
            ):
                self.dropped.add(imported)
        yield from self.replacements
        for statement in {*self.added, *(each.statement for each in self.dropped)}:
            yield from self._edit_statement(statement)

    def _matches(self, name: Name) -> bool:
        """A rule for a whole JavaScript module is about its default export, unless the module has moved."""
        old = self.rule.old
        return name == old if len(old) == 1 and old[0] == self.rule.new[0] else is_within(name, old)

    def _serves_both_versions(self) -> bool:
        """It has the new name already, and the old one only as a fallback."""
        named = [*(each.name for each in self.names.mentions), *(each.path for each in self.names.imports)]
        if not any(is_within(name, self.rule.new) for name in named):
            return False
        places = [each.span for each in self.names.imports if self._matches(each.path)]
        places += [(each.start, each.end_of(self.rule.old)) for each in self.names.mentions if self._is_due(each)]
        guards = VersionGuards(self.source, self.names)
        return all(guards.cover(place, self.rule.old[-1]) for place in places)

    def _is_due(self, mention: Mention) -> bool:
        """An alias of the old name changes where it is defined, and a module that is taken apart is not called."""
        is_taken_apart = any(start <= mention.start < end for start, end in (i.statement for i in self.names.imports))
        is_alias = not mention.imported and len(mention.head) >= len(self.rule.old) and not self._loader_at(mention)
        return self._matches(mention.name) and not (is_alias or is_taken_apart)

    def _loader_at(self, mention: Mention) -> re.Match[str] | None:
        return None if self.is_python else _LOADER.fullmatch(self.source.text, mention.start, mention.ends[0])

    def _is_private(self, imported: ImportedName) -> bool:
        is_exported = self.source.text.endswith("export ", 0, imported.statement[0]) and not self.is_python
        return not (is_exported or (imported.local in self.exported and self._is_global(imported)))

    def _mentions_of(self, imported: ImportedName) -> list[Mention]:
        return [mention for mention in self.names.mentions if mention.imported == imported]

    def _is_stale(self, imported: ImportedName) -> bool:
        mentions = self._mentions_of(imported)
        is_in_use = bool(mentions) or self.source.text.startswith("export", imported.statement[0])
        is_only_named = is_in_use and all(
            self._is_due(each) and each.ends[-1] == each.start + len(imported.local) for each in mentions
        )
        return self._matches(imported.path) and (self.is_python or bool(imported.member) or is_only_named)

    def _repoint(self, imported: ImportedName) -> bool:
        """Has the import fetch the new name, unless that is out of an import's reach."""
        rule = self.rule
        target = (*rule.new, *imported.path[len(rule.old) :])
        deepest = max(len(rule.module.split(".")) + 1, len(rule.old) * (rule.new[:-1] == rule.old[:-1]))
        is_too_deep = len(rule.new) > deepest if self.is_python else len(target) > 2
        if is_too_deep or imported.name != imported.path or target[0] == "builtins":
            return False
        module, member = (".".join(target[:-1]), target[-1]) if target[1:] else (target[0], "")
        if imported.member == "*":
            wanted = _NewImport(module, "*", "*")
        else:
            wanted = _NewImport(module, member, self._renamed_local(imported, target[-1]))
        written, statement = (self.source.text[slice(*span)] for span in (imported.span, imported.statement))
        is_listed = imported.member and "(" not in written  # as against `name = require("module").member`
        if is_listed and member and module == imported.module:
            specifier = script_specifier(member, wanted.local, statement)
            specifier = python_specifier(member, wanted.local) if self.is_python else specifier
            self.replacements.append(_Replacement(*imported.span, "type " * written.startswith("type ") + specifier))
        else:
            self.dropped.add(imported)
            self._add(wanted, imported)
        return True

    def _renamed_local(self, imported: ImportedName, word: str) -> str:
        """The old spelling stays, as an alias, wherever anything else might depend on it or clash with the new."""
        mentions = self._mentions_of(imported)
        is_plain = imported.local == imported.path[-1] and (self.is_python or imported.member)
        is_accounted_for = self._count(imported.local, self.source.uncommented) == len(mentions) + 1
        is_free = not self._count(word, self.source.code) and self._is_private(imported)
        if not (mentions and is_plain and is_accounted_for and is_free) or any(each.is_shorthand for each in mentions):
            return imported.local
        self.replacements += [_Replacement(each.start, each.start + len(imported.local), word) for each in mentions]
        return word

    def _edit_in_place(self, mention: Mention) -> bool:
        """If the new name can be reached from the same head."""
        rule, imported = self.rule, mention.imported
        shared = next(size for size in range(len(rule.old), -1, -1) if is_within(rule.new, rule.old[:size]))
        is_loaded = not (self.is_python and imported) or any(
            is_within(path, tuple(rule.module.split(".")))
            for path in (rule.old[:-1], imported and imported.path)
            if path
        )
        is_cut_off = imported and (
            self._matches(imported.path) if self.is_python else imported.is_default and rule.has_no_default
        )
        if not len(mention.head) <= shared < len(rule.new) or not is_loaded or is_cut_off or mention.is_shorthand:
            return False
        end, rest = mention.end_of(rule.old), ".".join(rule.new[shared:])
        if shared == len(rule.old):
            start = end - len(".default") * self.source.text.endswith(".default", mention.start, end)
            self.replacements.append(_Replacement(start, end, f".{rest}"))
        else:
            start = mention.end_of(rule.old[: shared + 1]) - len(rule.old[shared])
            self.replacements.append(_Replacement(start, end, rest))
        return True

    def _respell(self, mention: Mention) -> None:
        rule, beside = self.rule, mention.imported or next(filter(self._is_global, reversed(self.names.imports)), None)
        if loader := self._loader_at(mention):
            spelling: Name = (loader[0].replace(loader[1], rule.new[0]), *rule.new[1:])
        elif beside and not mention.is_shorthand and CALLED not in rule.old and (mention.imported or self.is_python):
            spelling = rule.new[1:] if rule.new[0] == "builtins" else self._reach_new_name(beside)
        else:
            return
        if spelling:
            text = ".".join((*spelling, *mention.head[len(rule.old) :]))
            self.replacements.append(_Replacement(mention.start, mention.end_of(rule.old), text))
            self.moved_off.add(mention)

    def _reach_new_name(self, beside: ImportedName) -> Name:
        """How to write the new name, by an import that the file has or that is added."""
        rule = self.rule
        module = tuple(rule.module.split(".")) if self.is_python else (rule.module,)
        for each in self.names.imports:
            is_useful = is_within(rule.new, each.name) and is_within(each.path, module) and not each.is_default
            if self._is_global(each) and is_useful and each != beside and not self._matches(each.path):
                return (each.local, *rule.new[len(each.name) :])
        if not (rule.member or self.is_python):
            return ()
        taken = (*module, rule.member) if rule.member else module
        local = rule.member or module[0]
        is_ours = any((each.local, each.name) == (local, (local,)) for each in self.names.imports) and not rule.member
        is_leaving = self.is_python and any(i.local == local and self._matches(i.path) for i in self.names.imports)
        leaving = [(each.start, each.ends[0]) for each in self.names.mentions if self._matches(each.head)]
        body = blank(self.source.code, sorted([*leaving, *(each.statement for each in self.names.imports)]))
        is_taken = self._count(local, body) or any(each.local == local for each in self.names.imports)
        if is_taken and not (is_ours or is_leaving):
            local = re.sub(r"\W+", "_", "_".join(taken) if taken[1:] else f"{local}_module").lstrip("_")
        elif not rule.member:
            taken = module[:1]
        self._add(_NewImport(rule.module, rule.member, local), beside)
        return (local, *rule.new[len(taken) :])

    def _add(self, wanted: _NewImport, beside: ImportedName) -> None:
        """A Python name joins a statement that already takes others from its module."""
        hosts = [
            each
            for each in self.names.imports
            if each.module == wanted.module != beside.module and each.member.isidentifier() and self._is_global(each)
        ]
        if not (self.is_python and hosts and wanted.member.isidentifier() and self._is_global(beside)):
            sites = (each.statement for each in self.names.imports if self._is_global(each) and self._is_global(beside))
            if not any(wanted in self.added.get(site, ()) for site in sites):
                self.added[beside.statement].append(wanted)
        elif not any((each.member, each.local) == (wanted.member, wanted.local) for each in hosts):
            end = hosts[-1].span[1]
            self.replacements.append(_Replacement(end, end, f", {python_specifier(wanted.member, wanted.local)}"))

    def _is_global(self, imported: ImportedName) -> bool:
        return self.source.text[imported.statement[0] - 1 : imported.statement[0]] in ("", "\n")

    def _edit_statement(self, statement: Span) -> Iterator[_Replacement]:
        text, (start, end) = self.source.text, statement
        like, indent = text[start:end], text[text.rfind("\n", 0, start) + 1 : start]
        is_declarator = not self.is_python and not re.match(r"(?:import|export|const|let|var)\b", like)
        newline = "\r\n" if "\r\n" in text else "\n"
        joint = ", " if is_declarator else "; " if indent.strip() else newline + indent
        lines = [
            python_import(*each) if self.is_python else script_import(*each, like)
            for each in dict.fromkeys(self.added[statement])
        ]
        members = sorted((each for each in self.names.imports if each.statement == statement), key=lambda i: i.span)
        kept = [each for each in members if each not in self.dropped]
        if kept:
            yield from (
                self._cut(each, is_before_kept=each.span < kept[-1].span) for each in members if each not in kept
            )
            yield _Replacement(end, end, "".join(joint + line for line in lines))
        elif lines:
            yield _Replacement(start, end, joint.join(lines))
        elif not indent and text.startswith(newline, end):  # an indented one may be all that its block has
            yield _Replacement(start, end + len(newline), "")

    def _cut(self, imported: ImportedName, *, is_before_kept: bool) -> _Replacement:
        """Takes one comma along, and the whole of a line that has nothing else."""
        text, (start, end) = self.source.text, imported.span
        line = text.rfind("\n", 0, start) + 1
        rest = re.compile(r" *,? *(?:(?:#|//).*)?\r?\n").match(text, end)
        if rest and line > imported.statement[0] and rest.end() < imported.statement[1] and text[line:start].isspace():
            return _Replacement(line, rest.end(), "")
        if is_before_kept:
            after = re.compile(r"\s*,\s*").match(text, end)
            return _Replacement(start, after.end() if after else end, "")
        before = re.compile(r",\s*\Z").search(text, imported.statement[0], start)
        return _Replacement(before.start() if before else start, end, "")

    def _count(self, word: str, text: str) -> int:
        """As a variable, and so not after a single dot."""
        return len(re.findall(rf"(?:(?<![\w$.])|(?<=\.\.\.)){re.escape(word)}(?![\w$])", text))
