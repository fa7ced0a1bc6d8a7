"""Real git over HTTP, against the GitHub stand-in."""

import base64
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pydantic import SecretStr

from activities.context import activity_context
from activities.faults import DryRunBegan, Paused, Refused, Superseded
from activities.git.checkout import clone
from activities.git.commands import GitError
from activities.git.delivery import Push, Recovery, Restoration, make_commits, push, recover_patch, restore_branch
from activities.github import gate
from regreen.fleet.fleet import OwnerEntry
from regreen.fleet.mode import Controls
from regreen.records.messages import Delivery, Source
from regreen.settings.policy import Policy
from regreen.triage.snapshot import Permit

RECEIVE = "POST .*git-receive-pack"


def adding(path):
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+fixed\n"


def command_lines_below(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield Path(f"/proc/{child}/cmdline")
                yield from command_lines_below(child)


@pytest.fixture
def github(stand_ins, monkeypatch):
    monkeypatch.setattr(gate, "controls_now", lambda _: Controls())
    monkeypatch.setattr(gate, "recognise", lambda *_: None)
    with activity_context(stand_ins.settings):
        yield stand_ins.github


@pytest.fixture
def repo(github):
    return github.add("acme/api", ci="pass", pull=[{}])


@pytest.fixture
def pull(repo):
    return repo.pulls[1]


@pytest.fixture
def fix(repo, pull):
    source = Source(repo="acme/api", head=pull.head, base=repo.tip())
    date = datetime(2026, 1, 2, tzinfo=UTC)
    return Push(
        permit=Permit(repo="acme/api", number=1, head=pull.head, policy=Policy()),
        delivery=Delivery(source=source, patch=adding("fix.py"), parent=pull.head, message="Fix it", date=date),
        branch=pull.branch,
        lease=pull.head,
    )


def test_a_push_delivers_the_recorded_commit_once(github, repo, pull, fix):
    (commit,) = make_commits(fix.delivery)
    assert push(fix) == push(fix) == commit == pull.head
    assert repo.read("fix.py", commit) == "fixed\n"
    assert len(github.written("push", pull)) == 1


def test_a_push_whose_reply_is_lost_is_read_back(github, pull, fix):
    github.faults.fail(RECEIVE, 502, after=True)
    assert push(fix) == pull.head
    assert len(github.written("push", pull)) == 1


def test_an_outage_is_a_passing_fault(github, pull, fix):
    github.faults.fail(RECEIVE, 503)
    with pytest.raises(GitError):
        push(fix)
    assert push(fix) == pull.head


def test_a_commit_that_arrives_after_the_gate_is_never_overwritten(github, repo, pull, fix):
    github.faults.before(RECEIVE, lambda: github.push(pull, {"theirs.py": "x"}))
    with pytest.raises(Superseded, match="has moved"):
        push(fix)
    assert repo.read("theirs.py", pull.head) == "x"


def test_a_deleted_branch_is_not_brought_back(fix):
    with pytest.raises(Superseded, match="was deleted"):
        push(fix.but(branch="dependabot/gone"))


def test_a_push_that_would_drop_commits_is_refused(github, pull, fix):
    github.push(pull, {"theirs.py": "x"})
    with pytest.raises(Refused, match="would drop commits"):
        push(fix.but(lease=pull.head, permit=fix.permit.but(head=pull.head)))


def test_a_branch_of_our_own_is_made_once_and_never_taken_over(repo, pull, fix):
    standalone = fix.but(branch="regreen/fix-1", lease="")
    assert push(standalone) == push(standalone) == repo.tip("regreen/fix-1") != pull.head
    with pytest.raises(Superseded):
        push(standalone.but(delivery=fix.delivery.but(patch=adding("other.py"))))


def test_the_write_gate_is_passed(github, fix, monkeypatch):
    for policy, refusal in ((Policy(dry_run=True), DryRunBegan), (Policy(bots=("another[bot]",)), Refused)):
        with pytest.raises(refusal):
            push(fix.but(permit=fix.permit.but(policy=policy)))
    monkeypatch.setattr(gate, "controls_now", lambda _: Controls(owner=OwnerEntry(pause="for the release")))
    with pytest.raises(Paused):
        push(fix)
    assert not github.writes


def test_a_rejection_is_final_and_says_why(github, repo, fix):
    on_main = fix.delivery.but(source=fix.delivery.source.but(head=repo.tip()), parent=repo.tip())
    repo.spec = repo.spec.but(required_checks=("test",))
    with pytest.raises(Refused, match="rejected the push"):
        push(fix.but(delivery=on_main, branch="main", lease=repo.tip()))


def test_a_bad_token_or_a_missing_repository_is_final(stand_ins, fix):
    with pytest.raises(Refused, match="Contents permission"):
        clone(fix.delivery.source.but(repo="acme/absent"))
    with activity_context(stand_ins.settings.but(github_token=SecretStr("wrong-token"))), pytest.raises(Refused):
        clone(fix.delivery.source)


def test_a_fix_is_recovered_by_a_worker_that_never_saw_it(stand_ins, github, pull, fix, tmp_path):
    ours = push(fix)
    github.force_push(pull)
    with activity_context(stand_ins.settings.but(cache_dir=tmp_path / "another disk")):
        remedy = recover_patch(Recovery(source=fix.delivery.source.but(head=pull.head), commits=[ours, "1" * 40]))
    assert "+fixed" in remedy.patch


def test_the_token_is_in_no_command_line_and_no_file(stand_ins, github, fix):
    seen = []

    def look():
        for file in (*command_lines_below(os.getpid()), *stand_ins.settings.cache_dir.rglob("*")):
            with suppress(OSError):
                seen.append(file.read_bytes())

    github.faults.before(RECEIVE, look)
    push(fix)
    token = stand_ins.settings.github_token.get_secret_value().encode()
    assert any(b"--force-with-lease" in content for content in seen)
    assert not any(token in content or base64.b64encode(b"x-access-token:" + token) in content for content in seen)


@pytest.fixture
def restoration(pull, fix):
    ours = push(fix)
    permit, source = fix.permit.but(head=ours), fix.delivery.source
    return Restoration(permit=permit, source=source, branch=pull.branch, lease=ours, to=fix.lease, ours=(ours,))


def test_the_bots_head_is_restored_once_although_the_reply_is_lost(github, pull, restoration):
    github.faults.fail(RECEIVE, 502, after=True)
    restore_branch(restoration)
    restore_branch(restoration)
    assert (pull.head, len(github.written("push", pull))) == (restoration.to, 2)


def test_restoring_never_overwrites_a_commit_that_arrives_after_the_gate(github, repo, pull, restoration):
    github.faults.before(RECEIVE, lambda: github.push(pull, {"theirs.py": "x"}))
    with pytest.raises(Superseded, match="has moved"):
        restore_branch(restoration)
    assert repo.read("theirs.py", pull.head) == "x"


def test_restoring_drops_only_our_commits(github, pull, restoration):
    theirs = github.push(pull, {"theirs.py": "x"})
    with pytest.raises(Refused, match="not ours"):
        restore_branch(restoration.but(lease=theirs, permit=restoration.permit.but(head=theirs)))
    assert pull.head == theirs


def test_a_dry_run_restores_nothing(pull, restoration):
    with pytest.raises(DryRunBegan):
        restore_branch(restoration.but(permit=restoration.permit.but(policy=Policy(dry_run=True))))
    assert pull.head != restoration.to
