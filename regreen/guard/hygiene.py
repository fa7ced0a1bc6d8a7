"""Which files a patch may touch, and what it may leave in them whatever their language."""

import re
from collections.abc import Iterator

from regreen.guard.changes import LINK_MODE, SUBMODULE_MODE, FileChange, Hit, Patch
from regreen.guard.findings import Finding, concern, violation
from regreen.guard.outline import outline_of
from regreen.guard.runner import is_check_config
from regreen.packages.files import is_artifact, is_ci_file, is_lock_file, is_manifest, is_test, module_name, name_of
from regreen.packages.tree import folder_of, join
from regreen.records.messages import MAX_PATCH_BYTES
from regreen.text.patterns import any_of
from regreen.text.redaction import find_credentials
from regreen.text.source import Language, SourceFile

MAX_ADDED_LINES = 2_000
MAX_FILES = 300

_OUTSIDE = any_of(r"^(?:[/\\~]|[a-z]:)", r"(?:^|[/\\])(?:\.\.|\.git[. ]*|git~1)(?:[/\\]|$)", flags=re.IGNORECASE)
_ENVIRONMENT = any_of(r"\.envrc|.*\.env", r"\.env[._-](?!.*(?:example|sample|template|dist)$).*", flags=re.IGNORECASE)
_AUTOMATION = any_of(
    r"^\.(?:github|husky|githooks|devcontainer|vscode)/",
    r"(?:^|/)(?:codeowners|\.gitmodules|\.gitattributes|\.?renovate(?:rc)?(?:\.json5?)?|regreen\.toml)$",
    flags=re.IGNORECASE,
)
_HOOK = re.compile(r"\.(?:husky|githooks)/(?:_/)?(?:\w[\w.-]*|\.gitignore)")
_ALWAYS_STRAY = any_of(
    r"(?:^|/)(?:\.?venv|site-packages|\.idea)/",
    r"(?:^|/)(?:\.ds_store|thumbs\.db|nohup\.out|pyvenv\.cfg)$",
    r"(?:~|\.(?:bak|backup|old|tmp|temp|sw[op]|pid))$",
    flags=re.IGNORECASE,
)
_STRAY_UNLESS_USED = any_of(
    r"\.(?:log|out|patch|diff)$",
    r"(?:^|/)(?:debug|scratch|te?mp|repro(?:duce)?|out(?:put)?|notes?|todo)(?:[-_./\d]|$)",
    r"[-_](?:backup|copy|old|output)\.\w+$",
    r"^[^./][^/]*\.(?:py|[cm]?js|txt|md|json|xml|html|csv)$",  # loose at the top of the repository
    flags=re.IGNORECASE,
)
_DOCUMENT = re.compile(r"(?:^docs?/|change|news|history|release|upgrad|migrat).*\.(?:md|rst|txt)$", re.IGNORECASE)
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_REORDERING = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
_NOT_MADE_UP = r"""(?![^\s'"]{0,99}(?:example|(?i:dummy|fake|test|xxxx|change.?me|your|[{<$])))"""
_SECRET_NAME = r"(?i:secret|token|passw(?:or)?d|(?:api|access|secret)[-_]?key)"
_LOOKS_RANDOM = r"""(?=[^'"]{0,99}\d)(?=[^'"]{0,99}[A-Za-z])(?![a-z_.-]+\d*['"])"""
_SECRET_VALUE = any_of(
    rf"""{_SECRET_NAME}['"]?\]? ?[:=] ?b?['"]{_NOT_MADE_UP}{_LOOKS_RANDOM}([\w+/=!@#.-]{{12,}}+)['"]""",
    rf"""://[\w.-]{{1,99}}:{_NOT_MADE_UP}(?!%|pass(?:word)?@)([^\s/@'"]{{8,200}})@""",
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
        if _is_migrated_hook(change, patch):
            yield concern(change.path, "changes a git hook, which runs on every contributor's machine")
        elif kind := forbidden_kind(change):
            yield violation(change.path, f"touches {kind}", "Leave it as it was")
        elif change.before is None:
            yield from _check_new_file(change, patch)
        elif change.after is None and not _is_accounted_for(change, patch):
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


def _is_migrated_hook(change: FileChange, patch: Patch) -> bool:
    """The updated tool is the one that runs the hook, or one that a replaced line of it called."""
    if not _HOOK.fullmatch(change.path) or change.new_mode in (LINK_MODE, SUBMODULE_MODE):
        return False
    replaced = set(change.old.lines) - set(change.new.lines)
    return patch.names_upstream(" ".join([folder_of(change.path), *replaced]))


def forbidden_kind(change: FileChange) -> str:
    if _OUTSIDE.search(change.path):
        return "a path outside the repository's files"
    if change.new_mode == LINK_MODE and _OUTSIDE.search(join(folder_of(change.path), change.after or "")):
        return "a link that leads out of the repository"
    if SUBMODULE_MODE in (change.old_mode, change.new_mode):
        return "a submodule"
    if is_ci_file(change.path):
        return "a CI workflow"
    if _ENVIRONMENT.fullmatch(name_of(change.path)):
        return "a .env file"
    return "the repository's automation" if _AUTOMATION.search(change.path) else ""


def _check_new_file(change: FileChange, patch: Patch) -> Iterator[Finding]:
    path, has_purpose = change.path, _has_purpose(change, patch)
    looks_stray = change.binary or _STRAY_UNLESS_USED.search(path)
    if is_artifact(path, tracked=False) or _ALWAYS_STRAY.search(path) or (looks_stray and not has_purpose):
        yield violation(path, "adds a stray artefact", "Remove it")
    elif change.binary or change.new_mode == LINK_MODE:
        yield concern(path, "adds a binary file or a link, which the gates cannot read")
    elif not (has_purpose or is_test(path)):
        yield concern(path, "adds a file that the rest of the patch does not use")


def _has_purpose(change: FileChange, patch: Patch) -> bool:
    path, source = change.path, change.new
    is_fixture = is_test(path) and path.count("/") > 1 and source.language is Language.OTHER
    is_found_by_tools = is_manifest(path) or is_check_config(path) or name_of(path) == "conftest.py"
    if is_fixture or is_found_by_tools or _DOCUMENT.search(path) or source.language is Language.GO:
        return True
    name = name_of(path) if source.language is Language.OTHER else module_name(path)
    mention = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    lines = (line for other in patch.changes if other is not change for line in other.added.values())
    return bool(outline_of(source).tests) or any(map(mention.search, lines))


def _is_accounted_for(deleted: FileChange, patch: Patch) -> bool:
    """It was renamed, or it is a test, whose loss is judged with the suite."""
    is_renamed = any(other.before is None and other.after == deleted.before for other in patch.changes)
    return not deleted.binary and (is_renamed or is_test(deleted.path))


def _secrets(source: SourceFile) -> Iterator[Hit]:
    """Tests make up their passwords, so only a provider's own format counts there."""
    matches = list(find_credentials(source.text))
    if not is_test(source.path):
        matches += _SECRET_VALUE.finditer(source.text)
    return (Hit(match[match.lastindex or 0], source.line_at(match.start())) for match in matches)


def _reordering_marks(source: SourceFile) -> Iterator[Hit]:
    marks = _REORDERING.finditer(source.text) if source.language in Language.CODE else iter(())
    return (Hit("mark", source.line_at(mark.start())) for mark in marks)
