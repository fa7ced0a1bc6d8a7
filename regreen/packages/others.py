"""The ecosystems whose files and programs Regreen recognises, but which it never runs."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import starmap

from regreen.packages.interface import Declaration, Ecosystem, Generated, LockFormat, named
from regreen.packages.tree import mapping

_GRADLE_ARTIFACT = re.compile(r"""["']([\w.-]++:[\w.-]++):(\d[\w.+-]*+)["':@]""")
_NUGET_PACKAGE = re.compile(r'<\w*+ (?:Include|Update|id)="([\w.-]++)"\s++[Vv]ersion(?:Override)?="([^"$]++)"')
_GEM = re.compile(r"""^[ \t]*+gem[ (]["']([\w.-]++)["']((?:, *+["'][<>=~! ]*+\d[\w.]*+["'])*+)""", re.MULTILINE)


def _known(name: str, programs: str, manifests: str, locks: str = "") -> Ecosystem:
    return Ecosystem(name=name, programs=tuple(programs.split()), manifests=named(manifests), unread_locks=named(locks))


def _pairs(pattern: str) -> Callable[[str], list[tuple[str, str]]]:
    """A lock file's reader, from a pattern whose groups are a name and a version."""
    return re.compile(pattern, re.MULTILINE).findall


def _in_gemfile(text: str) -> Iterator[Declaration]:
    for name, ranges in _GEM.findall(text):
        yield Declaration(name, ", ".join(re.findall(r"[<>=~! ]*\d[\w.]*", ranges)))


def _in_composer_json(text: str) -> Iterator[Declaration]:
    for section in map(mapping(json.loads(text)).get, ("require", "require-dev")):
        yield from (Declaration(name, str(wanted)) for name, wanted in mapping(section).items() if "/" in name)


def _in_flake_lock(text: str) -> Iterator[tuple[str, str]]:
    for name, node in mapping(mapping(json.loads(text)).get("nodes")).items():
        if revision := mapping(mapping(node).get("locked")).get("rev"):
            yield name, str(revision)


_GEMFILE_LOCK = LockFormat(_pairs(r"^    ([\w.-]++) \((\d[^)-]*+)"), manifest="Gemfile")  # less `-x86_64-linux`

ECOSYSTEMS = (
    replace(
        _known(
            "gradle", "gradle gradlew", "*.gradle *.gradle.kts gradle.properties *.versions.toml", "*gradle.lockfile"
        ),
        readers={
            named("*.gradle *.gradle.kts *.versions.toml"): lambda text: starmap(
                Declaration, _GRADLE_ARTIFACT.findall(text)
            )
        },
        locks={
            "gradle.lockfile": LockFormat(
                _pairs(r"^([\w.-]++:[\w.-]++):([^=\s]++)="),
                manifest="build.gradle*",
                catalogs=named("*.versions.toml gradle.properties *.gradle *.gradle.kts"),
                is_per_member=True,
                records_ranges=False,
            )
        },
        generated=(
            Generated(
                "gradle/wrapper/gradle-wrapper.properties", r"gradlew(?:\.bat)?|gradle/wrapper/gradle-wrapper\.jar"
            ),
            *(
                Generated(source, r"gradle/verification-metadata\.xml")
                for source in ("gradle/libs.versions.toml", "build.gradle", "build.gradle.kts")
            ),
        ),
    ),
    replace(
        _known("conda", "conda mamba micromamba", "environment*.yml environment*.yaml", "conda-lock.yml"),
        setup_actions=dict.fromkeys(("conda", "mamba"), ("conda", "")),
    ),
    _known("bazel", "", "MODULE.bazel", "MODULE.bazel.lock"),
    replace(
        _known("dart", "dart flutter", "pubspec.yaml"),
        locks={
            "pubspec.lock": LockFormat(
                _pairs(r'^  (\w++):\n(?:    .*+\n){1,9}?    version: "([^"]++)"'),
                manifest="pubspec.yaml",
                records_ranges=False,
            )
        },
    ),
    _known("deno", "deno", "deno.json deno.jsonc", "deno.lock"),
    replace(
        _known("devcontainer", "", "", ".devcontainer-lock.json"),
        locks={"devcontainer-lock.json": LockFormat(_pairs(r'"([^":]++)[^"]*+": \{\n *+"version": "([^"]++)"'))},
    ),
    replace(
        _known("dotnet", "dotnet", "*.csproj *.fsproj *.vbproj Directory.*.props packages.config global.json"),
        readers={
            named("*proj Directory.*.props packages.config"): lambda text: starmap(
                Declaration, _NUGET_PACKAGE.findall(text)
            )
        },
        locks={
            "packages.lock.json": LockFormat(
                _pairs(r'"([\w.-]++)": \{\n *+"type".*+\n(?: *+"requested".*+\n)? *+"resolved": "([^"]++)"'),
                manifest="*proj",
                catalogs=named("Directory.*.props"),
                is_per_member=True,
                records_ranges=False,
            )
        },
    ),
    replace(
        _known("elixir", "elixir mix", "mix.exs"),
        locks={
            "mix.lock": LockFormat(
                _pairs(r'^  "(\w++)": \{:\w++, [^,]++, "([^"]++)"'), manifest="mix.exs", records_ranges=False
            )
        },
    ),
    replace(
        _known("helm", "", "Chart.yaml"),
        locks={
            "Chart.lock": LockFormat(
                _pairs(r"^- name: (\S++)\n  repository.*+\n  version: (\S++)"),
                manifest="Chart.yaml",
                records_ranges=False,
            )
        },
        generated=(Generated("Chart.yaml", r"charts/[^/]+\.tgz", names_package=True),),
    ),
    replace(
        _known("mise", "", "", "mise.*.lock"),
        locks={"mise.lock": LockFormat(_pairs(r'^\[+tools\."?([^"\]]++)"?\]+\nversion = "([^"]++)"'))},
    ),
    replace(_known("nix", "", ""), locks={"flake.lock": LockFormat(_in_flake_lock)}),
    replace(
        _known("php", "php composer", "composer.json"),
        readers={named("composer.json"): _in_composer_json},
        locks={
            "composer.lock": LockFormat(
                _pairs(r'"name": "([^"]++)",\s*+"version": "([^"]++)"'), manifest="composer.json"
            )
        },
    ),
    _known("pixi", "", "pixi.toml", "pixi.lock"),
    _known("pre-commit", "", ".pre-commit-config.yaml"),
    _known("pypy", "pypy", ""),
    replace(
        _known("ruby", "ruby bundle", "Gemfile *.gemfile *.gemspec gems.rb", "*.gemfile.lock"),
        readers={named("Gemfile *.gemfile gems.rb"): _in_gemfile},
        locks={"Gemfile.lock": _GEMFILE_LOCK, "gems.locked": replace(_GEMFILE_LOCK, manifest="gems.rb")},
        generated=(Generated("Gemfile.lock", r"vendor/cache/.+", names_package=True),),
    ),
    _known("sbt", "", "build.sbt"),
    replace(
        _known("swift", "swift", "Package.swift Podfile"),
        locks={
            "Package.resolved": LockFormat(
                _pairs(r'"(?:identity|package)" ?: "([^"]++)"[^}]*?"version" ?: "([^"]++)"')
            ),
            "Podfile.lock": LockFormat(
                _pairs(r'^  - "?([^\s"]++) \((\d[^)]*+)\)'), manifest="Podfile", records_ranges=False
            ),
        },
    ),
    replace(
        _known("terraform", "", ""),
        locks={
            ".terraform.lock.hcl": LockFormat(
                _pairs(r'^provider "[^/"]++/([^"]++)" \{\n *+version *+= "([^"]++)"'),
                manifest="*.tf",
                records_ranges=False,
            )
        },
    ),
)
