"""Which files a patch may touch, and what it may leave in them whatever their language."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from regreen.files import is_ci_file, is_lock_file, is_manifest, is_test, name_of
from regreen.guard.changes import LINK_MODE, SUBMODULE_MODE, FileChange, Hit, Patch
from regreen.guard.findings import Finding, concern, violation
from regreen.guard.source import Language, Source
from regreen.litter import is_litter
from regreen.redaction import find_credentials
from regreen.repair.types import MAX_PATCH_BYTES

MAX_ADDED_LINES = 2_000
MAX_FILES = 300

_OUTSIDE = re.compile(r"^(?:[/\\~]|[a-z]:)|(?:^|[/\\])(?:\.\.|\.git[. ]*|git~1)(?:[/\\]|$)", re.IGNORECASE)
_ENVIRONMENT = re.compile(r"\.envrc|.*\.env|\.env[._-](?!.*(?:example|sample|template|dist)$).*", re.IGNORECASE)
_AUTOMATION = re.compile(
    r"^\.(?:github|husky|githooks|devcontainer|vscode)/"
    r"|(?:^|/)(?:codeowners|\.gitmodules|\.gitattributes|\.?renovate(?:rc)?(?:\.json5?)?|regreen\.toml)$",
    re.IGNORECASE,
)
_STRAY = re.compile(
    r"(?:^|/)(?:\.?venv|site-packages|\.idea|tmp|scratch)/|(?:^|/)(?:\.ds_store|thumbs\.db|nohup\.out|pyvenv\.cfg)$"
    r"|(?:~|\.(?:log|bak|backup|old|tmp|temp|sw[op]|out|pid|patch|diff))$"
    r"|^(?:debug|scratch|te?mp|repro(?:duce)?|out(?:put)?|notes?|todo|fix|summary|plan)(?:[-_\d][^/]*)?\.\w+$",
    re.IGNORECASE,
)
_RELEASE_NOTE = re.compile(r"change|news|history|release", re.IGNORECASE)
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_REORDERING = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
_MADE_UP = r"(?![^\s'\"]{0,99}(?i:example|dummy|fake|test|xxxx|change.?me|your|[{<$]))"
_SECRET_VALUE = re.compile(
    r"(?i:secret|token|passw(?:or)?d|(?:api|access|secret)[-_]?key)['\"]?\]? ?[:=] ?b?['\"]"
    rf"{_MADE_UP}(?=[\w+/=!@#-]{{0,99}}\d)(?=[\w+/=!@#-]{{0,99}}[A-Za-z])(?![a-z_-]+\d*['\"])([\w+/=!@#-]{{12,}}+)['\"]"
    rf"|://[\w.-]{{1,99}}:{_MADE_UP}(?!%|pass(?:word)?@)([^\s/@'\"]{{8,200}})@"
)


def check_size(patch: Patch, size: int) -> Iterator[Finding]:
    written = (change for change in patch.changes if not (is_lock_file(change.path) or change.is_generated))
    for amount, limit, unit in (
        (size, MAX_PATCH_BYTES, "bytes"),
        (len(patch.changes), MAX_FILES, "files"),
        (sum(len(change.added) for change in written), MAX_ADDED_LINES, "new lines"),
    ):
        if amount > limit:
            fault = f"is oversized, at {amount:,} {unit} where the limit is {limit:,}"
            yield violation("The patch", fault, "Change only what the update calls for")
            return


def check_paths(patch: Patch) -> Iterator[Finding]:
    for change in patch.changes:
        if kind := _forbidden_kind(change):
            yield violation(change.path, f"touches {kind}", "Leave it as it was")
        elif change.before is None:
            yield from _check_new_file(change, patch)
        elif change.after is None and not (is_test(change.path) or _was_renamed(change, patch)):
            yield concern(change.path, "deletes this file")
        elif change.after is not None and (change.binary or LINK_MODE in (change.old_mode, change.new_mode)):
            yield concern(change.path, "changes a binary file or a link, which the gates cannot read")
        elif change.after is not None and change.old_mode != change.new_mode:
            yield concern(change.path, "changes the file's mode")


def check_contents(patch: Patch) -> Iterator[Finding]:
    for change, hit in patch.introduced(_secrets):
        yield violation(change.place(hit), "adds what looks like a secret", "Remove it")
    for change, hit in patch.introduced(_reordering_marks):
        yield violation(change.place(hit), "adds a hidden mark that reorders text", "Remove it")
    for change in patch.changes:
        marker = _CONFLICT.search(change.new.text)
        if marker and "\n>>>>>>> " in change.new.text:
            place = f"{change.path}:{change.new.line_at(marker.start())}"
            yield violation(place, "leaves a merge conflict", "Resolve it")


def _forbidden_kind(change: FileChange) -> str:
    if _OUTSIDE.search(change.path):
        return "a path outside the repository's files"
    if change.new_mode == LINK_MODE and _OUTSIDE.search(_link_target(change)):
        return "a link that leads out of the repository"
    if SUBMODULE_MODE in (change.old_mode, change.new_mode):
        return "a submodule"
    if is_ci_file(change.path):
        return "a CI workflow"
    if _ENVIRONMENT.fullmatch(name_of(change.path)):
        return "a .env file"
    return "the repository's automation" if _AUTOMATION.search(change.path) else ""


def _link_target(change: FileChange) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(change.path), change.after or ""))


def _check_new_file(change: FileChange, patch: Patch) -> Iterator[Finding]:
    is_fixture = is_test(change.path) and change.new.language is Language.OTHER
    if is_litter(change.path, tracked=False) or (not is_fixture and (change.binary or _STRAY.search(change.path))):
        yield violation(change.path, "adds a stray artefact", "Remove it")
    elif change.new_mode == LINK_MODE:
        yield concern(change.path, "adds a link")
    elif not (is_test(change.path) or is_manifest(change.path) or _has_purpose(change, patch)):
        yield concern(change.path, "adds a file that the rest of the patch does not use")


def _has_purpose(change: FileChange, patch: Patch) -> bool:
    path = PurePosixPath(change.path)
    if change.new.language is Language.OTHER and _RELEASE_NOTE.search(change.path):
        return True
    name = path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem
    others = (other for other in patch.changes if other is not change)
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", other.new.uncommented) for other in others)


def _was_renamed(change: FileChange, patch: Patch) -> bool:
    return any(other.before is None and other.after == change.before for other in patch.changes)


def _secrets(source: Source) -> Iterator[Hit]:
    """Tests make up their passwords, so only a provider's own format counts there."""
    matches = list(find_credentials(source.text))
    if not is_test(source.path):
        matches += _SECRET_VALUE.finditer(source.text)
    return (Hit(match[match.lastindex or 0], source.line_at(match.start())) for match in matches)


def _reordering_marks(source: Source) -> Iterator[Hit]:
    marks = _REORDERING.finditer(source.text) if source.language in Language.CODE else iter(())
    return (Hit("mark", source.line_at(mark.start())) for mark in marks)
