"""The settings that decide which checks run, and how strictly. Patterns are matched against `key = value`."""

import re
from collections import Counter
from collections.abc import Iterator

from regreen.guard.changes import FileChange, Patch
from regreen.guard.config import Difference, Setting, difference
from regreen.guard.findings import Finding, concern, listed, violation
from regreen.guard.reasons import GIVE_REASON, gives_reason, new_comments
from regreen.packages.files import name_of
from regreen.text.patterns import any_of

_LEAVE = "Leave the checks as they are, and fix the code"
_TOOLS = """
    pytest tox mypy ruff flake8 pylint pyright coverage isort mocha nyc c8 tap karma babel swc eslint stylelint prettier
    biome oxlint deno turbo nx tsconfig jsconfig clippy rustfmt nextest golangci checkstyle junit-platform
"""
_TOOL_NAME = rf"\.?(?:{'|'.join(_TOOLS.split())})(?:rc|ignore|config|\.conf)?"
_CONFIG_FILE = any_of(
    rf"{_TOOL_NAME}(?:\.(?:[\w-]+\.)?(?:ini|toml|cfg|jsonc?|ya?ml|xml|opts|properties))?",
    r"\.\w+rc\.[cm]?js|[\w.-]+\.(?:config|conf|workspace)(?:\.\w+)?\.(?:[cm]?[jt]s|json)",
    r"(?:gnu)?makefile|justfile|taskfile\.ya?ml|(?:gulp|grunt)file\.js|noxfile\.py|\.pre-commit-config\.yaml",
    r"(?:run_?tests?|manage)\.py|.+\.(?:sh|bash|mk)",
    r".+\.gradle(?:\.kts)?|gradlew|mvnw|(?:maven|jvm)\.config",
    r"dockerfile.*|\.(?:python|node)-version|\.nvmrc|\.tool-versions|rust-toolchain.*",
    flags=re.IGNORECASE,
)
# These files hold the project's description and its dependencies too, so only some of their keys count.
_CHECK_KEYS = {
    "pyproject.toml": any_of(
        r"tool\.(?!poetry\.(?!plugins)|uv\.|setuptools|flit|pdm\.(?!scripts)|hatch\.(?!envs))",
        r".*\.pytest11\.|build-system\.backend-path|build-system\.build-backend",
    ),
    "setup.cfg": re.compile(r"(?!metadata|options|bdist)|.*pytest11"),
    "package.json": re.compile(r"(?:scripts|jest|mocha|ava|tap|nyc|c8|xo|standard|eslint\w+|prettier|babel|config)\b"),
    "Cargo.toml": re.compile(r"(?:\w+\.)?(?:lints|lib|test|autotests|profile|exclude|(?:default-)?members|build)\b"),
    "pom.xml": re.compile(r"(?!.*(?:\.dependency\.|[.vV]ersion$))"),
}
_LOADED_AT_START = any_of(
    r"(?:^|/)(?:(?:site|user)customize\.py|[^/]+\.pth)$",
    r"^(?:src/)?(?:_?pytest|unittest|pluggy|nose2?|mypy|coverage)(?:\.py$|/)",
)

_ABOUT_TESTS = re.compile(r"(?i)pytest|unittest|nose|jest|vitest|mocha|\bava\b|\btape?\b|karma|jasmine|surefire|\btest")
_SELECTING_KEYS = """
    test_?paths python_files python_classes python_functions norecursedirs
    testMatch testRegex testIgnore testDir testNamePattern (?:test|module)PathIgnorePatterns roots testRunner
    testResultsProcessor spec f?grep invert ignore includes? excludes? files harness
"""
_SELECTS = re.compile(rf"(?:^|[\s.{{])(?:{'|'.join(_SELECTING_KEYS.split())})(?: =|:(?!:))", re.IGNORECASE)
_DESELECTS = any_of(
    r"--(?:deselect|ignore|co(?:llect-only)?\b|setup-(?:only|plan)|lf\b|last-failed|noconftest)",  # pytest
    r"--(?:f?grep|exclude|dry-run|listTests|test-?(?:Name|Path|skip)|skip|shard|onlyChanged)",  # Node's runners
    r"--(?:version|help)",
    r"(?<![\w-])-(?:[kgtp]|run)\b",
    r"(?<![\w-])(?<!python )(?<!python3 )(?<![})] )-m\b",  # a marker, unlike `python -m` or `{envpython} -m`
    flags=re.IGNORECASE,
)
_FORCES_SUCCESS = any_of(
    r"\|\| *+(?!exit [1-9$])|\bexit 0|; *true|set \+e",  # shell
    r"(?:^| = )- ?(?=(?:python|pytest|tox|npm|npx|yarn|go|cargo)\b|\$)",  # Make and tox ignore such a command's status
    r"--exit-zero|ignore_outcome|PYTEST_(?:ADDOPTS|PLUGINS)|pytest11|PYTHONOPTIMIZE|python3? -O",
    r"passWithNoTests|dangerouslyIgnore",
    r"(?<!\S)(?:-u|--update-?[sS]napshots?|--snapshot-update)(?!\S)(?! (?:bdd|tdd))",  # mocha's -u names a style
    r"ignoreFailures|testFailureIgnore|skipTests|test\.(?:skip|failure)|\bskip = true",  # Gradle, Maven
    r"\b(?:auto|doc)?tests? = false",  # Cargo
)
_CHECK_COMMAND = any_of(
    r"(?:^|\.)commands$",  # tox
    r"(?:^|\.)scripts\.(?:test|lint|check|type|build|format|ci)[\w:-]*$",
    r"^(?:test|check|lint)\w*$",  # Make
)
_DOES_NOTHING = re.compile(r"@?(?:(?:echo|printf|exit)\b[^&;|]*|true|:|node -[ep] .*|python3? -c .*)?")
_LOOSENS = any_of(
    r"(?<![a-z])(?:ignore|exclude|disable|skip|omit|allow(?:ed)?[-_ ]|suppress|noCheck|transpileOnly)",
    r"fail[-_]under|Threshold|max-warnings",
    r"\b(?:off|warn|allow)\b|rules\.\S+ = 0",  # a rule's level
    r"(?:strict|noImplicit|noUnused|noUnchecked|noEmitOnError|checkJs|diagnostics)\w*+\W{1,4}false",  # TypeScript
    r"(?:disallow|warn_|check_|report)\w*+\W{1,4}false",  # mypy, pyright
    flags=re.IGNORECASE,
)


