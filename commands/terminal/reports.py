"""How passes, repairs and the fleet look in a terminal."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from rich.padding import Padding
from rich.style import Style
from rich.table import Table
from rich.text import Text

from commands.terminal.output import out, print_patch, say, text
from regreen.fleet.overview import MAX_ALIKE, Item, Overview, folded
from regreen.records.messages import RepairResult, Trial, Usage
from regreen.releases.arrivals import spell_roughly
from regreen.text.wording import count, listing, spell_duration
from regreen.triage.report import Action, Backlog, PullReport, TriageReport

MAX_LISTED = 20
_COLOURS = {
    "green": {"merge", "merged", "enqueue", "fixed", "verified"},
    "yellow": {
        "hold",
        "held",
        "approval",
        "awaits_approval",
        "review",
        "paused",
        "rate_limited",
        "needs_model",
        "base_red",
        "deferred",
    },
    "red": {"failed", "no_worker", "handed_over", "gave_up", "refused", "rejected", "cannot_run", "fails_locally"},
    "bold red": {"broken_base", "settings", "stuck"},
    "dim": {"passes", "not_reached", "ignore", "wait", "superseded", "cancelled"},
}
_DONE = {
    Action.MERGE: "merged",
    Action.ENQUEUE: "queued",
    Action.REBASE: "rebase asked",
    Action.RERUN: "re-run asked",
    Action.REPAIR: "repairing",
    Action.VERIFY: "verifying",
    Action.FIX_BASE: "fixing base",
}
_LEFT = {Action.WAIT: "waiting", Action.HOLD: "held", Action.IGNORE: "left alone"}


def badge(kind: str, words: str = "") -> Text:
    colour = next((colour for colour, kinds in _COLOURS.items() if kind in kinds), "cyan")
    return text((words or kind).replace("_", " "), colour)


def print_rows(rows: Iterable[tuple[str, Text, Sequence[Text]]]) -> None:
    """A subject, a badge and some lines. Off a terminal nothing is folded, so that grep and mail get whole lines."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", overflow="fold")
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for subject, mark, lines in rows:
        table.add_row(text(subject), mark, Text("\n").join(line for line in lines if line))
        if not out.is_terminal:
            say("  " + "  ".join(" ".join(part.plain.split()) for part in (text(subject), mark, *lines) if part))
    if out.is_terminal and table.rows:
        out.print(Padding(table, (0, 0, 0, 2), expand=False))


def repositories(number: int) -> str:
    return "1 repository" if number == 1 else f"{number:,} repositories"


def spent(usage: Usage) -> str:
    return f"{count(usage.calls, 'model call')}, {count(usage.tokens, 'token')}, about ${usage.dollars:,.2f}"


def print_pass(report: TriageReport, repairs: dict[int, RepairResult]) -> None:
    say(report.repo + (" (dry run: nothing was written)" if report.dry_run else ""), "bold")
    for stop in report.stops:
        say(f"  {stop.reason} {stop.url}", "bold red" if stop.needs_person else "yellow")
    if report.problem:
        say(f"  {report.problem}", "yellow" if report.paused else "red")
    elif not report.pulls:
        say("  No pull request to look after.", "dim")
    print_rows(_pull_row(pull, repairs.get(pull.number), dry_run=report.dry_run) for pull in report.pulls)
    if report.unlisted:
        say(f"  and {count(report.unlisted, 'more pull request')}", "dim")
    for result in repairs.values():
        if result.dry_run and result.patch:
            say(f"\nThe patch for {report.repo}#{result.number}:", "bold")
            print_patch(result.patch)


def _state_of(repair: RepairResult) -> str:
    return "merged" if repair.merged else "awaits_approval" if repair.awaits_approval else repair.outcome or ""


def _pull_row(pull: PullReport, repair: RepairResult | None, *, dry_run: bool) -> tuple[str, Text, list[Text]]:
    if repair and _state_of(repair):
        mark = badge(_state_of(repair))
        details = [repair.reason, *(f"Concern: {concern}" for concern in repair.concerns)]
    else:
        words = _LEFT.get(pull.action) or (f"would {pull.action}" if dry_run else _DONE[pull.action])
        mark, details = badge(pull.action, words), [pull.reason]
    lines = [text(pull.title), *(text(detail, "dim") for detail in details)]
    return f"#{pull.number}", mark, [*lines, text(pull.url if pull.needs_person or repair else "", "blue")]


