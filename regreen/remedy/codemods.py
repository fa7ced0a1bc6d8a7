"""The codemods that upstream's migration guides name. One row of `CODEMODS` adds another."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from regreen.packages.interface import package_key
from regreen.packages.ranges import first_release, lowest_named
from regreen.packages.updates import Update

# npm chooses the tools' own dependencies from what was published by then.
_PUBLISHED_BEFORE = "2026-12-13"
_PYTHON_FILES = r"\.pyi?$"


@dataclass(frozen=True, kw_only=True)
class Codemod:
    name: str
    ecosystem: str
    packages: tuple[str, ...]  # whose update it serves
    releases: tuple[str, ...] = ()  # of which the update must pass one; with none, any minor release will do
    tools: tuple[str, ...]  # pinned
    files: str  # a pattern for the paths that it is given
    command: str  # runs in a folder with copies of those. $MAJOR and $MINOR are the new version's, $TOOLS the tools'
    modernises: bool = False  # it also rewrites what still works, so its edits have to be chosen
    needs: Mapping[str, str] = field(default_factory=dict)  # npm packages that its output may import, with ranges


_JEST_RULE = """\
module.exports = [{
  files: ["**/*.{js,cjs,mjs,jsx,ts,cts,mts,tsx}"],
  languageOptions: { parser: require("@typescript-eslint/parser") },
  plugins: { jest: require("eslint-plugin-jest") },
  rules: { "jest/no-alias-methods": "error" },
}];"""
_NUMPY = Codemod(
    name="Ruff's rule NPY201",
    ecosystem="python",
    packages=("numpy",),
    releases=("2",),
    tools=("ruff==0.17.8",),
    files=_PYTHON_FILES,
    command="ruff check --isolated --no-cache --fix-only --select NPY201 .",
)
_REACT = Codemod(
    name="types-react-codemod's preset-19",
    ecosystem="node",
    packages=("@types/react",),
    releases=("19",),
    tools=("types-react-codemod@3.5.3",),
    files=r"\.tsx?$",
    command="types-react-codemod preset-19 --yes .",
    modernises=True,
)
CODEMODS = (
    replace(_NUMPY, name="Ruff's rule NPY001", releases=("1.24",), command=_NUMPY.command.replace("201", "001")),
    _NUMPY,
    Codemod(
        name="django-upgrade",
        ecosystem="python",
        packages=("django",),
        tools=("django-upgrade==1.33.0", "tokenize-rt==6.2.0"),
        files=r"\.py$",
        command='find . -type f -exec django-upgrade --exit-zero-even-if-changed --target-version "$MAJOR.$MINOR" {} +',
        modernises=True,
    ),
    Codemod(
        name="bump-pydantic",
        ecosystem="python",
        packages=("pydantic",),
        releases=("2",),
        tools=("bump-pydantic==0.8.0", "libcst==1.8.6", "typer==0.15.4", "click==8.1.8", "rich==14.2.0"),
        files=r"\.py$",
        # The rules that are off rewrite what pydantic 2 still accepts, or only leave a note.
        command='bump-pydantic --log-file "$TOOLS/log" --disable=BP00{5,7,8,9} .',
    ),
    replace(
        _REACT,
        name="types-react-codemod's preset-18",
        releases=("18",),
        command="types-react-codemod preset-18 --yes . && types-react-codemod implicit-children .",
    ),
    _REACT,
    Codemod(
        name="eslint-plugin-jest's rule no-alias-methods",
        ecosystem="node",
        packages=("jest", "@types/jest", "@jest/globals", "expect"),
        releases=("30",),
        tools=("eslint-plugin-jest@29.17.5", "eslint@9.39.5", "@typescript-eslint/parser@8.75.0", "typescript@5.9.3"),
        files=r"\.[cm]?[jt]sx?$",
        command=f"""echo {shlex.quote(_JEST_RULE)} >"$TOOLS/rule.cjs" &&
            eslint --config "$TOOLS/rule.cjs" --no-inline-config --fix .""",
    ),
    Codemod(
        name="@eslint/migrate-config",
        ecosystem="node",
        packages=("eslint",),
        releases=("9", "10"),
        tools=("@eslint/migrate-config@3.0.3",),
        files=r"(?:^|/)(?:\.eslintrc(?:\.\w+)?|\.eslintignore|eslint\.config\.\w+)$",
        # It cannot join several files, and would overwrite a flat one.
        command="""old=$(find . -name '.eslintrc*') && test -f "$old" && ! find . -name 'eslint.config.*' | grep -q . &&
            eslint-migrate-config "$old" --target-version "$MAJOR" && rm -f "$old" "${old%/*}/.eslintignore" """,
        needs={"@eslint/js": "^$MAJOR", "@eslint/eslintrc": "^3.3.1", "@eslint/compat": "^2.0.0", "globals": "^16.0.0"},
    ),
)


def codemods_for(updates: Iterable[Update], installed: Mapping[str, str]) -> list[tuple[Codemod, Version]]:
    """Each with the version that it is to migrate to. `installed` has that where an update names only a range."""
    steps = {
        package_key(each.name): (lowest_named(each.old), first_release(installed.get(each.name) or each.new))
        for each in updates
    }
    found = []
    for codemod in CODEMODS:
        known = (steps[name] for name in codemod.packages if name in steps)
        targets = [new for old, new in known if new and _passes(codemod.releases, old or Version("0"), new)]
        found += [(codemod, target) for target in targets[:1]]
    return found


def _passes(releases: tuple[str, ...], old: Version, new: Version) -> bool:
    return any(old < Version(release) <= new for release in releases or (f"{new.major}.{new.minor}",))


def script_for(codemod: Codemod, version: Version, tools: str, copies: str) -> str:
    """The tools are installed apart from the project, with none of its settings and none of their install scripts."""
    pins = shlex.join(codemod.tools)
    install = {
        "python": f"uv --no-config -q venv --python '>=3.10' . && uv --no-config -q pip install --no-build -p . {pins}",
        "node": f"npm install --prefix . --ignore-scripts --before {_PUBLISHED_BEFORE} {pins}",
    }[codemod.ecosystem]
    return (
        f"MAJOR={version.major} MINOR={version.minor} TOOLS={shlex.quote(tools)}; unset PYTHONPATH NODE_OPTIONS\n"
        'PATH="$TOOLS/bin:$TOOLS/node_modules/.bin:$PATH"\n'
        f'mkdir "$TOOLS" && cd "$TOOLS" && {install} && cd {shlex.quote(copies)} && {codemod.command}'
    )


def needed_by(codemod: Codemod, version: Version, output: str, declared: Iterable[str]) -> dict[str, str]:
    imported = set(re.findall(r"""["']([@\w/.-]+)["']""", output)).difference(declared)
    return {
        name: wanted.replace("$MAJOR", str(version.major)) for name, wanted in codemod.needs.items() if name in imported
    }
