"""Adds to a pull request's snapshot what is known of the versions that it brings in."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import requests
import structlog
from pydantic import TypeAdapter

from activities.faults import Refused
from activities.github.blobs import FileAt, read_texts
from activities.github.client import GitHub, Json
from activities.github.memory import Memory
from activities.github.transport import TIMEOUT_SECONDS, Unavailable
from activities.releases.advisories import GetList
from activities.releases.cache import Cache
from activities.releases.lookup import Lookup
from regreen.diff.files import FileDiff
from regreen.diff.fixes import names_versions, versions_gained
from regreen.packages.changes import PackageChange
from regreen.packages.interface import package_key
from regreen.releases.arrivals import first_offers, offer_key
from regreen.triage.ci import head_age
from regreen.triage.contents import bot_commits, our_commits
from regreen.triage.releases import changes_of, needs_releases
from regreen.triage.rules import decide
from regreen.triage.snapshot import PullRequest, PullView

MAX_RECORDED_OFFERS = 100  # a comment's length is limited

_chosen: Memory[list[PackageChange]] = Memory(1_000)
_offers = Cache("offers", TypeAdapter(dict[str, datetime]))
log = structlog.get_logger()


def with_releases_where_needed(github: GitHub, views: Sequence[PullView]) -> list[PullView]:
    """Those whose decision turns on them are looked up together."""
    readable = [view for view in views if view.pull.diff]
    needy = [view for view in readable if needs_releases(view, decide(view))]
    read = {view.pull.number: view for view in with_releases(github, needy)}
    for view in readable:
        if view.pull.number not in read and not our_commits(view.pull):
            _offers_of(github, view, changes_of(view.pull))  # before a rebase hides when they were made
    return [read.get(view.pull.number, view) for view in views]


def with_releases(github: GitHub, views: Sequence[PullView], *, is_fresh: bool = False) -> list[PullView]:
    if not views:
        return []
    brought_in = [(*changes_of(view.pull), *_chosen_by_us(github, view.pull)) for view in views]
    lookup = Lookup(github.settings, views[0].policy, list_getter(github), is_fresh=is_fresh)
    found = lookup.arrivals([change for changes in brought_in for change in changes])
    completed = []
    for view, changes in zip(views, brought_in, strict=True):
        offers = _offers_of(github, view, changes)
        arrivals = (found[each].but(offered=offers[offer_key(each)]) for each in changes)
        completed.append(view.but(pull=view.pull.but(arrivals=tuple(arrivals))))
    return completed


def offers_to_record(github: GitHub, view: PullView) -> dict[str, datetime]:
    """For the ledger, so that no worker takes a rebase that we ask for as a new offer."""
    changes = changes_of(view.pull)
    dated = {package_key(each.name) for each in view.pull.arrivals or () if each.published}
    undated = [offer_key(each) for each in changes if package_key(each.name) not in dated]
    offers = _offers_of(github, view, changes)
    return {key: offers[key] for key in undated[:MAX_RECORDED_OFFERS]}


def _offers_of(github: GitHub, view: PullView, changes: Sequence[PackageChange]) -> dict[str, datetime]:
    """When the pull request first had each of its versions. If earlier heads are forgotten, only the wait grows."""
    pull, age = view.pull, head_age(view)
    key = (github.settings.github_api_url, view.policy.registries, view.repo.lower(), pull.node_id)
    remembered = _offers.get(github.settings, key) or {}
    recorded = pull.ledger.offers if pull.ledger and not pull.ledger_tampered else {}
    offers = first_offers(changes, view.now - age if age else view.now, remembered, recorded)
    if offers != remembered:
        _offers.put(github.settings, key, offers)
    return offers


def _chosen_by_us(github: GitHub, pull: PullRequest) -> Sequence[PackageChange]:
    """The account of the diff ends where our fix begins."""
    paths = [file.path for file in pull.files if names_versions(file.path)]
    if not our_commits(pull) or not bot_commits(pull):
        return ()
    if (known := _chosen.get(github, pull.head)) is not None:
        return known
    sides = (bot_commits(pull)[-1].sha, pull.head)
    texts = read_texts(github, (FileAt(commit, path) for path in paths for commit in sides))
    files = (FileDiff(path, "modified", *(texts.get(FileAt(commit, path)) for commit in sides)) for path in paths)
    # Not as direct ones, or they would cost a security fix its shorter wait.
    return _chosen.put(github, pull.head, [change.but(is_direct=False) for change in versions_gained(files)])


def list_getter(github: GitHub) -> GetList:
    def get_list(url: str, params: dict[str, Any], limit: int) -> list[Json] | None:
        try:
            if url.startswith(f"{github.settings.github_api_url}/"):
                return list(islice(github.pages(url, params=params), limit))
            return _without_credentials(url, params, limit)
        except (Refused, Unavailable, requests.RequestException) as trouble:
            log.info("not readable", url=url, reason=str(trouble)[:300])
            return None

    return get_list


def _without_credentials(url: str, params: dict[str, Any], limit: int) -> list[Json]:
    """Our token is for our own GitHub alone."""
    reply = requests.get(url, {"per_page": 100, **params}, timeout=TIMEOUT_SECONDS)
    items: list[Json] = []
    while True:
        reply.raise_for_status()
        items += reply.json()
        if len(items) >= limit or "next" not in reply.links:
            return items
        reply = requests.get(reply.links["next"]["url"], timeout=TIMEOUT_SECONDS)
