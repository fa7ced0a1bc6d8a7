import random

import pytest

from regreen.records.ledger import Budget, Fix, HeldFix, Record, write_comment
from regreen.records.messages import RepairResult
from regreen.repair.approval import pack, patch_id, read_approval, unpack
from regreen.repair.wording import ledger_story

ID = "0123456789ab"
PATCH = "diff --git a/app.py b/app.py\nindex 111..222 100644\n--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-old\n+new\n"


def test_the_hash_survives_a_rebase_but_no_change_to_the_patch_or_the_update():
    moved = PATCH.replace("111..222", "333..444").replace("-1 +1 @@", "-9 +9 @@ def f():")
    assert patch_id("attrs 2", moved) == patch_id("attrs 2", PATCH)
    others = [("attrs 3", PATCH), ("attrs 2", PATCH.replace("+new", "+new ")), ("attrs 2", PATCH.replace("app", "b"))]
    assert patch_id("attrs 2", PATCH) not in [patch_id(*other) for other in others]


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        (f"/regreen approve {ID}", ""),
        (f"Looks right.\r\n /Regreen  Approve {ID.upper()}: read the release \r\nThanks", "read the release"),
        (f"`/regreen approve {ID}`", ""),
        ("/regreen approve", None),
        ("/regreen approve ffffffffffff", None),
        (f"/regreen approve {ID}0", None),
        (f"> /regreen approve {ID}\n\nShould I?", None),
        (f"Do not /regreen approve {ID}", None),
        (f"Someone could say:\n```\n/regreen approve {ID}\n```", None),
        (f"<!--\n/regreen approve {ID}\n-->", None),
        (write_comment(Record(), f"/regreen approve {ID}"), None),
    ],
)
def test_only_the_command_itself_approves(comment, reason):
    approval = read_approval(comment, "sam", ID)
    assert (approval and approval.reason) == reason


def test_a_long_patch_is_shown_by_whole_files_and_the_comment_still_fits():
    noise = random.Random(1).randbytes(50_000).hex()
    patch = PATCH.replace("app.py", "uv.lock").replace("new", noise) + PATCH
    assert (pack(patch), unpack(pack(PATCH))) == ("", PATCH)
    held = HeldFix(id=ID, head="a", fix=Fix(author="attempt 1"), reasons=("Why.",), packed="x" * 14_000, run_id="1")
    record = Record(held=held)
    comment = write_comment(record, ledger_story(record, Budget(), 3, RepairResult(repo="a/b", number=1, patch=patch)))
    assert PATCH in comment
    assert "**Too long to show here:** uv.lock" in comment
    assert len(comment) < 65_536
