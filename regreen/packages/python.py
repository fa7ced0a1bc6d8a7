"""Python: pip, uv, Poetry, PDM, Pipenv and tox."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from shlex import quote
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from regreen.packages.interface import Convention, Declaration, Ecosystem, Lock, LockFormat, Versions, named
from regreen.packages.ranges import version_in_file
from regreen.packages.tree import Tree, folder_of, join, mapping, upwards

_REQUIREMENTS_FOLDER = r"(?:^|/)(?:[\w.]+[-_])?(?:requirements|constraints|reqs)(?:\.d)?/.*\.(?:txt|in)$"
_REQUIREMENTS = "*requirements*.txt *requirements*.in *requirements*.pip *constraints*.txt *constraints*.in"
_ANY_REQUIREMENTS = f"{named(f'{_REQUIREMENTS} *requirements*.lock *constraints*.lock')}|{_REQUIREMENTS_FOLDER}"
_RELATED = r"(?:^|/)(?:Pipfile|tox\.ini)$|(?:requirements|constraints).*\.(?:txt|in)$"
_COMPARED_VERSION = re.compile(r"(?<=[<>=])[ \t]*+v?\d[\w.*+!-]*+")
_QUOTED = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'""")
_INI_PREFIX = re.compile(r"^(?:[\w.-]++[ \t]*+=(?!=)|[ \t]++[\w,{}!-]++:)", re.MULTILINE)  # a key, or tox's `py311:`
_TOML_LISTS = ("dependencies", "dev-dependencies", "constraint-dependencies", "override-dependencies", "requires")
_TOML_GROUPS = ("optional-dependencies", "dependency-groups")
_TOML_TABLES = ("dependencies", "dev-dependencies", "build-dependencies", "packages", "dev-packages")
# Lock files are written by programs and can run to megabytes, so a pattern reads them as well as a parser, and faster.
TOML_PACKAGE = re.compile(r'^\[\[packages?\]\]\nname = "([^"\n]++)"\nversion = "([^"\n]++)"', re.MULTILINE)
_COMPILED_BY = re.compile(r"\A(?:#.*\n){0,8}?# +((?:pip-compile|uv pip compile)\b.*)")
_NAMES_ITS_OUTPUT = re.compile(r" (?:-o|--output-file)")
_UV_REGISTRY = re.compile(r'registry = "([^"]+)"')
_INSTALLS = {  # the install command, and the prefix that runs a command in its environment
    "uv.lock": ("uv sync --locked --all-extras || uv sync --locked", "uv run --no-sync"),
    "poetry.lock": ("poetry install --all-extras", "poetry run"),
    "pdm.lock": ("pdm install --check -G :all", "pdm run"),
    "Pipfile.lock": ("pipenv install --deploy --dev", "pipenv run"),
}
_USUAL_REQUIREMENTS = re.compile(
    r"(?:(?:tests?|testing|dev|ci)[-_/])?requirements(?:[-_./](?:base|common|main|tests?|testing|dev|ci))?\.txt"
)
# Packages whose module cannot be told from their name.
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "opencv-python": "cv2",
    "pillow": "pil",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "setuptools": "pkg_resources",
}
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_NAMES_PYTEST = re.compile(r"""(?:^|["'])pytest(?![\w.-])""", re.MULTILINE | re.IGNORECASE)
_LINTERS = {  # each is run only when it is itself what was updated
    "black": ("black --check .",),
    "ruff": ("ruff check .", "ruff format --check ."),
    "isort": ("isort --check-only .",),
    "flake8": ("flake8",),
    "mypy": ("mypy .",),
}


def is_requirements_file(path: str) -> bool:
    return bool(re.search(_ANY_REQUIREMENTS, path))


def likely_modules(package: str) -> set[str]:
    bare = re.sub(r"^python-|^py(?=yaml|jwt|openssl|nacl|zmq|serial|github)|-python$|-binary$", "", package)
    return {bare, bare.replace("-", "_"), _MODULES.get(package, bare)}


def _requirements(lines: Iterable[object]) -> Iterator[Declaration]:
    """The range is kept as written, so that an edit can find it. Old installers take any version, such as `>=1.*`."""
    for line in (re.split(r"[#\\]|\s--", line)[0].strip() for line in lines if isinstance(line, str)):
        with suppress(InvalidRequirement, RecursionError):
            if not (found := Requirement(_COMPARED_VERSION.sub("0.0", line))).url:
                wanted = re.sub(r"^[^<>=!~]*", "", line.partition(";")[0]).rstrip(" \t),")
                yield Declaration(found.name, wanted, found.marker is not None)


