"""What people read about a repair on GitHub: the ledger comment, commit messages and our own pull requests."""

import re
from collections.abc import Iterator, Sequence

from regreen.packages.files import is_lock_file
from regreen.packages.updates import Update
from regreen.records.ledger import Budget, Fix, HeldFix, Record
from regreen.records.messages import Outcome, Recipe, RepairResult, Tally, Trial
from regreen.repair.trials import complaints, is_accepted
from regreen.text.markdown import block, inline
from regreen.text.patches import split_by_file
from regreen.text.wording import clip, count, listing

# No reply tells a key's tier in advance, so this is said wherever a key is asked for.
FREE_TIER_NOTICE = "On Gemini's free tier Google may train on your code, so use a key of a project with billing."
MAX_STORY_CHARS = 25_000
_HEADLINES = {
    None: "repairing",
    Outcome.FIXED: "fixed",
    Outcome.GAVE_UP: "this needs a person",
    Outcome.NOT_REPRODUCED: "the failure does not reproduce",
    Outcome.BASE_RED: "the base branch fails too",
    Outcome.NEEDS_MODEL: "a model is needed",
    Outcome.CANNOT_RUN: "the checks cannot run here",
    Outcome.VERIFIED: "verified locally",
    Outcome.FAILS_LOCALLY: "green in CI, but failing locally",
    Outcome.DEFERRED: "put off until a later scan",
    Outcome.SUPERSEDED: "overtaken",
    Outcome.INTERNAL_ERROR: "stopped by a bug in Regreen",
}
_NEEDS_NO_RETRY = (None, Outcome.FIXED, Outcome.VERIFIED, Outcome.DEFERRED, Outcome.SUPERSEDED)
_CONVENTIONAL_PREFIX = re.compile(r"[a-z]+(\([\w/-]+\))?: ")
_FOOTER = "<sub>Regreen keeps its count of attempts in this comment. Editing it stops Regreen here.</sub>"
_SHOWN_TRIALS = 4
_MAX_CULPRITS = 30  # in the ledger's record
_MAX_DIFF_CHARS = 15_000


def ledger_story(record: Record, budget: Budget, max_attempts: int, result: RepairResult) -> str:
    if record.held and record.held.reasons:
        return _joined([*_asking(record.held, result), _cost(budget, max_attempts), _FOOTER])
    parts = [f"### Regreen: {_HEADLINES.get(record.outcome, record.outcome)}", inline(record.reason)]
    parts.append("" if record.fixes else _blamed(result.culprits))
    parts += _explanation(record)
    if record.outcome not in _NEEDS_NO_RETRY and result.failure:
        parts.append(_folded("The failure", block(clip(result.failure, 3_000))))
    failed = [trial for trial in result.trials if not is_accepted(trial)]
    parts += map(_failed_trial, failed[-_SHOWN_TRIALS:])
    if budget.attempts or budget.usage.calls:
        parts.append(_cost(budget, max_attempts))
    if record.outcome not in _NEEDS_NO_RETRY:
        parts.append(f'To try again: `regreen retry {result.repo}#{result.number} --hint "..."`')
    parts.append(_FOOTER)
    return _joined(parts)


def awaiting_approval(repo: str, number: int, held: HeldFix) -> str:
    return f"The fix {held.id} awaits your approval (`regreen approve {repo}#{number}`). {' '.join(held.reasons)}"


def _asking(held: HeldFix, result: RepairResult) -> Iterator[str]:
    pull = f"{result.repo}#{result.number}"
    yield "### Regreen: a fix awaits your approval"
    yield "It has not been pushed, since nobody has reviewed the update or the fix:"
    yield "\n".join(f"- {inline(reason)}" for reason in held.reasons)
    yield f"With write access, comment `/regreen approve {held.id}` to have it pushed. Or run `regreen approve {pull}`."
    yield from _told(held.fix)
    yield "\n".join(f"- **Concern.** {inline(clip(concern, 200))}" for concern in result.concerns[:10])
    shown, left_out = "", []
    for path, part in sorted(split_by_file(result.patch).items(), key=lambda each: is_lock_file(each[0])):
        if len(block(shown + part)) <= _MAX_DIFF_CHARS:
            shown += part
        else:
            left_out.append(path)
    yield block(shown, "diff") if shown else ""
    if left_out:
        yield f"**Too long to show here:** {inline(listing(left_out))}. `regreen show {pull} --json` has it all."


