"""The demo's live view: a row for each pull request, which grows by a line for each attempt."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from textwrap import shorten

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text
from temporalio.client import WorkflowQueryFailedError
from temporalio.service import RPCError

from commands.runtime.rehearsal import Rehearsal
from commands.terminal.output import text
from regreen.records.messages import Outcome, RepairResult, Trial
from regreen.repair.trials import is_accepted
from regreen.triage.report import Action
from rehearsal.github import rules
from rehearsal.github.state import Pull

POLL_SECONDS = 0.4
_BADGES: dict[Action | Outcome, tuple[str, str, str]] = {
    Action.MERGE: ("✓", "merged", "green"),
    Action.REBASE: ("↻", "rebase asked", "cyan"),
    Action.WAIT: ("…", "waiting", "cyan"),
    Action.HOLD: ("●", "held", "yellow"),
    Action.IGNORE: ("·", "left alone", "dim"),
    Outcome.FIXED: ("✓", "fixed", "green"),
    Outcome.GAVE_UP: ("✗", "gave up", "red"),
}


def open_pulls_table(pulls: list[Pull]) -> Table:
    """As GitHub would list them."""
    table = Table.grid(padding=(0, 2))
    for pull in pulls:
        if pull.repo.store.merged(pull.base, pull.head) is None:
            state = text("conflict", "yellow")
        elif rules.rollup_state(pull.repo, pull.head) == "SUCCESS":
            state = text("green", "green")
        else:
            state = text("red", "red")
        table.add_row(_name(pull), state, text(pull.title), text(pull.author.login.removesuffix("[bot]"), "dim"))
    return table


class Board:
    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal = rehearsal
        self._pulls = [pull for pull in rehearsal.pulls if not pull.closed]
        self._progress: dict[Pull, RepairResult] = {}
        self._spinner = Spinner("dots", style="cyan")

    async def follow_scan(self, console: Console) -> None:
        """Off a terminal, only the last state is printed."""
        scan = asyncio.create_task(self._rehearsal.scan())
        await asyncio.sleep(0)  # so that the last scan's results are gone before the first frame
        try:
            with Live(console=console, get_renderable=self._render, refresh_per_second=8, transient=True):
                while not (await asyncio.wait([scan], timeout=POLL_SECONDS))[0]:
                    await self._poll_repairs()
            scan.result()
        finally:
            scan.cancel()
        console.print(self._render())

    async def _poll_repairs(self) -> None:
        for pull, repair in list(self._rehearsal.running.items()):
            with suppress(RPCError, WorkflowQueryFailedError):
                self._progress[pull] = await repair.query(
                    "progress", result_type=RepairResult, rpc_timeout=timedelta(seconds=2)
                )

    def _render(self) -> RenderableType:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True, width=14)
        table.add_column()
        for pull in self._pulls:
            table.add_row(_name(pull), *self._row(pull))
        return Padding(table, (0, 2), expand=False)

    def _row(self, pull: Pull) -> tuple[RenderableType, RenderableType]:
        report = self._rehearsal.reports.get(pull.repo)
        if report is None:
            return self._busy("scanning"), ""
        if result := self._rehearsal.results.get(pull):
            return _badge(result.outcome or Action.REPAIR), _attempt_lines(result, _prose(result.reason))
        if pull in self._rehearsal.running:
            progress = self._progress.get(pull)
            return self._busy("repairing"), _attempt_lines(progress, text(progress.reason, "cyan")) if progress else ""
        decided = next((each for each in report.pulls if each.number == pull.number), None)
        return (_badge(decided.action), _prose(decided.reason)) if decided else ("", text(report.problem, "red"))

    def _busy(self, doing: str) -> RenderableType:
        line = Table.grid(padding=(0, 1))
        line.add_row(self._spinner, text(doing, "cyan"))
        return line


def _name(pull: Pull) -> Text:
    return text(f"{pull.repo.name}#{pull.number}", "bold")


def _badge(state: Action | Outcome) -> Text:
    sign, words, colour = _BADGES.get(state, ("●", state.replace("_", " "), "yellow"))
    return text(f"{sign} {words}", colour)


def _prose(words: str, style: str = "") -> Text:
    """On one line, with code in italics instead of backticks."""
    parts = " ".join(words.split()).split("`")
    return Text(style=style).join(text(part, "italic" if at % 2 else "") for at, part in enumerate(parts))


def _attempt_lines(repair: RepairResult, last_line: Text) -> RenderableType:
    attempts = Table.grid(padding=(0, 1))
    attempts.add_column(no_wrap=True)
    if repair.culprits:
        attempts.add_row(text("●", "yellow"), _prose(f"The group fails because of {', '.join(repair.culprits)}."))
    for trial in repair.trials:
        sign = text("✓", "green") if is_accepted(trial) else text("✗", "red")
        attempts.add_row(sign, _prose(f"{trial.author.capitalize()}: {trial.change or 'no patch.'}"))
        if trial.change:
            attempts.add_row("", _prose(shorten(_verdict_in_words(trial), 160), "dim"))
    return Group(attempts, last_line)


def _verdict_in_words(trial: Trial) -> str:
    verdict = trial.verdict
    if verdict and verdict.violations:
        return f"Rejected by the gates: {verdict.violations[0]}"
    if verdict and verdict.failure:
        return f"Still red in a fresh checkout: {verdict.tests or 'the tests did not run'}."
    if trial.objections or not verdict:
        return " ".join(trial.objections)
    return f"Green in a fresh checkout: {verdict.tests or 'every check passed'}."
