"""Schedules, tables and exclusions go by name, so this finds renamed repositories by GitHub's id and moves them."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from temporalio.client import Client

from activities.context import ask_temporal, current_settings
from activities.github.client import GitHub, Json, connect, fault_of
from activities.github.documents import document
from activities.github.owners import list_repositories
from activities.temporal.mode import controls_now
from activities.temporal.runs import a_few_at_once
from activities.temporal.schedules import change_owner, change_repository, list_schedules, read_owner, read_repository
from regreen.fleet.fleet import Listed, RepositoryEntry
from regreen.fleet.renames import carried_over, excluded_by_name, exclusions_followed, names_nothing, unmatched
from regreen.fleet.targets import Target, target_of
from regreen.names import owner_of
from regreen.settings.layers import is_pattern
from regreen.values import Frozen

_FEW_NAMES = 3  # for more, one listing costs less than asking about each
_ids: dict[tuple[str, str], int] = {}  # by server and name


class TableCheck(Frozen):
    mistakes: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()  # these tables still apply


def identify(github: GitHub, repo: str) -> Json | None:
    """Its `databaseId`, its `nameWithOwner` today and its own settings file; None if the name leads nowhere."""
    owner, _, name = repo.partition("/")
    reply = github.partial_graphql(document("identity"), {"owner": owner, "name": name})
    if any(error.get("type") != "NOT_FOUND" or error.get("path") != ["repository"] for error in reply.errors):
        raise fault_of(reply.errors)
    found: Json | None = reply.body["data"]["repository"]
    return found


def current_name(repo: str) -> str:
    """Empty if there is no such repository."""
    with connect(repo) as github:
        found = identify(github, repo)
    return str(found["nameWithOwner"]).lower() if found else ""


def catch_up(repo: str) -> None:
    with connect(repo) as github:
        found = identify(github, repo)
        if found and found["nameWithOwner"].lower() == repo:
            recognise(github, found["databaseId"])


def recognise(github: GitHub, repo_id: int) -> None:
    """Before anything is written under a name that is new to us, brings along what held under an earlier one."""
    repo = github.target.lower()
    owner, controls = owner_of(repo), controls_now(repo)
    own, watch = controls.repository, controls.owner.watch
    is_left_to_discovery = own.watch and own.watch.found_by_owner and not own.repo_id  # a Schedule of 0.1.0
    if own.repo_id == repo_id or is_left_to_discovery:
        return
    scheduled = ask_temporal(lambda client: _scheduled(client, owner))
    others = ask_temporal(lambda client: _entries(client, scheduled - {repo}))
    names = {name for name, entry in others.items() if not entry.repo_id} | excluded_by_name(watch)
    names |= set() if repo in github.settings.repos else _tables_of(owner)
    known = {*(entry.repo_id for entry in others.values()), *_ids_of(github, names - {repo}).values()}
    if own.repo_id or repo_id in known or (watch and watch.excluded.get(repo_id, repo) != repo):
        follow_renames(owner, list_repositories(owner))
    elif own.watch:
        ask_temporal(lambda client: change_repository(client, repo, partial(_with_id, repo_id=repo_id)))


def follow_renames(owner: str, listed: Sequence[Listed], *, wanted: Collection[str] | None = None) -> None:
    """While all that is `wanted` has a Schedule, no name is new, so only those that have gone are looked at."""
    ids, names = {each.name: each.id for each in listed}, {each.id: each.name for each in listed}
    scheduled = ask_temporal(lambda client: _scheduled(client, owner))
    is_thorough = wanted is None or not scheduled.issuperset(wanted)
    entries = ask_temporal(lambda client: _entries(client, scheduled if is_thorough else scheduled - ids.keys()))
    entries = dict.fromkeys(_tables_of(owner) - ids.keys(), RepositoryEntry()) | entries
    excluded = excluded_by_name(ask_temporal(lambda client: read_owner(client, owner)).watch)
    with connect(owner) as github:
        unlisted = {*excluded, *(name for name, entry in entries.items() if not entry.repo_id)} - ids.keys()
        redirects = {name: _ask_id(github, name) for name in unlisted}

    async def move(client: Client) -> None:
        await change_owner(
            client,
            owner,
            lambda entry: entry.but(watch=entry.watch and exclusions_followed(entry.watch, names, redirects)),
        )
        # Every copy comes before any removal, so a crash or a swap of two names loses no brake.
        found = {old: names.get(was.repo_id or redirects.get(old, 0), old) for old, was in entries.items()}
        renamed = {old: new for old, new in found.items() if new != old}
        for old, new in renamed.items():
            await change_repository(client, new, partial(carried_over, old, entries[old], new, repo_id=ids[new]))
        for old, was in entries.items():
            if old in renamed and old not in ids:
                await change_repository(client, old, lambda _: RepositoryEntry())
            elif old in ids and was.repo_id != ids[old]:
                await change_repository(client, old, partial(_with_id, repo_id=ids[old]))

    ask_temporal(move)


def check_tables(owner: str, listed: Sequence[Listed] | None = None) -> TableCheck:
    """Finds the owner's tables in regreen.toml that name none of its repositories."""
    settings = current_settings()
    if not unmatched(settings.repos, owner, ()):
        return TableCheck()
    names = {each.id: each.name for each in (list_repositories(owner) if listed is None else listed)}
    repos, mistakes, renamed = set(names.values()), [], []
    with connect(owner) as github:
        for table in unmatched(settings.repos, owner, repos):
            if not is_pattern(table) and (name := names.get(_ask_id(github, table))):
                renamed.append(f"{settings.file_name}: {table} is now called {name}. Its table applies; rename it too.")
            else:
                mistakes.append(names_nothing(table, settings.file_name, repos))
    return TableCheck(mistakes=tuple(mistakes), renamed=tuple(renamed))


def table_mistakes(github: GitHub) -> tuple[str, ...]:
    """For every pass of a repository that is watched by name, so it costs no request while the tables are right."""
    owner = owner_of(github.target)
    is_right = all(_ids_of(github, _tables_of(owner) - {github.target.lower()}).values())
    return () if is_right else check_tables(owner).mistakes


def _tables_of(owner: str) -> set[str]:
    return {table for table in current_settings().repos if owner_of(table) == owner and not is_pattern(table)}


def _ids_of(github: GitHub, names: Collection[str]) -> dict[str, int]:
    """Remembered: a name that once led to a repository still stands for it after a rename. 0 where there is none."""
    server = github.settings.github_api_url
    if sum((server, name) not in _ids for name in names) > _FEW_NAMES:
        for each in list_repositories(owner_of(github.target)):
            _ids.setdefault((server, each.name), each.id)
    for name in names:
        if (server, name) not in _ids and (repo_id := _ask_id(github, name)):
            _ids[server, name] = repo_id
    return {name: _ids.get((server, name), 0) for name in names}


def _ask_id(github: GitHub, repo: str) -> int:
    found = identify(github, repo)
    return int(found["databaseId"]) if found else 0


def _with_id(entry: RepositoryEntry, repo_id: int) -> RepositoryEntry:
    return entry if entry == RepositoryEntry() else entry.but(repo_id=repo_id)


async def _scheduled(client: Client, owner: str) -> set[str]:
    targets = (target_of(each.id) for each in await list_schedules(client, Target(owner=owner)))
    return {target.path for target in targets if target.name}


async def _entries(client: Client, names: Iterable[str]) -> dict[str, RepositoryEntry]:
    async def read(name: str) -> tuple[str, RepositoryEntry]:
        return name, await read_repository(client, name)

    return dict(await a_few_at_once(map(read, names)))
