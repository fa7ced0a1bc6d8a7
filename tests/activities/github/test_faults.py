"""GitHub misbehaves in the middle of a pass. Each thing is still done once, or a reason says why not."""

import asyncio
from typing import Any, NamedTuple

import pytest
import pytest_asyncio

from activities.settings.loading import LocalSettings
from rehearsal.github.faults import ALWAYS
from rehearsal.stand_ins import open_stand_ins
from tests.activities.github.harness import actions_taken, apart, check, renovate, triaging

CONFLICT = {"mergeable": "CONFLICTING"}
CANCELLED = {"checks": [check(conclusion="cancelled")]}
CANCELLED_TWICE = {"checks": [check(conclusion="cancelled", workflow=name) for name in ("API", "Web")]}
QUEUE = {"ruleset": {"merge_queue": True}}


class FaultCase(NamedTuple):
    cause: Any  # takes the stand-in
    expect: str
    words: str = ""  # in the problem or a reason of the first pass
    pulls: tuple[dict[str, Any], ...] = ({},)
    repo: dict[str, Any] = {}
    policy: dict[str, Any] = {}
    passes: int = 1


def fail(*where, **how):
    return lambda github: github.faults.fail(*where, **how)


def limit(*where, **how):
    return lambda github: github.faults.rate_limit(*where, **how)


def partial(key):
    return lambda github: github.faults.partial(key, "/graphql (Pulls|OnePull)")


def meanwhile(pattern, event):
    """`event` takes the stand-in and the first pull request."""

    def cause(github):
        [repo] = github.repos.values()
        github.faults.before(pattern, lambda: event(github, repo.pulls[1]))

    return cause


def fail_check(_, pull):
    pull.repo.suites[pull.head][0].runs[0].conclusion = "failure"


FAULT_CASES = {
    # 5xx and broken connections, before and after the write took effect
    "merge-fails": FaultCase(fail("PUT .*/merge"), "merge"),
    "merge-hangs-up": FaultCase(fail("PUT .*/merge", 0, after=True), "merge", "Green"),
    "merge-refused-but-done": FaultCase(fail("PUT .*/merge", 405, "Not mergeable", after=True), "merge", "Green"),
    "merge-in-progress": FaultCase(fail("PUT .*/merge", 405, "Merge already in progress"), "merge"),
    "merge-and-read-back-fail": FaultCase(fail("PUT .*/merge|PullPage", after=True, times=2), "merge", "Green"),
    "one-merge-keeps-failing": FaultCase(fail("pulls/1/merge", times=ALWAYS), "merge", "answered 502", ({}, {})),
    "enqueue-lost": FaultCase(fail("Enqueue", after=True), "enqueue", "Green", repo=QUEUE, passes=2),
    "approval-lost": FaultCase(fail("POST .*/reviews", after=True), "approve merge", policy={"approve": True}),
    "command-fails": FaultCase(fail("POST .*/comments"), "rebase", pulls=(CONFLICT,), passes=2),
    "command-and-ledger-lost": FaultCase(
        fail("POST .*/comments", after=True, times=2), "rebase", "", (CONFLICT,), passes=2
    ),
    "tick-lost": FaultCase(fail("PATCH", after=True), "rebase", pulls=(renovate(**CONFLICT),), passes=2),
    "label-lost": FaultCase(fail("/labels", after=True), "rebase", pulls=(renovate(box="", **CONFLICT),), passes=2),
    "rerun-lost": FaultCase(fail("/rerun", after=True), "rerun", pulls=(CANCELLED,), passes=2),
    "first-of-two-reruns-lost": FaultCase(
        fail("/rerun", after=True), "rerun rerun", pulls=(CANCELLED_TWICE,), passes=2
    ),
    "listing-fails": FaultCase(fail("OpenPulls"), "merge"),
    "batch-times-out": FaultCase(
        fail("graphql Pulls", 504, times=2), "merge merge merge merge", pulls=apart({}, {}, {}, {})
    ),
    "one-times-out-even-alone": FaultCase(fail("graphql Pulls", 504, times=2), "rebase", "failed to", ({}, CONFLICT)),
    "outage": FaultCase(fail("", 503, times=ALWAYS), "nothing", "answered 503. The next pass"),
    # Rate limits
    "primary-in-graphql": FaultCase(limit("OpenPulls"), "merge"),
    "secondary-in-graphql": FaultCase(limit("OnePull", "secondary"), "merge"),
    "secondary-as-403": FaultCase(limit("/comments", "secondary"), "rebase", pulls=(CONFLICT,)),
    "more-often-than-an-outage-is-retried": FaultCase(limit("/merge", "secondary", 429, times=5), "merge"),
    # Partial data
    "no-rollup": FaultCase(partial("statusCheckRollup"), "nothing", "Only part of it"),
    "no-suites": FaultCase(partial("checkSuites"), "nothing", "Only part of it"),
    "no-files": FaultCase(partial("files"), "nothing", "Only part of it"),
    "no-reviews": FaultCase(partial("reviews"), "nothing", "Only part of it"),
    "no-rules": FaultCase(partial("rules"), "nothing", "Something went wrong"),
    "no-settings-file": FaultCase(partial("config"), "nothing", "Something went wrong"),
    "second-page-fails": FaultCase(fail("CommitPage", times=ALWAYS), "nothing", "502", ({"passing_checks": 120},)),
    "older-server": FaultCase(lambda github: github.faults.lack_field("mergeStateStatus"), "merge"),
    # The pull request changes between the scan and the write
    "pushed-to": FaultCase(meanwhile("OnePull", lambda github, pull: github.push(pull)), "nothing", "head moved"),
    "pushed-to-before-a-rebase": FaultCase(
        meanwhile("OnePull", lambda github, pull: github.push(pull)), "nothing", "head moved", (CONFLICT,)
    ),
    "closed": FaultCase(meanwhile("OnePull", lambda github, pull: github.close(pull)), "nothing", "closed"),
    "labelled": FaultCase(meanwhile("OnePull", lambda _, pull: pull.labels.append("regreen:hold")), "nothing", "label"),
    "turned-red": FaultCase(meanwhile("OnePull", fail_check), "repair", "Failed"),
}


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def results(temporal_server, tmp_path_factory):
    """All at once, since most of the time goes on Temporal's timers between retries."""

    async def play(name, case):
        with open_stand_ins(LocalSettings(cache_dir=tmp_path_factory.mktemp("cache"))) as stand_ins:
            repo = stand_ins.github.add(f"faults/{name}", pull=case.pulls, **case.repo)
            case.cause(stand_ins.github)
            async with triaging(temporal_server, stand_ins) as triage:
                reports = [await triage(repo.name, **case.policy) for _ in range(case.passes)]
                await triage.end_repairs(reports)
            return name, (reports, stand_ins.github.writes)

    return dict(await asyncio.gather(*(play(*each) for each in FAULT_CASES.items())))


@pytest.mark.parametrize("name", FAULT_CASES)
def test_fault(results, name):
    reports, writes = results[name]
    said = " ".join([reports[0].problem, *(pull.reason for pull in reports[0].pulls)])
    assert actions_taken(reports, writes) == FAULT_CASES[name].expect, said
    assert FAULT_CASES[name].words in said
