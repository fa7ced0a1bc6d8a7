"""GitHub misbehaves in the middle of a pass. Each thing is still done once, or a reason says why not."""

import asyncio
from typing import Any, NamedTuple

import pytest
import pytest_asyncio

from regreen.settings.worker import Settings
from rehearsal.github.faults import ALWAYS
from rehearsal.stage import open_stage
from tests.activities.github.harness import check, deeds, renovate, triaging

CONFLICT = {"mergeable": "CONFLICTING"}
CANCELLED = {"checks": [check(conclusion="cancelled")]}
CANCELLED_TWICE = {"checks": [check(conclusion="cancelled", workflow=name) for name in ("API", "Web")]}
QUEUE = {"ruleset": {"merge_queue": True}}


class Mishap(NamedTuple):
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


MISHAPS = {
    # 5xx and broken connections, before and after the write took effect
    "merge-fails": Mishap(fail("PUT .*/merge"), "merge"),
    "merge-hangs-up": Mishap(fail("PUT .*/merge", 0, after=True), "merge", "Green"),
    "merge-refused-but-done": Mishap(fail("PUT .*/merge", 405, "Not mergeable", after=True), "merge", "Green"),
    "merge-in-progress": Mishap(fail("PUT .*/merge", 405, "Merge already in progress"), "merge"),
    "merge-and-read-back-fail": Mishap(fail("PUT .*/merge|PullPage", after=True, times=2), "merge", "Green"),
    "one-merge-keeps-failing": Mishap(fail("pulls/1/merge", times=ALWAYS), "merge", "answered 502", ({}, {})),
    "enqueue-lost": Mishap(fail("Enqueue", after=True), "enqueue", "Green", repo=QUEUE, passes=2),
    "approval-lost": Mishap(fail("POST .*/reviews", after=True), "approve merge", policy={"approve": True}),
    "command-fails": Mishap(fail("POST .*/comments"), "rebase", pulls=(CONFLICT,), passes=2),
    "command-and-ledger-lost": Mishap(
        fail("POST .*/comments", after=True, times=2), "rebase", "", (CONFLICT,), passes=2
    ),
    "tick-lost": Mishap(fail("PATCH", after=True), "rebase", pulls=(renovate(**CONFLICT),), passes=2),
    "label-lost": Mishap(fail("/labels", after=True), "rebase", pulls=(renovate(box="", **CONFLICT),), passes=2),
    "rerun-lost": Mishap(fail("/rerun", after=True), "rerun", pulls=(CANCELLED,), passes=2),
    "first-of-two-reruns-lost": Mishap(fail("/rerun", after=True), "rerun rerun", pulls=(CANCELLED_TWICE,), passes=2),
    "listing-fails": Mishap(fail("OpenPulls"), "merge"),
    "batch-times-out": Mishap(fail("graphql Pulls", 504, times=2), "merge merge merge merge", pulls=({},) * 4),
    "one-times-out-even-alone": Mishap(fail("graphql Pulls", 504, times=2), "rebase", "failed to", ({}, CONFLICT)),
    "outage": Mishap(fail("", 503, times=ALWAYS), "nothing", "answered 503. The next pass"),
    # Rate limits
    "primary-in-graphql": Mishap(limit("OpenPulls"), "merge"),
    "secondary-in-graphql": Mishap(limit("OnePull", "secondary"), "merge"),
    "secondary-as-403": Mishap(limit("/comments", "secondary"), "rebase", pulls=(CONFLICT,)),
    "more-often-than-an-outage-is-retried": Mishap(limit("/merge", "secondary", 429, times=5), "merge"),
    # Partial data
    "no-rollup": Mishap(partial("statusCheckRollup"), "nothing", "Only part of it"),
    "no-suites": Mishap(partial("checkSuites"), "nothing", "Only part of it"),
    "no-files": Mishap(partial("files"), "nothing", "Only part of it"),
    "no-reviews": Mishap(partial("reviews"), "nothing", "Only part of it"),
    "no-rules": Mishap(partial("rules"), "nothing", "Something went wrong"),
    "no-settings-file": Mishap(partial("config"), "nothing", "Something went wrong"),
    "second-page-fails": Mishap(fail("CommitPage", times=ALWAYS), "nothing", "502", ({"passing_checks": 120},)),
    "older-server": Mishap(lambda github: github.faults.lack_field("mergeStateStatus"), "merge"),
    # The pull request changes between the scan and the write
    "pushed-to": Mishap(meanwhile("OnePull", lambda github, pull: github.push(pull)), "nothing", "head moved"),
    "pushed-to-before-a-rebase": Mishap(
        meanwhile("OnePull", lambda github, pull: github.push(pull)), "nothing", "head moved", (CONFLICT,)
    ),
    "closed": Mishap(meanwhile("OnePull", lambda github, pull: github.close(pull)), "nothing", "closed"),
    "labelled": Mishap(meanwhile("OnePull", lambda _, pull: pull.labels.append("regreen:hold")), "nothing", "label"),
    "turned-red": Mishap(meanwhile("OnePull", fail_check), "repair", "Failed"),
}


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def results(temporal_server, tmp_path_factory):
    """All at once, since most of the time goes on Temporal's timers between retries."""

    async def play(name, mishap):
        with open_stage(Settings(cache_dir=tmp_path_factory.mktemp("cache"))) as stage:
            repo = stage.github.add(f"mishaps/{name}", pull=mishap.pulls, **mishap.repo)
            mishap.cause(stage.github)
            async with triaging(temporal_server, stage) as triage:
                reports = [await triage(repo.name, **mishap.policy) for _ in range(mishap.passes)]
                await triage.end_repairs(reports)
            return name, (reports, stage.github.writes)

    return dict(await asyncio.gather(*(play(*each) for each in MISHAPS.items())))


@pytest.mark.parametrize("name", MISHAPS)
def test_mishap(results, name):
    reports, writes = results[name]
    said = " ".join([reports[0].problem, *(pull.reason for pull in reports[0].pulls)])
    assert deeds(reports, writes) == MISHAPS[name].expect, said
    assert MISHAPS[name].words in said
