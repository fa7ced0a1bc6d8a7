"""Which hosts the package managers use. They are asked, so a mirror that works for the operator works here too."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

import uv

from activities.locks import locked
from activities.programs import SandboxPrograms, node_variables
from regreen.settings.worker import Settings
from regreen.values import Frozen

_DAY = 86_400
_RETRY_SECONDS = 60
_URL = re.compile(r"https?://[^\s\"',|]+")
_VARIABLES = ("PIP_", "UV_", "NPM_CONFIG_", "YARN_", "GOPROXY", "GOSUMDB", "CARGO_HOME", "XDG_CONFIG_HOME")
_SETTINGS_FILES = (
    "/etc/pip.conf",
    "/etc/uv/uv.toml",
    "~/.pip/pip.conf",
    "~/.config/pip/pip.conf",
    "~/.config/uv/uv.toml",
    "~/.npmrc",
    "~/.yarnrc",
    "~/.config/go/env",
    "~/.cargo/config.toml",
    "~/.m2/settings.xml",
)
_POM = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>"
# Maven takes a proxy's login only from its settings. These two variables are where srt gives its own in plain form.
_MAVEN_PROXY = (
    "<proxy><host>localhost</host><port>3128</port>"
    "<username>${env.CLOUDSDK_PROXY_USERNAME}</username><password>${env.CLOUDSDK_PROXY_PASSWORD}</password></proxy>"
)
_CRATE = '[package]\nname = "a"\nversion = "0.0.0"\n[lib]\npath = "a.rs"\n[dependencies]\nlibc = "*"\n'


class Registries(Frozen):
    """No credential is in here: it is written to disk and shown to the sandbox."""

    hosts: tuple[str, ...] = ()  # host:port
    env: dict[str, str] = {}
    home_files: dict[str, str] = {}
    complete: bool = True


def find_registries(settings: Settings, programs: SandboxPrograms) -> Registries:
    """The answer is kept for a day, or until a package manager's settings change."""
    answer = settings.data_dir / "registries" / f"{fingerprint()}.json"
    with locked(answer.with_suffix(".lock")):
        with suppress(OSError, ValueError):
            known = Registries.model_validate_json(answer.read_bytes())
            if time.time() - answer.stat().st_mtime < (_DAY if known.complete else _RETRY_SECONDS):
                return known
        found = _ask_all([_python, lambda: _node(programs), _go, _cargo, _maven])
        answer.write_text(found.model_dump_json())
        return found


def ask(*command: str | Path, files: dict[str, str] | None = None, env: dict[str, str] | None = None) -> str:
    """What one of the operator's programs says, in a folder where no repository's settings apply."""
    if not shutil.which(command[0]):
        return ""
    with tempfile.TemporaryDirectory() as folder, suppress(subprocess.TimeoutExpired):
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        return subprocess.run(
            command,
            cwd=folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=60,
        ).stdout
    return ""


