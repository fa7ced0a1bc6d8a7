"""Which toolchains a recipe needs, and which of a worker's versions serves for each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from regreen.packages.ecosystems import ECOSYSTEMS, LANGUAGES, TOOLS
from regreen.packages.ranges import first_release, version_in_file
from regreen.packages.tree import Tree, folder_of, upwards
from regreen.recipe.commands import Role, calls_in, role_of, split
from regreen.recipe.jobs import ActionStep
from regreen.records.messages import Step

Available = Mapping[str, Sequence[str]]
"""The versions of each toolchain on a worker, its default first."""

UNSUPPORTED = {each.name for each in ECOSYSTEMS if not each.convention}
# Programs that runners have, or that a set-up action brings, and conda-forge's package for each.
HELPERS = {
    **{name: name for name in ("just", "make", "cmake", "ninja", "jq", "shellcheck", "actionlint", "golangci-lint")},
    **dict.fromkeys(("psql", "createdb", "createuser", "pg_isready"), "postgresql"),
    **dict.fromkeys(("mysql", "mysqladmin"), "mysql-client"),
    "redis-cli": "redis-server",
    "task": "go-task",
    "yq": "go-yq",
    "protoc": "libprotobuf",
    "pandoc": "pandoc",
}
CONDA_PACKAGES = HELPERS | {name: package for each in ECOSYSTEMS for name, package in each.conda_packages.items()}

_OTHER_NAMES = {"nodejs": "node", "golang": "go", "rust": "cargo", "maven": "mvn"}  # in asdf's and mise's files
_SETS_UP_A_HELPER = re.compile(rf"(?:setup|install)-({'|'.join(HELPERS)})$")
_OLDEST_PYTHON = (3, 6)  # that uv makes environments for
# For a range, the oldest Python that is still well served: the newest often has no wheels yet.
_PYTHONS = [f"3.{minor}" for minor in (*range(12, 30), *range(11, 5, -1))]
_SETUP_ACTIONS = {mark: sets_up for each in ECOSYSTEMS for mark, sets_up in each.setup_actions.items()}
_PINNED_TOOL = re.compile(rf"\b({'|'.join(TOOLS)})(?:==|@)(\d[\d.]*)")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_CHOSEN_BY = {each.name: each.version_command for each in ECOSYSTEMS if each.version_command}


def needed_by(steps: Iterable[Step]) -> dict[str, str]:
    programs = {call.split()[0].rpartition("/")[2].rstrip("0123456789.") for call in calls_in(steps) if call.strip()}
    names = {each.name for each in ECOSYSTEMS if programs.intersection(each.programs)}
    names |= programs & {*TOOLS, *CONDA_PACKAGES}
    names |= {TOOLS[tool].language for tool in names & TOOLS.keys()}
    return dict.fromkeys(sorted(names), "")


def installed_by(steps: Iterable[Step]) -> set[str]:
    """The package managers that these steps bring along, so that the worker need not."""
    installs = (call for call in calls_in(steps) if re.match(r"(?:uv )?pip3? install ", call))
    return {word for call in installs for word in re.split(r"[\s\"'=<>~\[]+", call)} & set(LANGUAGES["python"].tools)


def set_up_by(step: Step | ActionStep, tree: Tree) -> dict[str, str]:
    if isinstance(step, Step):
        command = _VARIABLE.sub(lambda name: step.env.get(name[1], name[0]), step.command)
        text = f"{command}\n--python {step.env.get('UV_PYTHON', '')}"
        languages = {name: found[1] for name, pattern in _CHOSEN_BY.items() if (found := re.search(pattern, text))}
        # A Makefile may be all that calls a tool, so its being fetched is the only sign of it.
        fetching = " ".join(part for part in split(step.command) if role_of(part) is Role.PROVISION)
        fetched = dict.fromkeys(sorted(TOOLS.keys() & re.findall(r"(?!pipx)\b\w+", fetching)), "")
        return languages | fetched | dict(_PINNED_TOOL.findall(command))
    if helper := _SETS_UP_A_HELPER.search(step.name):
        return {helper[1]: ""}
    if step.name == "taiki-e/install-action":
        return dict.fromkeys(sorted(HELPERS.keys() & re.split(r"[\s,@]+", step.inputs.get("tool", ""))), "")
    if step.name.endswith(("mise-action", "asdf-vm/actions/install")):
        return _managed_in(tree, ".")
    for mark, (name, key) in _SETUP_ACTIONS.items():
        if mark in step.name:
            written = step.inputs.get(key) or version_in_file(tree.text(".", step.inputs.get(f"{key}-file", "")), name)
            if step.name == "dtolnay/rust-toolchain" and re.fullmatch(r"1\.[\d.]+", step.ref):
                written = written or step.ref  # it has a branch for each release
            version = written.strip().rpartition("\n")[2].strip()  # of several, the last becomes the default
            return {"pypy": ""} if version.startswith("pypy") else {name: version}
    return {}


def pinned_in(tree: Tree, folder: str) -> dict[str, str]:
    """The versions that the repository's own files ask for; the nearest file wins."""
    found = (
        pins
        for place in reversed(upwards(folder))
        for pins in (*(each.pins(tree, place) for each in ECOSYSTEMS), _managed_in(tree, place))
    )
    return {name: version for pins in found for name, version in pins.items() if version}


