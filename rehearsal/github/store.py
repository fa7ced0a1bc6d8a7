"""A repository's git data. Objects are made in memory and reach the disk only when git itself is needed."""

import hashlib
import os
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

_CONFIG = (
    "[core]\nbare = true\n[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n[receive]\nautogc = false\n"
)
SUBMODULE_MODE = "160000"
_LOG_FORMAT = "%H%n%P%n%an%n%ae%n%cn%n%ce%n%ct%n%B"


class Identity(NamedTuple):
    name: str
    email: str


class Entry(NamedTuple):
    mode: str
    blob: str


Tree = dict[str, Entry]
Edits = Mapping[str, str | None]
"""New text by path; None deletes the file."""


@dataclass(frozen=True)
class StoredCommit:
    sha: str
    parents: tuple[str, ...]
    author: Identity
    committer: Identity
    date: datetime
    message: str


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", protocol: str = "", check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Git, without the settings of whoever runs the stand-in."""
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_PROTOCOL": protocol}
    command = ["git", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True, check=check)


class Store:
    def __init__(self, folder: Path, default_branch: str) -> None:
        self.folder = folder
        self.default_branch = default_branch
        self.refs: dict[str, str] = {}
        self._unwritten: dict[str, bytes] = {}
        self._blobs: dict[str, bytes] = {}
        self._commits: dict[str, StoredCommit] = {}
        self._trees: dict[str, Tree] = {}

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        self.write_out()
        return run_git(self.folder, *arguments, stdin=stdin).stdout

    def exchange(self, service: str, *arguments: str, stdin: bytes, protocol: str) -> bytes:
        """One round of git's wire protocol. It leaves `refs` alone: see `refs_on_disk`."""
        self.write_out()
        for loose in [path for path in (self.folder / "refs").rglob("*") if path.is_file()]:
            loose.unlink()
        (self.folder / "packed-refs").write_text("".join(f"{sha} {ref}\n" for ref, sha in self.refs.items()))
        command = (service, "--stateless-rpc", *arguments, ".")
        return run_git(self.folder, *command, stdin=stdin, protocol=protocol, check=False).stdout

    def refs_on_disk(self) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").decode().splitlines()
        return dict(line.split() for line in lines)

    def resolve(self, name: str) -> str | None:
        name = self.default_branch if name == "HEAD" else name
        ref = next((prefix + name for prefix in ("", "refs/", "refs/heads/") if prefix + name in self.refs), "")
        return self.refs.get(ref, name if name in self._commits else None)

    def commit(self, sha: str) -> StoredCommit:
        if sha not in self._commits:
            log = self.git("log", "-z", f"--format={_LOG_FORMAT}", sha).decode(errors="replace")
            for record in filter(None, log.split("\0")):
                found, parents, *people, seconds, message = record.split("\n", 7)
                author, committer = Identity(*people[:2]), Identity(*people[2:])
                date = datetime.fromtimestamp(int(seconds), UTC)
                self._commits[found] = StoredCommit(found, tuple(parents.split()), author, committer, date, message)
        return self._commits[sha]

    def tree(self, sha: str) -> Tree:
        if sha not in self._trees:
            rows = (row.split(maxsplit=3) for row in os.fsdecode(self.git("ls-tree", "-rz", sha)).split("\0") if row)
            self._trees[sha] = {path: Entry(mode, blob) for mode, _, blob, path in rows}
        return self._trees[sha]

    def content(self, entry: Entry | None) -> bytes:
        if entry is None:
            return b""
        if entry.mode == SUBMODULE_MODE:  # as git shows it in a diff
            return f"Subproject commit {entry.blob}\n".encode()
        if entry.blob not in self._blobs:
            self._blobs[entry.blob] = self.git("cat-file", "blob", entry.blob)
        return self._blobs[entry.blob]

    def edited(self, tree: Tree, edits: Edits) -> Tree:
        kept = {path: entry for path, entry in tree.items() if path not in edits}
        return kept | {
            path: Entry(tree[path].mode if path in tree else "100644", self._add_blob(text.encode()))
            for path, text in edits.items()
            if text is not None
        }

    def add_commit(
        self, tree: Tree, parents: tuple[str, ...], author: Identity, committer: Identity, date: datetime, message: str
    ) -> str:
        when = f"{int(date.timestamp())} +0000"
        header = [
            f"tree {self.add_tree(tree)}",
            *(f"parent {parent}" for parent in parents),
            f"author {author.name} <{author.email}> {when}",
            f"committer {committer.name} <{committer.email}> {when}",
        ]
        sha = self._add("commit", "\n".join([*header, "", message]).encode())
        self._commits[sha] = StoredCommit(sha, parents, author, committer, date, message)
        self._trees[sha] = tree
        return sha

    def history(self, sha: str) -> list[str]:
        """The commit and its ancestors, parents before their children."""
        ordered: dict[str, None] = {}
        waiting = [sha]
        while waiting:
            unseen = [parent for parent in self.commit(waiting[-1]).parents if parent not in ordered]
            if unseen:
                waiting += unseen
            else:
                ordered[waiting.pop()] = None
        return list(ordered)

    def between(self, base: str, head: str) -> list[str]:
        known = set(self.history(base))
        return [sha for sha in self.history(head) if sha not in known]

    def merge_base(self, base: str, head: str) -> str:
        known = set(self.history(base))
        return next(sha for sha in reversed(self.history(head)) if sha in known)

    def changes(self, base: str, head: str) -> dict[str, tuple[Entry | None, Entry | None]]:
        """What the head changed since it left the base, as (before, after) by path."""
        before, after = self.tree(self.merge_base(base, head)), self.tree(head)
        pairs = {path: (before.get(path), after.get(path)) for path in sorted({*before, *after})}
        return {path: (old, new) for path, (old, new) in pairs.items() if old != new}

    def merged(self, base: str, head: str, head_wins: bool = False) -> Tree | None:
        """None on a conflict."""
        tree = dict(self.tree(base))
        for path, (old, new) in self.changes(base, head).items():
            ours = tree.pop(path, None)
            if ours not in (old, new):
                if ours and new and (text := self._merge_file(ours, old, new, head_wins)) is not None:
                    new = Entry(new.mode, self._add_blob(text))
                elif not head_wins:
                    return None
            if new:
                tree[path] = new
        return tree

    def _merge_file(self, ours: Entry, ancestor: Entry | None, theirs: Entry, theirs_wins: bool) -> bytes | None:
        sides = {"ours": ours, "ancestor": ancestor, "theirs": theirs}
        with tempfile.TemporaryDirectory() as folder:
            for name, entry in sides.items():
                Path(folder, name).write_bytes(self.content(entry))
            options = ["--theirs"] if theirs_wins else []
            merge = run_git(Path(folder), "merge-file", "--stdout", *options, *sides, check=False)
        return None if merge.returncode else merge.stdout

    def add_tree(self, tree: Tree) -> str:
        rows: dict[bytes, Entry] = {}
        folders: dict[str, Tree] = defaultdict(dict)
        for path, entry in tree.items():
            name, _, rest = path.partition("/")
            if rest:
                folders[name][rest] = entry
            else:
                rows[os.fsencode(name)] = entry
        # Git sorts a folder as though its name ended in a slash.
        rows |= {os.fsencode(f"{name}/"): Entry("40000", self.add_tree(inner)) for name, inner in folders.items()}
        body = b"".join(
            b"%s %s\0%s" % (entry.mode.encode(), name.rstrip(b"/"), bytes.fromhex(entry.blob))
            for name, entry in sorted(rows.items())
        )
        return self._add("tree", body)

    def _add_blob(self, content: bytes) -> str:
        sha = self._add("blob", content)
        self._blobs[sha] = content
        return sha

    def _add(self, kind: str, body: bytes) -> str:
        raw = f"{kind} {len(body)}\0".encode() + body
        sha = hashlib.sha1(raw, usedforsecurity=False).hexdigest()
        self._unwritten[sha] = raw
        return sha

    def write_out(self) -> None:
        if not self.folder.exists():
            (self.folder / "refs").mkdir(parents=True)
            (self.folder / "objects").mkdir()
            (self.folder / "HEAD").write_text(f"ref: refs/heads/{self.default_branch}\n")
            (self.folder / "config").write_text(_CONFIG)
        while self._unwritten:
            sha, raw = self._unwritten.popitem()
            path = self.folder / "objects" / sha[:2] / sha[2:]
            if not path.exists():
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(zlib.compress(raw, 1))
