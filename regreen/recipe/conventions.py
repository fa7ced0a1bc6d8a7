"""How a project is usually installed and checked, for when no workflow file says."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from shlex import quote

from regreen.packages.files import name_of
from regreen.packages.tree import Tree, folder_of, join, upwards
from regreen.recipe.toolchains import ECOSYSTEM_FILES, pinned_in
from regreen.records.messages import Step

_ROOT_FILES = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "manage.py", "pytest.ini"),
    "node": ("package.json",),
    "go": ("go.mod",),
    "cargo": ("Cargo.toml",),
    "mvn": ("pom.xml",),
}
_COMPILED = {
    "go": ("go mod download", "go test ./..."),
    "cargo": ("cargo fetch", "cargo test"),
    "mvn": ("", "mvn -B test"),
}
_PYTHON_LOCKS = {  # the install command, and the prefix that runs a command in its environment
    "uv.lock": ("uv sync --locked --all-extras || uv sync --locked", "uv run --no-sync"),
    "poetry.lock": ("poetry install --all-extras", "poetry run"),
    "pdm.lock": ("pdm install --check -G :all", "pdm run"),
    "Pipfile.lock": ("pipenv install --deploy --dev", "pipenv run"),
}
_USUAL_REQUIREMENTS = re.compile(
    r"(?:(?:tests?|testing|dev|ci)[-_/])?requirements(?:[-_./](?:base|common|main|tests?|testing|dev|ci))?\.txt"
)
_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_NAMES_PYTEST = re.compile(r"""(?:^|["'])pytest(?![\w.-])""", re.MULTILINE | re.IGNORECASE)
_LINT_SCRIPT = re.compile(r"lint|(?:(?:types?|format|fmt|prettier)[:-]?)?check(?:[:-](?:types?|format))?")
_LINTERS = {  # each is run only when it is itself what was updated
    "black": ("black --check .",),
    "ruff": ("ruff check .", "ruff format --check ."),
    "isort": ("isort --check-only .",),
    "flake8": ("flake8",),
    "mypy": ("mypy .",),
    "prettier": ("prettier --check .",),
    "eslint": ("eslint .",),
}


@dataclass(frozen=True)
class Project:
    ecosystem: str
    folder: str


@dataclass(frozen=True)
class Convention:
    install: tuple[Step, ...]
    test: tuple[Step, ...]
    lint: tuple[Step, ...] = ()  # alternatives: the project may use any of them, or none


def _ecosystem_of(path: str) -> str | None:
    return next(
        (
            name
            for name, files in ECOSYSTEM_FILES.items()
            if re.fullmatch(files, name_of(path)) or re.fullmatch(files, path)
        ),
        None,
    )


def projects_touched(tree: Tree, changed: tuple[str, ...]) -> list[Project]:
    """The projects whose dependencies changed, the deepest first. If none did, those at the repository's root."""
    for paths in (changed, sorted(path for path in tree.paths if "/" not in path)):
        found = [_project_of(tree, ecosystem, path) for path in paths if (ecosystem := _ecosystem_of(path))]
        if found:
            return sorted(dict.fromkeys(found), key=lambda project: -len(upwards(project.folder)))
    return []


def projects_in(tree: Tree, folder: str) -> list[Project]:
    names = (path for path in tree.under(folder) if "/" not in path)
    return [Project(ecosystem, folder) for ecosystem in dict.fromkeys(map(_ecosystem_of, names)) if ecosystem]


def _project_of(tree: Tree, ecosystem: str, path: str) -> Project:
    """A requirements file may lie in a folder below its project, or be the only sign of one."""
    for folder in upwards(folder_of(path)):
        has_root_file = any(tree.has(folder, name) for name in _ROOT_FILES[ecosystem])
        is_side_folder = re.fullmatch(r"requirements.*|tests?|ci|docs?|\..+", name_of(folder))
        if has_root_file or (not is_side_folder and _python_tests(tree, folder)):
            return Project(ecosystem, folder)
    return Project(ecosystem, ".")


def convention_for(tree: Tree, project: Project, changed: tuple[str, ...], updated: Collection[str]) -> Convention:
    linters = [command for name, commands in _LINTERS.items() if name in updated for command in commands]
    if project.ecosystem == "python":
        return _python(tree, project.folder, changed, linters)
    if project.ecosystem == "node":
        return _node(tree, project.folder, linters)
    install, test = _COMPILED[project.ecosystem]
    return Convention(_steps(project.folder, install), _steps(project.folder, test))


def _steps(folder: str, *commands: str) -> tuple[Step, ...]:
    return tuple(Step(command=command, directory=folder) for command in commands if command)


def node_install(tree: Tree, folder: str) -> Step:
    """In a workspace, the install runs where the lock file is."""
    for place in upwards(folder):
        if place != folder and not (
            tree.has(place, "pnpm-workspace.yaml") or "workspaces" in tree.table(place, "package.json")
        ):
            continue
        is_modern_yarn = not pinned_in(tree, place).get("yarn", "1.").startswith("1.")
        commands = {
            "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
            "package-lock.json": "npm ci",
            "npm-shrinkwrap.json": "npm ci",
            "bun.lock": "bun install --frozen-lockfile",
            "bun.lockb": "bun install --frozen-lockfile",
            "yarn.lock": "yarn install --immutable" if is_modern_yarn else "yarn install --frozen-lockfile",
        }
        if locked := [command for lock, command in commands.items() if tree.has(place, lock)]:
            return Step(command=locked[0], directory=place)
    return Step(command="npm install", directory=folder)


def _node(tree: Tree, folder: str, linters: list[str]) -> Convention:
    install = node_install(tree, folder)
    manager = install.command.split()[0]
    lint = [
        f"{manager} run {name}"
        for name in tree.table(folder, "package.json", "scripts")
        if _LINT_SCRIPT.fullmatch(name)
    ]
    lint += [f"npx {command}" for command in linters]
    return Convention((install,), _node_test(tree, folder, install), _steps(folder, *lint))


def _node_test(tree: Tree, folder: str, install: Step) -> tuple[Step, ...]:
    manager = install.command.split()[0]
    for place in dict.fromkeys((folder, install.directory)):
        scripts = tree.table(place, "package.json", "scripts")
        if "no test specified" not in str(scripts.get("test", "no test specified")):
            break
    else:
        return _steps(folder, _node_runner(tree, folder))
    # A package whose entry point is not committed has to be built before its tests can load it.
    entry = str(tree.table(place, "package.json").get("main", ""))
    is_built = (
        "build" in scripts and entry and not any(tree.has(place, entry + end) for end in ("", ".js", "/index.js"))
    )
    return _steps(place, f"{manager} run build" if is_built else "", f"{manager} test")


def _node_runner(tree: Tree, folder: str) -> str:
    declared = tree.table(folder, "package.json", "devDependencies")
    runners = {"vitest": "npx vitest run", "jest": "npx jest", "mocha": "npx mocha", "tape": "npx tape 'test/**/*.js'"}
    return next((command for name, command in runners.items() if name in declared), "node --test")


def _python(tree: Tree, folder: str, changed: tuple[str, ...], linters: list[str]) -> Convention:
    touched = [path for path in changed if path.endswith(".txt") and _ecosystem_of(path) and path in tree.paths]
    touched = [path.removeprefix(f"{folder}/") for path in touched if folder in upwards(folder_of(path))]
    test = _python_test(tree, folder)
    for lock, (install, prefix) in _PYTHON_LOCKS.items():
        if not touched and (places := [place for place in upwards(folder) if tree.has(place, lock)]):
            has_pytest = _NAMES_PYTEST.search(tree.text(places[0], lock))
            runner = test if has_pytest or "pytest" not in test else _unittest(tree, folder)
            lint = _steps(folder, *(f"{prefix} {command}" for command in linters))
            return Convention(_steps(folder, install), _steps(folder, f"{prefix} {runner}"), lint)
    tox = tree.text(folder, "tox.ini")
    if "[testenv]" in tox and all(path in tox for path in touched):
        return Convention((), _steps(folder, "tox -e py"))
    is_src_layout = not tree.has(folder, "src/__init__.py") and any(
        path.endswith(".py") for path in tree.under(join(folder, "src"))
    )
    runner = f"PYTHONPATH=src {test}" if is_src_layout else test
    return Convention(_pip(tree, folder, touched, test), _steps(folder, runner), _steps(folder, *linters))


def _pip(tree: Tree, folder: str, touched: list[str], test: str) -> tuple[Step, ...]:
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
    return _steps(folder, *required) + tuple(step.but(may_fail=True) for step in _steps(folder, *guesses))


def _is_package(tree: Tree, folder: str) -> bool:
    return tree.has(folder, "setup.py") or bool(
        {"project", "build-system"} & tree.table(folder, "pyproject.toml").keys()
    )


def _with_test_extras(tree: Tree, folder: str) -> str:
    declared = tree.table(folder, "pyproject.toml", "project", "optional-dependencies")
    legacy = tree.text(folder, "setup.py") + tree.text(folder, "setup.cfg")
    extras = [
        name for name in _TEST_EXTRAS if name in declared or re.search(rf"""["']{name}["']:|\n{name} =""", legacy)
    ]
    return f"'.[{extras[0]}]'" if extras else "."


def _python_tests(tree: Tree, folder: str) -> list[str]:
    return [path for path in tree.under(folder) if re.fullmatch(r"test\w*\.py|\w+_tests?\.py", name_of(path))]


def _python_test(tree: Tree, folder: str) -> str:
    if tree.has(folder, "manage.py") and not any(
        "pytest" in tree.text(folder, path)
        for path in tree.under(folder)
        if _ecosystem_of(path) or path == "pytest.ini"
    ):
        return "python manage.py test"
    files = _python_tests(tree, folder)
    is_collected = any(name_of(path).startswith("test_") or path.endswith("_test.py") for path in files)
    # A test module that needs some optional package must not stop the others from running.
    return " ".join(["python -m pytest --continue-on-collection-errors", *([] if is_collected else map(quote, files))])


def _unittest(tree: Tree, folder: str) -> str:
    is_loose = tree.under(join(folder, "tests")) and not tree.has(folder, "tests/__init__.py")
    return "python -m unittest discover" + (" -s tests" if is_loose else "")
