"""Runs git so that nothing but our own settings decides what it does."""

import base64
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import git

from regreen.redaction import redact
from regreen.values import clip

_SECONDS = 900
_TIMED_OUT = 124
_DIES_WITH_WORKER = ("setpriv", "--pdeathsig", "TERM")  # `timeout` passes the signal on to all that git started
_INHERITED = {"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_EXEC_PATH"}
_VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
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
class Remote:
    url: str
    token: str = field(default="", repr=False)

    @property
    def login(self) -> dict[str, str]:
        """A header for this URL alone. In the URL itself, the token would show in the process list."""
        encoded = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {f"http.{self.url}.extraHeader": f"Authorization: Basic {encoded}"} if self.token else {}


@dataclass(frozen=True)
class Git:
    """The folders are always named, so git never goes looking for a repository that someone planted."""

    git_dir: Path
    work_tree: Path | None = None
    index: Path | None = None

    def __call__(
        self, *words: str, stdin: bytes = b"", config: dict[str, str] | None = None, env: dict[str, str] | None = None
    ) -> bytes:
        variables = self._variables(_CONFIG | (config or {})) | (env or {})
        # GitPython can only add to our environment, and its own time-out needs `ps`.
        unwanted = [name for name in os.environ if name not in variables and not _is_inherited(name)]
        command = ["env", *(f"--unset={name}" for name in unwanted), "timeout", "-k", "5", str(_SECONDS), "git"]
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            status, output, errors = git.Git(self.work_tree or self.git_dir).execute(  # type: ignore[call-overload]
                [*_DIES_WITH_WORKER, *command, *words],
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

    def _variables(self, config: dict[str, str]) -> dict[str, str]:
        folders = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.work_tree, "GIT_INDEX_FILE": self.index}
        variables = _VARIABLES | {name: str(folder) for name, folder in folders.items() if folder}
        for number, (key, value) in enumerate(config.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(len(config))}


def _is_inherited(name: str) -> bool:
    return name in _INHERITED or name.lower().endswith("_proxy")