def _managed_in(tree: Tree, folder: str) -> dict[str, str]:
    """By asdf's or mise's files."""
    written = dict(re.findall(r"^(\S+)[ \t]+([^\s#]+)", tree.text(folder, ".tool-versions"), re.MULTILINE))
    written |= tree.table(folder, ".mise.toml", "tools") | tree.table(folder, "mise.toml", "tools")
    versions = {_OTHER_NAMES.get(name, name): str(version)[:100] for name, version in written.items()}
    return {name: version for name, version in versions.items() if name in CONDA_PACKAGES or name in TOOLS}


def settled(name: str, written: str, pinned: str) -> str:
    """What the job asks for, unless it leaves that open or the repository's own file says the same more exactly."""
    is_open = not re.search(r"\d" if name != "python" else r"\d\.\d", written) and not (name == "node" and written)
    is_vaguer = name in TOOLS and (pinned.startswith(f"{written.removesuffix('.x')}."))
    return pinned if is_open or is_vaguer else written


def following_update(wanted: Mapping[str, str], before: Tree, after: Tree) -> dict[str, str]:
    """A recipe comes from the base, but an update may move the very file that names a version."""
    moved: dict[str, str] = {}
    for folder in sorted({folder_of(path) for path in after.paths})[:10]:
        old, new = pinned_in(before, folder), pinned_in(after, folder)
        changed = [name for name in new if old.get(name, new[name]) != new[name]]
        moved |= {name: new[name] for name in changed if wanted.get(name) in (old[name], old[name].removeprefix(">="))}
    return {**wanted, **moved}


def release(name: str, version: str) -> tuple[int, ...]:
    """The part of a version that code can depend on: Python's first two numbers, Node's first."""
    found = first_release(version)
    if found and name == "java":
        return found.release[1:2] if found.major == 1 else found.release[:1]  # 1.8 is 8
    return found.release[: LANGUAGES[name].release_parts] if found and name in LANGUAGES else ()


def conda_spec(name: str, wanted: str) -> str:
    """Only numbers of `wanted` get into it, as a spec can also name a channel or an address."""
    if name == "python" and not wanted[:1].isdigit():
        wanted = next((version for version in _PYTHONS if satisfies(name, version, wanted)), wanted)
    numbers = ".".join(map(str, release(name, wanted)))
    bound = f">={numbers}" if wanted.startswith(">") else f"={numbers}"
    return CONDA_PACKAGES[name] + (bound if numbers else "")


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
    want, reach = release(name, wanted), LANGUAGES[name].reach if name in LANGUAGES else 0
    lead = {
        version: have[-1] - want[-1]
        for version in versions
        if (have := release(name, version)) and have[:-1] == want[:-1] and have[-1] >= want[-1] - reach
    }
    return min(lead, key=lambda version: (lead[version] < 0, abs(lead[version])), default=None)


def unsupported(wanted: Mapping[str, str]) -> str:
    """Why no worker can have these; empty if one can."""
    names = sorted(wanted.keys() & UNSUPPORTED)
    python = wanted.get("python", "")
    if python[:1].isdigit() and release("python", python) < _OLDEST_PYTHON:
        names.append(f"python {python}")
    advice = "Set `install_command` and `test_command` to do without it"
    return f"it needs {names[0]}, which Regreen cannot run. {advice}" if names else ""
