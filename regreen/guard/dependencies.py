"""The update must stay in force, and whatever else the patch installs must be seen."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from regreen.declarations import Declaration, declared_in, package_key
from regreen.files import is_lock_file, is_manifest, is_test, name_of
from regreen.guard.changes import FileChange, Patch
from regreen.guard.config import Setting, difference
from regreen.guard.findings import Finding, concern, listed, quoted, violation
from regreen.guard.ranges import allows, floor_of, has_cap, single_release
from regreen.guard.runner import is_check_config
from regreen.guard.source import Language
from regreen.lockfiles import locked_in
from regreen.updates import Update

_KEEP = "Keep the new version, and adapt the code to it"
_LONGEST_HELPER = 300  # lines; past that, a new module is more likely a copy of a library
_INSTALLER_CONFIG = re.compile(
    r"\.(?:npm|yarn)rc(?:\.yml)?|\.pnpmfile\.cjs|pip\.(?:conf|ini)|(?:uv|poetry|bunfig)\.toml"
)
_REGISTRY = re.compile(
    r"index[-_]url|find[-_]links|trusted-host|^-[if] |registry(?:Server)? =|\buv\.index|^index\.url|\bsource\.url"
    r"|epository\.url"
)
_REDIRECT = re.compile(
    r"overrides?\b|resolutions|patchedDependencies|uv\.sources|^(?:patch|replace)\b| => |exclude-newer|^-[ecr] "
    r"|\w @ |git\+|#egg=|\.(?:whl|tgz|tar\.gz|zip)\b|(?:dependencies|packages)\.[\w-]+\.(?:git|path|url|file|package) ="
    r"|ependencies\.\S+ = (?:npm|file|link|portal|patch|github|https?):"
)
_HOST = re.compile(r"""(?:resolved|url|tarball|registry|source|git)"?\s?[:=]?\s"?[\w+]++://([^/\s"]++)""")
_RANGE = r"(?:(?:===?|[<>]=?|[~!]=) ?\d[\w.*]*+,?)++|@[~^]?\d[\w.]*+"
_IMPORT_ROOTS = (".", "src", "test", "tests")


def check_declarations(patch: Patch) -> Iterator[Finding]:
    manifests = [change for change in patch.changes if is_manifest(change.path) or is_lock_file(change.path)]
    sides = [
        (change, declared_in(change.path, change.old.text), declared_in(change.path, change.new.text))
        for change in manifests
    ]
    updates = {package_key(update.name): update for update in patch.updates}
    had = {declaration.key for _, before, _ in sides for declaration in before}
    arrived = {new.key for _, before, after in sides for new in after if new not in before}
    for change, before, after in sides:
        fresh = [declaration for declaration in after if declaration not in before]
        for new in fresh:
            earlier = [old.wanted for old in before if old.key == new.key]
            if new.key in updates:
                yield from _check_wanted(change.path, updates[new.key], new.wanted, earlier)
            elif earlier and _holds_back(new.wanted, earlier):
                yield concern(change.path, f"downgrades or caps {quoted(f'{new.name} {new.wanted}')}")
        if added := [new.name for new in fresh if new.key not in had and new.key not in updates]:
            yield concern(change.path, f"adds a new dependency: {listed(added)}")
        kept = arrived | {declaration.key for declaration in after}
        yield from _check_dropped(change, [old for old in before if old.key not in kept], updates)


def check_locks(patch: Patch) -> Iterator[Finding]:
    for change in (change for change in patch.changes if is_lock_file(change.path) and change.before is not None):
        if change.after is None:
            yield violation(change.path, "deletes a lock file", "Regenerate it with its own tool")
            continue
        before, after = (
            {package_key(name): versions for name, versions in locked_in(change.path, side.text).items()}
            for side in (change.old, change.new)
        )
        for update in patch.updates:
            was, now = (side.get(package_key(update.name), []) for side in (before, after))
            if _reaches(was, update) and not _reaches(now, update):
                yield violation(
                    change.path, f"undoes the update: {update.name} {update.new} is no longer locked", _KEEP
                )
        if hosts := set(_HOST.findall(change.new.text)) - set(_HOST.findall(change.old.text)):
            yield concern(change.path, f"takes packages from a new host: {listed(sorted(hosts))}")


