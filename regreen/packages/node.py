"""Node: npm, pnpm and Yarn."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from shlex import quote
from urllib.parse import unquote

from regreen.packages.interface import Convention, Declaration, Ecosystem, Generated, Lock, LockFormat, Versions, named
from regreen.packages.ranges import first_release, version_in_file
from regreen.packages.results import TAP_DIRECTIVE, Result, Status
from regreen.packages.tree import Tree, folder_of, mapping, table_in, upwards

_NAME = re.compile(r"((?:@[\w.-]++/)?[\w.-]++)(?:@[^/@]*+)?$")
_SECTIONS = re.compile(r"dependencies|(?:dev|optional|peer)Dependencies|overrides|resolutions|catalogs?")
_YARN_ALIAS = r'@?[^@\s"]++@npm:(?=@?[^@\s",]++@)'
_YARN_PACKAGE = re.compile(rf'^"?(?:{_YARN_ALIAS})?(@?[^@\s"]++)@[^\n]*+\n  version:? "?(\d[^"\s]*+)', re.MULTILINE)
_PNPM_PACKAGE = re.compile(r"^  '?/?((?:@[^/@\s]++/)?[^/@\s']++)[@/](\d++\.\d++\.[a-zA-Z\d.+-]++)", re.MULTILINE)
_PNPM_ALIAS = re.compile(
    r"^ ++'?([^\s':]++)'?:\n ++specifier: (?!'?npm:).*+\n ++version: '?/?(@?[^@\s:(]++)@\d", re.MULTILINE
)
_YARN_ENTRY = re.compile(r'^"?(@?[^@\s"]++)@([^\n]*+(?:\n  [^\n]*+){0,3})', re.MULTILINE)
_YARN_RESOLUTION = re.compile(r'(?:^npm:|resolution: ")(@?[^@\s",]++)@')
_TARBALL_NAME = re.compile(r"/((?:@[\w.-]++/)?[\w.-]++)/-/")
_CATALOG_SECTION = re.compile(r"^(?:catalogs?|overrides):.*+((?:\n(?:[ #].*+)?)*+)", re.MULTILINE)
_CATALOG_ENTRY = re.compile(r"""^ ++["']?([@\w][^\s"':]*+)["']?: ++["']?([^\n"'#]*[^\s"'#])""", re.MULTILINE)
TARBALL_REGISTRY = re.compile(r"""(https?://[^\s"'@]{1,300}?)(?=/(?:@[\w.-]+(?:/|%2[fF]))?[\w.-]+/-/)""")
_CODE_NAMES = (
    "argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod", "krypton",
    "lithium",
)  # fmt: skip
_UNTIL_LATE_OCTOBER = timedelta(days=300)  # when each year's long-term support begins
_MODERN_YARN_MARK = "\n__metadata:"  # in the lock file of Yarn 2 and later
_PNPM_FOR_LOCK_FORMAT = {"5": "7", "6": "8", "9": "9"}
_LINT_SCRIPT = re.compile(r"lint|(?:(?:types?|format|fmt|prettier)[:-]?)?check(?:[:-](?:types?|format))?")
_LINTERS = {"prettier": "prettier --check .", "eslint": "eslint ."}  # each is run only when it is what was updated
_RUNNERS = {"vitest": "npx vitest run", "jest": "npx jest", "mocha": "npx mocha", "tape": "npx tape 'test/**/*.js'"}
_MARKED_TEST = re.compile(r"\s*([✔✓✖✘﹣]) (.+)")
_DURATION = re.compile(r" \([\d.]{1,20}m?s\)$")


def _in_package_json(table: object) -> Iterator[Declaration]:
    for key, section in mapping(table).items():
        if _SECTIONS.fullmatch(key):
            yield from _entries(section)
        elif key in ("pnpm", "workspaces"):
            yield from _in_package_json(section)


def _entries(section: object, parent: str = "") -> Iterator[Declaration]:
    """An override can nest (`"a": {".": "1.0"}`), or name a path to its package (`a>b`, `**/b`, `b@<2`)."""
    for key, wanted in mapping(section).items():
        name = found[1] if (found := _NAME.search(key[-300:])) and key != "." else parent
        yield from [Declaration(name, wanted)] if isinstance(wanted, str) else _entries(wanted, name)


def _in_catalogs(text: str) -> Iterator[Declaration]:
    for section in _CATALOG_SECTION.findall(text):
        for name, wanted in _CATALOG_ENTRY.findall(section):
            yield from _entries({name: re.sub(r"^&\S+ +", "", wanted)})


def _in_npm_lock(lock: object) -> Iterator[tuple[str, str]]:
    """An alias goes by the package that it installs: its own name may be anyone's on the registry."""
    packages = {at: mapping(entry) for at, entry in mapping(mapping(lock).get("packages")).items()}
    places = [at for at in packages if "node_modules/" in at]
    places.sort(key=lambda at: (at.count("node_modules/"), "name" in packages[at]))
    nested = {} if packages else mapping(mapping(lock).get("dependencies"))  # npm's first format
    for place, entry in [*((place, packages[place]) for place in places), *nested.items()]:
        if isinstance(version := mapping(entry).get("version"), str):
            name = str(mapping(entry).get("name") or place.rpartition("node_modules/")[2])
            yield (alias[1], alias[2]) if (alias := re.fullmatch(r"npm:(.+)@(.+)", version)) else (name, version)
    for entry in nested.values():
        yield from _in_npm_lock(entry)


def _npm_aliases(text: str) -> Iterator[tuple[str, str]]:
    lock = table_in(text)
    packages = mapping(lock.get("packages"))
    own = [(at.partition("node_modules/")[2], each) for at, each in packages.items() if at.count("node_modules/") == 1]
    for name, entry in own if packages else mapping(lock.get("dependencies")).items():
        fields = mapping(entry)
        others = [fields.get("name"), *re.findall(r"^npm:(.+)@", str(fields.get("version")))]
        others += _downloaded(str(fields.get("resolved")))
        yield from ((name, str(other)) for other in others if other and other != name)


def _yarn_aliases(text: str) -> Iterator[tuple[str, str]]:
    for name, entry in _YARN_ENTRY.findall(text):
        yield from ((name, other) for other in (*_YARN_RESOLUTION.findall(entry), *_downloaded(entry)) if other != name)


def _downloaded(text: str) -> list[str]:
    """The package that a registry's address is that of."""
    return _TARBALL_NAME.findall(unquote(text))[:1]


def _with_install_scripts(text: str) -> Iterator[str]:
    for place, entry in mapping(table_in(text).get("packages")).items():
        if "node_modules/" in place and mapping(entry).get("hasInstallScript"):
            yield place.rpartition("node_modules/")[2]


def _built_by_pnpm(text: str) -> Iterator[str]:
    """pnpm 9 no longer says, and earlier ones say so of every optional package."""
    for entry in text.split("\n\n"):
        if "\n    requiresBuild: true" in entry and "\n    optional: true" not in entry:
            yield from (name for name, _ in _PNPM_PACKAGE.findall(entry))


def _npm_lock(lock: Lock, _hold: Versions, install: str) -> str:
    options = ["--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund"]
    options += [f"--lockfile-version={number}" for number in re.findall(r'"lockfileVersion": (\d)', lock.text)[:1]]
    options += ["--legacy-peer-deps"] if "--legacy-peer-deps" in install else []
    options += [] if TARBALL_REGISTRY.search(lock.text) else ["--omit-lockfile-registry-resolved"]
    # npm takes the old lock's peers for a conflict when two packages move together. A real one still fails the install.
    return "npm install {0} || npm install {0} --force".format(" ".join(options))


def _yarn_lock(lock: Lock, _hold: Versions, _install: str) -> str:
    if _MODERN_YARN_MARK in lock.text:
        return "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile"
    return "yarn install --ignore-scripts --ignore-engines --non-interactive"


def _yarn_ranges(text: str, manifests: Iterable[str], hold: Versions) -> str:
    """Yarn files each package under the range that asked for it, so a held version is filed under the real ranges."""
    for declaration in {found for manifest in manifests for found in _in_package_json(table_in(manifest))}:
        name, wanted = declaration.name, declaration.wanted.replace("\\", "")
        if (version := hold.get(name)) and version != wanted:
            modern, classic = re.escape(f"{name}@npm:{version}"), re.escape(f"{name}@{version}")
            text = re.sub(rf'(?m)(^"|, ){modern}(?=,|":)', rf"\g<0>, {name}@npm:{wanted}", text)
            text = re.sub(rf'(?m)(^|, )"?{classic}"?(?=,|:)', rf'\g<0>, "{name}@{wanted}"', text)
    return text


def with_usual_registry(before: str, after: str) -> str:
    known = Counter(TARBALL_REGISTRY.findall(before))
    usual = max(known, key=known.__getitem__, default=None)
    return TARBALL_REGISTRY.sub(lambda found: usual if usual and found[0] not in known else found[0], after)


def _is_workspace(tree: Tree, folder: str) -> bool:
    return tree.has(folder, "pnpm-workspace.yaml") or "workspaces" in tree.table(folder, "package.json")


def lock_folder(tree: Tree, folder: str, *names: str) -> str | None:
    """Where one of these lock files governs the project: in its own folder, or at its workspace's root."""
    places = (place for place in upwards(folder) if place == folder or _is_workspace(tree, place))
    return next((place for place in places if tree.has(place, *names)), None)


def _convention(tree: Tree, folder: str, _changed: Sequence[str], updated: Collection[str]) -> Convention:
    root = lock_folder(tree, folder, *ECOSYSTEM.locks) or folder
    is_modern_yarn = not (_pins(tree, root)["yarn"] or "1.").startswith("1.")
    installs = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "npm-shrinkwrap.json": "npm ci",
        "yarn.lock": "yarn install --immutable" if is_modern_yarn else "yarn install --frozen-lockfile",
    }
    install = next((command for lock, command in installs.items() if tree.has(root, lock)), "npm install")
    return by_scripts(tree, folder, updated, root=root, install=install, test=f"{install.split()[0]} test")


