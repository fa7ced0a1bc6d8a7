"""The other end of a fetch or a push, and what its refusals mean."""

import base64
import re
from dataclasses import dataclass, field

from activities.faults import Refused, Superseded
from activities.git.commands import Git, GitError
from activities.github.client import git_remote
from regreen.records.messages import Source
from regreen.settings.worker import Settings

_GONE = re.compile(r"not our ref|unadvertised object|couldn't find remote ref")
_DENIED = re.compile(
    r"returned error: 40[134]|could not read Username|Authentication failed"
    r"|Permission to \S+ denied|[Rr]epository (?:\S+ )?not found"
)
# GitHub reports its own trouble in the same form as a rule's refusal.
_REJECTED = re.compile(r"\[remote rejected\](?!.*\((?i:fail|internal|unpack|cannot lock|timeout))")
# Packed, and packed again when there are many packs, so that a copy of the mirror is a handful of links.
_PACKED = {"fetch.unpackLimit": "1", "maintenance.auto": "true", "gc.auto": "1000", "gc.autoDetach": "false"}
# A checkout that the user named may belong to another account, as one mounted into a container does.
_ANY_OWNER = "--upload-pack=git -c safe.directory='*' upload-pack"


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(default="", repr=False)

    def fetch(self, git: Git, refspecs: list[str], *, is_shallow: bool = False) -> None:
        options = ["--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow"]
        if is_shallow:
            options += ["--depth=1", "--no-tags"]
        if self.url.startswith("/"):
            options.append(_ANY_OWNER)
        self._run(git, "fetch", *options, "--", self.url, *refspecs)

    def tip(self, git: Git, branch: str) -> str:
        """Empty when there is no such branch."""
        ref = f"refs/heads/{branch}"
        listed = (line.split("\t") for line in self._run(git, "ls-remote", "--heads", "--", self.url, ref).splitlines())
        return next((commit for commit, name in listed if name == ref), "")

    def push(self, git: Git, commit: str, branch: str, lease: str) -> None:
        """Without the lease, a push would bring back a branch that the bot has deleted."""
        ref = f"refs/heads/{branch}"
        self._run(git, "push", f"--force-with-lease={ref}:{lease}", "--", self.url, f"{commit}:{ref}")

    def _run(self, git: Git, *words: str) -> str:
        """A GitError that gets out of here may pass, and is tried again."""
        try:
            return git(*words, config=_PACKED | self._login()).decode(errors="replace")
        except GitError as error:
            if _GONE.search(error.said):
                raise Superseded(f"A commit is no longer in the repository: {error.said}") from None
            if _REJECTED.search(error.said):
                raise Refused(f"GitHub rejected the push: {error.said}") from None
            if _DENIED.search(error.said):
                raise Refused(f"GitHub refused git access, which needs the Contents permission: {error.said}") from None
            raise

    def _login(self) -> dict[str, str]:
        """A header for this URL alone. In the URL itself, the token would show in the process list."""
        encoded = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {f"http.{self.url}.extraHeader": f"Authorization: Basic {encoded}"} if self.token else {}


def remote_of(settings: Settings, source: Source) -> Remote:
    return Remote(source.repo) if source.is_local else Remote(*git_remote(settings, source.repo))
