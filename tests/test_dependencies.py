"""pyproject.toml, the lock file and the imports name the same packages."""

import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
REQUIRED = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))


def test_every_dependency_is_imported():
    folders = ("activities", "commands", "regreen", "rehearsal", "workflows")
    source = "\n".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))
    modules, providers = set(re.findall(r"^ *(?:from|import) (\w+)", source, re.MULTILINE)), packages_distributions()
    imported = {canonicalize_name(name) for module in modules for name in providers.get(module, ())}
    unused = {canonicalize_name(each.name) for each in REQUIRED} - imported
    assert [name for name in unused if not name.startswith("tree-sitter-")] == []  # a grammar is loaded by its name


def test_every_dependency_is_locked_within_its_range():
    locked = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements/runtime.txt").read_text(), re.MULTILINE))
    assert [each.name for each in REQUIRED if locked[canonicalize_name(each.name)] not in each.specifier] == []
