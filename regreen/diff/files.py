"""A changed file, and what its path says about it."""

import re
from dataclasses import dataclass

from regreen.packages.files import is_manifest
from regreen.packages.interface import named
from regreen.packages.tree import folder_of

_TOOL_VERSIONS = re.compile(
    named(".nvmrc .*-version .bazelversion .tool-versions .sdkmanrc mise.toml .mise.toml rust-toolchain*")
    + r"|(?:^|/)(?:\.?mise/config\.toml|dotnet-tools\.json|devcontainer\.json)$"
)
_SETTINGS = re.compile(
    named(
        "*.yml *.yaml *.toml *.json *.json5 *.jsonc *.xml *.props *.targets *.properties *.tf *.hcl *.mk Makefile "
        "*.env *.j2 *.tpl *.tmpl *.sbt *dockerfile* *containerfile*"
    )
)
# Folders that hold a project's dependency files, and are no project themselves.
_SIDE_FOLDER = re.compile(
    r"(?:^|/)(?:\.github(?:/workflows)?|\.config|\.mvn(?:/wrapper)?|gradle(?:/wrapper)?|requirements|vendor)$"
)


@dataclass(frozen=True)
class FileDiff:
    path: str
    change: str = "modified"  # or added, deleted, renamed, ...
    before: str | None = None  # None where the file is absent, binary or was not read
    after: str | None = None

    @property
    def project(self) -> str:
        return _SIDE_FOLDER.sub("", folder_of(self.path)) or "."


def lists_tool_versions(path: str) -> bool:
    return bool(_TOOL_VERSIONS.search(path))


def lists_versions(path: str) -> bool:
    """Whether a version in the file is a dependency's, whoever announces it."""
    return is_manifest(path) or lists_tool_versions(path)


def holds_settings(path: str) -> bool:
    """As opposed to code and prose."""
    return bool(_SETTINGS.search(path))
