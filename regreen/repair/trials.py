"""What one attempt learns from those before it."""

from collections.abc import Sequence

from regreen.records.messages import Tally, Trial, Verdict
from regreen.text.wording import clip

# Ten trials must fit in one result, and Temporal allows a payload 2 MB.
_MAX_REPORTED_PATCH_CHARS = 40_000
REST_OF_GROUP = "the rest of the group"  # stands as the author of a patch that takes the culprits back


def is_accepted(trial: Trial) -> bool:
    return trial.verdict is not None and trial.verdict.passed and not trial.objections


def unjudged_proof(trials: Sequence[Trial], patch: str) -> Verdict | None:
    """The verdict on a patch that has passed the gates before, if no one has found fault with it since."""
    same = [trial for trial in trials if trial.patch == patch]
    verdict = same[0].verdict if same and all(trial.is_unjudged for trial in same) else None
    return verdict if verdict and verdict.passed else None


def complaints(trial: Trial) -> tuple[str, ...]:
    verdict = trial.verdict or Verdict()
    return (*verdict.violations, *filter(None, [verdict.failure]), *trial.objections)


def foundation(trials: Sequence[Trial], unpatched: Tally | None) -> Trial | None:
    """The latest patch that did no harm.

    Failures come in layers: fixing one import error can lay bare the next, so passing as many tests is enough.
    """
    best, to_match = None, _score(unpatched)
    for trial in trials:
        if trial.verdict and not trial.verdict.violations and _score(trial.verdict.tests) >= to_match:
            best, to_match = trial, _score(trial.verdict.tests)
    return best


def feedback(trials: Sequence[Trial], kept: Trial | None) -> str:
    """The earlier tries for the model, the latest and the one it builds on in full."""
    return "\n\n".join(
        _account(trial, is_kept=trial is kept, room=6_000 if trial is kept or trial is trials[-1] else 1_200)
        for trial in trials
    )


def diagnosis(trials: Sequence[Trial]) -> str:
    """The latest word on the cause, for whoever takes over."""
    cause = next((trial.cause for trial in reversed(trials) if trial.cause), "")
    return f"Last diagnosis: {clip(cause, 600)}" if cause else ""


def abridged(trial: Trial) -> Trial:
    return trial.but(patch=clip(trial.patch, _MAX_REPORTED_PATCH_CHARS), evidence=())


def _score(tests: Tally | None) -> int:
    return tests.passed if tests else 0


def _account(trial: Trial, *, is_kept: bool, room: int) -> str:
    fate = "its patch is already applied" if is_kept else "its patch is not applied" if trial.patch else "no patch"
    parts = [f"Earlier try ({trial.author}; {fate})."]
    if trial.cause:
        parts.append(f"Its diagnosis: {trial.cause}")
    if trial.change:
        parts.append(f"Its change: {trial.change}")
    if trial.patch and not is_kept:
        parts.append(f"Its patch:\n{clip(trial.patch, room // 2)}")
    parts.append("Why it was not accepted:\n" + clip("\n".join(complaints(trial)), room))
    return "\n".join(parts)
