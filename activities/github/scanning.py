"""The reads of a triage pass, and of a repair."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from temporalio import activity
from temporalio.client import Client

from activities.context import ask_temporal
from activities.faults import Refused
from activities.github.approvals import still_awaits_approval
from activities.github.client import GitHub, Json, connect, fault_of
from activities.github.documents import document
from activities.github.memory import Memory
from activities.github.merges import Aftermath, aftermath_of, unsettled_merges
from activities.github.owners import list_repositories
from activities.github.parsing import parse_summary
from activities.github.reading import read_many, read_view, tightened
from activities.github.releases import with_releases
from activities.github.renames import follow_renames, recognise, table_mistakes
from activities.github.transport import Unavailable, giving_up_on_outage
from activities.temporal.mode import breakages_now, controls_now
from activities.temporal.pause import if_found, raise_if_paused
from activities.temporal.runs import a_few_at_once
from activities.temporal.triggers import pass_again, set_pace
from regreen.fleet.mode import Controls, mode_of
from regreen.names import owner_of, repair_id
from regreen.repair.plan import PlannedPull, PlanRequest
from regreen.repair.planning import plan_for
from regreen.repair.wording import awaiting_approval
from regreen.settings.policy import Flags
from regreen.text.wording import clip, shorten
from regreen.triage.ci import time_to_settle
from regreen.triage.deadlines import unchanged_since
from regreen.triage.notices import notice_due
from regreen.triage.report import Action, Assessment, Cause, Decision, PullReport, Reassessment, Scan, TriageRequest
from regreen.triage.rules import decide, not_our_business
from regreen.triage.snapshot import PullSummary, PullView
from regreen.triage.turns import project_names, take_turns, under_repair

# These keep a scan's result well under the 2 MB that Temporal allows a payload.
MAX_CANDIDATES = 500
MAX_OTHERS_LISTED = 100
MAX_TITLE_CHARS = 120
MAX_REASON_CHARS = 700

MAX_DESCRIPTION_CHARS = 30_000
SECONDS_TO_COMPUTE = 1.5  # the first read only makes GitHub start on a pull request's mergeability
_MAX_NUDGES = 2
_unreadable_since: Memory[datetime | None] = Memory(10_000)


@activity.defn
def scan_repository(request: TriageRequest) -> Scan:
    with connect(request.repo) as github, giving_up_on_outage():
        repository, pulls = _open_pulls(github)
        repo_id = repository["databaseId"]
        if pulls or (request.repo_id != repo_id and (request.repo_id or request.is_watched_by_name)):
            recognise(github, repo_id)
        # With no pull request there is nothing to write to, so an idle pass does not ask Temporal.
        controls = controls_now(request.repo) if pulls else Controls()
        policy = mode_of(request.repo, github.settings, controls, request.flags).policy
        aftermath = Aftermath()
        if merges := unsettled_merges(github, repository, policy, breakages_now(request.repo) if pulls else ()):
            mode = mode_of(request.repo, github.settings, controls_now(request.repo), request.flags)
            policy = tightened(mode, repository["config"]).policy
            aftermath = aftermath_of(github, merges, policy, is_fresh=True)
        verdicts = [(pull, not_our_business(pull, policy)) for pull in pulls]
        ours = [pull for pull, objection in verdicts if not objection][:MAX_CANDIDATES]
        others = [_assessed(pull, objection).report() for pull, objection in verdicts if objection]
        listed: tuple[PullReport, ...] = tuple(others[:MAX_OTHERS_LISTED])
        scan = Scan(dry_run=policy.dry_run, others=listed, unlisted=len(verdicts) - len(ours) - len(listed))
        scan = scan.but(warnings=table_mistakes(github) if request.is_watched_by_name else ())
        scan = scan.but(stops=aftermath.stops, is_watching_a_merge=aftermath.is_watching)
        set_pace(request, is_idle=not (ours or aftermath.stops or aftermath.is_watching))
        if not ours:
            return scan
        if not policy.dry_run:
            raise_if_paused(request.repo)
        views = _read_with_mergeability(github, request.flags, ours)
        pass_again(request.repo, controls.repository.watch, map(time_to_settle, views))
        policy = views[0].policy
        limits = {"max_merges": policy.max_merges, "max_repairs": policy.max_repairs}
        return scan.but(candidates=_assess(github, views), dry_run=policy.dry_run, **limits)


@activity.defn
def reassess_pulls(request: Reassessment) -> list[Assessment]:
    with connect(request.repo) as github, giving_up_on_outage():
        return list(_assess(github, _read_with_mergeability(github, request.flags, request.pulls)))


@activity.defn
def assign_turns(pulls: list[Assessment]) -> dict[int, Decision]:
    return take_turns(pulls)


@activity.defn
def read_pull(request: PlanRequest) -> PlannedPull:
    """Raises rather than give a view with parts missing."""
    with connect(request.repo) as github:
        view = read_view(github, request)
        if request.purpose and view.pull.diff:
            [view] = with_releases(github, [view], is_fresh=True)
    if view.pull.unreadable:
        raise (Refused if view.pull.stays_unreadable else Unavailable)(view.pull.unreadable)
    view = view.but(pull=view.pull.but(body=clip(view.pull.body, MAX_DESCRIPTION_CHARS)))
    plan = plan_for(view, request.purpose, is_fresh=request.is_fresh) if request.purpose else None
    return PlannedPull(**dict(view), plan=plan and plan.but(raises_alerts=bool(github.settings.notify)))


def nudge(github: GitHub, number: int) -> None:
    """A REST read is the documented way to make GitHub work out whether a pull request can merge."""
    github.request("GET", f"/repos/{github.target}/pulls/{number}")


def _open_pulls(github: GitHub) -> tuple[Json, list[PullSummary]]:
    """With the repository's own node."""
    found: dict[int, PullSummary] = {}
    cursor = None
    while True:
        reply = github.partial_graphql(document("open_pulls"), {**github.repository, "after": cursor})
        if any(error.get("type") == "NOT_FOUND" and error.get("path") == ["repository"] for error in reply.errors):
            raise Refused(
                f"{github.target} does not exist, or these credentials cannot see it. `regreen doctor` checks."
            )
        # Credentials that cannot read checks merge nothing, and each pull request says so.
        if errors := [error for error in reply.errors if not _may_not_read_checks(error)]:
            raise fault_of(errors)
        github.remember_login(reply.body["data"])
        repository = reply.body["data"]["repository"]
        # Under its old name, a repository would escape the brakes and the locks of its new one.
        if (name := repository["nameWithOwner"]).lower() != github.target.lower():
            owner = owner_of(github.target)
            with suppress(Refused):  # its owner has gone too
                follow_renames(owner, list_repositories(owner))
            raise Refused(f"{github.target} is now called {name}. Use that name, here and in regreen.toml.")
        if repository["isArchived"]:
            raise Refused(f"{github.target} is archived, so nothing in it can change. Unwatch or unarchive it.")
        page = repository["pullRequests"]
        found |= {node["number"]: parse_summary(node) for node in page["nodes"]}
        if not page["pageInfo"]["hasNextPage"]:
            return repository, list(found.values())
        cursor = page["pageInfo"]["endCursor"]