def _with_a_range(words: Iterable[str]) -> Iterator[Declaration]:
    """In a script or an INI file, any word could pass for a bare name."""
    return (found for found in _requirements(words) if found.wanted)


def declared_in_toml(table: dict[str, Any]) -> Iterator[Declaration]:
    for key, value in table.items():
        if isinstance(value, list) and key in _TOML_LISTS:
            yield from _requirements(value)
        elif isinstance(value, dict) and key in _TOML_GROUPS:
            yield from (found for group in value.values() if isinstance(group, list) for found in _requirements(group))
        elif isinstance(value, dict) and key in _TOML_TABLES:
            yield from (found for name, entry in value.items() if name != "python" for found in _entry(name, entry))
        elif isinstance(value, dict):
            yield from declared_in_toml(value)


def _entry(name: str, entry: object) -> list[Declaration]:
    """`"^1.2"`, `{version = "^1.2"}` or a list of those. PDM keeps lists of requirements in such a table."""
    if isinstance(entry, list):
        tables = (table for table in entry if isinstance(table, dict))
        return [*_requirements(entry), *(found for table in tables for found in _entry(name, table))]
    wanted = entry.get("version") if isinstance(entry, dict) else entry
    return [Declaration(name, wanted)] if isinstance(wanted, str) else []


def _in_pipfile_lock(text: str) -> Iterator[tuple[str, str]]:
    for section in map(mapping(json.loads(text)).get, ("default", "develop")):
        for name, entry in mapping(section).items():
            if isinstance(version := mapping(entry).get("version"), str):
                yield name, version.removeprefix("==")


def _for_each_pin(hold: Versions, option: str = "") -> str:
    return "".join(f" {option}{quote(f'{name}=={version}')}" for name, version in hold.items())


def _uv_lock(_lock: Lock, hold: Versions, _install: str) -> str:
    return f"env -u UV_FROZEN -u UV_LOCKED uv lock{_for_each_pin(hold, '--upgrade-package ')}"


def _poetry_lock(_lock: Lock, hold: Versions, _install: str) -> str:
    """Poetry 1 upgrades everything unless told not to, and Poetry 2 refuses the flag."""
    unmoved = "poetry lock $(poetry lock --help | grep -om1 -e --no-update)"
    return f"poetry add --lock{_for_each_pin(hold)}" if hold else unmoved


def _pdm_lock(_lock: Lock, hold: Versions, _install: str) -> str:
    return f"pdm add --no-sync{_for_each_pin(hold)}" if hold else "pdm lock --update-reuse"


def _unless_another_index(before: str, after: str) -> str | None:
    known = set(_UV_REGISTRY.findall(before))
    return None if known and set(_UV_REGISTRY.findall(after)) - known else after


def compile_command(path: str, text: str) -> str:
    """The command in the header of a requirements file that a tool wrote; empty for any other file."""
    found = _COMPILED_BY.match(text.replace("\r\n", "\n")) if is_requirements_file(path) else None
    return found[1].strip() if found else ""


def _compile_again(lock: Lock, hold: Versions, _install: str) -> str:
    command = compile_command(lock.path, lock.text)
    output = quote(posixpath.relpath(lock.path, lock.directory))
    options = "" if _NAMES_ITS_OUTPUT.search(command) else f" --output-file {output}"
    upgrades = _for_each_pin(hold, "--upgrade-package ")
    if command.startswith("uv"):
        return f"UV_CUSTOM_COMPILE_COMMAND={quote(command)} {command}{options} --quiet{upgrades}"
    options += "" if "\n--index-url" in lock.text else " --no-emit-index-url --no-emit-trusted-host"
    runner = 'uv tool run --python "$(command -v python)" --from pip-tools'
    return f"CUSTOM_COMPILE_COMMAND={quote(command)} {runner} {command}{options} --quiet{upgrades}"


