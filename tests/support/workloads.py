"""What a deployment has to do. Each workload sets up its pull requests, and returns how they must end."""

from regreen.records.messages import Outcome
from rehearsal.replies import finish, read, write
from tests.support.broken_update import (
    FILES,
    FIXED_APP,
    RED,
    REPO,
    TITLE,
    UPDATE,
    add_broken_group,
    add_broken_update,
    right,
    wrong,
)
from tests.support.bundles import STALE, bundling_the_version
from tests.support.windows import add_update_broken_on_windows, wrong_on_windows


def a_bit_of_everything(stand_ins):
    """A red, a green, a conflicted and a cancelled pull request."""
    pulls = [
        {"title": TITLE, "changes": UPDATE, "checks": RED},
        {"files": ["docs/requirements.txt"]},
        {"files": ["docs/requirements.txt"], "mergeable": "CONFLICTING"},
        {"files": ["docs/requirements.txt"], "checks": [{"name": "test", "conclusion": "cancelled"}]},
    ]
    stand_ins.github.add(REPO, contents=FILES, pull=pulls)
    stand_ins.gemini.script(attempts=[[read("app.py"), write("app.py", FIXED_APP), read("test_app.py"), finish()]])
    writes = {"push": [1], "merge": [2], "rebase": [3], "rerun": [4], "comment": [1, 3, 4]}
    return {"outcome": Outcome.FIXED, "attempts": 1, **writes}


def a_standalone_fix(stand_ins):
    add_broken_update(stand_ins)
    stand_ins.set_policy(standalone_fix=True, review_wait="1s")
    stand_ins.settings = stand_ins.settings.but(daily_token_budget=10_000_000)
    stand_ins.gemini.script(attempts=[right()])
    return {"outcome": Outcome.FIXED, "attempts": 1, "push": [0], "open": [2], "comment": [1]}


def a_group_that_no_fix_holds_for(stand_ins):
    add_broken_group(stand_ins)
    stand_ins.set_policy(max_attempts=1)
    stand_ins.gemini.script(attempts=[wrong()])
    return {"outcome": Outcome.GAVE_UP, "attempts": 1, "push": [0], "open": [2], "comment": [1]}


def a_failure_on_windows_that_no_fix_holds_for(stand_ins):
    add_update_broken_on_windows(stand_ins)
    stand_ins.set_policy(max_attempts=1)
    stand_ins.gemini.script(attempts=[wrong_on_windows()])
    return {"outcome": Outcome.GAVE_UP, "attempts": 1, "push": [1, 1], "comment": [1]}


def a_stale_bundle(stand_ins):
    add_broken_update(stand_ins, contents=bundling_the_version(), pull={"checks": STALE})
    return {"outcome": Outcome.FIXED, "attempts": 0, "push": [1], "comment": [1]}


def a_flaky_check(stand_ins):
    add_broken_update(stand_ins, contents=FILES | {"app.py": FIXED_APP})
    return {"outcome": Outcome.NOT_REPRODUCED, "attempts": 0, "rerun": [1], "comment": [1]}
