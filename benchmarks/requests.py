"""What a triage pass costs in requests to GitHub: `./run benchmark requests`. The stand-in does the counting."""

import asyncio
from typing import Any, NamedTuple

from activities.settings.loading import LocalSettings
from activities.temporal.runs import start_pass
from commands.runtime.rehearsal import Rehearsal, rehearsing
from commands.terminal.logs import configure_logging
from commands.terminal.output import say
from regreen.names import Queues
from regreen.triage.report import TriageRequest
from rehearsal.github.state import Repository
from rehearsal.scenario import RepoSpec, Scenario
from rehearsal.stand_ins import open_stand_ins

PER_REPOSITORY, WITH_CANDIDATES, PER_MERGE = 1, 8, 8


class RequestCase(NamedTuple):
    name: str
    pulls: int
    pull: dict[str, Any]
    merges: int = 0
    file: str = "service-{}/requirements.txt"  # by default, each updates a project of its own
    base_checks: tuple[dict[str, str], ...] = ({"name": "test", "conclusion": "success"},)

    @property
    def spec(self) -> RepoSpec:
        pulls = [self.pull | {"files": [self.file.format(number)]} for number in range(self.pulls)]
        name = f"acme/{'-'.join(self.name.split())}"
        return RepoSpec.model_validate({"name": name, "pull": pulls, "base_checks": self.base_checks})

    @property
    def limit(self) -> int:
        return PER_REPOSITORY + (0 if "author" in self.pull else WITH_CANDIDATES) + PER_MERGE * self.merges


# As on GitHub, each merge makes the mergeability of the others unknown until it is asked for again.
_GREEN = {"mergeable": "COMPUTED"}
_ACTION = {"title": "Bump actions/checkout from 4.1.0 to 4.2.0"}
_SLOW = ({"name": "test", "conclusion": "success"}, {"name": "e2e", "status": "queued"})
CASES = (
    RequestCase("by people", 20, {"author": "sam", "author_type": "User"}),
    RequestCase("waiting for CI", 20, {"age": "5m", "checks": [{"name": "test", "status": "in_progress"}]}),
    RequestCase("of unknown mergeability", 20, {"mergeable": "UNKNOWN"}),
    RequestCase("green and alone", 1, _GREEN, merges=1),
    RequestCase("green", 10, _GREEN, merges=10),
    RequestCase("green while CI runs on the base", 10, _GREEN, merges=10, base_checks=_SLOW),
    RequestCase("green with a workflow file", 10, _GREEN | _ACTION, merges=10, file=".github/workflows/{}.yml"),
    RequestCase("green in one project", 20, _GREEN, merges=1, file="requirements.txt"),
    RequestCase("green and half of them past max_merges", 20, _GREEN, merges=10),
)


async def _pass(rehearsal: Rehearsal, repo: Repository, **flags: bool) -> int:
    """Its requests. One repository at a time, since a GraphQL request is recorded without its repository."""
    requests = rehearsal.stand_ins.github.requests
    before = len(requests)
    await (await start_pass(rehearsal.client, TriageRequest(repo=repo.name, flags=flags), Queues())).result()
    return len(requests) - before


async def _measure(rehearsal: Rehearsal) -> bool:
    """A dry run warms the caches for a twin of each repository. The next pass follows on the twin."""
    repos, is_met = rehearsal.repos, True
    say(f"{'Open pull requests':<44}{'Merges':>7}{'Cold':>6}{'Warm':>6}{'Limit':>7}{'Next':>6}")
    for case, repo, twin in zip(CASES, repos[: len(CASES)], repos[len(CASES) :], strict=True):
        cold = await _pass(rehearsal, repo)
        await _pass(rehearsal, twin, dry_run=True)
        warm, merges = await _pass(rehearsal, twin), sum(pull.merged for pull in twin.pulls.values())
        following = "" if case.merges != case.pulls else await _pass(rehearsal, twin)
        is_met &= max(cold, warm) <= case.limit and merges == case.merges
        say(f"{case.pulls:>2} {case.name:<41}{merges:>7}{cold:>6}{warm:>6}{case.limit:>7}{following:>6}")
    say(f"Model calls: {len(rehearsal.stand_ins.gemini.calls)}")
    return is_met and not rehearsal.stand_ins.gemini.calls


async def _benchmark() -> int:
    with open_stand_ins(LocalSettings()) as stand_ins:
        specs = [case.spec for case in CASES]
        stand_ins.set_up(Scenario(repo=(*specs, *(spec.but(name=f"{spec.name}-twin") for spec in specs))))
        async with rehearsing(stand_ins) as rehearsal:
            return 0 if await _measure(rehearsal) else 1


if __name__ == "__main__":
    configure_logging("warning")
    raise SystemExit(asyncio.run(_benchmark()))