def by_scripts(
    tree: Tree,
    folder: str,
    updated: Collection[str],
    *,
    root: str,
    install: str,
    test: str,
    runner: str = "node --test",
) -> Convention:
    """`test` runs the script of that name. `runner` serves a project that has none, and declares no test runner."""
    run = f"{install.split()[0]} run"
    lint = [f"{run} {name}" for name in tree.table(folder, "package.json", "scripts") if _LINT_SCRIPT.fullmatch(name)]
    lint += [f"npx {command}" for name, command in _LINTERS.items() if name in updated]
    for place in (folder, root):
        scripts = tree.table(place, "package.json", "scripts")
        if "no test specified" not in str(scripts.get("test", "no test specified")):
            # A package whose entry point is not committed has to be built before its tests can load it.
            entry = str(tree.table(place, "package.json").get("main", ""))
            is_built = "build" in scripts and entry and not tree.has(place, entry, f"{entry}.js", f"{entry}/index.js")
            tests = [f"{run} build", test] if is_built else [test]
            return Convention([install], tests, lint, install_in=root, test_in=place)
    declared = tree.table(folder, "package.json", "devDependencies")
    runner = next((command for name, command in _RUNNERS.items() if name in declared), runner)
    return Convention([install], [runner], lint, install_in=root)


