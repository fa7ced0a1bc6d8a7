"""A version that a change brings in, with all that registries and advisories say of it."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from regreen.packages.changes import PackageChange
from regreen.packages.interface import package_key
from regreen.packages.ranges import lowest_named
from regreen.releases.advisories import Advisory
from regreen.releases.listings import Listing, one_version
from regreen.text.wording import listing, shorten, spell_duration
from regreen.values import Frozen

SECURITY_FIX_WAIT = timedelta(days=1)
_PUBLISHED_TOGETHER = timedelta(hours=1)  # the packages of one project come out one after another


class Arrival(Frozen):
    ecosystem: str = ""
    name: str
    version: str  # for a range, the release that stands for it
    old: str = ""  # likewise; empty for a new package
    is_direct: bool = True
    published: datetime | None = None  # None when no date can be trusted
    offered: datetime | None = None  # when the pull request first had this version
    withdrawn: str = ""
    unanswered_since: datetime | None = None  # when its registry stopped answering

    has_advisories_read: bool = True
    malware: tuple[str, ...] = ()  # ids of advisories
    is_old_malware_too: bool = False
    introduces: tuple[str, ...] = ()
    fixes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{shorten(self.name)} {shorten(self.version, 30)}"

    @property
    def since(self) -> datetime | None:
        """From when its age counts."""
        return self.published or self.offered


def arrival_of(change: PackageChange, found: Listing | None) -> Arrival:
    """A version counts as gone only if the old one is listed, since a private package can share a public one's name."""
    ecosystem, found = change.ecosystem, found or Listing(releases=(), is_complete=False)
    old, new = (_plain(ecosystem, version) for version in (change.old, change.new))
    arrival = Arrival(ecosystem=ecosystem, name=change.name, version=new, old=old, is_direct=change.is_direct)
    before, release = found.find(old), found.brought_in(ecosystem, change.old, change.new)
    if release is None:
        is_gone = before and found.is_complete and one_version(ecosystem, change.new)
        return arrival.but(withdrawn="its registry does not list it" if is_gone else "")
    return arrival.but(
        version=release.version.removeprefix("v"),
        published=None if release.can_move and change.digest else release.published,
        withdrawn=release.withdrawn or ("deprecated" if found.is_deprecated_alone(release, before) else ""),
    )


def _plain(ecosystem: str, written: str) -> str:
    is_range = written[:1] in "<>=~^" or "*" in written
    return one_version(ecosystem, written) or str((is_range and lowest_named(written)) or written.removeprefix("v"))


def with_advisories(arrival: Arrival, of_old: Sequence[Advisory], of_new: Sequence[Advisory] | None) -> Arrival:
    """A range that cannot be read counts against the update: it may affect the new version, and is no sign of a fix."""
    known = {each.id: each for each in (*of_old, *(of_new or ()))}.values()
    present = [each for each in of_new or () if each.affects(arrival.version) is not False]
    malware = [each for each in present if each.is_malware]
    had = {each.id for each in known if arrival.old and each.affects(arrival.old)}
    return arrival.but(
        has_advisories_read=of_new is not None,
        malware=tuple(each.id for each in malware),
        is_old_malware_too=bool(malware) and all(each.id in had for each in malware),
        introduces=tuple(each.id for each in present if not each.is_malware and each.id not in had),
        fixes=tuple(each.id for each in known if each.id in had and each.affects(arrival.version) is False),
    )


def objection_to(arrivals: Iterable[Arrival]) -> str:
    """The gravest thing that no wait will mend, as a sentence. Empty if there is none."""
    found = list(arrivals)
    if bad := [each for each in found if each.malware]:
        doubt = " So is the old version: the advisory may be too wide, or about another package of that name."
        named = listing(f"{each} ({each.malware[0]})" for each in bad) if bad[1:] else f"{bad[0]} ({bad[0].malware[0]})"
        return f"Listed as malware: {named}." + (doubt if all(each.is_old_malware_too for each in bad) else "")
    if bad := [each for each in found if each.withdrawn]:
        return f"Withdrawn: {listing((f'{each} ({each.withdrawn})' for each in bad), 2, str)}."
    if bad := [each for each in found if each.introduces]:
        named = listing((f"{each} ({listing(each.introduces, 2)})" for each in bad), 3, str)
        return f"It brings in a known vulnerability: {named}."
    return ""


def too_young(arrivals: Sequence[Arrival], wait: timedelta, now: datetime) -> list[tuple[Arrival, timedelta]]:
    """Each with the time that it has yet to wait, the longest first."""
    left = [
        (each, needed - (now - each.since if each.since else timedelta(0)))
        for each, needed in zip(arrivals, _waits(arrivals, wait), strict=True)
        if needed
    ]
    return sorted((pair for pair in left if pair[1] > timedelta(0)), key=lambda pair: -pair[1])


def _waits(arrivals: Sequence[Arrival], wait: timedelta) -> list[timedelta]:
    """What a security fix can require is no newer than the fix, so only that shares its shorter wait."""
    direct = [each for each in arrivals if each.is_direct]
    dates = [each.since for each in direct if each.since] if all(each.fixes for each in direct) else []

    def comes_with_the_fix(each: Arrival) -> bool:
        return bool(dates and each.since and each.since <= max(dates) + _PUBLISHED_TOGETHER)

    return [min(wait, SECURITY_FIX_WAIT) if each.fixes or comes_with_the_fix(each) else wait for each in arrivals]


def spell_age(arrival: Arrival, now: datetime) -> str:
    age = spell_roughly(now - (arrival.since or now))
    return f"{arrival} was published {age} ago" if arrival.published else f"{arrival} was first offered here {age} ago"


def spell_roughly(length: timedelta) -> str:
    unit = timedelta(hours=1) if length >= timedelta(hours=1) else timedelta(minutes=1)
    return spell_duration(max(round(length / unit), 1) * unit)


def offer_key(change: PackageChange) -> str:
    """A tag that has moved is a new offer."""
    return f"{package_key(change.name)[:80]} {change.new[:64]} {change.digest[:40]}".rstrip()


def first_offers(
    changes: Iterable[PackageChange], now: datetime, *earlier: Mapping[str, datetime]
) -> dict[str, datetime]:
    """By `offer_key`, when a pull request first had each of the versions that it has now."""
    keys = map(offer_key, changes)
    return {key: min([now, *(known[key] for known in earlier if key in known)]) for key in keys}
