"""Reads the changed lines of any text file but a lock file."""

import re
from collections.abc import Iterator
from contextlib import suppress

from regreen.diff.announced import as_announced, is_mentioned, resembles, same_package
from regreen.diff.declarations import declared_changes, declared_names, only_declares
from regreen.diff.files import FileDiff, holds_settings, lists_tool_versions, lists_versions
from regreen.diff.lines import Edit, Step, pair_lines, without_versions
from regreen.diff.references import Reference, reference_in, versions_between
from regreen.packages.changes import PackageChange
from regreen.packages.ecosystems import ecosystem_of
from regreen.packages.files import is_manifest, name_of
from regreen.packages.updates import Announcement

_CHECKSUM_DISTANCE = 6  # in lines, from a version or from another checksum beside one
_VERSION_KEY = re.compile(r"version|(?<![a-z])(?:tag|rev|ref|image|runs-on)(?![a-z])|(?-i:Tag)", re.IGNORECASE)
_WORD = re.compile(r"[@A-Za-z][\w./@-]*(?::[A-Za-z][\w.-]*)*")
_NO_NAME = re.compile(r"(?i:version|ref|rev|tag|from|exact|value|default|frozen|https?|v|sha\d+|[0-9a-f]{32,})")
_NAMING_LINE = re.compile(
    r"""(?:\b(?:name|source|repo|repository|module)["']?\s*[:=]\s*["']?|depName=|<artifactId>)([@\w][^\s"'<,]*)"""
    r"""|([@\w][\w./@-]*)["']?\s*(?:[:=]\s*\{|:$)"""
)
_PLAIN_VERSION = re.compile(r"[<>=~^! ]+v?\d|v\d|\d+\.[\dx*]")
_DECIMAL = re.compile(r"\d+\.\d+")
_IN_A_HOST = re.compile(r"//[^/\s]*$")
_NO_PACKAGE = ("go", "toolchain", "node", "python", "ruby", "php")  # in a manifest, these are the language's version
# What tools write into a manifest or a wrapper's settings besides versions.
_HOUSEKEEPING = re.compile(r"\s*+(?:(?:#|//)[^\n]*+|--hash=\w++:\w++[ \\]*+|require \(|\))?")
_WRAPPER_SETTING = re.compile(
    r"#.*|(?:validateDistributionUrl|networkTimeout|retries|retryBackOffMs|distributionType|wrapperVersion)=[\w.-]+"
)
_GO_DIRECTIVE = re.compile(r"(?:toolchain go|go )\d[\w.]*")


class _Unexplained(Exception):
    """More changes than a version."""


def read_text(file: FileDiff, announced: Announcement) -> list[PackageChange] | None:
    """None when more changes than versions that may, and the checksums beside them."""
    if file.change == "modified" and file.before is not None and file.after is not None:
        with suppress(_Unexplained):
            return _TextReader(file, announced).changes()
    return None


