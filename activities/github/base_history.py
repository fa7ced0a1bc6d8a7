"""What a base branch has done since a pull request was tested. It is read only where a decision turns on it."""

from datetime import datetime, timedelta

from activities.faults import Refused
from activities.github.client import GitHub
from activities.github.documents import document
from activities.github.memory import Memory
from activities.github.paging import complete_checks
from activities.github.parsing import checks_of, nodes_of
from activities.github.transport import Unavailable
from regreen.triage.freshness import (
    needs_base_changes,
    needs_old_base_checks,
    needs_recent_checks,
    tested_base,
    unsettling,
)
from regreen.triage.snapshot import BaseChanges, Check, PullView, State

MAX_LISTED_FILES = 300  # by GitHub, in a comparison
_changes: Memory[BaseChanges] = Memory(5_000)
_REREAD_AFTER = timedelta(minutes=1)
_recent: Memory[tuple[datetime, tuple[Check, ...]]] = Memory(200)
_checks: Memory[tuple[Check, ...]] = Memory(2_000)


def with_base_history(github: GitHub, view: PullView) -> PullView:
    pull = view.pull
    if needs_recent_checks(view):
        view = view.but(base=view.base.but(recent_checks=_recent_checks(github, view)))
    if needs_base_changes(view):
        pull = pull.but(base_changes=_changes_since(github, view))
    if needs_old_base_checks(view):
        pull = pull.but(old_base_checks=_checks_on(github, pull.fork_point))
    return view.but(pull=pull)


def _changes_since(github: GitHub, view: PullView) -> BaseChanges | None:
    """Stale stays stale, so those that wait in line cost nothing when the base moves again."""
    tested, tip = tested_base(view), view.base.tip
    key = f"{view.base.name} {tested}"
    known = _changes.get(github, key)
    if known and (known.tip == tip or not known.is_complete or unsettling(view, known)):
        return known
    try:
        compared = github.rest("GET", f"/repos/{view.repo}/compare/{tested}...{tip}", params={"per_page": 1})
    except (Refused, Unavailable):  # GitHub gives up on a long comparison every time
        return None
    files = compared.get("files", ())
    paths = tuple(path for file in files for path in (file["filename"], file.get("previous_filename")) if path)
    # A base that was force-pushed has also lost changes, which the comparison does not list.
    is_complete = len(files) < MAX_LISTED_FILES and not compared["behind_by"]
    return _changes.put(github, key, BaseChanges(tip=tip, paths=paths, is_complete=is_complete))


def _recent_checks(github: GitHub, view: PullView) -> tuple[Check, ...]:
    known = _recent.get(github, view.base.tip)
    if known and view.now - known[0] < _REREAD_AFTER:
        return known[1]
    tip = github.graphql(document("recent_checks"), {**github.repository, "oid": view.base.tip})["repository"]["object"]
    checks = tuple(check for commit in reversed(nodes_of((tip or {}).get("history"))) for check in checks_of(commit))
    return _recent.put(github, view.base.tip, (view.now, checks))[1]


def _checks_on(github: GitHub, commit: str) -> tuple[Check, ...]:
    if (known := _checks.get(github, commit)) is not None:
        return known
    variables = {**github.repository, "oid": commit, "contexts": True}
    node = {"oid": commit, **(github.graphql(document("commit_page"), variables)["repository"]["object"] or {})}
    complete_checks(github, node)
    checks = checks_of(node)
    return checks if any(check.state == State.RUNNING for check in checks) else _checks.put(github, commit, checks)
