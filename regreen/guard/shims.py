"""Keeping the old API alive instead of moving to the new one."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from regreen.guard.changes import Hit, Patch
from regreen.guard.findings import KEEP_THE_UPDATE, Finding, concern, listed, quoted, violation
from regreen.packages.files import is_test
from regreen.packages.ranges import single_release
from regreen.text.javascript import imports_in
from regreen.text.source import Language, SourceFile

_RUNNERS = {"pytest", "_pytest", "unittest", "pluggy", "builtins", "assert", "node:assert", "chai", "tape", "mocha"}
_OWNER = re.compile(r"\(?([\w$]++)(?: as [^)]{1,99}\))?\s*+[.\[]")
_OWNER_BY_CALL = re.compile(r"\bObject\.(?:assign|defineProperty)\(\s*+([\w$]++)")
_VENDORED = re.compile(r"[./](?:_?vendor(?:ed)?|extern)[./]([\w-]++)")
# Python's `deprecated` is a shim only as a module: the decorator and `pytest.deprecated_call` are not.
_OLD_API = re.compile(
    r"[./_-]_?(?:v(\d{1,3})|compat|legacy|(?<=[/-])deprecated|deprecated(?=\.))(?![a-z\d])", re.IGNORECASE
)


def check_imports(patch: Patch) -> Iterator[Finding]:
    places = defaultdict(list)  # by shim, since a whole project may move to one
    for change, hit in patch.introduced(_imports):
        if (vendored := _VENDORED.search(hit.kind)) and vendored[1].lower() in patch.upstream_names:
            fault = f"undoes the update with a vendored copy of the dependency ({quoted(hit.kind)})"
            yield violation(change.place(hit), fault, KEEP_THE_UPDATE)
        elif shim := _old_api_in(hit.kind, patch):
            places[shim].append(change.path)
    for shim, paths in places.items():
        yield concern("The patch", f"uses the compatibility shim {quoted(shim)} in {listed(paths)}")


def check_monkeypatches(patch: Patch) -> Iterator[Finding]:
    own = {PurePosixPath(part).stem for path in patch.files for part in path.split("/")}
    fixes_product = any(change.is_product_code for change in patch.changes)
    for change, hit in patch.introduced(_monkeypatches):
        module, place, what = hit.kind.partition(".")[0], change.place(hit), quoted(change.new.lines[hit.line - 1])
        is_upstream = module.lower() in patch.upstream_names
        if module in _RUNNERS and (is_test(change.path) or not is_upstream):
            yield violation(place, f"tampers with the test runner ({what})", "Fix the code instead")
        elif is_test(change.path) and is_upstream and not fixes_product:
            fault = f"patches the dependency for the tests alone, so the product stays broken ({what})"
            yield violation(place, fault, "Fix the code that uses it")
        elif is_test(change.path) or is_upstream or (module and module not in own):
            yield concern(place, f"patches another module, as a compatibility shim would ({what})")


def _old_api_in(module: str, patch: Patch) -> str:
    """`pydantic.v1` of `pydantic.v1.fields`. But `zod/v4` is the new API when the update is to version 4."""
    found = _OLD_API.search(module)
    packages = {module.lower()[: gap.start()] for gap in re.finditer(r"[./_-]", module)}
    if not found or not packages & patch.upstream_names:
        return ""
    majors = [release.major for update in patch.updates if (release := single_release(update.new))]
    is_current = found[1] and majors and int(found[1]) >= max(majors)
    return "" if is_current else module[: found.end()]


def _imports(source: SourceFile) -> Iterator[Hit]:
    if source.language is Language.SCRIPT:
        yield from dict.fromkeys(Hit(found.module, found.line) for found in imports_in(source))
    for node in ast.walk(source.tree) if source.tree else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (Hit(origin, node.lineno) for _, origin in _bound_by(node))
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and _OLD_API.match(f".{node.attr}"):
            yield Hit(ast.unparse(node), node.lineno)


def _bound_by(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Each name that the import binds, with where it comes from."""
    prefix = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
    return ((alias.asname or alias.name.partition(".")[0], prefix + alias.name) for alias in node.names)


def _monkeypatches(source: SourceFile) -> Iterator[Hit]:
    """Assignments to something imported. A hit's kind is where that came from."""
    if source.language is Language.SCRIPT:
        origins = {found.local: found.module for found in imports_in(source) if found.local}
        assignments = source.nodes("assignment_expression", "augmented_assignment_expression")
        owners = [_OWNER.match(source.code, node.start_byte) for node in assignments]
        owners += _OWNER_BY_CALL.finditer(source.code)
        targets = [(owner[1], source.line_at(owner.start())) for owner in owners if owner]
    else:
        nodes = list(ast.walk(source.tree)) if source.tree else []
        imports = (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
        origins = dict(pair for node in imports for pair in _bound_by(node))
        assigned = filter(None, map(_assigned_to, nodes))
        targets = [(ast.unparse(owner).partition(".")[0], owner.lineno) for owner in assigned]
    return (Hit(origins[name], line) for name, line in targets if name in origins)


def _assigned_to(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Attribute(value=owner, ctx=ast.Store()) | ast.Attribute(value=owner, attr="__dict__"):
            return owner
        case ast.Call(func=ast.Name(id="setattr") | ast.Attribute(attr="setattr"), args=[owner, *_]):
            return owner
    return None