def print_overview(overview: Overview, window: timedelta) -> None:
    lately = f"in the last {spell_duration(window)}"
    _print_dry_runs(overview)
    if overview.needs_person:
        _print_items("Needs a person", overview.needs_person, folded(overview.needs_person))
    else:
        say("Nothing needs a person.\n", "green")
    would = [item.but(kind=f"would {item.kind}") for item in overview.would]
    _print_items("Would be done, were it no dry run", would, would[:MAX_LISTED])
    _print_waiting(overview)
    _print_items(f"Merged {lately}", overview.merges, overview.merges[:MAX_LISTED])
    _print_items(f"Repairs {lately}", overview.repairs, overview.repairs[:MAX_LISTED])
    _print_items(f"Fixed by reuse {lately}", overview.reused, overview.reused[:MAX_LISTED])
    _print_items(f"Resumed {lately}", overview.resumes, overview.resumes[:MAX_LISTED])
    merges, repairs = count(len(overview.merges), "merge"), count(len(overview.repairs), "repair")
    say(f"{merges} and {repairs} {lately}: {spent(overview.usage)}.")
    if overview.backlog.open:
        say(_backlog(overview.backlog))
    if overview.watched:
        watched = overview.watched[0] if len(overview.watched) == 1 else repositories(len(overview.watched))
        workers = ", ".join(f"{number} {kind}" for kind, number in overview.workers.items())
        say(f"Watching {watched}. Workers: {workers}.")
    else:
        say("Nothing is watched. `regreen watch OWNER/REPO` starts that.")
    if overview.ui_url:
        say(f"Temporal UI: {overview.ui_url}", "dim")


def _print_dry_runs(overview: Overview) -> None:
    for reason in dict.fromkeys(item.reason for item in overview.dry_runs):
        repos = [item.subject for item in overview.dry_runs if item.reason == reason]
        say(f"Dry run in {listing(repos) if len(repos) <= MAX_ALIKE else repositories(len(repos))}: {reason}.", "bold")
    if overview.dry_runs:
        say()


def _print_waiting(overview: Overview) -> None:
    shown = [item.but(reason=f"For {_age(item.at)}: {item.reason}") for item in overview.waiting[:MAX_LISTED]]
    _print_items("Waiting", overview.waiting, shown)


def _backlog(backlog: Backlog) -> str:
    oldest = f" The oldest has been open for {_age(backlog.oldest)}." if backlog.oldest else ""
    size = count(backlog.open, "open pull request")
    return f"Backlog: {size}, {backlog.held:,} held and {backlog.waiting:,} waiting.{oldest}"


def _age(moment: datetime | None) -> str:
    return spell_roughly(datetime.now(UTC) - moment) if moment else "an unknown time"


def _print_items(title: str, items: Sequence[Item], shown: Sequence[Item]) -> None:
    if not items:
        return
    say(f"{title} ({sum(item.count for item in items):,})", "bold underline")
    print_rows((item.subject, badge(item.kind), [text(item.reason), _signature(item), _links(item)]) for item in shown)
    if len(shown) < len(items):
        say(f"  --json lists all {len(items):,}.", "dim")
    say()


def _signature(item: Item) -> Text:
    return text(f"by {item.by}, {item.at:%Y-%m-%d %H:%M} UTC" if item.by and item.at else "", "dim")


def _links(item: Item) -> Text:
    """A workflow's address is too long for a column, so a terminal gets it as a hyperlink."""
    history = text(item.workflow_url)
    if item.workflow_url and out.is_terminal:
        history = Text("history", style=Style(link=history.plain, color="blue", underline=True))
    return Text("  ").join(link for link in (text(item.url, "blue"), history) if link)


def print_repair(result: RepairResult, *, state: str = "running", link: str = "", transcripts: bool = False) -> None:
    """`state` is the workflow's, for a result that has no outcome."""
    mark = badge(_state_of(result) or state)
    subject = f"{result.repo}#{result.number}" if result.number else result.repo
    out.print(Text.assemble(text(f"{subject}  ", "bold"), mark, " (dry run)" * result.dry_run))
    _print_facts(
        ("Reason", [result.reason]),
        ("Culprit", result.culprits),
        ("Concern", result.concerns),
        ("Spent", [f"{count(result.attempts, 'attempt')}, {spent(result.usage)}"] if result.usage.calls else []),
        ("Commit", [result.commit]),
        ("GitHub", [result.url]),
        ("History", [link]),
    )
    for trial in result.trials:
        _print_trial(trial, transcripts=transcripts)
    if result.patch and not result.trials:
        print_patch(result.patch)


def _print_trial(trial: Trial, *, transcripts: bool) -> None:
    verdict = trial.verdict
    is_good = bool(verdict and verdict.passed and not trial.objections)
    say(f"\n── {trial.author[:1].upper()}{trial.author[1:]}", "bold green" if is_good else "bold")
    _print_facts(
        ("Cause", [trial.cause]),
        ("Change", [trial.change]),
        ("Tests", [str(verdict.tests)] if verdict and verdict.tests else []),
        ("Rejected", verdict.violations if verdict else []),
        ("Objection", trial.objections),
    )
    if trial.patch:
        say()
        print_patch(trial.patch)
    _print_passage("Test output", verdict.failure if verdict else "")
    _print_passage("Transcript", trial.transcript if transcripts else "")


def _print_facts(*facts: tuple[str, Iterable[str]]) -> None:
    for name, values in facts:
        for value in filter(None, values):
            out.print(Text.assemble((f"{name:<10}", "dim"), text(" ".join(value.split()))), soft_wrap=True)


def _print_passage(title: str, passage: str) -> None:
    if passage:
        say(f"\n{title}", "bold")
        say("\n".join(f"  │ {line}" for line in passage.strip().splitlines()))
