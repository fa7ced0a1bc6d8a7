"""The fleet at a glance, from the summaries that workflows leave in their memos, which need no worker to read."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum

from regreen.names import owner_of
from regreen.records.messages import Outcome, RepairResult, Usage
from regreen.text.wording import count, shorten
from regreen.triage.report import LEFT_AS_IS, Action, Backlog, PullReport, TriageReport
from regreen.values import Frozen

MEMO_KEY = "regreen"
MAX_MEMO_PULLS = 40
MAX_MEMO_UNSETTLED = 20  # of those that wait, and of those that were acted on
MAX_MEMO_CHARS = 400
MAX_ALIKE = 3
_REPAIR_FIELDS = (
    "repo",
    "number",
    "url",
    "outcome",
    "attempts",
    "usage",
    "merged",
    "dry_run",
    "awaits_approval",
    "patch_id",
    "is_reused",
)
_UNSOLVED = {
    Outcome.GAVE_UP,
    Outcome.REJECTED,
    Outcome.REFUSED,
    Outcome.NEEDS_MODEL,
    Outcome.CANNOT_RUN,
    Outcome.INTERNAL_ERROR,
    Outcome.BASE_RED,
    Outcome.FAILS_LOCALLY,
}


class Need(StrEnum):
    """Most urgent first."""

    BROKEN_BASE = "broken_base"
    NO_WORKER = "no_worker"
    SETTINGS = "settings"
    STUCK = "stuck"
    FAILED = "failed"
    RATE_LIMITED = "rate_limited"
    APPROVAL = "approval"
    REVIEW = "review"
    HANDED_OVER = "handed_over"
    HELD = "held"
    PAUSED = "paused"


class WorkflowRun(Frozen):
    """A workflow run, as Temporal's list shows it."""

    subject: str  # OWNER, OWNER/REPO or OWNER/REPO#N
    started: datetime
    closed: datetime | None = None
    trouble: str = ""  # why it did not complete
    link: str = ""
    report: TriageReport | None = None
    repair: RepairResult | None = None


class Item(Frozen):
    subject: str
    kind: str
    reason: str
    url: str = ""
    workflow_url: str = ""
    at: datetime | None = None
    by: str = ""  # who paused or resumed
    count: int = 1  # the pull requests or repositories that it stands for


class Overview(Frozen):
    dry_runs: tuple[Item, ...] = ()
    needs_person: tuple[Item, ...]
    would: tuple[Item, ...] = ()
    waiting: tuple[Item, ...] = ()
    backlog: Backlog = Backlog()
    merges: tuple[Item, ...]
    repairs: tuple[Item, ...]
    reused: tuple[Item, ...] = ()  # the repairs that needed no model, thanks to another repository
    resumes: tuple[Item, ...] = ()
    usage: Usage
    since: datetime
    watched: tuple[str, ...]
    workers: dict[str, int]
    ui_url: str


def pass_summary(report: TriageReport) -> TriageReport:
    worth_telling = [pull for pull in report.pulls if pull.action == Action.MERGE]
    worth_telling += [pull for pull in report.pulls if pull.needs_person]
    listed = worth_telling[:MAX_MEMO_PULLS] + _unsettled(report)
    pulls = (pull.but(title=_short(pull.title), reason=_short(pull.reason)) for pull in listed)
    return report.but(
        problem=_short(report.problem),
        pulls=tuple(pulls),
        stops=tuple(stop.but(reason=_short(stop.reason)) for stop in report.stops[:MAX_MEMO_PULLS]),
        unlisted=max(0, len(worth_telling) - MAX_MEMO_PULLS),
        warnings=tuple(map(_short, report.warnings[:MAX_MEMO_PULLS])),
    )


def _unsettled(report: TriageReport) -> list[PullReport]:
    """None in a history of 0.1.0, which left no memo for them."""
    dated = sorted((pull for pull in report.pulls if pull.since), key=lambda pull: pull.since or 0)
    acted_on = [pull for pull in dated if pull.action not in (*LEFT_AS_IS, Action.MERGE)]
    return acted_on[:MAX_MEMO_UNSETTLED] + [pull for pull in dated if pull.action == Action.WAIT][:MAX_MEMO_UNSETTLED]


def repair_summary(result: RepairResult) -> RepairResult:
    return RepairResult(**{name: getattr(result, name) for name in _REPAIR_FIELDS}, reason=_short(result.reason))


def _short(text: str) -> str:
    return shorten(text, MAX_MEMO_CHARS)


def need_of(result: RepairResult) -> Need | None:
    if result.awaits_approval:
        return Need.APPROVAL
    if result.outcome == Outcome.FIXED and not result.merged:
        return Need.REVIEW
    return Need.HANDED_OVER if result.outcome in _UNSOLVED else None


def latest(runs: Iterable[WorkflowRun]) -> dict[str, WorkflowRun]:
    return {run.subject: run for run in sorted(runs, key=lambda run: run.started)}


