"""The toolchains on this worker, and those that it fetches when a recipe names them."""

import hashlib
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from activities.faults import CannotRun
from activities.programs import ensure_sandbox_programs, evict_unused, install_conda_packages, install_once
from activities.sandbox.job import open_job
from activities.sandbox.mounts import installation_of, shown_programs
from activities.sandbox.registries import ask
from activities.sandbox.srt import SYSTEM_PATH
from regreen.digest.log import digest_text
from regreen.packages.ecosystems import LANGUAGES, TOOLS
from regreen.packages.ranges import first_release
from regreen.recipe import services, toolchains
from regreen.recipe.obstacles import is_network_fault
from regreen.records.messages import Service
from regreen.settings.worker import Settings
from regreen.values import UserError

_RETRY_SECONDS = 20 * 60
_VERSION_OPTIONS = {"node": "--version", "cargo": "--version", "go": "version", "java": "-version"}
_VERSION_MANAGERS = {  # where pyenv, uv, asdf, mise, nvm and GitHub's runners keep what they install
    "python": (
        "~/.pyenv/versions/*/bin",
        "~/.local/share/uv/python/cpython-*/bin",
        "~/.asdf/installs/python/*/bin",
        "~/.local/share/mise/installs/python/*/bin",
        "/opt/hostedtoolcache/Python/*/*/bin",
    ),
    "node": (
        "~/.nvm/versions/node/*/bin",
        "~/.asdf/installs/nodejs/*/bin",
        "~/.local/share/mise/installs/node/*/bin",
        "/opt/hostedtoolcache/node/*/*/bin",
    ),
}


class RegistryFault(Exception):
    """A download failed in a way that may pass."""


@dataclass(frozen=True)
class Toolchain:
    program: Path
    version: str
    prefix: Path | None = None  # of one from conda-forge
    stands_in_for: str = ""


@dataclass(frozen=True)
class Toolset:
    """What one recipe runs with."""

    python: Path | None  # None if it needs none
    python_version: str
    path: tuple[Path, ...]
    readable: tuple[Path, ...]
    env: dict[str, str]
    stand_ins: tuple[str, ...]  # in words, the versions that could not be had


def available(settings: Settings) -> toolchains.Available:
    """What needs no download."""
    return {name: list(_on_worker(settings, name)) for name in LANGUAGES}


def assemble(settings: Settings, wanted: Mapping[str, str]) -> Toolset:
    """Raises CannotRun if a toolchain can neither be found nor installed."""
    names = [name for name in toolchains.CONDA_PACKAGES if name in wanted or name in ("python", "node")]
    # Maven's package brings a JDK, and the one that was asked for must come first on PATH.
    names.sort(key=lambda name: (name != "java", name in toolchains.HELPERS))
    found = {name: _provide(settings, name, wanted.get(name, "")) for name in names}
    tools = [_supply(settings, name, wanted[name], found[TOOLS[name].language]) for name in TOOLS if name in wanted]
    is_second_node = found["node"].program != ensure_sandbox_programs(settings).node.resolve()
    prefixes = [each.prefix for name, each in found.items() if each.prefix and name != "python"]
    on_path = [*tools, *([found["node"].program.parents[1]] if is_second_node else []), *prefixes]
    env = {"JAVA_HOME": str(found["java"].program.parents[1])} if "java" in found else {}
    if "go" in found and found["go"].prefix and shutil.which("gcc", path=SYSTEM_PATH):
        env |= {"CGO_ENABLED": "1", "CC": "gcc", "CXX": "g++"}  # as on a runner: `go test -race` needs it
    return Toolset(
        python=found["python"].program if "python" in wanted else None,
        python_version=found["python"].version,
        path=tuple(folder / "bin" for folder in dict.fromkeys(on_path)),
        readable=(*(folder for each in found.values() for folder in _folders_of(each)), *tools),
        env=env,
        stand_ins=tuple(each.stands_in_for for each in found.values() if each.stands_in_for),
    )


def from_conda_forge(settings: Settings, *specs: str) -> Path:
    """The folder that they are installed in. Raises CannotRun, and does so for a while without trying again."""
    folder = settings.data_dir.resolve() / "toolchains"
    prefix = folder / re.sub(r"[^\w.]+", "-", "+".join(specs).replace(">=", "-from-"))
    # A repair's several runs should not end up on different versions because one download failed by chance.
    failure = settings.cache_dir / "conda" / f"{prefix.name}.failed"
    with suppress(OSError):
        if time.time() - failure.stat().st_mtime < _RETRY_SECONDS:
            raise CannotRun(failure.read_text())

    def install() -> None:
        evict_unused(folder)
        install_conda_packages(settings, specs, prefix)

    try:
        install_once(prefix, f"{', '.join(specs)} from conda-forge", install)
    except UserError as error:
        message = f"The checks cannot run. {error}\nInstall it on the repair workers, or check `conda_channel`."
        failure.parent.mkdir(parents=True, exist_ok=True)
        failure.write_text(message)
        raise CannotRun(message) from None
    return prefix


