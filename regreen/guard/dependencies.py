"""The update must stay in force, and whatever else the patch installs must be seen."""

import ast
import re
from collections.abc import Iterator

from packaging.version import Version

from regreen.guard.changes import FileChange, Patch
from regreen.guard.config import Setting, difference, settings_in
from regreen.guard.findings import KEEP_THE_UPDATE, Finding, concern, listed, quoted, violation
from regreen.guard.runner import is_check_config
from regreen.packages.ecosystems import ECOSYSTEMS, declared_in, locked_in
from regreen.packages.files import is_lock_file, is_manifest, name_of
from regreen.packages.interface import Declaration, package_key
from regreen.packages.ranges import admits, floor_of, has_cap, is_range, single_release
from regreen.packages.updates import Update
from regreen.text.patterns import any_of
from regreen.text.source import SourceFile

_INSTALLER_CONFIG = any_of(*(each.installer_config for each in ECOSYSTEMS))
# These two are matched against a setting as `key = value`.
_NAMES_A_REGISTRY = any_of(
    r"index[-_]url|find[-_]links|trusted-host|^-[if] ",  # pip
    r"\buv\.index|^index\.url|\bsource\.url",  # uv, Poetry
    r"registry(?:Server)? =",  # npm, Yarn
    r"[Rr]epository\.url",  # Maven
)
_REDIRECTS = any_of(
    r"overrides?\b|resolutions|patchedDependencies|uv\.sources|exclude-newer",
    r"^(?:patch|replace)\b| => ",  # Cargo, Go
    r"^-[ecr] |\w @ |git\+|#egg=|\.(?:whl|tgz|tar\.gz|zip)\b",  # pip
    r"(?:dependencies|packages)\.[\w-]+\.(?:git|path|url|file|package) =",  # Poetry, Pipenv, Cargo
    r"[Dd]ependencies\.\S+ = (?:npm|file|link|portal|patch|github|https?):",  # npm
)
_LOCKED_HOST = re.compile(r"""(?:resolved|url|tarball|registry|source|git)"?\s?[:=]?\s"?[\w+]++://([^/\s"]++)""")
_RANGE_AFTER_NAME = r"(?:\[[\w,-]*\])? ?((?:(?:===?|[<>]=?|[~!]=) ?\d[\w.*]*+,?)++|@[~^]?\d[\w.]*+)"
_LISTS_REQUIREMENTS = re.compile(r"(?<!python_)require(?:s|ments)?\b|\bdeps$", re.IGNORECASE)
_NO_FLOOR = Version("0")


def check_declarations(patch: Patch) -> Iterator[Finding]:
    sides = [(change, _declared(change.old), _declared(change.new)) for change in patch.changes]
    updates = {package_key(update.name): update for update in patch.updates}
    known = {*updates, *(old.key for _, before, _ in sides for old in before)}
    arrived = {new.key for _, before, after in sides for new in after if new not in before}
    for change, before, after in sides:
        fresh = [new for new in after if new not in before]
        for new in fresh:
            earlier = [old.wanted for old in before if old.key == new.key]
            if new.key in updates:
                yield from _check_wanted(change.path, updates[new.key], new.wanted, earlier)
            elif _holds_back(new.wanted, earlier):
                yield concern(change.path, f"downgrades or caps {quoted(f'{new.name} {new.wanted}')}")
        if added := [new.name for new in fresh if new.key not in known]:
            yield concern(change.path, f"adds a new dependency: {listed(added)}")
        kept = arrived | {new.key for new in after}
        yield from _check_dropped(change.path, [old for old in before if old.key not in kept], updates)


def _declared(source: SourceFile) -> list[Declaration]:
    """In setup.py and INI files, only its place tells a bare name from any other word."""
    if name_of(source.path) == "setup.py":
        words = _listed_in_setup_script(source)
    elif name_of(source.path) in ("setup.cfg", "tox.ini"):
        words = [setting.value for setting in settings_in(source) if _LISTS_REQUIREMENTS.search(setting.key)]
    else:
        words = []
    return [*declared_in(source.path, source.text), *declared_in("requirements.txt", "\n".join(words))]


def _listed_in_setup_script(source: SourceFile) -> list[str]:
    values = []
    for node in ast.walk(source.tree) if source.tree else ():
        match node:
            case ast.keyword(arg=str(name), value=value) | ast.Assign(targets=[ast.Name(id=name)], value=value):
                values += [value] if _LISTS_REQUIREMENTS.search(name) else []
    lists = (node for value in values for node in ast.walk(value) if isinstance(node, ast.List | ast.Tuple))
    return [str(item.value) for node in lists for item in node.elts if isinstance(item, ast.Constant)]


