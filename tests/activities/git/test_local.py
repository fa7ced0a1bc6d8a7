from pathlib import Path

import pytest

from activities.git.local import apply_to_checkout, read_local
from regreen.values import UserError

EDIT = "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n-line 0\n+first\n line 1\n"


def test_reads_the_update_from_commits_and_settings_from_the_base(project):
    project.commit({".github/regreen.toml": "\ufeffhint = 'base'", "package.json": "{}"}, on="main")
    project.commit({".github/regreen.toml": "hint = 'update'"}, "Second\n\nWith a body.")
    (project.root / "app.py").write_text("unsaved")
    update = read_local(project.root, "main")
    assert update.source == project.source
    assert update.messages == ("Bump six from 1.15.0 to 1.16.0", "Second\n\nWith a body.")
    assert update.manifests == (("requirements.txt", "six==1.15.0\n", "six==1.16.0\n"),)
    assert update.base_config == "hint = 'base'"
    assert update.uncommitted == ("app.py",)


@pytest.mark.parametrize("base", ["", " main ", "refs/heads/main", "HEAD~1"])
def test_the_base_may_be_written_in_any_of_gits_ways(project, base):
    assert read_local(project.root, base).source == project.source


def test_the_path_may_be_relative_a_subfolder_a_link_or_a_worktree(project, tmp_path, monkeypatch, checkout_of):
    project.commit({"web/index.js": ""})
    (tmp_path / "link").symlink_to(project.root)
    monkeypatch.chdir(project.root / "web")
    assert read_local(Path(), "main").source == read_local(tmp_path / "link", "main").source == project.source
    project.git("worktree", "add", "--detach", str(tmp_path / "tree"))
    assert "web/index.js" in checkout_of(read_local(tmp_path / "tree", "main").source).files()


def test_a_base_is_found_on_the_remote_when_the_local_one_is_missing_or_stale(project, tmp_path):
    stale = project.source.base
    project.commit({"later.py": ""}, on="main")
    project.git("rebase", "main")
    project.git("clone", ".", str(clone := tmp_path / "clone"))
    assert read_local(clone, "main").source.base == project.source.base
    project.git("-C", str(clone), "branch", "main", stale)
    assert read_local(clone, "main").source.base == project.source.base


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("Main", "Did you mean main"),
        ("trunk", "It has: main, update"),
        ("--all", "no branch or commit"),
        ("^main", "no branch or commit"),
        ("main..update", "no branch or commit"),
        ("update", "Check out the update's branch"),
    ],
)
def test_a_wrong_base_is_explained(project, base, message):
    with pytest.raises(UserError, match=message):
        read_local(project.root, base)


def test_a_wrong_path_is_explained(project, tmp_path):
    (project.root / "untracked").mkdir()
    project.git("init", str(tmp_path / "new"))
    project.git("-c", "uploadpack.allowFilter=true", "clone", "--filter=blob:none", ".", str(tmp_path / "partial"))
    for path, message in {
        tmp_path / "absent": "not a folder",
        tmp_path / ("x" * 300): "not a folder",
        Path("~no-such-user/x"): "not a folder",
        project.root / "app.py": "not a folder",
        tmp_path: "not in a git checkout",
        project.root / "untracked": "tracks nothing in it",
        tmp_path / "new": "has no commit",
        tmp_path / "partial": "without --filter",
    }.items():
        with pytest.raises(UserError, match=message):
            read_local(path, "main")


def test_an_update_that_was_never_committed_is_explained(project):
    project.git("reset", "main")
    with pytest.raises(UserError, match="Commit the update"):
        read_local(project.root, "main")


def test_a_clone_too_shallow_is_explained(project, tmp_path):
    project.git("clone", "--depth=1", "--no-single-branch", project.root.as_uri(), str(tmp_path / "shallow"))
    with pytest.raises(UserError, match="--unshallow"):
        read_local(tmp_path / "shallow", "main")


def test_apply_writes_the_work_tree_alone(project):
    (project.root / "uv.lock").write_text("unsaved")
    apply_to_checkout(project.root, project.source, EDIT)
    assert project.git("diff", "--name-only").split() == ["app.py", "uv.lock"]
    assert project.git("diff", "--cached") == ""


def test_apply_follows_the_users_line_ending_settings(project, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    app = project.root / "app.py"
    app.write_bytes(app.read_bytes().replace(b"\n", b"\r\n"))
    apply_to_checkout(project.root, project.source, EDIT)
    assert app.read_bytes().startswith(b"first\r\nline 1\r\n")


def test_apply_loses_nothing_of_the_users(project):
    source = project.source
    (project.root / "app.py").write_text("unsaved")
    with pytest.raises(UserError, match="Commit or stash"):
        apply_to_checkout(project.root, source, "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x\n" + EDIT)
    assert (project.root / "app.py").read_text() == "unsaved"
    assert not (project.root / "new.py").exists()
    project.commit({})
    with pytest.raises(UserError, match="moved on"):
        apply_to_checkout(project.root, source, EDIT)
