"""The toolchains on this worker, and the package managers that it fetches when a recipe names them."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from activities.faults import CannotRun
from activities.locks import locked
from activities.programs import ensure_sandbox_programs
from activities.sandbox.job import open_job
from activities.sandbox.mounts import installation_of
from activities.sandbox.registries import ask
from activities.scratch import remove_tree
from regreen.digest.log import digest_text
from regreen.packages.ecosystems import LANGUAGES, TOOLS
from regreen.packages.ranges import first_release
from regreen.recipe import toolchains
from regreen.recipe.obstacles import is_network_fault
from regreen.settings.worker import Settings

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
class Toolset:
    """What one recipe runs with."""

    python: Path | None  # None if it needs none
    python_version: str
    path: tuple[Path, ...]
    readable: tuple[Path, ...]


def available(settings: Settings) -> toolchains.Available:
    compilers = {name: [""] for name, each in LANGUAGES.items() if not each.release_parts and shutil.which(name)}
    return {"python": list(_pythons()), "node": list(_nodes(ensure_sandbox_programs(settings).node)), **compilers}


def assemble(settings: Settings, wanted: Mapping[str, str]) -> Toolset:
    """Raises CannotRun if this worker lacks a language."""
    installations = {"python": _pythons(), "node": _nodes(ensure_sandbox_programs(settings).node)}
    versions = {name: _pick(name, wanted.get(name, ""), found) for name, found in installations.items()}
    python, node = (installations[name][version] for name, version in versions.items())
    languages = (installation_of(python), installation_of(node))
    programs = {"python": python, "node": node}
    tools = [_supply(settings, name, wanted[name], programs[TOOLS[name].language]) for name in TOOLS if name in wanted]
    is_default_node = versions["node"] == next(iter(installations["node"]))
    return Toolset(
        python=python if "python" in wanted else None,
        python_version=versions["python"],
        path=(*(tool / "bin" for tool in tools), *([] if is_default_node else [node.parent])),
        readable=(*languages, *tools),
    )


def _pick(name: str, wanted: str, installations: Mapping[str, Path]) -> str:
    version = toolchains.pick(name, wanted, list(installations))
    if version is None:
        raise CannotRun(f"The checks cannot run: {toolchains.describe_missing(name, wanted)}.")
    return version


@cache
def _pythons() -> dict[str, Path]:
    """By release, the worker's own first. A version manager's shims have no library beside them, and are left out."""
    found = {f"3.{sys.version_info.minor}": Path(sys.executable).resolve()}
    for folder in [*map(Path, os.get_exec_path()), *_managed("python")]:
        for program in map(Path.resolve, folder.glob("python3.*")):
            is_installation = os.path.isfile(program.parent.parent / "lib" / program.name / "os.py")  # noqa: PTH113 (never raises)
            if is_installation and re.fullmatch(r"python3\.\d+", program.name):
                found.setdefault(program.name.removeprefix("python"), program)
    return found


@cache
def _nodes(default: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for program in [default, *(folder / "node" for folder in _managed("node"))]:
        if release := re.match(r"v(\d+)", ask(program, "--version")):
            found.setdefault(release[1], program.resolve())
    return found


def _managed(name: str) -> list[Path]:
    patterns = (str(Path(pattern).expanduser()).lstrip("/") for pattern in _VERSION_MANAGERS[name])
    return [folder for pattern in patterns for folder in sorted(Path("/").glob(pattern), reverse=True)]


def _supply(settings: Settings, name: str, wanted: str, language: Path) -> Path:
    """Installs a package manager once, in a job with no repository. Every other job sees it read-only."""
    version = ".".join(map(str, found.release[:3])) if (found := first_release(wanted[:40])) else ""
    built_for = re.sub(r"\W+", "-", str(language)).strip("-")[-80:]
    folder = settings.data_dir.resolve() / "tools" / built_for / f"{name}-{version or 'any'}"
    with locked(folder.with_name(f"{folder.name}.lock")):
        if (folder / "complete").exists():
            return folder
        remove_tree(folder)
        folder.mkdir()
        with open_job(settings) as job:
            command = TOOLS[name].install_tool(name, version, str(language), str(folder))
            ran = job.run(command, readable=[installation_of(language)], writable=[folder])
        if not ran.ok:
            fault = RegistryFault if ran.timed_out or is_network_fault(ran.output) else CannotRun
            raise fault(f"{f'{name} {version}'.strip()} could not be installed:\n{digest_text(ran.output, 1_000)}")
        (folder / "complete").touch()
    return folder
