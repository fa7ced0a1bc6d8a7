"""Judges a patch by reading it. What only a run can show is left to verification."""

from collections.abc import Collection, Iterable, Sequence

from regreen.guard import code, copies, dependencies, hygiene, runner, shims
from regreen.guard.changes import FileChange, Patch
from regreen.guard.findings import Finding, Findings
from regreen.guard.suite import Suite
from regreen.packages.updates import Update
from regreen.text.terminal import printable
from regreen.text.wording import clip

MAX_FINDINGS = 20  # of each kind, since they travel in workflow history and in comments
_LONGEST_FINDING = 600

_RULES = (
    hygiene.check_paths,
    hygiene.check_contents,
    dependencies.check_declarations,
    dependencies.check_locks,
    dependencies.check_sources,
    copies.check_copies,
    runner.check_runner,
    code.check_code,
    shims.check_imports,
    shims.check_monkeypatches,
)


def inspect_patch(
    changes: Sequence[FileChange], updates: Sequence[Update], patch_size: int = 0, files: Collection[str] = ()
) -> Findings:
    """`patch_size` is in bytes, and `files` are the repository's tracked paths."""
    patch = Patch(changes, updates, files)
    if oversized := list(hygiene.check_size(patch, patch_size)):
        return Findings(violations=_worded(oversized))
    suite = Suite(patch)
    found = [*(finding for rule in _RULES for finding in rule(patch)), *suite.check()]
    return Findings(
        violations=_worded(finding for finding in found if finding.rejects),
        concerns=_worded(finding for finding in found if not finding.rejects),
        retired_tests=suite.retired_tests(),
    )


def _worded(findings: Iterable[Finding]) -> tuple[str, ...]:
    texts = list(dict.fromkeys(" ".join(clip(printable(found.text), _LONGEST_FINDING).split()) for found in findings))
    if len(texts) <= MAX_FINDINGS:
        return tuple(texts)
    return (*texts[: MAX_FINDINGS - 1], f"And {len(texts) - MAX_FINDINGS + 1:,} more.")
