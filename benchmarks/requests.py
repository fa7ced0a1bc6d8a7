"""What a triage pass costs in requests to GitHub: `./run benchmark requests`. The stand-in does the counting."""

import asyncio
from typing import Any, NamedTuple

from activities.settings.loading import LocalSettings
from commands.runtime.rehearsal import Rehearsal, rehearsing
from commands.terminal.logs import configure_logging
from commands.terminal.output import say
from rehearsal.scenario import RepoSpec, Scenario
from rehearsal.stand_ins import open_stand_ins

PER_REPOSITORY, WITH_CANDIDATES, PER_MERGE = 1, 8, 8


class RequestCase(NamedTuple):
    name: str
    pulls: int
    pull: dict[str, Any]
    merges: int = 0
    file: str = "service-{}/requirements.txt"  # by default, each updates a project of its own

    @property
    def spec(self) -> RepoSpec:
        pulls = [self.pull | {"files": [self.file.format(number)]} for number in range(self.pulls)]
        return RepoSpec.model_validate({"name": f"acme/{'-'.join(self.name.split())}", "pull": pulls})

    @property
    def limit(self) -> int:
        return PER_REPOSITORY + (0 if "author" in self.pull else WITH_CANDIDATES) + PER_MERGE * self.merges


# As on GitHub, each merge makes the mergeability of the others unknown until it is asked for again.
_GREEN = {"mergeable": "COMPUTED"}
_ACTION = {"title": "Bump actions/checkout from 4.1.0 to 4.2.0"}
CASES = (
    RequestCase("by people", 20, {"author": "sam", "author_type": "User"}),
    RequestCase("waiting for CI", 20, {"age": "5m", "checks": [{"name": "test", "status": "in_progress"}]}),
    RequestCase("of unknown mergeability", 20, {"mergeable": "UNKNOWN"}),
    RequestCase("green and alone", 1, _GREEN, merges=1),
    RequestCase("green", 10, _GREEN, merges=10),
    RequestCase("green with a workflow file", 10, _GREEN | _ACTION, merges=10, file=".github/workflows/{}.yml"),
    RequestCase("green in one project", 20, _GREEN, merges=1, file="requirements.txt"),
    RequestCase("green and half of them past max_merges", 20, _GREEN, merges=10),
)


async def _measure(rehearsal: Rehearsal) -> bool:
    """One repository at a time, since a GraphQL request is recorded without its repository."""
    github, is_met = rehearsal.stand_ins.github, True
    say(f"{'Open pull requests':<44}{'Merges':>7}{'Requests':>10}{'Limit':>7}")
    for case, repo in zip(CASES, github.repos.values(), strict=True):
        rehearsal.repos, before = [repo], len(github.requests)
        await rehearsal.scan()
        requests, merges = len(github.requests) - before, sum(pull.merged for pull in repo.pulls.values())
        is_met &= requests <= case.limit and merges == case.merges
        say(f"{case.pulls:>2} {case.name:<41}{merges:>7}{requests:>10}{case.limit:>7}")
    say(f"Model calls: {len(rehearsal.stand_ins.gemini.calls)}")
    return is_met and not rehearsal.stand_ins.gemini.calls


async def _benchmark() -> int:
    with open_stand_ins(LocalSettings()) as stand_ins:
        stand_ins.set_up(Scenario(repo=tuple(case.spec for case in CASES)))
        async with rehearsing(stand_ins) as rehearsal:
            return 0 if await _measure(rehearsal) else 1


if __name__ == "__main__":
    configure_logging("warning")
    raise SystemExit(asyncio.run(_benchmark()))
