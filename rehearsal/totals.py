"""What became of each pull request, by the stand-ins' own records rather than by Regreen's account of itself."""

from regreen.values import Frozen
from rehearsal.github.state import Pull
from rehearsal.stand_ins import StandIns


class PullTotals(Frozen):
    repo: str
    number: int
    title: str
    reason: str = ""  # only this, `repairs` and `awaits_approval` do not come from a stand-in
    merged: bool
    queued: bool
    rebase_requests: int
    reruns: int
    pushes: int
    reverts: int
    repairs: int = 0
    awaits_approval: bool = False
    attempts: int
    model_calls: int


class Totals(Frozen):
    github_requests: int
    pulls: tuple[PullTotals, ...]


def totals_of(stand_ins: StandIns, pull: Pull) -> PullTotals:
    repo = pull.repo.name
    writes = [write for write in stand_ins.github.writes if (write.repo, write.number) == (repo, pull.number)]
    calls = [call for head in pull.heads for call in stand_ins.gemini.calls_about(repo, head[:12])]
    return PullTotals(
        repo=repo,
        number=pull.number,
        title=pull.title,
        merged=pull.merged,
        queued=pull.queued,
        rebase_requests=sum(write.asks_rebase for write in writes),
        reruns=sum(write.kind == "rerun" for write in writes),
        pushes=sum(write.kind == "push" for write in writes),
        reverts=sum(write.kind == "revert" for write in writes),
        attempts=len({call.attempt for call in calls if not call.is_review}),
        model_calls=len(calls),
    )
