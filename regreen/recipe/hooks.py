"""Whether a recipe runs pre-commit, and which repositories its hooks come from."""

import re
from collections.abc import Callable

import yaml

from regreen.packages.tree import mapping
from regreen.records.messages import Recipe

CONFIG_FILE = ".pre-commit-config.yaml"
GITHUB = "https://github.com/"
MAX_REPOSITORIES = 40
MAX_CONFIG_CHARS = 100_000

_MENTION = re.compile(r"\bpre[-_]commit\b|\bprek\b")
_REPOSITORY = re.compile(rf"{re.escape(GITHUB)}(\w[\w-]{{0,50}}/\w[\w.-]{{0,100}}?)(?:\.git)?/?", re.ASCII)
_REVISION = re.compile(r"\w(?:[\w/+-]|\.(?!\.)){0,100}", re.ASCII)
_TASK_FILES = {
    "tox": ("tox.ini", "tox.toml", "pyproject.toml"),
    "nox": ("noxfile.py",),
    "make": ("Makefile",),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("hatch", "pdm", "poe"), ("pyproject.toml",)),
}


def runs_hooks(recipe: Recipe, read: Callable[[str], str]) -> bool:
    """By itself, or through a task runner whose file names it."""
    commands = "\n".join(step.command for step in recipe.install + recipe.check)
    files = {file for runner in _TASK_FILES.keys() & re.findall(r"\w+", commands) for file in _TASK_FILES[runner]}
    return bool(_MENTION.search(commands)) or any(_MENTION.search(read(file)) for file in files)


def hook_repositories(config: str) -> dict[str, str]:
    """The revision of each one on GitHub. A broken file has none: pre-commit will say what is wrong."""
    try:
        listed = mapping(yaml.load(config[:MAX_CONFIG_CHARS], yaml.BaseLoader)).get("repos")
    except (yaml.YAMLError, RecursionError):
        return {}
    found = {}
    for entry in map(mapping, listed[:MAX_REPOSITORIES] if isinstance(listed, list) else ()):
        url, rev = (value if isinstance(value := entry.get(key), str) else "" for key in ("repo", "rev"))
        if (repo := _REPOSITORY.fullmatch(url)) and _REVISION.fullmatch(rev):
            found[repo[1]] = rev
    return found