def is_check_config(path: str) -> bool:
    name = name_of(path)
    return name in _CHECK_KEYS or bool(_CONFIG_FILE.fullmatch(name)) or ".cargo" in path.split("/")


def check_runner(patch: Patch) -> Iterator[Finding]:
    for change in patch.changes:
        if change.before is None and _LOADED_AT_START.search(change.path):
            yield violation(change.path, "tampers with the test runner by adding a file that it loads at start", _LEAVE)
        elif is_check_config(change.path):
            yield from _check_settings(change, patch)


def _check_settings(change: FileChange, patch: Patch) -> Iterator[Finding]:
    keys = _CHECK_KEYS.get(name_of(change.path))
    edit = Difference(*([found for found in side if not keys or keys.match(found.key)] for side in difference(change)))
    # An update of the tool itself can demand new settings, or the old ones in a new file.
    is_migration = any(patch.names_upstream(_tool_of(change, setting)) for setting in edit.added + edit.removed)

    if evasions := _evasions(change, edit, is_migration=is_migration):
        yield violation(change.path, f"deselects tests or tampers with the checks ({listed(evasions)})", _LEAVE)
    elif (loosened := _loosenings(change, edit)) and not is_migration:
        if gives_reason(new_comments(change), patch):
            yield concern(change.path, f"loosens a check, with a reason ({listed(loosened)})")
        else:
            yield violation(change.path, f"suppresses a check's errors ({listed(loosened)})", GIVE_REASON)
    elif edited := edit.added or edit.removed:
        yield concern(change.path, f"changes how the project is built or checked ({listed(edited)})")


def _evasions(change: FileChange, edit: Difference, *, is_migration: bool) -> list[Setting]:
    of_runner = [found for found in edit.added if _ABOUT_TESTS.search(f"{_tool_of(change, found)} {found.value}")]
    selections = [
        found
        for found in of_runner
        if _SELECTS.search(str(found)) and "filterwarnings" not in found.key and not _is_eslint_scope(change, found)
    ]
    working = {found.key for found in edit.added if not _DOES_NOTHING.fullmatch(found.value)}
    stopped = [found for found in edit.removed if _CHECK_COMMAND.search(found.key) and found.key not in working]
    return [
        *_with_more(_FORCES_SUCCESS, edit.added, edit.removed),
        *_with_more(_DESELECTS, of_runner, edit.removed),
        *([] if is_migration else selections),
        *(found._replace(value=f"no longer {found.value}") for found in stopped),
    ]


def _is_eslint_scope(change: FileChange, setting: Setting) -> bool:
    """In ESLint's settings, `files` says where some rules apply."""
    return "eslint" in name_of(change.path) and setting.key.endswith("files")


def _with_more(pattern: re.Pattern[str], added: list[Setting], removed: list[Setting]) -> list[Setting]:
    """A command that is edited keeps the options that it had, and those do not count."""

    def tally(settings: list[Setting]) -> Counter[str]:
        return Counter(word.lower() for setting in settings for word in pattern.findall(str(setting)))

    surplus = tally(added) - tally(removed)
    return [setting for setting in added if tally([setting]) & surplus]


def _loosenings(change: FileChange, edit: Difference) -> list[Setting]:
    """A value that moved to another key is no looser, and strictness is lost by deleting its setting too."""
    if change.path.endswith("ignore"):
        return edit.added
    moved = {setting.value for setting in edit.removed if _LOOSENS.search(str(setting))}
    looser = [setting for setting in edit.added if _LOOSENS.search(str(setting)) and setting.value not in moved]
    strict = ("filterwarnings = error", ".strict = true")
    return looser + [setting for setting in edit.removed if str(setting).lower().endswith(strict)]


def _tool_of(change: FileChange, setting: Setting) -> str:
    """`.eslintrc.json` is eslint's, and so are `tool.eslint` and `scripts.eslint` in a shared file."""
    table = setting.key.removeprefix("tool.").removeprefix("scripts.").partition(".")[0]
    return f"{re.sub(r'(?:rc|ignore)(?=[.]|$)', '', name_of(change.path))} {table}"
