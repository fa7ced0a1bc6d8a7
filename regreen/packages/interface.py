"""What Regreen asks of an ecosystem. All but its name is optional; docs/ecosystems.md is the guide."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from regreen.packages.results import Result
from regreen.packages.tree import Tree

Versions = Mapping[str, str]
"""By each package's name."""


@dataclass(frozen=True)
class Declaration:
    name: str
    wanted: str  # as written: `==2.0.1`, `>=1.4,<2`, `^17.1.1`; empty where any version will do
    is_conditional: bool = False  # on a platform or a version of Python

    @property
    def key(self) -> str:
        return package_key(self.name)


def package_key(name: str) -> str:
    """Python's rule for when two spellings name one package, which does no harm elsewhere."""
    return re.sub(r"[-_.]+", "-", name.lower())


def by_key(versions: Versions) -> dict[str, str]:
    return {package_key(name): version for name, version in versions.items()}


def named(globs: str) -> str:
    """A pattern for the paths whose last part is one of these, in any case."""
    names = "|".join(re.escape(glob).replace(r"\*", "[^/]*") for glob in globs.split())
    return names and f"(?i:(?:^|/)(?:{names})$)"


@dataclass(frozen=True)
class Lock:
    path: str
    directory: str  # where its tool runs
    text: str


@dataclass(frozen=True)
class LockFormat:
    read: Callable[[str], Iterable[tuple[str, str]]] = lambda _: ()  # names and versions, the project's own copy first
    # Given versions to hold and CI's install script: a command that moves those, and as little else as it may.
    regenerate: Callable[[Lock, Versions, str], str] | None = None
    # Variables that keep its tool from choosing young releases, with `{date}` or `{minutes}` for the limit.
    age_limit: str = ""
    holds_by_manifest: bool = False  # the command takes no versions, so the manifest pins them while it runs
    after_holding: Callable[[str, Iterable[str], Versions], str] = lambda text, _manifests, _held: text
    also_writes: str = ""  # a manifest beside it
    resolves_conflicts: Callable[[str], bool] = lambda _: False  # whether its tool reads git's conflict markers
    # Given the old and the new text: the new without the worker's mirror, or None if that cannot be taken out.
    without_mirror: Callable[[str, str], str | None] = lambda _, regenerated: regenerated
    manifest: str = ""  # the name of the file that it is made from, or a glob
    catalogs: str = ""  # a pattern for the files that set versions for a whole workspace, which it records too
    is_per_member: bool = False  # each project below such a file has its own
    records_ranges: bool = True  # so that any edit to a range leaves it stale, though the locked version may fit
    install_scripts: Callable[[str], Iterable[str]] = lambda _: ()  # the packages that it says have one
    # The names under which the project itself loads another package, each with that package.
    aliases: Callable[[str], Iterable[tuple[str, str]]] = lambda _: ()


@dataclass(frozen=True)
class Generated:
    """Files that a tool writes along with an update. Both paths start at the project's folder."""

    source: str  # the file whose change brings them
    pattern: str
    names_package: bool = False  # each path names a package, which must be one that moves


@dataclass(frozen=True)
class Convention:
    """Shell commands. They run in the project's folder, unless another is named."""

    install: Sequence[str]
    test: Sequence[str]
    lint: Sequence[str] = ()  # alternatives: the project may use any of them, or none
    optional_install: Sequence[str] = ()  # these may fail
    install_in: str = ""
    test_in: str = ""


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    name: str  # also its toolchain's, in recipes
    extends: str = ""  # the ecosystem whose manifests and registry it shares

    # Files. Patterns are searched for in a path.
    manifests: str = ""  # a pattern
    readers: Mapping[str, Callable[[str], Iterable[Declaration]]] = field(default_factory=dict)  # by pattern
    locks: Mapping[str, LockFormat] = field(default_factory=dict)  # by file name
    unread_locks: str = ""  # a pattern
    installer_config: str = ""  # a pattern for the files that say where and how packages are fetched
    generated: tuple[Generated, ...] = ()
    out_of_step: str = ""  # a pattern for what its tools say of a stale lock file

    # Projects. Without a convention, an ecosystem is only read and never run.
    project_files: tuple[str, ...] = ()  # the manifests at a project's root
    related_files: str = ""  # a pattern for what else, lock files aside, ties a change to a project
    is_root: Callable[[Tree, str], bool] = lambda _tree, _folder: False  # though it has none of `project_files`
    is_workspace: Callable[[Tree, str], bool] = lambda _tree, _folder: False
    # Given a project's folder, the changed paths and the updated names. None leaves it to the next ecosystem.
    convention: Callable[[Tree, str, Sequence[str], Collection[str]], Convention | None] | None = None

    # Toolchain
    programs: tuple[str, ...] = ()  # a step that calls one needs this toolchain
    conda_packages: Mapping[str, str] = field(default_factory=dict)  # conda-forge's, by toolchain
    tools: tuple[str, ...] = ()  # package managers that the worker fetches from the registry
    # Given a tool, its version, the language's program and a folder: a command that puts the tool in `bin` there.
    install_tool: Callable[[str, str, str, str], str] = lambda *_: "false"
    setup_actions: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # part of a name: toolchain, input
    version_command: str = ""  # a pattern for a command that chooses the version
    pins: Callable[[Tree, str], Versions] = lambda _tree, _folder: {}  # of toolchains, by one folder's files
    release_parts: int = 0  # how many of a version's numbers code can depend on
    reach: int = 0  # how many releases older than CI's a stand-in may be
    env: Mapping[str, str] = field(default_factory=dict)  # for running unattended

    lists_releases: str = ""  # a command that prints a package's versions, given its name as the last word

    read_log: Callable[[list[str]], Iterable[Result]] = lambda _: ()  # the tests in its runners' output

    @property
    def language(self) -> str:
        return self.extends or self.name
