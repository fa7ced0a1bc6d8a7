"""The rules that keep a sound pull request from merging now: a broken base, a held version, the time of the week."""

from regreen.packages.changes import PackageChange
from regreen.settings.window import is_within
from regreen.text.wording import shorten
from regreen.triage.report import Decision, hold, wait
from regreen.triage.snapshot import PullRequest, PullView
from regreen.triage.updates import diff_of


def broken_base(view: PullView) -> Decision | None:
    """It only waits, since the stop itself goes to a person."""
    return wait(f"Green. {view.base.stop}") if view.base.stop else None


def outside_window(view: PullView) -> Decision | None:
    window = view.policy.merge_window
    return None if is_within(window, view.now) else wait(f"Green, but it is outside merge_window ({window}).")


def held_version(view: PullView) -> Decision | None:
    own = f"{view.repo}#{view.pull.number}".lower()
    for breakage in view.breakages:
        if own not in breakage.released_for and (held := next(filter(breakage.holds, offered(view.pull)), None)):
            return hold(
                f"{shorten(held.name)} {shorten(held.new)} is held, since {breakage.pull} broke {breakage.branch} with "
                f"it. `regreen retry {own}` releases it here, and `regreen retry {breakage.pull}` everywhere."
            )
    return None


def offered(pull: PullRequest) -> list[PackageChange]:
    """With what the bot announces: its diff may show only a range, or a lock file that cannot be read."""
    changes = diff_of(pull).changes
    ecosystems = {change.ecosystem for change in changes}
    ecosystem = ecosystems.pop() if len(ecosystems) == 1 else ""
    announced = (PackageChange(name=each.name, new=each.new, ecosystem=ecosystem) for each in pull.updates)
    return [change for change in (*changes, *announced) if change.new]
