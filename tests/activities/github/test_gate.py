"""Every write passes the one gate: an allowed bot's pull request, the judged head, no pause and no dry run."""

import ast
import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest

import activities
from activities.context import activity_context
from activities.faults import Final
from activities.github.acting import merge_pull, request_rebase, rerun_failed, rerun_interrupted
from activities.github.ledger import write_ledger
from activities.github.pulls import Proposal, open_own_pull
from activities.temporal.schedules import pause_schedule
from regreen.fleet.fleet import Watch
from regreen.fleet.targets import parse_target
from regreen.records.ledger import Record
from regreen.repair.plan import OwnPull
from regreen.settings.policy import Policy
from regreen.triage.snapshot import LedgerEntry, Permit, PullAt, Rerun
from tests.activities.github.harness import check
from tests.support.schedules import watch_repository

GATES = {"may_write", "_may_write", "pass_gate"}
WRITING = {"POST", "PUT", "PATCH", "DELETE", "enqueue", "push"}  # HTTP verbs, our one mutation, and git's command
NO_WRITE_TO_A_REPOSITORY = {"partial_graphql", "_new_installation_token", "convert_manifest"}  # though with POST


def calls_in(function):
    """The line, the callee's name and the literal arguments of each."""
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        literals = {word.value for word in call.args if isinstance(word, ast.Constant)}
        yield call.lineno, getattr(call.func, "attr", getattr(call.func, "id", "")), literals


def writes_ungated(function, writers):
    for _, name, literals in sorted(calls_in(function), key=lambda call: call[0]):
        if name in GATES:
            return False
        if name in writers or (literals & WRITING and name != "get"):
            return function.name not in NO_WRITE_TO_A_REPOSITORY
    return False


def ungated_writers(sources):
    """The entry points that write, themselves or through others, with no gate on the way."""
    functions = [node for text in sources for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    writers = set()
    while found := {function.name for function in functions if writes_ungated(function, writers)} - writers:
        writers |= found
    called = {name for function in functions for _, name, _ in calls_in(function)}
    entry_points = (function for function in functions if function.decorator_list or function.name not in called)
    return {function.name for function in entry_points if writes_ungated(function, writers)}


def test_no_write_in_the_source_is_reached_without_the_gate():
    folders = [Path(activities.__file__).with_name(name) for name in ("github", "git")]
    sources = [path.read_text() for folder in folders for path in folder.glob("*.py")]
    assert ungated_writers(sources) == set()

    gateless = [text.replace("may_write(", "anyway(").replace("pass_gate(", "anyway(") for text in sources]
    assert ungated_writers(gateless) >= {"_merge", "_request_rebase", "write_ledger", "open_own_pull", "push"}


def order(permit, _):
    return PullAt(repo=permit.repo, number=1, head=permit.head, flags={"dry_run": permit.policy.dry_run})


def proposal(permit, pull):
    pull.repo.store.refs["refs/heads/regreen/fix"] = pull.head
    own = OwnPull.model_construct(branch="regreen/fix", base_branch="main", title="Fix", family="regreen/")
    return Proposal.model_construct(permit=permit, pull=own, body="")


CANCELLED = {"checks": [check(conclusion="cancelled")]}
WRITERS = {
    merge_pull: ({}, order),
    request_rebase: ({"mergeable": "CONFLICTING"}, order),
    rerun_interrupted: (CANCELLED, order),
    rerun_failed: (CANCELLED, lambda permit, pull: Rerun(permit=permit, checks=[pull.repo.checks(pull.head)[0][1].id])),
    write_ledger: ({}, lambda permit, _: LedgerEntry(permit=permit, record=Record(), story="Hello")),
    open_own_pull: ({}, proposal),
}
# What differs about the pull request, and about the permit.
OBSTACLES = {
    "none": ({}, {}),
    "person": ({"author": "sam", "author_type": "User"}, {}),
    "fork": ({"fork": True}, {}),
    "hold-label": ({"labels": ["regreen:hold"]}, {}),
    "other-head": ({}, {"head": "0" * 40}),
    "dry-run": ({}, {"policy": Policy(dry_run=True)}),
    # These came after the permit.
    "paused": ({}, {}),
    "watched-dry": ({}, {}),
    "table": ({}, {}),
    "own-file": ({}, {}),
    "renamed": ({}, {}),
}


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.__name__)
async def test_a_writing_activity_writes_only_when_nothing_is_in_the_way(temporal, stand_ins, github, writer):
    suitable, argument = WRITERS[writer]
    await pause_schedule(temporal, parse_target("acme/paused"), "Audit")
    await watch_repository(temporal, "acme/watched-dry", Watch(every=timedelta(days=365), flags={"dry_run": True}))
    stand_ins.settings = stand_ins.settings.but(repos={"acme/table": {"dry_run": True}})
    for name, (about_pull, about_permit) in OBSTACLES.items():
        contents = {".github/regreen.toml": "dry_run = true"} if name == "own-file" else {}
        pull = github.add(f"acme/{name}", pull=[suitable | about_pull], contents=contents).pulls[1]
        permit = Permit(repo=pull.repo.name, number=1, head=pull.head, policy=Policy()).but(**about_permit)
        if name == "renamed":
            github.rename(pull.repo, "acme/another-name")
        with activity_context(stand_ins.settings, temporal), suppress(Final):
            await asyncio.to_thread(writer, argument(permit, pull))
    assert {write.repo for write in github.writes} == {"acme/none"}


async def test_a_pause_signal_ends_the_pass_after_the_write_that_has_begun(github, triage):
    github.add("acme/api", pull=[{}, {}])
    merging = github.faults.hold("PUT .*/merge")
    handle = await triage.start("acme/api")
    await asyncio.to_thread(merging.reached.wait)
    await handle.signal("pause", "Release day")
    merging.released.set()
    report = await handle.result()
    assert (report.paused, report.problem) == (True, "Paused: Release day")
    assert [pull.action for pull in report.pulls] == ["merge", "wait"]
    assert len(github.writes) == 1


async def test_a_repair_ends_at_its_next_write_once_the_sandbox_is_turned_off(temporal, stand_ins, github):
    pull = github.add("acme/api", pull=[{}]).pulls[1]
    await watch_repository(temporal, "acme/api", Watch(every=timedelta(days=365), flags={"sandbox": False}))
    entry = LedgerEntry(permit=Permit(repo="acme/api", number=1, head=pull.head, policy=Policy()), record=Record())
    with activity_context(stand_ins.settings, temporal), pytest.raises(Final, match="turned off by `regreen watch"):
        await asyncio.to_thread(write_ledger, entry)
    assert github.writes == []
