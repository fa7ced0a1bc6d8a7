"""Finds the programs that Regreen runs, and installs the missing ones under its data folder."""

import asyncio
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import structlog

from activities.locks import locked
from regreen.settings.worker import Settings
from regreen.text.redaction import redact
from regreen.text.wording import clip
from regreen.values import Frozen, UserError

OLDEST_NODE = (20, 11)
_SRT_LOCK = Path(__file__).with_name("srt")
_STAMP = ".installed"  # written last, so an interrupted install is simply repeated
_INSTALL_SECONDS = 900

log = structlog.get_logger()


class _Package(NamedTuple):
    conda: str
    apt: str


_SANDBOX_PACKAGES = {
    "node": _Package("nodejs", "nodejs"),
    "npm": _Package("nodejs", "npm"),
    "bwrap": _Package("bubblewrap", "bubblewrap"),
    "socat": _Package("socat", "socat"),
    "rg": _Package("ripgrep", "ripgrep"),
    "setpriv": _Package("util-linux", "util-linux"),
    "unshare": _Package("util-linux", "util-linux"),
}


class SandboxPrograms(Frozen):
    srt: Path  # the package's folder
    node: Path
    npm: Path
    bwrap: Path
    socat: Path
    rg: Path
    setpriv: Path
    unshare: Path


class _InstallFailed(UserError):
    pass


def require_git() -> str:
    if git := shutil.which("git"):
        return git
    raise UserError("Regreen needs git on PATH. Install it.")


def ensure_temporal(settings: Settings) -> Path:
    folder = settings.data_dir / "programs"
    if found := _find("temporal", folder):
        return found
    with _installing(folder, "temporal"):
        if not _find("temporal", folder) and not _install_from_conda_forge({"temporalio-cli"}, folder):
            _download_temporal(folder / "temporal-sdk")
    if found := _find("temporal", folder):
        return found
    raise UserError("The Temporal CLI could not be installed. Put `temporal` on PATH.")


def ensure_sandbox_programs(settings: Settings) -> SandboxPrograms:
    if sys.platform != "linux":
        raise UserError("The sandbox needs Linux. Elsewhere, --no-sandbox merges and rebases but repairs nothing.")
    folder = settings.data_dir / "programs"
    if _missing(folder):
        with _installing(folder, "sandbox"):
            _install_missing(folder)
    found = {name: path for name in _SANDBOX_PACKAGES if (path := _find(name, folder))}
    return SandboxPrograms(**found, srt=_ensure_srt(folder, found["node"], found["npm"]))


@contextmanager
def _installing(folder: Path, name: str) -> Iterator[None]:
    try:
        with locked(folder / f"{name}.lock"):
            yield
    except OSError as error:
        raise UserError(f"Programs cannot be installed: {error}. Set data_dir to a writable folder.") from None


def _find(name: str, folder: Path) -> Path | None:
    ours = [stamp.with_name("bin") for stamp in sorted(folder.glob(f"*/{_STAMP}"))]
    for place in [*map(Path, os.get_exec_path()), *ours]:
        # A relative entry of PATH would run a program from whichever checkout we are started in.
        if place.is_absolute() and shutil.which(place / name):
            usable = _usable_node(place / name) if name == "node" else place / name
            if usable:
                return usable
    return None


@cache
def _usable_node(node: Path) -> Path | None:
    """The binary itself, since a version manager's shim does not work without its owner's home."""
    asked = subprocess.run(
        [node, "-p", "JSON.stringify([process.versions.node, process.execPath])"], capture_output=True, cwd="/"
    )
    try:
        version, binary = json.loads(asked.stdout)
        return Path(binary) if tuple(map(int, version.split(".")[:2])) >= OLDEST_NODE else None
    except ValueError:
        return None


def _missing(folder: Path) -> list[str]:
    return [name for name in _SANDBOX_PACKAGES if not _find(name, folder)]


