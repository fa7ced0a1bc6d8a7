"""Finds the programs that Regreen runs, and installs the missing ones under its data folder."""

import asyncio
import hashlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import structlog

from activities import host
from activities.locks import locked, try_lock
from regreen.settings.worker import Settings
from regreen.text.redaction import redact
from regreen.text.wording import clip
from regreen.values import Frozen, UserError

OLDEST_NODE = (20, 11)
_SRT_LOCK = Path(__file__).with_name("srt")
_STAMP = ".installed"  # written last, so an interrupted install is simply repeated
_INSTALL_SECONDS = 900
MAX_KEPT = 20  # installations in one folder
KEEP_SECONDS = 30 * 86_400
_MAY_BE_IN_USE_SECONDS = 86_400

log = structlog.get_logger()

_CONDA_PACKAGES = {
    "temporal": "temporalio-cli",
    "node": f"nodejs>={OLDEST_NODE[0]}.{OLDEST_NODE[1]}",
    "npm": f"nodejs>={OLDEST_NODE[0]}.{OLDEST_NODE[1]}",
    "bwrap": "bubblewrap",
    "socat": "socat",
    "rg": "ripgrep",
    "unshare": "util-linux",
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


def require_git() -> str:
    if git := shutil.which("git"):
        return git
    raise UserError("Regreen needs git on PATH. Install it.")


def ensure_temporal(settings: Settings) -> Path:
    return _ensure(["temporal"], settings)["temporal"]


def find_program(settings: Settings, name: str) -> Path | None:
    """On PATH, or among those that Regreen has installed."""
    return _find(name, settings.data_dir / "programs")


def ensure_sandbox_programs(settings: Settings) -> SandboxPrograms:
    if sys.platform != "linux":
        raise UserError("Repairs run in a sandbox, which needs Linux.")
    folder = settings.data_dir / "programs"
    found = _ensure(_CONDA_PACKAGES.keys() - {"temporal"}, settings)
    if host.is_restricted_by_apparmor():
        found["unshare"] = _own_copy(found["unshare"], folder)
    if not (setpriv := host.find_setpriv()) or not shutil.which("git"):
        raise UserError(host.for_the_administrator(found["unshare"]))
    prefix = folder / f"srt-{hashlib.sha256((_SRT_LOCK / 'package-lock.json').read_bytes()).hexdigest()[:12]}"
    install_once(prefix, "srt from npm", lambda: _install_srt(prefix, found["node"], found["npm"]))
    return SandboxPrograms(**found, setpriv=Path(setpriv), srt=prefix / "node_modules/@anthropic-ai/sandbox-runtime")


def _own_copy(program: Path, folder: Path) -> Path:
    """AppArmor grants by path, and a profile for the system's own would serve every account on the machine."""
    if program.is_relative_to(folder):
        return program.resolve()

    def copy() -> None:
        own.parent.mkdir(mode=0o700)
        shutil.copy(program, own)

    own = folder.resolve() / f"own-{program.name}" / program.name
    install_once(own.parent, f"a copy of {program}", copy)
    return own


def _ensure(names: Collection[str], settings: Settings) -> dict[str, Path]:
    folder = settings.data_dir / "programs"
    if missing := sorted(name for name in names if not _find(name, folder)):
        prefix, packages = folder / "-".join(missing), {_CONDA_PACKAGES[name] for name in missing}
        what = f"{', '.join(missing)} from conda-forge"
        install_once(prefix, what, lambda: install_conda_packages(settings, packages, prefix))
    found = {name: path for name in names if (path := _find(name, folder))}
    if broken := sorted(names - found.keys()):
        raise UserError(f"{', '.join(broken)} in {folder} cannot be run. Delete that folder and run `regreen setup`.")
    return found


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


def install_once(prefix: Path, what: str, install: Callable[[], None]) -> None:
    if os.path.exists(prefix / _STAMP):  # noqa: PTH110 (never raises)
        with suppress(OSError):  # an image's folder may be read-only
            os.utime(prefix / _STAMP)
        return
    try:
        with locked(_lock_of(prefix)):
            if not (prefix / _STAMP).exists():
                log.info(f"Installing {what} into {prefix.parent} (once)...")
                shutil.rmtree(prefix, ignore_errors=True)
                install()
                (prefix / _STAMP).touch()
    except OSError as error:
        raise UserError(f"Programs cannot be installed: {error}. Set data_dir to a writable folder.") from None


def evict_unused(folder: Path) -> None:
    """Removes what `install_once` put there and nobody has asked for in a month, and the least used beyond MAX_KEPT."""
    with suppress(FileNotFoundError):  # another worker is at it too
        idle = sorted((time.time() - stamp.stat().st_mtime, stamp) for stamp in folder.glob(f"*/{_STAMP}"))
        for position, (seconds, stamp) in enumerate(idle):
            with _lock_of(stamp.parent).open("a") as lock:
                longest = KEEP_SECONDS if position < MAX_KEPT else _MAY_BE_IN_USE_SECONDS
                if seconds > longest and try_lock(lock.fileno()):
                    stamp.unlink()
                    shutil.rmtree(stamp.parent, ignore_errors=True)


def _lock_of(prefix: Path) -> Path:
    return prefix.with_name(f"{prefix.name}.lock")


def install_conda_packages(settings: Settings, packages: Collection[str], prefix: Path) -> None:
    """No script of a package is run, and no download is kept, so removing `prefix` frees all that it took."""
    import rattler  # it is large, and most runs install nothing

    async def install() -> None:
        gateway, machine = rattler.Gateway(settings.cache_dir / "conda"), rattler.VirtualPackage.detect()
        with tempfile.TemporaryDirectory(prefix=".downloads-", dir=prefix.parent) as downloads:
            async with asyncio.timeout(_INSTALL_SECONDS):
                channels = [settings.conda_channel]
                records = await rattler.solve(channels, sorted(packages), gateway, virtual_packages=machine)
                await rattler.install(records, prefix, Path(downloads), execute_link_scripts=False, show_progress=False)

    try:
        with ThreadPoolExecutor(1) as thread:  # the caller's thread may run an event loop already
            thread.submit(asyncio.run, install()).result()
    except Exception as error:  # rattler's errors share no base class
        raise _failure(", ".join(sorted(packages)), str(error) or "It took too long.") from None


def node_variables(node: Path) -> dict[str, str]:
    """Node brings its own list of certificate authorities, which lacks one that an office has added to the system's."""
    authorities = os.environ.get("NODE_EXTRA_CA_CERTS") or ssl.get_default_verify_paths().cafile or ""
    return {"PATH": os.pathsep.join([str(node.parent), *os.get_exec_path()]), "NODE_EXTRA_CA_CERTS": authorities}


def _install_srt(prefix: Path, node: Path, npm: Path) -> None:
    prefix.mkdir()
    for name in ("package.json", "package-lock.json"):
        shutil.copyfile(_SRT_LOCK / name, prefix / name)
    try:
        subprocess.run(
            [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
            cwd=prefix,
            env=os.environ | node_variables(node),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_INSTALL_SECONDS,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        raise _failure("srt", (error.output or b"").decode(errors="replace")) from None


def _failure(what: str, said: str) -> UserError:
    return UserError(
        f"Installing {what} failed, and is tried again when next needed.\n{clip(redact(said), 1_500).strip()}"
    )
