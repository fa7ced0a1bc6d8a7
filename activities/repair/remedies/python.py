"""Companions of a Python update. uv resolves, whichever tool the project installs with."""

import shlex
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from activities.repair.remedies.edits import DependencyEdits
from activities.sandbox.files import text_inside
from regreen.packages.interface import Versions, package_key
from regreen.packages.python import is_requirements_file
from regreen.packages.ranges import as_version
from regreen.remedy import blame, pins
from regreen.remedy.editing import making_room, with_pins
from regreen.remedy.scope import Scope

_UV = "uv --no-config --quiet"


class PythonPackages:
    def __init__(self, edits: DependencyEdits, scope: Scope) -> None:
        self.edits = edits
        in_use = pins.files_in_use(edits.tree, scope, edits.case.changed_files, edits.install_script)
        self.scope = Scope(scope.ecosystem, scope.folder, tuple(in_use))
        self.current = pins.pinned_versions(edits.tree, self.scope.paths)
        self._floors = pins.floors(edits.tree, self.scope.paths, self.current)
        self._updated = {package_key(update.name) for update in edits.case.updates}
        self._fixed = {
            key: version
            for name, version in edits.updated.items()
            if (key := package_key(name)) in self._floors | self.current
        }
        self._requirements = {
            path: pins.pinned_versions(edits.tree, [path])
            for path in edits.manifests(self.scope)
            if is_requirements_file(path)
        }

    def learn_from(self, conflict: str) -> bool:
        """The resolver sees every requirement at once, so a conflict tells it nothing new."""
        return False

    def suspects(self, failure: str) -> list[str]:
        work, installed, owner_of = self.edits.bench.job.work, self._installed(), self._owners()

        def needs(key: str) -> set[str]:
            return pins.required_by(text_inside(work, installed[key] / "METADATA")) if key in installed else set()

        callers = [key for key in blame.python_callers(failure, self._updated, owner_of) if needs(key) & self._updated]
        lacking = [owner_of(module + end) for module in blame.modules_lacking_a_name(failure) for end in (".py", "/")]
        needed = {key for updated in self._updated for key in needs(updated)} - self._updated
        suspects = list(dict.fromkeys([*callers, *(key for key in lacking if key in needed)]))
        self.current = {key: installed[key].stem.partition("-")[2] for key in suspects} | self.current
        return suspects

    def traversed(self, failure: str) -> set[str]:
        return blame.python_packages_in(failure, self._owners())

    def releases(self, name: str, chosen: Versions) -> list[str]:
        """Between the lowest and the highest that can be installed beside the update."""
        newer = [f"{name}>{self.current[name]}"]
        lowest = self._compile(pins.question(newer, {**self._fixed, **chosen}, self._floors)).get(name)
        if not lowest:
            return []
        highest = self._compile(pins.question(newer, {**self._fixed, **chosen}, {}), "highest").get(name, lowest)
        listing = f'{_UV} tool run --python "$(command -v python)" pip index versions {shlex.quote(name)}'
        return pins.newer_releases(self.edits.ask(listing, self.scope.folder), lowest, highest)

    def resolve(self, chosen: Versions) -> Versions | None:
        fixed = {**self._fixed, **chosen}
        if not (resolved := self._compile(pins.question((), fixed, self._floors))):
            return None
        moved = {
            key: new
            for key, new in resolved.items()
            if key in self._floors and as_version(new) != as_version(self._floors[key])
        }
        return (
            moved
            | fixed
            | {key: version for key, version in resolved.items() if key not in self.current and self._freezes}
        )

    def edit(self, path: str, text: str, moves: Versions) -> str:
        text = making_room(path, text, moves, {key: self.current[key] for key in self.current.keys() - self._updated})
        new = {key: version for key, version in moves.items() if key not in self.current}
        return with_pins(text, new) if path in self._freezes[:1] else text

    def _installed(self) -> dict[str, Path]:
        """By key, each package's folder of metadata."""
        folders = (folder for site in self.edits.bench.site_packages()[:1] for folder in site.glob("*.dist-info"))
        return {package_key(folder.name.partition("-")[0]): folder for folder in sorted(folders)}

    def _owners(self) -> Callable[[str], str]:
        work = self.edits.bench.job.work
        records = {key: f"\n{text_inside(work, folder / 'RECORD')}" for key, folder in self._installed().items()}
        return lambda path: next((key for key, record in records.items() if f"\n{path}" in record), "")

    @cached_property
    def _freezes(self) -> list[str]:
        """The requirements files that pin everything, and so must gain a pin for each new package."""
        base = self.edits.bench.checkout.read
        before = {
            path: pins.read_answer(base(path, "base") or "") for path, pinned in self._requirements.items() if pinned
        }
        return [
            path
            for path, pinned in before.items()
            if pins.is_freeze(pinned, self._compile(pins.question((), pinned, {})))
        ]

    def _compile(self, requirements: Iterable[str], resolution: str = "lowest-direct") -> dict[str, str]:
        options = f'--python "$(command -v python)" --resolution {resolution} --no-header --no-annotate'
        command = f"printf '%s\\n' {shlex.join(requirements)} | {_UV} pip compile {options} -"
        return pins.read_answer(self.edits.ask(command, self.scope.folder))
