import json

import pytest

from activities.repair.review import review_patch
from regreen.records.messages import ReviewRequest
from rehearsal import replies
from rehearsal.replies import approve, object_to, say

PATCH = "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-old()\n+new()\n"
REQUEST = ReviewRequest(model="gemini-3.8-flash", brief="# Repair acme/api", patch=PATCH, token_allowance=100_000)


def test_the_reviewer_sees_the_brief_the_diff_and_the_concerns_and_has_no_tools(host, gemini):
    gemini.script(attempts=[], reviews=[approve()])

    review = host.run(review_patch, REQUEST.but(concerns=("An assertion changed.",)))

    assert review.approved
    assert review.usage.calls == 1
    (call,) = gemini.calls
    assert call.is_review
    assert all(text in call.opening for text in (REQUEST.brief, "+new()", "An assertion changed."))


def test_the_reviewer_sees_what_the_attempt_saw_and_its_diagnosis(host, gemini):
    seen = {"feedback": "CI is red.", "cause": "It was renamed.", "change": "Use `new`."}

    host.run(review_patch, REQUEST.but(evidence=("A later failure.",), **seen))

    assert all(text in gemini.calls[0].opening for text in ("A later failure.", *seen.values()))


def test_an_objection_comes_back_with_its_aspect(host, gemini):
    gemini.script(attempts=[], reviews=[object_to("It turns off certificate checks.", "security")])

    review = host.run(review_patch, REQUEST)

    assert not review.approved
    assert review.objections == ("security: It turns off certificate checks.",)


def test_approval_with_an_objection_is_no_approval(host, gemini):
    opinion = {"objections": [{"aspect": "scope", "problem": "It reformats a file."}], "approved": True}
    gemini.script(attempts=[], reviews=[say(json.dumps(opinion))])

    assert not host.run(review_patch, REQUEST).approved


@pytest.mark.parametrize(
    "reply",
    [
        replies.empty(),
        replies.blocked(),
        replies.malformed(),
        replies.cut_off(approve()),
        say("Looks good to me!"),
        say('{"approved": true}'),
        say('{"objections": [], "approved": "yes"}'),
        say('{"objections": [], "approved": false}'),
    ],
)
def test_an_unusable_reply_is_asked_for_once_more_and_never_approves(host, gemini, reply):
    gemini.script(attempts=[], reviews=[reply])

    review = host.run(review_patch, REQUEST)

    assert not review.approved
    assert "no usable answer" in review.objections[0]
    assert review.usage.calls == len(gemini.calls) == 2


def test_a_retry_still_counts_the_call_made_before_the_fault(host, gemini):
    gemini.script(attempts=[], reviews=[approve()])
    gemini.fail_once(replies.empty(), replies.hang_up())
    with pytest.raises(Exception, match="disconnected"):
        host.run(review_patch, REQUEST)

    review = host.run(review_patch, REQUEST, resume_from=host.checkpoints[-1])

    assert review.approved
    assert review.usage.calls == 2


def test_without_tokens_there_is_no_call_and_no_approval(host, gemini):
    review = host.run(review_patch, REQUEST.but(token_allowance=2_000))

    assert not review.approved
    assert not gemini.calls


def test_our_own_key_never_reaches_the_prompt(host, gemini):
    host.run(review_patch, REQUEST.but(patch=PATCH + f"+KEY = '{gemini.key}'\n"))

    assert "+KEY = '***'" in gemini.calls[0].opening
    assert gemini.key not in json.dumps(gemini.calls[0].body)
