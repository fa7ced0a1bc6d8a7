"""What a repair works on, and where its fix goes."""

import hashlib

from regreen.names import OUR_BRANCH_PREFIX
from regreen.packages.updates import Update, budget_key
from regreen.records.ledger import without_key
from regreen.records.messages import Case, CiFailure, Outcome, Purpose, Source
from regreen.records.owner import DryRunKey
from regreen.repair.wording import commit_message, plain_name
from regreen.text.wording import listing
from regreen.triage.snapshot import Check, PullRef, PullView
from regreen.values import Frozen

_LONGEST_KEY = 200


class OwnPull(Frozen):
    """A pull request of Regreen's, for a fix that does not go onto the bot's branch."""

    branch: str
    family: str  # while a PR whose branch starts with this is open, no other is opened
    base_branch: str
    title: str
    opening: str  # of its body


class Plan(Frozen):
    source: Source
    budget_key: str
    failing: tuple[Check, ...]
    is_broken: bool
    updates: tuple[Update, ...] = ()  # by the diff; empty in a history of 0.1.0
    stale_locks: tuple[str, ...] = ()
    uses_lessons: bool = False
    awaits_ci: bool = False  # the head is a fix of ours that CI has not failed
    message: str  # of the commit
    own_pull: OwnPull | None = None
    may_prove_in_ci: bool = False  # should the sandbox be unable to run what fails
    can_rerun: bool = False  # the failing checks, should they pass in the sandbox
    obstacle: tuple[Outcome, str] | None = None  # why no repair may start
    raises_alerts: bool = False  # `notify` is set

    @property
    def fixes_base(self) -> bool:
        return self.source.head == self.source.base


class PlanRequest(PullRef):
    purpose: Purpose | None = None  # None from a run of 0.1.0, which gets no plan
    is_fresh: bool = False


class PlannedPull(PullView):
    plan: Plan | None = None


def case_for(view: PullView, plan: Plan, failures: tuple[CiFailure, ...]) -> Case:
    case = Case(source=plan.source, policy=view.policy, failures=failures, seeks_culprits=bool(plan.failing))
    if plan.source.head != view.pull.head:
        return case
    return case.but(updates=plan.updates or view.pull.updates, description=view.pull.body, stale_locks=plan.stale_locks)


def dry_run_key(view: PullView, plan: Plan) -> DryRunKey:
    facts = (plan.budget_key, plan.is_broken, without_key(view.circumstances), view.policy.hint)
    return DryRunKey(repo=view.repo, number=view.pull.number, key=_short_hash(repr(facts)))


def plan_for_update(view: PullView, purpose: Purpose, red: tuple[Check, ...]) -> Plan:
    pull, key = view.pull, budget_key(view.pull.updates)
    branch = f"{OUR_BRANCH_PREFIX}pr-{pull.number}-{_short_hash(key)}"
    own_pull = OwnPull(
        branch=branch,
        family=branch,
        base_branch=pull.base_branch,
        title=f"{pull.title[:200]} (with a fix)",
        opening=f"The update of #{pull.number}, with a fix for what it breaks.",
    )
    is_ours = bool(pull.ledger and pull.head in pull.ledger.commits)
    failing = red if purpose == Purpose.FIX else ()
    # A conflict on a branch that holds only the bot's commits is the bot's to rebase.
    is_broken = is_ours if pull.mergeable == "CONFLICTING" else bool(failing)
    was_rerun = pull.ledger and pull.ledger.rerun and pull.ledger.rerun.head == pull.head
    return Plan(
        source=Source(repo=view.repo, head=pull.head, base=view.base.tip),
        budget_key=key if len(key) <= _LONGEST_KEY else _short_hash(key),
        failing=failing,
        is_broken=is_broken,
        can_rerun=bool(failing) and all(check.run_id for check in failing) and not was_rerun,
        awaits_ci=is_ours and not is_broken,
        message=commit_message(pull.title, pull.updates),
        own_pull=own_pull if view.policy.standalone_fix and purpose == Purpose.FIX and not is_ours else None,
    )


def plan_for_rest(view: PullView, plan: Plan, culprits: tuple[str, ...]) -> Plan:
    """For the members of a group that are not its culprits."""
    pull, family = view.pull, f"{OUR_BRANCH_PREFIX}rest-of-pr-{view.pull.number}-"
    own_pull = OwnPull(
        branch=family + _short_hash(plan.budget_key),
        family=family,
        base_branch=pull.base_branch,
        title=f"{pull.title[:150]} (without {listing(map(plain_name, culprits), 3, lambda name: name[:25])})",
        opening=f"The updates of #{pull.number} that pass its checks. No fix was found for the others.",
    )
    return plan.but(own_pull=own_pull, message=commit_message(pull.title, (), "Take back the updates that fail"))


def plan_for_base(view: PullView, failing: tuple[Check, ...]) -> Plan:
    base, family = view.base, f"{OUR_BRANCH_PREFIX}fix-base/{view.base.name}/"
    message = commit_message(view.pull.title, (), "Fix the failing checks")
    return Plan(
        source=Source(repo=view.repo, head=base.tip, base=base.tip),
        budget_key=f"base {base.name}",
        failing=failing,
        is_broken=bool(failing),
        message=message,
        own_pull=OwnPull(
            branch=family + base.tip[:7],
            family=family,
            base_branch=base.name,
            title=f"{message.splitlines()[0]} on {base.name}",
            opening=f"The base branch is red at {base.tip}, which blocks #{view.pull.number}.",
        ),
    )


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