def _pins(tree: Tree, folder: str) -> Versions:
    pnpm_format = re.match(r"lockfileVersion: '?(\d)", tree.text(folder, "pnpm-lock.yaml"))
    manager = re.match(r"(pnpm|yarn)@([\d.]+)", str(tree.table(folder, "package.json").get("packageManager")))
    named_versions = (version_in_file(tree.text(folder, name), "node") for name in (".nvmrc", ".node-version"))
    volta, engines = (tree.table(folder, "package.json", key).get("node") for key in ("volta", "engines"))
    oldest = first_release(str(engines)[:100])
    return {
        "node": next(filter(None, named_versions), "") or str(volta or (f">={oldest}" if oldest else ""))[:100],
        "pnpm": _PNPM_FOR_LOCK_FORMAT.get(pnpm_format[1], "") if pnpm_format else "",
        "yarn": "4" if _MODERN_YARN_MARK in tree.text(folder, "yarn.lock") else "",
    } | ({manager[1]: manager[2]} if manager else {})


def release_behind(alias: str, day: date) -> str:
    """The major release that nvm's and setup-node's `lts/...` names on that day; anything else stays as it is."""
    name = alias.lower().removeprefix("lts/")
    year = (day - _UNTIL_LATE_OCTOBER).year
    history = [*range(4, 28, 2), *range(27, year - 1_999)][: max(year - 2_014, 1)]  # from 27 on, each is one
    if name in _CODE_NAMES:
        return str(4 + 2 * _CODE_NAMES.index(name))
    if name != alias.lower() and (back := re.fullmatch(r"\*|-(\d)", name)):
        return str(history[max(len(history) - 1 - int(back[1] or 0), 0)])
    return f">={history[-1]}" if name in ("lts", "latest", "current", "node") else alias


def install_tool(name: str, version: str, node: str, folder: str) -> str:
    if name == "yarn":  # its later generations are published under another name
        is_classic = version.partition(".")[0] in ("", "0", "1")
        name, version = ("yarn", version or "1") if is_classic else ("@yarnpkg/cli-dist", version)
    install = shlex.join(["npm", "install", "--global", f"--prefix={folder}", "--no-audit", f"{name}@{version or '*'}"])
    return f"PATH={quote(folder_of(node))}:$PATH {install}"


