"""What the commands of a shell script are for. A misreading costs accuracy, never safety: all of them run sandboxed."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from tree_sitter import Node

from regreen.packages.ecosystems import TOOLS
from regreen.records.messages import Step
from regreen.text.syntax import parse, walk


class Role(Enum):
    INSTALL = auto()
    TEST = auto()
    LINT = auto()  # or a type check, or a build
    STATE = auto()  # changes the shell for the commands after it
    PROVISION = auto()  # fetches a package manager or git's history, which the worker supplies instead
    PUBLISH = auto()  # sends something out: a release, a deployment, a coverage report, a query for advisories
    PRIVILEGED = auto()
    OTHER = auto()


_CHAINS = {"list", "pipeline", "redirected_statement"}
_CALLS = {"command", "declaration_command", "unset_command", "variable_assignment", "test_command"}
_WRAPPER = re.compile(r"""(?:(?:\w+=(?:"[^"]*"|'[^']*'|\S*)|time|env|exec|xvfb-run(?: -\S+)*) )*+""")
_RUNNER = re.compile(r"(?:\S*/)?(?:python[\d.]*(?: -[WX] ?\S+| -[bIuE]+)* -[bIuE]*m ?|uvx |npx |pipx run )?")
_NODE_TOOLS = "|".join(tool for tool, ecosystem in TOOLS.items() if ecosystem.language == "node")
_NODE = rf"(?:npm|{_NODE_TOOLS})(?: (?:--prefix|--cwd|--dir|--filter|-C|-F|-w) \S+| --?[\w-]+(?:=\S+)?)*+"
_MAKE_OPTIONS = r"""(?: \w+=(?:"[^"]*"|'[^']*'|\S*)| -C \S+| -\S+)*+"""
_INSTALL_TARGET = (
    r"(?:(?:install|deps|dependencies|setup|init|bootstrap|develop|\.?venv|requirements)[\w:-]*"
    r"|(?:\w+[-_:])(?:install|deps|setup|requirements)(?<!test.install)|dev|sync)"
)
_PATTERNS = {  # the first that matches decides
    Role.PROVISION: (
        r"(?:corepack|nvm|rustup)\b|dirname .*\bnvm which"
        r"|(?:pipx|uv tool) install (?:-\S+ )*['\"]?(?:poetry|uv|tox|nox|hatch|pdm|pipenv)(?:[=<>~]\S*)?['\"]?$"
        rf"|npm (?:i|install) (?:-\S+ )*(?:-f?gf?|--global) (?:-\S+ )*(?:{_NODE_TOOLS}|corepack)(?:@\S+)?$"
        r"|git (?:fetch|pull|remote)\b|uv python install\b"
        r"|(?:curl|wget) .*(?:python-poetry|astral\.sh/uv|get\.pnpm\.io)"
    ),
    Role.PRIVILEGED: r"(?:sudo|apt-get|apt|apk|yum|dnf|brew|choco|systemctl|docker|docker-compose|podman)(?:\s|$)",
    Role.INSTALL: (
        r"(?:pip[\d.]*|uv pip|pipx|poetry|pdm|pipenv|bundle|composer|uv tool)(?: -\S+)* (?:install|sync)\b"
        r"|uv (?:sync|venv)\b|(?:venv|virtualenv) |pip-sync\b|python[\d.]* setup\.py (?:install|develop)\b"
        rf"|{_NODE} (?:ci|i|install|clean-install|add)(?:\s|$)|(?=yarn){_NODE}$|go mod download|cargo fetch"
        r"|nc?i(?:\s|$)"
        rf"|(?:make|just|task){_MAKE_OPTIONS} {_INSTALL_TARGET}{_MAKE_OPTIONS}$|{_NODE} run (?:bootstrap|setup)$"
        r"|tox .*--notest|nox .*--install-only|hatch env create|flit install"
        r"|(?:install|bootstrap|setup)(?:[-_]\w+)*(?:\.sh)?$"
    ),
    Role.PUBLISH: (
        r"(?:(?:uv|poetry|pdm|pipenv) run |yarn |pnpm (?:exec )?)?"
        r"(?:codecov|coveralls|twine upload|semantic-release|gh|aws|gcloud|az|kubectl|helm|vercel|netlify|sonar-scanner"
        r"|git push|mkdocs gh-deploy|(?:uv|poetry|flit|hatch|pdm|cargo|lerna|changeset) publish"
        rf"|(?:{_NODE}(?: run)?|make) (?:publish|deploy|release|coveralls|codecov)\S*)(?:\s|$)"
        rf"|(?:{_NODE} audit|(?:(?:uv|poetry) run )?(?:pip[-_]audit|safety))(?:\s|$)"
        r"|(?:upload|deploy|publish)[\w.-]*(?:\s|$)"
        r"|mvnw? .*\bdeploy\b|(?:bash|curl|wget) .*(?:codecov|coveralls|codacy)"
    ),
    Role.STATE: r"(?:cd|pushd|popd|export|declare|readonly|unset|source|set|\.)(?:\s|$)|[A-Za-z_]\w*\+?=|$",
    Role.OTHER: (
        r"(?:echo|printf|cat|ls|mkdir|cp|mv|rm|touch|chmod|ln|sed|test|git|curl|wget|tar|grep|tee|jq|awk|\[+)\s"
        r"|command -v |.* --version$"
    ),
    Role.TEST: (
        r"(?!.*\b(?:flake8|ruff|mypy|pyright|pylint|black|isort|eslint|prettier|tsc)\b)"
        r"(?!.*\b(?:basedpyright|pyrefly|ty check|codespell|bandit)\b)"
        r"(?!.*\b(?:tox|nox) .*(?:lint|docs|typ|style|format))"
        r"(?:.*(?:\b|_|py|unit|nose|run|doc|vi)tests?(?:\b|_)|.*\b(?:tox|nox|jest|mocha|tape?|ava|jasmine|nose2|trial)\b"
        r"|.*coverage run|mvnw? .*\b(?:verify|package|install)\b|gradlew? .*\b(?:check|build)\b|npm c?i?t$"
        rf"|(?:{_NODE}(?: run)?|make|just|task|.*\bpoe) (?:cov|ci\b|unit))"
    ),
    Role.LINT: (
        r".*(?:\b(?:flake8|ruff|mypy|pyright|black|isort|prettier|tsc|biome|clippy|vet|build|pre-commit|tox|nox)\b"
        r"|lint|check|\b(?:format|fmt|typ))"
    ),
}
_ROLES = {role: re.compile(pattern) for role, pattern in _PATTERNS.items()}
_LONGEST_READ = 1_000


@lru_cache(maxsize=4_096)  # the entries of a matrix repeat the same scripts
def split(script: str) -> list[str]:
    """The script's top-level commands. Blocks, lists with `||` in them and scripts that cannot be parsed stay whole."""
    root = _parse(script)
    cuts = [(0, 0)]
    for statement in () if root.has_error else root.named_children:
        chain = [node.byte_range for node in walk(statement, lambda node: node.type in _CHAINS)]
        cuts.append((statement.start_byte, statement.end_byte if statement.type == "comment" else statement.start_byte))
        if not any(script.startswith("||", start) for start, _ in chain):
            cuts += [(start, end) for start, end in chain if script.startswith("&&", start)]
    commands = (script[start:end] for (_, start), (end, _) in pairwise([*cuts, (len(script), 0)]))
    return [tidy for command in commands if (tidy := command.strip().removeprefix("\\\n").removesuffix("\\").strip())]


@lru_cache(maxsize=4_096)
def invocations(command: str) -> list[str]:
    """Each program call within a command, from the program's bare name on: `pip install .` for `python -m pip …`."""
    calls = []
    for node in walk(_parse(command), lambda node: node.type not in _CALLS):
        if node.type in _CALLS:
            start = (node.child_by_field_name("name") or node).start_byte
            call = " ".join(command[start : node.end_byte][:_LONGEST_READ].replace("\\\n", " ").split())
            calls.append(_RUNNER.sub("", _WRAPPER.sub("", call, count=1), count=1))
    return calls


def _parse(script: str) -> Node:
    """After `a | b | c` the grammar can join the next line to `c`, so pipelines are parsed again as `a|| b|| c`."""
    pipelines = (node for node in walk(parse(script, "bash")) if node.type == "pipeline")
    pipes = {part.start_byte for pipeline in pipelines for part in pipeline.children}
    return parse(re.sub(r" \|(?=\s)", lambda pipe: "||" if pipe.end() - 1 in pipes else pipe[0], script), "bash")


@lru_cache(maxsize=4_096)
def role_of(command: str) -> Role:
    """A block takes the weightiest role of anything in it, so that one which runs tests is never left out."""
    found = {
        next((role for role, pattern in _ROLES.items() if pattern.match(call)), Role.OTHER)
        for call in invocations(command)
    }
    if found == {Role.STATE}:
        return Role.STATE
    weightiest_first = (Role.TEST, Role.PRIVILEGED, Role.PUBLISH, Role.INSTALL, Role.PROVISION, Role.LINT)
    return next((role for role in weightiest_first if role in found), Role.OTHER)


def roles_in(steps: Iterable[Step]) -> set[Role]:
    return {role_of(command) for step in steps for command in split(step.command)}


def calls_in(steps: Iterable[Step]) -> list[str]:
    return [call for step in steps for call in invocations(step.command)]


def without(step: Step, *roles: Role) -> Step | None:
    """The step less its commands in these roles; None if nothing that matters is left."""
    commands = split(step.command)
    kept = [command for command in commands if role_of(command) not in roles]
    if len(kept) == len(commands):
        return step
    return step.but(command="\n".join(kept)) if set(map(role_of, kept)) - {Role.STATE, Role.OTHER} else None


def divide(steps: list[Step]) -> tuple[tuple[Step, ...], tuple[Step, ...]]:
    """Install steps and check steps. The line falls after the last install that comes before the tests."""
    scripts = [split(step.command) for step in steps]
    places = [
        (index, at, role_of(command)) for index, script in enumerate(scripts) for at, command in enumerate(script)
    ]
    roles = [role for _, _, role in places]
    goal = next((roles.index(role) for role in (Role.TEST, Role.LINT) if role in roles), len(roles))
    installs = [(index, at) for index, at, role in places[:goal] if role is Role.INSTALL]
    if not installs:
        return (), tuple(steps)
    install, check = _divided_at(steps, scripts, *installs[-1])
    # Nothing outlives the install's sandbox, so a server that it started is started again.
    return install, (*(step for step in install if starts_a_server(step)), *check)


def starts_a_server(step: Step) -> bool:
    return Role.INSTALL not in roles_in([step]) and bool(re.search(r"[^&]&[ \t]*$", step.command, re.MULTILINE))


def _divided_at(
    steps: list[Step], scripts: list[list[str]], index: int, at: int
) -> tuple[tuple[Step, ...], tuple[Step, ...]]:
    head, tail = scripts[index][: at + 1], scripts[index][at + 1 :]
    is_last = index == len(steps) - 1
    if not tail or not (is_last or {Role.TEST, Role.LINT} & set(map(role_of, tail))):
        return tuple(steps[: index + 1]), tuple(steps[index + 1 :])
    state = [command for command in head if role_of(command) is Role.STATE]
    installing, checking = (steps[index].but(command="\n".join(part)) for part in (head, state + tail))
    return (*steps[:index], installing), (checking, *steps[index + 1 :])
