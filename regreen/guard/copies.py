"""Code that takes the dependency's place, so that the new version is installed but never runs."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from regreen.guard.changes import FileChange, Patch
from regreen.guard.findings import KEEP_THE_UPDATE, Finding, concern, violation
from regreen.packages.files import is_test
from regreen.text.source import Language

LONGEST_HELPER = 300  # lines; past that, a new module is more likely a copy of a library
_IMPORT_ROOTS = (".", "src", "lib", "test", "tests")
_OWN_VERSION = re.compile(r"""^__version__ = ['"](.+)['"]""", re.MULTILINE)
_VENDORED = re.compile(r"(?:^|/)_?(?:vendor(?:ed)?|third_?party)/")


def check_copies(patch: Patch) -> Iterator[Finding]:
    modules = [change for change in patch.changes if change.before is None and change.new.language in Language.CODE]
    namesakes = [change for change in modules if patch.names_upstream(_new_part(change.path, patch))]
    is_large = sum(len(change.added) for change in namesakes if not is_test(change.path)) > LONGEST_HELPER
    for change in modules:
        is_copy = change in namesakes and (is_large or bool(_VENDORED.search(change.path)))
        if is_copy or _shadows(change, patch) or _has_old_version(change, patch):
            fault = "undoes the update with a copy of the dependency, or a stand-in for it"
            yield violation(change.path, fault, KEEP_THE_UPDATE)
        elif change.is_product_code and len(change.added) > LONGEST_HELPER:
            yield concern(change.path, "adds a large module, which may be copied from a library")
        elif change.is_product_code and change in namesakes:
            yield concern(change.path, "adds a compatibility shim for the dependency")


def _new_part(path: str, patch: Patch) -> str:
    """Without the folders that were there before, which may well bear the dependency's name."""
    new_files = {change.path for change in patch.changes if change.before is None}
    for folder in PurePosixPath(path).parents:
        if any(other.startswith(f"{folder}/") and other not in new_files for other in patch.files):
            return path.removeprefix(f"{folder}/")
    return path


def _shadows(change: FileChange, patch: Patch) -> bool:
    path = PurePosixPath(change.path)
    module = path.parent if path.stem == "__init__" else path.with_suffix("")
    is_importable = path.suffix == ".py" and str(module.parent) in _IMPORT_ROOTS
    return (is_importable or module.parent.name == "__mocks__") and module.name.lower() in patch.upstream_names


def _has_old_version(change: FileChange, patch: Patch) -> bool:
    versions = _OWN_VERSION.findall(change.new.text)
    return any(update.old in versions for update in patch.updates)
