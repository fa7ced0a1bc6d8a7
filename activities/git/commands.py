"""Runs git so that nothing but our own settings decides what it does."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

import git

from regreen.text.redaction import redact
from regreen.text.wording import clip

_TIMED_OUT = 124
_DIES_WITH_WORKER = ("setpriv", "--pdeathsig", "TERM")  # `timeout` passes the signal on to all that git started
_INHERITED = {"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_EXEC_PATH"}
_PERSONAL = ("HOME", "XDG_CONFIG_HOME")
_IMPERSONAL = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "https:http:file",
    "LC_ALL": "C",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1000",
    "http.lowSpeedTime": "60",
    "user.name": "Regreen",
    "user.email": "regreen@localhost",
}


class GitError(Exception):
    def __init__(self, command: str, said: str) -> None:
        super().__init__(f"git {command} failed: {said}")
        self.said = said


@dataclass(frozen=True)
class Git:
    """The folders are always named, so git never goes looking for a repository that someone planted."""

    git_dir: Path
    work_tree: Path | None = None
    index: Path | None = None
    personal: bool = False  # in a user's own checkout their settings apply, such as for line endings
    seconds: int = 900  # for each command

    def __call__(
        self, *words: str, stdin: bytes = b"", config: dict[str, str] | None = None, env: dict[str, str] | None = None
    ) -> bytes:
        variables = self._variables(_CONFIG | (config or {})) | (env or {})
        # GitPython can only add to our environment, and its own time-out needs `ps`.
        unwanted = [name for name in os.environ if name not in variables and not _is_inherited(name)]
        command = ["env", *(f"--unset={name}" for name in unwanted), "timeout", "-k", "5", str(self.seconds), "git"]
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            status, output, errors = git.Git(self.work_tree or self.git_dir).execute(
                [*(_DIES_WITH_WORKER if shutil.which("setpriv") else ()), *command, *words],
                istream=given,
                env=variables,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status:
            said = "it took too long" if status == _TIMED_OUT else f"{errors}\n{output.decode(errors='replace')}"
            raise GitError(words[0], clip(redact(said.encode(errors="replace").decode()), 2_000).strip())
        return bytes(output)

    def line(self, *words: str) -> str:
        return os.fsdecode(self(*words)).strip()

    def names(self, command: str, *words: str) -> list[str]:
        """Output in git's NUL-separated form, in which no path is quoted."""
        return [os.fsdecode(name) for name in self(command, "-z", *words).split(b"\0") if name]

    def succeeds(self, *words: str) -> bool:
        try:
            self(*words)
        except GitError:
            return False
        return True

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def read(self, tree: str, path: str) -> str | None:
        try:
            return as_text(self("cat-file", "blob", f"{tree}:{PurePosixPath(path)}"))
        except GitError:
            return None

    def commit(self, tree: str, parents: Iterable[str], message: str, author: tuple[str, str], date: datetime) -> str:
        """Moves no branch. The id depends on the arguments alone."""
        identity = {"NAME": author[0], "EMAIL": author[1], "DATE": f"@{int(date.timestamp())} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        links = (word for parent in parents for word in ("-p", parent))
        return self("commit-tree", tree, *links, stdin=text, env=env).decode().strip()

    def _variables(self, config: dict[str, str]) -> dict[str, str]:
        folders = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.work_tree, "GIT_INDEX_FILE": self.index}
        whose = {name: os.environ[name] for name in _PERSONAL if name in os.environ} if self.personal else _IMPERSONAL
        variables = _VARIABLES | whose | {name: str(folder) for name, folder in folders.items() if folder}
        for number, (key, value) in enumerate(config.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(len(config))}


def as_text(content: bytes) -> str:
    """A stray byte must not hide a file's text from the guard."""
    return content.decode("utf-8-sig", errors="replace")


def _is_inherited(name: str) -> bool:
    return name in _INHERITED or name.lower().endswith("_proxy")
