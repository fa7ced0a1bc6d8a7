"""`rehearse FILE`: what Regreen would do with the pull requests of a scenario file."""

from pathlib import Path

from activities.sandbox.job import why_no_sandbox
from commands.runtime.rehearsal import Rehearsal, rehearsing, totals_table
from commands.runtime.session import Session
from commands.terminal.output import out, print_json, say, tell, warn, working
from commands.terminal.reports import print_pass
from regreen.text.wording import count
from rehearsal.scenario import read_scenario
from rehearsal.stand_ins import StandIns, open_stand_ins


async def rehearse(session: Session, file: Path, *, as_json: bool) -> None:
    scenario = read_scenario(file)
    tell("GitHub is a stand-in and the model is scripted. No real repository is touched.")
    with open_stand_ins(session.settings, scenario.auth) as stand_ins:
        with working("Starting the stand-ins"):
            _do_without_a_broken_sandbox(stand_ins)
            stand_ins.set_up(scenario)
        async with rehearsing(stand_ins) as rehearsal:
            for number in range(1, scenario.scans + 1):
                with working(f"Scan {number} of {scenario.scans}"):
                    await rehearsal.scan()
                if not as_json:
                    _print_scan(rehearsal, number)
            totals = rehearsal.totals()
    if as_json:
        print_json(totals)
    else:
        say(f"What the stand-ins recorded ({count(totals.github_requests, 'request')} to GitHub)\n", "bold underline")
        out.print(totals_table(totals.pulls))


def _do_without_a_broken_sandbox(stand_ins: StandIns) -> None:
    """A policy for merging can still be tried."""
    if cause := why_no_sandbox(stand_ins.settings):
        warn(f"{cause}\nThis rehearsal therefore starts no repair.")
        stand_ins.settings = stand_ins.settings.but(overrides={"sandbox": False})


def _print_scan(rehearsal: Rehearsal, number: int) -> None:
    say(f"Scan {number}\n", "bold underline")
    for repo in rehearsal.repos:
        results = {pull.number: result for pull, result in rehearsal.results.items() if pull.repo is repo}
        print_pass(rehearsal.reports[repo], results)
        say()
