import pytest

from tests.support.broken_update import WITH_A_SECRET, add_broken_update, right


def test_with_nothing_to_approve_it_says_so(fleet, inline):
    refused = inline("approve", "approved/web#1")
    assert (refused.code, "No fix of approved/web#1 awaits approval" in refused.err) == (2, True)


@pytest.mark.slow
def test_triage_does_not_wait_for_the_approval_that_approve_gives(fleet, inline, eventually):
    pull = add_broken_update(fleet.stand_ins, "approved/api", contents=WITH_A_SECRET)
    fleet.stand_ins.gemini.script("approved/api", attempts=[right()])

    asked = inline("triage", "approved/api", "--check")
    assert (asked.code, "#1  awaits approval" in asked.out) == (3, True)
    eventually(
        lambda: [need["kind"] for need in inline("status", "approved", "--json").json["needs_person"]] == ["approval"]
    )
    assert inline("retry", "approved/api#1", "--json").json["awaits_approval"]
    assert inline("approve", "approved/api#1", "--patch", "ffffffffffff").code == 2
    assert not fleet.stand_ins.github.written("push", pull)

    approval = inline("approve", "approved/api#1", "--reason", "I read the release.", "--json").json
    eventually(lambda: fleet.stand_ins.github.written("push", pull))
    assert (approval["patch"] in pull.comments[0].body, "I read the release." in pull.comments[0].body) == (True, True)