def _may_not_read_checks(error: Json) -> bool:
    return error.get("type") == "FORBIDDEN" and "merges" in (error.get("path") or ())


def _read_with_mergeability(github: GitHub, flags: Flags, pulls: Sequence[PullSummary]) -> list[PullView]:
    views = read_many(github, flags, pulls)
    if unknown := _not_computed(views):
        time.sleep(SECONDS_TO_COMPUTE)
        again = {view.pull.number: view for view in read_many(github, flags, unknown)}
        views = [again.get(view.pull.number, view) for view in views]
        for pull in _not_computed(views)[:_MAX_NUDGES]:
            nudge(github, pull.number)
    return [_with_unreadable_since(github, view) for view in views]


def _with_unreadable_since(github: GitHub, view: PullView) -> PullView:
    """Its ledger cannot be read either, so only the worker can remember."""
    earlier = _unreadable_since.get(github, str(view.pull.number))
    if not (earlier or view.pull.unreadable):
        return view
    since = (earlier or view.now) if view.pull.unreadable else None
    return view.but(pull=view.pull.but(unreadable_since=_unreadable_since.put(github, str(view.pull.number), since)))


def _not_computed(views: list[PullView]) -> list[PullSummary]:
    return [view.pull.summary for view in views if decide(view).cause == Cause.MERGEABILITY_UNKNOWN]


def _assess(github: GitHub, views: list[PullView]) -> tuple[Assessment, ...]:
    """A pull request under repair is the repair's alone, and so is its ledger."""
    found = [_judged(view) for view in views]
    ids = [repair_id(view.repo, view.pull.number) for view in views]
    running = ask_temporal(lambda client: _running(client, ids))
    return tuple(
        _under_repair(github, view, each, id_) if id_ in running else each
        for view, each, id_ in zip(views, found, ids, strict=True)
    )


def _under_repair(github: GitHub, view: PullView, assessment: Assessment, workflow_id: str) -> Assessment:
    running, held = under_repair(assessment, workflow_id), view.pull.ledger and view.pull.ledger.held
    if not (held and held.reasons and still_awaits_approval(github, view, held, workflow_id)):
        return running
    reason = shorten(awaiting_approval(view.repo, view.pull.number, held), MAX_REASON_CHARS)
    return running.but(decision=running.decision.but(action=Action.HOLD, reason=reason))


def _judged(view: PullView) -> Assessment:
    decision = decide(view)
    return _assessed(view.pull.summary, decision).but(
        base_branch=view.pull.base_branch,
        projects=project_names(view),
        opened_at=view.pull.opened_at,
        since=unchanged_since(view),
        is_notice_due=notice_due(view, decision) is not None,
    )


def _assessed(pull: PullSummary, decision: Decision) -> Assessment:
    summary = pull.but(title=shorten(pull.title, MAX_TITLE_CHARS), branch="", labels=())
    return Assessment(pull=summary, decision=decision.but(reason=shorten(decision.reason, MAX_REASON_CHARS)))


async def _running(client: Client, ids: list[str]) -> set[str]:
    """Asked one by one, since Temporal's lists lag."""
    asked = await a_few_at_once((if_found(client.get_workflow_handle(each).describe()) for each in ids), 20)
    return {found.id for found in asked if found and found.close_time is None}
