"""What a pull request updates."""

from collections.abc import Iterable

from regreen.values import Frozen


class Update(Frozen):
    """Versions are as the bot wrote them (`2.0.3`, `^17.1.1`, `v4`), and empty where it did not say."""

    name: str
    old: str = ""
    new: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.old or '?'} → {self.new or '?'}"


def budget_key(updates: Iterable[Update]) -> str:
    """Attempts are counted under this key: a rebase keeps it, and a newer target version changes it."""
    return ", ".join(sorted({f"{update.name.lower()} {update.new}" for update in updates}))