def _convention(tree: Tree, folder: str, changed: Sequence[str], updated: Collection[str]) -> Convention:
    linters = [command for name, commands in _LINTERS.items() if name in updated for command in commands]
    touched = [path for path in changed if path.endswith(".txt") and re.search(_RELATED, path) and path in tree.paths]
    touched = [path.removeprefix(f"{folder}/") for path in touched if folder in upwards(folder_of(path))]
    test = _test_command(tree, folder)
    for lock, (install, prefix) in _INSTALLS.items():
        if not touched and (places := [place for place in upwards(folder) if tree.has(place, lock)]):
            has_pytest = _NAMES_PYTEST.search(tree.text(places[0], lock))
            runner = test if has_pytest or "pytest" not in test else _unittest(tree, folder)
            return Convention([install], [f"{prefix} {runner}"], [f"{prefix} {command}" for command in linters])
    tox = tree.text(folder, "tox.ini")
    if "[testenv]" in tox and all(path in tox for path in touched):
        return Convention([], ["tox -e py"])
    has_sources = any(path.endswith(".py") for path in tree.under(join(folder, "src")))
    runner = f"PYTHONPATH=src {test}" if has_sources and not tree.has(folder, "src/__init__.py") else test
    required, guesses = _pip(tree, folder, touched, test)
    return Convention(required, [runner], linters, guesses)


def _pip(tree: Tree, folder: str, touched: list[str], test: str) -> tuple[list[str], list[str]]:
    """The files that the update touched must install. The rest are guesses: they may fail, but keep its pins."""
    usual = [path for path in tree.under(folder) if _USUAL_REQUIREMENTS.fullmatch(path) and path not in touched]
    is_complete = any(_NAMES_PYTEST.search(tree.text(folder, path)) for path in touched)
    pins = "".join(f" -r {quote(path)}" for path in touched)
    guesses = [f"pip install -r {quote(path)}{pins}" for path in usual if not is_complete or path == "requirements.txt"]
    if "pytest" in test and not is_complete:
        guesses.append(f"pip install pytest{pins}" + " || pip install pytest" * bool(pins))  # hashes admit nothing else
    required = [f"pip install{pins}"] if pins else []
    if _is_package(tree, folder):
        project = f"pip install -e {'.' if is_complete else _with_test_extras(tree, folder)}{pins}"
        if pins:
            guesses.append(f"{project} || pip install --no-deps -e .")
        else:
            required.append(project)
    groups = [name for name in _TEST_EXTRAS if name in tree.table(folder, "pyproject.toml", "dependency-groups")]
    guesses += [f"uv pip install --group {name}{pins}" for name in groups[:1] if not is_complete]
    return required, guesses


def _is_package(tree: Tree, folder: str) -> bool:
    tables = tree.table(folder, "pyproject.toml")
    return tree.has(folder, "setup.py") or "project" in tables or "build-system" in tables


def _with_test_extras(tree: Tree, folder: str) -> str:
    declared = tree.table(folder, "pyproject.toml", "project", "optional-dependencies")
    legacy = tree.text(folder, "setup.py") + tree.text(folder, "setup.cfg")
    extras = [
        name for name in _TEST_EXTRAS if name in declared or re.search(rf"""["']{name}["']:|\n{name} =""", legacy)
    ]
    return f"'.[{extras[0]}]'" if extras else "."


def _python_tests(tree: Tree, folder: str) -> list[str]:
    return [path for path in tree.under(folder) if re.search(r"(?:^|/)(?:test\w*|\w+_tests?)\.py$", path)]


def _test_command(tree: Tree, folder: str) -> str:
    settings = f"{_RELATED}|{named('pyproject.toml setup.py setup.cfg pytest.ini ' + ' '.join(_INSTALLS))}"
    texts = (tree.text(folder, path) for path in tree.under(folder) if re.search(settings, path))
    if tree.has(folder, "manage.py") and not any("pytest" in text for text in texts):
        return "python manage.py test"
    files = _python_tests(tree, folder)
    is_collected = any(posixpath.basename(path).startswith("test_") or path.endswith("_test.py") for path in files)
    # A test module that needs some optional package must not stop the others from running.
    return " ".join(["python -m pytest --continue-on-collection-errors", *([] if is_collected else map(quote, files))])


def _unittest(tree: Tree, folder: str) -> str:
    is_loose = tree.under(join(folder, "tests")) and not tree.has(folder, "tests/__init__.py")
    return "python -m unittest discover" + (" -s tests" if is_loose else "")


def _is_root(tree: Tree, folder: str) -> bool:
    """A requirements file may lie in a folder below its project, or be the only sign of one."""
    is_side_folder = re.fullmatch(r"requirements.*|tests?|ci|docs?|\..+", posixpath.basename(folder))
    is_marked = tree.has(folder, "Pipfile", "tox.ini", "manage.py", "pytest.ini")
    return is_marked or bool(not is_side_folder and _python_tests(tree, folder))


