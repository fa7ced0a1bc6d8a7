"""What a manifest asks for. A broken or unknown file asks for nothing: its package manager will say what is wrong."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from regreen.packages.files import is_manifest, name_of

_NAME = r"[A-Za-z0-9][\w.-]{0,200}+"
_CLAUSE = r"(?:===?|[<>]=?|[~!]=)[ \t]*+v?\d[\w.*+!-]*+"
_REQUIREMENT = re.compile(
    rf"[ \t]*+(?P<name>{_NAME})[ \t]*+(?:\[[\w ,.-]*+\])?[ \t]*+\(?"
    rf"(?P<wanted>{_CLAUSE}(?:[ \t]*+,[ \t]*+{_CLAUSE})*+)?\)?[ \t]*+(?:$|[#\\]|--|(?P<marker>;))"
)
_QUOTED = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'""")
_INI_PREFIX = re.compile(r"^(?:[\w.-]++[ \t]*+=(?!=)|[ \t]++[\w,{}!-]++:)", re.MULTILINE)  # a key, or tox's `py311:`
_GO_MODULE = re.compile(r"^(?:require[ \t]++|[ \t]++)(\S++)[ \t]++(v\d\S*+)[ \t]*+(?:$|//)", re.MULTILINE)
_XML_VALUE = re.compile(r"<([\w.-]++)>\s*+([^<>\s]++)\s*+</\1>")
_MAVEN_ARTIFACT = re.compile(
    r"<(?:dependency|plugin|parent)>((?:[^<]++|<(?!/?(?:depend|plugin|parent|exclu|exec|conf)))*+)"
)
_GRADLE_ARTIFACT = re.compile(r"""["']([\w.-]++:[\w.-]++):(\d[\w.+-]*+)["':@]""")
_NODE_NAME = re.compile(r"((?:@[\w.-]++/)?[\w.-]++)(?:@[^/@]*+)?$")
_NODE_SECTIONS = (
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "overrides",
    "resolutions",
)
_TOML_LISTS = ("dependencies", "dev-dependencies", "constraint-dependencies", "override-dependencies", "requires")
_TOML_GROUPS = ("optional-dependencies", "dependency-groups")
_TOML_TABLES = ("dependencies", "dev-dependencies", "build-dependencies", "packages", "dev-packages")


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


def is_requirements_file(path: str) -> bool:
    return path.endswith((".txt", ".in", ".pip", ".lock")) and is_manifest(re.sub(r"\.lock$", ".txt", path))


def declared_in(path: str, text: str) -> list[Declaration]:
    name, text = name_of(path), text.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        if is_requirements_file(path):
            return _requirements(text.split("\n"))
        if name in ("pyproject.toml", "Pipfile", "Cargo.toml"):
            return list(_in_toml(tomllib.loads(text)))
        if name == "package.json":
            return list(_in_package_json(json.loads(text)))
    except (ValueError, RecursionError):
        return []
    return _found_by_pattern(name, text)


def _found_by_pattern(name: str, text: str) -> list[Declaration]:
    if name in ("setup.py", "setup.cfg", "tox.ini"):
        strings = map("".join, _QUOTED.findall(text)) if name == "setup.py" else _INI_PREFIX.sub("", text).split("\n")
        return [found for found in _requirements(list(strings)) if found.wanted]  # any word could pass for a bare name
    if name == "pom.xml":
        return _in_pom(text)
    if name == "go.mod" or name.endswith((".gradle", ".gradle.kts")):
        return [Declaration(*pair) for pair in (_GO_MODULE if name == "go.mod" else _GRADLE_ARTIFACT).findall(text)]
    return []


def _requirements(lines: list[Any]) -> list[Declaration]:
    matches = (_REQUIREMENT.match(line) for line in lines if isinstance(line, str))
    return [Declaration(found["name"], found["wanted"] or "", bool(found["marker"])) for found in matches if found]


def _in_toml(table: dict[str, Any]) -> Iterator[Declaration]:
    for key, value in table.items():
        if isinstance(value, list) and key in _TOML_LISTS:
            yield from _requirements(value)
        elif isinstance(value, dict) and key in _TOML_GROUPS:
            yield from (found for group in value.values() if isinstance(group, list) for found in _requirements(group))
        elif isinstance(value, dict) and key in _TOML_TABLES:
            yield from (found for name, entry in value.items() if name != "python" for found in _entry(name, entry))
        elif isinstance(value, dict):
            yield from _in_toml(value)


def _entry(name: str, entry: object) -> list[Declaration]:
    """`"^1.2"`, `{version = "^1.2"}` or a list of those. PDM keeps lists of requirements in such a table."""
    if isinstance(entry, list):
        tables = (table for table in entry if isinstance(table, dict))
        return _requirements(entry) + [found for table in tables for found in _entry(name, table)]
    wanted = entry.get("version") if isinstance(entry, dict) else entry
    return [Declaration(name, wanted)] if isinstance(wanted, str) else []


def _in_package_json(table: object) -> Iterator[Declaration]:
    for key, section in table.items() if isinstance(table, dict) else ():
        if key in _NODE_SECTIONS:
            yield from _node_entries(section)
        elif key == "pnpm":
            yield from _in_package_json(section)


def _node_entries(section: object, parent: str = "") -> Iterator[Declaration]:
    """An override can nest (`"a": {".": "1.0"}`), or name a path to its package (`a>b`, `**/b`, `b@<2`)."""
    for key, wanted in section.items() if isinstance(section, dict) else ():
        name = found[1] if (found := _NODE_NAME.search(key[-300:])) and key != "." else parent
        yield from [Declaration(name, wanted)] if isinstance(wanted, str) else _node_entries(wanted, name)


def _in_pom(text: str) -> list[Declaration]:
    properties = {f"${{{name}}}": value for name, value in _XML_VALUE.findall(text)}
    artifacts = (dict(_XML_VALUE.findall(block)) for block in _MAVEN_ARTIFACT.findall(text))
    return [
        Declaration(
            f"{tags.get('groupId', 'org.apache.maven.plugins')}:{tags['artifactId']}", properties.get(version, version)
        )
        for tags in artifacts
        if "artifactId" in tags and (version := tags.get("version"))
    ]
