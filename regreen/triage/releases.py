"""The release check: rules about the versions that a pull request brings in."""

import hashlib
from datetime import timedelta

from regreen.packages.changes import DiffAccount, PackageChange
from regreen.packages.ecosystems import ecosystem_of
from regreen.packages.interface import package_key
from regreen.packages.updates import budget_key
from regreen.releases.arrivals import SECURITY_FIX_WAIT, objection_to, spell_age, spell_roughly, too_young
from regreen.text.wording import count, listing, spell_duration
from regreen.triage.contents import our_commits
from regreen.triage.rebases import is_rebased_for_its_turn
from regreen.triage.report import Action, Cause, Decision, hold, wait
from regreen.triage.snapshot import PullRequest, PullView

LONGEST_YOUTH = timedelta(days=14)
LONGEST_OUTAGE = timedelta(hours=6)
_FIRST_CHECKS_START_WITHIN = timedelta(hours=1)


def changes_of(pull: PullRequest) -> list[PackageChange]:
    """What a lock file that cannot be read brings in has no date, so it waits as one version."""
    diff = pull.diff or DiffAccount()
    changes = [change for change in diff.changes if change.new]
    if diff.unread or not changes:
        known = {package_key(change.name) for change in changes}
        ecosystem = next(filter(None, (ecosystem_of(file.path) for file in pull.files)), "")
        changes += [
            PackageChange(name=update.name, old=update.old, new=update.new, ecosystem=ecosystem)
            for update in pull.updates
            if update.new and package_key(update.name) not in known
        ]
    label = _update_digest(pull) if any(update.new for update in pull.updates) else pull.head
    return changes + [PackageChange(name=path, new=f"at {label[:7]}", is_direct=False) for path in diff.unread]


def _update_digest(pull: PullRequest) -> str:
    return hashlib.sha256(budget_key(pull.updates).encode()).hexdigest()


def needs_releases(view: PullView, decision: Decision) -> bool:
    """One that waits for CI keeps its turn only if its releases would let it merge."""
    return decision.cause == Cause.RELEASES_UNREAD or (decision.action == Action.WAIT and is_rebased_for_its_turn(view))


def before_installing(view: PullView) -> Decision | None:
    """A branch with our fix has been installed already, so there only what has come to light since counts."""
    return unsound_release(view) or (_unanswered if our_commits(view.pull) else young_release)(view)


def unsound_release(view: PullView) -> Decision | None:
    if view.pull.arrivals is None:
        return wait("Its releases have yet to be looked up.", Cause.RELEASES_UNREAD)
    objection = objection_to(view.pull.arrivals)
    return hold(f"{objection} Wait for another version, or look into it yourself.") if objection else None


def young_release(view: PullView) -> Decision | None:
    if unanswered := _unanswered(view):
        return unanswered
    needed, opened = view.policy.min_release_age, view.pull.opened_at
    if not (young := too_young(view.pull.arrivals or (), needed, view.now)):
        return None
    (youngest, left), others = young[0], f", like {count(len(young) - 1, 'other version')}" if young[1:] else ""
    is_shortened = youngest.fixes and needed > SECURITY_FIX_WAIT
    limit = "the day that a security fix waits" if is_shortened else f"min_release_age ({spell_duration(needed)})"
    problem = f"{spell_age(youngest, view.now)}, within {limit}{others}."
    if (
        opened
        and view.now - opened >= LONGEST_YOUTH
        and (youngest.since or view.now) > opened + _FIRST_CHECKS_START_WITHIN
    ):
        return hold(
            f"{problem} Rebases have kept it young for {LONGEST_YOUTH.days} days. "
            "Merge it by hand, or give the bot a wait of its own, so that it offers older versions."
        )
    return wait(f"{problem} It waits {spell_roughly(left)} more.")


def _unanswered(view: PullView) -> Decision | None:
    """The registry alone knows whether a release has been withdrawn."""
    silent = [(each.unanswered_since, each.ecosystem) for each in view.pull.arrivals or () if each.unanswered_since]
    if not silent:
        return None
    since, ecosystem = min(silent)
    if view.now - since < LONGEST_OUTAGE:
        return wait(f"The {ecosystem} registry has yet to answer about its releases. The next pass asks again.")
    return hold(
        f"The {ecosystem} registry has not answered for {spell_roughly(view.now - since)}. Let this worker reach it, "
        f"or add {ecosystem}=none to registries, and age counts from when the pull request first offered a version.",
        Cause.REPOSITORY,
    )


def what_was_not_known(view: PullView) -> str:
    """For the reason of a merge. It starts with a space, unless there is nothing to say."""
    arrivals = view.pull.arrivals or ()
    undated = [str(each) for each in arrivals if not each.published and view.policy.min_release_age]
    unread = [str(each) for each in arrivals if not each.has_advisories_read]
    remarks = {
        f" With no date to trust, the age of {listing(undated, 2)} counts from when it was offered here.": undated,
        f" No advisories could be read for {listing(unread, 2)}, so it went by age.": unread,
    }
    return "".join(remark for remark, applies in remarks.items() if applies)