def _pins(tree: Tree, folder: str) -> Versions:
    locked_by = re.match(r"#.{0,60} by Poetry (\d+\.\d+)", tree.text(folder, "poetry.lock"))
    # The last Poetry 1 reads the lock files of all before it, which find no packages on some mirrors.
    poetry = re.sub(r"^1\.\d+", "1.8", locked_by[1]) if locked_by else ""
    python = version_in_file(tree.text(folder, ".python-version"), "python") or _required_python(tree, folder)
    return {"python": python, "poetry": poetry}


def _required_python(tree: Tree, folder: str) -> str:
    standard = tree.table(folder, "pyproject.toml", "project").get("requires-python")
    poetrys = tree.table(folder, "pyproject.toml", "tool", "poetry", "dependencies").get("python")
    written = str(standard or poetrys or "").replace(" ", "").replace("^", ">=")[:100]
    return written if re.match(r"[<>~=]+\d", written) else ""


def _install_tool(name: str, version: str, python: str, folder: str) -> str:
    install = ["env", f"UV_TOOL_DIR={folder}", f"UV_TOOL_BIN_DIR={folder}/bin", "uv", "tool", "install"]
    return shlex.join([*install, "--compile-bytecode", "--python", python, f"{name}=={version}.*" if version else name])


COMPILED_REQUIREMENTS = LockFormat(regenerate=_compile_again)
ECOSYSTEM = Ecosystem(
    name="python",
    manifests=f"{named(f'pyproject.toml setup.py setup.cfg Pipfile {_REQUIREMENTS}')}|{_REQUIREMENTS_FOLDER}",
    readers={
        _ANY_REQUIREMENTS: lambda text: _requirements(text.split("\n")),
        named("pyproject.toml Pipfile"): lambda text: declared_in_toml(tomllib.loads(text)),
        named("setup.py"): lambda text: _with_a_range(map("".join, _QUOTED.findall(text))),
        named("setup.cfg tox.ini"): lambda text: _with_a_range(_INI_PREFIX.sub("", text).split("\n")),
    },
    locks={
        "uv.lock": LockFormat(
            TOML_PACKAGE.findall, _uv_lock, without_mirror=_unless_another_index, manifest="pyproject.toml"
        ),
        "poetry.lock": LockFormat(TOML_PACKAGE.findall, _poetry_lock, manifest="pyproject.toml"),
        "pdm.lock": LockFormat(TOML_PACKAGE.findall, _pdm_lock, manifest="pyproject.toml"),
        "pylock.toml": LockFormat(TOML_PACKAGE.findall),
        "Pipfile.lock": LockFormat(_in_pipfile_lock, manifest="Pipfile"),
    },
    installer_config=named("pip.conf pip.ini uv.toml poetry.toml"),
    unread_locks=named("pylock.*.toml requirements*.lock"),
    out_of_step=r"changed significantly since poetry\.lock|poetry\.lock is not (?:consistent|up to date)"
    r"|Lockfile (?:hash doesn't match|does not satisfy)",
    project_files=("pyproject.toml", "setup.py", "setup.cfg"),
    related_files=_RELATED,
    is_root=_is_root,
    is_workspace=lambda tree, folder: "[tool.uv.workspace]" in tree.text(folder, "pyproject.toml"),
    convention=_convention,
    programs=("python", "pip", "pytest", "uv", "uvx"),
    conda_packages={"python": "python"},
    tools=("poetry", "tox", "nox", "hatch", "pdm", "pipenv", "pipx"),
    install_tool=_install_tool,
    setup_actions=dict.fromkeys(("setup-python", "setup-uv", "setup-pdm"), ("python", "python-version"))
    | dict.fromkeys(("setup-poetry", "actions-poetry"), ("poetry", "poetry-version"))
    | {"install-poetry": ("poetry", "version"), "pypa/hatch": ("hatch", "version"), "wntrblm/nox": ("nox", "")},
    version_command=r"(?:uv python (?:install|pin) |--python[ =]|\buvx? (?:\w+ )?-p )[\"']?(3\.\d+)",
    pins=_pins,
    release_parts=2,
    reach=2,
    env={
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INPUT": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_LINK_MODE": "copy",  # through a hard link, an edit to an installed file would change the cache
        "POETRY_KEYRING_ENABLED": "false",
    },
    lists_releases="uv --no-config --quiet tool run pip index versions",
)