def urls_in(text: str) -> list[str]:
    """Each without its login and its query, either of which can hold a token."""
    found = []
    for url in _URL.findall(text):
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.hostname and parts.port != 0:
                found.append(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")
    return list(dict.fromkeys(found))


def _hosts(urls: list[str]) -> tuple[str, ...]:
    default_ports = {"http": ":80", "https": ":443"}
    return tuple(url.netloc + ("" if url.port else default_ports[url.scheme]) for url in map(urlsplit, urls))


def _lines(pattern: str, text: str) -> str:
    return "\n".join(re.findall(rf"^{pattern}.*", text, re.MULTILINE))


def fingerprint() -> str:
    variables = sorted(item for item in os.environ.items() if item[0].upper().startswith(_VARIABLES))
    files = [Path(name).expanduser() for name in _SETTINGS_FILES]
    edits = [(file, file.stat().st_mtime) for file in files if os.access(file, os.R_OK)]
    tools = [bool(shutil.which(name)) for name in ("go", "cargo", "mvn")]
    return hashlib.sha256(repr((variables, edits, tools)).encode()).hexdigest()[:16]


def _ask_all(questions: list[Callable[[], Registries]]) -> Registries:
    with ThreadPoolExecutor(len(questions)) as threads:
        answers = list(threads.map(lambda question: question(), questions))
    return Registries(
        hosts=tuple(sorted({host for answer in answers for host in answer.hosts})),
        env={name: value for answer in answers for name, value in answer.env.items()},
        home_files={name: text for answer in answers for name, text in answer.home_files.items()},
        complete=all(answer.complete for answer in answers),
    )


def _compile(*options: str, wanted: str = "") -> str:
    command = [uv.find_uv_bin(), "pip", "compile", "-q", "--no-header", "--python", sys.executable, "wanted.in"]
    return ask(*command, *options, files={"wanted.in": wanted})


def python_indexes() -> tuple[list[str], list[str]]:
    """The main one, and the extra ones."""
    of_uv = _compile("--emit-index-url")
    of_pip = ask("pip3", "config", "list")
    chosen = urls_in(_lines(r"(?:global|install|:env:)\.index-url", of_pip))[-1:] or urls_in(_lines("--index", of_uv))
    extras = urls_in(_lines(r"\S+\.extra-index-url", of_pip).replace("\\n", " ") + "\n" + _lines("--extra", of_uv))
    return chosen, extras


def _python() -> Registries:
    """pip and uv do not read each other's settings, so a mirror set for either is given to both."""
    chosen, extras = python_indexes()
    if not chosen:
        return Registries(complete=False)
    # An index may keep its files on another host, which only a resolved package shows.
    locate = ["--format", "pylock.toml", "--default-index", chosen[0]]
    files = urls_in(_lines("(?:sdist|wheels| +{)", _compile(*locate, wanted="pip")))
    env = {"PIP_INDEX_URL": chosen[0], "UV_DEFAULT_INDEX": chosen[0]}
    if extras:
        env |= dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_INDEX"), " ".join(extras))
    if plain := [urlsplit(url).netloc for url in chosen + extras if url.startswith("http:")]:
        env["PIP_TRUSTED_HOST"] = " ".join(plain)
    return Registries(hosts=_hosts(chosen + extras + files), env=env, complete=bool(files))


def npm_registries(node: Path, npm: Path) -> tuple[str, dict[str, str]]:
    """The default one, and those of scopes."""
    chosen = urls_in(_lines("http", ask(npm, "config", "get", "registry", env=node_variables(node))))
    listed = ask(npm, "config", "list", env=node_variables(node))
    scopes = re.findall(r"^(@[\w.-]+):registry = (.*)", listed, re.MULTILINE)
    return "".join(chosen[:1]), {scope: url for scope, written in scopes for url in urls_in(written)[:1]}


def _node(programs: SandboxPrograms) -> Registries:
    chosen, scopes = npm_registries(programs.node, programs.npm)
    if not chosen:
        return Registries(complete=False)
    # A yarn.lock names Yarn's own registry, so Yarn is installed beside srt to be asked on a worker that has none.
    yarn = programs.srt.parents[1] / ".bin" / "yarn"
    of_yarn = urls_in(_lines("http", ask(yarn, "config", "get", "registry", env=node_variables(programs.node))))
    names = ("npm_config_registry", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY")
    return Registries(
        hosts=_hosts([chosen, *of_yarn, *scopes.values()]),
        env=dict.fromkeys(names, chosen.rstrip("/")),
        home_files={
            ".npmrc": "".join(f"{scope}:registry={url}\n" for scope, url in scopes.items()),
            ".yarnrc": f'registry "{chosen}"\n',
        },
    )


def _go() -> Registries:
    proxies, _, checksums = ask("go", "env", "GOPROXY", "GOSUMDB").strip().partition("\n")
    if not (urls := urls_in(proxies)):
        return Registries()
    if checksums == "off":
        return Registries(hosts=_hosts(urls), env={"GOPROXY": ",".join(urls), "GOSUMDB": "off"})
    database = urls_in(checksums) or urls_in(f"https://{checksums.partition('+')[0]}")
    return Registries(hosts=_hosts(urls + database), env={"GOPROXY": ",".join(urls)})


def cargo_mirror() -> str:
    """Only Cargo's settings file gives a mirror's URL."""
    with suppress(OSError, KeyError, IndexError, ValueError):
        file = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "config.toml")
        config = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        name = config["source"]["crates-io"]["replace-with"]
        return urls_in(str(config["source"].get(name) or config["registries"][name]))[0]
    return ""


def _cargo() -> Registries:
    """Cargo names its default registry when it misses a crate offline."""
    if mirror := cargo_mirror():
        replacement = f'[source]\ncrates-io.replace-with = "mirror"\nmirror.registry = "sparse+{mirror}"\n'
        return Registries(hosts=_hosts([mirror]), home_files={".cargo/config.toml": replacement})
    said = ask("cargo", "generate-lockfile", "--offline", files={"Cargo.toml": _CRATE}, env={"CARGO_HOME": "home"})
    named = re.findall(r"location searched: (?:registry `)?(\w+\.\w+)", said)
    return Registries(hosts=tuple(f"*.{domain}:443" for domain in named))


def maven_repositories() -> list[str]:
    said = ask("mvn", "--offline", "--batch-mode", "--debug", "validate", files={"pom.xml": _POM + "</project>"})
    return urls_in(_lines(r"\S*DEBUG\S* Repositories \(", said))


def _maven() -> Registries:
    if not (urls := maven_repositories()):
        return Registries()
    mirror = f"<mirror><id>mirror</id><mirrorOf>central</mirrorOf><url>{escape(urls[-1])}</url></mirror>"
    text = f"<settings><mirrors>{mirror}</mirrors><proxies>{_MAVEN_PROXY}</proxies></settings>\n"
    return Registries(hosts=_hosts(urls), home_files={".m2/settings.xml": text})
