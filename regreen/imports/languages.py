"""Reads a file's names in whichever language it has, and follows those that come through the repository's own files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Literal

from regreen.imports.javascript import script_names
from regreen.imports.mentions import FileNames, Mention
from regreen.imports.python import python_names
from regreen.records.lessons import Name
from regreen.text.source import Language, SourceFile

ReExports = Mapping[Name, Name]  # ("shop", "compat", "fields"): ("marshmallow", "fields")


def ecosystem_of(source: SourceFile) -> Literal["python", "node"] | None:
    return "python" if source.language is Language.PYTHON else "node" if source.language is Language.SCRIPT else None


def package_of(name: Name) -> str:
    """A JavaScript module may be a file within its package."""
    return "/".join(name[0].split("/")[: 2 if name[0].startswith("@") else 1])


def names_in(source: SourceFile, re_exports: ReExports | None = None) -> FileNames:
    names = script_names(source) if source.language is Language.SCRIPT else python_names(source)
    return replace(names, mentions=[_followed(each, source.path, re_exports or {}) for each in names.mentions])


def re_exports_of(sources: Iterable[SourceFile], packages: set[str]) -> ReExports:
    """A module is importable by its path from the top, or from a `src` folder."""
    found: dict[Name, Name] = {}
    for source in sources:
        module = tuple(part for part in PurePosixPath(source.path).with_suffix("").parts if part != "__init__")
        from_src = module[module.index("src") + 1 :] if "src" in module else module
        modules = [module, from_src] if source.language is Language.PYTHON else [_script_module(source.path)]
        for word, name in names_in(source).exports.items():
            if package_of(name) in packages:
                found |= {(*each, word) if word else each: name for each in modules}
    return found


def taken_from(sources: Iterable[SourceFile]) -> dict[str, set[str]]:
    """The words that Python code takes from each module, by the last part of the module's name."""
    found: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        names, package = python_names(source), PurePosixPath(source.path).parent.name
        for name in (*(each.path for each in names.imports), *(each.name for each in names.mentions)):
            for module, word in pairwise(name):
                found[module or package].add(word)
    return found


def _script_module(path: str) -> Name:
    """It begins with a slash, as no package's name does."""
    return (re.sub(r"(?:/index)?(?:\.[cm]?[jt]sx?)?$", "", posixpath.normpath(f"/{path}"), count=1),)


def _followed(mention: Mention, path: str, re_exports: ReExports) -> Mention:
    name = mention.name
    if name[0].startswith("."):  # which only a script's can
        name = (*_script_module(f"{PurePosixPath(path).parent}/{name[0]}"), *name[1:])
    elif mention.imported and (dots := len(mention.imported.module) - len(mention.imported.module.lstrip("."))):
        name = (*PurePosixPath(path).parts[:-dots], *filter(None, name))
    head = len(name) - len(mention.ends) + 1
    for length in range(1, len(name) + 1):
        if meaning := re_exports.get(name[:length]):
            ends = mention.ends[max(length - head, 0) :]
            return replace(mention, name=(*meaning, *name[length:]), ends=ends, imported=None)
    return mention
