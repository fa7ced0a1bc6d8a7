"""Reads the text of files at given commits, many to a request."""

import base64
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from activities.github.client import GitHub, Json, fault_of
from activities.github.transport import Unavailable

MAX_FILE_BYTES = 20_000_000
_FILES_PER_REQUEST = 200
_FIELDS = "... on Blob { oid text isTruncated byteSize }"


class FileAt(NamedTuple):
    commit: str
    path: str


def read_texts(github: GitHub, wanted: Iterable[FileAt], repo: str = "") -> dict[FileAt, str | None]:
    """A file that does not exist is left out. One that is binary, or past the limit, is None.

    `repo` is another repository to read, with the same credentials.
    """
    files = list(dict.fromkeys(wanted))
    batches = (files[start : start + _FILES_PER_REQUEST] for start in range(0, len(files), _FILES_PER_REQUEST))
    return {file: _text(github, blob) for batch in batches for file, blob in _blobs(github, batch, repo) if blob}


def _blobs(github: GitHub, files: list[FileAt], repo: str) -> Iterator[tuple[FileAt, Json | None]]:
    """A batch that is too much for GitHub is halved."""
    names = [f"f{number}" for number in range(len(files))]
    declared = "".join(f", ${name}: String!" for name in names)
    objects = " ".join(f"{name}: object(expression: ${name}) {{ {_FIELDS} }}" for name in names)
    repository = f"repository(owner: $owner, name: $name) {{ {objects} }}"
    query = f"query Files($owner: String!, $name: String!{declared}) {{ {repository} }}"
    places = {name: f"{file.commit}:{file.path}" for name, file in zip(names, files, strict=True)}
    try:
        reply = github.partial_graphql(query, GitHub(github.settings, repo or github.target).repository | places)
        if reply.errors:  # a file that failed to load looks just like none
            raise fault_of(reply.errors)
    except Unavailable:
        if len(files) == 1:
            raise
        yield from _blobs(github, files[: len(files) // 2], repo)
        yield from _blobs(github, files[len(files) // 2 :], repo)
    else:
        yield from zip(files, map(reply.body["data"]["repository"].get, names), strict=True)


def _text(github: GitHub, blob: Json) -> str | None:
    if blob["text"] is None or blob["byteSize"] > MAX_FILE_BYTES:
        return None
    if not blob["isTruncated"]:
        return str(blob["text"])
    whole = github.rest("GET", f"/repos/{github.target}/git/blobs/{blob['oid']}")
    return base64.b64decode(whole["content"]).decode(errors="replace")
