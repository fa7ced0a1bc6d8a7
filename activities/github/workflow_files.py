"""Reads a commit's workflow files, and the actions under .github/actions that they may use, in one request."""

from collections.abc import Iterator

from activities.github.client import GitHub, Json
from activities.github.documents import document
from activities.github.memory import Memory
from regreen.triage.snapshot import WorkflowFile

_WORKFLOWS, _ACTIONS = ".github/workflows", ".github/actions"
_UNREADABLE = "Binary or too long."  # in place of its text, so that the file counts as unknown and not as absent
_known: Memory[tuple[WorkflowFile, ...]] = Memory(2_000)


def read_workflows(github: GitHub, commit: str, folder_id: str = "") -> tuple[WorkflowFile, ...]:
    """Remembered by commit, or by the id of its .github folder where that is known: few commits change that."""
    key = folder_id or commit
    known = _known.get(github, key)
    return _known.put(github, key, _read(github, commit)) if known is None else known


def read_default_workflows(github: GitHub) -> tuple[WorkflowFile, ...]:
    return _read(github, "HEAD")


def _read(github: GitHub, revision: str) -> tuple[WorkflowFile, ...]:
    places = {"workflows": f"{revision}:{_WORKFLOWS}", "actions": f"{revision}:{_ACTIONS}"}
    found = github.graphql(document("workflow_files"), github.repository | places)["repository"]
    files = [*_files_in(found["workflows"], _WORKFLOWS, (".yml", ".yaml"))]
    for action in _entries(found["actions"]):
        files += _files_in(action["object"], f"{_ACTIONS}/{action['name']}", ("action.yml", "action.yaml"))
    return tuple(files)


def workflows_at(github: GitHub, commit: Json) -> tuple[WorkflowFile, ...]:
    """For a commit's node that lists its top folder."""
    folder_id = next((entry["oid"] for entry in _entries(commit["tree"]) if entry["name"] == ".github"), "")
    return read_workflows(github, commit["oid"], folder_id) if folder_id else ()


def _entries(tree: Json | None) -> list[Json]:
    return (tree or {}).get("entries") or []


def _files_in(tree: Json | None, folder: str, endings: tuple[str, ...]) -> Iterator[WorkflowFile]:
    for entry in _entries(tree):
        blob = entry["object"] or {}
        if entry["name"].endswith(endings) and "text" in blob:
            is_whole = blob["text"] is not None and not blob["isTruncated"]
            yield WorkflowFile(path=f"{folder}/{entry['name']}", text=blob["text"] if is_whole else _UNREADABLE)