def needs_in(passes: Iterable[WorkflowRun], repairs: Iterable[WorkflowRun]) -> list[Item]:
    """A later pass has the last word on a repair's outcome: someone may have merged or closed the PR since."""
    last_passes, last_repairs = latest(run for run in passes if run.closed), latest(repairs)
    found = {item.subject: item for run in last_passes.values() for item in _needs_of_pass(run)}
    for subject, run in last_repairs.items():
        item, scan = _need_of_repair(run), last_passes.get(subject.partition("#")[0])
        is_overtaken = bool(run.closed and scan and scan.started > run.closed and _saw_everything(scan))
        if not is_overtaken:
            found.pop(subject, None)
        if item and not is_overtaken:
            found[subject] = item
        elif item and subject in found:
            found[subject] = found[subject].but(kind=item.kind, workflow_url=item.workflow_url)
    return [*_broken_bases(last_passes.values()), *found.values(), *_mistakes_in_settings(last_passes.values())]


def _broken_bases(passes: Iterable[WorkflowRun]) -> list[Item]:
    return [
        Item(
            subject=run.subject,
            kind=Need.BROKEN_BASE,
            reason=stop.reason,
            url=stop.url,
            workflow_url=run.link,
            at=run.closed,
        )
        for run in passes
        for stop in (run.report.stops if run.report else ())
        if stop.needs_person
    ]


def _mistakes_in_settings(passes: Iterable[WorkflowRun]) -> list[Item]:
    """Each once, however many of an owner's passes tell of it."""
    told = {warning: run for run in passes if run.report for warning in run.report.warnings}
    return [
        Item(subject=owner_of(run.subject), kind=Need.SETTINGS, reason=warning, workflow_url=run.link, at=run.closed)
        for warning, run in told.items()
    ]


def _saw_everything(run: WorkflowRun) -> bool:
    return not run.trouble and not (run.report and (run.report.problem or run.report.paused or run.report.unlisted))


def _needs_of_pass(run: WorkflowRun) -> Iterator[Item]:
    report = run.report or TriageReport(repo=run.subject)
    about = Item(subject=run.subject, kind=Need.HELD, reason="", workflow_url=run.link, at=run.closed)
    if run.trouble or (report.problem and not report.paused):
        yield about.but(kind=Need.FAILED, reason=run.trouble or report.problem)
    elif more := _held_but_unlisted(report):
        yield about.but(reason=f"{count(more, 'more pull request')}: see the workflow's result.", count=more)
    for pull in report.pulls:
        if pull.needs_person:
            yield about.but(subject=f"{run.subject}#{pull.number}", reason=pull.reason, url=pull.url)


def _held_but_unlisted(report: TriageReport) -> int:
    """A memo of 0.1.0 has no backlog."""
    listed = sum(pull.needs_person for pull in report.pulls)
    return report.backlog.held - listed if report.backlog.open else report.unlisted


def _need_of_repair(run: WorkflowRun) -> Item | None:
    need = Need.FAILED if run.trouble else run.repair and need_of(run.repair)
    return _repair_item(run).but(kind=need) if need else None


def _repair_item(run: WorkflowRun) -> Item:
    result = run.repair or RepairResult(repo=run.subject)
    kind = "failed" if run.trouble else result.outcome or ("cancelled" if run.closed else "running")
    reason = run.trouble or ("(dry run) " if result.dry_run else "") + result.reason
    return Item(
        subject=run.subject,
        kind=kind,
        reason=reason,
        url=result.url,
        workflow_url=run.link,
        at=run.closed or run.started,
    )


def repairs_in(repairs: Iterable[WorkflowRun]) -> list[Item]:
    """Running ones first, and then the newest."""
    runs = sorted(latest(repairs).values(), key=lambda run: (run.closed is None, run.started), reverse=True)
    return [_repair_item(run) for run in runs]


def fixed_by_reuse(repairs: Iterable[WorkflowRun]) -> list[Item]:
    """Not those whose fix the model then had to improve."""
    found = (run for run in repairs if run.repair and run.repair.is_reused and not run.repair.usage.calls)
    return [item for item in repairs_in(found) if item.kind == Outcome.FIXED]


def merges_in(runs: Iterable[WorkflowRun], since: datetime) -> list[Item]:
    """Newest first. What a dry run would have merged does not count."""
    found = {}
    for run in sorted(runs, key=lambda run: run.started, reverse=True):
        if run.closed and run.closed < since:
            continue
        merged = Item(subject=run.subject, kind="merged", reason="", workflow_url=run.link, at=run.closed)
        if run.repair and run.repair.merged:
            found[run.subject] = merged.but(reason=run.repair.reason, url=run.repair.url)
        for pull in run.report.pulls if run.report and not run.report.dry_run else ():
            if pull.action == Action.MERGE:
                subject = f"{run.subject}#{pull.number}"
                found[subject] = merged.but(subject=subject, reason=pull.title, url=pull.url)
    return list(found.values())


def folded(items: Sequence[Item]) -> list[Item]:
    """An expired token fails every repository alike, and a thousand lines of that would bury the rest."""
    alike: dict[tuple[str, str], list[Item]] = {}
    for item in items:
        is_pull = "#" in item.subject
        alike.setdefault((item.kind, item.subject if is_pull else item.reason), []).append(item)
    shown = []
    for first, *rest in alike.values():
        is_many = len(rest) >= MAX_ALIKE
        shown += [first.but(subject=f"{first.subject} and {len(rest):,} more")] if is_many else [first, *rest]
    return shown


def by_urgency(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(sorted(items, key=lambda item: (list(Need).index(Need(item.kind)), item.subject)))
