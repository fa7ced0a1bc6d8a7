"""A pull request's updates: those of its diff, and whatever more the bot says of them."""

from collections.abc import Sequence

from regreen.diff.announced import same_package
from regreen.packages.changes import DiffAccount
from regreen.packages.ranges import admits, exact_version
from regreen.packages.updates import Update

MAX_UPDATES = 200  # of a repair, in whose history they travel


def updates_to_judge(diff: DiffAccount, announced: Sequence[Update]) -> list[Update]:
    """Where the two disagree both are kept, so that what is announced can only make a decision stricter."""
    moves = [change for change in diff.changes if change.is_direct and change.old and change.new]
    found: list[Update] = [*moves]
    for update in announced:
        shown = [change for change in diff.changes if same_package(update.name, change.name)]
        if (update.old and update.new) or not shown:
            found.append(update)
        elif update.kind:
            found += [change.but(kind=update.kind) for change in shown if change in moves]
    return found


def updates_to_repair(diff: DiffAccount, announced: Sequence[Update]) -> tuple[Update, ...]:
    """The diff's versions, unless the bot gives the exact ones where the diff has only a range."""
    moves = [change for change in diff.changes if change.is_direct and change.old and change.new]
    found = []
    for change in moves:
        is_range = not (exact_version(change.old) and exact_version(change.new))
        same = (each for each in announced if same_package(each.name, change.name) and exact_version(each.old))
        exact = next((each for each in same if is_range and each.new and admits(change.new, each.new)), change)
        found.append(Update(name=change.name, old=exact.old, new=exact.new))
    found += [each for each in announced if not any(same_package(each.name, change.name) for change in moves)]
    is_announced = {update: any(same_package(each.name, update.name) for each in announced) for update in found}
    return tuple(sorted(is_announced, key=lambda update: not is_announced[update])[:MAX_UPDATES])
