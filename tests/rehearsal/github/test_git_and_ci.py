"""Real git against the stand-in, and the CI that a push starts."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.github.state import WEB_FLOW, now
from rehearsal.github.store import Store, run_git

FAILING_TEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): self.fail('on purpose')\n"


class Clone:
    def __init__(self, folder, repo, token):
        self.folder, self.url = folder, f"{repo.url}.git".replace("//", f"//x-access-token:{token}@")
        self.cloned = self.git("clone", self.url, ".")

    def git(self, *words):
        identity = ("-c", "user.name=Example", "-c", "user.email=dev@example.com")
        env = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0"}
        return subprocess.run(["git", *identity, *words], cwd=self.folder, env=env, capture_output=True, text=True)

    def push(self, branch, path, content):
        self.git("switch", branch)
        (self.folder / path).write_text(content)
        self.git("add", path)
        self.git("commit", "--message", "Change")
        return self.git("push", "origin", branch)


@pytest.fixture
def clone(github, tmp_path):
    (tmp_path / "clone").mkdir()
    return lambda repo, token=github.access.token: Clone(tmp_path / "clone", repo, token)


def test_git_needs_the_token(github, clone):
    repo = github.add("acme/api", pull=[{}])

    assert "Authentication failed" in clone(repo, token="wrong").cloned.stderr
    assert clone(repo).git("fsck", "--strict").returncode == 0


def test_a_push_moves_the_pull_request_and_ci_really_tests_it_merged_with_the_base(github, clone):
    repo = github.add("acme/api", ci="run", pull=[{}])
    pull, first_head = repo.pulls[1], repo.pulls[1].head
    github.push_to_base(repo, {"test_new.py": FAILING_TEST})

    assert clone(repo).push(pull.branch, "notes.txt", "Harmless\n").returncode == 0
    github.actions.wait()

    [(_, before)], [(_, after)] = repo.checks(first_head), repo.checks(pull.head)
    assert (before.conclusion, after.conclusion) == ("success", "failure")
    assert "AssertionError: on purpose" in after.log
    assert "Secret source: Dependabot" in before.log
    assert "Secret source: Actions" in after.log
    assert len(github.written("push", pull)) == 1


@pytest.mark.parametrize(
    ("keys", "path", "words"),
    [
        ({"required_checks": ["test"]}, "notes.txt", "protected branch"),
        ({"denied": ["workflows:write"]}, ".github/workflows/ci.yml", "`workflow` scope"),
        ({"denied": ["contents:write"]}, "notes.txt", "denied"),
        ({"archived": True}, "notes.txt", "archived"),
    ],
)
def test_a_refused_push_changes_nothing(github, clone, keys, path, words):
    repo = github.add("acme/api", **keys)
    tip, checkout = repo.tip(), clone(repo)

    assert words in checkout.push("main", path, "Changed\n").stderr
    assert checkout.git("ls-remote", "origin", "main").stdout.startswith(tip)
    assert github.writes == []


def test_a_folders_branches_become_pull_requests(github, clone):
    checkout = clone(github.add("acme/source", pull=[{"title": "Bump six from 1.15.0 to 1.16.0"}]))
    checkout.git("switch", github.pull("acme/source").branch)

    [pull] = github.add_folder("acme/api", checkout.folder, ci="pass").pulls.values()

    assert (pull.author.login, pull.title) == ("dependabot[bot]", "Bump six from 1.15.0 to 1.16.0")
    assert pull.repo.signatures[pull.head]


_FOLDERS = st.lists(st.sampled_from(["a", "a-b", "é"]), max_size=2)
_PATHS = st.builds(lambda folders, name: "/".join([*folders, name]), _FOLDERS, st.sampled_from(["a.py", "a0", "a b"]))


@settings(max_examples=25)
@given(st.dictionaries(_PATHS, st.text(max_size=5), max_size=6))
def test_git_accepts_the_objects_that_are_made_in_memory(tmp_path_factory, files):
    store = Store(tmp_path_factory.mktemp("store") / "repo.git", "main")
    sha = store.add_commit(store.edited({}, files), (), WEB_FLOW, WEB_FLOW, now(), "Start")

    listed = store.git("ls-tree", "-rz", "--name-only", sha).decode().split("\0")[:-1]

    assert sorted(listed) == sorted(files)
    assert run_git(store.folder, "fsck", "--strict", check=False).returncode == 0
