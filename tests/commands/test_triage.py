"""`triage`, with the fleet's worker and with one of its own."""

import asyncio
import signal

from commands import retry


def workflow_ids(client, prefix):
    async def read():
        return [run.id async for run in client.list_workflows(f"WorkflowId STARTS_WITH '{prefix}'")]

    return asyncio.run(read())


def test_a_pass_reports_each_pull_and_status_keeps_it(fleet, regreen, inline, eventually):
    hostile = "Bump x from 1.0.0 to 1.0.1 [bold]x[/bold] \x1b]0;title\x07"
    repo = fleet.stand_ins.github.add("daily/api", pull=[{"title": hostile}, {"files": ["app.py"]}])
    ran = regreen("triage", "daily/api", "--check")
    merged, held = ran.out.splitlines()[1:]
    assert ran.code == 3
    assert merged.startswith("  #1  merged  Bump x from 1.0.0 to 1.0.1 [bold]x[/bold]")
    assert held.startswith("  #2  held")
    assert "\x1b" not in ran.out
    assert [pull.merged for pull in repo.pulls.values()] == [True, False]

    seen = eventually(lambda: (status := inline("status", "daily", "--json").json)["merges"] and status)
    assert [item["subject"] for item in seen["merges"]] == ["daily/api#1"]
    assert [(item["subject"], item["kind"]) for item in seen["needs_person"]] == [("daily/api#2", "held")]
    shown = inline("status", "daily/api").out
    assert shown.index("Needs a person") < shown.index("daily/api/pull/2") < shown.index("Merged")
    assert inline("status", "daily/ap", "--check").code == 0


def test_a_dry_run_in_local_settings_binds_the_fleet(fleet, regreen, inline):
    repo = fleet.stand_ins.github.add("careful/api", pull=[{}])
    (regreen.folder / "regreen.toml").write_text("dry_run = true")
    assert "#1  would merge" in inline("triage", "careful/api").out
    assert not repo.pulls[1].merged


def test_status_of_a_dry_run_says_so_first_and_shows_what_is_ahead(fleet, inline, eventually):
    running = {"age": "50m", "checks": [{"name": "test", "status": "in_progress"}]}
    fleet.stand_ins.github.add("ahead/api", pull=[{"age": "9d"}, {"mergeable": "CONFLICTING"}, running])
    fleet.stand_ins.github.add("ahead/idle")
    inline("watch", "ahead", "--every=1d", "--dry-run")
    inline("triage", "ahead/api")
    seen = eventually(
        lambda: (status := inline("status", "ahead", "--json").json)["would"] and status["watched"][1:] and status
    )
    assert [(item["subject"], item["kind"]) for item in seen["would"]] == [
        ("ahead/api#1", "merge"),
        ("ahead/api#2", "rebase"),
    ]
    shown = inline("status", "ahead", "--check")
    assert shown.code == 0
    assert shown.out.startswith("Dry run in ahead/api and ahead/idle: nothing is written, because of `regreen watch")
    assert "m: Waiting for test to finish." in shown.out
    assert "Backlog: 3 open pull requests, 0 held and 1 waiting. The oldest has been open for 9d." in shown.out


def test_a_watched_repository_goes_through_its_schedule_and_keeps_its_flags(fleet, inline, eventually):
    repo = fleet.stand_ins.github.add("routed/api", pull=[{}])
    inline("watch", "routed/api", "--every=1d", "--dry-run")
    [report] = inline("triage", "routed/api", "--json").json["repositories"]
    assert report["dry_run"]
    assert not repo.pulls[1].merged
    assert all(
        name.startswith("triage/routed/api-20")
        for name in eventually(lambda: workflow_ids(fleet.client, "triage/routed/"))
    )


def test_a_scheduled_pass_writes_nothing_while_one_by_hand_runs(fleet, regreen, inline, eventually):
    github = fleet.stand_ins.github
    github.add("rivals/api")
    inline("watch", "rivals/api", "--every=1d")
    inline("triage", "rivals/api")
    repo = github.add("rivals/api", pull=[{}])
    hold = github.faults.hold("/graphql OpenPulls")
    by_hand = regreen.start("triage", "rivals/api", "--automerge")
    assert hold.reached.wait(60)
    [scheduled] = inline("triage", "rivals/api", "--json").json["repositories"]
    assert "started by hand" in scheduled["problem"]
    assert not repo.pulls[1].merged
    hold.released.set()
    assert by_hand.ends().code == 0
    assert repo.pulls[1].merged


def test_a_paused_repository_is_not_triaged(fleet, inline):
    repo = fleet.stand_ins.github.add("still/api", pull=[{}])
    inline("pause", "still/api", "--reason", "Audit")
    ran = inline("triage", "still/api")
    assert (ran.code, ran.out) == (0, "still/api\n  Paused: Audit\n")
    assert "would merge" in inline("triage", "still/api", "--dry-run").out
    assert not repo.pulls[1].merged


def test_one_repositorys_trouble_does_not_stop_an_owner(fleet, inline):
    github = fleet.stand_ins.github
    good = github.add("whole/good", pull=[{}])
    github.add("whole/bad", pull=[{}], contents={".github/regreen.toml": "merge_upto = 'patch'"})
    github.add("whole/idle")
    ran = inline("triage", "whole", "--yes")
    assert ran.code == 1
    assert "merge_up_to" in ran.out
    assert "1 repository had no pull request" in ran.out
    assert good.pulls[1].merged


def test_an_outage_ends_a_retry_with_its_cause(fleet, inline, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_STEP_TRIES", 2)
    fleet.stand_ins.github.add("down/api", pull=[{}])
    with fleet.stand_ins.github.faults.outage():
        ran = inline("retry", "down/api#1")
    assert ran.code == 1
    assert "GitHub answered 503. Nothing was done." in ran.err


def test_an_interrupted_command_carries_on_when_run_again(regreen, stand_ins, temporal, temporal_environ):
    regreen.environ |= stand_ins.environ | temporal_environ
    repo = stand_ins.github.add("acme/api", pull=[{}, {"files": ["web/requirements.txt"]}])
    hold = stand_ins.github.faults.hold("PUT .*/1/merge")
    first = regreen.start("triage", "acme/api", "--no-sandbox")
    assert hold.reached.wait(60)
    first.popen.send_signal(signal.SIGTERM)
    first.says("Run the same command to carry on.")
    hold.released.set()
    assert first.ends().code == 130
    queue = asyncio.run(temporal.get_workflow_handle("triage/acme/api").describe()).task_queue
    assert queue.startswith("regreen-private-")

    assert regreen("triage", "acme/api", "--no-sandbox").code == 0
    assert [len(stand_ins.github.written("merge", pull)) for pull in repo.pulls.values()] == [1, 1]


def test_without_a_sandbox_a_pass_still_merges_and_says_so(regreen, stand_ins, temporal_environ):
    repo = stand_ins.github.add("acme/api", pull=[{}, {"checks": [{"name": "test", "conclusion": "failure"}]}])
    (regreen.folder / "srt.json").write_text('{"bwrapPath": "/bin/false"}')
    regreen.environ |= stand_ins.environ | temporal_environ | {"REGREEN_SRT_SETTINGS": "srt.json"}
    ran = regreen("triage", "acme/api")
    assert ran.code == 0, ran.err
    assert "repairs nothing" in ran.err
    assert "#2  held" in ran.out
    assert repo.pulls[1].merged
