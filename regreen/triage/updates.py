"""The rules about what a pull request updates. They go by its diff; what the bot says can only make them stricter."""

import re
from collections.abc import Iterable

from regreen.diff.announced import same_package
from regreen.diff.updates import updates_to_judge
from regreen.packages.changes import DiffAccount
from regreen.packages.updates import Update, read_updates
from regreen.settings.policy import Policy
from regreen.settings.repository import REPOSITORY_FILE
from regreen.text.patterns import matches
from regreen.text.wording import listing
from regreen.triage.accounts import DEPENDABOT
from regreen.triage.report import Cause, Decision, hold, ignore
from regreen.triage.sizes import Size, is_downgrade, leaves_stable, size_of
from regreen.triage.snapshot import PullRequest, PullView

_BY_HAND = "Review and merge it by hand."
# With a space between its words, and none of its punctuation or emoji.
_STOP_LABEL = re.compile(
    r"\b(?:do ?not|don ?t|no|never) ?(?:auto ?)?(?:merge|land|submit)\b(?! conflicts?| commits?)"
    r"|\b(?:dnm|wip|work in progress|(?:on ?)?hold|blocked|not ready)\b"
)
_AUTOMERGED_BEFORE = "a matching PR was automerged previously"
_SCRIPT_NOTICE = re.compile(r"<summary>\s*Install script changes\s*</summary>(.{0,1000}?)(?:</details>|$)", re.DOTALL)
_RUNS_ON_INSTALL = re.compile(r"(?:pre|post)install|[`>]install[`<]")
_RUNS_ON_PUBLISH = re.compile(r"prepare|prepublish|p(?:re|ost)pack")


def diff_of(pull: PullRequest) -> DiffAccount:
    return pull.diff or DiffAccount()


def stale_locks(pull: PullRequest) -> tuple[str, ...]:
    """Those that the bot left behind, and that no fix of ours has brought along since."""
    changed = {file.path for file in pull.files}
    return tuple(path for path in diff_of(pull).stale_locks if path not in changed)


def excluded_dependency(view: PullView) -> Decision | None:
    pull, allowed, ignored = view.pull, view.policy.allowed_dependencies, view.policy.ignored_dependencies
    arriving = [change for change in diff_of(pull).changes if change.new]
    if found := [each.name for each in (*pull.updates, *arriving) if _is_listed(each.name, ignored)]:
        return ignore(f"In ignored_dependencies: {listing(found)}.")
    # A package that a manifest gains is a person's to decide on, whatever the list says.
    moving = [change for change in arriving if change.old or not change.is_direct]
    if allowed and (found := [each.name for each in (*pull.updates, *moving) if not _is_listed(each.name, allowed)]):
        return ignore(f"Not in allowed_dependencies: {listing(found)}.")
    if (allowed or ignored) and (gap := _gap(pull, with_indirect=True)):
        return hold(f"{gap}, so the policy's lists cannot be applied. Review it by hand.")
    return None


def _is_listed(name: str, patterns: Iterable[str]) -> bool:
    """Python takes `typing_extensions` and `typing-extensions` for one package."""
    return matches(re.sub(r"[_.]", "-", name.partition("[")[0]), (re.sub(r"[_.]", "-", each) for each in patterns))


def _gap(pull: PullRequest, *, with_indirect: bool) -> str:
    """Why not every update is known, if that is so."""
    diff, is_announced = diff_of(pull), bool(pull.updates) and pull.lists_every_update
    if diff.unread and (with_indirect or not is_announced):
        return f"Regreen cannot list the packages in {listing(diff.unread)}"
    return "" if diff.changes or is_announced else "Neither its diff nor its text shows all that it updates"


def stray_files(view: PullView) -> Decision | None:
    if not view.pull.files:
        return hold("It changes no file. Close it, or have the bot recreate it.")
    strays = [path for path in diff_of(view.pull).strays if not is_allowed_path(path, view.policy)]
    advice = "Review it by hand, or add what updates generate to allowed_paths."
    return hold(f"It changes more than the versions that it announces: {listing(strays)}. {advice}") if strays else None


