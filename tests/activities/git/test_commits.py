from datetime import UTC, datetime

import pytest

from activities.context import activity_context
from activities.faults import Final
from activities.git.checkout import scratch_repository
from activities.git.delivery import Recovery, _commits_for, make_commits, recover_patch
from regreen.records.messages import Delivery

pytestmark = pytest.mark.usefixtures("lent")


@pytest.fixture
def fix(project, checkout_of):
    def delivery(edit, **changes):
        checkout = checkout_of(project.source)
        app = checkout.root / "app.py"
        app.write_text(edit(app.read_text()))
        fields = {"parent": project.source.head, "message": "Fix\0 it", "date": datetime(2026, 1, 2, tzinfo=UTC)}
        return Delivery(source=project.source, patch=checkout.patch(), **fields | changes)

    return delivery


@pytest.fixture
def deliver(project, settings, checkout_of):
    """Brings the commits into the project, and checks that CI would test the very tree that was verified."""

    def commits_of(delivery):
        with scratch_repository(settings, delivery.source, [delivery.parent]) as git:
            commits = _commits_for(git, delivery, settings)
            project.git("fetch", str(git.git_dir), commits[-1])
        verified = checkout_of(delivery.source, delivery.patch).git.line("write-tree")
        assert project.git("merge-tree", "--write-tree", commits[-1], delivery.source.base) == verified
        return commits

    return commits_of


def replacing(old, new):
    return lambda text: text.replace(old, new)


def parents(project, commit):
    return project.git("log", "-1", "--format=%P", commit).split()


def test_a_fix_is_one_commit_and_the_same_on_any_worker(project, fix, deliver, settings, tmp_path, monkeypatch):
    delivery = fix(replacing("line 3", "fixed"))
    (commit,) = deliver(delivery)
    shown = project.git("log", "-1", "--format=%P %an %cn %cI %s", commit)
    assert shown.replace("Z", "+00:00") == f"{project.source.head} Regreen Regreen 2026-01-02T00:00:00+00:00 Fix it"
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    with activity_context(settings.but(cache_dir=tmp_path / "another disk")):
        assert make_commits(delivery) == (commit,)


def test_a_base_that_moved_is_not_merged_without_need(project, fix, deliver):
    project.edit("line 6", "newer", on="main")
    (commit,) = deliver(fix(replacing("line 3", "fixed")))
    assert parents(project, commit) == [project.source.head]
    assert "newer" not in project.git("show", f"{commit}:app.py")


def test_a_fix_of_code_that_only_the_base_has_follows_a_merge(project, fix, deliver):
    project.edit("line 3", "newer", on="main")
    merged, commit = deliver(fix(replacing("newer", "fixed")))
    assert parents(project, merged) == [project.source.head, project.source.base]
    assert parents(project, commit) == [merged]


def test_a_conflict_is_settled_in_the_merge_commit_itself(project, fix, deliver):
    for branch in ("main", "update"):
        project.edit("line 3", branch, on=branch)
    (commit,) = deliver(fix(lambda _: "settled\n"))
    assert parents(project, commit) == [project.source.head, project.source.base]


def test_a_second_attempt_goes_on_top_of_the_first(project, fix, deliver):
    project.edit("line 15", "newer", on="main")
    (first,) = deliver(fix(replacing("line 3", "wrong")))
    (second,) = deliver(fix(replacing("line 9", "right"), parent=first))
    assert parents(project, second) == [first]
    assert "wrong" not in project.git("show", f"{second}:app.py")


def test_a_parent_off_the_repaired_head_is_refused(project, fix):
    with pytest.raises(Final, match="does not build on"):
        make_commits(fix(replacing("line 3", "fixed"), parent=project.source.base))


def overwrite(project):
    """As the bot does when it rebases: the update is made anew on the base."""
    project.git("reset", "--hard", "main")
    project.commit({"requirements.txt": "six==1.17.0\n"}, "Bump six")


def test_an_overwritten_fix_is_recovered_on_the_new_head(project, checkout_of):
    ours = [project.edit("line 3", "fixed")]
    project.commit({"from_base.py": "x\n"}, on="main")
    project.git("merge", "main")
    ours += [project.source.head, project.edit("line 9", "repaired"), "1" * 40]
    project.edit("line 5", "newer", on="main")
    overwrite(project)
    remedy = recover_patch(Recovery(source=project.source, commits=ours))
    (change,) = checkout_of(project.source, remedy.patch).changes()
    assert list(change.added.values()) == ["fixed", "repaired"]


def test_what_no_longer_fits_is_left_out_and_named(project, checkout_of):
    ours = [project.edit("line 3", "fixed"), project.commit({"uv.lock": "ours\n"})]
    project.commit({"uv.lock": "newer\n"}, on="main")
    overwrite(project)
    remedy = recover_patch(Recovery(source=project.source, commits=ours))
    assert [change.path for change in checkout_of(project.source, remedy.patch).changes()] == ["app.py"]
    assert "uv.lock no longer fit" in remedy.summary


def test_nothing_is_recovered_when_the_commits_are_gone_or_needless(project):
    ours = [project.edit("line 3", "fixed")]
    project.edit("line 3", "fixed", on="main")
    overwrite(project)
    assert recover_patch(Recovery(source=project.source, commits=ours)) is None
    assert recover_patch(Recovery(source=project.source, commits=["1" * 40])) is None
