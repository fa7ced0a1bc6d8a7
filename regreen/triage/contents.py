"""Whether a pull request holds what a bot's should: its own commits, and nothing but new versions."""

import re

from regreen.packages.files import is_lock_file, is_manifest
from regreen.triage.accounts import Account
from regreen.triage.snapshot import GITHUB, ChangedFile, Commit, PullRequest

MAX_COMPARED_FILES = 300  # GitHub lists no more

_HOSTED_DEPENDABOT_ID = 49_699_333
# These name versions too, but they also say what CI or an image runs, so each changed line is checked.
_READ_BY_LINE = re.compile(
    r"""^\.github/workflows/[^/]+\.ya?ml$
    | (?:^|/) (?: action\.ya?ml
                | (?:[\w.-]+\.)? (?:docker|container)file (?:[.-][\w.-]+)?
                | (?:docker-)?compose (?:[.-][\w.-]+)? \.ya?ml
                | \.nvmrc | \.(?:node|python|ruby)-version | \.tool-versions )$""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_VERSION_LINE = 500
_TAG = r"[\w.+-]+"
_IMAGE = rf"[\w./-]+(?::\d+/[\w./-]+)?)(?::{_TAG})?(?:@sha256:[0-9a-f]+)?"
_NUMBER = r"v?\d[\w.+-]*"
# In each, the groups are what must stay the same.
_VERSION_LINES = [
    re.compile(rf"{pattern}(?:\s+#.*)?\s*", re.IGNORECASE)
    for pattern in (
        # uses: actions/checkout@v4
        r"""([\s-]*uses:\s+["']?[\w./-]+@)[\w./+-]+(["']?)""",
        # image: postgres:16
        rf"""([\s-]*(?:uses:\s+["']?docker://|(?:image|container):\s+["']?){_IMAGE}(["']?)""",
        # FROM python:3.12-slim AS build
        rf"((?:FROM\s+(?:--platform=\S+\s+)?|COPY\s+--from=|#\s*syntax=){_IMAGE}((?:\s[^#]*)?)",
        # node-version: "22", ARG UV_VERSION=0.9.1
        rf"""([\s-]*(?:ARG\s+|ENV\s+)?[\w-]*version(?::\s+|[= ])["']?){_NUMBER}(["']?)""",
        # runs-on: ubuntu-24.04
        rf"(\s*runs-on:\s+[a-z]+-){_NUMBER}",
        # `22.1.0` or `nodejs 22.1.0` in a version file, but not a Dockerfile's `USER 0`
        rf"((?!USER |EXPOSE |STOPSIGNAL )(?:[\w-]+ )?){_NUMBER}",
    )
]


def our_commits(pull: PullRequest) -> list[Commit]:
    """Known by the hashes in the ledger, since anyone can commit under our name."""
    recorded = pull.ledger.commits if pull.ledger else ()
    return [commit for commit in pull.commits if commit.sha in recorded]


def bot_commits(pull: PullRequest) -> list[Commit]:
    return [commit for commit in pull.commits if is_made_by(pull.author, commit)]


def foreign_commits(pull: PullRequest) -> list[Commit]:
    ours = our_commits(pull)
    return [commit for commit in pull.commits if commit not in ours and not is_made_by(pull.author, commit)]


def is_made_by(bot: Account, commit: Commit) -> bool:
    """A person's rebase keeps the bot as author. A self-hosted bot need not sign; hosted Dependabot always does."""
    if commit.author != bot.login or commit.signature_valid is False:
        return False
    if commit.committer == bot.login:
        return bool(commit.signature_valid) or bot.id != _HOSTED_DEPENDABOT_ID
    return commit.committer == GITHUB and bool(commit.signature_valid)


def is_read_by_line(path: str) -> bool:
    return bool(_READ_BY_LINE.search(path))


def needs_diff(pull: PullRequest) -> bool:
    """Beside our fix, the list of files no longer shows what the bot changed."""
    return bool(our_commits(pull)) or any(is_read_by_line(file.path) for file in pull.files)


def stray_files(pull: PullRequest) -> list[str]:
    """What the bot changed that is no manifest, lock file or version, as far as has been read."""
    if pull.bot_diff is None:
        return [] if our_commits(pull) else [file.path for file in pull.files if not _may_change(file)]
    strays = [file.path for file in pull.bot_diff if not _may_change(file) or not _only_versions_change(file)]
    compared = {file.path for file in pull.bot_diff}
    if our_commits(pull) and len(compared) < MAX_COMPARED_FILES:
        return strays
    uncompared = (file for file in pull.files if file.path not in compared)
    return strays + [file.path for file in uncompared if not _may_change(file) or is_read_by_line(file.path)]


def _may_change(file: ChangedFile) -> bool:
    """A renamed file hides what it was before, and no bot adds a manifest."""
    if is_lock_file(file.path):
        return file.change in ("modified", "added")
    return file.change == "modified" and (is_manifest(file.path) or is_read_by_line(file.path))


def _only_versions_change(file: ChangedFile) -> bool:
    """Both sides must read the same, line for line, once versions are blanked: a step that moves is a change."""
    if not is_read_by_line(file.path):
        return True
    lines = file.patch.split("\n")
    before, after = (
        [_without_version(line[1:]) for line in lines if line[:1] not in other] for other in ("+\\", "-\\")
    )
    return bool(before) and before == after


def _without_version(line: str) -> object:
    # YAML ends a line at more than a line feed, so what looks like a comment could hide a step.
    if len(line) > _LONGEST_VERSION_LINE or len(line.splitlines()) != 1:
        return line
    return next((found.groups() for pattern in _VERSION_LINES if (found := pattern.fullmatch(line))), line)