def is_allowed_path(path: str, policy: Policy) -> bool:
    written = [pattern.strip().replace("\\", "/").removeprefix("./").strip("/") for pattern in policy.allowed_paths]
    patterns = [each for pattern in written for each in (pattern, pattern.replace("**/", ""))]
    return path != REPOSITORY_FILE and matches(path, [*patterns, *(f"{pattern}/*" for pattern in patterns)])


def stop_label(view: PullView) -> Decision | None:
    found = [label for label in view.pull.labels if _STOP_LABEL.search(" ".join(re.findall("[a-z]+", label.lower())))]
    return (
        hold(f"It has the label {listing(found, 1)}. Remove that to let Regreen act.", Cause.LABEL) if found else None
    )


def for_a_person(view: PullView) -> Decision | None:
    """No green check settles these, and no repair should install them."""
    pull = view.pull
    updates = updates_to_judge(diff_of(pull), pull.updates)
    reason = _replacement(pull) or _wrong_way(updates) or _install_script(pull) or _undone(pull)
    return hold(f"{reason} {_BY_HAND}") if reason else None


def _replacement(pull: PullRequest) -> str:
    if update := next((each for each in pull.updates if each.successor or each.kind == "replacement"), None):
        return f"It replaces {update.name} with another package{f', {update.successor}' if update.successor else ''}."
    direct = [change for change in diff_of(pull).changes if change.is_direct]
    # To mend an advisory, a bot may pin a package that was only indirect. It then says so.
    added = [each.name for each in direct if not each.old and not _is_announced(each, pull)]
    dropped = [each.name for each in direct if not each.new]
    if added:
        return f"It replaces {listing(dropped)} with {listing(added)}." if dropped else f"It adds {listing(added)}."
    return f"It removes {listing(dropped)}." if dropped else ""


def _is_announced(change: Update, pull: PullRequest) -> bool:
    return any(same_package(update.name, change.name) for update in pull.updates)


def _wrong_way(updates: list[Update]) -> str:
    if update := next(filter(is_downgrade, updates), None):
        return f"{update} is a downgrade."
    if update := next(filter(leaves_stable, updates), None):
        return f"{update} goes from a stable release to a prerelease."
    return ""


def _install_script(pull: PullRequest) -> str:
    if names := diff_of(pull).install_scripts:
        return f"It brings in a new install script, of {listing(names)}."
    notices = _SCRIPT_NOTICE.findall(pull.body)
    # Dependabot also warns of scripts that run only when a package is published.
    if any(_RUNS_ON_INSTALL.search(notice) or not _RUNS_ON_PUBLISH.search(notice) for notice in notices):
        return "The bot says that the release has a new or changed install script."
    return ""


def _undone(pull: PullRequest) -> str:
    """Renovate uses a group's branch and title again for other versions. Dependabot's branches name theirs."""
    is_specific = pull.author.login == DEPENDABOT or any(update.new for update in read_updates(pull.title, "", ()))
    if pull.merged_before and is_specific:
        return f"The same update was merged as #{pull.merged_before}, and undone since."
    return "The same update was merged before, and undone since." if _AUTOMERGED_BEFORE in pull.body else ""


def too_large(view: PullView) -> Decision | None:
    pull, limit = view.pull, view.policy.merge_up_to
    if largest := max(updates_to_judge(diff_of(pull), pull.updates), key=size_of, default=None):
        size = size_of(largest)
        if not size.is_within(limit):
            kind = "of unknown size" if size == Size.UNKNOWN else f"a {size} update"
            return hold(f"Green, but {largest} is {kind} and merge_up_to is {limit}. {_BY_HAND}")
    gap = "" if Size.UNKNOWN.is_within(limit) else _gap(pull, with_indirect=False)
    return hold(f"{gap}, and merge_up_to is {limit}. {_BY_HAND}") if gap else None
