"""Which lock files an update concerns, and the commands that bring each back in step with its manifest."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from regreen.packages.declarations import declared_in, is_requirements_file, package_key
from regreen.packages.files import name_of
from regreen.packages.lockfiles import locked_in
from regreen.packages.ranges import exact_version
from regreen.packages.tree import Tree, folder_of, upwards
from regreen.recipe.toolchains import MODERN_YARN_MARK
from regreen.remedy.editing import Versions

LOCK_NAMES = {
    "python": ("uv.lock", "poetry.lock", "pdm.lock"),
    "node": ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"),
    "cargo": ("Cargo.lock",),
    "go": ("go.sum",),
}

_OUT_OF_STEP = re.compile(
    r"package-lock\.json.{0,60} are in sync|Invalid: lock file's|Missing: \S+ from lock file"
    r"|ERR_PNPM_(?:OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|LOCKFILE_MISSING_DEPENDENCY)"
    r"|lock ?file.{0,200} needs to be updated|cannot update the lock file|lockfile would have been modified"
    r"|Lockfile does not contain pattern|doesn't seem to be present in your lockfile"
    r"|changed significantly since poetry\.lock|poetry\.lock is not (?:consistent|up to date)"
    r"|Lockfile (?:hash doesn't match|does not satisfy)|missing go\.sum entry|updates to go\.mod needed"
    r"|(?:diff --git a/|\+\+\+ b/|modified: +)\S{0,200}(?:[.-]lock|go\.sum|requirements\S{0,50}\.txt)"
)
_COMPILED_BY = re.compile(r"\A(?:#.*\n){0,8}?# +((?:pip-compile|uv pip compile)\b.*)")
_NAMES_ITS_OUTPUT = re.compile(r" (?:-o|--output-file)")
_TARBALL_REGISTRY = re.compile(r"""(https?://[^\s"'@]{1,300}?)(?=/(?:@[\w.-]+(?:/|%2[fF]))?[\w.-]+/-/)""")
_UV_REGISTRY = re.compile(r'registry = "([^"]+)"')


@dataclass(frozen=True)
class Lock:
    path: str
    directory: str  # where its tool runs
    text: str

    @property
    def is_node(self) -> bool:
        return name_of(self.path) in LOCK_NAMES["node"]

    @property
    def versions(self) -> dict[str, str]:
        pins = {found.name: exact_version(found.wanted) or "" for found in declared_in(self.path, self.text)}
        return pins | {name: versions[0] for name, versions in locked_in(self.path, self.text).items()}

    def behind(self, wanted: Versions) -> dict[str, str]:
        """Those of `wanted` that it holds at another version."""
        held = {package_key(name): version for name, version in self.versions.items()}
        return {name: version for name, version in wanted.items() if held.get(package_key(name), version) != version}


def is_out_of_step(failure: str) -> bool:
    return bool(_OUT_OF_STEP.search(failure))


def compile_command(path: str, text: str) -> str:
    """The command in the header of a requirements file that a tool wrote; empty for any other file."""
    found = _COMPILED_BY.match(text.replace("\r\n", "\n")) if is_requirements_file(path) else None
    return found[1].strip() if found else ""


def locks_among(tree: Tree, paths: Iterable[str]) -> list[Lock]:
    """The shortest first: a file of development pins is often compiled against that of the production ones."""
    locks = []
    for path in paths:
        text = tree.text(".", path)
        if any(name_of(path) in names for names in LOCK_NAMES.values()):
            locks.append(Lock(path, folder_of(path), text))
        elif command := compile_command(path, text):
            locks.append(Lock(path, _where_it_ran(tree, path, command), text))
    return sorted(locks, key=lambda lock: len(lock.text))


def _where_it_ran(tree: Tree, path: str, command: str) -> str:
    words = re.split(r"[\s=]+", command)
    return max(upwards(folder_of(path)), key=lambda folder: sum(tree.has(folder, word) for word in words))


def relock_command(lock: Lock, hold: Versions, install: str) -> str:
    """Moves the packages in `hold` to those versions, and as little else as the manifest allows.

    Poetry and PDM do that by editing the manifest, and Node's tools by reading an edited one, which the caller sees to.
    `install` is how CI installs.
    """
    pins = [shlex.quote(f"{name}=={version}") for name, version in hold.items()]
    upgrades = "".join(f" --upgrade-package {pin}" for pin in pins)
    match name_of(lock.path):
        case "uv.lock":
            return f"env -u UV_FROZEN -u UV_LOCKED uv lock{upgrades}"
        case "poetry.lock" if pins:
            return f"poetry add --lock {' '.join(pins)}"
        case "poetry.lock":  # Poetry 1 upgrades everything unless told not to, and Poetry 2 refuses the flag
            return "poetry lock $(poetry lock --help | grep -om1 -e --no-update)"
        case "pdm.lock":
            return f"pdm add --no-sync {' '.join(pins)}" if pins else "pdm lock --update-reuse"
        case "Cargo.lock":
            return "cargo update --workspace"
        case "go.sum":
            return "go mod tidy"
    return _node_command(lock, install) if lock.is_node else _compile_again(lock) + upgrades


def _node_command(lock: Lock, install: str) -> str:
    if name_of(lock.path) == "pnpm-lock.yaml":
        return "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"
    if name_of(lock.path) == "yarn.lock":
        if MODERN_YARN_MARK in lock.text:
            return "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile"
        return "yarn install --ignore-scripts --ignore-engines --non-interactive"
    options = ["--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund"]
    options += [f"--lockfile-version={number}" for number in re.findall(r'"lockfileVersion": (\d)', lock.text)[:1]]
    options += ["--legacy-peer-deps"] if "--legacy-peer-deps" in install else []
    options += [] if _TARBALL_REGISTRY.search(lock.text) else ["--omit-lockfile-registry-resolved"]
    # npm takes the old lock's peers for a conflict when two packages move together. A real one still fails the install.
    return "npm install {0} || npm install {0} --force".format(" ".join(options))


def _compile_again(lock: Lock) -> str:
    command = compile_command(lock.path, lock.text)
    output = shlex.quote(posixpath.relpath(lock.path, lock.directory))
    options = "" if _NAMES_ITS_OUTPUT.search(command) else f" --output-file {output}"
    if command.startswith("uv"):
        return f"UV_CUSTOM_COMPILE_COMMAND={shlex.quote(command)} {command}{options} --quiet"
    options += "" if "\n--index-url" in lock.text else " --no-emit-index-url --no-emit-trusted-host"
    runner = 'uv tool run --python "$(command -v python)" --from pip-tools'
    return f"CUSTOM_COMPILE_COMMAND={shlex.quote(command)} {runner} {command}{options} --quiet"


def with_yarn_ranges(text: str, manifests: Iterable[str], hold: Versions) -> str:
    """Yarn files each package under the range that asked for it, so a held version is filed under the real ranges."""
    for declaration in {found for manifest in manifests for found in declared_in("package.json", manifest)}:
        name, wanted = declaration.name, declaration.wanted.replace("\\", "")
        if (version := hold.get(name)) and version != wanted:
            modern, classic = re.escape(f"{name}@npm:{version}"), re.escape(f"{name}@{version}")
            text = re.sub(rf'(?m)(^"|, ){modern}(?=,|":)', rf"\g<0>, {name}@npm:{wanted}", text)
            text = re.sub(rf'(?m)(^|, )"?{classic}"?(?=,|:)', rf'\g<0>, "{name}@{wanted}"', text)
    return text


def for_the_same_registry(lock: Lock, regenerated: str) -> str | None:
    """The worker's mirror must not end up in a repository. None where it cannot be taken out again."""
    before, after = (set(_UV_REGISTRY.findall(text)) for text in (lock.text, regenerated))
    if before and after - before:
        return None
    known = Counter(_TARBALL_REGISTRY.findall(lock.text))
    if not known:
        return regenerated
    usual = known.most_common(1)[0][0]
    return _TARBALL_REGISTRY.sub(lambda found: found[0] if found[0] in known else usual, regenerated)
