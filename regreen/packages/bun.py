"""Bun, which installs npm's packages from a package.json and has a test runner of its own."""

import re
from collections.abc import Collection, Iterator, Sequence

from regreen.packages import node
from regreen.packages.interface import Convention, Ecosystem, LockFormat, Versions, named
from regreen.packages.ranges import version_in_file
from regreen.packages.results import Result, Status
from regreen.packages.tree import Tree

_LOCK_NAMES = ("bun.lock", "bun.lockb")
# `"debug/ms": ["ms@2.0.0", ...`: where it is installed, and what it is. Trailing commas keep the file from being JSON.
_PACKAGE = re.compile(r'^    "([^"\n]++)": \["(@?[^@"\n]++)@(\d[^"\n]*+)"', re.MULTILINE)
_TARBALL = re.compile(r'(?<=", ")https?://[^"\n]++(?=", \{)')  # empty for the default registry
_TEST_FILE = re.compile(r"(?:::group::)?(\S.*[._](?:test|spec)\.[cm]?[jt]sx?):$")
_TEST = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_RECAP = re.compile(r"\d+ tests? (?:failed|skipped|todo):$")
_STATUSES = {"pass": Status.PASSED, "fail": Status.FAILED}


def _in_lock(text: str) -> list[tuple[str, str]]:
    own_first = sorted(_PACKAGE.findall(text), key=lambda found: found[0] != found[1])
    return [(name, version) for _, name, version in own_first]


def _aliases(text: str) -> list[tuple[str, str]]:
    return [(place, name) for place, name, _ in _PACKAGE.findall(text) if place != name]


def _without_mirror(before: str, after: str) -> str:
    if _TARBALL.search(before) and '", "", {' not in before:
        return node.with_usual_registry(before, after)
    known = tuple(f"{registry}/" for registry in node.TARBALL_REGISTRY.findall(before))
    return _TARBALL.sub(lambda url: url[0] if url[0].startswith(known) else "", after)


def _convention(tree: Tree, folder: str, _changed: Sequence[str], updated: Collection[str]) -> Convention | None:
    root = node.lock_folder(tree, folder, *_LOCK_NAMES, *node.ECOSYSTEM.locks)
    # Bun can print a yarn.lock beside its own, so that one says nothing.
    if not root or not tree.has(root, *_LOCK_NAMES) or tree.has(root, *node.ECOSYSTEM.locks.keys() - {"yarn.lock"}):
        return None
    install = "bun install --frozen-lockfile"
    return node.by_scripts(tree, folder, updated, root=root, install=install, test="bun run test", runner="bun test")


def _pins(tree: Tree, folder: str) -> Versions:
    manager = re.match(r"bun@([\d.]+)", str(tree.table(folder, "package.json").get("packageManager")))
    named = manager[1] if manager else version_in_file(tree.text(folder, ".bun-version"), "bun")
    return {"bun": named or ("1" if tree.has(folder, *_LOCK_NAMES) else "")}


def _install_tool(name: str, version: str, program: str, folder: str) -> str:
    """The package's install script puts the binary in place."""
    return f"npm_config_allow_scripts=bun {node.install_tool(name, version, program, folder)}"


def _read_log(lines: list[str]) -> Iterator[Result]:
    file = ""  # empty outside a run, and while a run's end repeats the tests that did not pass
    for line in lines:
        if heading := _TEST_FILE.match(line):
            file = heading[1]
        elif _RECAP.match(line):
            file = ""
        elif file and (test := _TEST.match(line)):
            yield Result("::".join([file, *test[2].split(" > ")]), _STATUSES.get(test[1], Status.SKIPPED))
        elif file and line == "# Unhandled error between tests":
            yield Result(file, Status.FAILED)


ECOSYSTEM = Ecosystem(
    name="bun",
    extends="node",
    locks={
        "bun.lock": LockFormat(
            _in_lock,
            lambda *_: "bun install --lockfile-only --ignore-scripts",
            holds_by_manifest=True,
            without_mirror=_without_mirror,
            manifest="package.json",
            aliases=_aliases,
        ),
        "bun.lockb": LockFormat(),  # binary, from before Bun 1.2
    },
    installer_config=named("bunfig.toml"),
    out_of_step="lockfile had changes, but lockfile is frozen",
    convention=_convention,
    programs=("bun", "bunx"),
    tools=("bun",),
    install_tool=_install_tool,
    setup_actions={"setup-bun": ("bun", "bun-version")},
    pins=_pins,
    read_log=_read_log,
)