def _marked(lines: list[str]) -> list[Result]:
    """The check marks of `node --test` and AVA. Without their totals, a mark could be any tool's."""
    if not any(re.match(r"ℹ tests \d|\s*\d+ tests? (?:passed|failed)", line) for line in lines):  # noqa: RUF001
        return []
    results = []
    for test in filter(None, map(_MARKED_TEST.match, lines)):
        if test[2] == "failing tests:":  # from here on they are repeated
            break
        name, *directive = TAP_DIRECTIVE.split(test[2], maxsplit=1)
        status = Status.SKIPPED if directive or test[1] == "﹣" else Status.PASSED if test[1] in "✔✓" else Status.FAILED
        results.append(Result(_DURATION.sub("", name.strip()), status))
    return results


_NPM_LOCK = LockFormat(
    lambda text: _in_npm_lock(json.loads(text)),
    _npm_lock,
    holds_by_manifest=True,
    resolves_conflicts=lambda text: _MODERN_YARN_MARK not in text,
    without_mirror=with_usual_registry,
    manifest="package.json",
    install_scripts=_with_install_scripts,
    aliases=_npm_aliases,
    age_limit="npm_config_before={date}",
)
_PNPM_COMMAND = "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"
ECOSYSTEM: Ecosystem = Ecosystem(
    name="node",
    manifests=named("package.json pnpm-workspace.yaml"),
    readers={
        named("package.json"): lambda text: _in_package_json(json.loads(text)),
        named("pnpm-workspace.yaml .yarnrc.yml"): _in_catalogs,
    },
    locks={
        "package-lock.json": _NPM_LOCK,
        "npm-shrinkwrap.json": _NPM_LOCK,
        "pnpm-lock.yaml": replace(
            _NPM_LOCK,
            read=_PNPM_PACKAGE.findall,
            regenerate=lambda *_: _PNPM_COMMAND,
            install_scripts=_built_by_pnpm,
            aliases=_PNPM_ALIAS.findall,
            catalogs=named("pnpm-workspace.yaml"),
            age_limit="npm_config_minimum_release_age={minutes} pnpm_config_minimum_release_age={minutes}",
        ),
        "yarn.lock": replace(
            _NPM_LOCK,
            read=_YARN_PACKAGE.findall,
            regenerate=_yarn_lock,
            after_holding=_yarn_ranges,
            aliases=_yarn_aliases,
            catalogs=named(".yarnrc.yml"),
            age_limit="YARN_NPM_MINIMAL_AGE_GATE={minutes}",
        ),
    },
    installer_config=named(".npmrc .npmrc.yml .yarnrc .yarnrc.yml .pnpmfile.cjs"),
    generated=(
        Generated("yarn.lock", r"\.pnp\.(?:c?js|loader\.mjs|data\.json)|\.yarn/(?:install-state\.gz|cache/[^/]+\.zip)"),
        Generated("yarn.lock", r"[^/]*(?:offline|mirror|cache)[^/]*/[^/]+\.tgz", names_package=True),
        Generated(".yarnrc.yml", r"\.yarn/releases/yarn-[^/]+\.c?js"),
        Generated("package-lock.json", r"node_modules/\.package-lock\.json"),
        Generated("package-lock.json", r"node_modules/.+", names_package=True),
    ),
    out_of_step=r"package-lock\.json.{0,60} are in sync|Invalid: lock file's|Missing: \S+ from lock file"
    r"|ERR_PNPM_(?:OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|LOCKFILE_MISSING_DEPENDENCY)"
    r"|lockfile would have been modified|Lockfile does not contain pattern|doesn't seem to be present in your lockfile",
    project_files=("package.json",),
    related_files=named("pnpm-workspace.yaml"),
    is_workspace=_is_workspace,
    convention=_convention,
    programs=("node", "npm", "npx"),
    conda_packages={"node": "nodejs"},
    tools=("pnpm", "yarn"),
    install_tool=install_tool,
    setup_actions={"setup-node": ("node", "node-version"), "pnpm/action-setup": ("pnpm", "version")},
    version_command=r"\bnvm (?:install|use) (?:--\w+ )?[\"']?v?(\d+)",
    pins=_pins,
    release_parts=1,
    reach=4,
    env={
        **dict.fromkeys(("npm_config_audit", "npm_config_fund", "npm_config_update_notifier"), "false"),
        "YARN_ENABLE_TELEMETRY": "0",
        "YARN_NODE_LINKER": "node-modules",  # Plug'n'Play's archives would hide packages from the model and the gates
        "HUSKY": "0",  # nothing is committed here
    },
    read_log=_marked,
    lists_releases="sh -c 'npm view --json --workspaces=false -- \"$0\" versions'",
)