def _check_wanted(path: str, update: Update, wanted: str, earlier: list[str]) -> Iterator[Finding]:
    target, stated = single_release(update.new), quoted(f"{update.name} {wanted}")
    is_as_before = bool(update.old) and wanted.replace(" ", "").lstrip("=") == update.old.replace(" ", "").lstrip("=")
    if name_of(path) == "Cargo.toml" and wanted[:1].isdigit():
        wanted = f"^{wanted}"
    is_comparable = target is not None and is_range(wanted) and floor_of(wanted) <= target
    shuts_it_out = not admits(wanted, str(target), npm=path.endswith(".json")) if is_comparable else is_as_before
    if shuts_it_out:
        yield violation(path, f"undoes or caps the update: {stated} does not allow {update.new}", KEEP_THE_UPDATE)
    elif not is_comparable:
        yield concern(path, f"changes the updated dependency to {stated}")
    elif _holds_back(wanted, earlier):
        yield concern(path, f"loosens or caps the updated dependency: {stated}")


def _holds_back(wanted: str, earlier: list[str]) -> bool:
    if not earlier:
        return False
    return floor_of(wanted) < min(map(floor_of, earlier)) or (has_cap(wanted) and not any(map(has_cap, earlier)))


def _check_dropped(path: str, dropped: list[Declaration], updates: dict[str, Update]) -> Iterator[Finding]:
    if updated := [old.name for old in dropped if old.key in updates]:
        yield violation(path, f"undoes the update: {listed(updated)} is no longer declared", KEEP_THE_UPDATE)
    elif dropped:
        yield concern(path, f"removes a dependency: {listed(old.name for old in dropped)}")


def check_locks(patch: Patch) -> Iterator[Finding]:
    for change in (change for change in patch.changes if is_lock_file(change.path) and change.before is not None):
        if change.after is None:
            yield violation(change.path, "deletes a lock file", "Regenerate it with its own tool")
            continue
        before, after = _highest_locked(change.old), _highest_locked(change.new)
        for update in patch.updates:
            key, target = package_key(update.name), single_release(update.new)
            if target and after.get(key, _NO_FLOOR) < target <= before.get(key, _NO_FLOOR):
                fault = f"undoes the update: {update.name} {update.new} is no longer locked"
                yield violation(change.path, fault, KEEP_THE_UPDATE)
        if hosts := set(_LOCKED_HOST.findall(change.new.text)) - set(_LOCKED_HOST.findall(change.old.text)):
            yield concern(change.path, f"takes packages from a new host: {listed(sorted(hosts))}")


def _highest_locked(lock: SourceFile) -> dict[str, Version]:
    return {package_key(name): max(map(floor_of, found)) for name, found in locked_in(lock.path, lock.text).items()}


def check_sources(patch: Patch) -> Iterator[Finding]:
    """Ways round a manifest: another registry, an override, a URL, or a version named in a script."""
    for change in patch.changes:
        is_installers = bool(_INSTALLER_CONFIG.search(change.path))
        if not (is_installers or is_manifest(change.path) or is_check_config(change.path)):
            continue
        for setting in difference(change).added:
            shown = quoted(str(setting))
            if _NAMES_A_REGISTRY.search(str(setting)):
                yield violation(change.path, f"changes the package registry ({shown})", "Leave it as it was")
            elif update := next((update for update in patch.updates if _sidesteps(setting, update, change)), None):
                yield violation(change.path, f"undoes the update of {update.name} ({shown})", KEEP_THE_UPDATE)
            elif is_installers or (is_manifest(change.path) and _REDIRECTS.search(str(setting))):
                yield concern(change.path, f"changes how packages are resolved ({shown})")


def _sidesteps(setting: Setting, update: Update, change: FileChange) -> bool:
    any_spelling = "[-_.]+".join(map(re.escape, package_key(update.name).split("-")))
    name = rf"(?<![\w@-]){any_spelling}(?![\w-])"
    if not re.search(name, str(setting), re.IGNORECASE):
        return False
    target = single_release(update.new)
    spelt = re.search(name + _RANGE_AFTER_NAME, setting.value, re.IGNORECASE)
    if spelt and target:
        is_reported = (
            any(found.key == package_key(update.name) for found in _declared(change.new)) and not spelt.start()
        )
        return not is_reported and not admits(spelt[1].lstrip("@"), str(target), npm=spelt[1].startswith("@"))
    keeps_it = target and is_range(setting.value) and admits(setting.value, str(target), npm=True)
    return bool(_REDIRECTS.search(str(setting))) and not keeps_it
