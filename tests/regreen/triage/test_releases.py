"""The release check. Each case changes one fact about the versions of a pull request that would merge."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.changes import DiffAccount, PackageChange
from regreen.records.messages import Outcome, Purpose
from regreen.releases.arrivals import Arrival, first_offers
from regreen.repair.planning import plan_for
from regreen.triage.releases import changes_of
from regreen.triage.report import MERGES, Action
from regreen.triage.rules import decide
from regreen.triage.snapshot import State
from tests.support.views import NOW, check, view

RED = [check(state=State.FAILED)]


def ago(hours):
    return NOW - timedelta(hours=hours)


def version(hours=720, name="attrs", **more):
    usual = {"published": hours and ago(hours), "offered": ago(1), "ecosystem": "python"}
    return Arrival(name=name, version="2", **usual | more)


def fix(hours):
    return version(hours, fixes=("GHSA-1",))


def indirect(hours):
    return version(hours, "helper", is_direct=False)


def having(*arrivals, policy=None, **pull):
    return view(policy, arrivals=arrivals, **pull)


CASES = {
    "old": (having(version(72)), "merge", ""),
    "young": (having(version(71)), "wait", "attrs 2 was published 2d23h ago, within min_release_age (3d). It waits 1h"),
    "young-in-the-lock-file": (having(version(), indirect(25)), "wait", "helper 2"),
    "no-wait": (having(version(1), policy={"min_release_age": "0"}), "merge", ""),
    "withdrawn-with-no-wait": (having(version(withdrawn="yanked"), policy={"min_release_age": "0"}), "hold", "yanked"),
    "undated": (having(version(None)), "wait", "first offered here 1h ago"),
    "undated-and-long-offered": (having(version(None, offered=ago(72))), "merge", "no date to trust"),
    "security-fix": (having(fix(24)), "merge", ""),
    "young-security-fix": (having(fix(23)), "wait", "security fix"),
    "a-title-earns-nothing": (having(version(25), title="Update attrs [SECURITY]"), "wait", "min_release_age"),
    "what-the-fix-needs": (having(fix(25), indirect(26)), "merge", ""),
    "published-after-the-fix": (having(fix(60), indirect(26)), "wait", "helper 2"),
    "grouped-with-a-fix": (having(fix(25), version(26, "click")), "wait", "click 2"),
    "kept-young": (having(indirect(5), opened_at=ago(14 * 24)), "hold", "14 days"),
    "not-yet-kept-young": (having(indirect(5), opened_at=ago(13 * 24)), "wait", "helper 2"),
    "a-long-wait-is-no-rebase": (
        having(version(500), policy={"min_release_age": "30d"}, opened_at=ago(400)),
        "wait",
        "",
    ),
    "malware-before-size": (having(version(malware=("GHSA-1",)), policy={"merge_up_to": "patch"}), "hold", "malware"),
    "new-advisory": (having(version(introduces=("GHSA-1",))), "hold", "attrs 2 (GHSA-1)"),
    "advisories-unread": (having(version(has_advisories_read=False)), "merge", "went by age"),
    "registry-down": (having(version(None, offered=ago(99), unanswered_since=ago(1))), "wait", "python registry"),
    "registry-long-down": (having(version(None, unanswered_since=ago(6))), "hold", "python=none"),
    "not-looked-up": (view(arrivals=None), "wait", "looked up"),
}


@pytest.mark.parametrize(("given_view", "action", "reason"), CASES.values(), ids=CASES)
def test_the_decision(given_view, action, reason):
    decision = decide(given_view)
    assert decision.action == action
    assert reason in decision.reason


HOURS = st.integers(1, 2_000)
SOUND = st.builds(version, st.integers(72, 2_000), is_direct=st.booleans(), fixes=st.sampled_from([(), ("GHSA-1",)]))
UNFIT = st.one_of(
    st.builds(version, st.integers(1, 23), is_direct=st.booleans(), fixes=st.sampled_from([(), ("GHSA-1",)])),
    st.builds(version, st.integers(1, 71)),
    st.builds(version, st.none(), offered=st.none() | st.integers(0, 71).map(ago)),
    st.builds(version, HOURS, withdrawn=st.just("yanked"), is_direct=st.booleans()),
    st.builds(version, HOURS, malware=st.just(("GHSA-1",)), is_old_malware_too=st.booleans()),
    st.builds(version, HOURS, introduces=st.just(("GHSA-2",)), fixes=st.just(("GHSA-1",))),
    st.builds(version, st.none(), offered=HOURS.map(ago), unanswered_since=HOURS.map(ago)),
)


@given(st.lists(SOUND, max_size=5), UNFIT, st.integers(0, 5), st.booleans(), st.booleans(), HOURS)
def test_one_unfit_version_stops_every_merge_and_every_install(sound, unfit, place, is_red, verify_all, opened):
    more = {"policy": {"verify_all": verify_all}, "opened_at": ago(opened)} | ({"checks": RED} if is_red else {})
    fit, spoiled = having(*sound, **more), having(*sound[:place], unfit, *sound[place:], **more)

    assert decide(fit).action in (*MERGES, Action.REPAIR, Action.VERIFY)
    assert plan_for(fit, Purpose.FIX).obstacle is None
    assert decide(spoiled).action in (Action.WAIT, Action.HOLD)
    assert plan_for(spoiled, Purpose.FIX, is_fresh=True).obstacle[0] in (Outcome.SUPERSEDED, Outcome.REFUSED)


def test_a_lock_file_that_cannot_be_read_waits_as_one_version_beside_those_announced():
    pull = view(diff=DiffAccount(unread=("bun.lockb",))).pull
    assert [(each.name, each.ecosystem) for each in changes_of(pull)] == [("attrs", "python"), ("bun.lockb", "")]
    assert changes_of(pull.but(head="d" * 40)) == changes_of(pull)


def test_a_rebase_keeps_the_time_of_an_offer_and_a_new_version_or_a_moved_tag_does_not():
    before = [PackageChange(name=name, new="2", digest="a") for name in ("oak", "elm", "ash")]
    after = [before[0], before[1].but(new="3"), before[2].but(digest="b")]
    assert list(first_offers(after, NOW, first_offers(before, ago(9))).values()) == [ago(9), NOW, NOW]
