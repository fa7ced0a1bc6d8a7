"""Go modules."""

import re
from collections.abc import Iterator

from regreen.packages.interface import Convention, Declaration, Ecosystem, Generated, LockFormat, Versions, named
from regreen.packages.ranges import version_in_file
from regreen.packages.results import Result, Status
from regreen.packages.tree import Tree

_MODULE = re.compile(r"^(?:require[ \t]++|[ \t]++)(\S++)[ \t]++(v\d\S*+)[ \t]*+(?:$|//)", re.MULTILINE)
_SUM = re.compile(r"^(\S++) (v[^\s/]++) h1:", re.MULTILINE)  # not `v1.0.0/go.mod`, whose code is never fetched
_VENDORED = re.compile(r"^# (?:.* => )?(\S++) (v\S++)$", re.MULTILINE)
_TEST = re.compile(r"--- (PASS|FAIL|SKIP): ([^\s/]+)(\S*) \(\d")
_PACKAGE = re.compile(r"(?:ok|FAIL)\s*\t(\S+)")
_STATUSES = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "SKIP": Status.SKIPPED}


def is_vendor_list(path: str) -> bool:
    return f"/{path}".endswith("/vendor/modules.txt")


def vendored(text: str) -> list[tuple[str, str]]:
    """The modules of a vendor/modules.txt, and their versions."""
    return _VENDORED.findall(text)


def vendored_anew(before: str, after: str) -> set[str]:
    """The folders that may differ: those of modules that move, and of packages that are now imported, or no longer."""
    lines = set(before.split("\n")) ^ set(after.split("\n"))
    return {line.removeprefix("# ").split()[0] for line in lines if line.strip("# ") and not line.startswith("##")}


def _read_log(lines: list[str]) -> Iterator[Result]:
    unplaced: list[Result] = []  # the package is named after its tests
    for line in lines:
        if test := _TEST.search(line):
            unplaced.append(Result(test[2] + (f"[{test[3][1:]}]" if test[3] else ""), _STATUSES[test[1]]))
        elif package := _PACKAGE.match(line):
            yield from (Result(f"{package[1]}::{name}", status) for name, status in unplaced)
            unplaced = []
    yield from unplaced


def _pins(tree: Tree, folder: str) -> Versions:
    oldest = version_in_file(tree.text(folder, "go.mod"), "go")
    return {"go": version_in_file(tree.text(folder, ".go-version"), "go") or (oldest and f">={oldest}")}


ECOSYSTEM = Ecosystem(
    name="go",
    manifests=named("go.mod go.work"),
    readers={named("go.mod"): lambda text: [Declaration(*pair) for pair in _MODULE.findall(text)]},
    locks={
        "go.sum": LockFormat(
            _SUM.findall, lambda *_: "go mod tidy", also_writes="go.mod", manifest="go.mod", records_ranges=False
        ),
        "go.work.sum": LockFormat(_SUM.findall),
    },
    generated=(Generated("vendor/modules.txt", "vendor/.+", names_package=True),),
    out_of_step=r"missing go\.sum entry|updates to go\.mod needed",
    project_files=("go.mod",),
    convention=lambda *_: Convention(["go mod download"], ["go test ./..."]),
    programs=("go",),
    conda_packages={"go": "go-nocgo"},  # the other build brings a C compiler of its own
    setup_actions={"setup-go": ("go", "go-version")},
    pins=_pins,
    release_parts=2,
    read_log=_read_log,
    lists_releases="go list -m -versions",
)
