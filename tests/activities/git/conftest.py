import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from activities.context import activity_context
from activities.git.checkout import check_out
from regreen.records.messages import Source

_IDENTITY = ("-c", "user.name=Example", "-c", "user.email=dev@example.com")


class Project:
    """A real repository with a branch `main`, and a branch `update` that bumps a pin."""

    def __init__(self, root: Path):
        self.root = root
        root.mkdir()
        self.git("init", "--initial-branch=main")
        numbered = "".join(f"line {number}\n" for number in range(20))
        self.commit({"app.py": numbered, "requirements.txt": "six==1.15.0\n", "uv.lock": "old\n"}, "Start")
        self.git("switch", "--create", "update")
        self.commit({"requirements.txt": "six==1.16.0\n"}, "Bump six from 1.15.0 to 1.16.0")

    def git(self, *words):
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        ran = subprocess.run(["git", *_IDENTITY, *words], cwd=self.root, env=env, capture_output=True, check=True)
        return ran.stdout.decode().strip()

    def commit(self, files, message="Change", on="update"):
        """None deletes a file. `update` is left checked out."""
        if on == "main":
            self.git("switch", "main")
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all", "--force")
        self.git("commit", "--message", message)
        commit = self.git("rev-parse", "HEAD")
        if on == "main":
            self.git("switch", "update")
        return commit

    def edit(self, old, new, on="update"):
        return self.commit({"app.py": (self.git("show", f"{on}:app.py") + "\n").replace(old, new)}, on=on)

    @property
    def source(self):
        head, base = self.git("rev-parse", "update", "main").split()
        return Source(repo=str(self.root), head=head, base=base)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def lent(settings):
    with activity_context(settings):
        yield


@pytest.fixture
def checkout_of(settings, tmp_path_factory):
    """A checkout with no sandbox around it: these tests run no repository's code."""

    def make(source, patch="", side="update"):
        folders = SimpleNamespace(repo=tmp_path_factory.mktemp("repo"), private=tmp_path_factory.mktemp("private"))
        return check_out(settings, source, folders, side, patch)

    return make
