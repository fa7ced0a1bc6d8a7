"""Rust's Cargo. Its files have the shape of Poetry's."""

import re
import tomllib
from collections.abc import Iterator
from shlex import quote

from regreen.packages.interface import Convention, Ecosystem, Generated, Lock, LockFormat, Versions, named
from regreen.packages.python import TOML_PACKAGE, declared_in_toml
from regreen.packages.results import Result, Status
from regreen.packages.tree import Tree

_TEST = re.compile(r"test (.+) \.\.\. (ok|FAILED|ignored)\b|\s*(PASS|FAIL) \[[^]]*\] (?:\(.*?\) )?(.+)")
_WORDS = dict.fromkeys(("ok", "PASS"), Status.PASSED) | dict.fromkeys(("FAIL", "FAILED"), Status.FAILED)


def _read_log(lines: list[str]) -> Iterator[Result]:
    for test in filter(None, map(_TEST.match, lines)):
        name = re.sub(r" \(line \d+\)", "", test[1] or test[4])
        yield Result(name, _WORDS.get(test[2] or test[3], Status.SKIPPED))


def _update_lock(_lock: Lock, hold: Versions, _install: str) -> str:
    """Cargo refuses a bare name that is locked at two versions, and then the manifest alone decides."""
    moves = "".join(f"cargo update -p {quote(name)} --precise {quote(version)}; " for name, version in hold.items())
    return f"{moves}cargo update --workspace"


def _pins(tree: Tree, folder: str) -> Versions:
    written = tree.text(folder, "rust-toolchain.toml") or tree.text(folder, "rust-toolchain")
    channel = re.search(r"""^(?:channel *= *["'])?(1\.[\d.]+)""", written, re.MULTILINE)
    oldest = re.search(r"""^rust-version *= *["'](1\.[\d.]+)""", tree.text(folder, "Cargo.toml"), re.MULTILINE)
    return {"cargo": channel[1] if channel else f">={oldest[1]}" if oldest else ""}


ECOSYSTEM = Ecosystem(
    name="cargo",
    manifests=named("Cargo.toml"),
    readers={named("Cargo.toml"): lambda text: declared_in_toml(tomllib.loads(text))},
    locks={"Cargo.lock": LockFormat(TOML_PACKAGE.findall, _update_lock, manifest="Cargo.toml", records_ranges=False)},
    generated=(Generated("Cargo.lock", "vendor/.+", names_package=True),),
    out_of_step="cannot update the lock file",
    project_files=("Cargo.toml",),
    is_workspace=lambda tree, folder: "[workspace]" in tree.text(folder, "Cargo.toml"),
    convention=lambda *_: Convention(["cargo fetch"], ["cargo test"]),
    programs=("cargo", "rustup", "rustc"),
    conda_packages={"cargo": "rust"},
    setup_actions=dict.fromkeys(("rust-toolchain", "actions-rs/toolchain"), ("cargo", "toolchain"))
    | {"setup-rust": ("cargo", "rust-version")},
    version_command=r"\brustup (?:default|override set|toolchain install|update) (1\.\d+)",
    pins=_pins,
    release_parts=2,
    read_log=_read_log,
)
