"""What the patch's new code does."""

import ast
import re
from collections.abc import Iterator

from regreen.guard import pattern_rules
from regreen.guard.changes import FileChange, Finder, Hit, Patch
from regreen.guard.findings import KEEP_THE_UPDATE, Finding, concern, listed, quoted, violation
from regreen.guard.loose_types import CUSTOMARY, loose_types
from regreen.guard.outline import functions_in
from regreen.guard.reasons import GIVE_REASON, comment_on, gives_reason
from regreen.guard.swallowing import Function, optional_imports, swallowed_exceptions
from regreen.packages.files import is_test

_FORBIDDEN = (
    (pattern_rules.SKIPS, "skips or deselects tests", "Every test that passed before must still run"),
    (pattern_rules.TAMPERING, "tampers with the test runner or its result", "Fix the code instead"),
    (pattern_rules.TEST_AWARENESS, "behaves differently under test", "The tests must run the code that users run"),
    (pattern_rules.INSTALLING, "installs packages while it runs", KEEP_THE_UPDATE),
)
_SUPPRESSIONS = (*pattern_rules.SUPPRESSIONS, swallowed_exceptions)
_RISKS: dict[str, Finder] = {**pattern_rules.RISKS, "makes an import optional": optional_imports}
_URL_HOST = re.compile(r"""['"`]https?://([\w.-]++)""")


def check_code(patch: Patch) -> Iterator[Finding]:
    for finding, change in _judge_hits(patch):
        # A rebuilt bundle holds its libraries' suppressions, which its author cannot fix.
        yield concern(change.path, "changes a generated file beyond plain edits") if change.is_generated else finding
    for change in patch.changes:
        if change.is_product_code and (emptied := _emptied_functions(change)):
            yield concern(change.path, f"empties {listed(emptied)}")
        if change.is_product_code and (hosts := _hosts(change.new.uncommented) - _hosts(change.old.text)):
            yield concern(change.path, f"names a new host: {listed(sorted(hosts))}")


def _judge_hits(patch: Patch) -> Iterator[tuple[Finding, FileChange]]:
    for finders, fault, advice in _FORBIDDEN:
        for change, hit in patch.introduced(*finders):
            yield violation(change.place(hit), f"{fault} ({_code_at(change, hit)})", advice), change
    for change, hit in patch.introduced(*_SUPPRESSIONS):
        yield _judge_suppression(change, hit, patch), change
    for change, hit in patch.introduced(loose_types):
        if is_test(change.path) or hit.kind == CUSTOMARY:
            yield concern(change.place(hit), f"loosens a type ({_code_at(change, hit)})"), change
        else:
            yield _judge_suppression(change, hit, patch), change
    for matter, finder in _RISKS.items():
        for change, hit in patch.introduced(finder):
            yield concern(change.place(hit), f"{matter} ({_code_at(change, hit)})"), change


def _judge_suppression(change: FileChange, hit: Hit, patch: Patch) -> Finding:
    what = "swallows an exception" if hit.last_line else f"adds a suppression ({_code_at(change, hit)})"
    if gives_reason(comment := comment_on(change, hit), patch):
        return concern(change.place(hit), f"{what}, explained as {quoted(comment)}")
    return violation(change.place(hit), f"{what} with no upstream reason", GIVE_REASON)


def _code_at(change: FileChange, hit: Hit) -> str:
    return quoted(change.new.lines[hit.line - 1])


def _hosts(text: str) -> set[str]:
    return set(_URL_HOST.findall(text))


def _emptied_functions(change: FileChange) -> list[str]:
    before, after = (functions_in(side.tree) if side.tree else {} for side in (change.old, change.new))
    # A wrapper of one statement may rightly become `return value`, once upstream does the conversion itself.
    working = (name for name, old in before.items() if len(old.body) > 1 and not _is_stub(old))
    return [name for name in working if name in after and _is_stub(after[name])]


def _is_stub(function: Function) -> bool:
    """It does nothing, or at once returns a constant or one of its arguments."""
    for statement in function.body:
        match statement:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                continue
            case ast.Return(value=None | ast.Constant() | ast.Name()):
                return True
            case _:
                return False
    return True