def _explanation(record: Record) -> list[str]:
    """The cause, the change, the evidence and the concerns."""
    parts = [part for fix in record.fixes for part in _told(fix)]
    parts += (
        f"**Approved** (`{each.patch}`) by {inline(each.by)}. {inline(each.reason)}".strip()
        for each in (record.approvals if record.fixes else ())
    )
    if record.concerns:
        listed = "\n".join(f"- {inline(concern)}" for concern in record.concerns)
        parts.append(f"**Concerns.** A fix with any is never merged without a person.\n\n{listed}")
    return parts


def account_of(fix: Trial, recipe: Recipe, result: RepairResult) -> Fix:
    return Fix(
        author=fix.author,
        culprits=result.culprits[:_MAX_CULPRITS],
        cause=fix.cause,
        change=fix.change,
        checked_with=recipe.origin,
        on_base=result.on_base,
        on_update=result.on_update,
        with_fix=fix.verdict.tests if fix.verdict else None,
    )


def commit_message(title: str, updates: Sequence[Update], purpose: str = "") -> str:
    """No words of the model's: `[skip ci]` or `fixes #1` in a commit would be obeyed."""
    names = [plain_name(f"{update.name} {update.new}") for update in updates]
    subject = purpose or (f"Adapt to {names[0]}" if len(names) == 1 else "Adapt to the updated dependencies")
    # Where the bot follows Conventional Commits, a check may demand them.
    if prefix := _CONVENTIONAL_PREFIX.match(title):
        subject = prefix[0] + subject[0].lower() + subject[1:]
    return f"{subject}\n\nWritten and tested by Regreen, which explains it in a comment.\n"


def plain_name(name: str) -> str:
    return " ".join(re.findall(r"[\w@./+-]+", name))[:60]


def own_pull_body(opening: str, record: Record) -> str:
    return _joined([opening, *_explanation(record), "Regreen never merges this pull request."])


def _joined(parts: list[str]) -> str:
    """To fit GitHub's limit, the longest parts go whole: a cut could leave quoted text outside its code block."""
    while sum(map(len, parts)) > MAX_STORY_CHARS:
        parts.remove(max(parts, key=len))
    return "\n\n".join(filter(None, parts))


def _blamed(culprits: Sequence[str]) -> str:
    return f"**Culprits.** The group's failure comes from {inline(listing(culprits, 10))}." if culprits else ""


def _told(fix: Fix) -> Iterator[str]:
    yield _blamed(fix.culprits)
    if fix.cause:
        yield f"**Cause.** {inline(fix.cause)}"
    yield f"**Change** ({fix.author}). {inline(fix.change)}"
    yield f"**Evidence.** Checked in a fresh checkout with {inline(fix.checked_with)}."
    runs = {"Base": fix.on_base, "Update alone": fix.on_update, "Update and fix": fix.with_fix}
    if any(runs.values()):
        rows = (f"| {name} | {_cells(tests)} |" for name, tests in runs.items())
        yield "\n".join(["| Tests | Passed | Failed | Skipped |", "|---|--:|--:|--:|", *rows])


def _cost(budget: Budget, max_attempts: int) -> str:
    calls, tokens = count(budget.usage.calls, "model call"), count(budget.usage.tokens, "token")
    attempts = f"{budget.attempts} of {count(max_attempts, 'attempt')}"
    return f"**Cost.** {attempts}, {calls}, {tokens}, about ${budget.usage.dollars:,.2f}."


def _cells(tests: Tally | None) -> str:
    return f"{tests.passed} | {tests.failed} | {tests.skipped}" if tests else "no report | |"


def _failed_trial(trial: Trial) -> str:
    return _folded(
        f"Not accepted: {trial.author}",
        inline(clip(trial.cause, 500)),
        block(clip("\n".join(complaints(trial)), 1_200)),
        block(clip(trial.patch, 2_000), "diff") if trial.patch else "",
    )


def _folded(summary: str, *parts: str) -> str:
    return "\n\n".join([f"<details><summary>{summary}</summary>", *filter(None, parts), "</details>"])
