"""What every rule says of one pull request, for `explain`. A pass stops at the first that answers."""

from regreen.triage.ci import Light, judge_ci
from regreen.triage.merging import BEFORE_MERGING, Rule
from regreen.triage.report import Decision
from regreen.triage.rules import BEFORE_CI, LEAVE_ALONE, by_ci, decide
from regreen.triage.snapshot import PullView
from regreen.values import Frozen

PASSES, NOT_REACHED = "passes", "not_reached"


class RuleVerdict(Frozen):
    rule: str
    verdict: str  # PASSES, NOT_REACHED, or the action that it asks for
    reason: str = ""
    decides: bool = False


def verdicts_on(view: PullView) -> list[RuleVerdict]:
    """In their order. A rule is not reached where the facts that it needs are not read."""
    pull, ci = view.pull, judge_ci(view)
    is_read = pull.is_open and pull.author.is_among(view.policy.bots) and not pull.unreadable
    is_green = is_read and pull.diff is not None and ci.light == Light.GREEN
    about_ci = RuleVerdict(rule="ci", verdict=PASSES if is_read else NOT_REACHED, reason=ci.reason if is_read else "")
    found = [
        *(_ask(rule, view, is_reached=True) for rule in LEAVE_ALONE),
        *(_ask(rule, view, is_reached=is_read) for rule in BEFORE_CI),
        _with(about_ci, by_ci(view, ci) if is_read and ci.light != Light.GREEN else None),
        *(_ask(rule, view, is_reached=is_green) for rule in BEFORE_MERGING),
    ]
    reason = decide(view).reason
    decider = next((each for each in found if each.verdict != PASSES and each.reason == reason), None)
    return [each.but(decides=each is decider) for each in found]


def _ask(rule: Rule, view: PullView, *, is_reached: bool) -> RuleVerdict:
    silent = RuleVerdict(rule=rule.__name__.strip("_"), verdict=PASSES if is_reached else NOT_REACHED)
    return _with(silent, rule(view) if is_reached else None)


def _with(verdict: RuleVerdict, decision: Decision | None) -> RuleVerdict:
    return verdict.but(verdict=decision.action, reason=decision.reason) if decision else verdict
