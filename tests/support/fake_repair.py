"""Runs the repair workflows' own code in this process, with fake activities and a clock that jumps.

A method of `FakeRepair` stands in for the activity of the same name, so a new activity needs one new method.
A test changes the replies with `script`, and reads what was asked with `calls_to`.
"""

import asyncio
import uuid
from collections import defaultdict
from datetime import timedelta
from types import SimpleNamespace
from typing import get_type_hints

from pydantic import TypeAdapter
from temporalio import workflow
from temporalio.common import MetricMeter, TypedSearchAttributes
from temporalio.exceptions import ActivityError

from regreen.names import Queues
from regreen.records.lessons import LessonsFound
from regreen.records.messages import (
    Attempt,
    CiFailure,
    Cloned,
    Ending,
    Recipe,
    RepairRequest,
    Reproduction,
    Review,
    Tally,
    Usage,
    Verdict,
)
from regreen.repair.approval import Clearance, unpack
from regreen.repair.endings import Found, PullStatus
from regreen.repair.plan import PlannedPull
from regreen.repair.planning import plan_for
from regreen.triage.ci import Ci, Light
from regreen.triage.report import Action, Decision
from regreen.triage.snapshot import State
from tests.support.views import HEAD, NOW, check, view
from workflows.repair.pull_request import RepairPullRequest

RED = [check(state=State.FAILED)]
ATTEMPT_TOKENS, REVIEW_TOKENS = 1_000, 100
PASSES = Verdict(tests=Tally(passed=2))
FAILS = Verdict(failure="It is still red.", tests=Tally(passed=1, failed=1))
_MOST_CALLS = 2_000  # past it, the workflow is in an endless loop


def attempt(patch, ending=Ending.FINISHED, tokens=ATTEMPT_TOKENS, **more):
    return Attempt(ending=ending, patch=patch, usage=Usage(calls=1, input_tokens=tokens), **more)


def review(*objections, **more):
    usage = Usage(calls=1, input_tokens=REVIEW_TOKENS)
    return Review(approved=not objections, objections=objections, usage=usage, **more)


class FakeRepair:
    """Unless a test says otherwise, the update is red, the first attempt is right, and CI then passes."""

    def __init__(self, monkeypatch):
        self.now, self.tip, self.calls, self.options = NOW, HEAD, [], {}
        self._replies, self._memo = defaultdict(list), {}
        info = SimpleNamespace(
            task_queue=Queues().triage,
            first_execution_run_id="1",
            run_id="1",
            typed_search_attributes=TypedSearchAttributes.empty,
        )
        in_place_of_temporal = {
            "execute_activity": self._execute,
            "now": lambda: self.now,
            "sleep": self._sleep,
            "wait_condition": self._wait_condition,
            "info": lambda: info,
            "patched": lambda _: True,
            "uuid4": uuid.uuid4,
            "get_current_details": str,
            "set_current_details": lambda _: None,
            "memo_value": lambda key, default, **_: self._memo.get(key, default),
            "upsert_memo": self._memo.update,
            "metric_meter": lambda: MetricMeter.noop,
        }
        for name, fake in in_place_of_temporal.items():
            monkeypatch.setattr(workflow, name, fake)

    async def run(self, policy=None, pull=None, base=None, **request):
        self.view = view(policy, base, **{"checks": RED} | (pull or {}))
        request = RepairRequest(repo=self.view.repo, number=1, **request)
        self.workflow = RepairPullRequest(request)
        return await self.workflow.run(request)

    def script(self, **replies):
        """By activity: its next replies, after which it answers as usual. Each is a value, an error or a function."""
        for name, each in replies.items():
            assert hasattr(self, name), name
            self._replies[name] += each

    def calls_to(self, name):
        return [argument for called, argument in self.calls if called == name]

    @property
    def ledger(self):
        return self.calls_to("write_ledger")[-1].record

    @property
    def budget(self):
        return list(self.ledger.budgets.values())[-1]

    def status(self, light=Light.GREEN, **changes):
        """A reply for `read_pull_status`."""
        ci = Ci(light=light, reason=f"It is {light}.", checks=RED if light == Light.RED else ())
        usual = {"is_open": True, "is_merged": False, "has_conflict": False, "merges_itself": False}
        usual["passed"] = ("test",) if light == Light.GREEN else ()
        return lambda _: PullStatus(**usual | {"head": self.tip, "ci": ci, "recorded_commits": ()} | changes)

    async def _execute(self, activity, argument, **options):
        name = activity.__name__
        self.calls.append((name, argument))
        self.options[name] = options
        assert len(self.calls) < _MOST_CALLS
        reply = self._replies[name].pop(0) if self._replies[name] else getattr(self, name)
        reply = reply(argument) if callable(reply) else reply
        if isinstance(reply, Exception):
            ids = {"scheduled_event_id": 1, "started_event_id": 2, "identity": "", "activity_id": ""}
            raise ActivityError("Activity task failed", activity_type=name, retry_state=None, **ids) from reply
        return TypeAdapter(get_type_hints(activity)["return"]).validate_python(reply)  # a fake keeps to the contract

    async def _sleep(self, delay: timedelta, **_):
        self.now += delay
        await asyncio.sleep(0)

    async def _wait_condition(self, condition, timeout, **_):
        if not condition():
            await self._sleep(timeout)
            raise TimeoutError

    # The activities

    was_reset = raises_alerts = False
    post_alerts = None
    check_pause = find_remedy = recover_patch = recall_dry_run = None
    settle_tokens = write_ledger = rerun_failed = remember_dry_run = None
    clone = Cloned(changed_files=("requirements.txt",), conflicts=())
    reproduce = Reproduction(
        recipe=Recipe(install=(), check=(), origin="job test"),
        failure="It is red.",
        on_update=Tally(passed=1, failed=1),
    )
    find_lessons, apply_lessons, draw_lessons, end_turn = LessonsFound(), None, (), None
    prepare_ci_test = Reproduction(recipe=Recipe(install=(), check=(), origin="job linux"), failure="What CI printed.")
    verify = PASSES
    review_patch = review()
    read_remarks = ()
    find_own_pull = Found()
    clear_push = Clearance()
    open_own_pull = 2
    merge_pull = Decision(action=Action.MERGE, reason="Green.")

    def read_pull(self, request):
        plan = plan_for(self.view, request.purpose, is_fresh=request.is_fresh)
        return PlannedPull(**dict(self.view), plan=plan.but(raises_alerts=self.raises_alerts))

    def recall_patch(self, held):
        return unpack(held.packed)

    def fetch_logs(self, failed):
        return tuple(CiFailure(name=each.name, digest="What CI printed.", advice="") for each in failed.checks)

    def reserve_tokens(self, wanted):
        return wanted.tokens

    def attempt_fix(self, assignment):
        return attempt(f"patch {assignment.number}", cause=f"Cause {assignment.number}.")

    def make_commits(self, delivery):
        return (f"commit of {delivery.patch}",)

    def push(self, order):
        [self.tip] = self.make_commits(order.delivery)
        return self.tip

    def restore_branch(self, order):
        self.tip = order.to

    def read_pull_status(self, pull):
        return self.status()(pull)
