"""What starts a workflow, and what GitHub tells it about a bot's pull request."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from regreen.packages.tree import Tree, mapping
from regreen.recipe.expressions import Context, PartlyKnown, Unknown, as_text
from regreen.recipe.workflow_files import as_list

WORKSPACE = "${GITHUB_WORKSPACE}"
RUNNER_TEMP = "${RUNNER_TEMP}"
OWN_NAME = "owner/repository"  # stands for the name of the repository

_EVENTS = ("pull_request", "push", "merge_group", "pull_request_target")
_PATTERN_PART = re.compile(r"(\*\*/?|\*)|(\[[^\]]{1,100}\]|\\?.)([?+]?)")
_BOT = "dependabot[bot]"
_BRANCHES = ("dependabot/pip/package-1.0", "renovate/package-1.x")


@dataclass(frozen=True)
class Trigger:
    event: str = ""  # empty if a pull request starts the workflow neither before nor after it is merged
    paths: tuple[str, ...] = ()  # the filter, in which `!` excludes
    is_after_merge: bool = False

    def admits(self, changed: tuple[str, ...]) -> bool:
        return bool(self.event) and (not changed or any(passes(self.paths, path) for path in changed))


def events_of(document: dict[str, Any]) -> dict[str, Any]:
    return mapping(document.get("on")) or dict.fromkeys(map(as_text, as_list(document.get("on"))))


def triggers_of(document: dict[str, Any]) -> list[Trigger]:
    """Those that a pull request sets off, the earliest first."""
    written = events_of(document)
    found = (_trigger(event, mapping(written[event])) for event in _EVENTS if event in written)
    return sorted((trigger for trigger in found if trigger.event), key=lambda trigger: trigger.is_after_merge)


def _trigger(event: str, filters: dict[str, Any]) -> Trigger:
    branches, types = patterns_of(filters, "branches"), as_list(filters.get("types"))
    is_for_tags = bool(filters.keys() & {"tags", "tags-ignore"}) and not branches
    is_for_new_commits = not types or event == "merge_group" or "opened" in types or "synchronize" in types
    if is_for_tags or not is_for_new_commits:
        return Trigger()
    is_after_merge = event == "push" and not any(passes(branches, branch) for branch in _BRANCHES)
    return Trigger(event, patterns_of(filters, "paths"), is_after_merge)


def patterns_of(filters: dict[str, Any], name: str) -> tuple[str, ...]:
    ignored = [f"!{as_text(pattern)}" for pattern in as_list(filters.get(f"{name}-ignore"))]
    return ("**", *ignored) if ignored else tuple(map(as_text, as_list(filters.get(name))))


def passes(patterns: tuple[str, ...], name: str) -> bool:
    """The last pattern that matches decides."""
    matching = [pattern for pattern in patterns if _matches(name, pattern.removeprefix("!"))]
    return not patterns or (bool(matching) and not matching[-1].startswith("!"))


def _matches(name: str, pattern: str) -> bool:
    """Only `**` reaches across folders, and `?` and `+` apply to what precedes them. It never backtracks."""
    reached = {0}
    for wildcard, character, repeat in _PATTERN_PART.findall(pattern):
        is_repeated = wildcard or repeat == "+"
        ends = set(reached) if wildcard or repeat == "?" else set()
        for at in range(min(reached, default=len(name)), len(name)):
            fits = (wildcard != "*" or name[at] != "/") if wildcard else fnmatchcase(name[at], character.lstrip("\\"))
            if fits and (at in reached or (is_repeated and at in ends)):
                ends.add(at + 1)
        reached = ends
    return len(name) in reached


def context_for(trigger: Trigger, tree: Tree) -> Context:
    """The repository's name and variables are unknown, so a condition on them rules nothing out."""
    name, main = Unknown(OWN_NAME), Unknown("main")
    repository = {"full_name": name, "default_branch": main, "fork": False, "owner": {"login": Unknown("owner")}}
    head, base = {"repo": repository, "ref": _BRANCHES[0]}, {"repo": repository, "ref": main}
    pull = {"draft": False, "user": {"login": _BOT}, "head": head, "base": base, "labels": [], "number": "1"}
    branch = main if trigger.is_after_merge else _BRANCHES[0]
    github: dict[str, object] = {
        "event_name": trigger.event,
        "actor": _BOT,
        "workspace": WORKSPACE,
        "repository": name,
        "repository_owner": Unknown("owner"),
    }
    if trigger.event == "push":
        ref = Unknown("refs/heads/main") if trigger.is_after_merge else f"refs/heads/{branch}"
        github |= {"ref": ref, "ref_name": branch, "event": {"repository": repository}}
    else:
        event = {"action": "synchronize", "pull_request": pull, "repository": repository}
        github |= {"ref": "refs/pull/1/merge", "head_ref": branch, "base_ref": main, "event": event}

    def hash_files(*patterns: object) -> str:
        globs = [re.sub(r"^\./", "", as_text(pattern)) for pattern in patterns]
        return "hash" if any(_matches(path, glob) for glob in globs for path in tree.paths) else ""

    runner = {"os": "Linux", "arch": "X64", "temp": RUNNER_TEMP}
    return {"github": github, "runner": runner, "vars": PartlyKnown(), "hashFiles": hash_files}
