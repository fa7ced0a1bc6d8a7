"""What an install left in a job. It is read from the files: nothing of the project is run or trusted."""

import csv
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from activities.sandbox.files import read_inside, resolve_inside, text_inside
from activities.sandbox.job import Job
from regreen.packages.ecosystems import declared_in, locked_in
from regreen.packages.interface import package_key
from regreen.packages.tree import mapping
from regreen.verification.proof import InstalledVersion

_SOURCE_SUFFIXES = (".py", ".js", ".cjs", ".mjs", ".ts")
_NOT_SEARCHED = {".git", ".cache", "node_modules", "site-packages", "__pycache__"}
_MAX_DEPTH = 5
_NPM_NAME = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*")


@dataclass(frozen=True)
class Installed:
    name: str
    version: str
    ecosystem: Literal["python", "node", "go", "cargo"]
    code: tuple[Path, ...]  # Python's top-level packages and modules, or Node's package folder
    metadata: Path  # the .dist-info folder, or the package folder


def site_packages(job: Job, folders: Iterable[Path]) -> list[Path]:
    """Of each virtual environment below these folders."""
    found: list[Path] = []
    for top in folders:
        for parent, children, files in os.walk(top):
            is_environment = "pyvenv.cfg" in files
            if is_environment:
                found += Path(parent).glob("lib/python*/site-packages")
            is_deepest = is_environment or len(Path(parent).parts) - len(top.parts) >= _MAX_DEPTH
            children[:] = [] if is_deepest else sorted(set(children) - _NOT_SEARCHED)
    return list(dict.fromkeys(place for place in found if place.resolve() == place and place.is_relative_to(job.work)))


def python_copies(job: Job, sites: Iterable[Path], name: str) -> Iterator[Installed]:
    for site in sites:
        for metadata in sorted(site.glob("*.*-info")):
            spelling, _, rest = metadata.stem.partition("-")
            if package_key(spelling) == package_key(name.partition("[")[0]):
                yield Installed(name, rest.partition("-")[0], "python", _top_level(job, metadata), metadata)


def _top_level(job: Job, metadata: Path) -> tuple[Path, ...]:
    """The package named like the distribution comes first."""
    names = set(text_inside(job.work, metadata / "top_level.txt").split())
    names |= {f"{name}.py" for name in names}
    with suppress(csv.Error):
        recorded = [row[0] for row in csv.reader(text_inside(job.work, metadata / "RECORD").splitlines()) if row]
        names |= {path.partition("/")[0] for path in recorded if path.endswith((".py", ".pyi"))}
    own = metadata.stem.partition("-")[0].lower()
    importable = sorted(name for name in names if re.fullmatch(r"\w[\w-]{0,200}(?:\.py)?", name))
    paths = [metadata.parent / name for name in importable if (metadata.parent / name).exists()]
    return tuple(sorted(paths, key=lambda path: (path.stem.lower() != own, path.name.startswith("_"))))


def node_copies(job: Job, folders: Iterable[Path], name: str) -> Iterator[Installed]:
    """The copy that code in these folders would load comes first, then those that other packages load."""
    stores = [folder / "node_modules" for folder in folders] if _NPM_NAME.fullmatch(name) else []
    for pattern in (name, *(f"{parent}/node_modules/{name}" for parent in ("*", "@*/*", ".pnpm/*"))):
        for folder in (found for store in stores for found in sorted(store.glob(pattern))):
            with suppress(OSError, ValueError, RecursionError):
                real = resolve_inside(job.work, folder)
                version = mapping(json.loads(text_inside(job.work, real / "package.json"))).get("version", "")
                yield Installed(name, str(version)[:100], "node", (real,), real)


def compiled_copies(job: Job, folders: Iterable[Path], name: str) -> Iterator[Installed]:
    """Go and Cargo refuse to build with anything but what these files say."""
    for folder in folders:
        for module in declared_in("go.mod", text_inside(job.work, folder / "go.mod")):
            if module.name == name:
                yield Installed(name, module.wanted, "go", (), folder)
        for version in reversed(locked_in("Cargo.lock", text_inside(job.work, folder / "Cargo.lock")).get(name, [])):
            yield Installed(name, version, "cargo", (), folder)


def version_in_use(job: Job, copies: Sequence[Installed], imported: Mapping[str, Path]) -> InstalledVersion:
    """`imported` says where Python found each top-level module, and so which copy the tests really used."""
    module = copies[0].code[0].stem if copies[0].ecosystem == "python" and copies[0].code else ""
    loaded = imported.get(module)
    used = [copy for copy in copies if loaded and any(map(loaded.is_relative_to, copy.code))]
    shadow = str(loaded).removeprefix(f"{job.repo}/") if loaded and not used else ""
    ordered = used or copies
    return InstalledVersion(tuple(copy.version for copy in ordered), _fingerprint(job, ordered[0]), shadow)


def _fingerprint(job: Job, package: Installed) -> str:
    """Of its source files alone, as what is compiled on the spot differs from one install to the next."""
    digest = hashlib.sha256()
    for path in source_files(job, package):
        digest.update(os.fsencode(path.relative_to(package.metadata.parent)))
        with suppress(OSError):
            digest.update(read_inside(job.work, path))
    return digest.hexdigest()[:16]


def source_files(job: Job, package: Installed) -> Iterator[Path]:
    """Distributions may share a namespace package, so Python's files are those that the install recorded."""
    if package.ecosystem == "python":
        recorded = (line.partition(",")[0] for line in text_inside(job.work, package.metadata / "RECORD").splitlines())
        yield from (package.metadata.parent / path for path in sorted(recorded) if re.fullmatch(r"\w.*\.py", path))
        return
    for folder in package.code:
        for parent, children, files in os.walk(folder):
            children[:] = sorted(child for child in children if child != "node_modules" and child[0] != ".")
            yield from (Path(parent, name) for name in sorted(files) if name.endswith(_SOURCE_SUFFIXES))
