"""Which toolchains a recipe needs, and which of a worker's versions serves for each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from shlex import quote

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from regreen.packages.ecosystems import ECOSYSTEMS, LANGUAGES, TOOLS
from regreen.packages.ranges import first_release, version_in_file
from regreen.packages.tree import Tree, upwards
from regreen.recipe.commands import calls_in
from regreen.recipe.jobs import ActionStep
from regreen.records.messages import Step

Available = Mapping[str, Sequence[str]]
"""The versions of each toolchain on a worker, its default first."""

UNSUPPORTED = {each.name for each in ECOSYSTEMS if not each.convention}

_SETUP_ACTIONS = {mark: sets_up for each in ECOSYSTEMS for mark, sets_up in each.setup_actions.items()}
_PINNED_TOOL = re.compile(rf"\b({'|'.join(TOOLS)})(?:==|@)(\d[\d.]*)")
_CHOSEN_BY = {each.name: each.version_command for each in ECOSYSTEMS if each.version_command}


def needed_by(steps: Iterable[Step]) -> dict[str, str]:
    programs = {call.split()[0].rpartition("/")[2].rstrip("0123456789.") for call in calls_in(steps) if call.strip()}
    names = {each.name for each in ECOSYSTEMS if programs.intersection(each.programs)} | (programs & TOOLS.keys())
    names |= {TOOLS[tool].language for tool in names & TOOLS.keys()}
    return dict.fromkeys(sorted(names), "")


def installed_by(steps: Iterable[Step]) -> set[str]:
    """The package managers that these steps bring along, so that the worker need not."""
    installs = (call for call in calls_in(steps) if re.match(r"(?:uv )?pip3? install ", call))
    return {word for call in installs for word in re.split(r"[\s\"'=<>~\[]+", call)} & set(LANGUAGES["python"].tools)


def set_up_by(step: Step | ActionStep, tree: Tree) -> dict[str, str]:
    if isinstance(step, Step):
        text = f"{step.command}\n--python {step.env.get('UV_PYTHON', '')}"
        languages = {name: found[1] for name, pattern in _CHOSEN_BY.items() if (found := re.search(pattern, text))}
        return languages | dict(_PINNED_TOOL.findall(step.command))
    for mark, (name, key) in _SETUP_ACTIONS.items():
        if mark in step.name:
            written = step.inputs.get(key) or version_in_file(tree.text(".", step.inputs.get(f"{key}-file", "")), name)
            version = written.strip().rpartition("\n")[2].strip()  # of several, the last becomes the default
            return {"pypy": ""} if version.startswith("pypy") else {name: version}
    return {}


def pinned_in(tree: Tree, folder: str) -> dict[str, str]:
    """The versions that the repository's own files ask for; the nearest file wins."""
    found = (each.pins(tree, place) for place in reversed(upwards(folder)) for each in ECOSYSTEMS)
    return {name: version for pins in found for name, version in pins.items() if version}


def release(name: str, version: str) -> tuple[int, ...]:
    """The part of a version that code can depend on: Python's first two numbers, Node's first."""
    found = first_release(version)
    return found.release[: LANGUAGES[name].release_parts] if found and name in LANGUAGES else ()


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
    lead = {
        version: have[-1] - want[-1]
        for version in versions
        if (have := release(name, version))[:-1] == want[:-1] and have[-1] >= want[-1] - LANGUAGES[name].reach
    }
    return min(lead, key=lambda version: (lead[version] < 0, abs(lead[version])), default=None)


def describe_missing(name: str, wanted: str) -> str:
    if name in UNSUPPORTED:
        return f"it needs {name}, which Regreen cannot run. Set `install_command` and `test_command` to do without it"
    fix = f", for instance with `uv python install {quote(wanted)}`" if name == "python" and wanted else ""
    return f"it needs {f'{name} {wanted}'.strip()}, which this worker lacks. Install that on the repair workers{fix}"
