"""What the sandbox sees of this machine. Everything is hidden but what is listed here."""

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
from activities.sandbox.srt import HOST_NAME, NOBODY, SYSTEM_PATH
from regreen.settings.worker import Settings

# The parts of /usr, /usr/local and a toolchain's folder that hold programs. `etc` and `src` are where secrets get put.
_PROGRAM_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_TOOLCHAIN_PARTS = {  # further parts, by a file that marks the kind of toolchain
    "conda-meta": ("ssl", "compiler_compat"),
    "pkg/tool": ("api", "go.env", "misc", "pkg", "src", "VERSION"),
    "lib/modules": ("conf", "jmods", "release"),
    "bin/m2.conf": ("boot", "conf/logging"),
}
_SYSTEM = (
    *(Path(top, part) for top in ("/", "/usr", "/usr/local") for part in _PROGRAM_PARTS),
    Path("/nix/store"),
    Path("/gnu/store"),
)
# What programs need of /etc. Each job gets its own hosts, passwd and group.
_OF_ETC = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d os-release debian_version localtime timezone locale.alias
    mime.types magic protocols services shells terminfo fonts ImageMagick-* java java-* maven/m2.conf maven/logging
    python3*/sitecustomize.py ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates/extracted crypto-policies
    pki/ca-trust/extracted pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf pki/java
"""
ETC = Path("/etc")
_TOOLS = ("npx", "corepack", "pnpm", "yarn", "git", "go", "gofmt", "java", "javac", "mvn")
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
    tools = shown_programs(programs)
    for name, target in tools.items():
        (links / name).symlink_to(target)
    installations = {part for program in (*tools.values(), programs.socat) for part in installation_of(program)}
    env = {name: os.environ[name] for name in _CERTIFICATE_VARIABLES if os.environ.get(name, "").startswith("/")}
    if bundle := env.get("SSL_CERT_FILE"):  # each tool, and each toolchain from conda-forge, reads another variable
        env = {name: bundle for name in _CERTIFICATE_VARIABLES if name != "SSL_CERT_DIR"} | env
    certificates = {path for written in env.values() for path in (Path(written), Path(written).resolve())}
    of_etc = [path for pattern in _OF_ETC.split() for path in ETC.glob(pattern)]
    readable = {*_SYSTEM, *of_etc, *installations, *certificates, programs.srt.parents[1].resolve()}
    hidden = [path.resolve() for path in _own_files(settings) if os.path.exists(path)]  # noqa: PTH110 (never raises)
    return Mounts(
        readable=tuple(sorted(path for path in readable if readable.isdisjoint(path.parents))),
        hidden=(*hidden, *_not_public(of_etc)),
        env=env | {"PATH": f"{links}:{SYSTEM_PATH}"},
    )


def write_etc(folder: Path, home: Path, host_names: Iterable[str]) -> None:
    """The machine's own would name its accounts and its neighbours."""
    user, group = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    files = {
        "hosts": f"127.0.0.1 {' '.join(['localhost', HOST_NAME, *host_names])}\n::1 ip6-localhost\n",
        "passwd": f"root:x:0:0::/root:/bin/bash\nrunner:x:{user}:{group}::{home}:/bin/bash\n",
        "group": f"root:x:0:\nrunner:x:{group}:\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)


def _own_files(settings: Settings) -> list[Path]:
    """These matter when they lie inside what is shown, as /usr/local/share/regreen/app.pem does."""
    named = [value for name, value in os.environ.items() if _NAMES_A_SECRET.search(name) and value.startswith("/")]
    named += [str(value) for name, value in settings if name.endswith("_file") and value]
    keys = [Path(key) for key in named if os.path.isfile(key)]  # noqa: PTH113 (never raises)
    needed = [folder.resolve() for folder in (*_SYSTEM, *map(Path, SYSTEM_PATH.split(":")))]
    folders = [home for home in (Path.home().resolve(), Path.cwd()) if not any(p.is_relative_to(home) for p in needed)]
    return [settings.cache_dir, settings.data_dir, *folders, Path.cwd() / ".env", *keys]


def shown_programs(programs: SandboxPrograms) -> dict[str, Path]:
    python = Path(sys.executable).resolve()
    beside_node = f"{programs.node.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    found = {name: Path(path).resolve() for name in ("npm", *_TOOLS) if (path := shutil.which(name, path=beside_node))}
    ours = {"python": python, "python3": python, "uv": Path(uv.find_uv_bin()), "node": programs.node, "rg": programs.rg}
    ours["uvx"] = ours["uv"].with_name("uvx")
    return found | _rust(shutil.which("rustc")) | {name: path.resolve() for name, path in ours.items()}


@cache
def _rust(_rustc: str | None) -> dict[str, Path]:
    """The toolchain itself: rustup's commands live beside the operator's registry token and need a writable home."""
    root = ask("rustc", "--print", "sysroot").strip()
    commands = [*Path(root, "bin").glob("cargo*"), *Path(root, "bin").glob("rust*")] if root else []
    return {command.name: command for command in commands}


def installation_of(program: Path) -> list[Path]:
    """What a program needs of its folder, such as a pyenv version or a conda prefix; failing that, the file alone."""
    program = program.resolve()
    prefix = program.parents[1] if program.parent.name in {"bin", "dist"} else program
    holds_more = any(place.resolve().is_relative_to(prefix) for place in (Path.home() / ".local", Path.cwd()))
    is_ours = prefix == Path(sys.prefix).resolve() != Path(sys.base_prefix).resolve()
    if holds_more or is_ours:
        return [program]
    if os.path.isfile(prefix / "package.json"):  # noqa: PTH113 (never raises)
        return [prefix]
    marked = (part for mark, parts in _TOOLCHAIN_PARTS.items() if os.path.exists(prefix / mark) for part in parts)  # noqa: PTH110
    return [prefix / part for part in (*_PROGRAM_PARTS, *marked)] if os.path.isdir(prefix / "lib") else [program]  # noqa: PTH112


def _not_public(paths: Iterable[Path]) -> Iterator[Path]:
    """The worker's own rights reach into the sandbox, and root's would open a key that lies among the certificates."""
    for path in paths:
        if path.is_symlink() or not os.access(path, os.R_OK):
            continue
        mode = path.stat().st_mode
        if not mode & stat.S_IROTH:
            yield path
        elif stat.S_ISDIR(mode) and os.access(path, os.X_OK):
            yield from _not_public(path.iterdir())