class _TextReader:
    def __init__(self, file: FileDiff, announced: Announcement) -> None:
        self.file, self.path, self.updates = file, file.path, announced.updates
        self.is_open_ended = not announced.is_complete
        self.declared = declared_changes(file) if is_manifest(file.path) else []

    def changes(self) -> list[PackageChange]:
        edits, unpaired = pair_lines(
            self._lines(self.file.before), self._lines(self.file.after), realign=is_manifest(self.path)
        )
        names = declared_names(self.file) if unpaired and is_manifest(self.path) else set()
        changes = list(self.declared)
        for line in unpaired:
            if name_of(self.path) == "go.mod" and _GO_DIRECTIVE.fullmatch(line):
                continue  # `go mod tidy` adds and drops these
            if not only_declares(without_versions(line), names):
                raise _Unexplained
        if not edits and not is_manifest(self.path):
            raise _Unexplained  # its mode or its line endings
        checksums = []
        for edit in edits:
            found = list(self._in_edit(edit))
            changes += found
            if not found and not reference_in(edit.after) and all(step.is_checksum for step in edit.steps()):
                checksums.append(edit)
        return changes + [self._lone_checksum(edit) for edit in _apart(checksums, edits)]

    def _lines(self, text: str | None) -> list[str]:
        """YAML ends a line at more than a line feed, so what looks like a comment could hide a step."""
        lines = (text or "").removeprefix("\ufeff").splitlines()
        if self.path.endswith("-wrapper.properties"):
            return [line for line in lines if not _WRAPPER_SETTING.fullmatch(line)]
        if is_manifest(self.path):
            return [
                re.sub(r"^require |^\t(?=\S+ v\d)", "", line).rstrip(" ,\\")
                for line in lines
                if not _HOUSEKEEPING.fullmatch(line)
            ]
        return lines

    def _in_edit(self, edit: Edit) -> Iterator[PackageChange]:
        old, new = reference_in(edit.before), reference_in(edit.after)
        if old and new:
            yield from self._in_reference(old, new)
            return
        for step in edit.steps():
            if self._is_declared(step, edit) or self._is_own_version(step):
                continue
            if found := self._announced(step, edit):
                yield from found
            elif not step.is_checksum:
                yield self._unannounced(step, edit)

    def _in_reference(self, old: Reference, new: Reference) -> Iterator[PackageChange]:
        if old == new or (old.ecosystem == "actions" and old.digest and old.digest == new.digest):  # a comment
            return
        is_announced = any(
            same_package(update.name, new.name) or (not update.old and resembles(name_of(new.name), update.name))
            for update in self.updates
        )
        leaves_versions = old.tag != new.tag and not re.search(r"\d", new.tag or new.digest)  # for `main` or `latest`
        if leaves_versions or not (is_announced or self.is_open_ended):
            raise _Unexplained
        was, now = versions_between(old, new)
        name = "/".join(new.name.split("/")[:2]) if new.ecosystem == "actions" else new.name
        yield PackageChange(name=name, old=was, new=now, ecosystem=new.ecosystem, digest=new.digest)

    def _is_declared(self, step: Step, edit: Edit) -> bool:
        """Whether the manifest's reader has it already. Maven keeps a version on a line of its own."""
        lines = (edit.after, *edit.above) if self.path.endswith(".xml") else (edit.after,)
        old, new = (re.sub(r"""^=+|[\s"']""", "", version) for version in (step.old, step.new))
        return any(
            (old in each.old.replace(" ", "") and new in each.new.replace(" ", "") and self.path.endswith(".xml"))
            or (
                is_mentioned(each.name, lines)
                and not _IN_A_HOST.search(step.lead)
                and each.new
                and (new in each.new.replace(" ", "") or f"/{new}" in each.name)
            )
            for each in self.declared
        )

    def _is_own_version(self, step: Step) -> bool:
        """Renovate can raise a chart's or a package's own version along with a dependency's."""
        key = {"Chart.yaml": "version: ", "package.json": '  "version": "'}.get(name_of(self.path))
        return key is not None and step.lead.rstrip("\"'") == key.rstrip('"')

    def _announced(self, step: Step, edit: Edit) -> list[PackageChange]:
        label = self._label(step, edit)
        is_bare_number = step.new.isdigit()  # too common to be known by itself
        found = []
        for update in self.updates:
            is_named = resembles(label, update.name) or is_mentioned(update.name, [edit.after])
            is_near = is_named or is_mentioned(update.name, edit.above) or _VERSION_KEY.search(step.lead)
            if (is_near or not is_bare_number) and (versions := as_announced(step, update, is_named=is_named)):
                found.append((same_package(label, update.name), is_named, self._change(update.name, *versions)))
        best = max((rank for *rank, _ in found), default=[])
        if best == [False, False] and lists_versions(self.path) and not step.is_checksum:
            # Two packages can take the same step, so one that goes by another name is listed under both.
            return [change for *_, change in found] + [self._change(label, step.old, step.new, is_package=False)]
        return [change for *rank, change in found if rank == best]

    def _unannounced(self, step: Step, edit: Edit) -> PackageChange:
        has_key = bool(_VERSION_KEY.search(step.lead))
        is_version = (_PLAIN_VERSION.match(step.new) and _PLAIN_VERSION.match(step.old)) or (
            (has_key or lists_tool_versions(self.path)) and step.new[0].isdigit() and step.old[0].isdigit()
        )
        label = self._label(step, edit)
        if not (is_version and self._may_move(step, label)) or _IN_A_HOST.search(step.lead):
            raise _Unexplained
        return self._change(label, step.old, step.new, is_package=False)

    def _may_move(self, step: Step, label: str) -> bool:
        """A manifest also holds thresholds, and the versions of the project itself and of the platforms it supports."""
        named = [update for update in self.updates if resembles(label, update.name)]
        has_key = bool(_VERSION_KEY.search(step.lead))
        if lists_tool_versions(self.path) or any(not update.new for update in named):
            return True
        if not is_manifest(self.path):
            return self.is_open_ended and has_key and holds_settings(self.path)
        is_raised_by_go = ecosystem_of(self.path) == "go" and label in ("go", "toolchain")
        is_a_quantity = _DECIMAL.fullmatch(step.new) and not has_key and not step.lead.endswith(("'", '"'))
        return bool(named) or is_raised_by_go or (self.is_open_ended and not is_a_quantity)

    def _lone_checksum(self, edit: Edit) -> PackageChange:
        """A commit that is pinned in place of a version."""
        step = next(edit.steps(), None)
        if not step or not (lists_versions(self.path) or self.is_open_ended) or not _VERSION_KEY.search(step.lead):
            raise _Unexplained
        return self._change(self._label(step, edit), step.old, step.new, is_package=False)

    def _label(self, step: Step, edit: Edit) -> str:
        """What the file calls the thing whose version this is."""
        if step.lead == "Subproject commit ":
            return self.path
        words = [word.rstrip("-_@./") for word in _WORD.findall(step.lead)]
        on_its_line = (word for word in reversed(words) if not _NO_NAME.fullmatch(word))
        above = (found[1] or found[2] for line in edit.above if (found := _NAMING_LINE.search(line[:300])))
        by_file = "node" if name_of(self.path) == ".nvmrc" else name_of(self.path).strip(".").removesuffix("-version")
        return next(on_its_line, None) or next(above, by_file)

    def _change(self, name: str, old: str, new: str, *, is_package: bool = True) -> PackageChange:
        """A label need not be a name that any registry knows."""
        ecosystem = ecosystem_of(self.path) if is_package and name not in _NO_PACKAGE else ""
        return PackageChange(name=name, old=old, new=new, ecosystem=ecosystem)


def _apart(checksums: list[Edit], edits: list[Edit]) -> list[Edit]:
    """Those checksums that no chain of nearby edits ties to a version."""
    numbers = {edit.number for edit in checksums}
    groups: list[list[Edit]] = []
    for edit in edits:
        if not groups or edit.number - groups[-1][-1].number > _CHECKSUM_DISTANCE:
            groups.append([])
        groups[-1].append(edit)
    return [edit for group in groups if all(each.number in numbers for each in group) for edit in group]
