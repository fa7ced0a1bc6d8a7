"""`demo`: the whole product on seven pull requests, with no account."""

import asyncio
import sys
import time
from contextlib import suppress

from rich.console import RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.syntax import Syntax
from rich.table import Table

from activities.sandbox.job import why_no_sandbox
from activities.temporal.codec import codec_of
from commands.demo_board import Board, open_pulls_table
from commands.runtime.rehearsal import Rehearsal, rehearsing, totals_table
from commands.runtime.server import LOOPBACK, free_port
from commands.runtime.session import Session
from commands.runtime.ui import serving_ui
from commands.terminal.output import Failure, err, out, print_json, tell, text, warn, working
from regreen.digest.log import digest_text
from regreen.repair.wording import FREE_TIER_NOTICE
from regreen.settings.worker import Settings
from regreen.text.terminal import printable
from regreen.text.wording import clip, count
from rehearsal.demo import LATECOMER, SCENARIO_FILE, script_the_model, without_a_sandbox
from rehearsal.scenario import read_scenario
from rehearsal.stand_ins import StandIns, open_stand_ins
from rehearsal.totals import Totals

WIDEST = 110
USUAL_UI_PORT = 8233
_GIT_HEADERS = ("diff --git ", "index ")
_NEXT = (
    ("regreen triage OWNER/REPO --dry-run", "Try your repository; it writes nothing."),
    ("regreen demo --keep", "See each step in Temporal's UI."),
)
_MODEL_SETTINGS = ("gemini_api_key", "gemini_base_url", "vertex", "vertex_project", "vertex_location")


async def demo(session: Session, *, keep: bool, as_json: bool) -> None:
    with working("Checking the sandbox (the first run installs it)"):
        cause = why_no_sandbox(session.settings)
    view = Demo(session.settings, as_json=as_json)
    view.introduce(has_sandbox=not cause)
    if cause:
        warn(f"{cause}\nThis demo therefore merges and rebases, but repairs nothing.")
    ui_port = free_port() if keep else None
    with open_stand_ins(session.settings) as stand_ins:
        scenario = read_scenario(SCENARIO_FILE)
        stand_ins.set_up(without_a_sandbox(scenario) if cause else scenario)
        _choose_the_model(stand_ins, session.settings)
        async with rehearsing(stand_ins, ui_port) as rehearsal:
            with working("The stand-in's CI is installing packages and running tests"):
                await asyncio.to_thread(stand_ins.github.actions.wait)
            _check_that_ci_works(rehearsal)
            await view.run(rehearsal)
            if keep:
                await _keep_the_ui_up(rehearsal, f"http://{LOOPBACK}:{ui_port}")


async def _keep_the_ui_up(rehearsal: Rehearsal, temporal_ui: str) -> None:
    codec = codec_of(rehearsal.client.data_converter)
    assert codec
    async with serving_ui(temporal_ui, codec, USUAL_UI_PORT) as ui:
        sys.stdout.flush()
        tell(f"\nTemporal's UI has every step, at {ui.link}\nCtrl-C stops it.")
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


def _choose_the_model(stand_ins: StandIns, own: Settings) -> None:
    if own.has_model:
        stand_ins.settings = stand_ins.settings.but(**{name: getattr(own, name) for name in _MODEL_SETTINGS})
        stand_ins.set_policy(model=own.policy_for("", {}).model)
    else:
        script_the_model(stand_ins.gemini)


def _check_that_ci_works(rehearsal: Rehearsal) -> None:
    for repo in rehearsal.repos:
        for _, run in repo.checks(repo.tip()):
            if run.conclusion != "success":
                said = clip(digest_text(run.log or ""), 1_500)
                raise Failure(f"The demo cannot install and test its projects. Can pip reach a package index?\n{said}")


class Demo:
    """With `--json`, the narration goes to stderr."""

    def __init__(self, settings: Settings, *, as_json: bool) -> None:
        self.is_scripted = not settings.has_model
        self.as_json = as_json
        self.console = err if as_json else out
        self.console.width = min(self.console.width, WIDEST)
        self.started = time.monotonic()

    def introduce(self, *, has_sandbox: bool) -> None:
        if self.is_scripted:
            model = text("Scripted", "yellow") + text(f". Set GEMINI_API_KEY to use Gemini itself. {FREE_TIER_NOTICE}")
        else:
            model = text("Gemini", "green") + text(", with your credentials. Its calls are billed to you.")
        real = "Temporal, git, the sandbox, the packages and their tests." if has_sandbox else "Temporal and git."
        facts = _grid(
            ("GitHub", text("A stand-in", "yellow") + text(" on this machine. No real repository is touched.")),
            ("The model", model),
            ("The rest", text("Real", "green") + text(f": {real}")),
            *([] if has_sandbox else [("CI", text("Stated", "yellow") + text(", since no test can run here."))]),
        )
        self.console.print(
            Panel(facts, title=text("Regreen demo", "bold green"), title_align="left", border_style="dim")
        )

    async def run(self, rehearsal: Rehearsal) -> None:
        self._section(f"{count(len(rehearsal.pulls), 'pull request')} are open", open_pulls_table(rehearsal.pulls))
        scans = {
            "First scan": [repo for repo in rehearsal.repos if repo.name != LATECOMER],
            f"Second scan: nothing is done twice, and {LATECOMER} joins": rehearsal.repos,
        }
        for title, repos in scans.items():
            self._section(title)
            rehearsal.repos = repos
            await Board(rehearsal).follow_scan(self.console)
        for pull, results in rehearsal.repairs.items():
            for result in results.values():
                if result.commit:
                    hunks = "".join(line for line in result.patch.splitlines(True) if not line.startswith(_GIT_HEADERS))
                    diff = Syntax(printable(hunks).rstrip(), "diff", theme="ansi_dark", word_wrap=True)
                    self._section(f"The commit pushed to {pull.repo.name}#{pull.number}", diff)
        totals = self._totals(rehearsal)
        self._section("What the stand-ins recorded" if self.is_scripted else "Totals", totals_table(totals.pulls))
        seconds = time.monotonic() - self.started
        took = f"{count(totals.github_requests, 'request')} to GitHub, in {seconds:.0f} seconds."
        self.console.print(Padding(text(took, "dim"), (1, 2, 0, 2)))
        self._section("Next", _grid(*((command, text(does)) for command, does in _NEXT)))
        if self.as_json:
            print_json({**dict(totals), "model": "scripted" if self.is_scripted else "gemini"})

    def _totals(self, rehearsal: Rehearsal) -> Totals:
        """The real Gemini keeps no record for us, so its calls are the ones that the repairs report."""
        totals = rehearsal.totals()
        if self.is_scripted:
            return totals
        repairs = (rehearsal.repairs[pull].values() for pull in rehearsal.pulls)
        pulls = (
            row.but(attempts=sum(each.attempts for each in results), model_calls=sum(r.usage.calls for r in results))
            for row, results in zip(totals.pulls, repairs, strict=True)
        )
        return totals.but(pulls=tuple(pulls))

    def _section(self, title: str, body: RenderableType | None = None) -> None:
        self.console.print("", Rule(text(title, "bold"), align="left", style="dim"), "")
        if body is not None:
            self.console.print(Padding(body, (0, 2), expand=False))


def _grid(*rows: tuple[str, RenderableType]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    for name, value in rows:
        grid.add_row(text(name, "bold"), value)
    return grid
