"""Judges a patch by reading it."""

from collections.abc import Collection, Sequence

from regreen.files import is_ci_file
from regreen.guard.changes import FileChange
from regreen.guard.findings import Findings
from regreen.updates import Update


def inspect_patch(
    changes: Sequence[FileChange], updates: Sequence[Update], patch_size: int = 0, files: Collection[str] = ()
) -> Findings:
    """`patch_size` is in bytes, and `files` are the repository's tracked paths."""
    return Findings(violations=tuple(f"{change.path}: a CI file" for change in changes if is_ci_file(change.path)))
