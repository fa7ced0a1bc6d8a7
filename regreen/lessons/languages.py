"""Reads a file's names in whichever language it has, and follows those that come through the repository's own files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from regreen.lessons.javascript import script_names
from regreen.lessons.mentions import FileNames, Mention
from regreen.lessons.python import python_names
from regreen.records.lessons import Name
from regreen.text.source import Language, SourceFile

ReExports = Mapping[Name, Name]  # ("shop", "compat", "fields"): ("marshmallow", "fields")


def ecosystem_of(source: SourceFile) -> Literal["python", "node"] | None:
    return "python" if source.language is Language.PYTHON else "node" if source.language is Language.SCRIPT else None


def package_of(name: Name) -> str:
    """A JavaScript module may be a file within its package."""
    return "/".join(name[0].split("/")[: 2 if name[0].startswith("@") else 1])


def names_in(source: SourceFile, re_exports: ReExports | None = None) -> FileNames:
    if source.language is Language.SCRIPT:
        return script_names(source)
    names = python_names(source)
    return replace(names, mentions=[_followed(each, source.path, re_exports or {}) for each in names.mentions])


def re_exports_of(sources: Iterable[SourceFile], packages: set[str]) -> ReExports:
    """A module is importable by its path from the top, or from a `src` folder."""
    found: dict[Name, Name] = {}
    for source in sources:
        module = tuple(part for part in PurePosixPath(source.path).with_suffix("").parts if part != "__init__")
        from_src = module[module.index("src") + 1 :] if "src" in module else module
        for word, name in python_names(source).exports.items():
            if name[0] in packages:
                found |= {(*module, word): name, (*from_src, word): name}
    return found


def _followed(mention: Mention, path: str, re_exports: ReExports) -> Mention:
    name = mention.name
    if mention.imported and (dots := len(mention.imported.module) - len(mention.imported.module.lstrip("."))):
        name = (*PurePosixPath(path).parts[:-dots], *filter(None, name))
    head = len(name) - len(mention.ends) + 1
    for length in range(1, len(name) + 1):
        if meaning := re_exports.get(name[:length]):
            ends = mention.ends[max(length - head, 0) :]
            return replace(mention, name=(*meaning, *name[length:]), ends=ends, imported=None)
    return mention
