import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from activities.faults import CannotRun, Final, Superseded
from activities.git import checkout as checkout_module
from activities.git import mirror
from activities.git.checkout import BadPatch, clone
from activities.scratch import remove_tree
from regreen.text.patches import split_by_file

pytestmark = pytest.mark.usefixtures("lent")

EDIT = "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n-line 0\n+first\n line 1\n"


def new_file(path):
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"


def test_the_update_is_the_head_merged_with_its_base(project, checkout_of):
    project.commit({"later.py": "x\n"}, on="main")
    update, base = checkout_of(project.source), checkout_of(project.source, side="base")
    assert (update.root / "later.py").exists()
    assert (
        (update.root / "requirements.txt").read_text() == update.read("requirements.txt", "update") == "six==1.16.0\n"
    )
    assert (base.root / "requirements.txt").read_text() == update.read("./requirements.txt", "base") == "six==1.15.0\n"
    assert update.read("absent", "base") is None
    assert update.patch() == update.git.line("status", "--porcelain") == ""
    assert clone(project.source).changed_files == ("requirements.txt",)


def test_a_conflict_keeps_its_markers_but_a_lock_file_takes_the_bases_side(project, checkout_of):
    for branch in ("main", "update"):
        project.edit("line 3", branch, on=branch)
        project.commit({"uv.lock": branch}, on=branch)
    checkout = checkout_of(project.source)
    assert checkout.conflicts == clone(project.source).conflicts == ("app.py", "uv.lock")
    assert "<<<<<<<" in (checkout.root / "app.py").read_text()
    assert (checkout.root / "uv.lock").read_text() == "main"
    assert checkout_of(project.source).tree == checkout.tree


def test_unrelated_histories_cannot_run(project):
    project.git("switch", "--orphan", "other")
    other = project.commit({"other": "x"})
    with pytest.raises(CannotRun, match="share no history"):
        clone(project.source.but(base=other))


def test_a_commit_that_is_gone_is_superseded_and_a_name_is_no_commit(project):
    with pytest.raises(Superseded):
        clone(project.source.but(head="1" * 40))
    with pytest.raises(Final, match="not a full commit id"):
        clone(project.source.but(head="--help"))


def test_tags_come_along_for_tools_that_take_a_version_from_them(project, checkout_of):
    project.git("tag", "--annotate", "v1.0", "--message", "One", "main")
    assert checkout_of(project.source).git.line("describe").startswith("v1.0-1-")


def test_a_shallow_clone_will_do(project, checkout_of, tmp_path):
    project.commit({"later.py": "x\n"}, on="main")
    project.git("rebase", "main")
    project.git("clone", "--depth=2", project.root.as_uri(), str(tmp_path / "shallow"))
    assert (checkout_of(project.source.but(repo=str(tmp_path / "shallow"))).root / "later.py").exists()


def test_every_kind_of_change_survives_a_trip_through_a_patch(project, checkout_of):
    project.commit(
        {"dos.txt": "a\r\nb\r\n", "latin.py": b"caf\xe9\n", "run": "x", "doc": "x", ".gitattributes": "* text=auto\n"}
    )
    first = checkout_of(project.source)
    files = {"dos.txt": b"a\r\nc\r\n", "latin.py": b"th\xe9\n", 'né "w".bin': b"\0\1", "empty": b"", "a b/c": b"end"}
    for name, content in files.items():
        (first.root / name).parent.mkdir(exist_ok=True)
        (first.root / name).write_bytes(content)
    (first.root / "run").chmod(0o755)
    (first.root / "app.py").unlink()
    (first.root / "doc").unlink()
    (first.root / "doc").symlink_to("run")

    second = checkout_of(project.source, first.patch())

    assert {name: (second.root / name).read_bytes() for name in files} == files
    assert second.patch() == first.patch() == "".join(split_by_file(first.patch()).values())
    changes = {change.path: change for change in second.changes()}
    assert changes.keys() == split_by_file(first.patch()).keys() == {*files, "run", "app.py", "doc"}
    assert (changes["run"].new_mode, changes["doc"].new_mode, changes["app.py"].after) == ("100755", "120000", None)
    assert changes['né "w".bin'].binary


def test_any_name_and_content_survive_a_trip_through_a_patch(project, checkout_of):
    source = project.source

    @examples(max_examples=12)
    @given(
        st.text('ab é"\\\t\n*-', min_size=1, max_size=6), st.binary(max_size=20) | st.text("a\r\n@- ").map(str.encode)
    )
    def check(name, content):
        first = checkout_of(source)
        (first.root / name).write_bytes(content)
        assert list(split_by_file(first.patch())) == [name]
        assert (checkout_of(source, first.patch()).root / name).read_bytes() == content

    check()


