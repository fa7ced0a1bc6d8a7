"""Gives each of a bot's pull requests the account of its diff. It is read once per head."""

import re
from collections.abc import Iterator, Mapping, Sequence

from activities.faults import Refused
from activities.github.blobs import FileAt, read_texts
from activities.github.client import GitHub, Json
from activities.github.memory import Memory
from activities.github.transport import Unavailable
from regreen.diff.account import files_to_read, needs_all_paths, read_diff
from regreen.diff.files import FileDiff
from regreen.packages.changes import DiffAccount
from regreen.packages.files import is_lock_file, is_manifest
from regreen.packages.updates import Announcement
from regreen.triage.contents import bot_commits
from regreen.triage.rules import not_our_business
from regreen.triage.snapshot import PullRequest, PullView

MAX_FILES = 1_000  # that are read as text; generated ones are not
MAX_COMPARED_FILES = 300  # GitHub lists no more
_SUBMODULE = re.compile(r"\n-(Subproject commit [0-9a-f]+)\n\+(Subproject commit [0-9a-f]+)")
_accounts: Memory[DiffAccount] = Memory(5_000)
_listings: Memory[frozenset[str]] = Memory(200)


def with_diffs(github: GitHub, views: Sequence[PullView]) -> list[PullView]:
    """If GitHub fails, the pull requests whose accounts are remembered still go on."""
    due = [view.pull for view in views if _is_due(view) and _accounts.get(github, _key(view.pull)) is None]
    try:
        lists = [(pull, _bots_files(github, pull)) for pull in due]
        wanted = {pull.number: list(_wanted(github, pull, files)) for pull, files in lists}
        texts = read_texts(github, (file for each in wanted.values() for file in each))
        for pull, files in lists:
            _accounts.put(github, _key(pull), _account(github, pull, files, wanted[pull.number], texts))
    except (Refused, Unavailable) as fault:
        reason, lasts = f"Its files could not be read. {fault}", isinstance(fault, Refused)
        views = [
            view.but(pull=view.pull.but(unreadable=reason, stays_unreadable=lasts)) if view.pull in due else view
            for view in views
        ]
    return [view.but(pull=view.pull.but(diff=_accounts.get(github, _key(view.pull)))) for view in views]


def _is_due(view: PullView) -> bool:
    pull = view.pull
    return not pull.unreadable and not not_our_business(pull, view.policy) and bool(pull.fork_point and pull.commits)


def _last_of_the_bots(pull: PullRequest) -> str:
    """What follows it is our fix, or someone else's work."""
    return next((commit.sha for commit in reversed(bot_commits(pull))), pull.head)


def _key(pull: PullRequest) -> str:
    return f"{pull.fork_point} {pull.head} {hash((pull.files, pull.updates, pull.lists_every_update))}"


def _compared(github: GitHub, pull: PullRequest) -> list[Json]:
    path = f"/repos/{github.target}/compare/{pull.fork_point}...{_last_of_the_bots(pull)}"
    return list(github.rest("GET", path).get("files", ()))


def _bots_files(github: GitHub, pull: PullRequest) -> dict[str, str]:
    """How each changes. The pull request's own list includes what later commits do."""
    listed = {file.path: file.change for file in pull.files}
    if _last_of_the_bots(pull) == pull.head:
        return listed
    compared = {each["filename"]: each["status"] for each in _compared(github, pull)}
    return compared if len(compared) < MAX_COMPARED_FILES else listed | compared


def _dependency_files(github: GitHub, commit: str) -> frozenset[str]:
    if (known := _listings.get(github, commit)) is not None:
        return known
    tree = github.rest("GET", f"/repos/{github.target}/git/trees/{commit}", params={"recursive": 1})["tree"]
    paths = (entry["path"] for entry in tree)
    return _listings.put(github, commit, frozenset(path for path in paths if is_lock_file(path) or is_manifest(path)))


def _wanted(github: GitHub, pull: PullRequest, files: Mapping[str, str]) -> Iterator[FileAt]:
    all_paths = _dependency_files(github, pull.fork_point) if needs_all_paths(files) else ()
    changed, beside = files_to_read(files, all_paths)
    sides = (pull.fork_point, _last_of_the_bots(pull))
    yield from (FileAt(commit, path) for path in changed[:MAX_FILES] for commit in sides)
    yield from (FileAt(pull.fork_point, path) for path in beside[:MAX_FILES])


def _account(
    github: GitHub,
    pull: PullRequest,
    files: Mapping[str, str],
    wanted: list[FileAt],
    texts: Mapping[FileAt, str | None],
) -> DiffAccount:
    start, last = pull.fork_point, _last_of_the_bots(pull)
    sides = {path: (texts.get(FileAt(start, path)), texts.get(FileAt(last, path))) for path in files}
    if any(file not in texts and files.get(file.path) == "modified" for file in wanted):
        # A submodule is no file, and only a comparison shows the commits that it points to.
        found = ((each["filename"], _SUBMODULE.search(each.get("patch", ""))) for each in _compared(github, pull))
        sides |= {path: (pointers[1], pointers[2]) for path, pointers in found if pointers}
    diffs = [FileDiff(path, change, *sides[path]) for path, change in files.items()]
    unchanged = {file.path: text for file in wanted if file.path not in files and (text := texts.get(file)) is not None}
    return read_diff(diffs, unchanged, Announcement(updates=pull.updates, is_complete=pull.lists_every_update))
