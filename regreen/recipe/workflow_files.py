"""Reads workflow and action files, and finds the one that a `uses:` names, in this repository or another."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import yaml

from regreen.packages.tree import Tree, join, mapping

MAX_FILE_CHARS = 200_000
MAX_VALUES = 20_000  # in one file, with its aliases written out
MAX_NESTING = 4

Fetch = Callable[[str, str], Tree | None]
"""Gives another repository's files, by OWNER/REPO and ref; None if they cannot be had."""

_FOREIGN = re.compile(r"(\w[\w-]*/[\w.-]+)(?:/([^@]+))?@(\w[\w./+-]*)", re.ASCII)


def fetch_nothing(_repo: str, _ref: str) -> None:
    return None


class _Loader(yaml.SafeLoader):
    """Only true, false and null are typed, so `on` stays a key and Python 3.10 does not become 3.1."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"(?i:true|false)$"), list("tTfF"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"(?:null|~|)$"), ["n", "~", ""])
# An escape can spell half of a surrogate pair, which no history could hold.
_Loader.add_constructor("tag:yaml.org,2002:str", lambda _, node: str(node.value).encode(errors="replace").decode())


def read_document(text: str) -> dict[str, Any]:
    """A file that GitHub could not run either, or that is past our limits, is empty."""
    try:
        document = yaml.load(text, _Loader) if len(text) <= MAX_FILE_CHARS else None
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}
    values = [document]
    for value in values:
        if not isinstance(value, dict | list | str | bool | None) or len(values) > MAX_VALUES:
            return {}
        values += [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ()
    return mapping(document)


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


@dataclass(frozen=True)
class WorkflowFiles:
    """The files that a `uses:` can reach from within one workflow or action."""

    checkout: Tree
    home: Tree  # of the repository that holds the file being read
    fetch: Fetch = fetch_nothing
    owner: str = ""  # of that repository, if it is another one
    depth: int = 0
    parsed: dict[str, dict[str, Any]] = field(default_factory=dict)  # by text, since each matrix entry asks again

    def load(self, path: str) -> dict[str, Any]:
        text = self.home.text(".", path)
        if text not in self.parsed:
            self.parsed[text] = read_document(text)
        return self.parsed[text]

    def workflow(self, uses: str) -> tuple[Self, dict[str, Any]]:
        """A reusable workflow, and what it can reach in turn. It is empty if it cannot be read."""
        files, path = self._follow(uses)
        return files, files.load(path) if path else {}

    def action(self, uses: str) -> tuple[Self, dict[str, Any]]:
        """Likewise. Of other repositories' actions, only those that come with shared workflows are looked up."""
        is_shared = "/.github/" in uses or (self.owner not in ("", "actions") and uses.startswith(f"{self.owner}/"))
        start = replace(self, home=self.checkout, owner="") if uses.startswith("./") else self
        files, path = start._follow(uses) if is_shared or uses.startswith(("./", "$/")) else (self, "")
        action = (files.load(join(path, "action.yml")) or files.load(join(path, "action.yaml"))) if path else {}
        runs_its_own_files = files.owner and "action_path" in str(action).lower()  # which the sandbox does not have
        return files, {} if runs_its_own_files else action

    def _follow(self, uses: str) -> tuple[Self, str]:
        deeper = replace(self, depth=self.depth + 1)
        if self.depth >= MAX_NESTING:
            return self, ""
        if uses.startswith(("./", "$/")):
            return deeper, join(".", uses[2:])
        if (named := _FOREIGN.fullmatch(uses)) and (tree := self.fetch(named[1], named[3])):
            return replace(deeper, home=tree, owner=named[1].partition("/")[0]), named[2] or "."
        return self, ""
