"""What the sandbox sees of this machine. Everything is hidden but the system and the toolchains."""

import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import uv

from activities.programs import SandboxPrograms
from activities.sandbox.registries import ask
from activities.sandbox.srt import SYSTEM_PATH
from regreen.settings.worker import Settings

_SYSTEM = tuple(map(Path, ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/gnu/store"]))
_TOOLS = ("npx", "corepack", "pnpm", "yarn", "git", "go", "gofmt", "java", "javac", "mvn")
# A registry login can stand in any of these. The mirrors that they name are passed on without it.
_PACKAGE_SETTINGS = ("pip.conf", "xdg/pip", "uv", "npmrc", "etc/npmrc", ".condarc", "apt/auth.conf.d", "environment")
_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|CREDENTIAL|CONFIG_FILE")
_CERTIFICATE_VARIABLES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
)


@dataclass(frozen=True)
class Mounts:
    readable: tuple[Path, ...]
    hidden: tuple[Path, ...]  # inside what is readable
    env: dict[str, str]


def build_mounts(settings: Settings, programs: SandboxPrograms, links: Path) -> Mounts:
    """Fills `links` with the toolchains' commands. Their own folders stay off PATH, as those hold much else."""
    tools = _toolchains(programs)
    for name, target in tools.items():
        (links / name).symlink_to(target)
    installations = {installation_of(program) for program in (*tools.values(), programs.socat)}
    env = {name: os.environ[name] for name in _CERTIFICATE_VARIABLES if os.environ.get(name, "").startswith("/")}
    certificates = [Path(path) for path in env.values()]
    readable = {*_SYSTEM, *installations, *certificates, programs.srt.resolve()}
    logins = [folder / name for folder in (Path("/etc"), Path("/usr"), *installations) for name in _PACKAGE_SETTINGS]
    hidden = [path.resolve() for path in (*_own_files(settings), *logins) if os.path.exists(path)]  # noqa: PTH110 (never raises)
    return Mounts(
        readable=tuple(sorted(readable | {path.resolve() for path in certificates})),
        hidden=(*hidden, *_private_system_files()),
        env=env | {"PATH": f"{links}:{SYSTEM_PATH}"},
    )


def _own_files(settings: Settings) -> list[Path]:
    """These matter when they lie inside what is shown, as /etc/regreen/app.pem or /usr/src/app/.env do."""
    named = [value for name, value in os.environ.items() if _NAMES_A_SECRET.search(name) and value.startswith("/")]
    named.append(str(settings.github_app_private_key_file or ""))
    keys = [Path(key) for key in named if os.path.isfile(key)]  # noqa: PTH113 (never raises)
    needed = [folder.resolve() for folder in (*_SYSTEM, *map(Path, SYSTEM_PATH.split(":")))]
    folders = [home for home in (Path.home().resolve(), Path.cwd()) if not any(p.is_relative_to(home) for p in needed)]
    return [settings.cache_dir, settings.data_dir, *folders, Path.cwd() / ".env", *keys]


def _toolchains(programs: SandboxPrograms) -> dict[str, Path]:
    python = Path(sys.executable).resolve()
    beside_node = f"{programs.node.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    found = {name: Path(path).resolve() for name in ("npm", *_TOOLS) if (path := shutil.which(name, path=beside_node))}
    ours = {"python": python, "python3": python, "uv": Path(uv.find_uv_bin()), "node": programs.node, "rg": programs.rg}
    ours["uvx"] = ours["uv"].with_name("uvx")
    return found | _rust() | {name: path.resolve() for name, path in ours.items()}


@cache
def _rust() -> dict[str, Path]:
    """The toolchain itself: rustup's commands live beside the operator's registry token and need a writable home."""
    root = ask("rustc", "--print", "sysroot").strip()
    commands = [*Path(root, "bin").glob("cargo*"), *Path(root, "bin").glob("rust*")] if root else []
    return {command.name: command for command in commands}


def installation_of(program: Path) -> Path:
    """The folder that a program needs, such as a pyenv version or a conda prefix; failing that, the file alone."""
    program = program.resolve()
    prefix = program.parents[1] if program.parent.name in {"bin", "dist"} else program
    is_installation = os.path.isdir(prefix / "lib") or os.path.isfile(prefix / "package.json")  # noqa: PTH112, PTH113
    holds_more = any(place.resolve().is_relative_to(prefix) for place in (Path.home() / ".local", Path.cwd()))
    is_ours = prefix == Path(sys.prefix).resolve() != Path(sys.base_prefix).resolve()
    return prefix if is_installation and not holds_more and not is_ours else program


@cache
def _private_system_files() -> tuple[Path, ...]:
    """The worker's own rights reach into the sandbox, and root's would open /etc/shadow and the host's keys."""
    return tuple(_not_public(Path("/etc").iterdir()))


def _not_public(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        mode = path.lstat().st_mode
        if not os.access(path, os.R_OK):
            continue
        if not mode & stat.S_IROTH:
            yield path
        elif stat.S_ISDIR(mode) and os.access(path, os.X_OK):
            yield from _not_public(path.iterdir())
