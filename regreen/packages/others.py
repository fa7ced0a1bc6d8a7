"""The ecosystems whose files and programs Regreen recognises, but which it never runs."""

import re
from dataclasses import replace
from itertools import starmap

from regreen.packages.interface import Declaration, Ecosystem, named

_GRADLE_ARTIFACT = re.compile(r"""["']([\w.-]++:[\w.-]++):(\d[\w.+-]*+)["':@]""")


def _known(name: str, programs: str, manifests: str, locks: str = "") -> Ecosystem:
    return Ecosystem(name=name, programs=tuple(programs.split()), manifests=named(manifests), unread_locks=named(locks))


ECOSYSTEMS = (
    replace(
        _known(
            "gradle", "gradle gradlew", "*.gradle *.gradle.kts gradle.properties *.versions.toml", "*gradle.lockfile"
        ),
        readers={named("*.gradle *.gradle.kts"): lambda text: starmap(Declaration, _GRADLE_ARTIFACT.findall(text))},
    ),
    replace(
        _known("conda", "conda mamba micromamba", "environment*.yml environment*.yaml", "conda-lock.yml"),
        setup_actions=dict.fromkeys(("conda", "mamba"), ("conda", "")),
    ),
    _known("dart", "dart flutter", "pubspec.yaml", "pubspec.lock"),
    _known("deno", "deno", "deno.json deno.jsonc", "deno.lock"),
    _known(
        "dotnet",
        "dotnet",
        "*.csproj *.fsproj *.vbproj Directory.*.props packages.config global.json",
        "packages.lock.json",
    ),
    _known("elixir", "elixir mix", "mix.exs", "mix.lock"),
    _known("helm", "", "Chart.yaml", "Chart.lock"),
    _known("nix", "", "", "flake.lock"),
    _known("php", "php composer", "composer.json", "composer.lock"),
    _known("pixi", "", "pixi.toml", "pixi.lock"),
    _known("pre-commit", "", ".pre-commit-config.yaml"),
    _known("pypy", "pypy", ""),
    _known("ruby", "ruby bundle", "Gemfile *.gemfile *.gemspec gems.rb", "Gemfile.lock *.gemfile.lock gems.locked"),
    _known("sbt", "", "build.sbt"),
    _known("swift", "swift", "Package.swift Podfile", "Package.resolved Podfile.lock"),
    _known("terraform", "", "", ".terraform.lock.hcl"),
)
