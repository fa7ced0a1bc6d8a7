"""Finds our recent merges whose CI has not passed, and reads what it says of them.

GitHub's own records are the only state, so a merge is watched whoever made it: a pass, a repair or a merge queue.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from activities.faults import Refused
from activities.github.client import GitHub, Json, fault_of
from activities.github.documents import document
from activities.github.memory import Memory
from activities.github.paging import Incomplete, complete_checks, complete_pull_list
from activities.github.parsing import checks_of, find_ledger, nodes_of, parse_account, parse_summary
from activities.github.transport import Unavailable, attempt_number
from activities.github.workflow_files import workflows_at
from regreen.records.breakages import Breakage
from regreen.records.ledger import AfterMerge
from regreen.settings.policy import Policy
from regreen.triage.aftermath import MergeView, Step, judge_merge, stops_among
from regreen.triage.report import Stop
from regreen.triage.snapshot import Check, Ledger
from regreen.values import Frozen

MERGES_AT_ONCE = 10
MAX_HISTORY_PAGES = 10  # of 10 commits each
_REREAD_AFTER = timedelta(seconds=30)
_FAILING = ("FAILURE", "ERROR")
_GONE = ("NOT_FOUND", ["nodes"])


class Aftermath(Frozen):
    stops: tuple[Stop, ...] = ()
    is_watching: bool = False


class RecentMerge(NamedTuple):
    node_id: str
    branch: str
    state: str = ""  # changes when its checks do
    tip_state: str = ""  # likewise, for the branch


_cleared: Memory[bool] = Memory(50_000)
_known: Memory[tuple[datetime, Aftermath]] = Memory(10_000)


def unsettled_merges(
    github: GitHub, repository: Json, policy: Policy, breakages: Iterable[Breakage] = ()
) -> list[RecentMerge]:
    """Oldest first. One that broke its base stays among them when newer merges have pushed it off GitHub's list."""
    listed = sorted(nodes_of(repository["merges"]), key=lambda node: node["mergedAt"])
    ids = {node["id"] for node in listed}
    older = (each for each in breakages if each.repo == github.target.lower() and each.node_id not in ids)
    merges = [RecentMerge(each.node_id, each.branch) for each in older] + [
        RecentMerge(node["id"], base["name"], _state_of(node["mergeCommit"]), _state_of(base["target"]))
        for node in listed
        if (base := node["baseRef"]) and _is_in_doubt(node) and _may_be_ours(github, node, policy)
    ]
    return [merge for merge in merges if not _cleared.get(github, merge.node_id + merge.state)]


def aftermath_of(github: GitHub, merges: Sequence[RecentMerge], policy: Policy, *, is_fresh: bool = False) -> Aftermath:
    """With nothing under way, it is read again only when some commit's checks have changed."""
    if not merges:
        return Aftermath()
    known, now = _known.get(github, _key(merges, policy)), datetime.now(UTC)
    if known and (not known[1].is_watching or (not is_fresh and now - known[0] < _REREAD_AFTER)):
        return known[1]
    views = read_merges(github, merges, policy)
    steps = {view.pull.node_id: judge_merge(view).step for view in views}
    left = [merge for merge in merges if steps.get(merge.node_id, Step.CLEARED) != Step.CLEARED]
    for merge in set(merges) - set(left):
        _cleared.put(github, merge.node_id + merge.state, value=True)
    stops = tuple(stops_among(views))
    found = Aftermath(stops=stops, is_watching=bool(stops) or Step.WATCH in steps.values())
    return _known.put(github, _key(left, policy), (now, found))[1]


def read_merges(github: GitHub, merges: Sequence[RecentMerge], policy: Policy) -> list[MergeView]:
    """Without those that turn out to be someone else's. A retry asks for less at once, in case GitHub timed out."""
    size = MERGES_AT_ONCE if attempt_number() == 1 else 1
    views = []
    try:
        for branch in dict.fromkeys(merge.branch for merge in merges):
            ids = [merge.node_id for merge in merges if merge.branch == branch]
            for start in range(0, len(ids), size):
                views += _read_batch(github, branch, ids[start : start + size], policy)
    except Incomplete as gap:
        raise (Refused if gap.lasting else Unavailable)(f"A recent merge could not be read. {gap}") from None
    return views