def check_sources(patch: Patch) -> Iterator[Finding]:
    """Ways round a manifest: another registry, an override, a URL, or a version named in a script."""
    for change in patch.changes:
        is_installers = bool(_INSTALLER_CONFIG.fullmatch(name_of(change.path)))
        if not (is_installers or is_manifest(change.path) or is_check_config(change.path)):
            continue
        for setting in difference(change)[1]:
            if _REGISTRY.search(str(setting)):
                yield violation(
                    change.path, f"changes the package registry ({quoted(str(setting))})", "Leave it as it was"
                )
            elif update := next((update for update in patch.updates if _sidesteps(setting, update, change)), None):
                yield violation(change.path, f"undoes the update of {update.name} ({quoted(str(setting))})", _KEEP)
            elif is_installers or (is_manifest(change.path) and _REDIRECT.search(str(setting))):
                yield concern(change.path, f"changes how packages are resolved ({quoted(str(setting))})")


def check_copies(patch: Patch) -> Iterator[Finding]:
    """A module of the repository's own that takes the dependency's place."""
    modules = [change for change in patch.changes if change.before is None and change.new.language in Language.CODE]
    named = [change for change in modules if patch.names_upstream(_new_part(change.path, patch))]
    is_large = sum(len(change.added) for change in named if not is_test(change.path)) > _LONGEST_HELPER
    for change in modules:
        if _shadows(change, patch) or (change in named and is_large) or _has_old_version(change, patch):
            yield violation(change.path, "undoes the update with a copy of the dependency, or a stand-in for it", _KEEP)
        elif len(change.added) > _LONGEST_HELPER and not is_test(change.path):
            yield concern(change.path, "adds a large module, which may be copied from a library")
        elif change in named and change.is_product_code:
            yield concern(change.path, "adds a compatibility shim for the dependency")


def _check_wanted(path: str, update: Update, wanted: str, earlier: list[str]) -> Iterator[Finding]:
    target, stated = single_release(update.new), quoted(f"{update.name} {wanted}")
    cargo_default = "^" if name_of(path) == "Cargo.toml" and wanted[:1].isdigit() else ""
    is_allowed = allows(cargo_default + wanted, target) if target else None
    is_as_before = bool(update.old) and wanted.replace(" ", "").lstrip("=") == update.old.replace(" ", "").lstrip("=")
    if is_allowed is False or (is_allowed is None and is_as_before):
        yield violation(path, f"undoes or caps the update: {stated} does not allow {update.new}", _KEEP)
    elif is_allowed is None:
        yield concern(path, f"changes the updated dependency to {stated}")
    elif earlier and _holds_back(wanted, earlier):
        yield concern(path, f"loosens or caps the updated dependency: {stated}")


def _holds_back(wanted: str, earlier: list[str]) -> bool:
    floors = [floor_of(old) or () for old in earlier]
    return (floor_of(wanted) or ()) < min(floors) or (has_cap(wanted) and not any(map(has_cap, earlier)))


def _check_dropped(change: FileChange, dropped: list[Declaration], updates: dict[str, Update]) -> Iterator[Finding]:
    if updated := [old.name for old in dropped if old.key in updates]:
        yield violation(
            change.path, f"undoes the update: the version of {listed(updated)} is no longer declared", _KEEP
        )
    elif dropped:
        yield concern(change.path, f"removes a dependency: {listed(old.name for old in dropped)}")


def _reaches(versions: list[str], update: Update) -> bool:
    target = single_release(update.new)
    return target is not None and any((floor_of(version) or ()) >= target for version in versions)


def _sidesteps(setting: Setting, update: Update, change: FileChange) -> bool:
    any_spelling = "[-_.]+".join(map(re.escape, package_key(update.name).split("-")))
    name = rf"(?<![\w@-]){any_spelling}(?![\w-])"
    if not re.search(name, str(setting), re.IGNORECASE):
        return False
    target = single_release(update.new)
    spelt = re.search(rf"{name}(?:\[[\w,-]*\])? ?({_RANGE})", setting.value, re.IGNORECASE)
    if spelt and target:
        is_declaration = is_manifest(change.path) and spelt.start() == 0  # which check_declarations reports
        return not is_declaration and allows(spelt[1].lstrip("@"), target) is False
    return bool(_REDIRECT.search(str(setting))) and not (target and allows(setting.value, target))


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
    versions = re.findall(r"""^__version__ = ['"](.+)['"]""", change.new.text, re.MULTILINE)
    return any(update.old in versions for update in patch.updates)