def _install_missing(folder: Path) -> None:
    packages = [_SANDBOX_PACKAGES[name] for name in _missing(folder)]
    if not packages or _install_from_conda_forge({package.conda for package in packages}, folder):
        return
    from_apt = sorted({package.apt for package in packages})
    if os.geteuid() == 0 and shutil.which("apt-get"):
        log.info(f"Installing {', '.join(from_apt)} with apt (once)...")
        _install(["apt-get", "update"])
        _install(["apt-get", "install", "--yes", "--no-install-recommends", *from_apt])
        _usable_node.cache_clear()
    if missing := _missing(folder):
        line = " ".join(sorted({_SANDBOX_PACKAGES[name].apt for name in missing}))
        node = f" Node must be {OLDEST_NODE[0]}.{OLDEST_NODE[1]} or later, which an older Debian or Ubuntu lacks."
        raise UserError(
            f"The sandbox needs {', '.join(missing)}. Run `sudo apt-get install {line}`, or put micromamba on PATH "
            f"and `regreen setup` installs them for you alone.{node if 'node' in missing else ''}"
        )


def _install_from_conda_forge(packages: set[str], folder: Path) -> bool:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        return False
    names = sorted(packages)
    prefix = folder / "-".join(names)
    wanted = [f"nodejs>={OLDEST_NODE[0]}.{OLDEST_NODE[1]}" if name == "nodejs" else name for name in names]
    log.info(f"Installing {', '.join(names)} from conda-forge into {folder} (once)...")
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        _install([conda, "create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", *wanted])
    except _InstallFailed as error:
        log.warning(f"{error}\nTrying the next source.")
        return False
    (prefix / _STAMP).touch()
    return True


def _download_temporal(prefix: Path) -> None:
    """The SDK offers no download by itself, only as the first step of starting a server."""
    from temporalio.testing import WorkflowEnvironment

    async def start_and_stop() -> None:
        server = await WorkflowEnvironment.start_local(download_dest_dir=str(prefix), dev_server_log_level="never")
        await server.shutdown()

    log.info(f"Downloading the Temporal CLI into {prefix.parent} (once)...")
    shutil.rmtree(prefix, ignore_errors=True)
    (prefix / "bin").mkdir(parents=True)
    try:
        with ThreadPoolExecutor(1) as thread:  # the caller's thread may run an event loop already
            thread.submit(asyncio.run, start_and_stop()).result()
    except RuntimeError as error:
        raise UserError(f"The Temporal CLI could not be downloaded ({error}). Put `temporal` on PATH.") from None
    for download in prefix.glob("temporal-*"):
        download.rename(prefix / "bin" / "temporal")
    (prefix / _STAMP).touch()


def _ensure_srt(folder: Path, node: Path, npm: Path) -> Path:
    prefix = folder / f"srt-{hashlib.sha256((_SRT_LOCK / 'package-lock.json').read_bytes()).hexdigest()[:12]}"
    if not (prefix / _STAMP).exists():
        with _installing(folder, "srt"):
            if not (prefix / _STAMP).exists():
                log.info(f"Installing srt from npm into {folder} (once)...")
                prefix.mkdir(exist_ok=True)
                for name in ("package.json", "package-lock.json"):
                    shutil.copyfile(_SRT_LOCK / name, prefix / name)
                _install([npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], prefix, first_on_path=node.parent)
                (prefix / _STAMP).touch()
    return prefix / "node_modules" / "@anthropic-ai" / "sandbox-runtime"


def _install(command: Iterable[str | Path], folder: Path = Path("/"), first_on_path: Path | None = None) -> None:
    words = [str(word) for word in command]
    path = os.pathsep.join(map(str, filter(None, [first_on_path, *os.get_exec_path()])))
    try:
        subprocess.run(
            words,
            cwd=folder,
            env=os.environ | {"PATH": path, "DEBIAN_FRONTEND": "noninteractive"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_INSTALL_SECONDS,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = clip(redact((error.output or b"").decode(errors="replace")), 1_500).strip()
        raise _InstallFailed(f"`{' '.join(words)}` failed; `regreen setup` tries again. It said:\n{said}") from None
