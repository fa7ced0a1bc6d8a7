"""The release check, for the versions that a remedy or the model chooses."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from activities.context import current_settings
from activities.faults import CannotRun
from activities.github.client import GitHub
from activities.github.releases import list_getter
from activities.project.toolchains import RegistryFault
from activities.releases.lookup import Lookup
from regreen.diff.files import FileDiff
from regreen.diff.fixes import versions_gained
from regreen.guard.changes import FileChange
from regreen.packages.changes import PackageChange
from regreen.records.messages import Case, Verdict
from regreen.releases.arrivals import Arrival
from regreen.verification.releases import beyond_the_update, judge_releases


def check_releases(case: Case, changes: Sequence[FileChange], base: Mapping[str, str] | None = None) -> Verdict:
    """To be asked before the patch is installed. Going back to a version in `base`, texts by path, gains nothing."""
    gained = versions_gained(FileDiff(change.path, before=change.before, after=change.after) for change in changes)
    if base:
        since = (FileDiff(each.path, before=base.get(each.path, each.before), after=each.after) for each in changes)
        unknown = {(change.name, change.new) for change in versions_gained(since)}
        gained = [change for change in gained if (change.name, change.new) in unknown]
    return judge_releases(_look_up(case, beyond_the_update(gained, case.updates)), case.policy, datetime.now(UTC))


def fit_to_choose(case: Case, ecosystem: str, name: str, current: str, versions: Sequence[str]) -> list[str]:
    choices = [PackageChange(ecosystem=ecosystem, name=name, old=current, new=version) for version in versions]
    return [
        version
        for version, arrival in zip(versions, _look_up(case, choices), strict=True)
        if judge_releases([arrival], case.policy, datetime.now(UTC)).passed
    ]


def _look_up(case: Case, changes: Iterable[PackageChange]) -> list[Arrival]:
    """A local repair has no path to GitHub, and so reads no advisories."""
    settings, wanted = current_settings(), list(changes)
    get_list = None if case.source.is_local else list_getter(GitHub(settings, case.source.repo))
    found = Lookup(settings, case.policy, get_list).arrivals(wanted)
    if silent := next((each for each in found.values() if each.unanswered_since), None):
        fault = CannotRun if case.source.is_local else RegistryFault
        raise fault(f"The {silent.ecosystem} registry did not answer about {silent}.")
    return [found[change] for change in wanted]
