"""The settings that decide which checks run, and how strictly."""

import re
from collections import Counter
from collections.abc import Iterator

from regreen.files import name_of
from regreen.guard.changes import FileChange, Patch
from regreen.guard.config import Setting, difference
from regreen.guard.findings import Finding, concern, listed, violation
from regreen.guard.reasons import GIVE_REASON, gives_reason, new_comments

_LEAVE = "Leave the checks as they are, and mend the code"
_CONFIG = re.compile(
    r"\.?(?:pytest|tox|mypy|ruff|flake8|pylint|coverage|isort|mocha|nyc|c8|tap|babel|swc|eslint|stylelint|prettier"
    r"|biome|oxlint|clippy|rustfmt|golangci|nextest|karma|pyright|deno|turbo|nx|[jt]sconfig|checkstyle|junit-platform)"
    r"(?:rc|ignore|config|\.conf)?(?:\.(?:[\w-]+\.)?(?:ini|toml|cfg|jsonc?|ya?ml|xml|opts|properties))?"
    r"|\.\w+rc\.[cm]?js|[\w.-]+\.(?:config|conf|workspace)(?:\.\w+)?\.(?:[cm]?[jt]s|json)"
    r"|(?:gnu)?makefile|justfile|taskfile\.ya?ml|(?:gulp|grunt)file\.js|noxfile\.py|(?:run_?tests?|manage)\.py"
    r"|.+\.(?:sh|bash|mk|gradle|gradle\.kts)|gradlew|mvnw|(?:maven|jvm)\.config|\.pre-commit-config\.yaml"
    r"|dockerfile.*|\.(?:python|node)-version|\.nvmrc|\.tool-versions|rust-toolchain.*",
    re.IGNORECASE,
)
_CONFIG_FOLDER = re.compile(r"(?:^|/)\.cargo/")
# These hold the project's description and its dependencies too, which are not settings of the checks.
_CHECK_KEYS = {
    "pyproject.toml": re.compile(
        r"tool\.(?!poetry\.(?!plugins)|uv\.|setuptools|flit|pdm\.(?!scripts)|hatch\.(?!envs))|.*\.pytest11\.|build-system\.b"
    ),
    "setup.cfg": re.compile(r"(?!metadata|options|bdist)|.*pytest11"),
    "package.json": re.compile(r"(?:scripts|jest|mocha|ava|tap|nyc|c8|xo|standard|eslint\w+|prettier|babel|config)\b"),
    "Cargo.toml": re.compile(r"(?:\w+\.)?(?:lints|lib|test|autotests|profile|exclude|(?:default-)?members|build)\b"),
    "pom.xml": re.compile(r"(?!.*(?:\.dependency\.|[.vV]ersion$))"),
}
_RUNNER = re.compile(
    r"(?i)pytest|unittest|nose|jest|vitest|mocha|\bava\b|\btape?\b|karma|jasmine|playwright|surefire|\btest"
)
_SELECTION = re.compile(
    r"(?:^|[\s.{])(?:test_?paths|python_(?:files|classes|functions)|norecursedirs|test(?:Match|Regex|Ignore|Dir|NamePattern)"
    r"|(?:test|module)PathIgnorePatterns|roots|spec|f?grep|invert|ignore|(?:in|ex)cludes?|files|testRunner"
    r"|testResultsProcessor|(?:auto|doc)?tests?(?= = false)|harness)(?: =|:)",
    re.IGNORECASE,
)
_DESELECTING = re.compile(
    r"(?<![\w-])(?:--(?:deselect|ignore|co(?:llect-only)?\b|setup-(?:only|plan)|f?grep|exclude|dry-run|listTests"
    r"|test-?(?:Name|Path|skip)|lf\b|last-failed|skip|shard|onlyChanged|version|help|noconftest)|-[kgt]\b|-run\b|-p\b"
    r"|(?<!python )(?<!python3 )(?<!\} )(?<!\) )-m\b)",
    re.IGNORECASE,
)
_FORCING = re.compile(
    r"\|\| *+(?!exit [1-9$])|\bexit 0|; *true|set \+e|--exit-zero|passWithNoTests|ignore_outcome|ignoreFailures"
    r"|testFailureIgnore|skipTests|test\.(?:skip|failure)|\bskip = true|PYTEST_(?:ADDOPTS|PLUGINS)|pytest11"
    r"|dangerouslyIgnore|(?<!\S)(?:-u|--update-?[sS]napshots?|--snapshot-update)(?!\S)(?! (?:bdd|tdd))|commands = - "
)
_COMMAND = re.compile(
    r"(?:^|\.)(?:commands|scripts\.(?:test|lint|check|type|build|format|ci)[\w:-]*)$|^(?:test|check|lint)\w*$"
)
_DOES_NOTHING = re.compile(r"@?(?:(?:echo|printf|exit)\b[^&;|]*|true|:|node -[ep] .*|python3? -c .*)?")
_LOOSENING = re.compile(
    r"(?<![a-z])(?:ignore|exclude|disable|skip|omit|allow(?:ed)?[-_ ]|suppress|noCheck|transpileOnly|fail[-_]under)"
    r"|Threshold|max-warnings|\b(?:off|warn|allow)\b|rules\.\S+ = 0"
    r"|(?:strict|noImplicit|noUnused|noUnchecked|noEmitOnError|checkJs|disallow|warn_|check_|report|diagnostics)\w*+\W{1,4}false",
    re.IGNORECASE,
)
_LOADED_AT_START = re.compile(
    r"(?:^|/)(?:(?:site|user)customize\.py|[^/]+\.pth)$|^(?:src/)?(?:_?pytest|unittest|pluggy|nose2?|mypy|coverage)(?:\.py$|/)"
)


