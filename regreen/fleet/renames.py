"""What a repository takes along when it is renamed, and the names in the settings that lead nowhere."""

from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase

from regreen.fleet.fleet import OwnerWatch, RepositoryEntry
from regreen.names import owner_of
from regreen.settings.layers import brakes_in, is_pattern
from regreen.settings.validation import closest


def carried_over(old: str, was: RepositoryEntry, new: str, present: RepositoryEntry, repo_id: int) -> RepositoryEntry:
    """The new name's entry, with every brake of the old one's. A watch through the owner is left to discovery."""
    watch = present.watch
    if was.watch and was.is_watched_by_name:
        kept = watch if watch and present.is_watched_by_name else was.watch
        watch = kept.but(flags=kept.flags | brakes_in(was.watch.flags))
    names = dict.fromkeys((*present.former_names, *was.former_names, old))
    return RepositoryEntry(
        watch=watch,
        pause=was.pause if present.pause is None else present.pause,
        repo_id=repo_id,
        former_names=tuple(name for name in names if name != new),
    )


def excluded_by_name(watch: OwnerWatch | None) -> set[str]:
    return {watch.in_full(pattern) for pattern in watch.exclude if not is_pattern(pattern)} if watch else set()


def exclusions_followed(watch: OwnerWatch, names: Mapping[int, str], redirects: Mapping[str, int]) -> OwnerWatch:
    """`names` has each repository's name today, by id. `redirects` has the ids to which unlisted names lead."""
    known = [*((name, repo_id) for repo_id, name in watch.excluded.items()), *redirects.items()]
    renamed = {old: names[each] for old, each in known if names.get(each, old) != old and watch.excludes(old)}
    vacant = renamed.keys() - names.values()
    kept = watch.but(exclude=tuple(pattern for pattern in watch.exclude if watch.in_full(pattern) not in vacant))
    added = {new.partition("/")[2] for new in renamed.values() if not kept.excludes(new)}
    followed = kept.but(exclude=(*kept.exclude, *sorted(added)))
    return followed.but(excluded={repo_id: name for repo_id, name in names.items() if followed.excludes(name)})


def unmatched(tables: Iterable[str], owner: str, repos: Collection[str]) -> list[str]:
    """The owner's tables that fit none of its repositories."""
    own = (table for table in tables if owner_of(table) == owner and table not in repos)
    return [table for table in own if not (is_pattern(table) and any(fnmatchcase(repo, table) for repo in repos))]


def names_nothing(table: str, file: str, repos: Iterable[str]) -> str:
    owner, _, name = table.partition("/")
    guess = closest(name, (repo.partition("/")[2] for repo in repos))
    advice = f"Did you mean {owner}/{guess}?" if guess else "Correct the name, or remove the table."
    return f'{file}: [repos."{table}"] names no repository of {owner} that these credentials can see. {advice}'
