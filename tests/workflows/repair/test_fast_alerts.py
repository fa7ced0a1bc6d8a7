"""Which endings of a repair reach `notify`."""

import pytest

from activities.faults import Final
from regreen.records.messages import Outcome
from regreen.repair.approval import Clearance
from regreen.triage.report import hold, wait
from tests.support.fake_repair import FAILS, FakeRepair


@pytest.fixture
def fake(monkeypatch):
    repair = FakeRepair(monkeypatch)
    repair.raises_alerts = True
    return repair


def headlines(fake):
    return [alert.headline for posting in fake.calls_to("post_alerts") for alert in posting.alerts]


async def test_a_fix_to_review(fake):
    await fake.run()
    assert headlines(fake) == ["Fix to review: acme/api#1"]


async def test_a_give_up_whose_alert_fails_ends_all_the_same(fake):
    fake.script(verify=[FAILS] * 3, post_alerts=[Final("No.")])
    assert (await fake.run()).outcome == Outcome.GAVE_UP
    assert headlines(fake) == ["Not repaired: acme/api#1"]


@pytest.mark.parametrize(
    ("replies", "alerts"), [([], 0), ([wait("Outside the window.")], 0), ([hold("A concern.")], 1)]
)
async def test_a_fix_that_merges_by_itself_needs_nobody(fake, replies, alerts):
    fake.script(merge_pull=replies)
    await fake.run({"auto_merge": True})
    assert len(headlines(fake)) == alerts


async def test_a_fix_that_someone_has_merged_needs_nobody(fake):
    fake.script(read_pull_status=[fake.status(), fake.status(is_open=False, is_merged=True)])
    assert (await fake.run()).outcome == Outcome.FIXED
    assert headlines(fake) == []


async def test_a_fix_to_approve_is_told_before_the_wait(fake):
    fake.script(clear_push=[Clearance(reasons=["CI would see a secret."])])
    await fake.run()
    assert headlines(fake) == ["Fix to approve: acme/api#1", "Fix to review: acme/api#1"]
