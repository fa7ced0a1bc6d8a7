"""Reads pull requests, many to a request, into the snapshots that decisions rest on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from activities.faults import Refused
from activities.github.base_history import with_base_history
from activities.github.bypass import can_bypass
from activities.github.client import GitHub, Json, fault_of
from activities.github.diffs import with_diffs
from activities.github.documents import document
from activities.github.merges import aftermath_of, unsettled_merges
from activities.github.paging import Incomplete, complete_checks, complete_pull, complete_pull_list
from activities.github.parsing import checks_of, find_ledger, nodes_of, parse_branch, parse_pull, parse_summary
from activities.github.releases import with_releases_where_needed
from activities.github.transport import Unavailable
from activities.github.workflow_files import workflows_at
from activities.temporal.mode import breakages_now, mode_now
from regreen.fleet.mode import Mode
from regreen.records.ledger import circumstances_of
from regreen.settings.policy import Flags
from regreen.settings.repository import REPOSITORY_FILE
from regreen.triage.ci import Light, judge_ci
from regreen.triage.report import one_per_branch
from regreen.triage.snapshot import Branch, Ledger, PullRef, PullRequest, PullSummary, PullView
from regreen.values import UserError

BATCH_SIZE = 20  # GitHub gives a query ten seconds, and 50 rollups have taken longer
_FAILURES_THAT_MEAN_AN_OUTAGE = 3


@dataclass(frozen=True)
class Reading:
    view: PullView
    ledger: Ledger  # the comment itself, which is too large to travel with the view


def read_summary(github: GitHub, number: int) -> PullSummary:
    return parse_summary(_read_lists(github, number, "labels"))


def read_ledger(github: GitHub, number: int) -> tuple[PullSummary, Ledger]:
    node = _read_lists(github, number, "labels", "comments")
    return parse_summary(node), find_ledger(nodes_of(node["comments"]), github.identities)


def read_comments(github: GitHub, number: int) -> list[Json]:
    return nodes_of(_read_lists(github, number, "comments")["comments"])


def read_view(github: GitHub, ref: PullRef) -> PullView:
    """Any pull request: open or closed, and by anyone."""
    return read_one(github, ref).view


def read_one(github: GitHub, ref: PullRef) -> Reading:
    reply = github.partial_graphql(document("pull"), {**github.repository, "number": ref.number})
    repository = _Repository(github, ref.flags, reply.body["data"], reply.errors)
    errors = _errors_under(reply.errors, "repository", "pullRequest")
    if not repository.node["pullRequest"]:
        raise fault_of(errors)
    reading = repository.read(repository.node["pullRequest"], errors)
    return replace(reading, view=with_releases_where_needed(github, with_diffs(github, [reading.view]))[0])


def read_many(github: GitHub, flags: Flags, summaries: Sequence[PullSummary]) -> list[PullView]:
    """A batch that GitHub gives up on is halved. A pull request that fails even alone does not stop the others."""
    views: list[PullView] = []
    failed: list[PullSummary] = []
    bases: dict[str, Json] = {}
    start, size, in_a_row = 0, BATCH_SIZE, 0
    while batch := summaries[start : start + size]:
        try:
            views += _read_batch(github, flags, batch, bases)
            in_a_row = 0
        except Unavailable:
            if len(batch) > 1:
                size = len(batch) // 2
                continue
            failed += batch
            size, in_a_row = BATCH_SIZE, in_a_row + 1
            if in_a_row == min(len(summaries), _FAILURES_THAT_MEAN_AN_OUTAGE):
                raise
        start += len(batch)
    trouble = Incomplete("GitHub failed to answer about it. The next pass tries again.")
    views += [views[0].but(pull=_unread(summary, trouble)) for summary in failed]
    return with_releases_where_needed(github, sorted(views, key=lambda view: view.pull.number))


def _read_lists(github: GitHub, number: int, *names: str) -> Json:
    variables = {**github.repository, "number": number, **dict.fromkeys(names, True)}
    node: Json = github.graphql(document("pull_page"), variables)["repository"]["pullRequest"]
    try:
        for name in names:
            complete_pull_list(github, node, name)
    except Incomplete as gap:
        raise (Refused if gap.lasting else Unavailable)(str(gap)) from None
    return node


def _read_batch(github: GitHub, flags: Flags, batch: Sequence[PullSummary], bases: dict[str, Json]) -> list[PullView]:
    reply = github.partial_graphql(document("pulls"), {**github.repository, "ids": [each.node_id for each in batch]})
    if len(batch) > 1 and any(map(_is_too_much, reply.errors)):
        raise Unavailable("GitHub cannot read so many pull requests at once.")
    repository = _Repository(github, flags, reply.body["data"], reply.errors, bases)
    views = []
    for position, (summary, node) in enumerate(zip(batch, reply.body["data"]["nodes"], strict=True)):
        errors = _errors_under(reply.errors, "nodes", position)
        reading = repository.read(node, errors) if node else repository.unread(summary, _gap(errors))
        views.append(reading.view)
    return with_diffs(github, views)


class _Repository:
    """What the pull requests in one reply share: the policy and their base branches."""

    def __init__(
        self, github: GitHub, flags: Flags, data: Json, errors: list[Json], bases: dict[str, Json] | None = None
    ) -> None:
        _require_whole([error for error in errors if not _is_about_a_pull(error)], data.get("repository"))
        github.remember_login(data)
        self.github, self.node = github, data["repository"]
        self.base_check_errors = [error for error in errors if _is_about_base_checks(error)]
        self.policy = tightened(mode_now(github.settings, github.target, flags), self.node["config"]).policy
        self.breakages = breakages_now(github.target)
        self.bases = {} if bases is None else bases
        if default := self.node["defaultBranchRef"]:
            self.bases[default["name"]] = default

    def read(self, node: Json, errors: list[Json]) -> Reading:
        try:
            if errors:
                raise _gap(errors)
            complete_pull(self.github, node)
            ledger = find_ledger(nodes_of(node["comments"]), self.github.identities)
            view = self._against_base(node, ledger)
        except Incomplete as gap:
            return self.unread(parse_summary(node), gap)
        return Reading(view, ledger)

    def _against_base(self, node: Json, ledger: Ledger) -> PullView:
        ref = self._base(node["baseRefName"])
        base = parse_branch(ref, self.node).but(workflows=workflows_at(self.github, ref["target"]))
        view = self._view(parse_pull(node, base, ledger, self.github.identities), base)
        pull, light = view.pull, judge_ci(view).light
        if not pull.is_open or light not in (Light.GREEN, Light.RED):
            return view
        if light == Light.RED or pull.fork_point != base.tip:
            if self.base_check_errors:
                raise _gap(self.base_check_errors)
            complete_checks(self.github, ref["target"])
            base = base.but(checks=checks_of(ref["target"]))
        if light == Light.GREEN:
            base = base.but(stop=self._stop_of(base.name))
        if light == Light.GREEN and (pull.needs_review or pull.merge_state == "BLOCKED"):
            base = base.but(can_bypass=can_bypass(self.github, ref))
        return with_base_history(self.github, view.but(base=base))

    def _stop_of(self, branch: str) -> str:
        merges = unsettled_merges(self.github, self.node, self.policy, self.breakages)
        stop = one_per_branch(aftermath_of(self.github, merges, self.policy).stops).get(branch)
        return stop.reason if stop else ""

    def unread(self, summary: PullSummary, gap: Incomplete) -> Reading:
        return Reading(self._view(_unread(summary, gap), Branch(name="", tip="")), Ledger())

    def _base(self, name: str) -> Json:
        if name not in self.bases:
            reply = self.github.partial_graphql(
                document("branch"), {**self.github.repository, "ref": f"refs/heads/{name}"}
            )
            _require_whole(reply.errors, reply.body["data"].get("repository"))
            self.base_check_errors += filter(_is_about_base_checks, reply.errors)
            self.bases[name] = reply.body["data"]["repository"]["ref"]
        ref = self.bases[name]
        if not ref:
            raise Incomplete(f"Its base branch {name} no longer exists. Close it, or choose another.", lasting=True)
        if ref["rules"] and ref["rules"]["totalCount"] > len(nodes_of(ref["rules"])):
            raise Incomplete(f"More rules apply to {name} than the 100 that are read. Merge it by hand.", lasting=True)
        return ref

    def _view(self, pull: PullRequest, base: Branch) -> PullView:
        settings = self.github.settings
        return PullView(
            repo=self.github.target,
            pull=pull,
            base=base,
            policy=self.policy,
            breakages=self.breakages,
            circumstances=circumstances_of(settings, self.policy),
            can_command_dependabot=not _acts_as_bot(self.github),
            now=datetime.now(UTC),
        )


def _acts_as_bot(github: GitHub) -> bool:
    """An installation token, such as that of a workflow in Actions, can be given as a plain token too."""
    return github.as_user().login.endswith("[bot]")


def _unread(summary: PullSummary, gap: Incomplete) -> PullRequest:
    return PullRequest(**dict(summary), unreadable=str(gap), stays_unreadable=gap.lasting)


def tightened(mode: Mode, file: Json | None) -> Mode:
    if file is None:
        return mode
    if file.get("text") is None or file["isTruncated"]:
        raise UserError(f"{REPOSITORY_FILE} is not a short text file. Save it as UTF-8.")
    return mode.tightened(file["text"])


def _path(error: Json) -> list[str | int]:
    return list(error.get("path") or ())


def _errors_under(errors: list[Json], *path: str | int) -> list[Json]:
    return [error for error in errors if _path(error)[: len(path)] == list(path)]


def _is_about_a_pull(error: Json) -> bool:
    path = _path(error)
    return (len(path) > 1 and path[0] == "nodes") or path[:2] == ["repository", "pullRequest"]


def _is_about_base_checks(error: Json) -> bool:
    return "statusCheckRollup" in _path(error) and not _is_about_a_pull(error)


def _require_whole(errors: list[Json], repository: Json | None) -> None:
    """A settings file or a rule that failed to load looks just like none."""
    serious = [error for error in errors if not _is_expected(error)]
    if serious or not repository:
        raise fault_of(serious)


def _is_expected(error: Json) -> bool:
    path = _path(error)
    needs_admin = "branchProtectionRule" in path and error.get("type") == "FORBIDDEN"
    outside_plan = "Upgrade to GitHub" in str(error.get("message"))
    return needs_admin or outside_plan or "statusCheckRollup" in path


def _is_too_much(error: Json) -> bool:
    """It comes with status 200, and null in the place of whatever GitHub did not get to."""
    return error.get("type") == "RESOURCE_LIMITS_EXCEEDED"


def _gap(errors: list[Json]) -> Incomplete:
    if any(map(_is_too_much, errors)):
        return Incomplete("It is more than GitHub will read in one request. Review it by hand.", lasting=True)
    fault = fault_of(errors)
    if isinstance(fault, Refused):
        advice = "`regreen doctor` names the missing permission; fine-grained tokens cannot read checks at all."
        return Incomplete(f"{fault.message.rstrip('.')}. {advice}", lasting=True)
    return Incomplete(f"Only part of it could be read. {fault}")
