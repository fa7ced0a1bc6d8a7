"""Reads GitHub's lists to their end, and says so when that cannot be done."""

from activities.github.client import GitHub, Json
from activities.github.documents import document
from activities.github.parsing import contexts_of, tip_of

MAX_PAGES = 30  # of 100 items each. GitHub itself lists no more than 3,000 files.
_NOUNS = {"contexts": "checks", "checkSuites": "workflow runs"}


class Incomplete(Exception):
    """Part of a pull request could not be read, so nothing may be concluded about it."""

    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting


def complete_pull(github: GitHub, pull: Json) -> None:
    """Extends each list in the node, in place."""
    for name in ("commits", "files", "comments", "labels", "reviews"):
        complete_pull_list(github, pull, name)
    tip = tip_of(pull)
    if tip.get("oid") != pull["headRefOid"]:
        raise Incomplete("GitHub's checks are not yet those of its newest commit.")
    complete_checks(github, tip)
    _complete_commit_list(github, tip, "checkSuites", tip["checkSuites"])


def complete_pull_list(github: GitHub, pull: Json, name: str) -> None:
    while cursor := _next_cursor(pull[name], name):
        variables = {**github.repository, "number": pull["number"], name: True, "after": cursor}
        page = github.graphql(document("pull_page"), variables)["repository"]["pullRequest"]
        if page["headRefOid"] != pull["headRefOid"]:
            raise Incomplete("Its head moved while it was being read.")
        _extend(pull[name], page[name])
    if name in ("commits", "files") and len(pull[name]["nodes"]) < pull[name]["totalCount"]:
        total = pull[name]["totalCount"]
        raise Incomplete(f"It has {total:,} {name}, which is more than GitHub lists. Review it by hand.", lasting=True)


def complete_checks(github: GitHub, commit: Json) -> None:
    if commit.get("statusCheckRollup"):
        _complete_commit_list(github, commit, "contexts", contexts_of(commit))


def _complete_commit_list(github: GitHub, commit: Json, name: str, connection: Json | None) -> None:
    while cursor := _next_cursor(connection, name):
        variables = {**github.repository, "oid": commit["oid"], name: True, "after": cursor}
        page = github.graphql(document("commit_page"), variables)["repository"]["object"] or {}
        _extend(connection, contexts_of(page) if name == "contexts" else page.get(name))
    if connection and len(connection["nodes"]) < connection["totalCount"]:
        raise Incomplete(f"Its {_NOUNS[name]} changed while they were being read.")


def _next_cursor(connection: Json | None, name: str) -> str | None:
    noun = _NOUNS.get(name, name)
    if connection is None or connection["nodes"] is None or None in connection["nodes"]:
        raise Incomplete(f"GitHub left out some of its {noun}.")
    if not connection["pageInfo"]["hasNextPage"]:
        return None
    if connection.get("pages", 1) >= MAX_PAGES:
        raise Incomplete(
            f"It has over {MAX_PAGES * 100:,} {noun}, the most that are read. Review it by hand.", lasting=True
        )
    return str(connection["pageInfo"]["endCursor"])


def _extend(connection: Json | None, page: Json | None) -> None:
    if connection is None or page is None or page["nodes"] is None:
        raise Incomplete("GitHub left out a page of one of its lists.")
    connection |= page | {"nodes": connection["nodes"] + page["nodes"], "pages": connection.get("pages", 1) + 1}
