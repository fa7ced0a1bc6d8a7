"""Which toolchains a recipe needs, and which of a worker's versions serves for each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from shlex import quote

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from regreen.packages.tree import Tree, upwards
from regreen.recipe.commands import calls_in
from regreen.recipe.jobs import ActionStep
from regreen.records.messages import Step

Available = Mapping[str, Sequence[str]]
"""The versions of each toolchain on a worker, its default first."""

PYTHON_TOOLS = ("poetry", "tox", "nox", "hatch", "pdm", "pipenv", "pipx")
NODE_TOOLS = ("pnpm", "yarn")
SUPPLIED = ("uv", *PYTHON_TOOLS, *NODE_TOOLS)  # the worker fetches these from the registries
ECOSYSTEM_FILES = {
    "python": r"pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry|pdm|Pipfile)\.lock|Pipfile|tox\.ini"
    r"|.*(?:requirements|constraints).*\.(?:txt|in)",
    "node": r"package(?:-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(?:lock|workspace)\.yaml",
    "go": r"go\.(?:mod|sum)",
    "cargo": r"Cargo\.(?:toml|lock)",
    "mvn": r"pom\.xml",
}
MODERN_YARN_MARK = "\n__metadata:"  # in the lock file of Yarn 2 and later
UNSUPPORTED = ("ruby", "dotnet", "php", "conda", "gradle", "bun", "deno", "elixir", "dart", "swift", "pypy")

_PROGRAMS = {
    **dict.fromkeys(("pip", "pytest", "uvx"), "python"),
    **dict.fromkeys(("npm", "npx"), "node"),
    "bundle": "ruby",
    "composer": "php",
    "mamba": "conda",
    "micromamba": "conda",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "rustup": "cargo",
    "mix": "elixir",
    "flutter": "dart",
    **{name: name for name in (*ECOSYSTEM_FILES, *SUPPLIED, *UNSUPPORTED)},
}
_SETUP_ACTIONS = {  # what an action's name holds: the toolchain, and the input that gives its version
    "setup-python": ("python", "python-version"),
    "setup-uv": ("python", "python-version"),
    "setup-pdm": ("python", "python-version"),
    "setup-node": ("node", "node-version"),
    "setup-go": ("go", "go-version"),
    "install-poetry": ("poetry", "version"),
    "setup-poetry": ("poetry", "poetry-version"),
    "actions-poetry": ("poetry", "poetry-version"),
    "pnpm/action-setup": ("pnpm", "version"),
    "conda": ("conda", ""),
    "mamba": ("conda", ""),
}
_PINNED_TOOL = re.compile(rf"\b({'|'.join(SUPPLIED)})(?:==|@)(\d[\d.]*)")
_CHOSEN_BY_COMMAND = {
    "python": re.compile(r"(?:uv python (?:install|pin) |--python[ =])[\"']?(3\.\d+)"),
    "node": re.compile(r"\bnvm (?:install|use) (?:--\w+ )?[\"']?v?(\d+)"),
}
_PNPM_FOR_LOCK_FORMAT = {"5": "7", "6": "8", "9": "9"}
_RELEASE = re.compile(r"(\d{1,4})(?:\.(\d{1,4}))?")
_PYTHON_REACH, _NODE_REACH = 2, 4  # how many releases older than CI's a stand-in may be


def needed_by(steps: Iterable[Step]) -> dict[str, str]:
    programs = {call.split()[0].rpartition("/")[2].rstrip("0123456789.") for call in calls_in(steps) if call.strip()}
    names = {_PROGRAMS[program] for program in programs & _PROGRAMS.keys()}
    names |= {"python"} if names & {"uv", *PYTHON_TOOLS} else set()
    names |= {"node"} if names & set(NODE_TOOLS) else set()
    return dict.fromkeys(sorted(names), "")


def installed_by(steps: Iterable[Step]) -> set[str]:
    """The package managers that these steps bring along, so that the worker need not."""
    installs = (call for call in calls_in(steps) if re.match(r"(?:uv )?pip3? install ", call))
    return {word for call in installs for word in re.split(r"[\s\"'=<>~\[]+", call)} & set(PYTHON_TOOLS)


def set_up_by(step: Step | ActionStep, tree: Tree) -> dict[str, str]:
    if isinstance(step, Step):
        text = f"{step.command}\n--python {step.env.get('UV_PYTHON', '')}"
        languages = {name: found[1] for name, pattern in _CHOSEN_BY_COMMAND.items() if (found := pattern.search(text))}
        return languages | dict(_PINNED_TOOL.findall(step.command))
    for mark, (name, key) in _SETUP_ACTIONS.items():
        if mark in step.name:
            written = step.inputs.get(key) or _version_in(tree.text(".", step.inputs.get(f"{key}-file", "")), name)
            version = written.strip().rpartition("\n")[2].strip()  # of several, the last becomes the default
            return {"pypy": ""} if version.startswith("pypy") else {name: version}
    return {}


def _version_in(text: str, name: str) -> str:
    """From a file that holds just the version, or from .tool-versions, go.mod, pyproject.toml or package.json."""
    found = re.search(
        rf"""^(?:v?|{name}(?:js)? +|requires-{name} *= *["']| *"{name}": *")([>^~=]*\d[\d.]*)""", text, re.MULTILINE
    )
    return found[1] if found else ""


def pinned_in(tree: Tree, folder: str) -> dict[str, str]:
    """The versions that the repository's own files ask for; the nearest file wins."""
    pins: dict[str, str] = {}
    for place in reversed(upwards(folder)):
        pnpm_format = re.match(r"lockfileVersion: '?(\d)", tree.text(place, "pnpm-lock.yaml"))
        poetry = re.match(r"#.{0,60} by Poetry (\d+\.\d+)", tree.text(place, "poetry.lock"))
        manager = re.match(r"(pnpm|yarn)@([\d.]+)", str(tree.table(place, "package.json").get("packageManager")))
        found = {
            "python": _version_in(tree.text(place, ".python-version"), "python") or _required_python(tree, place),
            "node": _version_in(tree.text(place, ".nvmrc") or tree.text(place, ".node-version"), "node"),
            "poetry": poetry[1] if poetry else "",
            "pnpm": _PNPM_FOR_LOCK_FORMAT.get(pnpm_format[1], "") if pnpm_format else "",
            "yarn": "4" if MODERN_YARN_MARK in tree.text(place, "yarn.lock") else "",
        } | ({manager[1]: manager[2]} if manager else {})
        pins |= {name: version for name, version in found.items() if version}
    return pins


def _required_python(tree: Tree, folder: str) -> str:
    standard = tree.table(folder, "pyproject.toml", "project").get("requires-python")
    poetrys = tree.table(folder, "pyproject.toml", "tool", "poetry", "dependencies").get("python")
    written = str(standard or poetrys or "").replace(" ", "").replace("^", ">=")[:100]
    return written if re.match(r"[<>~=]+\d", written) else ""


def release(name: str, version: str) -> tuple[int, ...]:
    """The part of a version that code can depend on: Python's first two numbers, Node's first."""
    found = _RELEASE.search(version) if name in ("python", "node") else None
    return tuple(int(part) for part in found.groups()[: 2 if name == "python" else 1] if part) if found else ()


def satisfies(name: str, version: str, wanted: str) -> bool:
    if name == "python":
        with suppress(InvalidSpecifier):  # a bare version is none
            return any(SpecifierSet(wanted).contains(f"{version}.{patch}") for patch in (0, 99))
    have, want = release(name, version), release(name, wanted)
    return have >= want if wanted.startswith(">") else have[: len(want)] == want


def pick(name: str, wanted: str, versions: Sequence[str]) -> str | None:
    """The first version that is what CI asks for, else the nearest that can stand in for it."""
    if exact := [version for version in versions if satisfies(name, version, wanted)]:
        return exact[0]
    want = release(name, wanted)
    reach = _PYTHON_REACH if name == "python" else _NODE_REACH
    lead = {
        version: have[-1] - want[-1]
        for version in versions
        if (have := release(name, version))[:-1] == want[:-1] and have[-1] >= want[-1] - reach
    }
    return min(lead, key=lambda version: (lead[version] < 0, abs(lead[version])), default=None)


def describe_missing(name: str, wanted: str) -> str:
    if name in UNSUPPORTED:
        return f"it needs {name}, which Regreen cannot run. Set `install_command` and `test_command` to do without it"
    mend = f", for instance with `uv python install {quote(wanted)}`" if name == "python" and wanted else ""
    return f"it needs {f'{name} {wanted}'.strip()}, which this worker lacks. Install that on the repair workers{mend}"
