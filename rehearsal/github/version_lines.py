"""The lines that a scenario's pull request edits in its `files`: the versions that its own text announces."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement

from regreen.diff.files import lists_tool_versions
from regreen.packages.files import is_lock_file, is_manifest
from regreen.packages.python import is_requirements_file
from regreen.packages.updates import read_announcement
from rehearsal.scenario import PullSpec

Side = Literal["before", "after", "elsewhere"]  # the last is the base's, in a conflict
WORKFLOWS = ".github/workflows/"
_ABOUT_AN_ACTION = re.compile(r"(?<![\w@/.-])[\w-]+/[\w.-]+|\bactions?\b", re.IGNORECASE)
_VERSION = re.compile(r"[<>=~^! ]*v?\d[\w.+*<>=~^!|, -]*")
_REFERENCES = {
    r"(docker|container)file": "FROM {}:{}",
    r"compose.*\.ya?ml$": "image: {}:{}",
    r"action\.ya?ml$|^\.github/workflows/": "      - uses: {}@{}",
}


def place(path: str, number: int, pull: PullSpec, side: Side) -> str:
    """Where the text does not give every version, the diff gives none, and the update is of unknown size."""
    versions = _versions(pull.title, pull.body, tuple(commit.message for commit in pull.commits), side)
    if path.endswith(".json") and (is_manifest(path) or is_lock_file(path)):
        entries = [f"  {json.dumps(f'update-{number}/{name}')}: {json.dumps(version)}" for name, version in versions]
        # JSON has no comments, so what differs then is white space.
        return f'  "//{number}": "",\n' + (",\n".join(entries) or f'  "///{number}": ""' + " " * len(side))
    if path.endswith(".json"):
        return f'  "//{number}": [\n    "{side}"\n  ]'
    return "".join(
        f"{line}\n" for line in (f"# update {number}", *(_lines(path, pull, versions, side) or [f"# {side}"]))
    )


def with_places(path: str, text: str, places: list[str]) -> str:
    if path.endswith(".json"):
        return "{\n" + ",\n".join(places) + "\n}\n"
    opening = "on: workflow_dispatch\njobs:\n  update:\n    runs-on: ubuntu-latest\n    steps:\n"
    start = text or (opening if path.startswith(WORKFLOWS) else "")
    return start + "\n" * (start[-1:] not in ("", "\n")) + "".join(places)


@lru_cache(maxsize=256)
def _versions(title: str, body: str, messages: tuple[str, ...], side: Side) -> list[tuple[str, str]]:
    announced = read_announcement(title, body, messages)
    return [
        (update.name, {"before": update.old, "after": update.new, "elsewhere": f"{update.old}.1"}[side])
        for update in announced.updates
        if announced.is_complete and _VERSION.fullmatch(update.old) and _VERSION.fullmatch(update.new)
    ]


def _lines(path: str, pull: PullSpec, versions: list[tuple[str, str]], side: Side) -> list[str]:
    # A scenario gives only paths, so the title says whether a workflow's change is a new version or a new command.
    if path.startswith(WORKFLOWS) and not _ABOUT_AN_ACTION.search(pull.title[:200]):
        return [f"      - run: echo {side}"]
    if form := next((form for name, form in _REFERENCES.items() if re.search(name, path, re.IGNORECASE)), ""):
        owner = "some/" if "uses" in form else ""
        tagged = [(name, tag) for name, tag in versions if re.fullmatch(r"[\w./-]+ [\w.+-]+", f"{name} {tag}")]
        lines = [form.format(name if "/" in name else owner + name, tag) for name, tag in tagged]
        return lines or [f"{form.format('some/thing', 'v1')} # {side}"]
    if is_requirements_file(path):
        return [line for name, version in versions if (line := _requirement(name, version))]
    if lists_tool_versions(path):
        return [f"{name} {version}" for name, version in versions] or [
            f"1.0.{('before', 'elsewhere', 'after').index(side)}"
        ]
    return [
        f"{json.dumps(name)} = {json.dumps(version)}"
        for name, version in versions
        if is_manifest(path) or is_lock_file(path)
    ]


def _requirement(name: str, version: str) -> str:
    """For no platform, so that nothing installs a made-up release."""
    wanted = version.lstrip("^")
    with suppress(InvalidRequirement):
        return str(Requirement(f"{name}{'==' * wanted[0].isalnum()}{wanted} ; os_name == 'none'"))
    return ""