def server_programs(settings: Settings, service: Service) -> Path:
    """The folder that a service's server is installed in, at another release if conda-forge lacks the image's."""
    *exact, fallback = services.conda_specs(service)
    for specs in exact:
        with suppress(CannotRun):
            return from_conda_forge(settings, *specs)
    return from_conda_forge(settings, *fallback)


def _provide(settings: Settings, name: str, wanted: str) -> Toolchain:
    """The worker's own if it is what CI asks for, else conda-forge's, else the worker's nearest."""
    own = _on_worker(settings, name)
    nearest = toolchains.pick(name, wanted, list(own))
    if nearest is not None and toolchains.satisfies(name, nearest, wanted):
        return Toolchain(own[nearest], nearest)
    try:
        prefix = from_conda_forge(settings, toolchains.conda_spec(name, wanted))
    except CannotRun:
        if nearest is None:
            raise
        return Toolchain(own[nearest], nearest, stands_in_for=f"{name} {wanted} (this worker has {nearest})")
    program = (prefix / "bin" / name).resolve()
    return Toolchain(program, program.name.removeprefix("python") if name == "python" else "", prefix)


def _folders_of(toolchain: Toolchain) -> list[Path]:
    return [toolchain.prefix] if toolchain.prefix else installation_of(toolchain.program)


def _on_worker(settings: Settings, name: str) -> dict[str, Path]:
    """By release, the default first. Looked up anew, so that a worker finds what was installed since its start."""
    if name == "python":
        return _pythons()
    if name == "node":
        # A version manager's shim has no headers or npm beside it, and does not work in the sandbox.
        others = [(folder / "node").resolve() for folder in (*_searched(), *_managed("node"))]
        whole = [node for node in others if node.name == "node" and os.path.isdir(node.parents[1] / "lib")]  # noqa: PTH112 (never raises)
        programs = [ensure_sandbox_programs(settings).node.resolve(), *filter(shutil.which, whole)]
    else:
        shown = shown_programs(ensure_sandbox_programs(settings)).get(name) or shutil.which(name, path=SYSTEM_PATH)
        programs = [Path(shown).resolve()] if shown else []
    found: dict[str, Path] = {}
    for program in programs:
        said = _version_of(program, program.stat().st_mtime) if name in _VERSION_OPTIONS else ""
        found.setdefault(".".join(map(str, toolchains.release(name, said))), program)
    return found


@cache
def _version_of(program: Path, _modified: float) -> str:
    said = ask(program, _VERSION_OPTIONS.get(program.name, "--version"))
    return found[0] if (found := re.search(r"\d+\.\d+|(?<=version \")\d+", said)) else ""


def _pythons() -> dict[str, Path]:
    """A version manager's shims have no library beside them, and are left out."""
    found = {f"3.{sys.version_info.minor}": Path(sys.executable).resolve()}
    for folder in [*_searched(), *_managed("python")]:
        for program in map(Path.resolve, folder.glob("python3.*")):
            is_installation = os.path.isfile(program.parent.parent / "lib" / program.name / "os.py")  # noqa: PTH113 (never raises)
            if is_installation and re.fullmatch(r"python3\.\d+", program.name):
                found.setdefault(program.name.removeprefix("python"), program)
    return found


def _searched() -> list[Path]:
    return [folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute()]


def _managed(name: str) -> list[Path]:
    patterns = (str(Path(pattern).expanduser()).lstrip("/") for pattern in _VERSION_MANAGERS[name])
    return [folder for pattern in patterns for folder in sorted(Path("/").glob(pattern), reverse=True)]


def _supply(settings: Settings, name: str, wanted: str, language: Toolchain) -> Path:
    """Installs a package manager once, in a job with no repository. Every other job sees it read-only."""
    version = ".".join(map(str, found.release[:3])) if (found := first_release(wanted[:40])) else ""
    built_for = hashlib.sha256(os.fsencode(language.program)).hexdigest()[:8]
    folder = settings.data_dir.resolve() / "tools" / f"{name}-{version or 'any'}-{built_for}"
    what = f"{name} {version}".strip()

    def install() -> None:
        evict_unused(folder.parent)
        folder.mkdir()
        with open_job(settings) as job:
            command = TOOLS[name].install_tool(name, version, str(language.program), str(folder))
            ran = job.run(command, readable=_folders_of(language), writable=[folder])
        if not ran.ok:
            fault = RegistryFault if ran.timed_out or is_network_fault(ran.output) else CannotRun
            raise fault(f"{what} could not be installed:\n{digest_text(ran.output, 1_000)}")

    install_once(folder, what, install)
    return folder