def test_what_tools_leave_behind_stays_out_of_the_patch(project, checkout_of):
    checkout = checkout_of(project.source)
    artifacts = (
        "a/__pycache__/x.pyc",
        "node_modules/x/i.js",
        "myenv/pyvenv.cfg",
        "myenv/lib/x.py",
        ".coverage",
        ".env",
    )
    for name in (*artifacts, "package-lock.json", "x.egg-info/PKG-INFO", "wanted.py"):
        (checkout.root / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout.root / name).write_text("x")
    os.mkfifo(checkout.root / "pipe")
    assert [change.path for change in checkout.changes()] == ["wanted.py"]


def test_a_folder_swapped_for_a_link_does_not_bring_outside_files_in(project, checkout_of, tmp_path):
    project.commit({"pkg/data.txt": "ours"})
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "data.txt").write_text("CANARY")
    checkout = checkout_of(project.source)
    remove_tree(checkout.root / "pkg")
    (checkout.root / "pkg").symlink_to(tmp_path / "outside")
    assert "new file mode 120000" in checkout.patch()
    assert "CANARY" not in checkout.patch()


def test_the_settings_of_a_nested_repository_are_never_obeyed(project, checkout_of, tmp_path):
    checkout, canary = checkout_of(project.source), tmp_path / "ran"
    nested = checkout.root / "nested"
    subprocess.run(["git", "clone", "--quiet", project.root, nested], check=True)
    subprocess.run(["git", "config", "core.fsmonitor", f"touch {canary}; false"], cwd=nested, check=True)
    assert checkout.patch() == ""
    assert not canary.exists()
    subprocess.run(["git", "status"], cwd=nested, check=True)
    assert canary.exists()


def test_the_operators_git_settings_change_nothing(project, checkout_of, monkeypatch, tmp_path):
    source = project.source
    (tmp_path / ".gitconfig").write_text("[core]\nautocrlf = true\n[diff]\nnoprefix = true\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "elsewhere"))
    assert "--- a/app.py" in checkout_of(source, EDIT).patch()
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    "saved",
    [
        EDIT,
        EDIT.rstrip(),
        EDIT.replace("\n", "\r\n"),
        EDIT.replace("a/app.py", "app.py.orig\t2026-01-01").replace("b/", ""),
        EDIT.replace("a/", "old/").replace("b/", "new/"),
        EDIT.replace("-1,2 +1,2", "-1,5 +1,7"),
        f"From: someone\nSubject: [PATCH] Fix\n\n{EDIT}-- \n2.39.5\n",
    ],
    ids=["plain", "no last newline", "CRLF", "diff -u", "diff -ru", "edited by hand", "format-patch"],
)
def test_a_patch_applies_however_it_was_saved(project, checkout_of, saved):
    assert (checkout_of(project.source, saved).root / "app.py").read_bytes().startswith(b"first\nline 1\n")


@pytest.mark.parametrize(
    "patch",
    ["no patch", EDIT.replace("line 0", "other"), *map(new_file, ["../out", ".git/hooks/x", ".GIT/x", "link/x"])],
)
def test_a_patch_that_does_not_fit_or_leaves_the_repository_is_refused(project, checkout_of, tmp_path, patch):
    (project.root / "link").symlink_to(tmp_path)
    project.commit({})
    checkout_of(project.source, new_file("fine/x"))
    with pytest.raises(BadPatch, match="does not apply"):
        checkout_of(project.source, patch)
    assert not (tmp_path / "x").exists()


def test_huge_changes_are_refused_by_name(project, checkout_of):
    checkout = checkout_of(project.source)
    with (checkout.root / "dump").open("wb") as file:
        file.truncate(checkout_module.MAX_CHANGED_BYTES + 1)
    with pytest.raises(BadPatch, match="largest is dump"):
        checkout.patch()


def test_a_large_file_that_did_not_change_does_not_count(project, checkout_of, monkeypatch):
    monkeypatch.setattr(checkout_module, "MAX_CHANGED_BYTES", 1_000)
    project.commit({"data.txt": "x" * 2_000})
    assert [change.path for change in checkout_of(project.source, EDIT).changes()] == ["app.py"]


def test_a_mirror_serves_known_commits_and_is_rebuilt_after_a_kill(project, settings):
    source = project.source
    clone(source)
    project.root.rename(away := project.root.with_name("away"))
    assert clone(source).changed_files
    away.rename(project.root)

    (folder,) = (settings.cache_dir / "mirrors").glob("*/")
    (folder / "unfinished").touch()
    remove_tree(folder / "objects")
    assert clone(source).changed_files


def test_a_mirror_that_is_long_unused_is_dropped(project, settings, tmp_path):
    clone(project.source)
    (old,) = (settings.cache_dir / "mirrors").glob("*/")
    for name, age, kept in (("b", 60, True), ("c", mirror.KEEP_SECONDS + 60, False)):
        os.utime(old, (0, old.stat().st_mtime - age))
        project.git("clone", "--quiet", ".", str(tmp_path / name))
        clone(project.source.but(repo=str(tmp_path / name)))
        assert old.exists() == kept
