"""What 0.1.0 decided inside its workflows, as far as that chose their next step. Only its runs come here.

These are copies on purpose: a history replays only if the answers stay the same, whatever becomes of the rules.
"""

import re
from collections.abc import Iterable

from regreen.records.messages import CiFailure, Outcome, Purpose
from regreen.repair.plan import Plan, plan_for_base, plan_for_update
from regreen.text.patterns import matches
from regreen.triage.report import Action, Assessment, Cause, Decision, wait
from regreen.triage.snapshot import GITHUB, Check, PullView, State

_HOSTED_DEPENDABOT_ID = 49_699_333
_SECRET = r"\b[A-Z0-9_]{0,60}(?:TOKEN|SECRET|PASSWORD|(?:API|ACCESS|PRIVATE)_KEY|CREDENTIALS)\b"
_ABSENT = r"(?i:missing|not (?:been )?(?:set|defined|provided|supplied)|is (?:required|empty|unset)|must be set)"
_WITHHELD = re.compile(
    rf"{_SECRET}.{{0,40}}{_ABSENT}|(?:{_ABSENT}|KeyError).{{0,40}}{_SECRET}|Resource not accessible by integration"
    r"|(?i:Input required and not supplied: [\w-]{0,40}(?:token|secret|password|key|credentials|app[-_]id))"
    r"|(?:Username and password|Password|Token) required|Missing project token|ENEEDAUTH"
    r"|Could not load credentials from any providers|The ssh-private-key argument is empty"
)


def turns(pulls: list[Assessment]) -> dict[int, Decision]:
    def is_ahead(other: Assessment, pull: Assessment) -> bool:
        its, ours, is_older = other.decision, pull.decision, other.number < pull.number
        if ours.cause == Cause.BEHIND:
            is_next = its.cause == Cause.NEXT_IN_LINE or its.action in (Action.MERGE, Action.VERIFY)
            return is_next or (is_older and its.cause == Cause.BEHIND)
        return ours.action == Action.FIX_BASE and is_older and its.cause == Cause.BASE_RED

    return {
        pull.number: wait(f"{pull.decision.reason} Another pull request goes first.")
        for pull in pulls
        if any(other.base_branch == pull.base_branch and is_ahead(other, pull) for other in pulls)
    }


def advice(failures: Iterable[CiFailure]) -> str:
    logs = [failure.digest for failure in failures if failure.digest]
    is_withheld = logs and all("Secret source: Dependabot" in log and _WITHHELD.search(log) for log in logs)
    return "GitHub withheld a secret or a permission from the run that Dependabot started." if is_withheld else ""


def plan(view: PullView, purpose: Purpose, *, is_fresh: bool) -> Plan:
    pull, telling = view.pull, _telling_checks(view)
    red = tuple(check for check in telling if check.state == State.FAILED)
    ours = pull.ledger.commits if pull.ledger else ()
    names = {check.name for check in telling}
    on_base = tuple(each for each in _latest(view.base.checks) if each.state == State.FAILED and each.name in names)
    if purpose == Purpose.FIX_BASE or (purpose == Purpose.FIX and view.policy.fix_base and _blames_base(view, red)):
        found = plan_for_base(view, on_base)
    else:
        found = plan_for_update(view, purpose, red)
    is_foreign = any(
        each.author != pull.author.login
        or each.committer not in (each.author, GITHUB)
        or each.signature_valid is False
        or (each.signature_valid is None and (each.committer == GITHUB or pull.author.id == _HOSTED_DEPENDABOT_ID))
        for each in pull.commits
        if each.sha not in ours
    )
    is_allowed = (
        pull.is_open
        and pull.author.is_among(view.policy.bots)
        and not (pull.is_fork or pull.is_draft)
        and view.policy.hold_label.strip().lower() not in (label.strip().lower() for label in pull.labels)
        and pull.head in (commit.sha for commit in pull.commits[-1:])
        and (is_fresh if pull.ledger_tampered else not is_foreign)
        and view.policy.sandbox
    )
    return found if is_allowed else found.but(obstacle=(Outcome.REFUSED, "It is not Regreen's to repair."))


def _blames_base(view: PullView, red: tuple[Check, ...]) -> bool:
    pull, policy = view.pull, view.policy
    on_base = _latest(check.but(event="") for check in view.base.checks)
    failed = {_job(check) for check in on_base if check.state == State.FAILED}
    starts = [check.started_at for check in pull.checks if check.started_at]
    names, ignored = [update.name for update in pull.updates], policy.ignored_dependencies
    earlier_rules = (
        pull.ledger_tampered or pull.changes_requested or pull.in_merge_queue or not pull.files,
        pull.mergeable != "MERGEABLE" or pull.merge_state in ("DIRTY", "UNKNOWN"),
        pull.ledger and any(commit.sha in pull.ledger.commits for commit in pull.commits),
        any(at and view.now - at < policy.settle_time for at in (min(starts, default=None), pull.opened_at)),
        any(matches(re.sub("[_.]", "-", name), [re.sub("[_.]", "-", each) for each in ignored]) for name in names),
        policy.allowed_dependencies and not all(matches(name, policy.allowed_dependencies) for name in names),
        (policy.allowed_dependencies or ignored) and not (names and pull.lists_every_update),
    )
    return bool(red) and not any(earlier_rules) and all(_job(check.but(event="")) in failed for check in red)


def _telling_checks(view: PullView) -> tuple[Check, ...]:
    def is_named(check: Check, patterns: Iterable[str]) -> bool:
        return matches(check.name, patterns) or matches(f"{check.workflow} / {check.name}", patterns)

    def is_awaited(check: Check) -> bool:
        is_overdue = check.started_at and view.now - check.started_at > view.policy.ci_timeout
        return not is_overdue or check.name.lower().startswith("renovate/") or check.app in ("dependabot", "renovate")

    checks, required = _latest(view.pull.checks), {each.name for each in view.base.required}
    told = {(c.run_id, c.state == State.RUNNING) for c in checks if c.state not in (State.PASSED, State.SKIPPED)}
    told |= {(c.run_id, True) for c in checks if c.state == State.NEEDS_APPROVAL}
    runs = [run for run in _latest(view.pull.runs) if (run.run_id, run.state == State.RUNNING) not in told]
    counted = [
        check
        for check in checks + [run for run in runs if run.state != State.PASSED]
        if not is_named(check, view.policy.ignored_checks)
        or is_named(check, view.policy.required_checks)
        or check.name in required
    ]
    having = {state: tuple(check for check in counted if check.state == state) for state in State}
    if (running := having[State.RUNNING]) and (any(map(is_awaited, running)) or not having[State.FAILED]):
        return running
    ranked = (State.NEEDS_APPROVAL, State.NOT_STARTED, State.FAILED, State.INTERRUPTED, State.UNKNOWN, State.PASSED)
    return next((having[state] for state in ranked if having[state]), ())


def _latest(checks: Iterable[Check]) -> list[Check]:
    in_order = sorted(checks, key=lambda check: (check.id, check.run_id))
    return list({_job(check): check for check in in_order}.values())


def _job(check: Check) -> tuple[object, ...]:
    return check.app_id, check.app, check.workflow_id, check.workflow, check.event, check.name