def _key(merges: Sequence[RecentMerge], policy: Policy) -> str:
    return str(hash((*merges, policy.required_checks, policy.ignored_checks)))


def _rollup_of(commit: Json | None) -> Json:
    return (commit or {}).get("statusCheckRollup") or {}


def _state_of(commit: Json) -> str:
    return f" {commit['oid']} {_rollup_of(commit)}"


def _is_in_doubt(node: Json) -> bool:
    """A merge commit with no checks may share a later commit's failure."""
    state, at_the_tip = (_rollup_of(each).get("state") for each in (node["mergeCommit"], node["baseRef"]["target"]))
    return bool(node["mergeCommit"]) and (state != "SUCCESS" if state else at_the_tip in _FAILING)


def _may_be_ours(github: GitHub, node: Json, policy: Policy) -> bool:
    is_a_bots = parse_account(node["author"]).is_among(policy.bots)
    return is_a_bots and (node.get("isMergeQueueEnabled") or parse_account(node["mergedBy"]).login in github.identities)


def _read_batch(github: GitHub, branch: str, ids: list[str], policy: Policy) -> list[MergeView]:
    tip, pulls = _read_page(github, branch, ids, None)
    if tip is None:
        return []
    ours = [(node, ledger) for node in pulls if (ledger := _ledger_if_ours(github, node))]
    history: Json = {}
    page = tip["history"]
    for pages in range(1, MAX_HISTORY_PAGES + 1):
        history |= {commit["oid"]: commit for commit in nodes_of(page)}
        views = [_view(github, node, ledger, tip, history, policy) for node, ledger in ours]
        # An unread commit may have mended the branch.
        is_enough = all(view.has_all_later or not judge_merge(view).stops_merging for view in views)
        if is_enough or not page["pageInfo"]["hasNextPage"] or pages == MAX_HISTORY_PAGES:
            break
        page = (_read_page(github, branch, [], page["pageInfo"]["endCursor"])[0] or tip)["history"]
    return views


def _read_page(github: GitHub, branch: str, ids: list[str], after: str | None) -> tuple[Json | None, list[Json]]:
    """The branch's tip, unless the branch has gone, and those of the pull requests that still exist."""
    variables = {**github.repository, "ref": f"refs/heads/{branch}", "ids": ids, "after": after}
    reply = github.partial_graphql(document("merges"), variables)
    if errors := [error for error in reply.errors if (error.get("type"), error.get("path", ())[:1]) != _GONE]:
        raise fault_of(errors)
    data = reply.body["data"]
    return (data["repository"]["ref"] or {}).get("target"), [node for node in data["nodes"] if node]


def _ledger_if_ours(github: GitHub, node: Json) -> Ledger | None:
    """GitHub may name the merge queue as the merger, so there our own note that we added it decides."""
    complete_pull_list(github, node, "comments")
    ledger = find_ledger(nodes_of(node["comments"]), github.identities)
    queued = ledger.record and ledger.record.enqueue
    is_ours = parse_account(node["mergedBy"]).login in github.identities or (
        queued and queued.head == node["headRefOid"]
    )
    return ledger if is_ours and node["mergeCommit"] else None


def _view(github: GitHub, node: Json, ledger: Ledger, tip: Json, history: Json, policy: Policy) -> MergeView:
    """Only first parents are the branch's own: a merged branch's commits carry the checks of its pull request."""
    commit, later, oid = node["mergeCommit"], [], tip["oid"]
    while oid != commit["oid"] and oid in history:
        later.append(_checks(github, history[oid]))
        oid = _parent_of(history[oid]).get("oid")
    return MergeView(
        pull=parse_summary(node),
        branch=node["baseRefName"],
        merged_at=node["mergedAt"],
        merged_by=parse_account(node["mergedBy"]).login,
        checks=_checks(github, commit),
        parent_checks=_checks(github, _parent_of(commit)),
        later_checks=tuple(later),
        has_all_later=oid == commit["oid"],
        workflows=workflows_at(github, tip),
        record=(ledger.record and ledger.record.after_merge) or AfterMerge(),
        policy=policy,
        now=datetime.now(UTC),
    )


def _parent_of(commit: Json) -> Json:
    return next(iter(nodes_of(commit["parents"])), {})


def _checks(github: GitHub, commit: Json) -> tuple[Check, ...]:
    complete_checks(github, commit)
    return checks_of(commit)