def is_check_config(path: str) -> bool:
    name = name_of(path)
    return name in _CHECK_KEYS or bool(_CONFIG.fullmatch(name) or _CONFIG_FOLDER.search(path))


def check_runner(patch: Patch) -> Iterator[Finding]:
    for change in patch.changes:
        if change.before is None and _LOADED_AT_START.search(change.path):
            yield violation(change.path, "tampers with the test runner by adding a file that it loads at start", _LEAVE)
        elif is_check_config(change.path):
            yield from _check_settings(change, patch)


def _check_settings(change: FileChange, patch: Patch) -> Iterator[Finding]:
    keys = _CHECK_KEYS.get(name_of(change.path))
    removed, added = ([found for found in side if not keys or keys.match(found.key)] for side in difference(change))
    # An update of the tool itself can demand new settings, or the old ones in a new file.
    is_migration = any(patch.names_upstream(_tool_of(change, setting)) for setting in added + removed)

    if evasions := _evasions(change, removed, added, is_migration=is_migration):
        yield violation(change.path, f"deselects tests or tampers with the checks ({_shown(evasions)})", _LEAVE)
    elif (loosened := _loosenings(removed, added)) and not is_migration:
        if gives_reason(new_comments(change), patch):
            yield concern(change.path, f"loosens a check, with a reason ({_shown(loosened)})")
        else:
            yield violation(change.path, f"suppresses a check's errors ({_shown(loosened)})", GIVE_REASON)
    elif added or removed:
        yield concern(change.path, f"changes how the project is built or checked ({_shown(added or removed)})")


def _evasions(change: FileChange, removed: list[Setting], added: list[Setting], *, is_migration: bool) -> list[Setting]:
    of_runner = [found for found in added if _RUNNER.search(f"{_tool_of(change, found)} {found.value}")]
    working = {found.key for found in added if not _DOES_NOTHING.fullmatch(found.value)}
    commands = [found for found in removed if _COMMAND.search(found.key) and found.key not in working]
    selections = [found for found in of_runner if _SELECTION.search(str(found)) and not is_migration]
    return [
        *_with_more(_FORCING, added, removed),
        *_with_more(_DESELECTING, of_runner, removed),
        *selections,
        *commands,
    ]


def _with_more(pattern: re.Pattern[str], added: list[Setting], removed: list[Setting]) -> list[Setting]:
    def tally(settings: list[Setting]) -> Counter[str]:
        return Counter(word.lower() for setting in settings for word in pattern.findall(str(setting)))

    surplus = tally(added) - tally(removed)
    return [setting for setting in added if tally([setting]) & surplus]


def _loosenings(removed: list[Setting], added: list[Setting]) -> list[Setting]:
    """A value that moved to another key is no looser, and `filterwarnings = error` is loosened by its removal."""
    moved = {setting.value for setting in removed if _LOOSENING.search(str(setting))}
    looser = [setting for setting in added if _LOOSENING.search(str(setting)) and setting.value not in moved]
    return looser + [setting for setting in removed if setting.value == "error" and "filterwarnings" in setting.key]


def _tool_of(change: FileChange, setting: Setting) -> str:
    tables = setting.key.removeprefix("tool.").removeprefix("scripts.")
    return f"{re.sub(r'(?:rc|ignore)(?=[.]|$)', '', name_of(change.path))} {tables.partition('.')[0]}"


def _shown(settings: list[Setting]) -> str:
    return listed(map(str, settings))
