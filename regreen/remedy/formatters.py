"""Turns the formatters and linters that CI runs as checks into the commands that fix what they find."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from regreen.packages.tree import Tree, join
from regreen.packages.updates import Update
from regreen.records.messages import Step

_MAX_DEPTH = 3  # of scripts that call scripts


@dataclass(frozen=True)
class _Fixer:
    call: str  # a pattern for the program and its subcommand
    checking: str  # one for the options that keep it from writing
    fixing: str = ""  # the option that makes it write


# Linters come first, as their fixes need formatting. None of these options allows a tool's unsafe fixes.
_FIXERS = (
    _Fixer(r"ruff(?: check)?(?! format)", r"--diff|--no-fix|--exit-non-zero-on-fix|--fix|--unsafe-fixes", "--fix"),
    _Fixer(r"eslint|stylelint|standard|xo|oxlint|markdownlint", r"--fix-dry-run|--fix|--cache", "--fix"),
    _Fixer(r"biome (?:ci|check|lint|format)", r"--write|--unsafe", "--write"),
    _Fixer(r"isort", r"--check-only|--check|--diff|--df|-c"),
    _Fixer(r"black|ruff format", r"--check|--diff"),
    _Fixer(r"autopep8|yapf", r"--diff|-d|--exit-code", "--in-place"),
    _Fixer(r"prettier", r"--check|--list-different|-c|-l|--write", "--write"),
)
_TOOLS = re.compile(
    r"(?:^|[@/-])(?:ruff|eslint|stylelint|standard|xo|oxlint|markdownlint|biome|isort|black|autopep8|yapf|prettier"
    r"|pycodestyle|stylistic)(?:$|[/-])",
    re.IGNORECASE,
)
_START = r"(?:^[ \t]*+[@-]?|[;&|] *+|\b(?:-m|run|npx|exec|yarn|pnpm) (?:--\S+ )*|(?<= )-m |commands *= *)(?:\S*bin/)?"
_ARGUMENTS = r"""((?: +(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|<>#"']+)+)*)(?= *(?:$|[;&|#]|\d?>))"""
_SCRIPT = re.compile(r"[\w:.-]+\*?")
_RUNS_SCRIPTS = re.compile(r"\b(?:npm|pnpm|yarn|run-[sp]|npm-run-all|concurrently)\b([^;&|\n]*)")
_TASK_FILES = {"make": "Makefile", "tox": "tox.ini", "just": "justfile"}
_SHELL_SCRIPT = re.compile(r"(?:^|\s)((?:\./)?[\w./-]+\.sh|\./[\w./-]+|scripts?/[\w./-]+)(?=\s|$)")


def updates_a_formatter(updates: Iterable[Update]) -> bool:
    """Or a linter, or a plugin or shared configuration of either."""
    return any(_TOOLS.search(update.name) for update in updates)


def fix_steps(check: Iterable[Step], tree: Tree) -> list[Step]:
    """Each keeps the paths and settings of its check, so that it touches nothing that CI does not look at."""
    scripts = [(step, script) for step in check for script in _scripts(step.command, step.directory, tree, _MAX_DEPTH)]
    steps = {}
    for fixer in _FIXERS:
        pattern = re.compile(rf"{_START}({fixer.call})(?![\w.=<>:-]){_ARGUMENTS}", re.MULTILINE)
        for step, script in scripts:
            for program, arguments in pattern.findall(script):
                if command := _fixing_form(fixer, program, arguments):
                    steps[step.directory, command] = step.but(command=command)
    return list(steps.values())


def _fixing_form(fixer: _Fixer, program: str, arguments: str) -> str:
    if "--version" in arguments or (not arguments and program in ("ruff", "black", "isort", "prettier")):
        return ""  # a line of a list of dependencies
    kept = re.sub(rf" +(?:{fixer.checking})(?= |$)", "", arguments)
    return " ".join(filter(None, (program.replace("biome ci", "biome check"), fixer.fixing))) + kept


def _scripts(command: str, folder: str, tree: Tree, depth: int) -> Iterator[str]:
    """The command, and the text of what it runs: package scripts, shell scripts, a Makefile."""
    yield command.replace("\\\n", " ")
    if not depth:
        return
    named = tree.table(folder, "package.json", "scripts")
    words = [word for rest in _RUNS_SCRIPTS.findall(command) for word in _SCRIPT.findall(rest.replace("npm:", " "))]
    prefixes = tuple(word[:-1] for word in words if word.endswith("*"))
    called = [
        str(script)
        for name, script in named.items()
        if name.removeprefix("pre") in words or name in words or name.startswith(prefixes)
    ]
    called += [tree.text(folder, path) for path in _SHELL_SCRIPT.findall(command) if join(folder, path) in tree.paths]
    called += [
        _expanded(tree.text(folder, file)) for tool, file in _TASK_FILES.items() if re.search(rf"\b{tool}\b", command)
    ]
    for script in called:
        yield from _scripts(script, folder, tree, depth - 1)


def _expanded(task_file: str) -> str:
    """With plain variables filled in, and tox's `{posargs:default}`."""
    variables = dict(re.findall(r"^(\w+) *[:?]?= *(.*)", task_file, re.MULTILINE))
    filled = re.sub(r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], ""), task_file)
    return re.sub(r"\{posargs:?([^}]*)\}", r"\1", filled).replace("{toxinidir}", ".")
