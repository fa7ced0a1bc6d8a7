import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.sandbox.files import UnsafePath, delete_inside, read_inside, write_inside


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A workspace full of links, beside a canary."""
    outside = tmp_path_factory.mktemp("files")
    (outside / "canary").write_text("CANARY")
    root = outside / "repo"
    (root / ".git").mkdir(parents=True)
    (root / "real").write_text("real")
    links = {
        "up": "..",
        "secret": outside / "canary",
        "dangling": "../new",
        "inner": "real",
        "git": ".git",
        "loop": "loop",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    return root


def test_a_link_is_followed_while_it_stays_inside(root):
    assert read_inside(root, "inner") == read_inside(root, "up/repo/real") == b"real"
    assert (root / "secret").read_text() == "CANARY"


@pytest.mark.parametrize(
    "path", ["secret", "../canary", "up/canary", "loop/../secret", "dangling", "pipe", ".", "a\0b"]
)
def test_nothing_else_is_read_or_written(root, path):
    for action in (read_inside, lambda *where: write_inside(*where, b"x")):
        with pytest.raises(OSError, match=r"."):
            action(root, path)
    assert sorted(path.name for path in root.parent.iterdir()) == ["canary", "repo"]


@given(st.lists(st.sampled_from(["..", ".", "up", "secret", "canary", "loop", "absent", "repo", "inner"]), max_size=5))
def test_no_path_leads_to_the_canary(root, parts):
    try:
        content = read_inside(root, "/".join(parts))
    except OSError:
        return
    assert content == b"real"


def test_a_link_that_loops_does_not_hide_the_rest_of_a_path(root):
    with pytest.raises(UnsafePath):
        read_inside(root, "loop/../up/canary")


@pytest.mark.parametrize("path", [".git/config", "git/config", "sub/.git/config", ".env", "sub/.env"])
def test_git_and_env_cannot_be_changed(root, path):
    for action in (delete_inside, lambda *where: write_inside(*where, b"x")):
        with pytest.raises(UnsafePath, match="read-only"):
            action(root, path)


def test_writing_keeps_the_mode_and_deleting_takes_the_link_alone(tmp_path):
    write_inside(tmp_path, "new/run", b"longer")
    (tmp_path / "new/run").chmod(0o755)
    write_inside(tmp_path, "new/run", b"x")
    (tmp_path / "link").symlink_to("new/run")
    delete_inside(tmp_path, "link")
    assert ((tmp_path / "new/run").stat().st_mode & 0o777, read_inside(tmp_path, "new/run")) == (0o755, b"x")


def test_a_file_past_the_limit_is_refused(root):
    with pytest.raises(UnsafePath, match="larger than 3 bytes"):
        read_inside(root, "real", limit=3)
