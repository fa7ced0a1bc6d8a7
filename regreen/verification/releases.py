"""What the release check says about the versions that a patch chooses."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from regreen.packages.changes import PackageChange
from regreen.packages.interface import package_key
from regreen.packages.ranges import exact_version
from regreen.packages.updates import Update
from regreen.records.messages import Verdict
from regreen.releases.arrivals import Arrival, objection_to, spell_age, too_young
from regreen.settings.policy import Policy
from regreen.text.wording import listing, spell_duration


def beyond_the_update(gained: Iterable[PackageChange], updates: Iterable[Update]) -> list[PackageChange]:
    """The update's own versions have passed already, perhaps with a security fix's shorter wait."""
    own = {(package_key(update.name), exact_version(update.new)) for update in updates}
    return [change for change in gained if (package_key(change.name), exact_version(change.new) or "") not in own]


def judge_releases(arrivals: Sequence[Arrival], policy: Policy, now: datetime) -> Verdict:
    """A version with no date would be too young for ever, so it is shown to the reviewer instead."""
    violations = [f"{objection} Choose another version."] if (objection := objection_to(arrivals)) else []
    if young := too_young([each for each in arrivals if each.published], policy.min_release_age, now):
        ages = listing((spell_age(each, now) for each, _ in young), spell=str)
        violations.append(f"{ages}. Pin a release that is at least {spell_duration(policy.min_release_age)} old.")
    undated = [str(each) for each in arrivals if not each.published and policy.min_release_age]
    concerns = (f"It brings in {listing(undated)}, of unknown age.",) if undated else ()
    return Verdict(violations=tuple(violations), concerns=concerns)
