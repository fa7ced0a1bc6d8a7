"""What `status` says of the work ahead: where it is a dry run, what would be done, what waits, and the backlog."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from regreen.fleet.mode import Controls, mode_of
from regreen.fleet.overview import Item, WorkflowRun, latest
from regreen.settings.worker import Settings
from regreen.text.wording import count
from regreen.triage.report import LEFT_AS_IS, Action, Backlog, PullReport, TriageReport

_AWAITED = (Action.ENQUEUE, Action.REBASE, Action.RERUN)  # asked for, and now up to someone else


def last_readings(passes: Iterable[WorkflowRun]) -> list[WorkflowRun]:
    """Each repository's latest pass that got as far as its pull requests."""
    ended = (run for run in passes if run.closed and not run.trouble)
    return list(
        latest(run for run in ended if not (run.report and run.report.problem and not run.report.pulls)).values()
    )


def dry_runs(readings: Iterable[WorkflowRun], watched: Mapping[str, Controls], settings: Settings) -> list[Item]:
    """The workers' settings may not be this machine's, so a pass that left a report outranks these."""
    reports = {run.subject: run.report for run in readings if run.report}
    unset = settings.but(defaults={}, repos={}, overrides={}, repo_errors={})
    reasons = {repo: "the last pass wrote nothing" for repo, report in reports.items() if report.dry_run}
    for repo, controls in watched.items():
        if (braked := mode_of(repo, unset, controls, {})).policy.dry_run:
            reasons[repo] = f"nothing is written, because of {braked.source_of('dry_run')}"
        elif repo not in reports and (here := mode_of(repo, settings.but(repo_errors={}), controls, {})).policy.dry_run:
            reasons[repo] = f"nothing is written by workers that share {here.source_of('dry_run')}"
    return [Item(subject=repo, kind="dry_run", reason=reason) for repo, reason in sorted(reasons.items())]


def would_do(readings: Iterable[WorkflowRun]) -> list[Item]:
    """Merges first."""
    planned = (
        item.but(reason=f"{pull.title}: {pull.reason}")
        for report, pull, item in _pulls(readings)
        if report.dry_run and pull.action not in LEFT_AS_IS
    )
    return sorted(planned, key=lambda item: (list(Action).index(Action(item.kind)), item.subject))


def waiting(readings: Collection[WorkflowRun], settled: Collection[str]) -> list[Item]:
    """The longest wait first. `settled` are those that a repair has merged or handed over since."""
    found = []
    for report, pull, item in _pulls(readings):
        if pull.action == Action.WAIT:
            found.append(item.but(at=pull.since or item.at))
        elif pull.action in _AWAITED and not report.dry_run:
            found.append(item)
    for run in readings:
        waits = [pull for pull in run.report.pulls if pull.action == Action.WAIT] if run.report else []
        if run.report and (more := run.report.backlog.waiting - len(waits)) > 0:
            reason = f"{count(more, 'more pull request')}: see the workflow's result."
            rest = Item(subject=run.subject, kind=Action.WAIT, reason=reason, workflow_url=run.link, count=more)
            found.append(rest.but(at=run.closed))
    return sorted((item for item in found if item.subject not in settled), key=lambda item: item.at or 0)


def backlog_in(readings: Iterable[WorkflowRun]) -> Backlog:
    return sum((run.report.backlog for run in readings if run.report), Backlog())


def _pulls(readings: Iterable[WorkflowRun]) -> Iterator[tuple[TriageReport, PullReport, Item]]:
    for run in readings:
        if report := run.report:
            about = Item(subject="", kind="", reason="", workflow_url=run.link, at=run.closed)
            for pull in report.pulls:
                subject = f"{run.subject}#{pull.number}"
                yield report, pull, about.but(subject=subject, kind=pull.action, reason=pull.reason, url=pull.url)
